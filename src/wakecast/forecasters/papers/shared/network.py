"""Joins a network's layers to a frame."""

import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Floats, batches, join
from wakecast.forecasters.papers.shared.frame import Frame, Window
from wakecast.training.network import Batch, Network, to_batch

_BATCH_CASES = 2048


class FramedNetwork(Network):
    """A network in a frame, as the trainer wants it."""

    def __init__(self, frame: Frame, layers: nn.Module, teacher_forcing: bool) -> None:
        super().__init__()
        self.frame = frame
        self.layers = layers
        self.teacher_forcing = teacher_forcing

    def extra_repr(self) -> str:
        return f"teacher_forcing={self.teacher_forcing}"

    def forward(self, batch: Batch) -> Tensor:
        teacher = self.frame.teacher(batch) if self.training and self.teacher_forcing else None
        return self.layers(self.frame.inputs(batch)._replace(teacher=teacher))

    def loss(self, batch: Batch) -> Tensor:
        return self.frame.loss(self(batch), batch)

    def score(self, batch: Batch) -> Tensor:
        return self.frame.score(self(batch), batch)

    def encode(self, window: Window, truth: Floats) -> Arrays:
        parts = [self.frame.encode(window[rows], truth[rows]) for rows in batches(len(window), _BATCH_CASES)]
        return join(parts)

    @torch.inference_mode()
    def predict(self, window: Window) -> tuple[Floats, Floats | None]:
        """One call of the network for every case, as `Frame.decode` gives it."""
        outputs = []
        for rows in batches(len(window), _BATCH_CASES):
            batch = to_batch(self.frame.encode(window[rows]))
            outputs.append(self(batch))
        return self.frame.decode(window, torch.cat(outputs))
