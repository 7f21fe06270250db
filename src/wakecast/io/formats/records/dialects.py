"""What the keys and units of aisstream.io, AIS-catcher, gpsd, AISHub and pyais mean."""

import polars as pl

from wakecast.core.schema import TIME
from wakecast.io.interpret.codes import LAST_MESSAGE, LONG_RANGE_MESSAGE

MESSAGE_TYPE = "message type"

_SIDES = {"A": "to_bow", "B": "to_stern", "C": "to_port", "D": "to_starboard"}
_ETA_PARTS = {part: f"eta_{part}" for part in ("month", "day", "hour", "minute")}
# aisstream.io's Timestamp is only the second of the minute.
_AISSTREAM = _SIDES | {
    **{part.title(): name for part, name in _ETA_PARTS.items()},
    "Type": "ShipType",
    "Timestamp": "second",
    "ShipName": "Name",
    "MessageType": "message name",
}
_AISHUB = _SIDES | {"TYPE": "SHIPTYPE"}
# AIS-catcher stamps each message with whichever of these it has.
_STAMPS = ("toa", "rxuxtime", "rxtime")
_UTC_FORMATS = {"time_utc": "%Y-%m-%d %H:%M:%S%.f +0000 UTC", "rxtime": "%Y%m%d%H%M%S"}

# gpsd's raw units to one of ours: in most messages, and in the long-range one.
_RAW_UNITS = {
    "lat": (600_000, 600),
    "lon": (600_000, 600),
    "speed": (10, 1),
    "course": (10, 1),
    "draught": (10, 10),
}
_GPSD_OWN_CLASSES = ("TPV", "SKY", "GST", "ATT", "IMU", "TOFF", "PPS", "POLL", "OSC", "RAW")


def is_own_position(records: pl.DataFrame) -> bool:
    """gpsd mixes its own receiver's fixes with the ships that it hears."""
    return "class" in records.columns and records["class"].cast(pl.String).is_in(_GPSD_OWN_CLASSES).any()


def in_plain_terms(records: pl.DataFrame) -> pl.DataFrame:
    """Flat records, with names that say what they mean and with the usual units."""
    columns = records.to_dict()
    if "MessageType" in columns and "UserID" in columns:
        _rename(columns, _AISSTREAM)
        # The metadata repeats the position, or gives the last one known.
        _rename(columns, {"latitude": "Latitude", "longitude": "Longitude"})
    elif "NAVSTAT" in columns:
        _rename(columns, _AISHUB)
    elif "destination" in columns and "msg_type" in columns:
        _rename(columns, _ETA_PARTS)
    for key in ("type", "MessageID"):
        if key in columns and holds_message_types(columns[key]):
            columns[MESSAGE_TYPE] = columns.pop(key).cast(pl.Float64, strict=False)
    if "scaled" in columns:
        _scale(columns)
    _merge_stamps(columns)
    return pl.DataFrame(columns)


def _rename(columns: dict[str, pl.Series], names: dict[str, str]) -> None:
    """Where the new name is taken, the old column fills its gaps."""
    for old, new in names.items():
        if old not in columns:
            continue
        column = columns.pop(old)
        if new not in columns:
            columns[new] = column
        elif columns[new].has_nulls():
            columns[new] = pl.select(pl.coalesce(columns[new], column)).to_series()


def holds_message_types(types: pl.Series) -> bool:
    """Such a key may also hold a serial number, or the type of ship, which is 0 or from 20 to 99."""
    numbers = types.cast(pl.Float64, strict=False).to_numpy()
    is_message = (numbers >= 1) & (numbers <= LAST_MESSAGE)
    return bool(is_message.any() and is_message.sum() >= (numbers > LAST_MESSAGE).sum())


def _scale(columns: dict[str, pl.Series]) -> None:
    """gpsd says in each record whether its numbers are still AIS's integers."""
    is_raw = columns["scaled"].cast(pl.String).fill_null("") == "false"
    has_raw = is_raw.any()
    is_long_range = pl.lit(columns.get(MESSAGE_TYPE)).eq_missing(LONG_RANGE_MESSAGE)
    for name, (usual, long_range) in _RAW_UNITS.items():
        if name not in columns:
            continue
        column = columns[name]
        if column.dtype == pl.String and name == "speed":
            # gpsd's words for "not available" and for 102.2 knots or more.
            column = column.replace({"nan": None, "fast": None})
        if has_raw:
            divisor = pl.when(is_long_range).then(long_range).otherwise(usual)
            scaled = column.cast(pl.Float64, strict=False) / divisor
            column = pl.select(pl.coalesce(pl.when(is_raw).then(scaled), column)).to_series()
        columns[name] = column


def _merge_stamps(columns: dict[str, pl.Series]) -> None:
    stamps = [name for name in _STAMPS if name in columns]
    if len(stamps) > 1:
        best, *others = (columns.pop(name) for name in stamps)
        if best.has_nulls():
            best = pl.select(pl.coalesce(_as_text(stamp) for stamp in (best, *others))).to_series()
        columns[stamps[0]] = best
    # A known format is far quicker to read than an unknown one.
    for name, form in _UTC_FORMATS.items():
        if name in columns and columns[name].dtype == pl.String:
            times = columns[name].str.to_datetime(form, time_unit="us", strict=False)
            if times.null_count() == columns[name].null_count():
                columns[name] = times.cast(TIME)


def _as_text(stamps: pl.Series) -> pl.Series:
    return stamps.cast(pl.String).str.strip_suffix(".0")
