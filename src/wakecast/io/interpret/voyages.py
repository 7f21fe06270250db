"""Carries a ship's declared destination, ETA and draught to its later position reports, and to no others."""

import polars as pl

from wakecast.core.schema import VOYAGE

# Marks the static rows that come from message 5. Each replaces the whole voyage, also with blanks.
DECLARES_VOYAGE = "declares voyage"

# A feed keeps the voyage before the latest too, for reports that come late.
_VOYAGES_PER_SHIP = 2


class Voyages:
    """What ships have declared so far, each from the time when it was first heard."""

    def __init__(self) -> None:
        self._declared: pl.DataFrame | None = None

    def learn(self, static: pl.DataFrame) -> None:
        declared = self._declared_and(static)
        if declared is not None:
            self._declared = _changes(declared).sort("time", maintain_order=True)

    def keep_latest(self, static: pl.DataFrame, ships: pl.Series) -> None:
        """For a feed: only the last voyages of these ships."""
        declared = self._declared_and(static)
        if declared is None:
            return
        is_heard = pl.col("mmsi").is_in(static["mmsi"].implode())
        latest = _changes(declared.filter(is_heard)).group_by("mmsi").tail(_VOYAGES_PER_SHIP)
        others = declared.filter(~is_heard, pl.col("mmsi").is_in(ships.implode()))
        self._declared = pl.concat([others, latest]).sort("time", maintain_order=True)

    def fill(self, reports: pl.DataFrame) -> pl.DataFrame:
        """The reports must be in order of time. Their own values stand."""
        if self._declared is None or self._declared["mmsi"].dtype != reports["mmsi"].dtype:
            return reports
        return with_latest(reports, self._declared)

    def _declared_and(self, static: pl.DataFrame) -> pl.DataFrame | None:
        """None if the rows declare nothing."""
        facts = [name for name in VOYAGE if name in static.columns]
        if not facts:
            return None
        rows = static.filter(DECLARES_VOYAGE).select("mmsi", "time", *facts).drop_nulls(["mmsi", "time"])
        if rows.is_empty():
            return None
        return rows if self._declared is None else pl.concat([self._declared, rows], how="diagonal_relaxed")


def with_latest(reports: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Fill each report's gaps from its ship's last known row at its time. Both are in order of time."""
    renamed = {name: f"known {name}" for name in known.columns if name not in ("mmsi", "time")}
    joined = reports.join_asof(known.rename(renamed), on="time", by="mmsi", check_sortedness=False)
    filled = {
        name: pl.coalesce(name, other) if name in reports.columns and reports[name].count() else pl.col(other)
        for name, other in renamed.items()
    }
    return joined.with_columns(**filled).drop(renamed.values())


def _changes(declared: pl.DataFrame) -> pl.DataFrame:
    """Ships repeat themselves every six minutes."""
    by_ship = declared.sort("mmsi", "time", maintain_order=True)
    return by_ship.filter(pl.struct(pl.exclude("time")).rle_id().is_first_distinct())
