"""Writes a result in the format that the file's name asks for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from wakecast.core.errors import OutputError, SettingError, first_line, system_failure
from wakecast.evaluation.result import Evaluation
from wakecast.io.exports import from_other_library
from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.io.files.spreadsheets import write_csv
from wakecast.pipeline.model import Model
from wakecast.pipeline.prediction import Prediction
from wakecast.pipeline.regions.land import read_land
from wakecast.pipeline.regions.tables import Leads
from wakecast.report.geojson import to_geojson
from wakecast.report.pages import page_of
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks

_SUFFIXES: dict[type, tuple[str, ...]] = {
    Prediction: (".csv", ".parquet", ".geojson", ".html"),
    Evaluation: (".csv", ".parquet", ".html"),
    Tracks: (".csv", ".parquet", ".html"),
    Inspection: (".html",),
    pl.DataFrame: (".csv", ".parquet"),
}
_SUFFIXES_WITH_REGIONS = (".geojson", ".html")


def write(
    result: object,
    path: PathLike,
    *,
    land: PathLike | None = None,
    routes: bool = False,
    regions: Leads | None = None,
) -> None:
    """Write a result to a file, in the format that the file's name asks for.

    The file is written whole or not at all, and a file of AIS reports is never replaced.

    Args:
        result: A `Prediction`, `Evaluation`, `Inspection` or `Tracks`, or a table of Polars, pandas or Arrow.
        path: Its name ends in `.csv` or `.parquet` for a table, `.html` for a page with a map, or `.geojson`.
            Only a `Prediction` can be GeoJSON. An `Inspection` has no table, and a table has no page.
        land: A GeoJSON file of polygons, to draw in place of the bundled coastline. A forecast's paths
            and regions are kept out of them, as by `Prediction.bounded_by`.
        routes: Also write a forecast's other routes to its table or GeoJSON. A map always shows them.
        regions: Leads such as `["10m", "30m"]`. GeoJSON gets a feature for each forecast's region at each.
            A map shows these in place of its usual three.

    Raises:
        OutputError: The result has no such format, or the file cannot or must not be written.
        InputError: `land` cannot be read.
        SettingError: A map would have more than 50,000 forecasts, or `regions` is wrong.
        TooLittleDataError: A map would have no report to draw.

    Example:
        >>> prediction = wakecast.forecast(wakecast.sample_reports(), "dead-reckoning")
        >>> wakecast.write(prediction, "forecast.csv")
        >>> wakecast.write(prediction, "map.html")
    """
    result = _writable(result)
    suffix = _check_format(path, type(result))
    check_regions(path, type(result), regions)
    polygons = None
    if land is not None:
        check_output(path, [land])
        polygons = read_land(land)
        if isinstance(result, Prediction):
            result = result.bounded_by(polygons)
    with replacing(path) as scratch, scratch.open("wb") as file:
        if suffix == ".html":
            file.write(page_of(result, polygons, regions).encode(errors="replace"))
        elif suffix == ".geojson":
            assert isinstance(result, Prediction)
            file.write(json.dumps(to_geojson(result, routes, regions)).encode())
        else:
            _write_table(_table(result, routes), suffix, file)


def check_before_work(path: PathLike, kind: type, inputs: Iterable[PathLike], land: PathLike | None) -> None:
    """Before long work, raise what `write` would raise for a result of this kind, and protect the inputs."""
    protected = list(inputs)
    if land:
        protected.append(land)
    check_output(path, protected, over_tracks=False)
    _check_format(path, kind)
    if land:
        read_land(land)


def check_regions(path: PathLike | None, kind: type, regions: Leads | None) -> None:
    """Refuse regions that the output could not hold."""
    holds_regions = path is not None and Path(path).suffix.lower() in _SUFFIXES_WITH_REGIONS
    if regions is not None and not (holds_regions and issubclass(kind, Prediction)):
        raise SettingError("regions are written only with a forecast, to a .geojson or .html file")


def _check_format(path: PathLike, kind: type) -> str:
    """The path's suffix, if a result of this kind can be written in that format."""
    suffix = Path(path).suffix.lower()
    allowed = next(suffixes for known, suffixes in _SUFFIXES.items() if issubclass(kind, known))
    if suffix in allowed:
        return suffix
    message = f"cannot write {path}: its name must end in {' or '.join(allowed)}"
    if kind is pl.DataFrame:
        message += "; for a map, use forecast() in place of predict()"
    raise OutputError(message)


def _writable(result: object) -> object:
    if isinstance(result, tuple(_SUFFIXES)):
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


def _table(result: Any, routes: bool) -> pl.DataFrame:
    match result:
        case Prediction():
            return result.routes if routes else result.table
        case Evaluation():
            return result.scores
        case Tracks():
            return result.table
    return result


def _write_table(table: pl.DataFrame, suffix: str, file: IO[bytes]) -> None:
    try:
        if suffix == ".parquet":
            table.write_parquet(file)
        else:
            write_csv(table, file)
    except pl.exceptions.PolarsError as error:
        if system_failure(error):
            raise
        raise OutputError(f"cannot write this table as {suffix}: {first_line(error)}") from None
