"""Carries a ship's name, type and size from its static messages to its position reports."""

from __future__ import annotations

import polars as pl

from wakecast.core.schema import STATIC, TIME


class StaticData:
    """What ships have said of themselves so far, across batches and files."""

    def __init__(self) -> None:
        self.known: pl.DataFrame | None = None

    def learn(self, rows: pl.DataFrame) -> None:
        known = self._known_and(rows)
        facts = [name for name in STATIC if name in known.columns]
        if not facts:
            return
        by_ship = known.drop_nulls(["mmsi", "time"]).sort(known.columns)
        filled = by_ship.with_columns(pl.col(facts).forward_fill().over("mmsi"))
        # Ships repeat themselves every six minutes; only the changes are kept.
        changes = filled.filter(pl.struct("mmsi", *facts).rle_id().is_first_distinct())
        self.known = changes.sort("time", maintain_order=True)

    def keep_latest(self, rows: pl.DataFrame, most_ships: int) -> None:
        """For a feed: what a ship said last holds at any time. Those silent longest are forgotten."""
        numbered = self._known_and(rows).with_row_index()
        latest = numbered.group_by("mmsi").agg(pl.max("index"), pl.col(STATIC).drop_nulls().last())
        recent = latest.top_k(most_ships, by="index").sort("index").drop("index")
        self.known = recent.with_columns(time=pl.lit(0).cast(TIME))

    def fill(self, reports: pl.DataFrame) -> pl.DataFrame:
        """Forecasts use type and size, so those reach only later reports. A name reaches earlier ones too."""
        if self.known is None or self.known.is_empty() or self.known["mmsi"].dtype != reports["mmsi"].dtype:
            return reports
        renamed = {name: f"known {name}" for name in STATIC if name in self.known.columns}
        in_time = reports if reports["time"].is_sorted() else reports.sort("time", maintain_order=True)
        joined = in_time.join_asof(self.known.rename(renamed), on="time", by="mmsi", check_sortedness=False)

        filled = {}
        for name, known_name in renamed.items():
            value = pl.col(known_name)
            if name == "name":
                value = value.fill_null(_first_name(self.known))
            filled[name] = pl.coalesce(name, value) if name in reports.columns else value
        return joined.with_columns(**filled).drop(renamed.values())

    def _known_and(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows if self.known is None else pl.concat([self.known, rows], how="diagonal_relaxed")


def _first_name(known: pl.DataFrame) -> pl.Expr:
    first = known.drop_nulls("name").unique("mmsi", keep="first")
    return pl.col("mmsi").replace_strict(first["mmsi"], first["name"], default=None, return_dtype=pl.String)
