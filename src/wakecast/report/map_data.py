"""The ships on a map, as JSON values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import say_duration, spell_moment
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import wrap_180
from wakecast.core.schema import SHIP_TYPES
from wakecast.pipeline.prediction import Prediction
from wakecast.report.basemap import basemap_data, pack, sailed_legs
from wakecast.tracks.windows import build_history, build_truth

MAX_FORECASTS = 50_000

_MAX_POINTS_PER_LINE = 60
_ELLIPSES = 3


def map_data(prediction: Prediction, land: list[Floats] | None, with_truth: bool) -> dict[str, Any]:
    if len(prediction.cases) > MAX_FORECASTS:
        raise SettingError(
            f"a map holds up to {MAX_FORECASTS:,} forecasts: filter the reports, or write a table"
        )
    data = basemap_data(prediction.tracks, land, sailed_legs(prediction.tracks))
    ships = ships_data(prediction, data["middleLon"], with_truth)
    return data | {"model": prediction.model_name, "oneAtATime": with_truth, "ships": ships}


class ShipLines:
    """Each kind of line, packed, case by case."""

    def __init__(self, prediction: Prediction, middle_lon: float) -> None:
        self.prediction, self.timing = prediction, prediction.timing
        self.history = build_history(prediction.tracks, prediction.cases.row, self.timing)
        self.frames = self.history.frames
        self.start = np.stack(
            [middle_lon + wrap_180(self.frames.lon - middle_lon), self.frames.lat], axis=-1
        )[:, None]

    def past(self, span_s: float = np.inf) -> list[Any]:
        # The history runs on in a straight line before the track began; the map shows only what was seen.
        lags = np.flatnonzero(self.timing.lags_s <= span_s)
        seen = np.minimum(lags, (self.history.tracked_s // self.timing.step_s).astype(int)[:, None])
        return self._line(
            *self.frames.locate(np.take_along_axis(self.history.past_m, seen[..., None], axis=1))
        )

    def forecast(self) -> list[Any]:
        return self._line(*self._per_step(self.prediction.steps, "lat", "lon"))

    def straight(self) -> list[Any]:
        return self._line(*self.frames.locate(self.history.dead_reckoning_m(self.timing.leads_s)))

    def truth(self) -> list[Any]:
        truth_m = build_truth(
            self.prediction.tracks, self.prediction.cases.row, self.frames, self.timing.leads_s
        )
        return self._line(*self.frames.locate(truth_m))

    def routes(self) -> dict[int, list[Any]]:
        """[line, probability]"""
        forks = self.prediction.branches.gather_every(len(self.timing.leads_s))
        lines = self._line(
            *self._per_step(self.prediction.branches, "lat", "lon"), cases=forks["case"].to_numpy()
        )
        return _by_case(forks.select("case", pl.col("probability").round(2)), lines)

    def passages(self) -> dict[int, list[Any]]:
        """[line, weight, seconds ago, same ship, backwards]"""
        support, ago_s = self.prediction.support, (pl.col("issued") - pl.col("passed")).dt.total_seconds()
        lat, lon = (
            support[name].explode().drop_nulls().to_numpy().reshape(len(support), -1 if len(support) else 1)
            for name in ("lat", "lon")
        )
        lines = self._line(lat, lon, cases=support["case"].to_numpy(), from_ship=False)
        return _by_case(
            support.select("case", pl.col("weight").round(2), ago_s, "same_ship", "backwards"), lines
        )

    def ellipses(self) -> list[list[Any]]:
        """[lead, lat, lon, major, minor, bearing]"""
        leads_s = self.timing.leads_s
        steps = np.unique(np.ceil(np.arange(1, _ELLIPSES + 1) / _ELLIPSES * len(leads_s)).astype(int) - 1)
        lat, lon, *sizes = self._per_step(
            self.prediction.steps, "lat", "lon", "major_m", "minor_m", "bearing_deg"
        )
        lon = self.start[..., 0] + wrap_180(lon - self.start[..., 0])
        numbers = np.stack([lat.round(5), lon.round(5), *np.round(sizes)], axis=-1)[:, steps].tolist()
        leads = [say_duration(float(leads_s[step])) for step in steps]
        return [[[lead, *one] for lead, one in zip(leads, own, strict=True)] for own in numbers]

    def _per_step(self, table: pl.DataFrame, *names: str) -> list[Floats]:
        return [table[name].to_numpy().reshape(-1, len(self.timing.leads_s)) for name in names]

    def _line(
        self, lat: Floats, lon: Floats, *, cases: Ints | None = None, from_ship: bool = True
    ) -> list[Any]:
        start = self.start if cases is None else self.start[cases]
        points = np.stack([start[..., 0] + wrap_180(lon - start[..., 0]), lat], axis=-1)
        every = 1 + (points.shape[1] - 1) // _MAX_POINTS_PER_LINE
        return pack(np.concatenate([start[:, : int(from_ship)], points[:, ::-every][:, ::-1]], axis=1))


def ships_data(prediction: Prediction, middle_lon: float, with_truth: bool) -> list[dict[str, Any]]:
    drawn = ShipLines(prediction, middle_lon)
    lines = {"past": drawn.past(), "forecast": drawn.forecast(), "straight": drawn.straight()}
    lines |= {"truth": drawn.truth()} if with_truth else {}
    history = drawn.history
    routes = drawn.routes()
    passages = drawn.passages()
    ellipses = drawn.ellipses()
    ships = []
    for case, last in enumerate(prediction.ships.iter_rows(named=True)):
        still = history.speed_m_s[case] == 0
        motion = (
            "stopped"
            if last["stopped"]
            else "speed unknown"
            if still
            else f"{last['sog']:.1f} kn, {last['cog']:03.0f}°"
        )
        kind = [SHIP_TYPES[history.ship_type[case]]] if history.ship_type[case] else []
        ships.append(
            {
                "label": " · ".join(filter(None, [last.get("name"), str(last["mmsi"])])),
                "detail": ", ".join([*kind, motion]),
                "issued": spell_moment(history.issued_s[case]),
                "at": drawn.start[case, 0, ::-1].round(5).tolist(),
                "course": None if still else round(history.frames.course_deg[case]),
                "lines": {} if still else {name: packed[case] for name, packed in lines.items()},
                "routes": routes.get(case, []),
                "passages": passages.get(case, []),
                "ellipses": ellipses[case],
            }
        )
    return ships


def _by_case(facts: pl.DataFrame, lines: Sequence[Any]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for (case, *own), line in zip(facts.rows(), lines, strict=True):
        found[case].append([line, *own])
    return found
