"""The berths and anchorages that ships' stays show."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import shapely

from wakecast.core.errors import SettingError, TooLittleDataError
from wakecast.core.geodesy import to_lat_lon
from wakecast.core.schema import SHIP_TYPES
from wakecast.io.ship_filter import ShipFilter, ShipTypes
from wakecast.memory.passages import Passages
from wakecast.places.names import names_for
from wakecast.places.outlines import DEGREE_DECIMALS, outlines
from wakecast.places.place import Place
from wakecast.places.reading import MAX_PLACES
from wakecast.places.spots import anchorage_links, find_spots, place_of_each_spot
from wakecast.places.stays import Stays, stays_of
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks

# A spot with fewer visits and less time than this is only where a ship once paused.
_TELLING_VISITS = 3
_TELLING_S = 1800.0
_MOST_SWING_AT_BERTH_M = 50.0

_SCHEMA = {
    "name": pl.String,
    "kind": pl.String,
    "visits": pl.Int64,
    "ships": pl.Int64,
    "usual_stay_min": pl.Float64,
    "usual_type": pl.String,
    "lat": pl.Float64,
    "lon": pl.Float64,
    "geometry": pl.Binary,
}


def find_places(
    reports: Reports,
    *,
    min_visits: int = 1,
    ship_type: ShipTypes | None = None,
    min_length: float | None = None,
) -> pl.DataFrame:
    """Find the berths and anchorages where ships lay still.

    Args:
        reports: Files, a dataframe, a prepared file, or `Tracks`. More days show more places.
        min_visits: Leave out places with fewer stays than this.
        ship_type: Count only the stays of these types, such as `"cargo,tanker"`, or of these AIS type codes.
        min_length: Count only the stays of ships that are at least this many metres long.

    Returns:
        A row per place, busiest first: `name`, `kind` ("berth" or "anchorage"), `visits`, `ships`,
            `usual_stay_min`, `usual_type`, `lat`, `lon`, and `geometry` (a polygon, as WKB). Every function
            that takes places takes this table, and `write` saves it as GeoJSON.

    Raises:
        InputError: The reports cannot be read.
        SettingError: An option has a value that cannot be used.
        TooLittleDataError: The reports show no such place.

    Example:
        >>> places = wakecast.find_places(wakecast.sample_reports(), min_visits=20)
        >>> places.select("name", "visits", "usual_stay_min").head()
    """
    if not isinstance(min_visits, int | float | np.number) or not min_visits >= 1:
        raise SettingError(f"min_visits must be 1 or more, not {min_visits!r}")
    ship_filter = ShipFilter.parse(ship_type, min_length)
    tracks = load_tracks(reports, Cleaning())
    stays = stays_of(tracks.select(ship_filter.passes(tracks.reports)), [], np.inf)
    places = _places_table(stays, min_visits)
    if places.is_empty():
        cause = f"none has {min_visits:,} visits" if min_visits > 1 else "no ship lies still for long enough"
        raise TooLittleDataError(f"the reports show no berth or anchorage: {cause}")
    return places


def places_of(tracks: Tracks, memories: Sequence[Passages], cutoff_s: float) -> tuple[Place, ...]:
    """The places that the tracks and the memories show at the cut-off, busiest first. There may be none."""
    places = _places_table(stays_of(tracks, memories, cutoff_s), min_visits=1)
    geometries = shapely.from_wkb(places["geometry"].to_numpy())
    return tuple(map(Place, places["name"], places["kind"], geometries, strict=True))


def _places_table(stays: Stays, min_visits: int) -> pl.DataFrame:
    if not len(stays):
        return pl.DataFrame(schema=_SCHEMA)
    spots, stay_spot = find_spots(stays)
    links = anchorage_links(spots)
    place = place_of_each_spot(spots, links)
    visits = _visits_table(stays).with_columns(
        place=place[stay_spot], kind=np.where(spots.is_anchorage[stay_spot], "anchorage", "berth")
    )
    places = _summary(visits, min_visits)
    if places.is_empty():
        return pl.DataFrame(schema=_SCHEMA)

    is_kept = np.isin(place[stay_spot], places["place"])
    shapes = outlines(spots, links, place, stays.xyz[is_kept], stay_spot[is_kept])[places["place"]]
    places = places.with_columns(geometry=pl.Series(shapely.to_wkb(shapes), dtype=pl.Binary))
    places = places.filter(shapely.area(shapes) > 0)
    lat, lon = np.round(to_lat_lon(places.select("x", "y", "z").to_numpy()), DEGREE_DECIMALS)
    places = places.with_columns(name=names_for(places, visits), lat=lat, lon=lon)
    return places.select(*_SCHEMA).cast(pl.Schema(_SCHEMA))


def _visits_table(stays: Stays) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "mmsi": stays.mmsi,
            "duration_s": stays.duration_s,
            "swing_m": stays.swing_m,
            "ship_type": stays.ship_type,
            "destination": pl.Series(stays.destination.tolist(), dtype=pl.String),
            **dict(zip("xyz", stays.xyz.T, strict=True)),
        }
    )


def _summary(visits: pl.DataFrame, min_visits: int) -> pl.DataFrame:
    known_types = pl.col("ship_type").filter(pl.col("ship_type") != SHIP_TYPES.index("unknown"))
    fits_kind = (pl.col("kind") == "anchorage") | (pl.col("swing_m") <= _MOST_SWING_AT_BERTH_M)
    places = visits.group_by("place").agg(
        pl.first("kind"),
        pl.mean("x", "y", "z"),
        visits=pl.len(),
        ships=pl.n_unique("mmsi"),
        total_s=pl.col("duration_s").filter(fits_kind).sum(),
        usual_stay_min=(pl.median("duration_s") / 60).round(),
        usual_type=known_types.mode().min(),
    )
    is_telling = (pl.col("visits") >= _TELLING_VISITS) | (pl.col("total_s") >= _TELLING_S)
    return (
        places.filter(is_telling, pl.col("visits") >= min_visits)
        .with_columns(
            pl.col("usual_type").replace_strict(dict(enumerate(SHIP_TYPES)), return_dtype=pl.String)
        )
        .sort("visits", "total_s", "place", descending=True)
        .head(MAX_PLACES)
    )
