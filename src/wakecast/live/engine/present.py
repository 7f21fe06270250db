"""Where every ship is now. Only ships that were heard are cleaned again, and their past only on demand."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from wakecast.alerts.scene import MAX_AGE_S
from wakecast.core.arrays import Ints
from wakecast.live.engine.fleet import Held
from wakecast.live.engine.ship_times import ShipTimes
from wakecast.tracks.cleaning import Cleaning, to_tracks
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import Cases

# A stopped ship's forecast reads where the others were at the last whole minute.
_LATELY_S = 60.0
_PER_REPORT = ("time_s", "xyz", "current_until_s", "derived_sog", "derived_cog")


@dataclass(frozen=True, eq=False)
class Present:
    held: Held
    times: ShipTimes
    latest: Tracks  # of each ship, only the reports that were its newest at some time in the last minute
    history_s: float
    # The ships with several tracks in that time. Only their whole history tells which tracks count.
    irregular: Ints

    @classmethod
    def of(cls, held: Held, times: ShipTimes, history_s: float, cleaning: Cleaning) -> Present:
        tracks = to_tracks(held.last(history_s, times), cleaning, allow_empty=True)
        return cls(held, times, _latest(tracks, times), history_s, _with_several_tracks(tracks))

    def after(self, changed: Ints, held: Held, times: ShipTimes) -> Present:
        """A later moment, when only these ships have new reports."""
        if not len(changed):
            return replace(self, held=held, times=times)
        tracks = self._cleaned(held.last_few(self.history_s, times, changed))
        irregular = np.union1d(self.irregular, _with_several_tracks(tracks))
        latest = _replaced(self.latest, changed, _latest(tracks, times))
        doubtful = np.intersect1d(changed, irregular)
        if len(doubtful):
            tracks = self._cleaned(held.last(self.history_s, times, doubtful))
            latest = _replaced(latest, doubtful, _latest(tracks, times))
        return Present(held, times, latest, self.history_s, irregular)

    @cached_property
    def cases(self) -> Cases:
        """The ships that were heard lately, as rows of `latest`."""
        return self.times.cases(self.latest)

    def with_past(self, span_s: float, ships: Ints | None = None) -> Tracks:
        """Tracks in which these ships, or else all, have this much of their past."""
        if ships is not None and not len(ships):
            return self.latest
        tracks = self._cleaned(self.held.last(span_s, self.times, ships))
        return tracks if ships is None else _replaced(self.latest, ships, tracks)

    def _cleaned(self, reports: pl.DataFrame) -> Tracks:
        return to_tracks(reports, self.latest.cleaning, allow_empty=True)


def _with_several_tracks(tracks: Tracks) -> Ints:
    ships, track_counts = np.unique(tracks.mmsi[tracks.bounds[:-1]], return_counts=True)
    return ships[track_counts > 1]


def _latest(tracks: Tracks, times: ShipTimes) -> Tracks:
    since_s = times.of(tracks.mmsi) - _LATELY_S
    return tracks.select((tracks.current_until_s > since_s) & (tracks.time_s >= since_s - MAX_AGE_S))


def _replaced(tracks: Tracks, ships: Ints, theirs: Tracks) -> Tracks:
    """With other tracks for these ships. They come last."""
    others = tracks.select(~np.isin(tracks.mmsi, ships))
    first_track = len(others.rival)
    renumbered = theirs.reports.with_columns(pl.col("track") + first_track)
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(others, name), getattr(theirs, name)]) for name in _PER_REPORT
    }
    return replace(
        theirs,
        reports=pl.concat([others.reports, renumbered], how="diagonal_relaxed", rechunk=True),
        rival=np.concatenate([others.rival, theirs.rival + first_track]),
        **arrays,
    )
