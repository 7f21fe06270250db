"""A forecaster with everything around it that turns raw reports into forecasts."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, batches
from wakecast.core.clock import (
    Duration,
    Moment,
    duration_s,
    spell_duration,
    spell_moment,
)
from wakecast.core.errors import ModelFileError, SettingError, first_line
from wakecast.core.forecast import Forecast, default_spread_m
from wakecast.core.forecaster import Forecaster
from wakecast.core.history import History
from wakecast.core.timing import Timing
from wakecast.core.workers import spread
from wakecast.forecasters import registry
from wakecast.forecasters.archive import Archive, Census, gather
from wakecast.forecasters.briefing import Briefing
from wakecast.forecasters.calibration import stretched
from wakecast.forecasters.memory.merging import merged, to_minutes
from wakecast.forecasters.memory.passages import Passages
from wakecast.forecasters.mpc import correct
from wakecast.forecasters.prediction import Prediction
from wakecast.forecasters.wake.migration import from_format_1
from wakecast.io.atomic import PathLike
from wakecast.io.selection import Ships
from wakecast.io.tensor_file import TensorFormat, flatten, group
from wakecast.tracks.cleaning import MAX_GAP_S, Cleaning
from wakecast.tracks.loading import Traffic, cutoff_of, load_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases, build_history, cases_at, regular_cutoffs_s

FORMAT = TensorFormat("model", version=3)
MAX_ROWS = 100_000_000

_BATCH_STEPS = 240_000


@dataclass(frozen=True)
class TrainingRecord(Census):
    """What a model learned from, and how it did on the part kept for validation, if any."""

    seed: int
    validation_cases: int = 0
    validation_error_m: float = 0.0
    validation_dead_reckoning_m: float = 0.0


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `wakecast.train` or `wakecast.load`."""

    name: str
    forecaster: Forecaster
    cleaning: Cleaning
    memory: Passages | None = None
    stretch: Floats | None = None  # of the ellipses: [state, step, axis]
    record: TrainingRecord | None = None

    def __repr__(self) -> str:
        trained = f"trained until {spell_moment(self.record.end_s)}" if self.record else "untrained"
        return f"Model({self.name!r}, horizon {spell_duration(self.timing.horizon_s)}, {trained})"

    @property
    def timing(self) -> Timing:
        return self.forecaster.timing

    def predict(
        self,
        reports: Traffic,
        *,
        at: Moment | None = None,
        max_age: Duration | None = "10m",
        every: Duration | None = None,
        mpc: int = 0,
        mmsi: Ships | None = None,
    ) -> pl.DataFrame:
        """Forecast every ship from its last usable report: one row per ship and step.

        The cut-off is `at`, or else the newest report; nothing after it is used. Ships not heard within
        `max_age` of it are left out, unless that is None. `every` repeats the call at each multiple of a
        duration up to the cut-off, and adds the column `cutoff`. `mpc` corrects each path by model
        predictive control, with that many changes of speed and course per step. `mmsi` picks the ships to
        forecast; the others still serve as route memory.
        """
        return self.forecast(reports, at=at, max_age=max_age, every=every, mpc=mpc, mmsi=mmsi).table

    def forecast(
        self,
        reports: Traffic,
        *,
        at: Moment | None = None,
        max_age: Duration | None = "10m",
        every: Duration | None = None,
        mpc: int = 0,
        mmsi: Ships | None = None,
    ) -> Prediction:
        """As `predict`, but the table comes with counts of what was left out, and can be drawn as a map."""
        max_age_s = np.inf if max_age is None else duration_s(max_age, "max_age")
        tracks = load_tracks(reports, self.cleaning, at)
        chosen = tracks.of_ships(mmsi)
        cutoff_s = cutoff_of(tracks, at)
        if at is None:
            # Ships that were asked for by name get a forecast, also if the file goes on without them.
            heard_s = tracks.time_s[chosen & (tracks.time_s <= cutoff_s)].max(initial=-np.inf)
            if -np.inf < heard_s < cutoff_s - max_age_s:
                cutoff_s = float(heard_s)
        known = tracks.time_s <= cutoff_s
        tracks = tracks.select(known)
        chosen = chosen[known]
        cutoffs_s = np.array([cutoff_s])
        if every is not None:
            cutoffs_s = regular_cutoffs_s(tracks.period.start_s, cutoff_s, duration_s(every, "every"))
        cases = cases_at(tracks, cutoffs_s, max_age_s, among=chosen)
        prediction = self.issue(tracks, cases, cutoff_s, every is not None, mpc)
        return dataclasses.replace(prediction, asked=chosen)

    def issue(
        self, tracks: Tracks, cases: Cases, cutoff_s: float, repeated: bool, mpc: int = 0
    ) -> Prediction:
        if len(cases) * len(self.timing.leads_s) > MAX_ROWS:
            raise SettingError(f"that makes more than {MAX_ROWS:,} rows: use fewer cut-offs or fewer ships")
        answers = list(self.run(tracks, cases, mpc))
        return Prediction(
            self.name + "+mpc" * bool(mpc), self.timing, tracks, cases, answers, cutoff_s, repeated
        )

    def run(self, tracks: Tracks, cases: Cases, mpc: int = 0) -> Iterator[tuple[History, Forecast]]:
        """The forecasts of the cases, in batches."""
        size = _BATCH_STEPS // (len(self.timing.leads_s) + len(self.timing.lags_s))
        answer = functools.partial(self.answer, self.brief(tracks), mpc=mpc)
        return spread(answer, (cases[rows] for rows in batches(len(cases), size)))

    def brief(self, tracks: Tracks) -> Briefing:
        return Briefing(self.forecaster.needs, self.timing, tracks, [self.memory])

    def answer(self, briefing: Briefing, cases: Cases, mpc: int = 0) -> tuple[History, Forecast]:
        history = build_history(briefing.tracks, cases.row, self.timing)
        moving, forecast = history.moving, stay_put(history)
        if moving.any():
            answer = self.forecaster.forecast(briefing.add(history[moving], cases[moving]))
            if answer.path_m.shape != (shape := (int(moving.sum()), len(self.timing.leads_s), 2)):
                raise SettingError(f"{self.name} gave paths of the shape {answer.path_m.shape}, not {shape}")
            forecast.path_m[moving], forecast.spread_m[moving] = answer.path_m, answer.spread_m
            forecast = dataclasses.replace(
                answer.among(moving), path_m=forecast.path_m, spread_m=forecast.spread_m
            )
        if self.stretch is not None:
            forecast = stretched(forecast, self.stretch[history.state])
        return history, correct(history, forecast, mpc) if mpc else forecast

    def remember(self, reports: Traffic) -> Model:
        """A copy with this traffic added to its route memory, and nothing retrained.

        The memory holds at most four million minutes of sailing. Past that, it forgets the oldest passages
        of the busiest waters.
        """
        if not self.forecaster.needs.passages:
            raise SettingError(f"{self.name} has no route memory: train it again on all the traffic")
        archive = self.gather(reports)
        memories = self.memory, archive.memory or self.brief(archive.tracks).recent
        return dataclasses.replace(self, memory=merged(to_minutes(memory) for memory in memories if memory))

    def gather(self, reports: Traffic) -> Archive:
        needs = self.forecaster.needs
        return gather(reports, self.cleaning, needs.timing or self.timing, with_memory=bool(needs.passages))

    def header(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "timing": dataclasses.asdict(self.timing),
            "cleaning": dataclasses.asdict(self.cleaning),
            "settings": dataclasses.asdict(self.forecaster.settings),
            "record": self.record and dataclasses.asdict(self.record),
        }

    def save(self, path: PathLike) -> None:
        """Write the settings, weights and route memory to one file, which so holds training tracks."""
        parts = {
            "forecaster": self.forecaster.state(),
            "memory": {} if self.memory is None else self.memory.state(),
            "ellipses": {} if self.stretch is None else {"stretch": self.stretch},
        }
        FORMAT.write(path, self.header(), flatten(parts))


def load(path: PathLike) -> Model:
    """Open a model file. No code in it is run."""
    header, arrays = FORMAT.read(path)
    try:
        if not registry.is_model(header["name"]):
            raise ValueError(
                f"it holds the model {header['name']!r}, which needs a newer wakecast or a plug-in"
            )
        return _restore(header, group(arrays))
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"cannot open {path}: {first_line(error)}") from None


def _restore(header: dict[str, Any], parts: dict[str, Any]) -> Model:
    timing, settings, state = Timing(**header["timing"]), header["settings"], parts.get("forecaster", {})
    if (header["version"], header["name"]) == (1, "wake"):
        settings, state = from_format_1(timing, settings, state)
    forecaster = registry.create(header["name"], timing, settings)
    forecaster.restore(state)
    return Model(
        header["name"],
        forecaster,
        _cleaning_in(header),
        Passages.restore(parts["memory"]) if "memory" in parts else None,
        parts["ellipses"]["stretch"] if "ellipses" in parts else None,
        header["record"] and TrainingRecord(**header["record"]),
    )


def _cleaning_in(header: dict[str, Any]) -> Cleaning:
    rules = header["cleaning"]
    if header["version"] < 3:
        # Those formats do not say whether the user chose the gap. Any but the default was chosen.
        rules = rules | {"fit_gap": rules["max_gap_s"] == MAX_GAP_S}
    return Cleaning(**rules)


def stay_put(history: History) -> Forecast:
    spread_m = default_spread_m(history)
    return Forecast(np.zeros(spread_m.shape[:-1]), spread_m)
