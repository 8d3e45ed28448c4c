"""The files that commands and `save_*` methods write, and the record that tells them from users' files."""

from simstudy.outputs.groups import REPLAY, STUDY_REPORT, SUMMARY, VALIDATION_REPORT
from simstudy.outputs.saving import can_replace, check_outputs, remove_outputs, save_outputs

__all__ = [
    "REPLAY",
    "STUDY_REPORT",
    "SUMMARY",
    "VALIDATION_REPORT",
    "can_replace",
    "check_outputs",
    "remove_outputs",
    "save_outputs",
]
