"""The forecaster around a paper's network. A model adds only its settings and its layers."""

from __future__ import annotations

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from torch import nn

from wakecast.core.arrays import Arrays, Floats, Ints, run_bounds
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.history import Examples, History
from wakecast.core.timing import Timing
from wakecast.forecasters.papers.shared import ship_frame
from wakecast.forecasters.papers.shared.frame import GAUSSIAN_NUMBERS, Frame, Sizes, Window
from wakecast.forecasters.papers.shared.framed import Framed
from wakecast.forecasters.papers.shared.paper_frame import PaperFrame
from wakecast.forecasters.papers.shared.rolling import roll
from wakecast.forecasters.papers.shared.settings import PLAIN_ADAM, Paper, SequenceSettings
from wakecast.forecasters.papers.shared.ship_frame import ShipFrame, path_of
from wakecast.forecasters.protocol import Forecaster, Needs
from wakecast.training.loop import load_weights, seeded, train_network, weights_of
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run

_VISIT_S = 3600.0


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
        return roll(self.network, window_of(history), self.timing)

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
            window, position + ship_frame.MOTION_INPUTS, position, len(timing.nodes_s), means, means + extra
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
