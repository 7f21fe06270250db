"""What the network is shown.

Paths are given as their departure from dead reckoning, divided by the lead. That is in m/s at every lead, so
one scale suits the first minute and the last. Nothing here says where on Earth a ship is.

`*_vectors` end in an (ahead, starboard) axis, so that a case can be mirrored; `*_facts` do not. Each value is
brought to a size of about 1, mostly by `squash` with the unit below which it is linear.
"""

import numpy as np

from wakecast.core.arrays import Arrays, Floats, join, length, squash
from wakecast.core.geodesy import unit_vector
from wakecast.core.history import Examples, History
from wakecast.core.schema import SHIP_TYPES
from wakecast.core.timing import Timing, spread_out
from wakecast.forecasters.wake.forks import distances_from_lines, lines_of
from wakecast.forecasters.wake.layers import InputSizes
from wakecast.memory.precedents import AS_SAILED, BEYOND, MATCH_LAGS_S, SCALED, STEADY, Precedents
from wakecast.parallel.compiled import in_threads

_POSITION_LAGS = 10
_VELOCITY_LAGS = 7
_FUTURE_NODES = 5
_CASES_PER_BATCH = 512

# The units of `squash`.
_OWN_VELOCITY_M_S = 0.15
_OWN_LEG_M_S = 1.0
_OWN_SPEED_M_S = 0.3
_DRIFT = 0.05
_PASSAGE_OFFSET_M = 50
_PASSAGE_VELOCITY_M_S = 0.2
_PASSAGE_FUTURE_M_S = 0.5

# Usual values, which other inputs are measured against.
_USUAL_HORIZON_S = 1800.0
_LONGEST_HORIZON_S = 3 * 3600.0
_USUAL_SPEED_M_S = 4
_CREEPING_M_S = 0.2
_NEW_TRACK_S = 120
_USUAL_REPORT_GAP_S = 30
# After hours of silence, a ship is shown as a new one with this gap, for which the ellipses hold nine in ten.
_GAP_OF_UNSEEN_PAST_S = 300
_USUAL_LENGTH_M = 50
_USUAL_LOG_MISMATCH = 1.5
_JUST_NOW_S = 1800
_LATELY_S = 3 * 3600
_DAY_S = 86_400
_SAME_HOUR_SHARPNESS = 8

# The inputs whose number does not depend on the timing.
_FIXED_SHIP_VECTORS = 1
_FIXED_SHIP_FACTS = 9 + len(SHIP_TYPES)  # with the mirror flag and the horizon
_PASSAGE_VECTORS = 2 + len(MATCH_LAGS_S) + 2 * _FUTURE_NODES
_PASSAGE_FACTS = 11 + len(MATCH_LAGS_S)
# Half precision halves the training set, and is finer than AIS itself. These are divisors, and need more.
_FULL_PRECISION = ("lateness", "speed")


def network_inputs(history: History) -> Arrays:
    assert history.precedents is not None
    timing = history.timing
    log_horizon = np.log(min(timing.horizon_s, _LONGEST_HORIZON_S) / _USUAL_HORIZON_S)
    inputs = {
        "horizon": np.full((len(history), 1), log_horizon),
        "lateness": np.tile(timing.nodes_s / timing.horizon_s, (len(history), 1)),
        "speed": history.speed_m_s,
        **_ship_inputs(history),
        **_optional_inputs(history),
        **_passage_inputs(history, history.precedents),
    }
    return {name: part.astype(np.float32, copy=False) for name, part in inputs.items()}


def training_arrays(examples: Examples) -> Arrays:
    """`network_inputs`, with the targets."""
    return join(in_threads(lambda rows: _with_targets(examples[rows]), len(examples), _CASES_PER_BATCH))


def input_sizes(timing: Timing) -> InputSizes:
    lags = min(len(timing.lags_s) - 1, _POSITION_LAGS)
    ship_vectors = _FIXED_SHIP_VECTORS + 2 * lags + min(lags, _VELOCITY_LAGS)
    ship_facts = _FIXED_SHIP_FACTS + lags
    return InputSizes(ship=2 * ship_vectors + ship_facts, passage=2 * _PASSAGE_VECTORS + _PASSAGE_FACTS)


def departure_m_s(history: History, path_m: Floats) -> Floats:
    """Paths [case, ..., node, 2] in the network's terms."""
    nodes_s = history.timing.nodes_s
    straight_m = np.expand_dims(history.dead_reckoning_m(nodes_s), tuple(range(1, path_m.ndim - 2)))
    return np.divide(path_m - straight_m.astype(np.float32), nodes_s[:, None], dtype=np.float32)


def _velocity_m_s(history: History) -> Floats:
    return (history.speed_m_s[:, None] * [1, 0]).astype(np.float32)[:, None]


def _ship_inputs(history: History) -> Arrays:
    """The ship's past, as it differs from its present velocity."""
    lags_s = history.timing.lags_s
    lags = 1 + np.array(spread_out(len(lags_s) - 1, _POSITION_LAGS))
    leg_ends = np.r_[0, lags]
    velocity_m_s = _velocity_m_s(history)
    made_good_m_s = -history.past_m[:, lags] / lags_s[lags, None]
    legs_m_s = -np.diff(history.past_m[:, leg_ends], axis=1) / np.diff(lags_s[leg_ends])[:, None]
    reported_m_s = history.past_velocity_m_s[:, lags[:_VELOCITY_LAGS]]
    vectors = [
        squash(made_good_m_s - velocity_m_s, _OWN_VELOCITY_M_S),
        squash(legs_m_s - velocity_m_s, _OWN_LEG_M_S),
        squash(reported_m_s - velocity_m_s, _OWN_VELOCITY_M_S),
    ]
    has_no_past = history.tracked_s == 0
    gap_s = np.where(
        has_no_past, np.minimum(history.report_gap_s, _GAP_OF_UNSEEN_PAST_S), history.report_gap_s
    )
    facts = [
        history.speed_m_s / _USUAL_SPEED_M_S - 1,
        np.log(history.speed_m_s + _CREEPING_M_S) - 1,
        history.tracked_s / lags_s[-1],
        np.exp(-history.tracked_s / _NEW_TRACK_S),
        np.log1p(gap_s / _USUAL_REPORT_GAP_S) - 1,
        *squash(length(legs_m_s) - history.speed_m_s[:, None], _OWN_SPEED_M_S).T,
    ]
    return {"ship_vectors": np.concatenate(vectors, axis=1), "ship_facts": np.stack(facts, axis=-1)}


def _optional_inputs(history: History) -> Arrays:
    """What many files lack: heading, length and type. A missing value is zero."""
    bow = unit_vector(history.heading_deg - history.frames.course_deg)
    known_types = np.arange(1, len(SHIP_TYPES))
    facts = [
        np.isfinite(history.heading_deg),
        np.isfinite(history.length_m),
        np.log(history.length_m / _USUAL_LENGTH_M),
        *(history.ship_type == known_types[:, None]),
    ]
    return {
        "optional_vectors": np.nan_to_num(squash(bow - [1, 0], _DRIFT))[:, None],
        "optional_facts": np.nan_to_num(np.stack(facts, axis=-1)),
    }


def _passage_inputs(history: History, found: Precedents) -> Arrays:
    lags_s = np.array(MATCH_LAGS_S, np.float32)
    nodes_s = history.timing.nodes_s.astype(np.float32)
    beyond_s = np.array(BEYOND, np.float32) * nodes_s[-1]
    present = np.isfinite(found.mismatch)
    mismatch = np.where(present, found.mismatch, 0)
    futures_m_s = departure_m_s(history, found.future_m)
    past_difference_m_s = (found.past_m - history.position_ago_m(lags_s)[:, None]) / lags_s[:, None]
    run_m = length(np.diff(found.future_m, axis=3, prepend=np.float32(0))).cumsum(axis=3)

    shown = np.linspace(0, len(nodes_s) - 1, _FUTURE_NODES).round().astype(int)
    vectors = [
        squash(found.offset_m, _PASSAGE_OFFSET_M)[:, :, None],
        squash(found.velocity_m_s - _velocity_m_s(history), _PASSAGE_VELOCITY_M_S)[:, :, None],
        squash(past_difference_m_s, _PASSAGE_VELOCITY_M_S),
        squash(futures_m_s[:, :, AS_SAILED, shown[1:]], _PASSAGE_FUTURE_M_S),
        squash(futures_m_s[:, :, SCALED, shown[-1:]], _PASSAGE_FUTURE_M_S),
        squash(futures_m_s[:, :, STEADY, shown], _PASSAGE_FUTURE_M_S),
    ]
    length_ratio = np.maximum(found.length_m, 1) / history.length_m[:, None]
    same_hour_of_day = np.exp(_SAME_HOUR_SHARPNESS * (np.cos(2 * np.pi * found.age_s / _DAY_S) - 1))
    facts = [
        np.log1p(mismatch) - _USUAL_LOG_MISMATCH,
        found.mmsi == history.mmsi[:, None],
        (found.ship_type == history.ship_type[:, None]) & (found.ship_type > 0),
        np.nan_to_num(np.abs(np.log(length_ratio))),
        found.backwards,
        np.exp(-found.age_s / _JUST_NOW_S),
        np.exp(-found.age_s / _LATELY_S),
        same_hour_of_day,
        found.known_share[..., AS_SAILED],
        found.known_share[..., STEADY],
        squash(length(found.offset_m), _PASSAGE_OFFSET_M),
        *np.moveaxis(squash(length(past_difference_m_s), _PASSAGE_VELOCITY_M_S), -1, 0),
    ]
    return {
        "present": present,
        "mismatch": mismatch,
        "passage_vectors": np.concatenate(vectors, axis=2),
        "passage_facts": np.stack(facts, axis=-1, dtype=np.float32),
        "offsets": found.offset_m / np.float32(history.timing.horizon_s),
        "futures": futures_m_s,
        "beyond": (found.beyond_m - history.dead_reckoning_m(beyond_s)[:, None]) / beyond_s[:, None],
        "speed_changes": run_m / nodes_s - history.speed_m_s[:, None, None, None].astype(np.float32),
        "seen": found.known_share[..., STEADY],
    }


def _with_targets(examples: Examples) -> Arrays:
    history = examples.history
    assert history.precedents is not None
    truth_m = np.ascontiguousarray(examples.truth_m[:, history.timing.node_steps])
    known = np.isfinite(truth_m[..., 0])
    arrays = network_inputs(history) | {
        "truth": np.nan_to_num(departure_m_s(history, truth_m)),
        "known": known,
        "weight": known * history.timing.node_weights,
        "fit": np.exp(-2 * distances_from_lines(truth_m, lines_of(history.precedents)) ** 2),
    }
    return {
        name: part if name in _FULL_PRECISION else part.astype(np.float16) for name, part in arrays.items()
    }
