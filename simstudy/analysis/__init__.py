"""From a table of estimates and truths to summaries and tables. Nothing here knows how the table was made."""

from simstudy.analysis.glossary import Glossary
from simstudy.analysis.summaries import Summaries
from simstudy.analysis.tables import Table

__all__ = ["Glossary", "Summaries", "Table"]
