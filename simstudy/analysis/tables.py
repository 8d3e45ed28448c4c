"""A table for reading, in each form that it is written in."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

from simstudy.analysis.markup import latex, markdown, on_one_line
from simstudy.spreadsheets import csv_of

# A longer table does not fit a page of a paper.
_ROWS_ON_A_PAGE = 50
_ROWS_IN_A_NOTEBOOK = 200


@dataclass(frozen=True, repr=False)
class Table:
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    # The first so many columns name a row, and the others hold numbers.
    labels: int
    # The same with one number in each cell, where `rows` has two.
    apart: pd.DataFrame | None = None

    def to_csv(self) -> str:
        return csv_of(pd.DataFrame(list(self.rows), columns=list(self.headers)) if self.apart is None else self.apart)

    def to_latex(self) -> str:
        """It needs the package booktabs, and if it is longer than a page, longtable."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(map(latex, cells)) + r" \\"

        # A page is narrow, so the labels that a group shares head it, and take no columns.
        shared, body = max(self.labels - 1, 0), []
        columns, caption = "".join(self._alignments("l", "r")[shared:]), rf"\caption{{{latex(self.caption)}}}"
        head = [r"\toprule", line(self.headers[shared:]), r"\midrule"]
        for number, (opens, cells) in enumerate(self._grouped()):
            if shared and (opens or not number):
                labels = "; ".join(
                    f"{header}: {cell}" for header, cell in zip(self.headers, cells[:shared], strict=False) if cell
                )
                body += [r"\addlinespace"] * opens + [
                    rf"\multicolumn{{{len(columns)}}}{{l}}{{\itshape {latex(labels)}}} \\*"
                ]
            body.append(line(self._with_minus(cells)[shared:]))
        compact = r"\footnotesize\setlength{\tabcolsep}{3pt}"
        if len(body) > _ROWS_ON_A_PAGE:
            lines = [
                r"% Needs \usepackage{booktabs,longtable}",
                rf"\begingroup{compact}\setlength{{\LTcapwidth}}{{\linewidth}}",
            ]
            lines += [rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead", *head]
            lines += [r"\endhead", r"\bottomrule", r"\endfoot", *body, r"\end{longtable}", r"\endgroup"]
        else:
            lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}", caption, rf"\smallskip\centering{compact}"]
            lines += [
                rf"\begin{{tabular}}{{{columns}}}",
                *head,
                *body,
                r"\bottomrule",
                r"\end{tabular}",
                r"\end{table}",
            ]
        return "\n".join(lines) + "\n"

    def to_markdown(self) -> str:
        head, *body = ([*map(markdown, cells)] for cells in (self.headers, *(cells for _, cells in self._grouped())))
        lines = [f"| {' | '.join(cells)} |" for cells in (head, self._alignments("---", "--:"), *body)]
        return "\n".join([f"Table: {markdown(self.caption)}", "", *lines, ""])

    def to_html(self, most_rows: int | None = None) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            sides = self._alignments(' style="text-align:left"', "")
            return "".join(f"<{tag}{side}>{escape(cell)}</{tag}>" for side, cell in zip(sides, cells, strict=True))

        body = [
            f"<tr{' class=opens' * opens}>{line('td', self._with_minus(cells))}</tr>"
            for opens, cells in self._grouped(most_rows)
        ]
        cut = f" The first {len(body):,} of {len(self.rows):,} rows." * (len(body) < len(self.rows))
        head = f"<caption>{escape(self.caption)}{cut}</caption><thead><tr>{line('th', self.headers)}</tr></thead>"
        return "\n".join([f"<table>{head}<tbody>", *body, "</tbody></table>"])

    def __repr__(self) -> str:
        lines = [[*map(on_one_line, cells)] for cells in (self.headers, *(cells for _, cells in self._grouped()))]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        formats = [f"{side}{width}" for side, width in zip(self._alignments("<", ">"), widths, strict=True)]
        aligned = ("  ".join(map(format, cells, formats)).rstrip() for cells in lines)
        return "\n".join([textwrap.fill(on_one_line(self.caption), 100), "", *aligned])

    def _repr_html_(self) -> str:
        return self.to_html(_ROWS_IN_A_NOTEBOOK)

    def _alignments(self, of_labels: str, of_numbers: str) -> list[str]:
        return [of_labels] * self.labels + [of_numbers] * (len(self.headers) - self.labels)

    def _with_minus(self, cells: Sequence[str]) -> list[str]:
        return [*cells[: self.labels], *(cell.replace("-", "−") for cell in cells[self.labels :])]

    def _grouped(self, most_rows: int | None = None) -> Iterator[tuple[bool, list[str]]]:
        """Whether each row opens a new group, and its cells. Within a group, the labels that it shares stand once."""
        shared, before = max(self.labels - 1, 0), None
        for row in self.rows[:most_rows]:
            is_within = list(row[:shared]) == before
            yield before is not None and not is_within, [*([""] * shared if is_within else row[:shared]), *row[shared:]]
            before = list(row[:shared])
