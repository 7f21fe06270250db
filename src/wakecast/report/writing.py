"""Writes a result in the format that the file's name asks for."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from wakecast.core.errors import OutputError
from wakecast.evaluation.result import Evaluation
from wakecast.forecasters.prediction import Prediction
from wakecast.io.atomic import PathLike, check_output, replacing
from wakecast.io.spreadsheets import write_csv
from wakecast.report.coastline import read_land
from wakecast.report.geojson import to_geojson
from wakecast.report.pages import page_of
from wakecast.tracks.inspecting import Inspection

_SUFFIXES = {
    Prediction: (".csv", ".parquet", ".geojson", ".html"),
    Evaluation: (".csv", ".parquet", ".html"),
    Inspection: (".html",),
    pl.DataFrame: (".csv", ".parquet"),
}


def check_ahead(path: PathLike, kind: type, inputs: Iterable[PathLike], land: PathLike | None) -> None:
    """Raise now what `write` would raise after the work is done, and protect the inputs."""
    check_output(path, [*inputs, land] if land else inputs)
    _check_format(path, kind)
    if land:
        read_land(land)


def _check_format(path: PathLike, kind: type) -> str:
    suffix, allowed = Path(path).suffix.lower(), _SUFFIXES[kind]
    if suffix not in allowed:
        hint = "; for a map, use forecast() in place of predict()" if kind is pl.DataFrame else ""
        raise OutputError(f"cannot write {path}: its name must end in {' or '.join(allowed)}{hint}")
    return suffix


def write(
    result: Prediction | Evaluation | Inspection | pl.DataFrame,
    path: PathLike,
    *,
    land: PathLike | None = None,
    routes: bool = False,
) -> None:
    """Write `.csv`, `.parquet`, `.html` or, for forecasts, `.geojson`: whole, or not at all.

    `land` is a GeoJSON file of polygons, to draw in place of the bundled coastline. With `routes`,
    the table or GeoJSON of forecasts also holds their other routes, as a map always does.
    """
    suffix, rings = _check_format(path, type(result)), None if land is None else read_land(land)
    with replacing(path) as scratch, scratch.open("wb") as file:
        match result, suffix:
            case Prediction() as prediction, ".geojson":
                file.write(json.dumps(to_geojson(prediction, routes)).encode())
            case _, ".html":
                file.write(page_of(result, rings).encode())
            case _, ".parquet":
                _table(result, routes).write_parquet(file)
            case _:
                write_csv(_table(result, routes), file)


def _table(result: Any, routes: bool) -> pl.DataFrame:
    if isinstance(result, Prediction):
        return result.routes if routes else result.table
    return result.scores if isinstance(result, Evaluation) else result
