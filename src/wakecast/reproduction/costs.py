"""What a network costs to keep and to run."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import torch
from torch.utils.flop_counter import FlopCounterMode

from wakecast.forecasters.papers.shared.frame import Window
from wakecast.forecasters.papers.shared.framed import Framed
from wakecast.forecasters.papers.shared.paper_frame import MinMaxFrame
from wakecast.reproduction.metrics import MEGAFLOPS, PARAMETERS, VALIDATION_LOSS
from wakecast.training.loop import to_batch
from wakecast.training.run import Epoch


def network_costs(network: Framed, window: Window, curve: Sequence[Epoch]) -> dict[str, float]:
    """FLOPs are those of the matrix products and convolutions in one call for one ship."""
    # The counter cannot see inside the fused kernels that MKL-DNN and evaluation mode use.
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
    ):
        layers = copy.deepcopy(network.layers).train()
        with FlopCounterMode(display=False) as counter, torch.random.fork_rng([]):
            layers(network.frame.inputs(to_batch(network.frame.encode(window[:1]))))
    costs = {
        PARAMETERS.name: sum(part.numel() for part in network.parameters()),
        MEGAFLOPS.name: counter.get_total_flops() / 1e6,
    }
    # The ship frame's loss is in other units, and would mislead in the same column.
    if curve and isinstance(network.frame, MinMaxFrame):
        costs[VALIDATION_LOSS.name] = min(epoch.validation_score for epoch in curve)
    return costs
