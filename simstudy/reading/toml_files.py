"""Read a study file or a pipeline file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading.files import make_text_opener, reading

# Comments and text in single quotes are matched too, so that no double quote inside them is taken for a start.
_STRING = re.compile(
    r"""\#.*|'{3}(?s:.*?)'{3}|'.*?'|(?P<path_key>\b(?:data|folder)\s*=\s*)?"""
    r"""(?:"{3}(?P<lines>(?s:\\.|.)*?)"{3}|"(?P<line>(?:\\.|[^"\n])*)"?)"""
)
_LIKE_A_PATH = re.compile(r"[A-Za-z]:\\.*|[.~]+\\.*|.*\w\.[A-Za-z]\w{1,6}")
_SURELY_AN_ESCAPE = re.compile(r'\\(\\|"(?!$)|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|[ \t]*\n)')
_NO_ESCAPE_IN_PROSE = re.compile(r'\\[^nrt"]')


def read_toml(path: Path) -> dict[str, Any]:
    with reading(path, "A TOML file is expected."):
        with make_text_opener(path)() as file:
            text = file.read(limits.TOML_CHARACTERS.most + 1)
        limits.TOML_CHARACTERS.enforce(len(text), is_lower_bound=True)
        _refuse_plain_backslashes(text)
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            # Quoted, a line shows what an editor hides, such as a no-break space.
            lines = [repr(text.split("\n")[int(number) - 1][:80]) for number in re.findall(r"line (\d+),", str(error))]
            raise ValueError(": ".join([str(error), *lines])) from None


def _refuse_plain_backslashes(text: str) -> None:
    r"""TOML would read "data\new.csv" with a line break in it."""
    for match in _STRING.finditer(text):
        string = match["line"] or match["lines"] or ""
        rest = _SURELY_AN_ESCAPE.sub("", string)
        is_a_path = match["path_key"] or _LIKE_A_PATH.fullmatch(string)
        if "\\" in rest and (is_a_path or _NO_ESCAPE_IN_PROSE.search(rest)):
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(
                f"line {line} has a backslash between double quotes, where TOML takes it for an escape. "
                f"Use single quotes{', or / in place of each backslash' if is_a_path else ''}."
            )
