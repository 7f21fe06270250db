"""AIS-catcher's and aisstream.io's JSON, a message at a time, so that one bad line costs no other."""

from __future__ import annotations

import datetime as dt
import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import polars as pl

from wakecast.core.schema import TIME

_NUMBERS = (
    "message",
    "mmsi",
    "lat",
    "lon",
    "sog",
    "cog",
    "heading",
    "status",
    "vessel_type",
    "bow",
    "stern",
    "port",
    "starboard",
)
# Each protocol's keys for `_NUMBERS`.
_AIS_CATCHER = (
    "type",
    "mmsi",
    "lat",
    "lon",
    "speed",
    "course",
    "heading",
    "status",
    "shiptype",
    "to_bow",
    "to_stern",
    "to_port",
    "to_starboard",
)
_AISSTREAM = (
    "MessageID",
    "UserID",
    "Latitude",
    "Longitude",
    "Sog",
    "Cog",
    "TrueHeading",
    "NavigationalStatus",
    "ShipType",
    "A",
    "B",
    "C",
    "D",
)
_LONGEST_NAME, _LATEST_S = 40, 2**33


def decode_json(lines: Iterable[bytes], arrival_s: float, faults: Counter[str]) -> pl.DataFrame:
    """A raw table, as from the NMEA decoder. A message with no time of its own gets `arrival_s`."""
    rows = []
    for line in lines:
        try:
            record = json.loads(line)
            rows += [_row(message, arrival_s) for message in record.get("msgs", [record])]
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
            faults["malformed JSON"] += 1
    schema = dict.fromkeys((*_NUMBERS, "time"), pl.Float64) | {"name": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row").with_columns(
        pl.col("message", "mmsi").cast(pl.Int64), (pl.col("time") * 1e6).round().cast(pl.Int64).cast(TIME)
    )


def _row(message: dict[str, Any], arrival_s: float) -> tuple[object, ...]:
    if about := message.get("MetaData"):
        body = message["Message"][message["MessageType"]]
        body = body | body.get("ReportA", {}) | body.get("ReportB", {})
        body = {"ShipType": body.get("Type")} | body | body.get("Dimension", {})
        numbers, name = [body.get(key) for key in _AISSTREAM], body.get("Name") or about.get("ShipName")
        time_s = _utc_s(about["time_utc"].removesuffix(" UTC")) if "time_utc" in about else arrival_s
    else:
        numbers, name = [message.get(key) for key in _AIS_CATCHER], message.get("shipname")
        stamp = message.get("rxtime")
        time_s = (
            message.get("toa")
            or message.get("rxuxtime")
            or (_utc_s(f"{stamp[:8]}T{stamp[8:]}") if stamp else arrival_s)
        )
    if not (
        1 <= float(numbers[0]) <= 27 and 0 <= float(numbers[1]) < 2**30 and 0 < float(time_s) < _LATEST_S
    ):
        raise ValueError
    finite = [
        None if number is None or not math.isfinite(float(number)) else float(number) for number in numbers
    ]
    # Half a surrogate pair is valid in JSON, and in no table.
    return *finite, float(time_s), name[:_LONGEST_NAME].encode(errors="replace").decode() if name else None


def _utc_s(text: str) -> float:
    moment = dt.datetime.fromisoformat(text.replace(" +", "+"))
    return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()
