"""Tunes the odds of a close pass to a user's waters, where ships may give each other more room or less."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from wakecast.collision.meetings import with_known_motion
from wakecast.collision.network import HABITS, base_weights, hidden_units, log_odds
from wakecast.collision.odds import at_risk_m, pairings_at_risk
from wakecast.collision.sailed import are_heard_until, sailed_approaches
from wakecast.core.arrays import Arrays, Floats, join
from wakecast.tracks.windows import Cases, cases_at

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

_MAX_AGE_S = 600.0
_TRUTH_TICK_S = 10.0
# Ships at rest are many, and their passes are easy to foresee.
_SHARE_OF_RESTING_PAIRS = 0.08

# Each has its start and end in seconds after the cut-off, and the distances in metres that are fitted.
_WINDOWS = (((60, 300), (30, 45, 65, 100)), ((240, 900), (100, 200, 400)))
_MOVING_SHIPS_PER_WINDOW = 10_000
_LEAST_EVERY_S = 240.0
_MOST_CUTOFFS = 400
# How strongly the weights are held to the shipped ones, in units of the log loss of one pair.
_L2_PENALTY = 25.0
_HABIT_FREEDOM = 7.0
_LEAST_PASSES = 100


def tuned_odds(predictor: Predictor, random: np.random.Generator) -> Arrays | None:
    """The weights of `odds`, with the last layer and habits fitted to the tracks. None if few ships pass."""
    tracks = predictor.builder.tracks
    parts = []
    for (start_s, end_s), distances_m in _WINDOWS:
        ships = cases_at(tracks, _cutoffs_s(predictor, random), _MAX_AGE_S)
        parts.append(pass_examples(predictor, ships, (start_s, end_s), distances_m, random))
    examples = join(parts)
    if examples["happened"].sum() < _LEAST_PASSES:
        return None

    weights = base_weights("odds")
    units = hidden_units(weights, examples["inputs"]).astype(np.float64)
    units = np.column_stack([units, np.ones(len(units)), _HABIT_FREEDOM * examples["habits"]])
    shipped = log_odds(weights, examples["inputs"])

    def loss_and_gradient(change: Floats) -> tuple[float, Floats]:
        logits = shipped + units @ change
        loss = np.sum(np.logaddexp(0, logits) - examples["happened"] * logits) + _L2_PENALTY * change @ change
        return loss, (expit(logits) - examples["happened"]) @ units + 2 * _L2_PENALTY * change

    # Slow to import, and every command imports this file.
    from scipy.optimize import minimize

    change = minimize(loss_and_gradient, np.zeros(units.shape[1]), jac=True, method="L-BFGS-B").x
    of_units, of_bias, of_habits = np.split(change.astype(np.float32), [-HABITS - 1, -HABITS])
    return weights | {
        "output.weight": weights["output.weight"] + of_units,
        "output.bias": weights["output.bias"] + of_bias,
        "habits": np.float32(_HABIT_FREEDOM) * of_habits,
    }


def pass_examples(
    predictor: Predictor,
    ships: Cases,
    window_s: tuple[float, float],
    distances_m: Sequence[float],
    random: np.random.Generator,
) -> Arrays:
    """The pairs at risk in a window of time, and whether they really came within each distance."""
    tracks = predictor.builder.tracks
    start_s, end_s = window_s
    pairings = pairings_at_risk(predictor, with_known_motion(tracks, ships), max(distances_m), start_s, end_s)
    both_move = pairings.meetings.speed_m_s[:, 1] > 0
    is_kept = both_move | (random.random(len(pairings)) < _SHARE_OF_RESTING_PAIRS)
    pairings = pairings[is_kept & are_heard_until(tracks, pairings.meetings, end_s)]
    real = sailed_approaches(tracks, pairings.meetings, np.arange(start_s, end_s + 1.0, _TRUTH_TICK_S))
    parts = []
    for within_m in distances_m:
        at_risk = np.flatnonzero(pairings.least_m.min(axis=1) < at_risk_m(within_m))
        part = {
            "inputs": pairings[at_risk].inputs(np.full(len(at_risk), within_m)),
            "habits": pairings[at_risk].habits(np.full(len(at_risk), within_m)),
            "happened": (real.antennas_m[at_risk] < within_m).astype(np.float32),
            "lat": pairings.meetings.plane.lat[at_risk],
        }
        parts.append(part)
    return join(parts)


def _cutoffs_s(predictor: Predictor, random: np.random.Generator) -> Floats:
    """Random moments when ships move, as many as hold `_MOVING_SHIPS_PER_WINDOW`."""
    tracks = predictor.builder.tracks
    slots = np.unique(tracks.time_s[tracks.moving] // _LEAST_EVERY_S)
    cutoffs_s = (random.permutation(slots)[:_MOST_CUTOFFS] + random.random()) * _LEAST_EVERY_S
    moving = cases_at(tracks, np.sort(cutoffs_s), _MAX_AGE_S, among=tracks.moving)
    share = min(_MOVING_SHIPS_PER_WINDOW / max(len(moving), 1), 1)
    return np.sort(cutoffs_s[: int(np.ceil(share * len(cutoffs_s)))])
