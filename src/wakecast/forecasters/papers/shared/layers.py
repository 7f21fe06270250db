"""Layers that several papers use. Sequences are [case, step, channel]."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from wakecast.forecasters.papers.shared.frame import Inputs, Sizes

CELLS: dict[str, Callable[..., nn.RNNBase]] = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}


class Recurrence(nn.Module):
    """A forward pass over the steps and, if asked, a backward one by a cell of any kind."""

    def __init__(self, inputs: int, hidden: int, forward: str, backward: str | None = None) -> None:
        super().__init__()
        self.width = 2 * hidden if backward else hidden
        self.ahead = CELLS[forward](inputs, hidden, batch_first=True)
        self.back = CELLS[backward](inputs, hidden, batch_first=True) if backward else None

    def forward(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The states at each step [case, step, width], and those in which the passes end [case, width]."""
        forward_states, _ = self.ahead(steps)
        if self.back is None:
            return forward_states, forward_states[:, -1]
        backward_states, _ = self.back(steps.flip(1))
        states = torch.cat([forward_states, backward_states.flip(1)], -1)
        final_states = torch.cat([forward_states[:, -1], backward_states[:, -1]], -1)
        return states, final_states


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
        self.steps = sizes.steps
        self.linear = nn.Linear(width, sizes.steps * sizes.outputs)

    def forward(self, summary: Tensor) -> Tensor:
        return self.linear(summary).unflatten(-1, (self.steps, -1))


def decode_stepwise(inputs: Inputs, sizes: Sizes, step: Callable[[Tensor], Tensor]) -> Tensor:
    """Run a decoder from the last known point. It is fed its own means, or a teacher's truth."""
    previous = inputs.start
    outputs = []
    for number in range(sizes.steps):
        output = step(previous)
        outputs.append(output)
        previous = output[:, : sizes.means] if inputs.teacher is None else inputs.teacher[:, number]
    return torch.stack(outputs, 1)


def convolve(convolution: nn.Module, steps: Tensor) -> Tensor:
    """Apply layers that want [case, channel, step] to a sequence."""
    return convolution(steps.transpose(1, 2)).transpose(1, 2)


def dot_scores(keys: Tensor, query: Tensor) -> Tensor:
    """[case, item]: the dot products of keys [case, item, channel] with a query [case, channel]."""
    return (keys * query[:, None]).sum(-1)


def attend(scores: Tensor, values: Tensor) -> Tensor:
    """The mean of values [case, item, channel], weighted by the softmax of scores [case, item]."""
    return (scores.softmax(-1)[..., None] * values).sum(1)
