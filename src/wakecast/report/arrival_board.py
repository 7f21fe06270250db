"""The table of arrivals as text for the terminal."""

import datetime as dt
from typing import Any

import polars as pl

from wakecast.core.geodesy import NAUTICAL_MILE_M
from wakecast.report.tables import Table, format_probability, format_ship, with_hidden_count

# On a board, less probable arrivals would hide those that matter.
_LEAST_PROBABILITY_SHOWN = 0.2


def arrival_board(
    arrivals: pl.DataFrame, title: str, max_rows: int, zone: dt.tzinfo, one_per_ship: bool
) -> Table:
    """The probable arrivals in order of time, and then the ships that are there already."""
    shown = arrivals.filter(pl.col("probability") >= _LEAST_PROBABILITY_SHOWN)
    if one_per_ship:
        shown = shown.filter(~pl.col("inside")).sort("probability").unique(["mmsi", "twin"], keep="last")
    if shown.is_empty():
        shown = arrivals.top_k(max_rows, by="probability")
    shown = shown.sort("inside", "time", "mmsi", "place").head(max_rows)
    rows = [_cells(arrival, zone) for arrival in shown.iter_rows(named=True)]
    header = ["ship", "place", "probability", f"time, {zone}", "90% between", "miles", "leaves", "declared"]
    filled = [column for column in range(len(header)) if any(row[column] for row in rows)]
    advice = "Times are for a ship that does arrive. For every row, add -o FILE.xlsx, .csv or .geojson."
    return Table(
        title=title,
        header=[header[column] for column in filled],
        rows=[[row[column] for column in filled] for row in rows],
        note=with_hidden_count(advice, len(arrivals) - len(shown)),
        text=True,
    )


def _cells(arrival: dict[str, Any], zone: dt.tzinfo) -> list[str]:
    def clock(column: str, spec: str = "%H:%M") -> str:
        return "" if arrival[column] is None else format(arrival[column].astimezone(zone), spec)

    estimate = ["", "there now", "", ""]
    if not arrival["inside"]:
        estimate = [
            format_probability(arrival["probability"]),
            clock("time"),
            f"{clock('earliest')} and {clock('latest')}",
            f"{arrival['distance_m'] / NAUTICAL_MILE_M:.1f}",
        ]
    declared = ", ".join(filter(None, [arrival["destination"], clock("eta", "ETA %m-%d %H:%M")]))
    return [
        format_ship(arrival["mmsi"], arrival["name"]),
        arrival["place"],
        *estimate,
        clock("leaves"),
        declared,
    ]
