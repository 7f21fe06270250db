"""PyTorch's spelling of the operations in `core.backend`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wakecast.core.backend import Backend


def torch_backend(device: torch.device, dropout: nn.Module) -> Backend:
    return Backend(
        xp=torch,
        linear=functional.linear,
        relu=torch.relu,
        silu=functional.silu,
        sigmoid=torch.sigmoid,
        softmax=torch.softmax,
        log_softmax=torch.log_softmax,
        unstack=torch.unbind,
        sum_groups=_sum_groups,
        constant=lambda values: torch.as_tensor(values, device=device).detach(),
        dropout=dropout,
    )


def _sum_groups(values: Tensor, group: Tensor, count: int) -> Tensor:
    return values.new_zeros((count, *values.shape[1:])).index_add(0, group, values)
