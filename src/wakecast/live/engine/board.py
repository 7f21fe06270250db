"""Which ships will reach which places. It has its own thread and pace, so that no forecast waits for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from wakecast.core.errors import InputError, OutputError
from wakecast.core.schema import numbers
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.pace import Pace
from wakecast.pipeline.arrivals import arrival_table
from wakecast.places.place import Place
from wakecast.places.reading import require_near_traffic

ARRIVALS = "forecast of arrivals"

_REST_FACTOR = 4.0


@dataclass(frozen=True)
class Arrivals:
    table: pl.DataFrame
    cutoff_s: float


class Board:
    def __init__(self, monitor: Monitor, places: Sequence[Place], within_s: float) -> None:
        self.monitor = monitor
        self.places = places
        self.within_s = within_s
        self._arrivals: Arrivals | None = None
        self._heard_s: float | None = None  # of the snapshot that the last round used
        self._pace = Pace(_REST_FACTOR)

    @property
    def arrivals(self) -> Arrivals | None:
        """The last round's, unless its ships are gone, as when a replay has begun again."""
        arrivals = self._arrivals
        is_void = arrivals is None or self.monitor.snapshot is None or self.age_s(arrivals) < 0
        return None if is_void else arrivals

    def age_s(self, arrivals: Arrivals) -> float:
        """By the data's clock."""
        return self.monitor.now_s - arrivals.cutoff_s

    def refresh_if_due(self) -> None:
        arrivals = self.arrivals
        if self._pace.is_due(None if arrivals is None else self.age_s(arrivals)):
            self.refresh()

    def refresh(self) -> None:
        snapshot = self.monitor.snapshot
        if snapshot is None or snapshot.heard_s == self._heard_s:
            return
        with self.monitor.problems.surviving("check of places"):
            self._warn_of_swapped_coordinates(snapshot.ships)
        with self._pace.round(), self.monitor.problems.surviving(ARRIVALS):
            table = arrival_table(*snapshot.whole(), self.places, self.within_s)
            self._arrivals = Arrivals(table, snapshot.cutoff_s)
            self._heard_s = snapshot.heard_s

    def _warn_of_swapped_coordinates(self, ships: pl.DataFrame) -> None:
        """A live watch learns where its ships are only after it has started."""
        try:
            require_near_traffic(self.places, numbers(ships, "lat"), numbers(ships, "lon"))
        except InputError as error:
            raise OutputError(str(error)) from None
