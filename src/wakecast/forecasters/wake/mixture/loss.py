"""The mixture as PyTorch trains it, by the log score: the negative log likelihood of where the ship went."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wakecast.core.arrays import Arrays
from wakecast.core.timing import MAX_NODES
from wakecast.forecasters.side_networks import add_layers
from wakecast.forecasters.wake.mixture.features import SCORED_NODES
from wakecast.forecasters.wake.mixture.network import MixtureNetwork, layer_sizes
from wakecast.forecasters.wake.network import control_spline
from wakecast.training.network import Batch, Network
from wakecast.training.torch_backend import torch_backend

_OUTPUT_LAYERS = ("attend", "weigh", "shape", "unused")
# Later nodes count for more: that is where routes part.
_NODE_WEIGHTS = (0.08, 0.12, 0.2, 0.15, 0.15, 0.3)
_UNUSED_WEIGHT = 0.3
# A position is never less likely than this, so that one bad fix cannot dominate a batch.
_LEAST_LOG_DENSITY = -25.0


class TrainableMixture(Network):
    ship_seen: Tensor
    line_seen: Tensor

    def __init__(self, examples: Arrays, dropout: float, seed: int) -> None:
        """The examples give the sizes, and say which inputs are ever other than zero."""
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("ship_seen", torch.tensor(examples["ship"].any(axis=0)).float())
        self.register_buffer("line_seen", torch.tensor(examples["line"].any(axis=(0, 1))).float())
        add_layers(self, layer_sizes(len(self.ship_seen), len(self.line_seen)), _OUTPUT_LAYERS, seed)

    def network(self) -> MixtureNetwork:
        return MixtureNetwork(
            self.state_dict(keep_vars=True), torch_backend(self.ship_seen.device, self.dropout)
        )

    def loss(self, batch: Batch) -> Tensor:
        network = self.network()
        outputs = network(batch)
        parts = network.components(outputs, batch, control_spline(MAX_NODES)[SCORED_NODES])
        log_density = (
            outputs.log_weight[..., None]
            + _log_logistic((batch["true_along"][:, :, None] - parts.along) / parts.along_scale)
            + _log_logistic((batch["true_across"][:, :, None] - parts.across) / parts.across_scale)
            - (parts.along_scale * parts.across_scale).log()
        )
        log_likelihood = log_density.flatten(1, 2).logsumexp(1).clamp(min=_LEAST_LOG_DENSITY)
        log_score = -(log_likelihood * batch["known"]) @ log_likelihood.new_tensor(_NODE_WEIGHTS)
        unused_loss = functional.binary_cross_entropy_with_logits(
            outputs.unused_logit, batch["unused"], weight=batch["known"][:, -1]
        )
        return log_score.mean() + _UNUSED_WEIGHT * unused_loss


def _log_logistic(z: Tensor) -> Tensor:
    """The log density of the standard logistic distribution: -z - 2 log(1 + exp(-z))."""
    return 2 * functional.logsigmoid(z) - z
