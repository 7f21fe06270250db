"""The live ships and their waters, packed for the page."""

from typing import Any

import numpy as np
import polars as pl

from wakecast.core.arrays import Floats
from wakecast.core.clock import to_datetime
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import COLUMNS, SHIP_TYPES, numbers, ship_type, unix_seconds
from wakecast.io.selection import Box
from wakecast.live.engine.lost_ships import Located
from wakecast.live.engine.monitor import Monitor
from wakecast.live.engine.snapshot import Snapshot
from wakecast.live.views import chosen_rows, with_every_field
from wakecast.memory.passages import Passages
from wakecast.pipeline.prediction import Prediction
from wakecast.report.basemap import basemap_data, sailed_legs
from wakecast.report.map_data import ships_data
from wakecast.report.ship_shapes import DEGREE_DECIMALS, ShipShapes
from wakecast.tracks.cleaning import beacon_tracks

# With more moving ships than this in view, their lines would only hide them.
MAX_SHIPS_WITH_LINES = 600
# With more ships than this in view, the stopped ones are not forecast just to draw the few that will leave.
_MAX_SHIPS_WITH_LEAVING_LINES = 2000
_PAST_LINE_S = 600.0
_MAX_ALERT_POSITIONS = 100
_MAX_LEGS_PER_MEMORY = 300_000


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


def selected_ships(snapshot: Snapshot, mmsis: list[str], middle_lon: float) -> list[dict[str, Any]]:
    is_selected = snapshot.ships["mmsi"].cast(pl.String).is_in(mmsis).to_numpy()
    selected = snapshot.prediction_of(snapshot.mmsi[is_selected])
    ships = ships_data(selected, middle_lon)
    reports = with_every_field(selected.ships).to_dicts()
    return [ship | {"report": report} for ship, report in zip(ships, reports, strict=True)]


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
    in_view = chosen_rows(snapshot.ships, bbox, mmsi=None, moving=None)
    moving = in_view[snapshot.moving[in_view]]
    if len(moving) > MAX_SHIPS_WITH_LINES:
        in_view = in_view[:0]
    elif len(in_view) > _MAX_SHIPS_WITH_LEAVING_LINES:
        in_view = moving
    prediction = snapshot.prediction_of(snapshot.mmsi[in_view])
    return prediction.of(np.flatnonzero(prediction.sails))


def _ship_columns(snapshot: Snapshot) -> dict[str, list[Any]]:
    """Named columns, which are much smaller than ten thousand records. A stopped ship has no course."""
    issued_s = unix_seconds(snapshot.ships["time"])
    ships = with_every_field(snapshot.ships).select(
        pl.col("mmsi").cast(pl.String),
        "name",
        pl.col("lat", "lon").round(DEGREE_DECIMALS),
        courseDeg=pl.when(pl.Series(snapshot.moving)).then(pl.col("cog").round()),
        typeIndex=ship_type(numbers(snapshot.ships, "vessel_type")),
        ageS=(snapshot.cutoff_s - issued_s).clip(min=0).astype(int),
    )
    return ships.to_dict(as_series=False)


def _legs_of(memory: Passages) -> Floats:
    """Pieces of the remembered passages, as [leg, end, (lon, lat)]."""
    stride = 1 + len(memory.point) // _MAX_LEGS_PER_MEMORY
    starts = memory.point[::stride]
    start_and_end = np.stack([starts, starts + 1], axis=1)
    lat, lon = to_lat_lon(memory.xyz[start_and_end].astype(np.float64))
    return np.stack([lon, lat], axis=-1)
