"""What a network costs to keep and to run."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import torch
from torch.utils.flop_counter import FlopCounterMode

from wakecast.forecasters.papers.shared.frame import Window
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.forecasters.papers.shared.paper_frame import MinMaxFrame
from wakecast.reproduction.metrics import MEGAFLOPS, PARAMETERS, VALIDATION_LOSS
from wakecast.training.loop import to_batch
from wakecast.training.run import Epoch


def network_costs(network: FramedNetwork, window: Window, curve: Sequence[Epoch]) -> dict[str, float]:
    costs = {
        PARAMETERS.name: sum(part.numel() for part in network.parameters()),
        MEGAFLOPS.name: _flops(network, window[:1]) / 1e6,
    }
    # The ship frame's loss is in other units, and would mislead in the same column.
    if curve and isinstance(network.frame, MinMaxFrame):
        costs[VALIDATION_LOSS.name] = min(epoch.validation_score for epoch in curve)
    return costs


def _flops(network: FramedNetwork, window: Window) -> int:
    """The operations of the matrix products and convolutions in one call."""
    batch = to_batch(network.frame.encode(window))
    # The counter cannot see inside the fused kernels that MKL-DNN and evaluation mode use.
    layers = copy.deepcopy(network.layers).train()
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
        torch.random.fork_rng([]),
        FlopCounterMode(display=False) as counter,
    ):
        layers(network.frame.inputs(batch))
    return counter.get_total_flops()
