"""What the network is shown.

Paths are given as their departure from dead reckoning, divided by the lead: metres a second at every
lead, so that one scale suits the first minute and the last. Nothing here says where on Earth a ship is.
"""

from __future__ import annotations

import numpy as np

from wakecast.core.arrays import Arrays, Floats, join, length, squash
from wakecast.core.geodesy import unit_vector
from wakecast.core.history import Examples, History
from wakecast.core.schema import SHIP_TYPES
from wakecast.core.timing import Timing, spread_out
from wakecast.forecasters.wake.forks import routes_m, strays
from wakecast.memory.precedents import BEYOND, MATCH_LAGS_S, STEADY
from wakecast.parallel.compiled import in_threads

_PAST_LAGS, _VELOCITY_LAGS = 10, 7
_BATCH_CASES = 512
_DAY_S = 86_400
_USUAL_HORIZON_S, _LONGEST_HORIZON_S = 1800.0, 3 * 3600.0


def describe(history: History) -> Arrays:
    """`*_vectors` end in an (ahead, starboard) axis, so that a case can be mirrored; `*_facts` do not."""
    timing, cases = history.timing, len(history)
    horizon = np.log(min(timing.horizon_s, _LONGEST_HORIZON_S) / _USUAL_HORIZON_S)
    clock = {
        "horizon": np.full((cases, 1), horizon),
        "lateness": np.tile(timing.nodes_s / timing.horizon_s, (cases, 1)),
    }
    parts = _ship(history) | _passages(history) | clock | {"speed": history.speed_m_s}
    return {name: part.astype(np.float32, copy=False) for name, part in parts.items()}


def input_sizes(timing: Timing) -> tuple[int, int]:
    """How many numbers describe a ship, and how many a passage."""
    lags = min(len(timing.lags_s) - 1, _PAST_LAGS)
    ship_vectors, ship_facts = 2 * lags + min(lags, _VELOCITY_LAGS) + 1, 7 + lags + len(SHIP_TYPES)
    mirror_flag_and_horizon = 2
    passage_vectors, passage_facts = 12 + len(MATCH_LAGS_S), 11 + len(MATCH_LAGS_S)
    return 2 * ship_vectors + ship_facts + mirror_flag_and_horizon, 2 * passage_vectors + passage_facts


def departure_m_s(history: History, path_m: Floats) -> Floats:
    """Paths [case, ..., knot, 2] in the network's terms."""
    nodes_s = history.timing.nodes_s
    straight_m = np.expand_dims(history.dead_reckoning_m(nodes_s), tuple(range(1, path_m.ndim - 2)))
    return np.divide(path_m - straight_m.astype(np.float32), nodes_s[:, None], dtype=np.float32)


def _velocity_m_s(history: History) -> Floats:
    return (history.speed_m_s[:, None] * [1, 0]).astype(np.float32)[:, None]


def _ship(history: History) -> Arrays:
    lags_s, velocity_m_s = history.timing.lags_s, _velocity_m_s(history)
    lags = 1 + np.array(spread_out(len(lags_s) - 1, _PAST_LAGS))
    legs_m_s = -np.diff(history.past_m[:, np.r_[0, lags]], axis=1) / np.diff(lags_s[np.r_[0, lags]])[:, None]
    vectors = [
        squash(-history.past_m[:, lags] / lags_s[lags, None] - velocity_m_s, 0.15),
        squash(legs_m_s - velocity_m_s, 1.0),
        squash(history.past_velocity_m_s[:, lags[:_VELOCITY_LAGS]] - velocity_m_s, 0.15),
    ]
    facts = [
        history.speed_m_s / 4 - 1,
        np.log(history.speed_m_s + 0.2) - 1,
        history.tracked_s / lags_s[-1],
        np.exp(-history.tracked_s / 120),
        np.log1p(history.report_gap_s / 30) - 1,
        *squash(length(legs_m_s) - history.speed_m_s[:, None], 0.3).T,
    ]
    drift = unit_vector(history.heading_deg - history.frames.course_deg)
    optional_facts = [
        np.isfinite(history.heading_deg),
        np.isfinite(history.length_m),
        np.log(history.length_m / 50),
        *(history.ship_type == np.arange(1, len(SHIP_TYPES))[:, None]),
    ]
    return {
        "ship_vectors": np.concatenate(vectors, axis=1),
        "ship_facts": np.stack(facts, axis=-1),
        "optional_vectors": np.nan_to_num(squash(drift - [1, 0], 0.05))[:, None],
        "optional_facts": np.nan_to_num(np.stack(optional_facts, axis=-1)),
    }


def _passages(history: History) -> Arrays:
    assert history.precedents is not None
    found, lags_s = history.precedents, np.array(MATCH_LAGS_S, np.float32)
    futures_m_s = departure_m_s(history, found.future_m)
    past_gap_m_s = (found.past_m - history.position_ago_m(lags_s)[:, None]) / lags_s[:, None]
    shown = np.linspace(0, futures_m_s.shape[3] - 1, 5).round().astype(int)
    vectors = [
        squash(found.offset_m, 50)[:, :, None],
        squash(found.velocity_m_s - _velocity_m_s(history), 0.2)[:, :, None],
        squash(past_gap_m_s, 0.2),
        squash(futures_m_s[:, :, 0, shown[1:]], 0.5),
        squash(futures_m_s[:, :, 1, shown[-1:]], 0.5),
        squash(futures_m_s[:, :, 2, shown], 0.5),
    ]
    present = np.isfinite(found.mismatch)
    nodes_s = history.timing.nodes_s.astype(np.float32)
    beyond_s = np.array(BEYOND, np.float32) * nodes_s[-1]
    run_m = length(np.diff(found.future_m, axis=3, prepend=np.float32(0))).cumsum(axis=3)
    facts = [
        np.log1p(np.where(present, found.mismatch, 0)) - 1.5,
        found.mmsi == history.mmsi[:, None],
        (found.ship_type == history.ship_type[:, None]) & (found.ship_type > 0),
        np.nan_to_num(np.abs(np.log(np.maximum(found.length_m, 1) / history.length_m[:, None]))),
        found.backwards,
        np.exp(-found.age_s / 1800),
        np.exp(-found.age_s / (3 * 3600)),
        np.exp(8 * np.cos(2 * np.pi * found.age_s / _DAY_S) - 8),
        found.known_share[..., 0],
        found.known_share[..., 2],
        squash(length(found.offset_m), 50),
        *np.moveaxis(squash(length(past_gap_m_s), 0.2), -1, 0),
    ]
    return {
        "present": present,
        "mismatch": np.where(present, found.mismatch, 0),
        "passage_vectors": np.concatenate(vectors, axis=2),
        "passage_facts": np.stack(facts, axis=-1, dtype=np.float32),
        "offsets": found.offset_m / np.float32(history.timing.horizon_s),
        "futures": futures_m_s,
        "beyond": (found.beyond_m - history.dead_reckoning_m(beyond_s)[:, None]) / beyond_s[:, None],
        "surges": run_m / nodes_s - history.speed_m_s[:, None, None, None].astype(np.float32),
        "seen": found.known_share[..., STEADY],
    }


def lessons(examples: Examples) -> Arrays:
    """`describe`, with the right answers."""
    return join(in_threads(lambda rows: _lesson(examples[rows]), len(examples), _BATCH_CASES))


def _lesson(examples: Examples) -> Arrays:
    history, timing = examples.history, examples.history.timing
    assert history.precedents is not None
    truth_m = np.ascontiguousarray(examples.truth_m[:, timing.node_steps])
    known = np.isfinite(truth_m[..., 0])
    lesson = describe(history) | {
        "truth": np.nan_to_num(departure_m_s(history, truth_m)),
        "known": known,
        "weight": known * timing.node_weights,
        "fit": np.exp(-2 * strays(truth_m, routes_m(history.precedents)) ** 2),
    }
    # Half precision halves the training set, and is finer than AIS itself.
    return {
        name: part if name in ("lateness", "speed") else part.astype(np.float16)
        for name, part in lesson.items()
    }
