"""What a reproduction found, as tables and as files."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import polars as pl

from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.report.pages import render
from wakecast.report.plots import STYLE
from wakecast.report.tables import Table
from wakecast.report.writing import write
from wakecast.reproduction.declarations import Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import Metric
from wakecast.reproduction.verdicts import UNTESTABLE, Verdict, judge

REPORT_NAME = "report.html"
FILE_NAMES = (REPORT_NAME, "verdicts.csv", "figures.csv", "tables.md", "tables.tex")

_SIGNIFICANT_DIGITS = 6
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "²": "$^2$",
}


@dataclass(frozen=True, repr=False)
class Reproduction:
    study: Study
    findings: list[Finding]
    notes: dict[str, list[str]]  # by heading: the data, what was scaled down, where we depart
    judged: list[Verdict]

    @classmethod
    def of(cls, study: Study, findings: list[Finding], notes: dict[str, list[str]]) -> Reproduction:
        judged = [judge(claim, finding) for finding in findings for claim in finding.experiment.claims]
        judged += [Verdict(claim, UNTESTABLE, reason) for claim, reason in study.untestable.items()]
        return cls(study, findings, {heading: lines for heading, lines in notes.items() if lines}, judged)

    def __repr__(self) -> str:
        return "\n".join(f"{verdict:26}{claim}" for claim, verdict, _ in self.judged)

    @property
    def verdicts(self) -> pl.DataFrame:
        """One row per claim: `claim, verdict, reason`."""
        return pl.DataFrame(self.judged, schema=Verdict._fields, orient="row")

    @property
    def figures(self) -> pl.DataFrame:
        """One row per figure and seed: `experiment, model, metric, seed, value`."""
        rows = [
            (finding.experiment.title, label, metric.name, seed, value)
            for finding in self.findings
            for label in finding.labels
            for metric in finding.experiment.metrics
            for seed, value in enumerate(finding.values(label, metric)[:, 0].tolist())
        ]
        return pl.DataFrame(
            rows, schema=["experiment", "model", "metric", "seed", "value"], orient="row"
        ).drop_nans()

    def verdict_table(self) -> Table:
        note = "Ratios have 95% intervals, over seeds and blocks of test cases. Below 1, the first is lower."
        return Table(
            "Claims",
            ["the paper's claim", "verdict", "what we found"],
            [list(row) for row in self.judged],
            note,
            text=True,
        )

    def save(self, folder: Path) -> None:
        sections = [(finding, tables_of(finding), _charts(finding)) for finding in self.findings]
        tables = [self.verdict_table(), *(table for _, own, _ in sections for table in own)]
        notes = "".join(
            f"**{heading}**\n\n" + "".join(f"- {line}\n" for line in lines) + "\n"
            for heading, lines in self.notes.items()
        )
        page, verdicts, figures, markdown, latex = (folder / name for name in FILE_NAMES)
        texts = {
            page: render("reproduction.html", result=self, sections=sections),
            # Ships' ids and a series' column names are users' text.
            markdown: html.escape(notes + "\n".join(map(_markdown, tables)), quote=False),
            latex: "\n".join(map(_latex, tables)),
        }
        for path, text in texts.items():
            with replacing(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
        write(self.verdicts, verdicts)
        write(self.figures.with_columns(pl.col("value").round_sig_figs(_SIGNIFICANT_DIGITS)), figures)


def check_folder(folder: Path, inputs: Sequence[PathLike]) -> None:
    """Raise before the work what `Reproduction.save` would raise after it, and protect the inputs."""
    if folder.is_dir():
        for name in FILE_NAMES:
            check_output(folder / name, inputs, over_tracks=False)


def tables_of(finding: Finding) -> list[Table]:
    experiment = finding.experiment
    if not finding.labels:
        return []

    def table(title: str, columns: dict[str, tuple[Metric, str | None]], note: str = "") -> Table:
        cells = {
            name: [_cell(finding, label, *column) for label in finding.labels]
            for name, column in columns.items()
        }
        filled = {"model": finding.labels} | {name: column for name, column in cells.items() if any(column)}
        return Table(title, list(filled), [list(row) for row in zip(*filled.values(), strict=True)], note)

    cases = sum(len(asked.rows) for asked in finding.questions.values())
    seeds = max(map(len, finding.answers.values()))
    note = (
        f"{cases:,} cases. Mean ± standard deviation over {seeds} seeds."
        if seeds > 1
        else f"{cases:,} cases, one seed."
    )
    tables = [table(experiment.title, {metric.name: (metric, None) for metric in experiment.metrics}, note)]
    for by in experiment.by:
        first = experiment.metrics[0]
        tables.append(
            table(f"{first.name}, by {by}", {group: (first, group) for group in finding.groups(by)})
        )
    return tables


def _cell(finding: Finding, label: str, metric: Metric, where: str | None) -> str:
    seeds = finding.values(label, metric, where)[:, 0]
    mean, deviation = seeds.mean(), seeds.std(ddof=len(seeds) > 1)
    if math.isnan(mean):
        return ""
    style = "{:,.0f}" if abs(mean) >= 100 else "{:.4f}" if 0.9 < mean < 1 else "{:.3g}"
    spread = f" ± {(style if abs(mean) >= 100 else '{:.2g}').format(deviation)}" * bool(
        deviation > 1e-9 * abs(mean)
    )
    return style.format(mean) + spread


def _charts(finding: Finding) -> list[str]:
    if len(finding.labels) < len(finding.experiment.arms):
        return []
    with matplotlib.rc_context(STYLE):
        return [chart for figure in finding.experiment.figures for chart in figure(finding)]


def _markdown(table: Table) -> str:
    rule = ["---", *["---" if table.text else "---:"] * (len(table.header) - 1)]
    lines = [
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (table.header, rule, *table.rows)
    ]
    return "\n".join([f"### {table.title}", "", *lines, *["", table.note] * bool(table.note), ""])


def _latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\~^±²&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)

    columns = (
        r"p{0.32\linewidth}p{0.14\linewidth}p{0.44\linewidth}"
        if table.text
        else "l" + "r" * (len(table.header) - 1)
    )
    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (table.header, *table.rows))
    caption = rf"\caption{{{escaped(table.title)}. {escaped(table.note)}}}"
    body = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        header,
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([r"\begin{table}", r"\centering\small", caption, *body, r"\end{table}", ""])
