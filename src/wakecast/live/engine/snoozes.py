"""The ships whose alerts an operator has switched off for a time."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from wakecast.alerts.screening import is_among, ship_id
from wakecast.core.clock import Duration, duration_s, say_duration, to_datetime
from wakecast.core.errors import SettingError
from wakecast.io.interpret.stations import is_beacon_mmsi, is_ship_mmsi

MAX_SNOOZES = 1000
MAX_SNOOZE_S = 7 * 86_400.0


@dataclass(frozen=True)
class Snooze:
    """Its times are by the watch's clock, so it runs faster in a fast replay."""

    mmsi: int | str
    name: str | None
    since_s: float
    until_s: float

    @classmethod
    def parse(cls, mmsi: int | str, duration: Duration, now_s: float, reports: pl.DataFrame | None) -> Snooze:
        """`reports` are those heard lately. A ship that is still to come needs a valid MMSI."""
        ship = ship_id(mmsi)
        length_s = duration_s(duration, "duration")
        if length_s > MAX_SNOOZE_S:
            raise SettingError(f"a snooze lasts up to {say_duration(MAX_SNOOZE_S)}, not {duration}")
        heard = pl.DataFrame() if reports is None else reports.filter(is_among(reports["mmsi"], [ship]))
        if heard.is_empty():
            _require_ship_mmsi(ship)
        names = heard.get_column("name", default=pl.Series([])).drop_nulls()
        return cls(ship, names[-1] if len(names) else None, now_s, now_s + length_s)

    def holds_at(self, now_s: float) -> bool:
        """One from a clock far ahead of this one would never end."""
        return self.since_s - MAX_SNOOZE_S <= now_s < self.until_s

    def record(self) -> dict[str, Any]:
        since, until = (to_datetime(round(time_s)) for time_s in (self.since_s, self.until_s))
        return {"mmsi": self.mmsi, "name": self.name, "since": since, "until": until}


def _require_ship_mmsi(ship: int | str) -> None:
    ids = pl.Series([ship])
    if is_beacon_mmsi(ids).any():
        raise SettingError(f"{ship} is a distress beacon, which cannot be snoozed")
    if isinstance(ship, str) or not is_ship_mmsi(ids.to_numpy()).any():
        raise SettingError(f"no ship {str(ship)[:40]!r} has been heard, and that is no ship's MMSI")
