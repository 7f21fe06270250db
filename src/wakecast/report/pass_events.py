"""A table of passes, as the events of a page, with both hulls drawn to scale."""

from typing import Any

import numpy as np
import polars as pl

from wakecast.collision.meetings import Meetings
from wakecast.collision.outlines import hull_outline, placed_hulls
from wakecast.collision.sailed import sailed_motion
from wakecast.core.arrays import Ints, length
from wakecast.core.errors import OutputError
from wakecast.core.geodesy import KNOT_M_S, to_xyz
from wakecast.core.schema import ship_numbers, unix_seconds
from wakecast.report.events import MAX_EVENTS, Event, Events, Shape, Ship
from wakecast.report.pass_list import pass_title
from wakecast.report.tables import format_ship
from wakecast.tracks.tracks import Tracks

_NEEDED = {"rank", "mmsi_a", "mmsi_b", "closest_time", "kind", "sog_a", "sog_b", "possible_collision"}
_NEEDED |= {"lat", "lon", "reason"}
_TICKS_S = np.array([0.0, 1.0])
# Tracks are drawn about this far to each side, so that hulls are still large enough to see.
_SHOWN_M = 700.0
_LEAST_SHOWN_S = 90.0
_MOST_SHOWN_S = 300.0
_SECOND_SHIP_M = 5000.0


def pass_events(passes: pl.DataFrame, tracks: Tracks) -> Events:
    """`passes` are rows of what `wakecast.passes` returns for these tracks."""
    if not set(passes.columns) >= _NEEDED:
        raise OutputError("a map takes the table from passes with all of its columns")
    summary = f"Passes: {len(passes):,}, the most serious first."
    for worst in passes.head(1).to_dicts():
        summary += f" The first: {worst['reason'].rstrip('.')}."
    if len(passes) > MAX_EVENTS:
        summary += f" This page holds the first {MAX_EVENTS:,}."
    if len(passes):
        summary += " Pick one to see both hulls at their closest."
    shown = passes.head(MAX_EVENTS)
    events = [_event(*both) for both in zip(shown.to_dicts(), _outlines(shown, tracks), strict=True)]
    return Events("Close passes", summary, events, tracks)


def _event(row: dict[str, Any], outlines: list[Shape]) -> Event:
    time_s = row["closest_time"].timestamp()
    speed_m_s = max(row["sog_a"], row["sog_b"], 1) * KNOT_M_S
    shown_s = min(max(_SHOWN_M / speed_m_s, _LEAST_SHOWN_S), _MOST_SHOWN_S)
    return Event(
        title=f"{row['rank']}. {pass_title(row)}",
        text=row["reason"],
        time_s=time_s,
        lat=row["lat"],
        lon=row["lon"],
        ships=[Ship(row[f"mmsi_{side}"], row.get(f"name_{side}")) for side in "ab"],
        start_s=time_s - shown_s,
        end_s=time_s + shown_s,
        shapes=outlines,
    )


def _outlines(passes: pl.DataFrame, tracks: Tracks) -> list[list[Shape]]:
    rows = np.column_stack([_nearest_reports(passes, tracks, side) for side in "ab"])
    meetings = Meetings.of(tracks, rows, unix_seconds(passes["closest_time"]))
    motion = sailed_motion(tracks, meetings, _TICKS_S)
    hulls = placed_hulls(meetings, motion.position_m[..., 0], motion.bow[..., 0])

    def shape(index: int, ship: int) -> Shape:
        hull = hulls.row(2 * index + ship, named=True)
        label = f"hull, {hull['length_m']:.0f} m"
        if meetings.hulls.is_assumed[index, ship]:
            label += " assumed"
        if hull["heading"] is None:
            label += "; heading unknown, so only its beam is drawn"
        # Shapes with one label share an entry of the legend.
        return Shape("hull", hull_outline(hull), f"{('first', 'second')[ship]} {label}", ship)

    return [[shape(index, 0), shape(index, 1)] for index in range(len(passes))]


def _nearest_reports(passes: pl.DataFrame, tracks: Tracks, side: str) -> Ints:
    """The ship's last report before each pass. Of two ships on one MMSI, the one that was there."""
    by_ship = np.argsort(tracks.mmsi, kind="stable")
    ships = ship_numbers(passes[f"mmsi_{side}"])
    starts, ends = np.searchsorted(tracks.mmsi[by_ship], [ships, ships + 1])
    places_xyz = to_xyz(passes["lat"].to_numpy(), passes["lon"].to_numpy())
    found = np.empty(len(passes), np.intp)
    for index, time_s in enumerate(unix_seconds(passes["closest_time"])):
        rows = by_ship[starts[index] : ends[index]]
        is_there = length(tracks.xyz[rows] - places_xyz[index]) < _SECOND_SHIP_M
        rows = rows[is_there & (tracks.time_s[rows] <= time_s + 1) & ~tracks.stray[rows]]
        if not len(rows):
            ship = format_ship(passes[f"mmsi_{side}"][index], None)
            raise OutputError(
                f"the reports do not show ship {ship} at its pass: give those that passes was given"
            )
        found[index] = rows[tracks.time_s[rows].argmax()]
    return found
