"""Notes and tables as Markdown and LaTeX. Every cell may be a user's text, and stays text."""

import html
import re
from collections.abc import Mapping, Sequence

from wakecast.core.errors import printable
from wakecast.report.tables import Table

_LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "²": "$^2$",
        "°": r"$^\circ$",
        # At the start of a row, these would be taken as arguments of the line break before it.
        **{character: f"{{{character}}}" for character in "[*"},
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)
# An underscore inside a word, as in a column's name, has no meaning in Markdown.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# It needs no package. With graphicx, a table that is too wide is scaled to fit.
_LATEX_FITTED_BOX = (
    r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0"
)
_TEXT_COLUMNS_SHARE = 0.9  # of the line; the rest is the space between them


def to_markdown(notes: Mapping[str, Sequence[str]], tables: Sequence[Table]) -> str:
    blocks = []
    for heading, lines in notes.items():
        blocks.append(f"**{_markdown(heading)}**\n")
        blocks.append("".join(f"- {_markdown(line)}\n" for line in lines))
    blocks += map(_markdown_table, tables)
    return "\n".join(blocks)


def to_latex(tables: Sequence[Table]) -> str:
    return "\n".join(map(_latex_table, tables))


def _markdown(text: str) -> str:
    return html.escape(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text)), quote=False)


def _markdown_table(table: Table) -> str:
    alignment = "---" if table.text else "---:"
    rule = ["---", *(alignment for _ in table.header[1:])]
    lines = [f"### {_markdown(table.title)}", ""]
    for row in (table.header, rule, *table.rows):
        cells = " | ".join(map(_markdown, row))
        lines.append(f"| {cells} |")
    if table.note:
        lines += ["", _markdown(table.note)]
    return "\n".join(lines) + "\n"


def _latex(text: str) -> str:
    # Two hyphens, as in an option's name, would become a dash.
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX_ESCAPES))


def _latex_table(table: Table) -> str:
    columns = _text_columns(table) if table.text else "l" + "r" * (len(table.header) - 1)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small\setlength{\tabcolsep}{5pt}",
        rf"\caption{{{_latex(table.title)}}}\smallskip",
        rf"\sbox0{{\begin{{tabular}}{{{columns}}}",
        r"\hline",
        _latex_row(table.header),
        r"\hline",
        *map(_latex_row, table.rows),
        r"\hline",
        r"\end{tabular}}",
        _LATEX_FITTED_BOX,
    ]
    if table.note:
        lines.append(rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_latex(table.note)}}}")
    return "\n".join([*lines, r"\end{table}"]) + "\n"


def _text_columns(table: Table) -> str:
    """Columns that wrap. The root of each one's longest cell leaves short columns room for a whole word."""
    weights = [max(1, *map(len, column)) ** 0.5 for column in zip(table.header, *table.rows, strict=True)]
    shares = [_TEXT_COLUMNS_SHARE * weight / sum(weights) for weight in weights]
    return "".join(rf"p{{{share:.2f}\linewidth}}" for share in shares)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"
