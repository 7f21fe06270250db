"""Where ships are at the cut-off itself, however long they have not been heard."""

import functools
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from wakecast.core.arrays import Bools, Floats, Ints, batches, length, run_bounds
from wakecast.core.forecast import Forecast, widened
from wakecast.core.geodesy import EARTH_RADIUS_M, angle_deg, compass_axes
from wakecast.core.history import History
from wakecast.core.interpolation import weights
from wakecast.core.polygons import Shapes, ellipses, to_degrees
from wakecast.core.schema import time_column
from wakecast.core.seeds import case_seeds, uniforms
from wakecast.longrange.afloat import afloat_part, drawn_afloat, first_afloat
from wakecast.longrange.examples import LONGEST_LEAD_S
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline.long_range import NEAR, Voyaging
from wakecast.pipeline.predictor import Predictor
from wakecast.pipeline.regions.levels import DEFAULT_LEVEL, PATHS_PER_REGION, levels_at
from wakecast.pipeline.regions.outline import Cloud
from wakecast.pipeline.regions.tables import M2_PER_KM2, wkb_column
from wakecast.pipeline.tables import axis_bearing_deg, with_blanks, with_twins
from wakecast.tracks.windows import Cases, build_history

_CASES_AT_ONCE = 500
_POSITION_ERROR_M = 15.0
_NEAREST_CENTRES = 6
# After a day, a ship may have gone in any direction: at this share of its speed, or at least this fast.
_LATER_SHARE_OF_SPEED = 0.8
_LATER_LEAST_M_S = 2.0
# A ship's frame reaches no further.
_WIDEST_M = 0.6 * EARTH_RADIUS_M
_POSITION = ("lat", "lon", "major_m", "minor_m", "bearing_deg")

_OF_THE_SHIP = ("name", "vessel_type", "length")


class _Located(NamedTuple):
    point_m: Floats
    spread_m: Floats
    region_m: Shapes  # None where the ellipse is the region


def located_table(
    predictor: Predictor, cases: Cases, regions: bool = False, voyaging: Voyaging | None = None
) -> pl.DataFrame:
    """A row for each case, at its cut-off. `voyaging` is that of the predictor, if it is at hand already."""
    tracks = predictor.builder.tracks
    voyaging = voyaging or Voyaging.of(predictor.model, tracks)
    unheard_s = cases.cutoff_s - tracks.time_s[cases.row]
    is_near = unheard_s <= min(predictor.model.timing.horizon_s, NEAR.horizon_s)
    parts = _in_batches(cases.cutoff_s, unheard_s, is_near)
    locate = functools.partial(_table_of_batch, predictor.checked(cases.cutoff_s[is_near]), voyaging, regions)
    places = pl.concat(parallel_map(locate, [(cases[part], bool(is_near[part].all())) for part in parts]))

    ships = with_blanks(with_twins(tracks.reports[cases.row], cases.cutoff_s), _OF_THE_SHIP)
    places = places[np.argsort(np.concatenate(parts))]
    return ships.select(
        "mmsi",
        "name",
        time_column(cases.cutoff_s),
        *places.select(_POSITION),
        pl.col("time").alias("heard"),
        pl.Series("unheard_s", unheard_s),
        pl.col("lat", "lon").name.prefix("heard_"),
        pl.col("vessel_type", "length", "twin"),
        *places.drop(_POSITION),
    )


def _in_batches(cutoff_s: Floats, unheard_s: Floats, is_near: Bools) -> list[Ints]:
    """The numbers of the cases in each batch. The near ones go together, and the others by their cut-off."""
    # Like leads go together, as the ways of a batch are as long as its longest lead needs.
    group_key = np.where(is_near, -np.inf, cutoff_s)
    order = np.lexsort((unheard_s, group_key))
    groups = np.split(order, run_bounds(group_key[order])[1:-1])
    return [group[rows] for group in groups for rows in batches(len(group), _CASES_AT_ONCE)]


def _table_of_batch(
    predictor: Predictor, voyaging: Voyaging, regions: bool, batch: tuple[Cases, bool]
) -> pl.DataFrame:
    cases, is_near = batch
    history = build_history(predictor.builder.tracks, cases.row, predictor.model.timing)
    if is_near:
        located = _by_forecast(predictor, cases, history, regions)
    else:
        located = _by_voyages(voyaging, cases, history, regions)

    frames = history.frames
    lat, lon = (part[:, 0] for part in frames.locate(located.point_m[:, None]))
    major_m, minor_m, angle_rad = Forecast(located.point_m[:, None], located.spread_m[:, None]).ellipses()
    ahead_deg = angle_deg(np.einsum("cij,cj->ci", compass_axes(lat, lon), frames.axes[:, 0]))
    bearing_deg = axis_bearing_deg(ahead_deg, angle_rad[:, 0])
    columns = {
        "lat": lat,
        "lon": lon,
        "major_m": major_m[:, 0],
        "minor_m": minor_m[:, 0],
        "bearing_deg": bearing_deg,
    }
    if not regions:
        return pl.DataFrame(columns)
    is_elliptic = shapely.is_missing(located.region_m)
    shapes_m = np.where(is_elliptic, ellipses(located.point_m, located.spread_m), located.region_m)
    geometry = wkb_column(to_degrees(shapes_m, frames))
    return pl.DataFrame(columns).with_columns(geometry=geometry, area_km2=shapely.area(shapes_m) / M2_PER_KM2)


def _by_forecast(predictor: Predictor, cases: Cases, history: History, regions: bool) -> _Located:
    """For ships that were heard lately: the model's own forecast, read off at the cut-off."""
    _, forecast = predictor.forecast(cases)
    leads_s = history.timing.leads_s
    unheard_s = cases.cutoff_s - history.issued_s
    at_cutoff = weights(np.r_[0.0, leads_s], unheard_s, "linear")[:, 1:]
    spread_m = np.einsum("cs,csij->cij", weights(leads_s, unheard_s, "linear"), forecast.spread_m)
    early = np.sqrt(np.minimum(unheard_s / leads_s[0], 1))
    least = _POSITION_ERROR_M / np.linalg.norm(spread_m, axis=(1, 2))
    spread_m *= np.maximum(early, np.minimum(least, 1))[:, None, None]

    region_m = np.full(len(cases), None, object)
    step: Ints = np.searchsorted(leads_s, unheard_s)
    is_drawn = regions & history.moving & (step > 0)
    for number in np.unique(step[is_drawn]):
        rows = np.flatnonzero(is_drawn & (step == number))
        around = slice(number - 1, number + 1)
        drawn_m = predictor.draw(cases[rows], PATHS_PER_REGION, leads_s[around], seed=0)
        [level] = levels_at(predictor.model.region_levels, leads_s[[number]])
        for row, paths_m in zip(rows, drawn_m, strict=True):
            region_m[row] = Cloud.of(at_cutoff[row, around] @ paths_m).outline(level)
    return _Located(np.einsum("cs,csi->ci", at_cutoff, forecast.path_m), spread_m, region_m)


def _by_voyages(voyaging: Voyaging, cases: Cases, history: History, regions: bool) -> _Located:
    cutoff_s = float(cases.cutoff_s[0])
    memories = voyaging.known_at(cutoff_s)
    frames = history.frames
    unheard_s = cutoff_s - history.issued_s
    lead_s = np.minimum(unheard_s, LONGEST_LEAD_S)
    ships = voyaging.fixes(cases.row)
    _, [mixture] = voyaging.model.mixtures(memories, ships, frames, cutoff_s, lead_s[:, None])

    median_m = mixture.median_m
    # If the median is on land, a near and likely component stands in for it.
    from_median_m = length(mixture.centre_m - median_m[:, None])
    nearest = np.argsort(from_median_m / (mixture.weight + 1e-12) ** 0.25, axis=1)
    centres_m = np.take_along_axis(mixture.centre_m, nearest[:, :_NEAREST_CENTRES, None], axis=1)
    point_m = first_afloat(memories, frames, median_m, *centres_m.swapaxes(0, 1))
    spread_m = voyaging.model.ellipses(mixture, point_m, lead_s)
    later_m_s = np.maximum(_LATER_SHARE_OF_SPEED * history.speed_m_s, _LATER_LEAST_M_S)
    later_m = np.minimum(later_m_s * (unheard_s - lead_s), _WIDEST_M)
    spread_m = widened(spread_m, later_m)

    region_m = np.full(len(cases), None, object)
    if regions:
        start = uniforms(case_seeds(0, history.mmsi, history.issued_s), 3, 1)[0]
        centre_m, error_m = mixture.draw(PATHS_PER_REGION, start)
        drawn_m = drawn_afloat(memories, frames, centre_m, error_m)
        for row, points_m in enumerate(drawn_m):
            outline_m = Cloud.of(points_m).outline(DEFAULT_LEVEL)
            outline_m = outline_m.buffer(later_m[row], quad_segs=4) if later_m[row] else outline_m
            region_m[row] = afloat_part(memories, frames[row : row + 1], outline_m)
    return _Located(point_m, spread_m, region_m)
