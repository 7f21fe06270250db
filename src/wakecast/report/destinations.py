"""What the terminal and the map say of ships whose destination is known."""

import datetime as dt
from typing import Any

import polars as pl
import shapely

from wakecast.pipeline.prediction import Prediction
from wakecast.places.place import Place
from wakecast.report.basemap import lon_near, pack_lines
from wakecast.report.tables import Table, format_ship, with_hidden_count


def bound_table(prediction: Prediction, max_rows: int, zone: dt.tzinfo) -> Table:
    """When each ship gets there, soonest first."""
    assert prediction.destination is not None
    ships = prediction.ships.sort(pl.col("arrival_time"), nulls_last=True, maintain_order=True)
    return Table(
        title=f"Arrival at {prediction.destination.name}",
        header=["ship", f"time, {zone}", "90% between"],
        rows=[
            [format_ship(ship["mmsi"], ship.get("name")), *_time_and_window(ship, zone)]
            for ship in ships.head(max_rows).iter_rows(named=True)
        ],
        note=with_hidden_count("", len(ships) - max_rows),
        text=True,
    )


def describe_arrival(ship: dict[str, Any], zone: dt.tzinfo) -> str:
    """For a row of `Prediction.ships`; nothing if it has no destination, or is there."""
    if ship.get("arrival_time") is None:
        return ""
    time, window = _time_and_window(ship, zone)
    return f"{time}, 90% between {window}"


def destination_data(place: Place, middle_lon: float) -> dict[str, Any]:
    """The place as JSON values for the page's scripts."""
    lines = []
    for part in shapely.get_parts(place.geometry.boundary if place.is_area else place.geometry):
        lon_lat = shapely.get_coordinates(part)
        lon_lat[:, 0] = lon_near(lon_lat[:, 0], middle_lon)
        lines.append(pack_lines(lon_lat))
    return {"name": place.name, "isArea": place.is_area, "lines": lines}


def _time_and_window(ship: dict[str, Any], zone: dt.tzinfo) -> tuple[str, str]:
    if ship["arrival_time"] is None:
        return "there now", ""
    time, earliest, latest = (
        ship[f"arrival_{which}"].astimezone(zone) for which in ("time", "earliest", "latest")
    )
    spec = "%H:%M" if earliest.date() == latest.date() else "%m-%d %H:%M"
    return f"{time:%m-%d %H:%M}", f"{earliest:{spec}} and {latest:{spec}}"
