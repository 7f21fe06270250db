"""The cases that models are scored on, and what kind each is."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Floats, Ints, Rows, length
from wakecast.core.geodesy import angle_deg, wrap_180
from wakecast.core.history import STATES, UNDER_WAY, History
from wakecast.core.schema import SHIP_TYPES
from wakecast.core.timing import Timing
from wakecast.tracks.rates import LONG_GAP_S, is_mostly_sparse, moving_gaps_s
from wakecast.tracks.splits import at_most
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import (
    Cases,
    build_history,
    build_truth,
    cases_at,
    is_truth_trusted,
    regular_cutoffs_s,
)

CUTOFF_EVERY_S = 300.0
MAX_UNDER_WAY_CASES = 20_000
MAX_OTHER_CASES = 5000
MOTIONS = ("straight", "turning", "sharp change")
STRAIGHT, TURNING, SHARP_CHANGE = range(len(MOTIONS))

_SPARSE_HORIZON_S = 3 * 3600.0
_SPARSE_STEPS_S = (1800.0, 3600.0, 5400.0)
_SHARE_OF_GAPS_IN_A_STEP = 0.75
# A step that ends a little before the next report still has truth.
_GAP_PER_STEP = 1.1
_STEPS_CHECKED = 12
_LEAST_TRUSTED_SHARE = 0.75

_LEGS = 10
_TURNING_DEG = 20.0
_SHARP_DEG = 60.0
_SHARP_SPEED_RATIO = 2.0


@dataclass(frozen=True)
class CasesWithTruth(Rows):
    """Cases with their truth. Every model gets the same."""

    cases: Cases
    truth_m: Floats


def draw_cases(tracks: Tracks, allowed: Bools, timing: Timing, random: np.random.Generator) -> CasesWithTruth:
    """Ships as a live service would meet them, every five minutes, whose next horizon is on record."""
    cutoffs_s = regular_cutoffs_s(*tracks.period, CUTOFF_EVERY_S)
    # Just under the interval, so that no report starts two cases.
    max_age_s = np.nextafter(CUTOFF_EVERY_S, 0)
    cases = cases_at(tracks, cutoffs_s, max_age_s)
    rows = cases.row
    has_whole_horizon = tracks.remaining_s(rows) >= timing.horizon_s
    cases = cases[has_whole_horizon & allowed[rows]]
    share = 1.0
    if is_mostly_sparse(tracks):
        cases = cases[_has_trusted_truth(tracks, cases.row, timing)]
        # Such data span years and need long horizons, where each case costs more.
        share = min(Timing().horizon_s / timing.horizon_s, 1)
    is_under_way = tracks.state[cases.row] == UNDER_WAY
    kept = [
        at_most(np.flatnonzero(is_under_way), round(share * MAX_UNDER_WAY_CASES), random),
        at_most(np.flatnonzero(~is_under_way), round(share * MAX_OTHER_CASES), random),
    ]
    cases = cases[np.concatenate(kept)]
    frames = build_history(tracks, cases.row, timing).frames
    return CasesWithTruth(cases, build_truth(tracks, cases.row, frames, timing.leads_s))


def timing_for_sparse(tracks: Tracks, timing: Timing) -> Timing | None:
    """Steps that reach the next report, if most reports are too far apart to score this timing. Else None."""
    gap_s = moving_gaps_s(tracks)
    if not len(gap_s) or np.median(gap_s) <= max(LONG_GAP_S, timing.horizon_s / 2):
        return None
    usual_s = np.quantile(gap_s, _SHARE_OF_GAPS_IN_A_STEP) / _GAP_PER_STEP
    step_s = next((step_s for step_s in _SPARSE_STEPS_S if step_s >= usual_s), _SPARSE_HORIZON_S)
    return replace(timing, horizon_s=_SPARSE_HORIZON_S, step_s=step_s)


def _has_trusted_truth(tracks: Tracks, rows: Ints, timing: Timing) -> Bools:
    """At the horizon, and at most steps before it."""
    every = -(-len(timing.leads_s) // _STEPS_CHECKED)
    is_trusted = is_truth_trusted(tracks, rows, timing.leads_s[::-every][::-1])
    return is_trusted[:, -1] & (is_trusted.mean(axis=1) >= _LEAST_TRUSTED_SHARE)


def classify(history: History, truth_m: Floats) -> pl.DataFrame:
    """The `state`, `ship type` and `motion` of each case. Motion is what the ship really went on to do."""
    return pl.DataFrame(
        {
            "state": _named(history.state, STATES),
            "ship type": _named(history.ship_type, SHIP_TYPES),
            "motion": _named(_motion(history, truth_m), MOTIONS),
        }
    )


def _motion(history: History, truth_m: Floats) -> Ints:
    """Indexes into `MOTIONS`, from the course and speed on each of a few legs of the true path."""
    path_from_origin_m = np.pad(truth_m, ((0, 0), (1, 0), (0, 0)))
    leg_ends = np.unique(np.linspace(0, truth_m.shape[1], _LEGS + 1).round().astype(int))
    legs_m = np.diff(path_from_origin_m[:, leg_ends], axis=1)
    off_course_deg = wrap_180(angle_deg(legs_m))
    turn_deg = wrap_180(np.diff(off_course_deg, prepend=0))
    speed_m_s = length(legs_m) / (np.diff(leg_ends) * history.timing.step_s)
    start_m_s = history.speed_m_s[:, None]

    is_sharp = np.abs(turn_deg) > _SHARP_DEG
    is_sharp |= (speed_m_s > start_m_s * _SHARP_SPEED_RATIO) | (speed_m_s < start_m_s / _SHARP_SPEED_RATIO)
    is_turning = np.abs(off_course_deg) > _TURNING_DEG
    return np.select([is_sharp.any(axis=1), is_turning.any(axis=1)], [SHARP_CHANGE, TURNING], STRAIGHT)


def _named(indexes: Ints, names: tuple[str, ...]) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names))[indexes]
