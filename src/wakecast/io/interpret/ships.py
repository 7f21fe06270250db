"""Carries a ship's name, type and size from its static messages to its position reports."""

from __future__ import annotations

import polars as pl

from wakecast.core.schema import STATIC, TIME


class StaticData:
    """What ships have said of themselves so far, across batches and files."""

    def __init__(self) -> None:
        self.known: pl.DataFrame | None = None

    def learn(self, rows: pl.DataFrame) -> None:
        known = pl.concat([rows] if self.known is None else [self.known, rows], how="diagonal_relaxed")
        facts = [name for name in STATIC if name in known.columns]
        if facts:
            known = (
                known.drop_nulls(["mmsi", "time"])
                .sort(known.columns)
                .with_columns(pl.col(facts).forward_fill().over("mmsi"))
            )
            # Ships repeat themselves every six minutes; only the changes are kept.
            self.known = known.filter(pl.struct("mmsi", *facts).rle_id().is_first_distinct()).sort(
                "time", maintain_order=True
            )

    def keep_latest(self, rows: pl.DataFrame, most_ships: int) -> None:
        """For a feed: what a ship said last holds at any time. Those silent longest are forgotten."""
        known = rows if self.known is None else pl.concat([self.known, rows], how="diagonal_relaxed")
        latest = (
            known.with_row_index().group_by("mmsi").agg(pl.max("index"), pl.col(STATIC).drop_nulls().last())
        )
        self.known = (
            latest.top_k(most_ships, by="index")
            .sort("index")
            .drop("index")
            .with_columns(time=pl.lit(0).cast(TIME))
        )

    def fill(self, reports: pl.DataFrame) -> pl.DataFrame:
        """Forecasts use type and size, so those reach only later reports. A name reaches earlier ones too."""
        if self.known is None or self.known.is_empty() or self.known["mmsi"].dtype != reports["mmsi"].dtype:
            return reports
        facts = {name: f"{name} said" for name in STATIC if name in self.known.columns}
        in_time = reports if reports["time"].is_sorted() else reports.sort("time", maintain_order=True)
        joined = in_time.join_asof(self.known.rename(facts), on="time", by="mmsi", check_sortedness=False)
        if "name" in facts:
            first = self.known.drop_nulls("name").unique("mmsi", keep="first")
            earliest = pl.col("mmsi").replace_strict(
                first["mmsi"], first["name"], default=None, return_dtype=pl.String
            )
            joined = joined.with_columns(pl.col(facts["name"]).fill_null(earliest))
        filled = (
            pl.coalesce(*[name] * (name in reports.columns), said).alias(name) for name, said in facts.items()
        )
        return joined.with_columns(filled).drop(facts.values())
