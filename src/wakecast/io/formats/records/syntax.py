"""From JSON text to a nested table, so that one bad line costs no other.

Polars refuses a whole text for one broken line, and one odd value can change the type of a whole column.
So each line is first reduced to its shape, which is the line with its values blanked. A million lines have
few shapes, and those tell which lines are sound and what type each key has.
"""

from __future__ import annotations

import functools
import io
import json
import re
from collections import Counter, defaultdict
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from wakecast.core.errors import InputError, first_line
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.layout import Hints

MALFORMED = "malformed JSON"
MAX_DEPTH = 20
MAX_KEYS = 2000
TOO_DEEP = f"its JSON is nested more than {MAX_DEPTH} deep"

# The keys that lead to a value. None stands for the items of a list.
KeyPath: TypeAlias = tuple[str | None, ...]
Shape: TypeAlias = frozenset[tuple[KeyPath, type]]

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
_SCALARS = {int: pl.Float64, float: pl.Float64, str: pl.String, bool: pl.Boolean}
# These are never objects or lists, however many lines say so.
_MEASURES = {"time", "lat", "lon", "sog", "cog", "heading"}
_LONGEST_CACHED_SHAPE = 2**12


def parse_lines(lines: pl.Series, faults: Counter[str]) -> pl.DataFrame:
    """A row for each line that is a JSON object or list. The others are counted."""
    lines = _as_objects(lines)
    blanked = lines.to_frame("line").select(_blanked()).to_series()
    line_counts: Counter[Shape] = Counter()
    keys: set[tuple[KeyPath, type]] = set()
    broken = []
    has_nan = False
    for text, count in blanked.value_counts(sort=True).iter_rows():
        shape = _cached_shape(text) if len(text) < _LONGEST_CACHED_SHAPE else _shape(text)
        if shape is None or len(keys) + len(shape - keys) > MAX_KEYS:
            broken.append(text)
        else:
            keys |= shape
            line_counts[shape] += count
            has_nan |= "NaN" in text or "Infinity" in text
    sound = lines.filter(~blanked.is_in(broken)) if broken else lines
    schema = _schema(line_counts)
    table = _parsed(sound, schema, has_nan) if schema else pl.DataFrame()
    if lost := len(lines) - len(table):
        faults[MALFORMED] += lost
    return table


def parse_document(text: bytes) -> pl.DataFrame:
    """One value over many lines, or several objects one after another."""
    text = text.removeprefix(b"\xef\xbb\xbf").strip()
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


def _shape(text: str) -> Shape | None:
    """The type at each path in an object. None if it is no object, or too deep."""
    try:
        value = json.loads(text)
        return frozenset(_types(value, ())) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None


_cached_shape = functools.lru_cache(1024)(_shape)


def _types(value: Any, path: KeyPath) -> list[tuple[KeyPath, type]]:
    if len(path) > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    found = [] if value is None else [(path, type(value))]
    if isinstance(value, dict):
        for key, inner in value.items():
            # Half a surrogate pair is valid in JSON, and in no table.
            if key.isprintable():
                found += _types(inner, (*path, key))
    elif isinstance(value, list):
        # Blanked records are mostly alike.
        for inner in {repr(item): item for item in value}.values():
            found += _types(inner, (*path, None))
    return found


def _schema(line_counts: Counter[Shape]) -> dict[str, Any]:
    votes: dict[KeyPath, dict[type, int]] = defaultdict(dict)
    for shape, count in line_counts.items():
        for path, kind in shape:
            votes[path][kind] = votes[path].get(kind, 0) + count
    children = defaultdict(list)
    for path in sorted(votes.keys() - {()}, key=lambda path: path[-1] or ""):
        children[path[:-1]].append(path)

    def fields(path: KeyPath) -> dict[str, Any]:
        typed = {child[-1]: dtype(child) for child in children[path]}
        return {key: inner for key, inner in typed.items() if key is not None and inner is not None}

    def dtype(path: KeyPath) -> Any:
        kind = _settled(path, votes[path])
        if kind is dict:
            return pl.Struct(inner) if (inner := fields(path)) else None
        if kind is list:
            item = dtype((*path, None)) if (*path, None) in votes else None
            return None if item is None else pl.List(item)
        # Messages have many flags. They say nothing that we use, and take time to read.
        return None if kind is bool and path[-1] != "scaled" else _SCALARS[kind]

    return fields(())


def _settled(path: KeyPath, votes: dict[type, int]) -> type:
    """One type for a key that has several. Text can hold any value, and a wrong one is found there later."""
    if len(votes) == 1:
        return next(iter(votes))
    if votes.keys() <= {int, float}:
        return float
    nested = max((dict, list), key=lambda kind: votes.get(kind, 0))
    lead = 2 * votes.get(nested, 0) - sum(votes.values())
    # The items of a list have one vote to a line, whatever their number.
    if path[-1] is None:
        return nested if nested in votes else str
    is_measure = path[-1].lower() == "mmsi" or _MEASURES & find_columns([path[-1]], Hints()).keys()
    return nested if lead >= 0 and not is_measure else str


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
