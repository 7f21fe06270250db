"""DQE-STIEN: data quality enhancement and a spatio-temporal information encoding network.

Shi Yue, Luo He, Jiang Ruhao and Wang Guoqiang, "Ship Maritime Trajectory Prediction Method Integrating Data
Quality Enhancement and Spatio-Temporal Information Encoding Network".

    HMC-LODH cleaning (`tracks/hmc_lodh.py`)
    -> a Transformer encoder for position and one for motion (section 2.3) -> concatenated
    -> convolution to 64 channels, kernel 3, ReLU -> GRU -> two linear layers -> positions

The paper contradicts itself on size. We follow its text: 4 layers, 4 heads, 256 wide in all, kernel 3.
The convolution's 64 x 4 x 3 weights mean that each encoder ends in 2 channels. Table 3's 676,598 parameters
and kernel 2 cannot be squared with that. It names no scaling, so we scale to 0..1; no width for the
feed-forward layers, so we take twice the model's; and its 2,000 iterations are read as batches, of 64.
HMC-LODH looks along whole tracks, so it cleans what the network learns from and never a forecast's input.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from wakecast.core.errors import SettingError
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import Dense, Recurrence, convolve
from wakecast.forecasters.papers.shared.settings import Paper, SequenceSettings
from wakecast.forecasters.settings import bounded, one_of

HEADS = 4
CONVOLUTION_CHANNELS = 64
CONVOLUTION_KERNEL = 3

_POSITION_ENCODING_BASE = 10_000


@dataclass(frozen=True)
class DqeStienSettings(SequenceSettings):
    width: int = bounded(32, 8, 1024)
    layers: int = bounded(1, 1, 12, tune=(1, 4))
    encoded: int = bounded(16, 1, 256, tune=(2, 32))  # channels out of each encoder
    # The five ablations turn these off, or change the cell.
    cleaning: str = one_of("hmc-lodh", "standard")
    motion: bool = True
    convolution: bool = True
    encoders: bool = True
    cell: str = one_of("gru", "lstm")

    def __post_init__(self) -> None:
        if self.width % (2 * HEADS):
            raise SettingError(f"width must be a multiple of {2 * HEADS}, not {self.width}")


def _position_encoding(steps: int, width: int) -> Tensor:
    """[step, channel]: channels 2i and 2i + 1 are the sine and cosine of step / 10000^(2i / width)."""
    angles = torch.arange(steps)[:, None] / _POSITION_ENCODING_BASE ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


class Encoder(nn.Module):
    """A Transformer encoder between two linear layers (sections 2.3.1 and 2.3.2)."""

    positions: Tensor

    def __init__(self, inputs: int, steps: int, settings: DqeStienSettings) -> None:
        super().__init__()
        width = settings.width
        self.register_buffer("positions", _position_encoding(steps, width), persistent=False)
        self.widen = nn.Linear(inputs, width)
        self.narrow = nn.Linear(width, settings.encoded)
        self.layers = nn.Sequential()
        for _ in range(settings.layers):
            self.layers.append(
                nn.TransformerEncoderLayer(
                    width, HEADS, dim_feedforward=2 * width, dropout=0.0, batch_first=True
                )
            )

    def forward(self, steps: Tensor) -> Tensor:
        return self.narrow(self.layers(self.widen(steps) + self.positions))


class DqeStienLayers(nn.Module):
    def __init__(self, sizes: Sizes, settings: DqeStienSettings) -> None:
        super().__init__()
        # How many input channels each encoder reads: those of the position, then those of the motion.
        self.parts = [sizes.position_inputs]
        motion_inputs = sizes.inputs - sizes.position_inputs
        if settings.motion and motion_inputs:
            self.parts.append(motion_inputs)

        self.attentions = {
            f"{part} encoder, layer {layer + 1}": "time by time"
            for part in ("position", "motion")[: len(self.parts)]
            for layer in range(settings.layers)
        }

        if settings.encoders:
            self.encoders = nn.ModuleList(Encoder(part, sizes.window, settings) for part in self.parts)
            channels = settings.encoded * len(self.parts)
        else:
            self.encoders = nn.ModuleList(nn.Identity() for _ in self.parts)
            channels = sum(self.parts)

        self.convolution: nn.Conv1d | None = None
        if settings.convolution:
            self.convolution = nn.Conv1d(
                channels, CONVOLUTION_CHANNELS, CONVOLUTION_KERNEL, padding=CONVOLUTION_KERNEL // 2
            )
            channels = CONVOLUTION_CHANNELS

        self.decoder = Recurrence(channels, settings.hidden, settings.cell)
        self.output = nn.Sequential(
            nn.Linear(settings.hidden, settings.hidden), Dense(settings.hidden, sizes)
        )

    def forward(self, inputs: Inputs) -> Tensor:
        parts = inputs.past[..., : sum(self.parts)].split(self.parts, -1)
        fused = torch.cat([encoder(part) for encoder, part in zip(self.encoders, parts, strict=True)], -1)
        if self.convolution is not None:
            fused = convolve(self.convolution, fused).relu()
        _, final_state = self.decoder(fused)
        return self.output(final_state)


PAPER = Paper(
    Timing(horizon_s=5 * 60, step_s=60, history_s=30 * 60),
    {"hidden": 256, "learning_rate": 1e-4, "max_epochs": 20, "epoch_batches": 100, "features_out": 2},
)


class DqeStien(SequenceForecaster):
    Settings = DqeStienSettings
    Layers = DqeStienLayers
    paper = PAPER.changed(width=256, layers=4, encoded=2)
