"""The forecaster around a paper's network. A model adds only its settings and its layers."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from wakecast.core.arrays import Arrays, Floats, Ints, batches, join, length, run_bounds
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.forecaster import Forecaster, Needs, Run
from wakecast.core.geodesy import KNOT_M_S, angle_deg, wrap_180, wrap_360
from wakecast.core.history import COG, HEADING, SOG, Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.sequence import ship_frame
from wakecast.forecasters.sequence.frame import GAUSSIAN_NUMBERS, Frame, Sizes, Window
from wakecast.forecasters.sequence.paper_frame import PaperFrame
from wakecast.forecasters.sequence.ship_frame import ShipFrame, frames_of, path_of
from wakecast.forecasters.settings import bounded, one_of
from wakecast.forecasters.trainer import (
    Batch,
    Network,
    Recipe,
    load_weights,
    seeded,
    to_batch,
    train_network,
    weights_of,
)
from wakecast.tracks.cleaning import METHODS

_BATCH_CASES = 2048
_VISIT_S = 3600.0


@dataclass(frozen=True)
class SequenceSettings:
    """The defaults are those of the ship frame. In the paper's frame, the model's `paper` overrides them."""

    frame: str = one_of("ship", "paper")
    hidden: int = bounded(64, 4, 2048, tune=(32, 192))
    learning_rate: float = bounded(6e-3, 1e-7, 1, tune=(1e-4, 2e-2))
    batch_size: int = bounded(256, 1, 65_536)
    max_epochs: int = bounded(6, 1, 10**5)
    epoch_batches: int = bounded(0, 0, 10**6)  # 0: one pass over the windows
    schedule: str = one_of("cosine", "constant", "decay")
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


class Framed(Network):
    """A network in a frame, as the trainer wants it."""

    def __init__(self, frame: Frame, layers: nn.Module, teacher_forcing: bool) -> None:
        super().__init__()
        self.frame, self.layers, self.teacher_forcing = frame, layers, teacher_forcing

    def extra_repr(self) -> str:
        return f"teacher_forcing={self.teacher_forcing}"

    def forward(self, batch: Batch) -> Tensor:
        teacher = batch["truth"] if self.training and self.teacher_forcing else None
        return self.layers(self.frame.inputs(batch)._replace(teacher=teacher))

    def loss(self, batch: Batch) -> Tensor:
        return self.frame.loss(self(batch), batch)

    def score(self, batch: Batch) -> Tensor:
        return self.frame.score(self(batch), batch)

    def encode(self, window: Window, truth: Floats) -> Arrays:
        return join(
            [self.frame.encode(window[rows], truth[rows]) for rows in batches(len(window), _BATCH_CASES)]
        )

    @torch.inference_mode()
    def answer(self, window: Window) -> tuple[Floats, Floats | None]:
        parts = batches(len(window), _BATCH_CASES)
        return self.frame.decode(
            window, torch.cat([self(to_batch(self.frame.encode(window[rows]))) for rows in parts])
        )


class SequenceForecaster(Forecaster):
    Settings: ClassVar[type[Any]] = SequenceSettings
    Layers: ClassVar[type[nn.Module]]  # made from sizes and settings; maps `Inputs` to [case, steps, outputs]
    paper: ClassVar[Paper]
    gaussian: ClassVar[bool] = False
    learns = needs_training = True

    network: Framed

    @classmethod
    def defaults(cls, given: Mapping[str, object]) -> tuple[Timing, dict[str, object]]:
        return (
            (cls.paper.timing, {**PLAIN_ADAM, **cls.paper.settings})
            if given.get("frame") == "paper"
            else (Timing(), {})
        )

    @property
    def needs(self) -> Needs:
        return Needs(fixes=True, cleaning=self.settings.cleaning)

    @property
    def at_once(self) -> Timing:
        """The timing of one call of the network."""
        horizon_s = min(self.settings.roll * self.timing.step_s or math.inf, self.timing.horizon_s)
        return dataclasses.replace(self.timing, horizon_s=horizon_s)

    def forecast(self, history: History) -> Forecast:
        fixes, spread_m = self.sail(history)
        return Forecast(
            path_of(fixes, history.frames), default_spread_m(history) if spread_m is None else spread_m
        )

    def sail(self, history: History) -> tuple[Floats, Floats | None]:
        """The forecast as fixes, and its Gaussians if one call of the network reaches the horizon."""
        window, steps = window_of(history), len(self.timing.leads_s)
        legs, spread_m = [], None
        for _ in range(math.ceil(steps / len(self.at_once.leads_s))):
            future, spread_m = self.network.answer(window)
            legs.append(_with_motion(window.past, future, self.timing.step_s))
            window = _slide(window, legs[-1])
        return np.concatenate(legs, axis=1)[:, :steps], spread_m if len(legs) == 1 else None

    def fit(self, training: Examples, validation: Examples, run: Run) -> None:
        groups = None if self.settings.windows == "all" else self._tiles(training)
        if groups is not None and self.settings.windows == "fixed":
            training, groups = training[groups[:-1]], None
        steps = len(self.at_once.leads_s)
        assert training.true_fixes is not None
        assert validation.true_fixes is not None
        self.network = self._new_network(run.seed)
        visit = training.voyage * 2**24 + (training.history.issued_s // _VISIT_S).astype(np.int64)
        lessons = (window_of(training.history), training.true_fixes[:, :steps])
        self.learn(
            lessons, (window_of(validation.history), validation.true_fixes[:, :steps]), visit, run, groups
        )

    def learn(
        self,
        training: tuple[Window, Floats],
        validation: tuple[Window, Floats],
        visit: Ints,
        run: Run,
        groups: Ints | None = None,
    ) -> None:
        """Train `network` on windows with their truth."""
        self.network.frame.fit(*training, visit)
        lessons, settings = self.network.encode(*training), self.settings
        with seeded(run.seed):
            self.choose_starting_weights(lessons)
        recipe = Recipe(
            settings.max_epochs,
            settings.batch_size,
            settings.learning_rate,
            max_gradient_norm=settings.max_gradient_norm or math.inf,
            max_gradient_value=settings.max_gradient_value or math.inf,
            schedule=settings.schedule,
            epoch_batches=settings.epoch_batches,
        )
        if settings.frame == "paper":
            # None of the trainer's aids, but for keeping the best epoch.
            recipe = dataclasses.replace(recipe, weight_decay=0, average=False, patience=sys.maxsize)
        if settings.patience_batches:
            recipe = dataclasses.replace(recipe, patience=1, patience_batches=settings.patience_batches)
        train_network(self.network, lessons, self.network.encode(*validation), recipe, run, groups)

    def choose_starting_weights(self, lessons: Arrays) -> None:
        """The layers start from random weights, unless a model has a better way."""

    def state(self) -> Arrays:
        return weights_of(self.network)

    def restore(self, state: Arrays) -> None:
        self.network = self._new_network(seed=0)
        load_weights(self.network, state)

    def framed(self, frame: Frame, seed: int) -> Framed:
        with seeded(seed):
            return Framed(
                frame, self.Layers(frame.sizes, self.settings), self.settings.teacher_forcing
            ).eval()

    def _new_network(self, seed: int) -> Framed:
        timing, settings, extra = self.at_once, self.settings, GAUSSIAN_NUMBERS * self.gaussian
        window = len(timing.lags_s) - 1
        if settings.frame == "paper":
            means = min(settings.features_out, settings.features_in)
            return self.framed(
                PaperFrame(Sizes(window, settings.features_in, 2, len(timing.leads_s), means, means + extra)),
                seed,
            )
        position, means = ship_frame.POSITION_INPUTS, ship_frame.MEANS
        sizes = Sizes(
            window, position + ship_frame.MOTION_INPUTS, position, len(timing.knots_s), means, means + extra
        )
        with seeded(seed):
            return self.framed(ShipFrame(sizes, timing), seed)

    def _tiles(self, examples: Examples) -> Ints:
        """The bounds of the runs of cases that start within one window's length along a track."""
        time_s, voyages = examples.history.issued_s, run_bounds(examples.voyage)
        since_s = time_s - np.repeat(time_s[voyages[:-1]], np.diff(voyages))
        return run_bounds(
            examples.voyage * 2**24 + since_s // (self.timing.history_s + self.at_once.horizon_s)
        )


def window_of(history: History) -> Window:
    assert history.past_fixes is not None
    return Window(history.past_fixes, history.neighbours)


def _with_motion(past: Floats, future: Floats, step_s: float) -> Floats:
    """The future, with the speed and course of its legs wherever the network gave none."""
    frames = frames_of(past)
    legs_m = np.diff(path_of(future, frames), axis=1, prepend=0)
    course_deg = wrap_360(frames.course_deg[:, None] + angle_deg(legs_m))
    drift_deg = (past[:, -1, HEADING] - past[:, -1, COG])[:, None]
    sailed = future.copy()
    sailed[..., SOG], sailed[..., COG], sailed[..., HEADING] = (
        length(legs_m) / step_s / KNOT_M_S,
        course_deg,
        wrap_360(course_deg + drift_deg),
    )
    return np.where(np.isnan(future), sailed, future)


def _slide(window: Window, future: Floats) -> Window:
    """The window after `future` has happened. Neighbours hold their last leg meanwhile."""
    past, others, steps = np.concatenate([window.past, future], axis=1), window.neighbours, future.shape[1]
    if others is not None and others.shape[2] > 1:
        others = others.copy()
        others[..., :SOG] += steps * wrap_180(others[:, :, -1:, :SOG] - others[:, :, -2:-1, :SOG])
    return Window(past[:, steps:], others)
