"""Atten-LSTM.

Liu Chengyong, Qiao Wenjie, Chen Shuzhe and Wan Yi, "基于LSTM与注意力机制的船舶航迹预测模型研究" (A ship track
prediction model based on LSTM and attention).

One LSTM encodes the ship and each ship within 6 nautical miles. At each step the decoder attends to the
ship's own states (temporal, section 3.1) and to the other ships' context vectors (spatial, section 3.2),
and gives a bivariate Gaussian for the position.

Eqs. 13 to 15 are lost. Both attentions here are scaled bilinear scores, and the spatial one also has an empty
place, so that it can ignore everyone and works in empty water. In a crowd, the nearest `neighbours` are
taken, moving ships before stopped ones, each with its last six steps. The learning rate falls 5% an epoch.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import attend, decode_stepwise, dot_scores
from wakecast.forecasters.papers.shared.settings import Paper, SequenceSettings
from wakecast.forecasters.protocol import Needs
from wakecast.forecasters.settings import bounded


@dataclass(frozen=True)
class AttenLstmSettings(SequenceSettings):
    embedding: int = bounded(32, 2, 1024, tune=(16, 96))
    neighbours: int = bounded(4, 1, 128)


class AttenLstmLayers(nn.Module):
    attentions = {"temporal attention": "time by lead", "spatial attention": "neighbour by lead"}  # noqa: RUF012

    def __init__(self, sizes: Sizes, settings: AttenLstmSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.sizes = sizes
        self.embed = nn.Linear(sizes.inputs, settings.embedding)
        self.encoder = nn.LSTM(settings.embedding, hidden, batch_first=True)
        self.embed_point = nn.Linear(sizes.means, settings.embedding)
        # It reads the point before, the temporal context and the spatial context.
        self.decoder = nn.LSTMCell(settings.embedding + 2 * hidden, hidden)
        self.temporal = nn.Linear(hidden, hidden, bias=False)
        self.spatial = nn.Linear(hidden, hidden, bias=False)
        self.output = nn.Linear(hidden, sizes.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        own_states, (final_state, final_cell) = self.encoder(self.embed(inputs.past).relu())
        neighbours, absent = self._encode_neighbours(inputs)
        state = final_state.squeeze(0)
        cell = final_cell.squeeze(0)
        scale = state.shape[-1] ** -0.5

        def step(previous: Tensor) -> Tensor:
            nonlocal state, cell
            # Each attention scores an encoded vector h against the decoder's state s: h . W s / sqrt(hidden).
            temporal_scores = dot_scores(own_states, self.temporal(state)) * scale
            spatial_scores = dot_scores(neighbours, self.spatial(state)) * scale
            spatial_scores = spatial_scores.masked_fill(absent, -torch.inf)
            decoder_inputs = [
                self.embed_point(previous).relu(),
                attend(temporal_scores, own_states),
                attend(spatial_scores, neighbours),
            ]
            state, cell = self.decoder(torch.cat(decoder_inputs, -1), (state, cell))
            return self.output(state)

        return decode_stepwise(inputs, self.sizes, step)

    def _encode_neighbours(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Their vectors [case, 1 + ship, hidden], and which are absent. The first is the empty place."""
        assert inputs.neighbours is not None
        assert inputs.present is not None
        states, _ = self.encoder(self.embed(inputs.neighbours.flatten(0, 1)).relu())
        vectors = states[:, -1].unflatten(0, inputs.present.shape)
        vectors = nn.functional.pad(vectors, (0, 0, 1, 0))
        present = nn.functional.pad(inputs.present, (1, 0), value=1)
        return vectors, present == 0


PAPER = Paper(
    Timing(horizon_s=5 * 120, step_s=120, history_s=6 * 120),
    {
        "hidden": 128,
        "roll": 5,
        "features_in": 5,
        "features_out": 2,
        "learning_rate": 2e-3,
        "schedule": "decay",
        "max_epochs": 200,
        "patience_batches": 400,
        "max_gradient_value": 5,
    },
)


class AttenLstm(SequenceForecaster):
    Settings = AttenLstmSettings
    Layers = AttenLstmLayers
    gaussian = True
    paper = PAPER.changed(embedding=64, neighbours=16)

    @property
    def needs(self) -> Needs:
        return replace(super().needs, neighbours=self.settings.neighbours)
