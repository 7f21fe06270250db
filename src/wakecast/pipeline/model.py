"""A forecaster with everything around it that turns raw reports into forecasts."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.clock import Duration, Moment, duration_s, spell_duration, spell_moment
from wakecast.core.errors import ModelFileError, SettingError, first_line
from wakecast.core.timing import Timing
from wakecast.forecasters import registry
from wakecast.forecasters.protocol import Forecaster
from wakecast.forecasters.wake.migration import from_format_1
from wakecast.io.files.atomic import PathLike
from wakecast.io.files.tensor_file import TensorFormat, flatten, group
from wakecast.io.selection import Ships
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages
from wakecast.pipeline.archive import Archive, Census, gather
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.cleaning import MAX_GAP_S, Cleaning
from wakecast.tracks.loading import Reports, cutoff_of, load_tracks
from wakecast.tracks.windows import cases_at, regular_cutoffs_s

FORMAT = TensorFormat("model", version=3)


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
        reports: Reports,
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
        reports: Reports,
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
        prediction = Predictor.of(self, tracks).prediction(cases, cutoff_s, every is not None, mpc)
        return dataclasses.replace(prediction, asked=chosen)

    def remember(self, reports: Reports) -> Model:
        """A copy with this traffic added to its route memory, and nothing retrained.

        The memory holds at most four million minutes of sailing. Past that, it forgets the oldest passages
        of the busiest waters.
        """
        if not self.forecaster.needs.passages:
            raise SettingError(f"{self.name} has no route memory: train it again on all the traffic")
        archive = gather_for(self, reports)
        memories = self.memory, archive.memory or Predictor.of(self, archive.tracks).builder.recent
        return dataclasses.replace(self, memory=merged(to_minutes(memory) for memory in memories if memory))

    def save(self, path: PathLike) -> None:
        """Write the settings, weights and route memory to one file, which so holds training tracks."""
        parts = {
            "forecaster": self.forecaster.state(),
            "memory": {} if self.memory is None else self.memory.state(),
            "ellipses": {} if self.stretch is None else {"stretch": self.stretch},
        }
        FORMAT.write(path, header_of(self), flatten(parts))


def gather_for(model: Model, reports: Reports) -> Archive:
    needs = model.forecaster.needs
    return gather(reports, model.cleaning, needs.timing or model.timing, with_memory=bool(needs.passages))


def header_of(model: Model) -> dict[str, Any]:
    return {
        "name": model.name,
        "timing": dataclasses.asdict(model.timing),
        "cleaning": dataclasses.asdict(model.cleaning),
        "settings": dataclasses.asdict(model.forecaster.settings),
        "record": model.record and dataclasses.asdict(model.record),
    }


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
