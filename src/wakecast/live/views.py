"""The live ships as JSON: in full for programs, and packed for the page."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl
import polars.selectors as cs
import shapely

from wakecast.core.arrays import Floats, Ints
from wakecast.core.clock import to_datetime
from wakecast.core.errors import SettingError
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import COLUMNS, SHIP_TYPES, TIME, VOYAGE, numbers, ship_type, unix_seconds
from wakecast.io.selection import Box, conditions
from wakecast.live.engine.lost_ships import Located, LostShips
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.snapshot import Snapshot
from wakecast.memory.passages import Passages
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.tables import steps_of
from wakecast.places.place import Place
from wakecast.report.basemap import basemap_data, sailed_legs
from wakecast.report.geojson import AREA_DIGITS, as_records, region_geometries
from wakecast.report.map_data import ships_data
from wakecast.report.ship_shapes import DEGREE_DECIMALS, ShipShapes
from wakecast.tracks.cleaning import beacon_tracks

# With more moving ships than this in view, their lines would only hide them.
MAX_SHIPS_WITH_LINES = 600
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
# With more ships than this in view, the stopped ones are not forecast just to draw the few that will leave.
_MAX_SHIPS_WITH_LEAVING_LINES = 2000
_PAST_LINE_S = 600.0
_MAX_ALERT_POSITIONS = 100
_MAX_LEGS_PER_MEMORY = 300_000


def _chosen(ships: pl.DataFrame, bbox: Box | None, mmsi: str | None, moving: bool | None) -> Ints:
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
    prediction = snapshot.prediction_of(snapshot.mmsi[_chosen(snapshot.ships, bbox, mmsi, moving)])
    # Of two ships with one MMSI, only one may pass.
    return prediction.of(_chosen(prediction.ships, bbox, mmsi, moving))


def all_vessels_json(snapshot: Snapshot) -> bytes:
    return vessels_json(snapshot.prediction)


def vessels_json(prediction: Prediction) -> bytes:
    """A list of `schemas.Vessel`, each with its forecast and its other routes."""
    ships = _with_every_field(prediction.ships)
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
    return _to_json(_with_every_field(snapshot.ships.join(leaving, report, "left", maintain_order="left")))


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


def scene(snapshot: Snapshot, bbox: Box | None, selected: list[str], middle_lon: float) -> dict[str, Any]:
    """For the page: every ship in brief, the lines of those in view, and everything about those selected."""
    shapes = ShipShapes(_sailing_in_view(snapshot, bbox), middle_lon)
    return {
        "typeNames": SHIP_TYPES,
        "ships": _ship_columns(snapshot),
        "pastLines": shapes.past(_PAST_LINE_S),
        "forecastLines": shapes.forecast(),
        "selected": selected_ships(snapshot, selected, middle_lon),
    }


def chart(monitor: Monitor, snapshot: Snapshot | None, lost: Located | None = None) -> dict[str, Any] | None:
    """For the page: the coast around the ships, and the water that they and earlier ships have used."""
    if snapshot:
        tracks = snapshot.present.with_past(monitor.history_s)
    else:
        tracks = beacon_tracks(_beacon_and_alert_positions(monitor))
    # Where ships are heard rarely, most are lost at any moment.
    if lost and len(lost.cases) > (len(snapshot.ships) if snapshot else 0):
        tracks = lost.predictor.builder.tracks
    if not len(tracks):
        return None
    memories = [monitor.model.memory, monitor.learned, monitor.recent]
    remembered_legs = [_legs_of(memory) for memory in memories if memory]
    return basemap_data(tracks, None, np.concatenate([sailed_legs(tracks), *remembered_legs]))


def _beacon_and_alert_positions(monitor: Monitor) -> pl.DataFrame:
    """Where the beacons and the last alerts are, as reports. After a restart there may be nothing else."""
    alerts = [alert for alert in monitor.alerts()[-_MAX_ALERT_POSITIONS:] if alert.shown["lat"] is not None]
    positions = pl.DataFrame(
        [
            (alert.id, to_datetime(alert.updated_s), alert.shown["lat"], alert.shown["lon"])
            for alert in alerts
        ],
        schema={name: COLUMNS[name] for name in ("mmsi", "time", "lat", "lon")},
        orient="row",
    )
    return pl.concat([monitor.beacons.table, positions], how="diagonal_relaxed")


def _sailing_in_view(snapshot: Snapshot, bbox: Box | None) -> Prediction:
    """The forecasts that the page draws: of the ships that move, and of those that will leave."""
    in_view = _chosen(snapshot.ships, bbox, mmsi=None, moving=None)
    moving = in_view[snapshot.moving[in_view]]
    if len(moving) > MAX_SHIPS_WITH_LINES:
        in_view = in_view[:0]
    elif len(in_view) > _MAX_SHIPS_WITH_LEAVING_LINES:
        in_view = moving
    prediction = snapshot.prediction_of(snapshot.mmsi[in_view])
    return prediction.of(np.flatnonzero(prediction.sails))


def _with_every_field(ships: pl.DataFrame) -> pl.DataFrame:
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


def _ship_columns(snapshot: Snapshot) -> dict[str, list[Any]]:
    """Named columns, which are much smaller than ten thousand records. A stopped ship has no course."""
    issued_s = unix_seconds(snapshot.ships["time"])
    ships = _with_every_field(snapshot.ships).select(
        pl.col("mmsi").cast(pl.String),
        "name",
        pl.col("lat", "lon").round(DEGREE_DECIMALS),
        courseDeg=pl.when(pl.Series(snapshot.moving)).then(pl.col("cog").round()),
        typeIndex=ship_type(numbers(snapshot.ships, "vessel_type")),
        ageS=(snapshot.cutoff_s - issued_s).clip(min=0).astype(int),
    )
    return ships.to_dict(as_series=False)


def selected_ships(snapshot: Snapshot, mmsis: list[str], middle_lon: float) -> list[dict[str, Any]]:
    is_selected = snapshot.ships["mmsi"].cast(pl.String).is_in(mmsis).to_numpy()
    selected = snapshot.prediction_of(snapshot.mmsi[is_selected])
    ships = ships_data(selected, middle_lon)
    reports = _with_every_field(selected.ships).to_dicts()
    return [ship | {"report": report} for ship, report in zip(ships, reports, strict=True)]


def _legs_of(memory: Passages) -> Floats:
    """Pieces of the remembered passages, as [leg, end, (lon, lat)]."""
    stride = 1 + len(memory.point) // _MAX_LEGS_PER_MEMORY
    starts = memory.point[::stride]
    start_and_end = np.stack([starts, starts + 1], axis=1)
    lat, lon = to_lat_lon(memory.xyz[start_and_end].astype(np.float64))
    return np.stack([lon, lat], axis=-1)
