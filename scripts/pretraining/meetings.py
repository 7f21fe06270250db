"""Examples for the networks that judge meetings, and the network as PyTorch trains it."""

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn import functional

from pretraining.collisions import DRIFTS, FROM_AFAR, TURNS, Collisions
from wakecast.collision.hulls import USUAL_LENGTH_M
from wakecast.collision.meetings import Meetings
from wakecast.collision.network import log_odds
from wakecast.collision.tuning import pass_examples
from wakecast.core.arrays import Arrays, Floats, join
from wakecast.core.schema import numbers, ship_type
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import cases_at
from wakecast.training.network import Batch, Network, seeded
from wakecast.training.torch_backend import torch_backend

_REGION_DEG = 0.5
_SHARE_OF_REGIONS = 0.2
_SHARE_OF_SHIPS = 0.05
_SHARE_WITH_SIZES = 0.35
_SIZE_SPREAD = 0.4
_LONGEST_M = 400.0

# A warning counts most from one to three minutes before the contact: [seconds before, weight].
_WEIGHT_BY_LEAD = np.array([[10, 0], [15, 0.4], [60, 1], [190, 1], [260, 0.35], [600, 0.2]]).T
_SHOWS_AFTER_S = 30.0

_WINDOWS_S = ((0, 180), (0, 300), (60, 300), (0, 600), (0, 900), (300, 900), (180, 600), (600, 1800))
_DISTANCES_M = (25, 50, 50, 100, 100, 200, 200, 400, 1000, 2500)
_DISTANCES_PER_WINDOW = 3
_MOST_PAIRS = 2400


class TrainableJudge(Network):
    def __init__(self, inputs: Floats, width: int, dropout: float, seed: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.from_numpy(inputs.mean(axis=0)))
        self.register_buffer("deviation", torch.from_numpy(inputs.std(axis=0).clip(min=0.2)))
        self.dropout = nn.Dropout(dropout)
        with seeded(seed):
            self.first = nn.Linear(inputs.shape[1], width)
            self.second = nn.Linear(width, width)
            self.output = nn.Linear(width, 1)

    def loss(self, batch: Batch) -> Tensor:
        backend = torch_backend(batch["inputs"].device, self.dropout)
        said = log_odds(self.state_dict(keep_vars=True), batch["inputs"], backend)
        return functional.binary_cross_entropy_with_logits(said, batch["happened"], batch["weight"])


def with_hidden_types(reports: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Many files give no types at all. So they are hidden in some regions, and for some more ships."""
    ships, first_row, ship = np.unique(reports["mmsi"].to_numpy(), return_index=True, return_inverse=True)
    regions, region = np.unique(numbers(reports, "lon")[first_row] // _REGION_DEG, return_inverse=True)
    is_hidden = random.random(len(regions))[region] < _SHARE_OF_REGIONS
    is_hidden |= random.random(len(ships)) < _SHARE_OF_SHIPS
    return reports.with_columns(pl.when(pl.Series(~is_hidden[ship])).then("vessel_type"))


def with_sizes(reports: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """Some ships get a made-up size and antenna, as the files to learn from have neither."""
    ships, ship = np.unique(reports["mmsi"].to_numpy(), return_inverse=True)
    factor = np.exp(random.normal(0, _SIZE_SPREAD, len(ships)))
    factor[random.random(len(ships)) >= _SHARE_WITH_SIZES] = np.nan
    length_m = np.minimum(
        factor[ship] * USUAL_LENGTH_M[ship_type(numbers(reports, "vessel_type"))], _LONGEST_M
    )
    to_bow_m = length_m * random.uniform(0.3, 0.8, len(ships))[ship]
    return reports.with_columns(length=length_m, to_bow=to_bow_m).fill_nan(None)


def label(tracks: Tracks, meetings: Meetings, collisions: Collisions, contact_s: Floats) -> Arrays:
    """Whether each meeting leads to a collision. Those that an altered ship has otherwise get no weight."""
    ships = tracks.mmsi[meetings.row]
    pairs = pl.DataFrame(
        {
            "pair": np.repeat(np.arange(len(meetings)), 2),
            "mmsi": ships.ravel(),
            "other": ships[:, ::-1].ravel(),
            "heard_s": tracks.time_s[meetings.row].ravel(),
            "cutoff_s": np.repeat(meetings.cutoff_s, 2),
        }
    )
    shows_s = collisions.start_s + _SHOWS_AFTER_S * np.isin(collisions.style, (TURNS, DRIFTS))
    altered = pl.DataFrame(
        {"mmsi": collisions.mmsi[:, 0], "target": collisions.mmsi[:, 1], "shows_s": shows_s}
    ).with_columns(start_s=collisions.start_s, contact_s=contact_s, style=collisions.style)
    is_made_up = collisions.style == FROM_AFAR
    during = pairs.join(altered.with_columns(made_up=is_made_up), on="mmsi").filter(
        pl.col("made_up") | (pl.col("heard_s") - pl.col("start_s")).is_between(0, 1200)
    )
    hits = during.filter(pl.col("other") == pl.col("target"), pl.col("heard_s") >= pl.col("shows_s"))
    lead_s = np.nan_to_num((hits["contact_s"] - hits["cutoff_s"]).to_numpy())

    weight = np.ones(len(meetings), np.float32)
    weight[during["pair"]] = 0
    weight[hits["pair"]] = np.interp(lead_s, *_WEIGHT_BY_LEAD)
    happened = np.zeros(len(meetings), np.float32)
    happened[hits["pair"]] = 1
    return {"happened": happened, "weight": weight, "lat": meetings.plane.lat}


def odds_examples(predictor: Predictor, cutoffs_s: Floats, random: np.random.Generator) -> Arrays:
    """Each cut-off has a window of time and some distances of its own."""
    ships = cases_at(predictor.builder.tracks, cutoffs_s, 600.0)
    parts = []
    for cutoff_s in cutoffs_s:
        window_s = _WINDOWS_S[random.integers(len(_WINDOWS_S))]
        distances_m = random.choice(_DISTANCES_M, _DISTANCES_PER_WINDOW) * random.uniform(0.8, 1.25)
        part = pass_examples(predictor, ships[ships.cutoff_s == cutoff_s], window_s, distances_m, random)
        rows = random.permutation(len(part["lat"]))[:_MOST_PAIRS]
        parts.append({name: column[rows] for name, column in part.items()})
    examples = join(parts)
    return examples | {"weight": np.ones_like(examples["happened"])}
