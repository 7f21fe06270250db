"""Carries a ship's name, type, size and voyage from its static messages to its position reports."""

import polars as pl

from wakecast.core.schema import STATIC, TIME, VOYAGE
from wakecast.io.interpret.voyages import DECLARES_VOYAGE, Voyages, with_latest


class StaticData:
    """What ships have said of themselves so far, across batches and files."""

    def __init__(self) -> None:
        self.known: pl.DataFrame | None = None
        self._voyages = Voyages()

    def learn(self, rows: pl.DataFrame) -> None:
        self._voyages.learn(rows)
        known = self._known_and(rows)
        facts = [name for name in STATIC if name in known.columns]
        by_ship = known.drop_nulls(["mmsi", "time"]).sort(known.columns)
        filled = by_ship.with_columns(pl.col(facts).forward_fill().over("mmsi"))
        # Ships repeat themselves every six minutes; only the changes are kept.
        changes = filled.filter(pl.struct("mmsi", *facts).rle_id().is_first_distinct())
        self.known = changes.sort("time", maintain_order=True)

    def keep_latest(self, rows: pl.DataFrame, most_ships: int) -> None:
        """For a feed: the last name, type and size hold at any time. Those silent longest are forgotten."""
        numbered = self._known_and(rows).with_row_index()
        latest = numbered.group_by("mmsi").agg(pl.max("index"), pl.col(STATIC).drop_nulls().last())
        recent = latest.top_k(most_ships, by="index").sort("index").drop("index")
        self.known = recent.with_columns(time=pl.lit(0).cast(TIME))
        self._voyages.keep_latest(rows, recent["mmsi"])

    def fill(self, reports: pl.DataFrame) -> pl.DataFrame:
        """Forecasts use type and size, so those reach only later reports. A name reaches earlier ones too."""
        if self.known is None or self.known.is_empty() or self.known["mmsi"].dtype != reports["mmsi"].dtype:
            return reports
        in_time = reports if reports["time"].is_sorted() else reports.sort("time", maintain_order=True)
        filled = self._voyages.fill(with_latest(in_time, self.known))
        if "name" not in self.known.columns:
            return filled
        return filled.with_columns(pl.col("name").fill_null(_first_name(self.known)))

    def _known_and(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.drop(*VOYAGE, DECLARES_VOYAGE, strict=False)
        return rows if self.known is None else pl.concat([self.known, rows], how="diagonal_relaxed")


def _first_name(known: pl.DataFrame) -> pl.Expr:
    first = known.drop_nulls("name").unique("mmsi", keep="first")
    return pl.col("mmsi").replace_strict(first["mmsi"], first["name"], default=None, return_dtype=pl.String)
