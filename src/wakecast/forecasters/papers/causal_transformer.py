"""TrAISformer's network: a causal Transformer that classifies a ship's next state, and samples from it.

A state is four bins: latitude, longitude, speed and course.
"""

import math

import torch
from torch import Tensor, nn

from wakecast.training.network import Batch, Network

SPEED_BINS = 30  # of one knot
COURSE_BINS = 72  # of five degrees
STATE_FIELDS = 4

_HEADS = 4
_PROJECTIONS = 3  # query, key and value
_COARSE_BINS = 3  # a coarse bin is the true one and its neighbours
_TOP_BINS = 10  # sampling keeps to this many of the likeliest
_MIN_WAVE_BINS = 3  # the shortest wave in a new embedding


class Block(nn.Module):
    """Self-attention and a feed-forward layer, each normalised first and added to its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # Model files hold these names. `ask` makes the queries, keys and values, `merge` joins the heads,
        # and `think` is the feed-forward layer.
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _PROJECTIONS * width))
        self.merge = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, states: Tensor, cache: Tensor | None, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Take a whole sequence, or one more state of each sample with a cache of earlier keys and values.

        Returns the new states and the new cache.
        """
        # [(query, key, value), case, head, step, channel]
        projected = self.ask(states).unflatten(-1, (_PROJECTIONS, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        queries = projected[0]
        keys_and_values = projected[1:]
        if cache is not None:
            keys_and_values = torch.cat([cache, keys_and_values], -2)
        keys, values = keys_and_values
        attended = nn.functional.scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=cache is None
        )
        states = states + self.merge(attended.transpose(1, 2).flatten(2))
        return states + self.think(states), keys_and_values


class CausalTransformer(Network):
    area: Tensor  # [(corner, size of a bin), (lat, lon)], in degrees

    def __init__(self, *, position_bins: int, width: int, layers: int, steps: int) -> None:
        super().__init__()
        self.bin_counts = [position_bins, position_bins, SPEED_BINS, COURSE_BINS]
        width -= width % (STATE_FIELDS * _HEADS)
        self.register_buffer("area", torch.ones(2, 2, dtype=torch.float64))
        self.embeddings = nn.ModuleList(_embedding(bins, width // STATE_FIELDS) for bins in self.bin_counts)
        self.order = nn.Parameter(torch.zeros(steps, width))  # the learned encoding of each step's place
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        self.classify = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, sum(self.bin_counts)))

    def forward(
        self, bins: Tensor, order: Tensor, caches: list[Tensor] | None = None, mask: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """From bins [case, step, field] to states [case, step, width], and each block's cache."""
        embedded = [embed(field) for embed, field in zip(self.embeddings, bins.unbind(-1), strict=True)]
        states = torch.cat(embedded, -1) + order
        new_caches = []
        for number, block in enumerate(self.blocks):
            states, cache = block(states, caches[number] if caches else None, mask)
            new_caches.append(cache)
        return states, new_caches

    def loss(self, batch: Batch) -> Tensor:
        """Over the four fields of each next state: the cross-entropy of its bin and of a coarse bin."""
        bins = batch["bins"].long()
        known = batch["seen"][:, 1:] > 0
        states, _ = self(bins[:, :-1], self.order[: bins.shape[1] - 1])
        true_bins = bins[:, 1:][known]
        middle = _COARSE_BINS // 2
        offsets = torch.arange(_COARSE_BINS, device=bins.device) - middle

        total = torch.zeros((), device=bins.device)
        for logits, true_bin in zip(self._logits(states[known]), true_bins.T, strict=True):
            nearby_bins = (true_bin[:, None] + offsets).clamp(0, logits.shape[1] - 1)
            log_probability = logits.log_softmax(-1).gather(1, nearby_bins)
            total = total - (log_probability[:, middle] + log_probability.logsumexp(-1)).sum()
        return total / known.sum().clamp(min=1)

    @torch.inference_mode()
    def sample(self, past: Tensor, uniform: Tensor, reach: Tensor) -> Tensor:
        """Draw futures [case, sample, step, field].

        `uniform` [step, sample, field] holds the random numbers. All cases share them, so a ship's forecast
        does not depend on the other ships. `reach` is how many bins of latitude and longitude a step may go.
        """
        samples = uniform.shape[1]
        past_steps = past.shape[1]
        states, caches = self(past, self.order[:past_steps])
        states = states[:, -1:].expand(-1, samples, -1)
        last = past[:, -1:]
        # The samples share one past, and each attends to that and to its own steps alone.
        mask = torch.ones(samples, past_steps, dtype=torch.bool)
        drawn = []
        for step, numbers in enumerate(uniform):
            if step:
                mask = torch.cat([mask, torch.eye(samples, dtype=torch.bool)], 1)
                states, caches = self(last, self.order[past_steps + step - 1], caches, mask)
            last = self._draw_state(states, last, numbers, reach)
            drawn.append(last)
        return torch.stack(drawn, 2)

    def _logits(self, states: Tensor) -> tuple[Tensor, ...]:
        """For each field, the logits of its bins."""
        return self.classify(states).split(self.bin_counts, -1)

    def _draw_state(self, states: Tensor, last: Tensor, uniform: Tensor, reach: Tensor) -> Tensor:
        fields = []
        for field, logits in enumerate(self._logits(states)):
            if field < len(reach):
                distance = (torch.arange(logits.shape[-1]) - last[..., field, None]).abs()
                logits = logits.masked_fill(distance > reach[field], -torch.inf)
            top_logits, top_bins = logits.topk(min(_TOP_BINS, logits.shape[-1]))
            # The bin in which the cumulative probability passes the random number.
            cumulative = top_logits.softmax(-1).cumsum(-1)[..., :-1]
            rank = (cumulative < uniform[:, field, None]).sum(-1, keepdim=True)
            fields.append(top_bins.gather(-1, rank))
        return torch.cat(fields, -1)


def _embedding(bins: int, width: int) -> nn.Embedding:
    """Starts as waves, so that neighbouring bins are alike and a small network need not find their order."""
    cycles = torch.logspace(0, math.log10(bins / _MIN_WAVE_BINS), width // 2).round()
    phase = torch.arange(bins)[:, None] * 2 * math.pi / bins * cycles
    return nn.Embedding.from_pretrained(torch.cat([phase.sin(), phase.cos()], -1), freeze=False)
