"""Postpone Ctrl-C and SIGTERM until a compiled function has returned.

numba calls Python code to box each array that a kernel returns, and pending signal handlers run there. If one raises,
numba returns a tuple with a null element, which gives a SystemError or a segmentation fault.
"""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any, TypeVar

Result = TypeVar("Result")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_postponed_signals: list[int] = []
_are_handlers_wrapped = False


@contextmanager
def wrap_signal_handlers() -> Iterator[None]:
    """Make the handlers wait for `call_compiled`. Around a whole job, this saves each call from wrapping them."""
    global _are_handlers_wrapped
    if _are_handlers_wrapped or not _is_main_thread():
        yield
        return
    handlers = {number: handler for number in _SIGNALS if callable(handler := signal.getsignal(number))}
    wrappers = {number: partial(_handle_signal, handler) for number, handler in handlers.items()}
    try:
        _are_handlers_wrapped = True
        for number, wrapper in wrappers.items():
            signal.signal(number, wrapper)
        yield
    finally:
        _are_handlers_wrapped = False
        for number, wrapper in wrappers.items():
            # Users' code may have installed another handler meanwhile.
            if signal.getsignal(number) is wrapper:
                signal.signal(number, handlers[number])


def call_compiled(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """Call `function`, and then handle any signal that arrived during the call."""
    if not _are_handlers_wrapped and _is_main_thread():
        with wrap_signal_handlers():
            return _call_and_resend_signals(function, args, kwargs)
    return _call_and_resend_signals(function, args, kwargs)


def _call_and_resend_signals(function: Callable[..., Result], args: Any, kwargs: Any) -> Result:
    try:
        return function(*args, **kwargs)
    finally:
        while _postponed_signals and _is_main_thread():
            signal.raise_signal(_postponed_signals.pop())


def _is_main_thread() -> bool:
    """Return whether this is the only thread in which Python runs signal handlers."""
    return threading.current_thread() is threading.main_thread()


def _handle_signal(handler: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None) -> None:
    callers = traceback.walk_stack(frame.f_back) if frame and frame.f_back else ()
    if any(caller.f_code is _call_and_resend_signals.__code__ for caller, _ in callers):
        _postponed_signals.append(number)
    else:
        handler(number, frame)
