"""A user's first study file: a shipped experiment, with a comment on each key and table."""

import os
import re
import textwrap
from pathlib import Path

from simstudy.errors import InputError, unknown
from simstudy.study.catalogue import FAMILIES
from simstudy.study.experiments import shipped_experiments


def _kinds(family: str) -> str:
    return ", ".join(FAMILIES[family])


_COMMENTS = {
    "title": "The heading of the report.",
    "aim": "The report's first sentence.",
    "seed": "The same seed gives the same numbers, on any number of cores.",
    "replications": "Samples per scenario. A finished run can be extended, so start small.",
    "measures": f"Any of: {_kinds('measures')}.",
    "methods": f"A kind, or label = a table with a kind and its options. Kinds: {_kinds('methods')}. "
    f"Most take an interval: {_kinds('intervals')}.",
    "population": f"Where samples come from, and where truth is measured. Kinds: {_kinds('populations')}.",
    "sample": "Its size: n, or epv for events per variable.",
    "vary": "Each combination of these values is a scenario. Any option can be varied by its dotted name.",
    "scenarios": "Settings that go together, where a design is no full grid.",
    "pipelines": f"By label, a model and any steps before it. Models: {_kinds('models')}. Steps: {_kinds('steps')}.",
    "only": "These pipelines run only with these varied values.",
    "choices": "Pipelines that each method chooses among others, by its own estimates.",
    "names": "What figures, tables and the report show for a label or a varied key.",
    "style": "For every figure.",
    "figures": f"Without any, default figures are drawn. Kinds: {_kinds('figures')}.",
}
# These speak of its labels and its findings, which will not be the user's, so they stay only as examples.
_OF_ITS_FINDINGS = ("aim", "names", "style", "figures")
# For what the experiment does not have.
_EXAMPLES = {
    "figures": ["[[figures]]", 'kind = "distributions"', 'title = "Estimates around truth"'],
    "style": ["[style]", "width = 85    # millimetres"],
}


def start(experiment: str, path: Path) -> None:
    shipped = shipped_experiments()
    if experiment not in shipped:
        raise InputError(unknown("experiment", experiment, shipped))
    text = _commented(shipped[experiment].read_text("utf-8"), experiment)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        cause = "it exists already" if os.path.lexists(path) else error.strerror
        raise InputError(f"cannot write {path} ({cause}). Nothing was changed. Choose another file (--out).") from None


def _commented(text: str, experiment: str) -> str:
    opening = (
        f"Started from the experiment {experiment}. `simstudy list` shows every option, `simstudy plan FILE` the time "
        "that this file takes, and `simstudy run FILE` runs it."
    )
    lines, explained, table = [*_comment(opening), ""], set(), ""
    for line in text.splitlines():
        if header := re.match(r"\[+(\w+)", line):
            table = header[1]
        key = table or line.partition(" =")[0]
        if key not in explained:
            explained.add(key)
            lines += _comment(_COMMENTS.get(key, ""))
        lines.append(f"# {line}" if key in _OF_ITS_FINDINGS and line else line)
    for key in (key for key in _EXAMPLES if key not in explained):
        lines += ["", *_comment(_COMMENTS[key]), *(f"# {line}" for line in _EXAMPLES[key])]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 118, initial_indent="# ", subsequent_indent="# ")
