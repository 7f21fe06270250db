"""A table of passes, for the terminal."""

import datetime as dt
from typing import Any

import polars as pl

from wakecast.report.tables import Table, format_ship, with_hidden_count

_KIND_TITLES = {"stopped": "Passing a stopped ship"}


def pass_title(row: dict[str, Any]) -> str:
    kind: str = _KIND_TITLES.get(row["kind"], row["kind"].capitalize())
    return f"Possible collision, {kind.lower()}" if row["possible_collision"] else kind


def pass_list(passes: pl.DataFrame, max_rows: int, zone: dt.tzinfo) -> Table:
    rows = [
        [
            str(row["rank"]),
            f"{row['closest_time'].astimezone(zone):%Y-%m-%d %H:%M}",
            " and ".join(format_ship(row[f"mmsi_{side}"], row.get(f"name_{side}")) for side in "ab"),
            f"{pass_title(row)}. {row['reason']}",
        ]
        for row in passes.head(max_rows).iter_rows(named=True)
    ]
    advice = "For the full table, add -o FILE.xlsx or .csv. For a map, add -o FILE.html."
    return Table(
        title="Close passes, the most serious first",
        header=["rank", f"time, {zone}", "ships", "what happened"],
        rows=rows,
        note=with_hidden_count(advice, len(passes) - max_rows),
        text=True,
    )
