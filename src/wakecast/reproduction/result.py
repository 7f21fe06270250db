"""What a reproduction found, as tables and as files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes

from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.report.figure_files import save_charts
from wakecast.report.markup import to_latex, to_markdown
from wakecast.report.openings import say_kinds
from wakecast.report.pages import render
from wakecast.report.plots import STYLE, as_svgs
from wakecast.report.tables import Table
from wakecast.report.writing import write
from wakecast.reproduction.declarations import PAPER_FRAME, SHIP_FRAME, Arm, Study
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.tables import tables_of
from wakecast.reproduction.verdicts import FAILS, NOISE, UNTESTABLE, Verdict, judge

REPORT_NAME = "report.html"
FILE_NAMES = (REPORT_NAME, "verdicts.csv", "figures.csv", "tables.md", "tables.tex")

_SIGNIFICANT_DIGITS = 6
_VERDICT_TITLES = {PAPER_FRAME: "Claims, in the paper's frame", SHIP_FRAME: "Claims, in the ship frame"}
_FIGURE_COLUMNS = {
    "experiment": pl.String,
    "model": pl.String,
    "metric": pl.String,
    "seed": pl.Int64,
    "value": pl.Float64,
    "frame": pl.String,
    "converged": pl.Boolean,
}


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The result of `wakecast.reproduce`.

    Attributes:
        study: The paper's experiments and claims.
        findings: What each experiment found.
        notes: Lines by heading: data, training, what was scaled down, and the protocol.
        judged: The verdict on each claim, in each frame.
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
        return "\n".join(f"{row.verdict:26}{row.frame or '':7}{row.claim}" for row in self.judged)

    @property
    def verdicts(self) -> pl.DataFrame:
        """One row per claim and frame: `claim, verdict, reason, frame, direction, size, runs, converged`."""
        schema = dict.fromkeys(Verdict._fields, pl.String()) | dict.fromkeys(
            ("runs", "converged"), pl.Int64()
        )
        return pl.DataFrame(self.judged, schema=schema, orient="row")

    @property
    def figures(self) -> pl.DataFrame:
        """One row per figure and seed: `experiment, model, metric, seed, value, frame, converged`."""
        rows = []
        for finding in self.findings:
            experiment = finding.experiment
            for arm in experiment.arms:
                if arm.label in finding.scores.labels:
                    rows += _figure_rows(finding, arm)
        return pl.DataFrame(rows, schema=_FIGURE_COLUMNS, orient="row").drop_nans()

    def verdict_tables(self) -> list[Table]:
        """One for each frame. Claims that no frame can test stand with the paper's."""
        note = "Ratios have 95% intervals, over seeds and blocks of test cases. Below 1, the first is lower."
        tables = []
        for frame, title in _VERDICT_TITLES.items():
            rows = [
                [row.claim, _in_words(row), row.reason]
                for row in self.judged
                if (row.frame or PAPER_FRAME) == frame
            ]
            tables.append(
                Table(title, ["the paper's claim", "verdict", "what we found"], rows, note, text=True)
            )
        return tables

    def _conclusion(self) -> str:
        return say_kinds(row.verdict.capitalize() for row in self.judged)

    def save(self, folder: Path) -> None:
        """Write the files in `FILE_NAMES`, and each chart as PDF and PNG in the folder `figures`."""
        sections = []
        all_tables = self.verdict_tables()
        for finding in self.findings:
            tables = tables_of(finding)
            charts = _charts(finding)
            sections.append((finding, tables, as_svgs(charts)))
            save_charts(charts, folder / "figures")
            all_tables += tables

        page, verdicts, figures, markdown, latex = (folder / name for name in FILE_NAMES)
        texts = {
            page: render("reproduction.html", result=self, sections=sections, conclusion=self._conclusion()),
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


def _figure_rows(finding: Finding, arm: Arm) -> list[tuple[object, ...]]:
    """A yardstick has no frame, and nothing to converge."""
    experiment = finding.experiment
    scores = finding.scores
    is_network = scores.is_network(arm.label)
    converged = np.all(scores.converged(arm.label), axis=0)
    return [
        (experiment.title, arm.label, metric.name, seed, value)
        + ((experiment.frame_of(arm), bool(converged[seed])) if is_network else (None, None))
        for metric in experiment.metrics
        for seed, value in enumerate(scores.values(arm.label, metric).tolist())
    ]


def _in_words(row: Verdict) -> str:
    """Says so if a claim fails only by its size."""
    if row.verdict == FAILS and row.direction == NOISE:
        return f"{FAILS}; the direction is {NOISE}"
    return row.verdict


def _charts(finding: Finding) -> dict[str, Axes]:
    if not finding.is_complete:
        return {}
    with matplotlib.rc_context(STYLE):
        charts = [chart for draw in finding.experiment.figures for chart in draw(finding.scores)]
    return {f"{finding.experiment.title} {number}": chart for number, chart in enumerate(charts, start=1)}
