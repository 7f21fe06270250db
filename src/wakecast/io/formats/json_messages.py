"""JSON: aisstream.io, AIS-catcher, GeoJSON points, or any records; one per line, in a row, or in a list."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.formats.raw import RawTable, report_columns
from wakecast.io.formats.text import check_lines
from wakecast.io.layout import Hints, Layout

MAX_DOCUMENT_BYTES, MAX_DEPTH = 256 * 2**20, 20

_BLOCK_BYTES = 2**26
# Python writes these, though JSON has no such numbers.
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity')
# aisstream.io's short keys. Its Timestamp is only the second of the minute.
_AISSTREAM = {
    "Type": "ShipType",
    "A": "to_bow",
    "B": "to_stern",
    "C": "to_port",
    "D": "to_starboard",
    "Timestamp": "second",
}
_AISSTREAM |= {"ShipName": "Name", "MessageType": "kind"}


def read_json(path: Path, sample: str, hints: Hints, layout: Layout) -> RawTable:
    by_line = re.match(r"\s*\{.*\}[ \r]*\n\s*\{", sample) is not None
    layout.format = "JSON lines" if by_line else "JSON"

    def batches(layout: Layout) -> Iterator[pl.DataFrame]:
        for records in _lines(path, layout) if by_line else [_document(path)]:
            table = _flattened(records)
            yield report_columns(table.lazy(), hints, layout).collect()

    return RawTable(batches(layout), lambda: pl.concat(batches(Layout("")), how="diagonal_relaxed").lazy())


def _lines(path: Path, layout: Layout) -> Iterator[pl.DataFrame]:
    check_lines(path)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            lines = (
                pl.Series([block.decode("utf-8-sig", "replace")]).str.split("\n").explode().str.strip_chars()
            )
            # A log that was cut off ends in half a message.
            whole = lines.str.starts_with("{") & (
                lines.str.count_matches("{", literal=True) == lines.str.count_matches("}", literal=True)
            )
            layout.skipped["broken line"] += int((~whole & (lines != "")).sum())
            if whole.any():
                yield _parsed(lines.filter(whole).str.join("\n").item().encode(), pl.read_ndjson)


def _document(path: Path) -> pl.DataFrame:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"JSON of over {MAX_DOCUMENT_BYTES >> 20} MiB must have one message on each line")
    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    if text.startswith(b"{"):
        text = b"[%b]" % re.sub(rb"\}\s*\n\s*\{", b"},{", text)
    return _parsed(text, pl.read_json)


def _parsed(text: bytes, parse: Callable[..., pl.DataFrame]) -> pl.DataFrame:
    if b"NaN" in text or b"Infinity" in text:
        text = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", text)
    try:
        return parse(_shallow(text), infer_schema_length=None)
    except pl.exceptions.ComputeError as error:
        raise InputError(
            f"it is not valid JSON: {first_line(error).replace('InternalError(TapeError)', 'see')}"
        ) from None


def _shallow(text: bytes) -> io.BytesIO:
    """Brackets in strings do not count: a ship's name may hold them."""
    marks = np.frombuffer(
        text.replace(b'\\"', b"").translate(None, bytes(set(range(256)) - set(b'"[]{}'))), np.uint8
    )
    brackets = marks[(np.cumsum(marks == ord('"'), dtype=np.uint8) % 2 == 0) & (marks != ord('"'))]
    if (
        np.cumsum(np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1)), dtype=np.int32).max(
            initial=0
        )
        > MAX_DEPTH
    ):
        raise InputError(f"its JSON is nested more than {MAX_DEPTH} deep")
    return io.BytesIO(text)


def _flattened(records: pl.DataFrame) -> pl.DataFrame:
    """One column per innermost key. Where messages of several kinds have the same key, it is one column."""
    # Records may come wrapped in an envelope, such as "features" or "msgs".
    for name, dtype in records.schema.items():
        if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
            return _flattened(records[name].explode().struct.unnest())
    leaves: dict[str, list[pl.Series]] = {}
    for column in _leaves(records):
        leaves.setdefault(
            (_AISSTREAM if "MetaData" in records.columns else {}).get(column.name, column.name), []
        ).append(column)
    table = pl.select(pl.coalesce(parts).alias(name) for name, parts in leaves.items())
    if "type" in table.columns and table["type"].dtype.is_integer() and table["type"].is_between(0, 27).all():
        table = table.rename({"type": "message type"})
    # AIS-catcher stamps each message with whichever of these it has.
    if stamps := [name for name in ("toa", "rxuxtime", "rxtime") if name in table.columns]:
        table = table.with_columns(pl.coalesce(pl.col(stamps).cast(pl.String)).alias(stamps[0])).drop(
            stamps[1:]
        )
    return table


def _leaves(records: pl.DataFrame) -> Iterator[pl.Series]:
    for column in records:
        if isinstance(column.dtype, pl.Struct):
            yield from _leaves(column.struct.unnest())
        elif column.name == "coordinates" and column.dtype in (pl.List(pl.Float64), pl.List(pl.Int64)):
            yield from (
                column.list.get(place, null_on_oob=True).alias(name)
                for place, name in enumerate(("lon", "lat"))
            )
        elif not column.dtype.is_nested():
            yield column
