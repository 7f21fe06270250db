"""Writes a result in the format that the file's name asks for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import polars as pl

from wakecast.core.errors import OutputError, first_line, system_failure
from wakecast.evaluation.result import Evaluation
from wakecast.io.exports import from_other_library
from wakecast.io.files.atomic import PathLike, check_output, replacing
from wakecast.io.files.spreadsheets import write_csv
from wakecast.pipeline.model import Model
from wakecast.pipeline.prediction import Prediction
from wakecast.report.coastline import read_land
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


def check_ahead(path: PathLike, kind: type, inputs: Iterable[PathLike], land: PathLike | None) -> None:
    """Raise now what `write` would raise after the work is done, and protect the inputs."""
    check_output(path, [*inputs, land] if land else inputs, over_tracks=False)
    _check_format(path, kind)
    if land:
        read_land(land)


def _check_format(path: PathLike, kind: type) -> str:
    suffix = Path(path).suffix.lower()
    allowed = next(suffixes for known, suffixes in _SUFFIXES.items() if issubclass(kind, known))
    if suffix not in allowed:
        hint = "; for a map, use forecast() in place of predict()" if kind is pl.DataFrame else ""
        raise OutputError(f"cannot write {path}: its name must end in {' or '.join(allowed)}{hint}")
    return suffix


def write(result: object, path: PathLike, *, land: PathLike | None = None, routes: bool = False) -> None:
    """Write `.csv`, `.parquet`, `.html` or, for forecasts, `.geojson`: whole, or not at all.

    `result` is a `Prediction`, `Evaluation`, `Inspection` or `Tracks`, or a table of Polars, pandas or Arrow.
    A file of reports is never replaced.

    `land` is a GeoJSON file of polygons, to draw in place of the bundled coastline. With `routes`,
    the table or GeoJSON of forecasts also holds their other routes, as a map always does.
    """
    result = _writable(result)
    suffix = _check_format(path, type(result))
    rings = None
    if land is not None:
        check_output(path, [land])
        rings = read_land(land)
    with replacing(path) as scratch, scratch.open("wb") as file:
        match result, suffix:
            case Prediction() as prediction, ".geojson":
                file.write(json.dumps(to_geojson(prediction, routes)).encode())
            case _, ".html":
                file.write(page_of(result, rings).encode(errors="replace"))
            case _:
                _write_table(_table(result, routes), suffix, file)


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
