"""Writes a result in the format that the file's name asks for."""

import datetime as dt
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import polars as pl
import polars.selectors as cs
import shapely

from wakecast.core.errors import OutputError, SettingError, first_line, system_failure
from wakecast.core.zones import Zone, parse_zone
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters import registry
from wakecast.io.exports import from_other_library
from wakecast.io.files.atomic import PathLike, check_output, replacing, with_home
from wakecast.io.files.protection import protect_files
from wakecast.io.files.spreadsheets import is_ascii, write_csv
from wakecast.io.interpret.own_output import own_output_kind
from wakecast.pipeline.model import Model
from wakecast.pipeline.one_call import ModelChoice, ready_model
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.land import read_land
from wakecast.pipeline.regions.tables import Leads
from wakecast.report.alert_events import alert_events
from wakecast.report.contents import book_of, table_of
from wakecast.report.documents import latex_of, markdown_of
from wakecast.report.events import Events
from wakecast.report.features import layers_of
from wakecast.report.geojson import write_geojson
from wakecast.report.geometry import DEGREE_DECIMALS, GEOMETRY, has_shapes, shapes_of
from wakecast.report.geoparquet import write_parquet
from wakecast.report.locations import location_events
from wakecast.report.pages import page_of
from wakecast.report.pass_events import pass_events
from wakecast.tracks.cleaning import Cleaning
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.loading import Reports, load_tracks
from wakecast.tracks.tracks import Tracks

_TABLES = (".xlsx", ".csv", ".parquet")
_FEATURES = (".geojson", ".geoparquet")
_PAGE = ".html"
_DOCUMENTS = (".md", ".tex")
_RESULTS_WITH_PAGES = (Prediction, Evaluation, Tracks, Inspection, Events)
_SUFFIXES_WITH_REGIONS = (*_FEATURES, ".parquet", _PAGE)


def write(
    result: object,
    path: PathLike,
    *,
    land: PathLike | None = None,
    routes: bool = False,
    regions: Leads | None = None,
    local_time: Zone | None = None,
    reports: Reports | None = None,
    model: ModelChoice = registry.DEFAULT,
) -> None:
    """Write a result to a file, in the format that the file's name asks for.

    The file is written whole or not at all, and a file of AIS reports is never replaced.

    Args:
        result: A `Prediction`, `Evaluation`, `Inspection` or `Tracks`, or a table of Polars, pandas or Arrow.
        path: Its name ends in `.xlsx`, `.csv` or `.parquet` for a table, `.geojson` or `.geoparquet` for
            a GIS, or `.html` for a page with a map. Of tables, only alerts, passes and those of `locate`
            have a page. For a GIS, a table needs `lat` and `lon`, or WKB in the column `geometry`. An
            `Evaluation`, or a table of up to 1,000 rows, can also be `.tex` for LaTeX or `.md` for Markdown.
        land: A GeoJSON file of polygons, to draw in place of the bundled coastline. A forecast's paths
            and regions are kept out of them, as by `Prediction.bounded_by`.
        routes: Also write a forecast's other routes to its table or features. A map always shows them.
        regions: Leads such as `["10m", "30m"]`. A GIS gets a feature for each forecast's region at each.
            A map shows these in place of its usual three.
        local_time: A zone such as `"Asia/Shanghai"` or `"+08:00"`, for the times in a workbook or a page.
            The other formats are read by programs, and stay in UTC.
        reports: For a page of a table, the reports that it was made from.
        model: For a page of alerts, the model that found them. It shows where the ships were expected.

    Raises:
        OutputError: The result has no such format, it has more rows than Excel takes, or the file cannot or
            must not be written.
        InputError: `land` cannot be read.
        SettingError: A map would have more than 50,000 forecasts, or `regions` or `local_time` is wrong.
        TooLittleDataError: A map would have no report to draw.

    Example:
        >>> prediction = wakecast.forecast(wakecast.sample_reports(), "dead-reckoning")
        >>> wakecast.write(prediction, "forecast.xlsx", local_time="America/New_York")
        >>> wakecast.write(prediction, "map.html")
    """
    result = _writable(result)
    zone = parse_zone(local_time)
    if reports is not None and isinstance(result, pl.DataFrame) and is_page(path):
        result = _events_of(result, reports, model, zone)
    suffix = _check_format(path, type(result))
    check_regions(path, type(result), regions)
    polygons = None
    if land is not None:
        _protect_shapes(path, land)
        polygons = read_land(land)
        if isinstance(result, Prediction):
            result = result.bounded_by(polygons)
    if suffix == ".parquet" and regions is not None:
        suffix = ".geoparquet"
    parts = result.parts() if isinstance(result, Prediction) else [result]
    layers = (layers_of(part, routes, regions) for part in parts)
    tables = (table_of(part, routes) for part in parts)
    with replacing(path) as scratch, scratch.open("wb") as file, _as_output_errors(suffix):
        match suffix:
            case ".html":
                file.write(page_of(result, polygons, regions, zone).encode(errors="replace"))
            case ".md":
                file.write(markdown_of(result, zone).encode(errors="replace"))
            case ".tex":
                file.write(latex_of(result, zone).encode(errors="replace"))
            case ".geojson":
                write_geojson(itertools.chain.from_iterable(layers), file)
            case ".geoparquet":
                write_parquet((pl.concat(part, how="diagonal") for part in layers), file)
            case ".parquet":
                write_parquet(tables, file)
            case ".csv":
                _write_csv(tables, result, file)
            case ".xlsx":
                # Only workbooks need XlsxWriter, which is slow to import.
                from wakecast.report.workbook import require_rows_fit, write_workbook

                if isinstance(result, Prediction):
                    require_rows_fit(result.row_count)
                write_workbook(book_of(result, routes, zone), zone, file)


def check_before_work(
    path: PathLike,
    kind: type,
    inputs: Iterable[PathLike],
    land: PathLike | None,
    places: PathLike | None = None,
) -> None:
    """Before long work, raise what `write` would raise for a result of this kind, and protect the inputs."""
    _protect_shapes(path, land, places)
    check_output(path, inputs, over_tracks=False)
    _check_format(path, kind)
    if land:
        read_land(land)


def is_page(path: PathLike | None) -> bool:
    return path is not None and Path(path).suffix.lower() == _PAGE


def check_regions(path: PathLike | None, kind: type, regions: Leads | None) -> None:
    """Refuse regions that the output could not hold."""
    holds_regions = path is not None and Path(path).suffix.lower() in _SUFFIXES_WITH_REGIONS
    if regions is not None and not (holds_regions and issubclass(kind, Prediction)):
        raise SettingError(
            "regions are written only with a forecast, to a .geoparquet, .geojson or .html file"
        )


def _events_of(table: pl.DataFrame, reports: Reports, model: ModelChoice, zone: dt.tzinfo) -> Events:
    kind = own_output_kind(table.columns)
    if kind == "locations":
        return location_events(table, load_tracks(reports, Cleaning()), zone)
    if kind == "passes":
        return pass_events(table, load_tracks(reports, Cleaning()))
    model = ready_model(model)
    return alert_events(table, load_tracks(reports, model.cleaning, beacons_suffice=True), model)


def _protect_shapes(path: PathLike, *files: PathLike | None) -> None:
    """Land and places are read also if they are one of wakecast's own results."""
    protect_files(with_home(path), [with_home(file) for file in files if file])


def _check_format(path: PathLike, kind: type) -> str:
    """The path's suffix, if a result of this kind can be written in that format."""
    suffix = Path(path).suffix.lower()
    allowed = [*_TABLES, *_FEATURES]
    if issubclass(kind, Evaluation | pl.DataFrame):
        allowed += _DOCUMENTS
    if issubclass(kind, _RESULTS_WITH_PAGES):
        allowed.append(_PAGE)
    if suffix in allowed:
        return suffix
    message = f"cannot write {path}: its name must end in {', '.join(allowed[:-1])} or {allowed[-1]}"
    if suffix == _PAGE:
        message += "; for a map, use forecast() in place of predict(), or give the table its reports="
    raise OutputError(message)


def _writable(result: object) -> object:
    if isinstance(result, (*_RESULTS_WITH_PAGES, pl.DataFrame)):
        return result
    if isinstance(result, Model):
        raise OutputError("write() does not take a model: use model.save(path)")
    table = from_other_library(result)
    if table is None:
        raise OutputError(
            "write(result, path) takes a table, or what forecast, evaluate, inspect or clean returns, "
            f"not {type(result).__name__}"
        )
    return table


def _write_csv(tables: Iterable[pl.DataFrame], result: object, file: IO[bytes]) -> None:
    names_are_ascii = not isinstance(result, Prediction) or _has_ascii_names(result)
    for number, table in enumerate(tables):
        write_csv(_with_wkt(table), file, include_header=number == 0, later_ascii=names_are_ascii)


def _has_ascii_names(prediction: Prediction) -> bool:
    names = prediction.tracks.reports.select(cs.by_name("mmsi", "name", require_all=False))
    forecast_ships = names["mmsi"].gather(prediction.cases.row).unique()
    return is_ascii(names.filter(pl.col("mmsi").is_in(forecast_ships.implode())))


def _with_wkt(table: pl.DataFrame) -> pl.DataFrame:
    if not has_shapes(table):
        return table
    texts = shapely.to_wkt(shapes_of(table), rounding_precision=DEGREE_DECIMALS)
    return table.with_columns(pl.Series(GEOMETRY, texts.tolist(), pl.String))


@contextmanager
def _as_output_errors(suffix: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as error:
        if system_failure(error):
            raise
        raise OutputError(f"cannot write this table as {suffix}: {first_line(error)}") from None
