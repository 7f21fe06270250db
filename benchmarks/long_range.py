"""Check forecasts of 12 hours: `python benchmarks/long_range.py WATERS.parquet`.

Reports are thinned to one in 40 minutes. A model trains on the first 80%, and forecasts the ships under way
every four hours of the rest.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import shapely
from waters import Waters

import wakecast
from wakecast.core.geodesy import distance_m, sail_rhumb_line, unit_vector
from wakecast.core.schema import numbers
from wakecast.places.seas import at_sea

INLAND_M = 1000.0
TRUTH_WITHIN = "10m"


def thinned(reports: pl.DataFrame) -> pl.DataFrame:
    return reports.unique(["mmsi", pl.col("time").dt.truncate("40m")], keep="first", maintain_order=True)


def is_inland(table: pl.DataFrame) -> np.ndarray:
    """No sea lies within `INLAND_M`, on rings around each position."""
    radii_m = np.linspace(0, INLAND_M, 5)[:, None, None]
    around_m = (radii_m * unit_vector(np.arange(0.0, 360, 15))).reshape(-1, 2)
    lat, lon = sail_rhumb_line(numbers(table, "lat")[:, None], numbers(table, "lon")[:, None], *around_m.T)
    return ~at_sea(lat, lon).any(axis=1)


def measure(waters: Waters, model: wakecast.Model) -> dict[str, float]:
    sparse = thinned(waters.reports)
    truth = waters.reports.select("mmsi", "time", true_lat="lat", true_lon="lon").drop_nulls().sort("time")
    ends = []
    for at in pl.datetime_range(waters.later["time"].min(), waters.later["time"].max(), "4h", eager=True):
        shown = sparse.filter(pl.col("time").is_between(pl.lit(at).dt.offset_by("-48h"), at))
        forecast = model.forecast(shown, at=at, horizon="12h", max_age="1h")
        forecast = forecast.of(np.flatnonzero(numbers(forecast.ships, "sog") >= 4))
        ends.append(forecast.table.join(forecast.regions(), on=["mmsi", "twin", "time"]))
    table = pl.concat(ends).sort("time")
    heard = table.join_asof(
        truth, on="time", by="mmsi", strategy="nearest", tolerance=TRUTH_WITHIN, check_sortedness=False
    ).drop_nulls("true_lat")
    error_m = distance_m(*(numbers(heard, name) for name in ("lat", "lon", "true_lat", "true_lon")))
    regions = shapely.from_wkb(heard["geometry"])
    return {
        "forecasts": len(table),
        "share inland": is_inland(table).mean(),
        "heard 12 hours later": len(heard),
        "median error, km": np.median(error_m) / 1000,
        "share in the region": shapely.contains_xy(regions, heard["true_lon", "true_lat"].to_numpy()).mean(),
    }


if __name__ == "__main__":
    chosen = Waters(Path(sys.argv[1]))
    print(measure(chosen, wakecast.train(thinned(chosen.training), progress=False)))
