"""CNN, CNN-GRU and CNN-LSTM, which DQE-STIEN compares with, in that paper's frame.

Its table 3 gives a kernel of 2 and four layers. We take those to be convolutions, of 32 channels.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from wakecast.forecasters.papers.dqe_stien import PAPER
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense, Recurrence, convolve
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.settings import bounded, one_of

_KERNEL = 2


@dataclass(frozen=True)
class ConvolutionalSettings(SequenceSettings):
    channels: int = bounded(32, 2, 1024, tune=(16, 96))
    layers: int = bounded(2, 1, 12, tune=(1, 4))
    cell: str = one_of("none", "gru", "lstm")


class ConvolutionalLayers(nn.Module):
    def __init__(self, sizes: Sizes, settings: ConvolutionalSettings) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for depth in range(settings.layers):
            width = settings.channels if depth else sizes.inputs
            self.convolutions.append(nn.ConstantPad1d((_KERNEL - 1, 0), 0))
            self.convolutions.append(nn.Conv1d(width, settings.channels, _KERNEL))
            self.convolutions.append(nn.ReLU())
        self.recurrence: Recurrence | None = None
        if settings.cell == "none":
            self.dense = Dense(settings.channels * sizes.window, sizes)
        else:
            self.recurrence = Recurrence(settings.channels, settings.hidden, settings.cell)
            self.dense = Dense(settings.hidden, sizes)

    def forward(self, inputs: Inputs) -> Tensor:
        steps = convolve(self.convolutions, inputs.past)
        if self.recurrence is None:
            return self.dense(steps.flatten(1))
        _, final_state = self.recurrence(steps)
        return self.dense(final_state)


class Convolutional(SequenceForecaster):
    Settings = ConvolutionalSettings
    Layers = ConvolutionalLayers
    paper = PAPER.changed(layers=4)
