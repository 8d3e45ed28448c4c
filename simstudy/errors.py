"""How the package speaks to its user: one error for a mistake, and notes."""

import logging
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

from simstudy.suggestions import suggest_name

_LISTED = 14
_LONGEST_QUOTE = 300
_noted: set[Hashable] = set()


class InputError(ValueError):
    """A user's mistake. The message says what is wrong, where, and the remedy."""


class Stopped(RuntimeError):
    """The machines could not go on, as with a full disk. The message says why, and the remedy."""


class FitFailed(Exception):
    """A user's model raised an error, or predicted what cannot be scored, for one resample."""


def described(error: object) -> str:
    """The type and the message of someone else's error or warning, on one line."""
    text = " ".join(str(error).split()).rstrip(".")
    return f"{type(error).__name__}: {text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}".removesuffix(": ")


def note(message: str) -> None:
    """Tell the user something on standard error, unless they have configured the `simstudy` logger."""
    logging.getLogger("simstudy").warning(message)


def note_once(message: str, key: Hashable = None) -> None:
    """Like `note`, unless this process has made one with the same key, which by default is the message."""
    if (key or message) not in _noted:
        _noted.add(key or message)
        note(message)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Put a place, such as a file's name, before the message of any mistake found inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else str(error)) from None


def so_many(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def listing(names: Iterable[object]) -> str:
    every = [str(name) for name in names]
    more = f" and {len(every) - _LISTED:,} more" if len(every) > _LISTED else ""
    return ", ".join(every[:_LISTED]) + more


def unknown(what: str, name: object, valid_names: Iterable[object]) -> str:
    """Return the message for a name that does not exist, with the valid name that it probably stands for."""
    names = [str(valid_name) for valid_name in valid_names]
    if not names:
        return f"unknown {what} {name!r}. None is expected here, so remove it."
    suggestion = suggest_name(str(name), names)
    question = "" if suggestion is None else f" Did you mean {suggestion!r}?"
    choices = "" if names == [suggestion] else f" Choose from: {listing(names)}."
    return f"unknown {what} {name!r}.{question}{choices}"
