"""The notes at the top of a report: data, training, what was scaled down, and what is not as in the paper."""

import numpy as np
import polars as pl

from wakecast.core.errors import spell_counts
from wakecast.core.schema import numbers
from wakecast.forecasters.registry import BASELINE
from wakecast.report.openings import say_input
from wakecast.reproduction.budget import RATES, TRIAL_BATCHES, Budget
from wakecast.reproduction.declarations import SHIP_FRAME
from wakecast.reproduction.findings import Finding
from wakecast.reproduction.metrics import DISTANCE
from wakecast.reproduction.subjects import StudyData
from wakecast.tracks.tracks import Tracks
from wakecast.training import plateau

_MIN_SHARE_TO_MENTION = 0.005
_FAR_BEHIND = 10


def notes_on(data: StudyData, budget: Budget, findings: list[Finding]) -> dict[str, list[str]]:
    """Lines of text, by heading."""
    about_data = []
    if data.is_bundled:
        about_data.append("the bundled week of New York Harbor, not the paper's own data")
    else:
        about_data.append(say_input(data.tracks))
    about_data += _describe(data.tracks)
    about_data += dict.fromkeys(note for finding in findings for note in finding.subject_notes)

    notes = {"Data": about_data, "Training": _training(budget, findings)}
    if far_behind := _far_behind(*findings[:2]):
        notes["Far behind dead reckoning"] = far_behind
    if not data.full:
        full_command = f"`wakecast reproduce {budget.study.model} --full`"
        notes["Scaled down"] = [
            *budget.scaled_down(),
            f"for the full result run {full_command}, with your files if you gave any; it takes hours "
            "without a GPU",
        ]
    notes["Protocol"] = list(budget.study.notes)
    return notes


def _training(budget: Budget, findings: list[Finding]) -> list[str]:
    rates = "; ".join(f"{frame} frame: {', '.join(map(str, own))}" for frame, own in RATES.items())
    limit = f"{budget.batches:,} batches"
    if budget.quick and budget.study.ship_frame_by_default:
        limit += f" in the paper's frame and {budget.batches_in(SHIP_FRAME):,} in the ship frame"
    lines = [
        f"each network tries some learning rates ({rates}) for {min(TRIAL_BATCHES, budget.batches)} batches, "
        f"and trains from the best until it converges, or for {limit}",
        f"it has converged when its validation loss has stopped falling by {plateau.MIN_GAIN:.0%}, "
        f"at each of {plateau.STALLS_TO_CONVERGE} ever lower rates",
    ]
    has_undertrained = False
    for finding in findings:
        runs = [run for seeds in finding.scores.outcomes.values() for run in seeds if run.curve]
        converged = sum(bool(run.converged) for run in runs)
        has_undertrained |= converged < len(runs)
        if runs:
            lines.append(f"{finding.experiment.title}: {converged} of {len(runs)} runs converged")
    if has_undertrained:
        lines.append("give a larger --batches to train the others again; runs that converged are kept")
    return lines


def _far_behind(main: Finding, in_ship_frame: Finding) -> list[str]:
    """The networks of the main experiment that have many times the error of dead reckoning.

    The same network in the ship frame tells whether its frame is the reason.
    """
    reckoned_m = main.scores.values(BASELINE, DISTANCE).mean()
    lines = []
    for label in main.scores.labels:
        error_m = main.scores.values(label, DISTANCE).mean()
        if not error_m > _FAR_BEHIND * reckoned_m:
            continue
        line = f"{label} is off by {error_m:,.0f} m, and dead reckoning by {reckoned_m:,.0f} m"
        if not main.scores.converged(label).all():
            line += "; it is undertrained"
        if label in in_ship_frame.scores.labels:
            ship_frame_m = in_ship_frame.scores.values(label, DISTANCE).mean()
            line += f"; in the ship frame it is off by {ship_frame_m:,.0f} m"
        lines.append(line)
    return lines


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
