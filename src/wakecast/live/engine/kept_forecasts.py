"""Forecasts that are made again only for the ships that have changed."""

import dataclasses
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Rows, batches, length
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

# Passages and nearby ships change too, so no forecast is kept for longer.
KEPT_S = 60.0

# A small request waits for only one batch of a large one.
_CASES_AT_ONCE = 1000

type Ask = Callable[[Cases], tuple[History, Forecast]]


class Tolerance(NamedTuple):
    """How far a ship's report may be from that of its kept forecast."""

    time_s: float = 0.0
    position_m: float = 0.0
    velocity_m_s: float = 0.0


SAME_REPORT = Tolerance()


@dataclasses.dataclass(frozen=True)
class _Made(Rows):
    mmsi: Ints
    cutoff_s: Floats
    time_s: Floats
    xyz: Floats
    velocity_m_s: Floats
    state: Ints

    @classmethod
    def of(cls, tracks: Tracks, cases: Cases) -> _Made:
        rows = cases.row
        return cls(
            mmsi=tracks.mmsi[rows],
            cutoff_s=cases.cutoff_s,
            time_s=tracks.time_s[rows],
            xyz=tracks.xyz[rows],
            velocity_m_s=tracks.velocity_m_s[rows],
            state=tracks.state[rows],
        )


class _Batch(NamedTuple):
    made: _Made  # sorted by MMSI
    forecast: Forecast


class KeptForecasts:
    def __init__(self, tolerance: Tolerance = SAME_REPORT) -> None:
        self._tolerance = tolerance
        self._kept: _Batch | None = None
        self._lock = threading.Lock()

    def forecast(self, tracks: Tracks, cases: Cases, ask: Ask) -> Forecast:
        """There must be some cases. `ask` gets those for which no forecast is kept."""
        parts = []
        for rows in batches(len(cases), _CASES_AT_ONCE):
            with self._lock:
                parts.append(self._of_batch(tracks, cases[rows], ask))
        return _joined(parts)

    def _of_batch(self, tracks: Tracks, cases: Cases, ask: Ask) -> Forecast:
        asked = _Made.of(tracks, cases)
        kept = self._kept
        if kept is None:
            forecast = ask(cases)[1]
            self._keep([_Batch(asked, forecast)])
            return forecast
        place = np.searchsorted(kept.made.mmsi, asked.mmsi).clip(max=len(kept.made) - 1)
        is_kept = self._still_holds(kept.made[place], asked)
        reused = kept.forecast[place[is_kept]]
        if is_kept.all():
            return reused
        new = _Batch(asked[~is_kept], ask(cases[~is_kept])[1])
        # Ships on a late feed have cut-offs of their own, so this may let go of too many, but never too few.
        stays = ~np.isin(kept.made.mmsi, new.made.mmsi)
        stays &= np.abs(kept.made.cutoff_s - asked.cutoff_s.max()) < KEPT_S
        self._keep([_Batch(kept.made[stays], kept.forecast[stays]), new])
        kept_first = np.argsort(~is_kept, kind="stable")
        return _joined([reused, new.forecast])[np.argsort(kept_first)]

    def _still_holds(self, made: _Made, asked: _Made) -> Bools:
        tolerance = self._tolerance
        age_s = asked.cutoff_s - made.cutoff_s
        holds: Bools = (made.mmsi == asked.mmsi) & (made.state == asked.state)
        holds &= (age_s >= 0) & (age_s < KEPT_S)
        holds &= np.abs(asked.time_s - made.time_s) <= tolerance.time_s
        holds &= length(asked.xyz - made.xyz) <= tolerance.position_m
        holds &= length(asked.velocity_m_s - made.velocity_m_s) <= tolerance.velocity_m_s
        return holds

    def _keep(self, parts: list[_Batch]) -> None:
        made = _Made.joined([part.made for part in parts])
        order = np.argsort(made.mmsi, kind="stable")
        self._kept = _Batch(made[order], _joined([part.forecast for part in parts])[order])


def _joined(parts: list[Forecast]) -> Forecast:
    """End to end. A part with only moving or only stopped ships lacks some fields, and gets zeros there."""
    fields: dict[str, Any] = {}
    for name in Forecast.__dataclass_fields__:
        values = [getattr(part, name) for part in parts]
        present = [value for value in values if value is not None]
        if not present:
            continue
        has_it = np.repeat([value is not None for value in values], [len(part) for part in parts])
        fields[name] = _widened(present, has_it)
    return Forecast(**fields)


def _widened(parts: list[Any], has_it: Bools) -> Any:
    if isinstance(parts[0], Rows):
        record = parts[0].joined(parts)
        return record if has_it.all() else record.among(has_it)
    values = np.concatenate(parts)
    if has_it.all():
        return values
    whole = np.zeros((len(has_it), *values.shape[1:]), values.dtype)
    whole[has_it] = values
    return whole
