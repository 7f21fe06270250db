"""What a GIS shows of each result: tables with a WKB `geometry`, and a row for each feature."""

import numpy as np
import polars as pl
import polars.selectors as cs
import shapely

from wakecast.core.errors import OutputError
from wakecast.evaluation.result import Evaluation
from wakecast.io.files.spreadsheets import meaningful_digits
from wakecast.io.ship_filter import FACTS
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.tables import Leads, steps_of
from wakecast.report.contents import forecast_ships, heard, with_type_names
from wakecast.report.geojson import AREA_DIGITS, ISO_TIME, rounded_regions
from wakecast.report.geometry import GEOMETRY, has_positions, has_shapes, lines, points
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks
from wakecast.tracks.windows import build_history, build_truth

_MOTION = ("sog", "cog")
_ELLIPSE = ("major_m", "minor_m", "bearing_deg")


def layers_of(result: object, routes: bool = False, regions: Leads | None = None) -> list[pl.DataFrame]:
    """With `routes`, a forecast has a feature for each route. With `regions`, those follow all the lines."""
    match result:
        case Prediction():
            layers = [_paths(result, routes)]
            if regions is not None:
                layers.append(_regions(result, regions))
        case Evaluation():
            forecasts = _paths(result.sample, routes).with_columns(path=pl.lit(result.sample.model_name))
            layers = [forecasts, _true_paths(result.sample)]
        case Inspection():
            layers = [_track_lines(result.tracks)]
        case Tracks():
            layers = [_track_lines(result)]
        case pl.DataFrame():
            layers = [_rows_as_features(result)]
    return [with_type_names(layer) for layer in layers]


def _rows_as_features(table: pl.DataFrame) -> pl.DataFrame:
    if has_shapes(table):
        return table
    if not has_positions(table):
        raise OutputError(
            f"this table has nothing to put on a map: it needs lat and lon, or WKB in the column {GEOMETRY}"
        )
    return meaningful_digits(table).with_columns(points(table))


def _paths(prediction: Prediction, routes: bool) -> pl.DataFrame:
    """A line from the last report, with each step's values as lists."""
    steps = prediction.route_steps if routes else prediction.steps
    step_count = len(prediction.timing.leads_s)
    paths = steps.gather_every(step_count)
    values = steps.select(
        pl.col("time").dt.to_string(ISO_TIME), pl.col(*_MOTION, *_ELLIPSE).cast(pl.Float64).round(1)
    )
    lists = values.group_by(pl.int_range(pl.len()).alias("path") // step_count, maintain_order=True).all()
    # The other routes have no ellipses.
    lists = lists.with_columns(
        pl.when(pl.col(name).list.first().is_not_null()).then(name) for name in _ELLIPSE
    )
    ahead = steps.select("lon", "lat").to_numpy().reshape(-1, step_count, 2)
    geometry = _lines_from_ships(prediction.ships[paths["case"]], ahead)
    return _ship_properties(prediction, paths).with_columns(*lists.drop("path"), geometry)


def _true_paths(prediction: Prediction) -> pl.DataFrame:
    rows = prediction.cases.row
    frames = build_history(prediction.tracks, rows, prediction.timing).frames
    lat, lon = frames.locate(build_truth(prediction.tracks, rows, frames, prediction.timing.leads_s))
    geometry = _lines_from_ships(prediction.ships, np.stack([lon, lat], axis=-1))
    properties = _ship_properties(prediction, pl.DataFrame({"case": np.arange(len(rows))}))
    return properties.with_columns(geometry, path=pl.lit("truth"))


def _lines_from_ships(ships: pl.DataFrame, ahead: np.ndarray) -> pl.Series:
    """`ahead` is [ship, step, (lon, lat)]."""
    paths = np.concatenate([ships.select("lon", "lat").to_numpy()[:, None], ahead], axis=1)
    return lines(paths.reshape(-1, 2), np.repeat(np.arange(len(paths)), paths.shape[1]))


def _regions(prediction: Prediction, leads: Leads) -> pl.DataFrame:
    regions = prediction.region_steps(steps_of(leads, prediction.timing))
    # `time` is a list in the other features, and a GIS wants one type for each property.
    own_columns = regions.select(
        region_time="time",
        lead_s=(pl.col("time") - pl.col("issued")).dt.total_seconds(),
        area_km2=pl.col("area_km2").round_sig_figs(AREA_DIGITS),
        geometry=pl.Series(shapely.to_wkb(rounded_regions(regions)).tolist(), dtype=pl.Binary),
    )
    return _ship_properties(prediction, regions).hstack(own_columns)


def _ship_properties(prediction: Prediction, features: pl.DataFrame) -> pl.DataFrame:
    """One row per feature. A column that is selected by a pattern may be absent."""
    route_columns = features.select(pl.col("^route$"), pl.col("^probability$").round(3))
    return forecast_ships(prediction)[features["case"]].select(
        "mmsi",
        cs.by_name(FACTS, require_all=False),
        pl.col("twin", "stopped"),
        pl.col("time").alias("issued"),
        "cutoff",
        pl.col("leave_probability").round(3),
        "leave_time",
        pl.col("^arrival_.*$"),
        *route_columns,
    )


def _track_lines(tracks: Tracks) -> pl.DataFrame:
    table = tracks.table
    geometry = lines(table.select("lon", "lat").to_numpy(), table["track"].to_numpy())
    return heard(table, "mmsi", "track").with_columns(geometry)
