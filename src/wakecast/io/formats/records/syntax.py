"""From JSON text to a nested table, so that one bad line costs no other.

Polars refuses a whole text for one broken line, and one odd value can change the type of a whole column.
So each line is first reduced to its shape, which is the line with its values blanked. A million lines have
few shapes, and those tell which lines are sound and what type each key has.
"""

import codecs
import functools
import io
import re
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.formats.records.shapes import MAX_DEPTH, TOO_DEEP, KeyPath, Shape, schema_of, shape_of

MALFORMED = "malformed JSON"
MAX_KEYS = 2000


_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE](?:-[0-9]+|\+?[0-9][0-9]?))?"
# A float would round these, so they are read as text.
_LONG_INTEGER = r"-?[1-9][0-9]{15,18}(?-u:\b)"
_BLANKS = {
    f'" *: *(?:{_STRING}|{_LONG_INTEGER})': '":""',
    f'" *: *{_NUMBER}': '":0',
    rf"\[ *{_STRING}(?: *, *{_STRING})* *\]": '[""]',
    rf"\[ *{_NUMBER}(?: *, *{_NUMBER})* *\]": "[0]",
}
# A bare list, and AISHub's `[{header}, [records]]`, each become an envelope.
_ENVELOPES = {
    r"(?s)^\[\s*(\{[^{}]+)\}\s*,\s*(\[.*\])\s*\]$": '${1},"all records":${2}}',
    r"(?s)^\[.*\]$": '{"all records":${0}}',
}
# Python writes these, though JSON has no such numbers.
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+"?)|NaN|-?Infinity')


def parse_lines(lines: pl.Series, faults: Counter[str]) -> pl.DataFrame:
    """A row for each line that is a JSON object or list. The others are counted."""
    lines = _as_objects(lines)
    blanked = lines.to_frame("line").select(_blanked()).to_series()
    line_counts: Counter[Shape] = Counter()
    keys: set[tuple[KeyPath, type]] = set()
    broken = []
    has_nan = False
    for text, count in blanked.value_counts(sort=True).iter_rows():
        shape = shape_of(text)
        if shape is None or len(keys) + len(shape - keys) > MAX_KEYS:
            broken.append(text)
        else:
            keys |= shape
            line_counts[shape] += count
            has_nan |= "NaN" in text or "Infinity" in text
    sound = lines.filter(~blanked.is_in(broken)) if broken else lines
    schema = schema_of(line_counts)
    table = _parsed(sound, schema, has_nan) if schema else pl.DataFrame()
    if lost := len(lines) - len(table):
        faults[MALFORMED] += lost
    return table


def parse_document(text: bytes) -> pl.DataFrame:
    """One value over many lines, or several objects one after another."""
    text = text.removeprefix(codecs.BOM_UTF8).strip()
    if re.match(rb"\[\s*\{[^{}]+\}\s*,\s*\[", text):
        text = _as_objects(pl.Series([text.decode(errors="replace")])).item().encode()
    if text.startswith(b"{"):
        text = b"[%b]" % re.sub(rb"\}\s*\n\s*\{", b"},{", text)
    if depth_of(text) > MAX_DEPTH:
        raise InputError(TOO_DEEP)
    try:
        return pl.read_json(io.BytesIO(_without_nan(text)), infer_schema_length=None)
    except pl.exceptions.ComputeError as error:
        cause = first_line(error).replace("InternalError(TapeError)", "see")
        raise InputError(f"it is not valid JSON: {cause}") from None


def depth_of(text: bytes) -> int:
    """Brackets in strings do not count: a ship's name may hold them."""
    other_bytes = bytes(set(range(256)) - set(b'"[]{}'))
    marks = np.frombuffer(text.replace(b'\\"', b"").translate(None, other_bytes), np.uint8)
    is_quote = marks == ord('"')
    in_string = np.cumsum(is_quote, dtype=np.uint8) % 2 == 1
    brackets = marks[~(in_string | is_quote)]
    steps = np.where(np.isin(brackets, list(b"[{")), np.int8(1), np.int8(-1))
    return int(np.cumsum(steps, dtype=np.int32).max(initial=0))


def _as_objects(lines: pl.Series) -> pl.Series:
    if lines.str.starts_with("[").any():
        for pattern, envelope in _ENVELOPES.items():
            lines = lines.str.replace(pattern, envelope)
    return lines


@functools.cache
def _blanked() -> pl.Expr:
    shape = pl.col("line")
    for pattern, blank in _BLANKS.items():
        shape = shape.str.replace_all(pattern, blank)
    return shape


def _parsed(lines: pl.Series, schema: dict[str, Any], has_nan: bool) -> pl.DataFrame:
    """A line that Python accepts and Polars does not, such as one with 1e999, is found by halving."""
    text = lines.str.join("\n").cast(pl.Binary).item()
    try:
        return pl.read_ndjson(_without_nan(text) if has_nan else text, schema=schema, ignore_errors=True)
    except pl.exceptions.ComputeError:
        if len(lines) == 1:
            return pl.DataFrame(schema=schema)
        half = len(lines) // 2
        return pl.concat([_parsed(part, schema, has_nan) for part in (lines[:half], lines[half:])])


def _without_nan(text: bytes) -> bytes:
    if b"NaN" in text or b"Infinity" in text:
        return _STRING_OR_NAN.sub(lambda found: found[1] or b"null", text)
    return text
