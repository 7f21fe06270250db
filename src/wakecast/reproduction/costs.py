"""What a network costs to keep and to run."""

import copy

import torch
from torch.utils.flop_counter import FlopCounterMode

from wakecast.forecasters.papers.shared.frame import Window
from wakecast.forecasters.papers.shared.network import FramedNetwork
from wakecast.reproduction.metrics import MEGAFLOPS, PARAMETERS
from wakecast.training.network import to_batch


def network_costs(network: FramedNetwork, window: Window) -> dict[str, float]:
    return {
        PARAMETERS.name: sum(part.numel() for part in network.parameters()),
        MEGAFLOPS.name: _flops(network, window[:1]) / 1e6,
    }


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
