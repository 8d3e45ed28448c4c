"""Pages from templates, in which users' text stays text."""

import base64

import jinja2
from markupsafe import Markup

from simstudy.analysis import Table

# A browser is slow to show more of one table. Its files have all.
_MOST_ROWS = 2500


def rendered(template: str, **values: object) -> str:
    """`template` is a path inside the package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["table"] = _as_html
    return environment.get_template(template).render(values)


def image_source(svg: bytes) -> str:
    # As an image, an SVG shares no names with the page or with another, and can run nothing.
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _as_html(table: Table) -> Markup:
    return Markup('<div class="wide">{}</div>').format(Markup(table.to_html(_MOST_ROWS)))
