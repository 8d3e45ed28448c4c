"""Keep users' code from ending the process or moving its working directory."""

import os
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simstudy.errors import InputError


def is_raised_by_signal_handler(error: BaseException) -> bool:
    """Return whether `error` was raised by a signal handler, and not by the code that the signal interrupted."""
    handlers = (signal.getsignal(number) for number in signal.valid_signals())
    handler_codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in handler_codes for frame, _ in traceback.walk_tb(error.__traceback__))


@contextmanager
def isolate_user_code() -> Iterator[None]:
    """Restore the working directory on exit, and convert a call of `sys.exit` into an InputError."""
    working_directory = None
    with suppress(FileNotFoundError):
        working_directory = Path.cwd()
    try:
        yield
    except SystemExit as error:
        if is_raised_by_signal_handler(error):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"your code called sys.exit({error.code!r}) in {frame.filename}, line {frame.lineno}. Remove that call."
        ) from error
    finally:
        if working_directory is not None:
            with suppress(OSError):
                os.chdir(working_directory)
