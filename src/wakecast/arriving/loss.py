"""The network as PyTorch trains it, by the log score of whether and when ships arrived."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wakecast.arriving.network import ArrivalNetwork, InputSizes, layer_sizes
from wakecast.core.arrays import Arrays
from wakecast.forecasters.side_networks import add_layers
from wakecast.training.network import Batch, Network
from wakecast.training.torch_backend import torch_backend

_OUTPUT_LAYERS = ("weigh", "time", "probability")
_DROPOUT = 0.05
# No time is less likely than this, so that one odd arrival cannot dominate a batch.
_LEAST_DENSITY = 1e-4


class TrainableArrivals(Network):
    def __init__(self, examples: Arrays, seed: int) -> None:
        """The examples give the sizes."""
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        inputs = InputSizes._make(examples[name].shape[-1] for name in InputSizes._fields)
        add_layers(self, layer_sizes(inputs), _OUTPUT_LAYERS, seed)

    def loss(self, batch: Batch) -> Tensor:
        inputs = unpadded(batch)
        backend = torch_backend(batch["ship"].device, self.dropout)
        outputs = ArrivalNetwork(self.state_dict(keep_vars=True), backend)(inputs)
        arrived = inputs["arrived"]
        whether = functional.binary_cross_entropy_with_logits(outputs.logit, arrived, reduction="sum")

        pair = inputs["approach_pair"]
        below = torch.sigmoid((inputs["true_time"][pair] - outputs.log_time) / outputs.scale)
        density = backend.sum_groups(outputs.weight * below * (1 - below) / outputs.scale, pair, len(arrived))
        when = -(arrived * (density + _LEAST_DENSITY).log()).sum()
        return (whether + when) / len(batch["ship"])


def unpadded(batch: Batch) -> Batch:
    """The inverse of `examples.padded`."""
    is_near = batch["is_near"] > 0
    is_pair = is_near.any(-1)
    pair, trip = is_near[is_pair].nonzero(as_tuple=True)
    return {
        **batch,
        **{name: batch[name][is_pair] for name in ("pair", "window", "arrived", "true_time")},
        **{name: batch[name][is_near] for name in ("approach", "times")},
        "pair_case": is_pair.nonzero()[:, 0],
        "approach_pair": pair,
        "approach_trip": trip,
    }
