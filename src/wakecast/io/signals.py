"""What a source holds for alerts besides its ships' reports: distress beacons, and which ship is our own."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from wakecast.core.schema import COLUMNS

BEACON_COLUMNS = {name: COLUMNS[name] for name in ("mmsi", "time", "lat", "lon", "sog", "cog", "status")}
# The column that marks beacons' rows where a live watch passes them through the ships' clocks.
IS_BEACON = "is_beacon"


def beacon_reports(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """In order of time. A report with no position stays, since a beacon sends before it has a fix."""
    blank = pl.DataFrame(schema=BEACON_COLUMNS)
    tables = [table for table in tables if len(table)]
    if not tables:
        return blank
    joined = pl.concat([blank, *tables], how="diagonal_relaxed").select(*BEACON_COLUMNS).cast(blank.schema)
    has_fix = ((pl.col("lat") != 0) | (pl.col("lon") != 0)) & (pl.col("lat") + pl.col("lon")).is_not_null()
    return (
        joined.drop_nulls("time")
        .with_columns(pl.when(has_fix).then(name) for name in ("lat", "lon"))
        .unique(maintain_order=True)
        .sort("time", maintain_order=True)
    )


@dataclass(frozen=True)
class Signals:
    beacons: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=BEACON_COLUMNS))
    own_ships: frozenset[int] = frozenset()  # the senders of `!AIVDO` sentences

    def where(self, *conditions: pl.Expr) -> Signals:
        """With the beacons' reports that meet all conditions."""
        return replace(self, beacons=self.beacons.filter(conditions)) if conditions else self
