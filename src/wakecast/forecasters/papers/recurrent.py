"""RNN, LSTM, GRU, their bidirectional forms, and BiLSTM-Attention: one recurrent layer and a dense one.

Four of the papers compare with these. Their `paper` frame is TCN-ABiLSTM's.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import CELLS, Dense, Recurrence, TimeAttention
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.papers.tcn_abilstm import PAPER
from wakecast.forecasters.settings import one_of


@dataclass(frozen=True)
class RecurrentSettings(SequenceSettings):
    cell: str = one_of(*CELLS)
    both_ways: bool = False
    attend: bool = False


class RecurrentLayers(nn.Module):
    attentions = {"temporal attention": "time"}  # noqa: RUF012

    def __init__(self, sizes: Sizes, settings: RecurrentSettings) -> None:
        super().__init__()
        backward_cell = settings.cell if settings.both_ways else None
        self.recurrence = Recurrence(
            sizes.inputs, settings.hidden, forward=settings.cell, backward=backward_cell
        )
        self.attention = TimeAttention(self.recurrence.width) if settings.attend else None
        self.dense = Dense(self.recurrence.width, sizes)

    def forward(self, inputs: Inputs) -> Tensor:
        states, final_state = self.recurrence(inputs.past)
        if self.attention is None:
            return self.dense(final_state)
        weighted_mean = (self.attention(states) * states).sum(1)
        return self.dense(weighted_mean)


class Recurrent(SequenceForecaster):
    Settings = RecurrentSettings
    Layers = RecurrentLayers
    paper = PAPER
