"""CNN, CNN-GRU and CNN-LSTM, which DQE-STIEN compares with, in that paper's frame.

Its table 3 gives a kernel of 2 and four layers. We take those to be convolutions, of 32 channels.
"""

from dataclasses import dataclass

from torch import Tensor, nn

from wakecast.forecasters.papers.dqe_stien import PAPER
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense, Recurrence
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.settings import bounded, one_of


@dataclass(frozen=True)
class ConvolutionalSettings(SequenceSettings):
    channels: int = bounded(32, 2, 1024, tune=(16, 96))
    layers: int = bounded(2, 1, 12, tune=(1, 4))
    cell: str = one_of("none", "gru", "lstm")


class ConvolutionalLayers(nn.Module):
    def __init__(self, sizes: Sizes, settings: ConvolutionalSettings) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for width in [sizes.inputs] + [settings.channels] * (settings.layers - 1):
            self.convolutions.extend(
                [nn.ConstantPad1d((1, 0), 0), nn.Conv1d(width, settings.channels, 2), nn.ReLU()]
            )
        self.recurrence = (
            None if settings.cell == "none" else Recurrence(settings.channels, settings.hidden, settings.cell)
        )
        self.dense = Dense(
            settings.channels * sizes.window if self.recurrence is None else settings.hidden, sizes
        )

    def forward(self, inputs: Inputs) -> Tensor:
        steps = self.convolutions(inputs.past.transpose(1, 2)).transpose(1, 2)
        return self.dense(steps.flatten(1) if self.recurrence is None else self.recurrence(steps)[1])


class Convolutional(SequenceForecaster):
    Settings, Layers = ConvolutionalSettings, ConvolutionalLayers
    paper = PAPER.changed(layers=4)
