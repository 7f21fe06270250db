"""Seq2Seq-CA, and the same encoder-decoder with the other attentions that its paper tries.

Wu Yuegao, Yu Wanneng, Zeng Guangmiao, Shang Yifan and Liao Weiqiang, "融合拼接注意力机制的船舶轨迹预测方法"
(Ship trajectory prediction with concatenation attention), Control Theory & Applications,
doi:10.7641/CTA.2024.30557. Its correction of the result is in `pipeline/mpc.py`.

An LSTM encodes the past as states h. At each step an LSTM decoder's state s scores them, and their weighted
sum (eq. 5) gives, with s, a bivariate Gaussian for the position (eq. 24).

    concat    v . relu(W [h; s] + b)      dot      h . s
    additive  v . tanh(W h + U s)         cosine   h . s / (|h| |s|)       bilinear   h . W s

Eq. 6 is linear in [h; s], so s would cancel in the softmax and every step would attend alike. Concatenation
needs a non-linearity, and then differs from additive attention only in which: here a biased ReLU against
a tanh. Eq. 2 starts the decoder on a point that the encoder never saw; here it starts on the last known one.
Step, sizes and optimiser are not given: we take 1 minute, 128 units, and Adam at 0.001 in batches of 64.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared.forecaster import SequenceForecaster
from wakecast.forecasters.papers.shared.frame import Inputs, Sizes
from wakecast.forecasters.papers.shared.layers import attend, decode_stepwise, dot_scores
from wakecast.forecasters.papers.shared.settings import Paper, SequenceSettings
from wakecast.forecasters.settings import one_of


@dataclass(frozen=True)
class Seq2SeqSettings(SequenceSettings):
    attention: str = one_of("concat", "none", "dot", "cosine", "additive", "bilinear")


class Attention(nn.Module):
    """Scores each encoder state against a decoder state. The encoder's half is worked out once, as keys."""

    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        self.kind = kind
        self.has_hidden_layer = kind in ("concat", "additive")
        self.of_past: nn.Module = nn.Identity()
        if self.has_hidden_layer:
            # W [h; s] is the sum of W's two halves, applied to h and to s.
            width = hidden // 2
            self.of_past = nn.Linear(hidden, width, bias=kind == "concat")
            self.of_state = nn.Linear(hidden, width, bias=False)
            self.v = nn.Linear(width, 1, bias=False)
        elif kind == "bilinear":
            self.of_past = nn.Linear(hidden, hidden, bias=False)

    def extra_repr(self) -> str:
        return self.kind

    def keys(self, encoded: Tensor) -> Tensor:
        if self.kind == "cosine":
            return nn.functional.normalize(encoded, dim=-1)
        return self.of_past(encoded)

    def forward(self, keys: Tensor, state: Tensor) -> Tensor:
        """[case, step]: the scores, before the softmax."""
        if self.kind == "cosine":
            return dot_scores(keys, nn.functional.normalize(state, dim=-1))
        if not self.has_hidden_layer:
            return dot_scores(keys, state)
        joined = keys + self.of_state(state)[:, None]
        activated = joined.relu() if self.kind == "concat" else joined.tanh()
        return self.v(activated).squeeze(-1)


class Seq2SeqLayers(nn.Module):
    attentions = {"temporal attention": "time by lead"}  # noqa: RUF012

    def __init__(self, sizes: Sizes, settings: Seq2SeqSettings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.sizes = sizes
        self.encoder = nn.LSTM(sizes.inputs, hidden, batch_first=True)
        self.decoder = nn.LSTMCell(sizes.means, hidden)
        self.attention = None if settings.attention == "none" else Attention(settings.attention, hidden)
        self.output = nn.Linear(hidden if self.attention is None else 2 * hidden, sizes.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        encoded, (final_state, final_cell) = self.encoder(inputs.past)
        state = final_state.squeeze(0)
        cell = final_cell.squeeze(0)
        keys = encoded if self.attention is None else self.attention.keys(encoded)

        def step(previous: Tensor) -> Tensor:
            nonlocal state, cell
            state, cell = self.decoder(previous, (state, cell))
            if self.attention is None:
                return self.output(state)
            context = attend(self.attention(keys, state), encoded)  # eq. 5
            return self.output(torch.cat([state, context], -1))  # eq. 24

        return decode_stepwise(inputs, self.sizes, step)


class Seq2SeqCa(SequenceForecaster):
    Settings = Seq2SeqSettings
    Layers = Seq2SeqLayers
    gaussian = True
    paper = Paper(
        Timing(horizon_s=20 * 60, step_s=60, history_s=20 * 60),
        {
            "hidden": 128,
            "max_epochs": 300,
            "roll": 20,
            "windows": "random",
            "teacher_forcing": True,
            # The likelihood's gradient grows without bound as a Gaussian narrows.
            "max_gradient_norm": 5,
        },
    )
