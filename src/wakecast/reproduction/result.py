"""What a reproduction found, as tables and as files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import polars as pl
from matplotlib.axes import Axes

from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.report.figure_files import save_charts
from wakecast.report.markup import to_latex, to_markdown
from wakecast.report.pages import render
from wakecast.report.plots import STYLE, as_svgs
from wakecast.report.tables import Table
from wakecast.report.writing import write
from wakecast.reproduction.declarations import Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.tables import tables_of
from wakecast.reproduction.verdicts import UNTESTABLE, Verdict, judge

REPORT_NAME = "report.html"
FILE_NAMES = (REPORT_NAME, "verdicts.csv", "figures.csv", "tables.md", "tables.tex")

_SIGNIFICANT_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The result of `wakecast.reproduce`.

    Attributes:
        study: The paper's experiments and claims.
        findings: What each experiment found.
        notes: Lines by heading: the data, what was scaled down, and where the protocol is not the paper's.
        judged: The verdict on each claim.
    """

    study: Study
    findings: list[Finding]
    notes: dict[str, list[str]]
    judged: list[Verdict]

    @classmethod
    def of(cls, study: Study, findings: list[Finding], notes: dict[str, list[str]]) -> Reproduction:
        judged = [judge(claim, finding) for finding in findings for claim in finding.experiment.claims]
        judged += [Verdict(claim, UNTESTABLE, reason) for claim, reason in study.untestable.items()]
        return cls(study, findings, notes, judged)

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
            for label in finding.scores.labels
            for metric in finding.experiment.metrics
            for seed, value in enumerate(finding.scores.values(label, metric).tolist())
        ]
        columns = ["experiment", "model", "metric", "seed", "value"]
        return pl.DataFrame(rows, schema=columns, orient="row").drop_nans()

    def verdict_table(self) -> Table:
        return Table(
            title="Claims",
            header=["the paper's claim", "verdict", "what we found"],
            rows=[list(row) for row in self.judged],
            note="Ratios have 95% intervals, over seeds and blocks of test cases. "
            "Below 1, the first is lower.",
            text=True,
        )

    def save(self, folder: Path) -> None:
        """Write the files in `FILE_NAMES`, and each chart as PDF and PNG in the folder `figures`."""
        sections = []
        all_tables = [self.verdict_table()]
        for finding in self.findings:
            tables = tables_of(finding)
            charts = _charts(finding)
            sections.append((finding, tables, as_svgs(charts)))
            save_charts(charts, folder / "figures")
            all_tables += tables

        page, verdicts, figures, markdown, latex = (folder / name for name in FILE_NAMES)
        texts = {
            page: render("reproduction.html", result=self, sections=sections),
            markdown: to_markdown(self.notes, all_tables),
            latex: to_latex(all_tables),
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


def _charts(finding: Finding) -> dict[str, Axes]:
    if not finding.is_complete:
        return {}
    with matplotlib.rc_context(STYLE):
        charts = [chart for draw in finding.experiment.figures for chart in draw(finding.scores)]
    return {f"{finding.experiment.title} {number}": chart for number, chart in enumerate(charts, start=1)}
