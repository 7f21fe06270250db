"""Notes and tables as Markdown and LaTeX."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence

from wakecast.report.tables import Table

_LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "²": "$^2$",
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)
_VERDICT_COLUMNS = r"p{0.32\linewidth}p{0.14\linewidth}p{0.44\linewidth}"


def to_markdown(notes: Mapping[str, Sequence[str]], tables: Sequence[Table]) -> str:
    blocks = []
    for heading, lines in notes.items():
        blocks.append(f"**{heading}**\n")
        blocks.append("".join(f"- {line}\n" for line in lines))
    blocks += map(_markdown_table, tables)
    # Ships' ids and a series' column names are users' text.
    return html.escape("\n".join(blocks), quote=False)


def to_latex(tables: Sequence[Table]) -> str:
    return "\n".join(map(_latex_table, tables))


def _markdown_table(table: Table) -> str:
    alignment = "---" if table.text else "---:"
    rule = ["---", *(alignment for _ in table.header[1:])]
    lines = [f"### {table.title}", ""]
    for row in (table.header, rule, *table.rows):
        cells = " | ".join(cell.replace("|", r"\|") for cell in row)
        lines.append(f"| {cells} |")
    if table.note:
        lines += ["", table.note]
    return "\n".join(lines) + "\n"


def _latex_table(table: Table) -> str:
    columns = _VERDICT_COLUMNS if table.text else "l" + "r" * (len(table.header) - 1)
    caption = f"{table.title}. {table.note}".translate(_LATEX_ESCAPES)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        _latex_row(table.header),
        r"\hline",
        *map(_latex_row, table.rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in cells) + r" \\"
