"""Layers that several papers use. Sequences are [case, step, channel]."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn

from wakecast.forecasters.papers.shared.frame import Inputs, Sizes

CELLS: dict[str, Callable[..., nn.RNNBase]] = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class Recurrence(nn.Module):
    """A forward pass over the steps and, if asked, a backward one by a cell of any kind."""

    def __init__(self, inputs: int, hidden: int, forward: str, backward: str | None = None) -> None:
        super().__init__()
        self.width = hidden * (2 if backward else 1)
        self.ahead = CELLS[forward](inputs, hidden, batch_first=True)
        self.back = CELLS[backward](inputs, hidden, batch_first=True) if backward else None

    def forward(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The states at each step, and the state in which each pass ends."""
        ahead = self.ahead(steps)[0]
        if self.back is None:
            return ahead, ahead[:, -1]
        back = self.back(steps.flip(1))[0]
        return torch.cat([ahead, back.flip(1)], -1), torch.cat([ahead[:, -1], back[:, -1]], -1)


class TimeAttention(nn.Module):
    """Weights over the steps: a = softmax(tanh(w h + b)). Returns [case, step, 1]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)

    def forward(self, states: Tensor) -> Tensor:
        return self.score(states).tanh().softmax(1)


class Dense(nn.Module):
    """From one vector to the outputs of every step."""

    def __init__(self, width: int, sizes: Sizes) -> None:
        super().__init__()
        self.steps, self.linear = sizes.steps, nn.Linear(width, sizes.steps * sizes.outputs)

    def forward(self, summary: Tensor) -> Tensor:
        return self.linear(summary).unflatten(-1, (self.steps, -1))


def decode_stepwise(inputs: Inputs, sizes: Sizes, step: Callable[[Tensor], Tensor]) -> Tensor:
    """Run a decoder from the last known point. It is fed its own means, or a teacher's truth."""
    previous, outputs = inputs.start, []
    for number in range(sizes.steps):
        outputs.append(step(previous))
        previous = outputs[-1][:, : sizes.means] if inputs.teacher is None else inputs.teacher[:, number]
    return torch.stack(outputs, 1)


def attend(scores: Tensor, values: Tensor) -> Tensor:
    """The mean of values [case, item, channel], weighted by the softmax of scores [case, item]."""
    return (scores.softmax(-1)[..., None] * values).sum(1)
