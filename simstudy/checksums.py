"""The checksum and the identity that a run's Parquet files carry in their footer.

The footer has one key-value pair whose value is `PLACEHOLDER` with its zeros replaced by the run's identifier, the
CRC-32 of the file's name, and the CRC-32 of every other byte of the file.
"""

import zlib

FOOTER_KEY = "simstudy"
RUN_ID_LENGTH = 16
_MARKER = b"simstudy-checksum:"
_CRC_LENGTH = 8
_IDENTITY_LENGTH = RUN_ID_LENGTH + _CRC_LENGTH
PLACEHOLDER = _MARKER + b"0" * (_IDENTITY_LENGTH + _CRC_LENGTH)

DAMAGED = "it is damaged: its checksum does not match its content"
FOREIGN = "it belongs to another run"
RENAMED = "it was written under another name"


def add_checksum(content: bytes, run_id: str, file_name: str) -> bytes:
    """Return the Parquet file `content` with its placeholder filled in."""
    start = content.rindex(_MARKER) + len(_MARKER)
    head = content[:start] + run_id.encode() + _compute_crc(file_name.encode())
    tail = content[len(head) + _CRC_LENGTH :]
    return head + _compute_crc(head, tail) + tail


def read_identity(content: bytes) -> bytes | None:
    """Return the identity in `content`, or None if it has no valid checksum."""
    if (marker_index := content.rfind(_MARKER)) < 0:
        return None
    start = marker_index + len(_MARKER)
    crc_start = start + _IDENTITY_LENGTH
    view, crc_stop = memoryview(content), crc_start + _CRC_LENGTH
    is_valid = content[crc_start:crc_stop] == _compute_crc(view[:crc_start], view[crc_stop:])
    return content[start:crc_start] if is_valid else None


def diagnose_file(content: bytes, run_id: str | None, file_name: str) -> str | None:
    """Return why `content` is not the file that `run_id` wrote as `file_name`, or None if it is.

    `run_id` is None for a stored format without checksums.
    """
    identity = read_identity(content)
    if run_id is None:
        return None if identity is None else FOREIGN
    if identity is None:
        return DAMAGED
    if identity[:RUN_ID_LENGTH] != run_id.encode():
        return FOREIGN
    return None if identity[RUN_ID_LENGTH:] == _compute_crc(file_name.encode()) else RENAMED


def _compute_crc(*chunks: bytes | memoryview) -> bytes:
    crc = 0
    for chunk in chunks:
        crc = zlib.crc32(chunk, crc)
    return b"%08x" % crc
