"""The state of an unfinished training run, on disk."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import nn

from wakecast.io.files.tensor_file import TensorFormat, flatten, group

log = logging.getLogger(__name__)

_FORMAT = TensorFormat("checkpoint", version=1)
_PROGRESS_KEY = "standing"


@dataclass
class Progress:
    """How far a run has come. Epoch 0 stands for the starting weights."""

    epochs_done: int
    best_epoch: int
    best_score: float
    scores: list[float] = field(default_factory=list)  # on validation data, from epoch 0
    losses: list[float] = field(default_factory=list)  # on training data, from epoch 1


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: str  # a digest of the data, the settings and the starting weights
    networks: Mapping[str, nn.Module]
    optimisers: Mapping[str, torch.optim.Optimizer]

    def save(self, progress: Progress) -> None:
        parts = {name: network.state_dict() for name, network in self.networks.items()}
        for prefix, optimiser in self.optimisers.items():
            for number, state in optimiser.state_dict()["state"].items():
                parts[f"{prefix}{number}"] = state
        arrays = {name: tensor.cpu().numpy() for name, tensor in flatten(parts).items()}
        _FORMAT.write(self.path, {"identity": self.identity, _PROGRESS_KEY: asdict(progress)}, arrays)

    def resume(self) -> Progress | None:
        """If the file is from the same run, restore the networks and the optimisers from it."""
        if not self.path.exists():
            return None
        header, arrays = _FORMAT.read(self.path)
        if header["identity"] != self.identity:
            log.warning("%s is from other data or settings, so training starts afresh", self.path)
            return None
        parts = group({name: torch.from_numpy(array) for name, array in arrays.items()})
        for name, network in self.networks.items():
            network.load_state_dict(parts.pop(name))
        for prefix, optimiser in self.optimisers.items():
            names = [name for name in parts if name.startswith(prefix)]
            states = {int(name.removeprefix(prefix)): parts[name] for name in names}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
        progress = Progress(**header[_PROGRESS_KEY])
        log.info("Resuming after epoch %d", progress.epochs_done)
        return progress

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
