"""Text as LaTeX and Markdown take it, so that it stays text."""

import re
import unicodedata

_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # After a line's end, these would be read as its options.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    **{
        sign: f"${command}$"
        for sign, command in zip(
            "−≤≥≪≫≈≠∞√′",
            ("-", r"\le", r"\ge", r"\ll", r"\gg", r"\approx", r"\ne", r"\infty", r"\surd", "'"),
            strict=True,
        )
    },
    **{
        letter: f"$\\{name.title() if letter.isupper() else name}$".replace("amda", "ambda")
        for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
        for name in [unicodedata.name(letter).split()[-1].lower()]
    },
}


def latex(text: str) -> str:
    escaped = "".join(_LATEX.get(sign, sign) for sign in unicodedata.normalize("NFC", on_one_line(text)))
    # Two hyphens would become a dash.
    return re.sub("-(?=-)", "-{}", escaped)


def markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#@^])", r"\\\1", on_one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def on_one_line(text: str) -> str:
    """And without the control characters that would steer a terminal, or break an SVG file."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]+", " ", text)
