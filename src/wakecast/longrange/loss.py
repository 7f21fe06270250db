"""The network as PyTorch trains it: by the log score of the true position, and the error of the median."""

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays
from wakecast.forecasters.side_networks import add_layers
from wakecast.longrange.network import layer_sizes, median, weigh
from wakecast.longrange.spread import DEGREES_OF_FREEDOM
from wakecast.training.network import Batch, Network
from wakecast.training.torch_backend import torch_backend

_OUTPUT_LAYERS = ("weigh", "output")
_DROPOUT = 0.1
# Errors count as their size in this unit, shared between the lead's own scale and plain metres.
_ERROR_WEIGHT = 12.0
_USUAL_UNIT_M = 100_000.0


class TrainableWays(Network):
    def __init__(self, examples: Arrays, seed: int) -> None:
        """The examples give the sizes."""
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        sizes = layer_sizes(examples["ship"].shape[-1], examples["component"].shape[-1])
        add_layers(self, sizes, _OUTPUT_LAYERS, seed)

    def loss(self, batch: Batch) -> Tensor:
        backend = torch_backend(batch["ship"].device, self.dropout)
        outputs = weigh(self.state_dict(keep_vars=True), batch, backend)
        miss_x, miss_y = (batch["truth"][:, None] - batch["centre"]).unbind(-1)
        course_x, course_y = batch["course"].unbind(-1)
        along = (miss_x * course_x + miss_y * course_y) / outputs.along
        across = (miss_y * course_x - miss_x * course_y) / outputs.across
        # Student's t in two dimensions, without its constant.
        log_density = -(DEGREES_OF_FREEDOM / 2 + 1) * torch.log1p((along**2 + across**2) / DEGREES_OF_FREEDOM)
        log_density = log_density - (outputs.along * outputs.across).log()
        log_score = -torch.logsumexp(outputs.log_weight + log_density, -1)

        point = median(outputs.log_weight.exp(), batch["centre"], outputs.along * outputs.across)
        error = (((point - batch["truth"]) ** 2).sum(-1) + 1e-8).sqrt()
        return (log_score + _ERROR_WEIGHT * error * (batch["unit_m"] / _USUAL_UNIT_M).sqrt()).mean()
