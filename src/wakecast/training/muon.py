"""Muon (Jordan and others, 2024): momentum for weight matrices, with each step made orthogonal.

Adam scales each weight by itself, so it crawls where inputs are almost equal, as the positions in a window
are. An orthogonal step moves as far in a matrix's weak directions as in its strong ones.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
# The Newton-Schulz iteration X <- a X + (b A + c A A) X, with A = X X', takes singular values towards 1.
_A, _B, _C = 3.4445, -4.7750, 2.0315
_ITERATIONS = 5
# The root mean square of Adam's steps at a rate of 1. With steps of this size, both can share one rate.
_ADAM_STEP = 0.2
_MIN_NORM = 1e-20


def weight_matrices(network: nn.Module) -> list[nn.Parameter]:
    """What Muon suits: the weights of linear, convolutional and recurrent layers, but no embeddings."""
    return [
        weights
        for layer in network.modules()
        if not isinstance(layer, nn.Embedding | nn.EmbeddingBag)
        for weights in layer.parameters(recurse=False)
        if weights.ndim > 1 and min(weights.flatten(1).shape) > 1
    ]


def orthogonalised(matrices: Tensor) -> Tensor:
    """[matrix, row, column]: the same singular vectors, with singular values of about 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=_MIN_NORM)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=_B, alpha=_C)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=_A)
    return matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[nn.Parameter], lr: float | Tensor, weight_decay: float) -> None:
        # A group for each shape, so that its matrices are worked on as one batch.
        by_shape = defaultdict(list)
        for weights in matrices:
            by_shape[weights.shape].append(weights)
        groups = [{"params": alike} for alike in by_shape.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = group["params"]
            gradients = torch.stack([_gradient_of(weights).flatten(1) for weights in matrices])
            state = self.state[matrices[0]]
            if not state:
                state["momentum"] = torch.zeros_like(gradients)
            state["momentum"].lerp_(gradients, 1 - _MOMENTUM)
            # Nesterov's momentum looks one step ahead.
            direction = orthogonalised(gradients.lerp(state["momentum"], _MOMENTUM))
            steps = direction * (_ADAM_STEP * max(gradients.shape[1:]) ** 0.5)
            steps = steps.reshape(len(matrices), *matrices[0].shape)
            if group["weight_decay"]:
                steps.add_(torch.stack(matrices), alpha=group["weight_decay"])
            torch._foreach_sub_(matrices, list((steps * group["lr"]).contiguous()))


def _gradient_of(weights: Tensor) -> Tensor:
    """A layer that the loss does not use has none."""
    return torch.zeros_like(weights) if weights.grad is None else weights.grad
