"""The settings that all the papers' networks share, and how each paper changes them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from wakecast.core.timing import Timing
from wakecast.forecasters.settings import bounded, one_of
from wakecast.tracks.cleaning import METHODS


@dataclass(frozen=True)
class SequenceSettings:
    """The defaults are those of the ship frame. In the paper's frame, the model's `paper` overrides them."""

    frame: str = one_of("ship", "paper")
    hidden: int = bounded(64, 4, 2048, tune=(32, 192))
    learning_rate: float = bounded(6e-3, 1e-7, 1, tune=(1e-4, 2e-2))
    batch_size: int = bounded(256, 1, 65_536)
    max_epochs: int = bounded(6, 1, 10**5)
    epoch_batches: int = bounded(0, 0, 10**6)  # 0: one pass over the windows
    schedule: str = one_of("cosine", "constant", "decay", "plateau")
    optimiser: str = one_of("adam", "muon")
    # For these three, 0 means no limit.
    patience_batches: int = bounded(0, 0, 10**7)
    max_gradient_norm: float = bounded(1.0, 0, 1000)
    max_gradient_value: float = bounded(0.0, 0, 1000)
    roll: int = bounded(0, 0, 720)  # steps forecast at once, then fed back as past; 0: all
    windows: str = one_of("all", "random", "fixed")  # or tiled along a track, from a random or a fixed offset
    cleaning: str = one_of(*METHODS)
    teacher_forcing: bool = False
    # In the paper's frame: how many of lon, lat, sog, cog and heading go in, and how many come out.
    features_in: int = bounded(4, 2, 5)
    features_out: int = bounded(4, 2, 5)
    standardise: bool = False  # in the paper's frame: the layers work on a mean of 0 and a deviation of 1


@dataclass(frozen=True)
class Paper:
    """What a paper says of its own set-up."""

    timing: Timing
    settings: Mapping[str, object]

    def changed(self, **settings: object) -> Paper:
        return dataclasses.replace(self, settings={**self.settings, **settings})


# What a paper is taken to use where it says nothing.
PLAIN_ADAM = {
    "learning_rate": 1e-3,
    "batch_size": 64,
    "max_epochs": 100,
    "schedule": "constant",
    "max_gradient_norm": 0,
}
