"""report.html, one file that needs no other, and the tables beside it."""

from collections.abc import Sequence
from typing import NamedTuple

from simstudy.analysis.overview import overviews
from simstudy.analysis.summaries import first_errors
from simstudy.figures import Declared, Failures
from simstudy.report import tables
from simstudy.report.account import Account
from simstudy.report.ademp import MethodsText
from simstudy.report.markup import image_source, rendered


class Picture(NamedTuple):
    figure: Declared
    svg: bytes

    @property
    def source(self) -> str:
        return image_source(self.svg)


def render_report(account: Account, pictures: Sequence[Picture]) -> dict[str, bytes]:
    """Return the content of the page and of its tables, by relative path."""
    full, failed = dict(tables.full_tables(account)), tables.failures(account)
    files = tables.render_tables(full | ({"failures": failed} if failed else {}))

    summary, glossary = account.estimates.summary(), account.estimates.glossary
    html = rendered(
        "report/report.html",
        title=account.study["title"] or "A simulation study",
        account=account,
        text=MethodsText(account),
        scenarios=tables.scenarios(account),
        overviews=overviews(summary, glossary),
        pictures=[each for each in pictures if not isinstance(each.figure, Failures)],
        tables=full,
        failures=tables.total_failures(account),
        failures_by_scenario=failed,
        failure_pictures=[each for each in pictures if isinstance(each.figure, Failures)],
        messages=[(glossary.name("pipeline", label), message) for label, message in first_errors(summary).items()],
    )
    return files | {"report.html": html.encode()}
