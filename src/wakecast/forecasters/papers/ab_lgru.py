"""AB-LGRU: an asymmetric bidirectional LSTM-GRU, from a study of ships off Ningbo-Zhoushan.

    forward LSTM (eq. 1), backward GRU (eq. 2) -> states concatenated (eq. 3) -> dense layer

Longitude, latitude, speed, course and heading go in and come out. Twelve steps of 5 s give the next one,
which is fed back into the window until there are 120. The dense layer reads the state in which each pass
ends. A missing heading takes the mean as an input and is left out of the loss. The table of settings is
lost: we take 64 units, and Adam at 0.001 for 100 epochs of batches of 64.
"""

from torch import Tensor, nn

from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense, Recurrence
from wakecast.forecasters.papers.shared.settings import Paper, SequenceSettings


class AbLgruLayers(nn.Module):
    def __init__(self, sizes: Sizes, settings: SequenceSettings) -> None:
        super().__init__()
        self.both_ways = Recurrence(sizes.inputs, settings.hidden, forward="lstm", backward="gru")
        self.dense = Dense(self.both_ways.width, sizes)

    def forward(self, inputs: Inputs) -> Tensor:
        _, final_states = self.both_ways(inputs.past)
        return self.dense(final_states)


class AbLgru(SequenceForecaster):
    Layers = AbLgruLayers
    paper = Paper(
        Timing(horizon_s=120 * 5, step_s=5, history_s=12 * 5),
        {"roll": 1, "features_in": 5, "features_out": 5},
    )
