"""What the mixture's network is shown: the path network's inputs and outputs, and the lines around it."""

from dataclasses import dataclass

import numpy as np

from wakecast.core.arrays import Arrays, Floats, Rows, join, length, squash
from wakecast.core.history import Examples, History
from wakecast.forecasters.wake.features import network_inputs
from wakecast.forecasters.wake.mixture.lines import (
    OWN,
    PASSAGES,
    STRAIGHT,
    Lines,
    coordinates_on,
    make_lines,
    points_on,
)
from wakecast.forecasters.wake.network import Outputs, WakeNetwork
from wakecast.memory.used_water import on_used_water
from wakecast.parallel.compiled import in_threads

# Of the twelve nodes: those that the network is shown, that the loss scores, and that are checked for
# used water.
_SHOWN_NODES = [2, 5, 8, 11]
SCORED_NODES = [0, 2, 5, 7, 9, 11]
CHECKED_NODES = [5, 9, 11]

# The stopping pace loses its speed with this time constant, as a share of the horizon.
_STOPPING_SHARE = 0.2
# A ship that is further off a line than this is not keeping an offset from it.
_LARGEST_OFFSET_M = 300.0
_LARGEST_OFFSET_M_S = 0.1
_CREEPING_M_S = 0.3
_AGREEING_M = (100.0, 500.0)

# The units of `squash`.
_ALONG_M_S = 0.3
_ACROSS_M_S = 0.05
_LEAST_ODDS = 1e-3
_CASES_PER_BATCH = 256


@dataclass(frozen=True)
class Scene(Rows):
    """Some cases, as the mixture sees them."""

    lines: Lines
    to_forecast_m: Floats  # [case, line, node, 2]: from the line, at the forecast's run, to the forecast
    history: History
    log_unit: Floats  # [case, node]: the log size of the forecast's ellipse, in m/s


def describe(history: History, path_inputs: Arrays, path: Outputs) -> tuple[Scene, Arrays]:
    """The cases, and the inputs of the network."""
    timing = history.timing
    nodes_s = timing.nodes_s.astype(np.float32)
    departure_m = path.departure * nodes_s[:, None]
    forecast_m = history.dead_reckoning_m(timing.leads_s) + timing.through_nodes @ departure_m
    lines = make_lines(history, forecast_m)

    run_m = np.ascontiguousarray(np.broadcast_to(lines.run_m[:, OWN, None], lines.run_m.shape))
    abreast_m = points_on(lines.vertices, run_m, np.zeros_like(run_m))
    to_forecast_m = forecast_m[:, None, timing.node_steps].astype(np.float32) - abreast_m
    log_ahead, log_abeam, _ = np.moveaxis(path.ellipse, -1, 0)
    log_unit = (log_ahead + log_abeam) / 2

    ship, passages = WakeNetwork({}).input_vectors(path_inputs)
    present = np.pad(path_inputs["present"], ((0, 0), (PASSAGES.start, 0)), constant_values=1)
    inputs = {
        "present": present,
        "ship": np.concatenate([ship, _forecast_facts(history, path, lines)], -1, dtype=np.float32),
        "line": _line_inputs(history, path, lines, passages, present, to_forecast_m, log_unit),
    }
    return Scene(lines, to_forecast_m, history, log_unit), inputs


def at_nodes(scene: Scene, nodes: list[int]) -> Arrays:
    """What the components are built on, at some nodes. Coordinates are in m/s."""
    history = scene.history
    timing = history.timing
    lead_s = timing.nodes_s[nodes].astype(np.float32)
    run_m = np.ascontiguousarray(scene.lines.run_m[:, :, nodes])
    forecast_m_s = run_m[:, OWN, None] / lead_s
    steady_m_s = history.speed_m_s[:, None, None].astype(np.float32)
    time_constant_s = np.float32(_STOPPING_SHARE * timing.horizon_s)
    stopping_m_s = steady_m_s * time_constant_s * (1 - np.exp(-lead_s / time_constant_s)) / lead_s
    # In the order of PACES.
    paces_m_s = np.stack(np.broadcast_arrays(forecast_m_s, run_m / lead_s, steady_m_s, stopping_m_s), axis=2)

    own_run_m = np.ascontiguousarray(np.broadcast_to(run_m[:, OWN, None], run_m.shape))
    vertices = scene.lines.vertices
    on_line_m = points_on(vertices, own_run_m, np.zeros_like(run_m))
    # Far from the origin a 32-bit float cannot tell a metre's step well, so the step is a long one.
    off_line_m = points_on(vertices, own_run_m, np.full_like(run_m, _LARGEST_OFFSET_M))
    normal = (off_line_m - on_line_m) / _LARGEST_OFFSET_M
    offset_m = np.einsum("clni,clni->cln", scene.to_forecast_m[:, :, nodes], normal)
    largest_m = _LARGEST_OFFSET_M + _LARGEST_OFFSET_M_S * lead_s
    return {
        "lead_s": np.tile(lead_s, (len(history), 1)),
        "lateness": np.tile(lead_s / np.float32(timing.horizon_s), (len(history), 1)),
        "log_unit": scene.log_unit[:, nodes],
        "pace": paces_m_s - forecast_m_s[:, :, None],
        "offset": offset_m.clip(-largest_m, largest_m) / lead_s,
        "log_speed": np.log(scene.lines.speed_m_s[:, :, nodes] + _CREEPING_M_S) - 1,
    }


def training_arrays(path_weights: Arrays, examples: Examples) -> Arrays:
    """The inputs that follow from this path network, with where the ship went."""
    network = WakeNetwork(path_weights)
    return join(
        in_threads(lambda rows: _with_targets(network, examples[rows]), len(examples), _CASES_PER_BATCH)
    )


def _with_targets(path_network: WakeNetwork, examples: Examples) -> Arrays:
    history = examples.history
    path_inputs = network_inputs(history)
    scene, inputs = describe(history, path_inputs, path_network(path_inputs))
    assert history.precedents is not None
    steps = np.array(history.timing.node_steps)
    lead_s = history.timing.nodes_s[SCORED_NODES].astype(np.float32)
    known = np.isfinite(examples.truth_m[..., 0])
    truth_m = np.nan_to_num(examples.truth_m)
    true_run_m = length(np.diff(truth_m, axis=1, prepend=np.float32(0))).cumsum(axis=1)
    along_m, across_m = coordinates_on(
        scene.lines.vertices,
        np.ascontiguousarray(truth_m[:, steps[SCORED_NODES]]),
        np.ascontiguousarray(true_run_m[:, steps[SCORED_NODES]]),
    )
    found = history.precedents
    checked = steps[CHECKED_NODES]
    is_used = on_used_water(found.memories, history.frames, found.cutoff_s, truth_m[:, checked])
    targets = {
        "true_along": (along_m - scene.lines.run_m[:, OWN, None][..., SCORED_NODES]) / lead_s,
        "true_across": across_m / lead_s,
        "known": known[:, steps[SCORED_NODES]],
        "unused": 1 - is_used.mean(axis=1),
    }
    arrays = inputs | at_nodes(scene, SCORED_NODES) | targets
    return {name: part.astype(np.float16) for name, part in arrays.items()}


def _forecast_facts(history: History, path: Outputs, lines: Lines) -> Floats:
    lead_s = history.timing.nodes_s[_SHOWN_NODES]
    facts = [
        squash(path.departure[:, _SHOWN_NODES, 0], _ALONG_M_S),
        squash(path.departure[:, _SHOWN_NODES, 1], _ALONG_M_S),
        squash(lines.run_m[:, OWN, _SHOWN_NODES] / lead_s - history.speed_m_s[:, None], _ALONG_M_S),
        squash(lines.speed_m_s[:, OWN, _SHOWN_NODES], _ALONG_M_S),
        *np.moveaxis(path.ellipse[:, _SHOWN_NODES], -1, 0),
        _log_odds(path.odds[:, -1:]),
        path.passage_share.sum(axis=1, keepdims=True),
    ]
    return np.concatenate(facts, axis=-1)


def _line_inputs(
    history: History,
    path: Outputs,
    lines: Lines,
    passages: Floats,
    present: Floats,
    to_forecast_m: Floats,
    log_unit: Floats,
) -> Floats:
    lead_s = history.timing.nodes_s[_SHOWN_NODES].astype(np.float32)
    shown_m_s = to_forecast_m[:, :, _SHOWN_NODES] / lead_s[:, None]
    run_m_s = lines.run_m[:, :, _SHOWN_NODES] / lead_s
    faster_m_s = run_m_s - run_m_s[:, OWN, None]
    unit_m_s = np.exp(log_unit[:, None, _SHOWN_NODES])

    # How many passages end near each line.
    ends_m = to_forecast_m[:, :, -1]
    apart_m = length(ends_m[:, :, None] - ends_m[:, None, PASSAGES])
    agreeing = [np.exp(-apart_m / near_m) @ present[:, PASSAGES, None] for near_m in _AGREEING_M]

    kind = np.zeros((*present.shape, 2), np.float32)
    kind[:, OWN, OWN] = 1
    kind[:, STRAIGHT, STRAIGHT] = 1
    of_passages = [passages, _log_odds(path.odds[:, :-1, None]), np.sqrt(path.passage_share[..., None])]
    facts = [
        np.pad(np.concatenate(of_passages, -1), ((0, 0), (PASSAGES.start, 0), (0, 0))),
        kind,
        squash(shown_m_s[..., 1], _ACROSS_M_S),
        squash(length(shown_m_s), _ACROSS_M_S),
        np.arcsinh(length(shown_m_s) / unit_m_s),
        squash(faster_m_s, _ALONG_M_S),
        squash(lines.speed_m_s[:, :, _SHOWN_NODES], _ALONG_M_S),
        np.log1p(np.concatenate(agreeing, -1)),
    ]
    return np.concatenate(facts, -1, dtype=np.float32) * present[..., None]


def _log_odds(odds: Floats) -> Floats:
    return np.log(odds + _LEAST_ODDS) / 2 + 1
