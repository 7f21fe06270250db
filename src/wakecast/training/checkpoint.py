"""The state of an unfinished training run, on disk."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from wakecast.io.files.tensor_file import TensorFormat, flatten, group

log = logging.getLogger(__name__)

_FORMAT = TensorFormat("checkpoint", version=1)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    identity: str  # a digest of the data, the settings and the starting weights
    networks: Mapping[str, nn.Module]
    optimiser: torch.optim.Optimizer

    def save(self, standing: dict[str, Any]) -> None:
        parts = {name: network.state_dict() for name, network in self.networks.items()}
        parts |= {
            f"optimiser{number}": state for number, state in self.optimiser.state_dict()["state"].items()
        }
        arrays = {name: tensor.cpu().numpy() for name, tensor in flatten(parts).items()}
        _FORMAT.write(self.path, {"identity": self.identity, "standing": standing}, arrays)

    def resume(self) -> dict[str, Any] | None:
        """If the file is from this very run, restore it and return how far it had come."""
        if not self.path.exists():
            return None
        header, arrays = _FORMAT.read(self.path)
        if header["identity"] != self.identity:
            log.warning("%s is from other data or settings, so training starts afresh", self.path)
            return None
        parts = group({name: torch.from_numpy(array) for name, array in arrays.items()})
        for name, network in self.networks.items():
            network.load_state_dict(parts.pop(name))
        states = {int(name.removeprefix("optimiser")): state for name, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": states})
        log.info("Resuming after epoch %d", header["standing"]["epochs_done"])
        return dict(header["standing"])

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
