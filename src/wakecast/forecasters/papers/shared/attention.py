"""Labels the weights of a network's attention.

A network declares `attentions`: a name for each softmax or attention layer, in the order in which they run,
with what it attends over. That is `time`, `feature` or `neighbour`. It is followed by `by lead` if each step
of the output has weights of its own, or by `by time` if each step of the past has.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from wakecast.core.arrays import Bools, Floats
from wakecast.core.attention import FEATURE, NEIGHBOUR, NOTHING, TIME, AttentionWeights, ranks
from wakecast.core.clock import spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.history import FIELDS, History
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared import places, ship_frame
from wakecast.forecasters.papers.shared.frame import Frame, Window, present_ships
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.forecasters.papers.shared.recording import AttentionRecorder

_LEAD = "lead"
KINDS = tuple(
    f"{over}{by}" for over in (TIME, FEATURE, NEIGHBOUR) for by in ("", f" by {_LEAD}", f" by {TIME}")
)
_AXES_WITH_QUERIES = 4  # case, head, query, item


@dataclass(frozen=True)
class Axes:
    """What the axes of a network's inputs and outputs stand for."""

    ago_s: Floats  # of each step of the past, oldest first
    leads_s: Floats  # of each step of the output
    features: Sequence[str] = ()
    present: Bools | None = None  # [case, neighbour]


def ago_s_of(timing: Timing) -> Floats:
    """How old each fix of a window is, oldest first."""
    return timing.lags_s[:-1][::-1]


def output_leads_s(frame: Frame, timing: Timing) -> Floats:
    """The lead of each step of a network's output."""
    return timing.nodes_s if isinstance(frame, ship_frame.ShipFrame) else timing.leads_s


def feature_names(frame: Frame) -> list[str]:
    """The name of each channel of a network's input."""
    if isinstance(frame, ship_frame.ShipFrame):
        return [*(f"place {rank}" for rank in ranks(places.WIDTH)), *ship_frame.FEATURES]
    return list(FIELDS[: frame.sizes.inputs])


def network_attention(network: FramedNetwork, history: History, timing: Timing) -> list[AttentionWeights]:
    """The weights in one call of the network. A rolling forecast makes more calls, on its own output."""
    declared = getattr(network.layers, "attentions", None)
    if not declared:
        return []
    assert history.past_fixes is not None
    with AttentionRecorder() as recorder:
        network.predict(Window(history.past_fixes, history.neighbours))
    axes = Axes(
        ago_s=ago_s_of(timing),
        leads_s=output_leads_s(network.frame, timing),
        features=feature_names(network.frame),
        present=None if history.neighbours is None else present_ships(history.neighbours),
    )
    return labelled(recorder.weights, declared, axes, len(history))


def labelled(
    recorded: Sequence[Tensor], declared: Mapping[str, str], axes: Axes, cases: int
) -> list[AttentionWeights]:
    """The declared layers take the recorded weights in turn: once, or once for each step of a decoder."""
    if not recorded:
        return []
    if len(recorded) % len(declared):
        raise SettingError(
            f"`attentions` names {len(declared)} layers, but the network ran {len(recorded)}: "
            "name each softmax and attention layer, in the order in which they run"
        )
    return [
        _labelled_layer(name, kind, recorded[number :: len(declared)], axes, cases)
        for number, (name, kind) in enumerate(declared.items())
    ]


def _labelled_layer(name: str, kind: str, runs: Sequence[Tensor], axes: Axes, cases: int) -> AttentionWeights:
    over, _, by = kind.partition(" by ")
    query_s = {"": None, _LEAD: axes.leads_s, TIME: 0.0 - axes.ago_s}[by]
    items, present = _items(over, axes, runs[0].shape[-1])
    queries = 1 if query_s is None else len(query_s)
    weights = _by_head_and_query(runs, queries)
    if weights is None or (len(weights), *weights.shape[2:]) != (cases, queries, len(items)):
        wanted = [cases, len(items)] if query_s is None else [cases, queries, len(items)]
        raise SettingError(
            f"the attention {name!r} is declared as {kind!r}, which takes weights of the shape {wanted}, "
            f"but it gave {len(runs)} of the shape {list(runs[0].shape)}"
        )
    details = {"ago_s": axes.ago_s} if over == TIME else {}
    return AttentionWeights(name, over, weights.numpy(), items, query_s, present, details)


def _items(over: str, axes: Axes, count: int) -> tuple[Sequence[str], Bools | None]:
    """The labels, and which cases have each item."""
    if over == TIME:
        return [f"{spell_duration(ago_s)} ago" if ago_s else "now" for ago_s in axes.ago_s], None
    if over == FEATURE:
        return axes.features, None
    if axes.present is None:
        raise SettingError("the network declares attention over neighbours, but takes no `neighbours`")
    neighbours = ranks(axes.present.shape[1])
    has_empty_place = count == len(neighbours) + 1
    if has_empty_place:
        return [NOTHING, *neighbours], np.insert(axes.present, 0, True, axis=1)
    return neighbours, axes.present


def _by_head_and_query(runs: Sequence[Tensor], queries: int) -> Tensor | None:
    """[case, head, query, item], or None if the weights have other axes."""
    first = runs[0]
    if len(runs) == 1 and queries > 1:
        return first.reshape(len(first), -1, *first.shape[-2:])
    has_several_queries = first.ndim >= _AXES_WITH_QUERIES and first.shape[-2] > 1
    if has_several_queries or any(run.shape != first.shape for run in runs):
        return None
    return torch.stack([run.reshape(len(run), -1, run.shape[-1]) for run in runs], dim=2)
