"""Prepared tracks: plain Parquet, with a version and the rules of cleaning in its metadata.

wakecast reads from them the reports as they were heard, so that they give the same forecasts as raw reports:

- A derived speed or course is marked, and is read as missing.
- A resampled row already knows the report after it. So it also carries the last real report at or before
  its time, and that is read in place of the interpolated values.
- A row that `fill` made is marked, and is skipped.
- The rows are ships only. The reports of distress beacons, and own ship, are in the metadata.
"""

import base64
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from wakecast.core.errors import InputError
from wakecast.core.schema import FILLED
from wakecast.io.formats.parquet_sink import sink_parquet
from wakecast.io.layout import Layout
from wakecast.io.signals import Signals, beacon_reports

VERSION = 4
# Earlier releases can read a file with no filled rows, and must refuse one that has some.
_UNFILLED_VERSION = 3
VERSION_KEY = "wakecast.tracks.version"
CLEANING_KEY = "wakecast.tracks.cleaning"
SIGNALS_KEY = "wakecast.tracks.signals"

REAL = "report_"
INTERPOLATED = ("time", "lat", "lon", "sog", "cog", "heading")
# Columns that mark rows:
STRAY = "stray"
DERIVED = {"sog": "sog_derived", "cog": "cog_derived"}
LOOKED_AHEAD = "looked_ahead"

_MOST_VERSION_DIGITS = 8


def write_tracks(
    tables: Iterable[pl.DataFrame],
    schema: pl.Schema,
    cleaning: Mapping[str, object],
    signals: Signals,
    path: Path,
) -> None:
    """Write tables one after another, holding few at a time."""
    version = VERSION if FILLED in schema else _UNFILLED_VERSION
    metadata = {VERSION_KEY: str(version), CLEANING_KEY: json.dumps(cleaning), SIGNALS_KEY: _as_text(signals)}
    with path.open("wb") as file:
        sink_parquet(tables, schema, file, compression="lz4", metadata=metadata)


def _as_text(signals: Signals) -> str:
    """As a Parquet file of their own, the beacons' reports keep their types and take few bytes."""
    beacons = io.BytesIO()
    signals.beacons.write_parquet(beacons)
    packed = base64.b64encode(beacons.getvalue()).decode() if len(signals.beacons) else None
    return json.dumps({"beacons": packed, "own_ships": sorted(signals.own_ships)})


def restore_signals(metadata: Mapping[str, str], layout: Layout) -> None:
    """Formats 1 and 2 did not keep them."""
    if SIGNALS_KEY not in metadata:
        return
    try:
        stored = json.loads(metadata[SIGNALS_KEY])
        layout.own_ships |= set(map(int, stored["own_ships"]))
        if stored["beacons"]:
            layout.beacons.append(beacon_reports([pl.read_parquet(base64.b64decode(stored["beacons"]))]))
    except ValueError, TypeError, KeyError, RecursionError, pl.exceptions.PolarsError:
        raise InputError(f"its metadata {SIGNALS_KEY} is damaged") from None


def check_version(metadata: Mapping[str, str]) -> bool:
    """Whether a Parquet file holds prepared tracks that this release can read."""
    version = metadata.get(VERSION_KEY)
    if version is None:
        return False
    if not (version.isdecimal() and len(version) <= _MOST_VERSION_DIGITS and int(version) <= VERSION):
        shown = version[:_MOST_VERSION_DIGITS]
        raise InputError(
            f"it is from a newer wakecast (tracks format {shown}, and this one reads up to {VERSION})"
        )
    return True


def cleaning_of(layout: Layout) -> dict[str, Any] | None:
    """The rules that a table was prepared with. Format 1 did not keep them."""
    text = (layout.prepared or {}).get(CLEANING_KEY)
    if text is None:
        return None
    try:
        rules = json.loads(text)
        return {
            "max_gap_s": float(rules["max_gap_s"]),
            "max_speed_kn": float(rules["max_speed_kn"]),
            "fit_gap": bool(rules["fit_gap"]),
        }
    except ValueError, TypeError, KeyError, RecursionError:
        raise InputError(f"cannot read {layout.source}: its metadata {CLEANING_KEY} is damaged") from None


def has_looked_ahead(layout: Layout) -> bool:
    return LOOKED_AHEAD in (layout.prepared or {})


def has_marks(header: Iterable[str]) -> bool:
    """Whether a table with these columns may be a copy of prepared tracks."""
    return not {STRAY, LOOKED_AHEAD, REAL + "time"}.isdisjoint(header)


def real_reports(table: pl.LazyFrame, layout: Layout) -> pl.LazyFrame:
    """For tracks, the reports behind them; any other table as it is."""
    names = set(table.collect_schema().names())
    if LOOKED_AHEAD in names:
        layout.prepared = {**(layout.prepared or {}), LOOKED_AHEAD: "true"}
        table = table.drop(LOOKED_AHEAD)
    if {"mmsi", "time", REAL + "time", REAL + "lat", REAL + "lon"} <= names:
        layout.assume("the tracks are resampled, so the real reports behind them are read")
        return _without_interpolation(table, names)
    if {STRAY, *DERIVED, *DERIVED.values()} <= names:
        reported = [pl.when(~pl.col(mark)).then(name).alias(name) for name, mark in DERIVED.items()]
        return table.with_columns(reported).drop(STRAY, *DERIVED.values())
    return table


def _without_interpolation(table: pl.LazyFrame, names: set[str]) -> pl.LazyFrame:
    real = {name: pl.col(REAL + name) for name in INTERPOLATED if REAL + name in names}
    changes = [pl.col(name).ne_missing(pl.col(name).shift()) for name in ("mmsi", "time", "lat")]
    return table.with_columns(**real).drop(REAL + name for name in real).filter(pl.any_horizontal(changes))
