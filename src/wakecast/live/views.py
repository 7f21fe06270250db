"""The live ships as the JSON of the HTTP API."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
import polars.selectors as cs
import shapely

from wakecast.core.arrays import Ints
from wakecast.core.clock import to_datetime
from wakecast.core.errors import SettingError
from wakecast.core.schema import COLUMNS, TIME, VOYAGE
from wakecast.io.selection import Box, conditions
from wakecast.live.engine.lost_ships import LostShips
from wakecast.live.engine.snapshot import Snapshot
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.tables import steps_of
from wakecast.places.place import Place
from wakecast.report.geojson import AREA_DIGITS, as_records, region_geometries

MAX_REGIONS_PER_REQUEST = 1000
MAX_LOST_REGIONS_PER_REQUEST = 50

_FIELDS = (
    "mmsi",
    "name",
    "time",
    "lat",
    "lon",
    "sog",
    "cog",
    "heading",
    "vessel_type",
    "length",
    *VOYAGE,
    "stopped",
    "leave_probability",
    "leave_time",
)
_TYPES = COLUMNS | {"leave_probability": pl.Float64(), "leave_time": TIME}


def chosen_rows(ships: pl.DataFrame, bbox: Box | None, mmsi: str | None, moving: bool | None) -> Ints:
    """The rows of the ships that pass these filters."""
    filters = conditions(bbox, None, None, mmsi)
    if moving is not None:
        filters.append(pl.col("stopped") != moving)
    if not filters:
        return np.arange(len(ships))
    return ships.with_row_index().filter(*filters)["index"].to_numpy()


def prediction_of_chosen(
    snapshot: Snapshot, bbox: Box | None, mmsi: str | None, moving: bool | None
) -> Prediction:
    """The forecasts of the ships that pass these filters."""
    prediction = snapshot.prediction_of(snapshot.mmsi[chosen_rows(snapshot.ships, bbox, mmsi, moving)])
    # Of two ships with one MMSI, only one may pass.
    return prediction.of(chosen_rows(prediction.ships, bbox, mmsi, moving))


def all_vessels_json(snapshot: Snapshot) -> bytes:
    return vessels_json(snapshot.prediction)


def vessels_json(prediction: Prediction) -> bytes:
    """A list of `schemas.Vessel`, each with its forecast and its other routes."""
    ships = with_every_field(prediction.ships)
    if ships.is_empty():
        return _to_json(ships)
    ships = (
        ships.with_columns(forecast=_forecasts(prediction), case=np.arange(len(ships)))
        .join(_other_routes(prediction), on="case", how="left", maintain_order="left")
        .with_columns(pl.col("alternatives").fill_null([]))
        .drop("case")
    )
    return _to_json(ships)


def vessels_with_regions(prediction: Prediction, leads: str) -> list[dict[str, Any]]:
    """As `vessels_json`, and each ship has its `regions` at these leads."""
    steps = steps_of(leads, prediction.timing)
    if len(prediction.cases) * len(steps) > MAX_REGIONS_PER_REQUEST:
        raise SettingError(
            f"a request may ask for up to {MAX_REGIONS_PER_REQUEST:,} regions: use fewer ships or leads"
        )
    vessels = [vessel | {"regions": []} for vessel in json.loads(vessels_json(prediction))]
    regions = prediction.region_steps(steps)
    facts = regions.select("case", _iso_time(), pl.col("area_km2").round_sig_figs(AREA_DIGITS))
    for region, geometry in zip(facts.iter_rows(named=True), region_geometries(regions), strict=True):
        case = region.pop("case")
        vessels[case]["regions"].append(region | {"geometry": geometry})
    return vessels


def lost_ships(lost: LostShips, bbox: Box | None, mmsi: str | None, regions: bool) -> list[dict[str, Any]]:
    """A list of `schemas.LostShip`, the most recently heard first."""
    filters = conditions(bbox, None, None, mmsi)
    located = lost.located
    if located is None:
        return []
    ships = located.table.with_row_index()[lost.unheard_rows(located)].filter(True, *filters)
    if regions and len(ships):
        if len(ships) > MAX_LOST_REGIONS_PER_REQUEST:
            raise SettingError(
                f"a request gets the regions of up to {MAX_LOST_REGIONS_PER_REQUEST} ships: filter them"
            )
        ships = ships.hstack(located.regions(ships["index"].to_numpy()))
    rounded = ships.drop("index").with_columns(
        pl.col("lat", "lon").round(6), pl.col("major_m", "minor_m", "bearing_deg", "unheard_s").round(1)
    )
    return as_records(rounded)


def positions_json(snapshot: Snapshot) -> bytes:
    """A list of `schemas.Vessel`, without forecasts."""
    report = ["mmsi", "time", "lat", "lon"]
    stopped = prediction_of_chosen(snapshot, bbox=None, mmsi=None, moving=False).ships
    leaving = stopped.select(*report, "leave_probability", "leave_time")
    return _to_json(with_every_field(snapshot.ships.join(leaving, report, "left", maintain_order="left")))


def arrivals_json(arrivals: pl.DataFrame, cutoff_s: float, age_s: float) -> bytes:
    """A list of `schemas.Arrival`."""
    table = arrivals.with_columns(cutoff=pl.lit(to_datetime(cutoff_s)), age_s=round(age_s, 1))
    rounded = table.with_columns(
        cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        pl.col("probability").round(3),
        pl.col("distance_m").round(),
    )
    return rounded.write_json().encode()


def places_json(places: Sequence[Place], listed: Literal["alerts", "exempt"] = "alerts") -> bytes:
    """A GeoJSON FeatureCollection. Each place has the kinds of alert that it asks for, or is exempt from."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": place.name, "kind": place.kind, listed: getattr(place, listed)},
            "geometry": shapely.orient_polygons(place.geometry).__geo_interface__,
        }
        for place in places
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def with_every_field(ships: pl.DataFrame) -> pl.DataFrame:
    """With every field of the API, even those that the source does not have."""
    absent = [pl.lit(None, _TYPES[name]).alias(name) for name in _FIELDS if name not in ships.columns]
    return ships.with_columns(absent).select(_FIELDS)


def _forecasts(prediction: Prediction) -> pl.Series:
    """For each ship, an array of its steps."""
    step = pl.struct(
        "time",
        pl.col("lat", "lon").round(6),
        pl.col("sog", "cog", "major_m", "minor_m", "bearing_deg").round(1),
    )
    steps = prediction.steps.with_columns(_iso_time()).select(step).to_series()
    return steps.reshape((len(prediction.ships), len(prediction.timing.leads_s)))


def _other_routes(prediction: Prediction) -> pl.DataFrame:
    """The list `alternatives` for each `case` that has any."""
    point = pl.struct("time", pl.col("lat", "lon").round(6))
    return (
        prediction.branches.with_columns(_iso_time())
        .group_by("case", "route", maintain_order=True)
        .agg(pl.first("probability").round(3), path=point)
        .group_by("case")
        .agg(alternatives=pl.struct("probability", "path"))
    )


def _to_json(ships: pl.DataFrame) -> bytes:
    rounded = [pl.col("sog", "cog").round(1), pl.col("leave_probability").round(3)]
    times = map(_iso_time, ("time", "leave_time", "eta"))
    return ships.with_columns(*times, *rounded).write_json().encode()


def _iso_time(column: str = "time") -> pl.Expr:
    """Many ships report in the same second, so each distinct time is formatted once."""
    distinct = pl.col(column).unique()
    formatted = distinct.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    return pl.col(column).replace_strict(distinct, formatted, return_dtype=pl.String)
