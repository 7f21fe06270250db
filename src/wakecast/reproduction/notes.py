"""The notes at the top of a report: the data, what was scaled down, and where we depart from the paper."""

from __future__ import annotations

import numpy as np
import polars as pl

from wakecast.core.errors import spell_counts
from wakecast.core.schema import numbers
from wakecast.reproduction.budget import Budget
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.subjects import StudyData
from wakecast.tracks.tracks import Tracks
from wakecast.training.run import Epoch

_MIN_SHARE_TO_MENTION = 0.005
_LAST_FIFTH = 0.8


def notes_on(data: StudyData, budget: Budget, findings: list[Finding]) -> dict[str, list[str]]:
    """Lines of text, by heading."""
    about_data = []
    if data.is_bundled:
        about_data.append("the bundled week of New York Harbor, not the paper's own data")
    about_data += _describe(data.tracks)
    about_data += dict.fromkeys(note for finding in findings for note in finding.subject_notes)

    notes = {"Data": about_data}
    if not data.full:
        notes["Scaled down"] = [*budget.scaled_down(), _still_improving(findings[0])]
    notes["Protocol"] = list(budget.study.notes)
    return notes


def _still_improving(finding: Finding) -> str:
    """A network that is stopped early is judged on how fast it learns, which readers should know."""
    curves = [
        outcome.curve for seeds in finding.scores.outcomes.values() for outcome in seeds if outcome.curve
    ]
    score = Epoch._fields.index("validation_score")
    improving = [curve for curve in curves if np.array(curve)[:, score].argmin() >= _LAST_FIFTH * len(curve)]
    count = f"{len(improving)} of {len(curves)}"
    return f"{count} runs of the first experiment were still improving in their last fifth"


def _describe(tracks: Tracks) -> list[str]:
    """Which features had to be derived or are missing, and how often ships report."""
    gap_s = tracks.reports.select(pl.col("time").diff().over("track").dt.total_seconds().median()).item()
    lines = [f"{len(tracks):,} reports, typically {gap_s or 0:.0f} s apart"]
    lacking = {
        "sog is derived from positions": tracks.derived_sog,
        "cog is derived from positions": tracks.derived_cog,
        "heading is missing": np.isnan(numbers(tracks.reports, "heading")),
    }
    for fact, rows in lacking.items():
        if rows.mean() >= _MIN_SHARE_TO_MENTION:
            lines.append(f"{fact} in {rows.mean():.0%} of them")
    if tracks.dropped:
        lines.append(f"dropped: {spell_counts(tracks.dropped)}")
    return lines
