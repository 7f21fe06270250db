"""Every ship at one moment. A ship is forecast only when someone asks for it."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from wakecast.core.arrays import Bools, Ints
from wakecast.core.schema import ship_numbers
from wakecast.live.engine.kept_forecasts import KeptForecasts
from wakecast.live.engine.present import Present
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.predictor import Predictor, stay_put
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history


class Snapshot:
    def __init__(
        self,
        present: Present,
        predictor_for: Callable[[Tracks], Predictor],
        heard_s: float,
        earlier: KeptForecasts | None = None,
    ) -> None:
        """With `earlier` forecasts, it reuses them, and cleans only the ships that are asked for."""
        self.present = present
        self.heard_s = heard_s  # on the monotonic clock; the snapshot holds everything that had come by then
        self._predictor_for = predictor_for
        self._cleans_only_asked_ships = earlier is not None
        self._kept = earlier or KeptForecasts()
        self._whole: tuple[Predictor, Cases] | None = None
        self._views: dict[object, bytes] = {}
        self._cleaning = threading.Lock()
        self._rendering = threading.Lock()

    @property
    def cutoff_s(self) -> float:
        return self.present.times.now_s

    @cached_property
    def ships(self) -> pl.DataFrame:
        """The newest report of each ship that was heard lately."""
        return self.present.latest.reports[self.present.cases.row]

    @property
    def mmsi(self) -> Ints:
        """For each row of `ships`, as a number."""
        return self.present.latest.mmsi[self.present.cases.row]

    @property
    def moving(self) -> Bools:
        """For each row of `ships`."""
        return self.present.latest.moving[self.present.cases.row]

    @cached_property
    def prediction(self) -> Prediction:
        """The forecasts of all ships."""
        return self._prediction(*self.whole())

    def prediction_of(self, ships: Ints) -> Prediction:
        """The forecasts of the ships with these numbers."""
        predictor, cases = self._with_past_of(ships) if self._cleans_only_asked_ships else self.whole()
        return self._prediction(predictor, cases[np.isin(predictor.builder.tracks.mmsi[cases.row], ships)])

    def whole(self) -> tuple[Predictor, Cases]:
        """All ships, with all of their past that is held."""
        with self._cleaning:
            self._whole = self._whole or self._ready(self.present.with_past(np.inf))
            return self._whole

    def view(self, render: Callable[[Snapshot], bytes]) -> bytes:
        """Rendered once, however many clients ask."""
        with self._rendering:
            if render not in self._views:
                self._views[render] = render(self)
            return self._views[render]

    def _with_past_of(self, ships: Ints) -> tuple[Predictor, Cases]:
        settled = self.present.held.settled
        if len(ships) and len(settled):
            # A stopped ship's forecast asks how long the watch has run, which its oldest report tells.
            oldest = settled.select(pl.col("mmsi").get(pl.col("time").arg_min())).to_series()
            ships = np.union1d(ships, ship_numbers(oldest))
        return self._ready(self.present.with_past(np.inf, ships))

    def _ready(self, tracks: Tracks) -> tuple[Predictor, Cases]:
        return self._predictor_for(tracks), self.present.times.cases(tracks)

    def _prediction(self, predictor: Predictor, cases: Cases) -> Prediction:
        model = predictor.model
        tracks = predictor.builder.tracks
        history = build_history(tracks, cases.row, model.timing)
        forecast = self._kept.forecast(tracks, cases, predictor.forecast) if len(cases) else stay_put(history)
        return Prediction(
            model.name,
            model.timing,
            tracks,
            cases,
            [(history, forecast)],
            self.cutoff_s,
            repeated=False,
            predictor=predictor,
        )
