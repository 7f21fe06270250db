"""From nested JSON to flat records: one column for each innermost key, and envelopes opened."""

import functools
from collections import defaultdict
from typing import Any

import polars as pl

from wakecast.io.interpret.column_names import find_columns
from wakecast.io.layout import Hints

_SENTENCE_KEYS = {"nmea", "sentence", "sentences", "raw"}
_CACHED_TYPES = 64


def innermost(table: pl.DataFrame) -> list[pl.Series]:
    """Every column, with objects replaced by their keys."""
    columns = []
    for column in table:
        columns += innermost(column.struct.unnest()) if isinstance(column.dtype, pl.Struct) else [column]
    return columns


def flattened(columns: list[pl.Series]) -> dict[str, pl.Series]:
    """Where messages of several kinds have the same key, it is one column. Lists of records are left out."""
    leaves = defaultdict(list)
    for column in columns:
        dtype = column.dtype
        if not isinstance(dtype, pl.List):
            leaves[column.name].append(column)
        elif column.name == "coordinates" and dtype.inner.is_numeric():
            for place, axis in enumerate(("lon", "lat")):
                leaves[axis].append(column.list.get(place, null_on_oob=True))
        elif not dtype.inner.is_nested():
            # As text, sentences can still be read, and numbers are seen to be of the wrong type.
            items = column.cast(pl.List(pl.String)).list.join("\n")
            leaves[column.name].append("[" + items + "\n]")
    return {
        name: parts[0] if len(parts) == 1 else pl.select(pl.coalesce(parts)).to_series()
        for name, parts in leaves.items()
    }


def record_lists(columns: list[pl.Series], own_keys: list[str], hints: Hints) -> list[pl.Series]:
    """The lists, such as "features" or "msgs", that hold the reports. A report's own lists do not count."""
    lists = [
        column
        for column in columns
        if isinstance(column.dtype, pl.List) and isinstance(column.dtype.inner, pl.Struct)
    ]
    if not lists:
        return []
    own = find_columns(own_keys, hints).keys()
    inner = [_meanings(column.dtype, hints) for column in lists]
    if {"mmsi", "lat"} <= own:
        wanted = [{"mmsi", "lat"}, {"mmsi", "message"}]
    else:
        wanted = [{"lat"}, {"sentence"}, {"mmsi", "message"}]
    chosen = [column for column, has in zip(lists, inner, strict=True) if any(keys <= has for keys in wanted)]
    if chosen or "mmsi" in own or "class" in own_keys:
        return chosen
    # Keys that we do not know, which an error can then name.
    return [max(lists, key=lambda column: len(_meanings(column.dtype, hints)))]


def _meanings(dtype: Any, hints: Hints) -> set[str]:
    keys = _keys(dtype)
    meanings = set(find_columns(keys, hints))
    if "coordinates" in keys or "geometry" in meanings:
        meanings.add("lat")
    if "type" in keys and "mmsi" in keys:
        meanings.add("message")
    if _SENTENCE_KEYS & {key.lower() for key in keys}:
        meanings.add("sentence")
    return meanings


@functools.lru_cache(_CACHED_TYPES)
def _keys(dtype: Any) -> tuple[str, ...]:
    if isinstance(dtype, pl.List):
        return _keys(dtype.inner)
    if not isinstance(dtype, pl.Struct):
        return ()
    return tuple(key for field in dtype.fields for key in _keys(field.dtype) or (field.name,))
