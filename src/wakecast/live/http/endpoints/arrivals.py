"""The places of the watch, and the ships that will reach them."""

from http import HTTPStatus
from typing import Annotated

import polars as pl
from fastapi import FastAPI, HTTPException, Query, Response

from wakecast.core.errors import SettingError
from wakecast.io.selection import conditions
from wakecast.live import views
from wakecast.live.engine.service import Service
from wakecast.live.http import schemas
from wakecast.live.http.responses import json_response

MAX_NAMED_PLACES = 100


def add_endpoints(app: FastAPI, service: Service) -> None:
    board = service.board
    places = board.places if board else ()
    names = {place.name for place in places}
    places_json = views.places_json(places)

    @app.get("/api/arrivals", response_model=list[schemas.Arrival], responses=schemas.problems(409))
    def arrivals(
        place: Annotated[
            list[str] | None, Query(max_length=MAX_NAMED_PLACES, description="A name. Can be repeated")
        ] = None,
        mmsi: Annotated[str | None, Query(description="One ship, or several with commas")] = None,
        min_probability: Annotated[float, Query(ge=0, le=1)] = 0,
        inside: Annotated[bool | None, Query(description="Whether the ship is in the place now")] = None,
        limit: Annotated[int, Query(ge=1, le=schemas.MAX_ARRIVALS)] = schemas.MAX_ARRIVALS,
    ) -> Response:
        """A row for each ship and place that it may reach, soonest first."""
        if not board:
            raise HTTPException(HTTPStatus.CONFLICT, "this watch has no places: start it with --places")
        filters = [pl.col("probability") >= min_probability, *conditions(None, None, None, mmsi)]
        if place:
            _require_known(place, names)
            filters.append(pl.col("place").is_in(place))
        if inside is not None:
            filters.append(pl.col("inside") == inside)
        current = board.arrivals
        if current is None:
            return json_response([])
        chosen = current.table.filter(filters).head(limit)
        age_s = service.present_s - current.cutoff_s
        return json_response(views.arrivals_json(chosen, current.cutoff_s, age_s))

    @app.get("/api/places", response_model=schemas.FeatureCollection[schemas.Place])
    def list_places() -> Response:
        """The places, as a GeoJSON FeatureCollection. Each has its `name`, `kind` and `alerts`."""
        return json_response(places_json)


def _require_known(wanted: list[str], names: set[str]) -> None:
    for name in wanted:
        if name not in names:
            raise SettingError(f"there is no place {name[:80]!r}: /api/places lists them")
