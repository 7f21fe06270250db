"""Which feed gave each ship's newest report, how late, and how long ago."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from wakecast.alerts.scene import CHECK_EVERY_S, MAX_AGE_S, first_check_s
from wakecast.core.arrays import Ints, length
from wakecast.core.geodesy import KNOT_M_S, to_xyz
from wakecast.core.schema import numbers, ship_numbers, unix_seconds
from wakecast.live.engine.feed_clock import BEHIND_S
from wakecast.live.engine.ship_times import ShipTimes

# What a feed's clock adds to each report.
ARRIVAL = {
    "feed": pl.Int64,
    "heard_s": pl.Float64,  # the feed's elapsed time
    "lag_s": pl.Float64,  # behind the feed's newest stamp
    "outages": pl.Int64,  # of the feed so far
    "setbacks": pl.Int64,  # of its clock so far
}

_SHIPS = {"ship": pl.Int64, **dict.fromkeys(["time_s", "lat", "lon", "sog"], pl.Float64), **ARRIVAL}
_FEEDS = {"feed": pl.Int64, "newest_s": pl.Float64, "feed_outages": pl.Int64, "elapsed_s": pl.Float64}
_JITTER_S = 5.0
# A ship that lags its own feed by more, as one heard by satellite does, is not heard regularly.
_LONGEST_REGULAR_LAG_S = 60.0

_UNHEARD_S = (pl.col("elapsed_s") - pl.col("heard_s")).clip(lower_bound=0)
_PRESENT_S = pl.col("time_s") + _UNHEARD_S


def on_time(reports: pl.DataFrame) -> pl.DataFrame:
    """With the `ARRIVAL` of a source that is never late or down."""
    return reports.with_columns(
        feed=0, heard_s=unix_seconds(reports["time"]), lag_s=0.0, outages=0, setbacks=0
    )


@dataclass(frozen=True)
class Roster:
    """It is never changed in place, so another thread can read it."""

    keep_s: float
    ships: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SHIPS))
    feeds: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_FEEDS))

    def with_reports(self, reports: pl.DataFrame) -> tuple[Roster, Ints]:
        """The roster after these reports, and the ships whose clock went back, so that their past is void."""
        heard = pl.DataFrame(
            {"ship": ship_numbers(reports["mmsi"]), "time_s": unix_seconds(reports["time"])}
            | {name: numbers(reports, name) for name in ("lat", "lon", "sog")}
            | {name: reports[name] for name in ARRIVAL}
        ).cast(pl.Schema(_SHIPS))
        progress = heard.group_by("feed").agg(
            newest_s=(pl.col("time_s") + pl.col("lag_s")).max(),
            feed_outages=pl.max("outages"),
            elapsed_s=pl.max("heard_s"),
        )
        newest = _newest_of_each(heard)
        known = self._with_feeds().filter(self.keep_s + MAX_AGE_S >= _UNHEARD_S)
        set_back = self._set_back(known, newest)
        known = known.filter(~pl.col("ship").is_in(set_back.implode())).select(*_SHIPS)
        roster = replace(
            self,
            ships=_newest_of_each(pl.concat([known, newest])),
            feeds=pl.concat([self.feeds, progress]).unique("feed", keep="last").sort("feed"),
        )
        return roster, set_back.to_numpy()

    def after(self, elapsed_s: Mapping[int, float]) -> Roster:
        """When this much time has passed on each feed."""
        elapsed = pl.Series([elapsed_s[feed] for feed in self.feeds["feed"]], dtype=pl.Float64)
        return replace(self, feeds=self.feeds.with_columns(elapsed_s=elapsed))

    def moved_back(self, latest_s: float, to_s: float) -> tuple[Roster, dict[int, float]]:
        """With the present of ships that are past `latest_s` moved to `to_s`, and how far each was moved."""
        lead_s = pl.when(latest_s < _PRESENT_S).then(_PRESENT_S - to_s).otherwise(0)
        ships = self._with_feeds().with_columns(lead_s=lead_s)
        roster = replace(
            self,
            ships=ships.with_columns(pl.col("time_s") - pl.col("lead_s")).select(*_SHIPS),
            feeds=self.feeds.with_columns(pl.col("newest_s").clip(upper_bound=to_s)),
        )
        return roster, dict(ships.filter(pl.col("lead_s") > 0).select("ship", "lead_s").iter_rows())

    def times(self, now_s: float) -> ShipTimes:
        apart = ((_PRESENT_S - now_s).abs() > CHECK_EVERY_S) | (pl.col("time_s") > now_s)
        others = self._with_feeds().filter(apart).select("ship", present_s=_PRESENT_S).sort("ship")
        return ShipTimes(
            now_s, others["ship"].to_numpy(), others["present_s"].to_numpy(), self.ships["ship"].to_numpy()
        )

    def known_until(self) -> pl.DataFrame:
        """For each `ship`, the time `until_s` up to which its reports have come.

        A ship can only be called silent for as long as the feed that heard it has gone on without a break.
        """
        ships = self._with_feeds()
        lag_s = ships["lag_s"].to_numpy()
        regular = (lag_s <= _LONGEST_REGULAR_LAG_S) & (ships["outages"] == ships["feed_outages"]).to_numpy()
        feed_until_s = ships["newest_s"].to_numpy() - np.where(lag_s > _JITTER_S, lag_s, 0)
        own_until_s = np.minimum(
            ships.select(_PRESENT_S).to_series().to_numpy(), first_check_s(ships["time_s"].to_numpy()) + 1
        )
        return ships.select("ship", until_s=np.where(regular, feed_until_s, own_until_s))

    def _with_feeds(self) -> pl.DataFrame:
        return self.ships.join(self.feeds, on="feed")

    def _set_back(self, known: pl.DataFrame, newest: pl.DataFrame) -> pl.Series:
        """A late report lies back along the track. One from a clock that was set back lies at its end."""
        back = known.join(newest, on="ship", suffix="_new")
        back = back.with_columns(back_s=pl.col("time_s") - pl.col("time_s_new"))
        back = back.filter(pl.col("back_s") > BEHIND_S)
        if back.is_empty():
            return back["ship"]
        apart_m = length(
            to_xyz(numbers(back, "lat"), numbers(back, "lon"))
            - to_xyz(numbers(back, "lat_new"), numbers(back, "lon_new"))
        )
        sailed_m = numbers(back, "sog") * KNOT_M_S * numbers(back, "back_s")
        at_the_end = pl.Series(apart_m < sailed_m / 2)
        feed_set_back = (pl.col("feed") == pl.col("feed_new")) & (pl.col("setbacks") < pl.col("setbacks_new"))
        before_the_track = pl.col("back_s") > self.keep_s
        lost = _UNHEARD_S > MAX_AGE_S
        starts_anew = (feed_set_back & (before_the_track | at_the_end)) | (lost & before_the_track)
        return back.filter(starts_anew)["ship"]


def _newest_of_each(heard: pl.DataFrame) -> pl.DataFrame:
    """A report that a second feed repeats stays with the first."""
    return heard.sort("time_s", descending=True, maintain_order=True).unique("ship", keep="first")
