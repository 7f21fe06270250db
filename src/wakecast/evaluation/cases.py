"""The cases that models are scored on, and what kind each is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Rows, length
from wakecast.core.geodesy import angle_deg, wrap_180
from wakecast.core.history import STATES, UNDER_WAY, History
from wakecast.core.schema import SHIP_TYPES
from wakecast.core.timing import Timing
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history, build_truth, cases_at, regular_cutoffs_s

CUTOFF_EVERY_S = 300.0
MAX_UNDER_WAY_CASES, MAX_OTHER_CASES = 20_000, 5000
MOTIONS = ("straight", "turning", "sharp change")

_LEGS = 10
_TURNING_DEG = 20.0
_SHARP_DEG = 60.0
_SHARP_SPEED_RATIO = 2.0


@dataclass(frozen=True)
class Trial(Rows):
    """Cases with their truth. Every model gets the same."""

    cases: Cases
    truth_m: Floats


def draw_trial(tracks: Tracks, allowed: Bools, timing: Timing, random: np.random.Generator) -> Trial:
    """Ships as a live service would meet them, every five minutes, whose next horizon is on record."""
    cutoffs_s = regular_cutoffs_s(*tracks.period, CUTOFF_EVERY_S)
    cases = cases_at(tracks, cutoffs_s, np.nextafter(CUTOFF_EVERY_S, 0))
    rows = cases.row
    whole = tracks.remaining_s(rows) >= timing.horizon_s
    cases = cases[whole & allowed[rows]]
    fast = tracks.state[cases.row] == UNDER_WAY
    kept = [
        at_most(np.flatnonzero(fast), MAX_UNDER_WAY_CASES, random),
        at_most(np.flatnonzero(~fast), MAX_OTHER_CASES, random),
    ]
    cases = cases[np.concatenate(kept)]
    frames = build_history(tracks, cases.row, timing).frames
    return Trial(cases, build_truth(tracks, cases.row, frames, timing.leads_s))


def classify(history: History, truth_m: Floats) -> pl.DataFrame:
    """The `state`, `ship type` and `motion` of each case. Motion is what the ship really went on to do."""
    steps = np.unique(np.linspace(0, truth_m.shape[1], _LEGS + 1).round().astype(int))
    legs_m = np.diff(np.pad(truth_m, ((0, 0), (1, 0), (0, 0)))[:, steps], axis=1)
    off_course_deg = wrap_180(angle_deg(legs_m))
    speed_m_s = length(legs_m) / (np.diff(steps) * history.timing.step_s)
    start_m_s = history.speed_m_s[:, None]
    sharp = np.abs(wrap_180(np.diff(off_course_deg, prepend=0))) > _SHARP_DEG
    sharp |= (speed_m_s > start_m_s * _SHARP_SPEED_RATIO) | (speed_m_s < start_m_s / _SHARP_SPEED_RATIO)
    turning = np.abs(off_course_deg) > _TURNING_DEG

    return pl.DataFrame(
        {
            "state": pl.Series(STATES, dtype=pl.Enum(STATES))[history.state],
            "ship type": pl.Series(SHIP_TYPES, dtype=pl.Enum(SHIP_TYPES))[history.ship_type],
            "motion": pl.Series(MOTIONS, dtype=pl.Enum(MOTIONS))[
                np.where(sharp.any(1), 2, turning.any(1).astype(int))
            ],
        }
    )
