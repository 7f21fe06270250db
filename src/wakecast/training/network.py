"""What the trainer needs from a network, and how arrays, weights and seeds reach PyTorch."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays
from wakecast.core.errors import SettingError, first_line

type Batch = dict[str, Tensor]


class Network(nn.Module):
    """What the trainer needs from a model."""

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch of what training minimises."""
        raise NotImplementedError

    def score(self, batch: Batch) -> Tensor:
        """The mean over the batch of what decides, on validation data, which epoch is kept."""
        return self.loss(batch)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SettingError(f"device {name!r} cannot be used, try cpu or cuda: {first_line(error)}") from None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers from a seed, without disturbing the caller's."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def to_batch(arrays: Arrays, rows: slice | Tensor = slice(None), device: torch.device | None = None) -> Batch:
    """Some rows as 32-bit tensors; they may be stored smaller."""
    return {name: torch.from_numpy(part)[rows].to(device).float() for name, part in arrays.items()}


def weights_of(network: nn.Module) -> Arrays:
    return {name: part.detach().cpu().numpy().copy() for name, part in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict({name: torch.from_numpy(part) for name, part in weights.items()})
