"""Open a file as bytes or as text, with one message for a file that cannot be read."""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO

from simstudy.errors import InputError, Stopped, listing

TextOpener = Callable[[], AbstractContextManager[IO[str]]]

ZIP_SIGNATURE = b"PK\x03\x04"
# Office Open XML and OpenDocument workbooks are ZIP archives with one of these members.
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}
# In order of precedence: text in one of them is almost never valid in an earlier one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 2**26


@contextmanager
def reading(path: str | PathLike[str], remedy: str) -> Iterator[None]:
    """Parsers fail on a damaged file with errors of every type."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not text in one known encoding. {remedy} Save it as UTF-8.") from None
    except MemoryError:
        raise Stopped(f"{path}: memory ran out while reading it. Save only the columns that you need.") from None
    except Exception as error:
        cause = "this is a folder" if Path(path).is_dir() else " ".join(str(error).split()).rstrip(".")[:200]
        raise InputError(f"{path}: {cause or 'the file is damaged'}. {remedy}") from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` for reading its decompressed content, or that of the only file in a ZIP archive."""
    from xopen import xopen

    with ExitStack() as stack:
        # A stream without a file name makes xopen select the decompressor by content instead of by extension.
        descriptor = stack.enter_context(path.open("rb")).fileno()
        file = stack.enter_context(open(descriptor, "rb", closefd=False))
        if file.peek().startswith(ZIP_SIGNATURE):
            archive = stack.enter_context(zipfile.ZipFile(file))
            if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                yield stack.enter_context(archive.open(_get_only_member(archive)))
                return
            file.seek(0)
        yield stack.enter_context(xopen(file, "rb", threads=0))


def make_text_opener(path: Path) -> TextOpener:
    """Return a function that opens `path` as decoded text with universal newlines."""
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:
        sample = file.read(_ENCODING_SAMPLE_BYTES) + file.readline(_ENCODING_SAMPLE_BYTES).removesuffix(b"\n")
    # The threshold is disabled because a table of numbers and symbols does not resemble a natural language.
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    if not matches:
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index).replace("utf_8", "utf_8_sig")

    @contextmanager
    def open_text() -> Iterator[IO[str]]:
        with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
            yield text

    return open_text


def _get_only_member(archive: zipfile.ZipFile) -> str:
    """Return the name of the archive's only file, ignoring directories and hidden files such as macOS metadata."""
    names = [name for name in archive.namelist() if not (name.endswith("/") or PurePosixPath(name).name[0] == ".")]
    if len(names) != 1:
        raise InputError(f"it is an archive of {len(names)} files ({listing(names)}). Extract the table from it.")
    return names[0]
