"""Forecasts as JSON values for the pages' scripts, which are in web/scripts."""

import datetime as dt
from typing import Any

import numpy as np

from wakecast.core.arrays import Ints
from wakecast.core.clock import spell_moment, to_datetime
from wakecast.core.errors import SettingError
from wakecast.core.schema import SHIP_TYPES
from wakecast.core.zones import utc_offset
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.land import Land
from wakecast.pipeline.regions.tables import Leads
from wakecast.report.basemap import basemap_data, sailed_legs
from wakecast.report.destinations import describe_arrival, destination_data
from wakecast.report.ship_shapes import DEGREE_DECIMALS, ShipShapes
from wakecast.report.tables import describe_leaving

MAX_FORECASTS = 50_000
# Regions take a few milliseconds and kilobytes for each ship. Further ships get their ellipses.
MAX_SHIPS_WITH_REGIONS = 300


def map_data(
    prediction: Prediction,
    land: Land | None,
    leads: Leads | None = None,
    *,
    with_truth: bool,
    zone: dt.tzinfo,
) -> dict[str, Any]:
    """Everything that a saved map shows. `with_truth` adds what the ships really did."""
    if len(prediction.cases) > MAX_FORECASTS:
        raise SettingError(
            f"a map holds up to {MAX_FORECASTS:,} forecasts: filter the reports, or write a table"
        )
    basemap = basemap_data(prediction.tracks, land, sailed_legs(prediction.tracks))
    place = prediction.destination
    return {
        "basemap": basemap,
        "model": prediction.model_name,
        "isEvaluation": with_truth,
        "destination": None if place is None else destination_data(place, basemap["middleLon"]),
        "ships": ships_data(prediction, basemap["middleLon"], leads, with_truth=with_truth, zone=zone),
        "maxShipsWithRegions": MAX_SHIPS_WITH_REGIONS,
    }


def ships_data(
    prediction: Prediction,
    middle_lon: float,
    leads: Leads | None = None,
    *,
    with_truth: bool = False,
    zone: dt.tzinfo = dt.UTC,
) -> list[dict[str, Any]]:
    """One record per forecast, with its texts and shapes."""
    shapes = ShipShapes(prediction, middle_lon)
    lines = {"past": shapes.past(), "forecast": shapes.forecast(), "deadReckoning": shapes.dead_reckoning()}
    if with_truth:
        lines["truth"] = shapes.truth()
    routes = shapes.other_routes()
    passages = shapes.passages()
    ranks = _ranks(prediction)
    at_leads = shapes.leads(leads, ranks < MAX_SHIPS_WITH_REGIONS)

    history = shapes.history
    is_moving = (history.speed_m_s != 0).tolist()
    sails = prediction.sails.tolist()
    lat = shapes.ship_lat.round(DEGREE_DECIMALS).tolist()
    lon = shapes.ship_lon.round(DEGREE_DECIMALS).tolist()
    ships = []
    for case, report in enumerate(prediction.ships.iter_rows(named=True)):
        moving = is_moving[case]
        issued_s = float(history.issued_s[case])
        ships.append(
            {
                "label": _label(report),
                "names": [str(name) for name in (report.get("name"), report["mmsi"]) if name],
                "detail": _detail(report, SHIP_TYPES[history.ship_type[case]], moving),
                "leaving": describe_leaving(report, zone),
                "arrival": describe_arrival(report, zone),
                "rank": int(ranks[case]),
                "issued": spell_moment(issued_s, zone),
                "issuedS": issued_s,
                "utcOffsetS": int(utc_offset(zone, to_datetime(issued_s)).total_seconds()),
                "position": {"lat": lat[case], "lon": lon[case]},
                "moving": moving,
                "sails": sails[case],
                "lines": {kind: packed[case] for kind, packed in lines.items()} if sails[case] else {},
                "routes": routes.get(case, []),
                "passages": passages.get(case, []),
                "leads": at_leads[case],
            }
        )
    return ships


def _ranks(prediction: Prediction) -> Ints:
    """Each ship's place in the page's list: those under way, then those that leave or are likeliest to."""
    probability = prediction.ships["leave_probability"].fill_null(0).to_numpy()
    listed = np.lexsort([-probability, prediction.ships["stopped"].to_numpy(), ~prediction.sails])
    return np.argsort(listed)


def _label(report: dict[str, Any]) -> str:
    if report.get("name"):
        return f"{report['name']} · {report['mmsi']}"
    return str(report["mmsi"])


def _detail(report: dict[str, Any], ship_type: str, moving: bool) -> str:
    if report["stopped"]:
        motion = "stopped"
    elif moving:
        motion = f"{report['sog']:.1f} kn, {report['cog']:03.0f}°"
    else:
        motion = "speed unknown"
    return motion if ship_type == "unknown" else f"{ship_type}, {motion}"
