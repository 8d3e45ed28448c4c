"""A run in words and on one page, from what it has recorded. Nothing here loads its data or runs its code."""

from simstudy.report.account import Account

__all__ = ["Account"]
