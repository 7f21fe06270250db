"""TCN-ABiLSTM.

Guo Yijie, Zhang Junyi and Wang Peng, "基于注意力机制的TCN-BiLSTM船舶轨迹预测" (Ship trajectory prediction
with an attention-based TCN-BiLSTM).

    residual blocks of dilated causal convolutions -> attention over time -> Bi-LSTM -> dense layer

Eq. 7 sums the weighted states over time, which would leave the Bi-LSTM a single step, so it is given the
weighted sequence, as section 2.4 says. The weights are multiplied by the number of steps, so that even
attention changes nothing. The table of sizes is lost: we take three blocks of 64 channels with kernel 3,
which see 29 steps, a Bi-LSTM of 64, dropout 0.1, and Adam at 0.001 for 100 epochs of batches of 64.
"""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense, Recurrence, TimeAttention, convolve
from wakecast.forecasters.papers.shared.settings import Paper, SequenceSettings
from wakecast.forecasters.settings import bounded


@dataclass(frozen=True)
class TcnAbilstmSettings(SequenceSettings):
    channels: int = bounded(32, 2, 1024, tune=(16, 96))
    blocks: int = bounded(2, 1, 10, tune=(1, 4))
    kernel: int = bounded(3, 2, 16)
    dropout: float = bounded(0.0, 0, 0.9, tune=(0, 0.3))


class ResidualBlock(nn.Module):
    """relu(x + F(x)), where F is two dilated convolutions (figure 3, eq. 4). On [case, channel, step]."""

    def __init__(self, inputs: int, dilation: int, settings: TcnAbilstmSettings) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for width in (inputs, settings.channels):
            # Padding only the past is what makes the convolution causal.
            self.body.append(nn.ConstantPad1d(((settings.kernel - 1) * dilation, 0), 0))
            convolution = nn.Conv1d(width, settings.channels, settings.kernel, dilation=dilation)
            self.body.append(weight_norm(convolution))
            self.body.extend([nn.ReLU(), nn.Dropout(settings.dropout)])
        self.skip = nn.Identity() if inputs == settings.channels else nn.Conv1d(inputs, settings.channels, 1)

    def forward(self, steps: Tensor) -> Tensor:
        return (self.skip(steps) + self.body(steps)).relu()


class TcnAbilstmLayers(nn.Module):
    attentions = {"temporal attention": "time"}  # noqa: RUF012

    def __init__(self, sizes: Sizes, settings: TcnAbilstmSettings) -> None:
        super().__init__()
        self.tcn = nn.Sequential()
        for depth in range(settings.blocks):
            width = settings.channels if depth else sizes.inputs
            self.tcn.append(ResidualBlock(width, dilation=2**depth, settings=settings))
        self.attention = TimeAttention(settings.channels)
        self.bilstm = Recurrence(settings.channels, settings.hidden, forward="lstm", backward="lstm")
        self.dense = Dense(self.bilstm.width, sizes)

    def forward(self, inputs: Inputs) -> Tensor:
        states = convolve(self.tcn, inputs.past)
        steps = states.shape[1]
        # Eqs. 5 and 6. The weights sum to 1, so times the number of steps they are 1 on average.
        weighted = states * self.attention(states) * steps
        _, final_states = self.bilstm(weighted)
        return self.dense(final_states)


PAPER = Paper(Timing(horizon_s=60, step_s=60, history_s=20 * 60), {"roll": 1})


class TcnAbilstm(SequenceForecaster):
    Settings = TcnAbilstmSettings
    Layers = TcnAbilstmLayers
    paper = PAPER.changed(channels=64, blocks=3, dropout=0.1)
