"""Meetings as the rows that users see."""

import numpy as np
import polars as pl

from wakecast.collision.clearance import Approaches
from wakecast.collision.colregs import KINDS, gives_way, meeting_kinds
from wakecast.collision.meetings import Meetings
from wakecast.collision.outlines import placed_hulls
from wakecast.core.arrays import Bools, Ints
from wakecast.core.geodesy import KNOT_M_S, to_lat_lon
from wakecast.core.schema import numbers, time_column
from wakecast.tracks.tracks import Tracks

_WHICH_SHIPS = ("neither", "a", "b", "both")


def which_ships(flags: Bools) -> pl.Series:
    """Flags [pair, ship] as the words neither, a, b or both."""
    return pl.Series(_WHICH_SHIPS)[flags[:, 0] + 2 * flags[:, 1]]


def meeting_table(
    tracks: Tracks, meetings: Meetings, approach: Approaches, in_channel: Bools
) -> pl.DataFrame:
    """A row for each pair. Ship `a` has the lower MMSI, so that a pair always has one order."""
    order = _by_mmsi(tracks, meetings)
    reports = tracks.reports[meetings.row.ravel()]
    ships = reports.select("mmsi", name="name" if "name" in reports.columns else pl.lit(None, pl.String))
    a, b = (ships[2 * np.arange(len(meetings)) + side] for side in order.T)
    kind = meeting_kinds(approach.velocity_m_s, in_channel)
    status = numbers(reports, "status").reshape(-1, 2)

    def who(flags: Bools) -> pl.Series:
        return which_ships(np.take_along_axis(flags, order, axis=1))

    lat, lon = to_lat_lon(meetings.on_earth(approach.place_m))
    return pl.DataFrame(
        {
            "mmsi_a": a["mmsi"],
            "mmsi_b": b["mmsi"],
            "closest_m": approach.antennas_m.round(),
            "closest_time": time_column((meetings.cutoff_s + approach.time_s).round()),
            "kind": pl.Series(KINDS)[kind],
            "closing_kn": (np.abs(np.diff(approach.velocity_m_s))[:, 0] / KNOT_M_S).round(1),
            "apart_m": meetings.apart_m.round(),
            "lat": lat,
            "lon": lon,
            "name_a": a["name"],
            "name_b": b["name"],
            "clearance_m": approach.clearance_m.clip(min=0).round(),
            "gives_way": who(gives_way(kind, approach.velocity_m_s, status)),
            "size_assumed": who(meetings.hulls.is_assumed),
            "cutoff": time_column(meetings.cutoff_s),
        }
    )


def hull_pairs(tracks: Tracks, meetings: Meetings, approach: Approaches) -> pl.Series:
    """For each row of `meeting_table`, a list of the hulls of ships `a` and `b` at their closest."""
    hulls = placed_hulls(meetings, approach.position_m, approach.bow).to_struct()
    a, b = (hulls.gather(2 * np.arange(len(meetings)) + side) for side in _by_mmsi(tracks, meetings).T)
    return pl.DataFrame({"a": a, "b": b}).select(pl.concat_list("a", "b")).to_series()


def _by_mmsi(tracks: Tracks, meetings: Meetings) -> Ints:
    return np.argsort(tracks.mmsi[meetings.row], axis=1)
