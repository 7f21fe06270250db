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
from wakecast.report.coastline import read_land
from wakecast.report.geojson import to_geojson
from wakecast.report.pages import evaluation_page, forecast_page, traffic_page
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
) -> None:
    """Write `.csv`, `.parquet`, `.html` or, for forecasts, `.geojson`: whole, or not at all.

    `land` is a GeoJSON file of polygons, to draw in place of the bundled coastline.
    """
    suffix, rings = _check_format(path, type(result)), None if land is None else read_land(land)
    with replacing(path) as scratch:
        match result, suffix:
            case Prediction() as prediction, ".geojson":
                scratch.write_text(json.dumps(to_geojson(prediction)), encoding="utf-8")
            case Prediction() as prediction, ".html":
                scratch.write_text(forecast_page(prediction, rings), encoding="utf-8")
            case Evaluation() as evaluation, ".html":
                scratch.write_text(evaluation_page(evaluation, rings), encoding="utf-8")
            case Inspection() as inspection, _:
                scratch.write_text(traffic_page(inspection, rings), encoding="utf-8")
            case _, ".parquet":
                _table(result).write_parquet(scratch)
            case _:
                _for_spreadsheets(_table(result)).write_csv(scratch, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")


def _table(result: Any) -> pl.DataFrame:
    return (
        result.table
        if isinstance(result, Prediction)
        else result.scores
        if isinstance(result, Evaluation)
        else result
    )


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """Digits that mean something, times in UTC, and no text that a spreadsheet would run as a formula."""
    return table.with_columns(
        pl.selectors.float().exclude("^(report_)?(lat|lon)$").round(3),
        pl.col("^(report_)?(lat|lon)$").round(6),
        pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"),
        pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"),
    )
