"""The distress beacons that a live watch has heard lately."""

from collections.abc import Iterable

import polars as pl

from wakecast.alerts.book import Alert
from wakecast.alerts.rules.distress import BEACON_TYPE, IS_TEST, DistressRule, with_last_position
from wakecast.core.clock import to_datetime
from wakecast.core.schema import unix_seconds
from wakecast.io.signals import BEACON_COLUMNS, IS_BEACON, beacon_reports
from wakecast.live.engine.ship_times import ShipTimes

MAX_BEACONS = 1000

_TEST_SHOWN_S = 600.0


def split_off_beacons(reports: pl.DataFrame | None) -> tuple[pl.DataFrame | None, pl.DataFrame | None]:
    """The ships' reports and the beacons', each None if there are none."""
    if reports is None or not reports[IS_BEACON].any():
        return reports, None
    ships = reports.filter(~pl.col(IS_BEACON))
    return ships if len(ships) else None, reports.filter(IS_BEACON)


class Beacons:
    """Its table is never changed in place, so another thread can read it."""

    def __init__(self) -> None:
        self.rule = DistressRule()
        # Each beacon's newest active report, and its newest test.
        self._newest = beacon_reports([])

    def restore(self, alerts: Iterable[Alert]) -> None:
        """After a restart, a beacon whose alert is open stays on the map."""
        calls = [alert for alert in alerts if alert.kind == self.rule.kind and alert.is_open]
        rows = [alert.latest | {"time": to_datetime(alert.updated_s)} for alert in calls]
        self._newest = beacon_reports([pl.DataFrame(rows, schema=BEACON_COLUMNS)])

    def hear(self, reports: pl.DataFrame) -> pl.DataFrame:
        """The findings of these reports. A report that comes late does not move its beacon back."""
        heard = beacon_reports([reports])
        known = with_last_position(beacon_reports([self._newest, heard]))
        earlier = self._newest.filter(~IS_TEST).select("mmsi", earlier_time="time")
        self._newest = known.filter(pl.struct("mmsi", IS_TEST).is_last_distinct()).tail(MAX_BEACONS)
        news = known.join(earlier, on="mmsi", how="left", maintain_order="left")
        return self.rule.findings(news.filter((pl.col("time") > pl.col("earlier_time")).fill_null(True)))

    def expire(self, times: ShipTimes) -> None:
        """An active beacon is shown for as long as its alert is open."""
        newest = self._newest
        if len(newest):
            unheard_s = times.of(newest["mmsi"].to_numpy()) - unix_seconds(newest["time"])
            shown_s = pl.when(IS_TEST).then(_TEST_SHOWN_S).otherwise(self.rule.linger_s)
            self._newest = newest.filter(pl.Series(abs(unheard_s)) <= shown_s)

    def clear(self) -> None:
        self._newest = beacon_reports([])

    @property
    def table(self) -> pl.DataFrame:
        """A row for each beacon, active ones first. A later test does not hide that it was active."""
        newest = self._newest.with_columns(type=BEACON_TYPE, test=IS_TEST).drop("status")
        return newest.sort("test", "mmsi").unique("mmsi", keep="first", maintain_order=True)
