"""The shape of a line of JSON, which is the type of each key, and one schema for many shapes."""

import functools
import json
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from wakecast.core.schema import FILLED
from wakecast.io.interpret.column_names import find_columns
from wakecast.io.layout import Hints

MAX_DEPTH = 20
TOO_DEEP = f"its JSON is nested more than {MAX_DEPTH} deep"

# The keys that lead to a value. None stands for the items of a list.
type KeyPath = tuple[str | None, ...]
type Shape = frozenset[tuple[KeyPath, type]]

_SCALARS = {int: pl.Float64, float: pl.Float64, str: pl.String, bool: pl.Boolean}
# These are never objects or lists, however many lines say so.
_MEASURES = {"time", "lat", "lon", "sog", "cog", "heading"}
_CACHED_SHAPES = 1024
_LONGEST_CACHED_SHAPE = 2**12


def shape_of(text: str) -> Shape | None:
    """The type at each path in an object. None if it is no object, or too deep."""
    return _cached_shape(text) if len(text) < _LONGEST_CACHED_SHAPE else _shape(text)


def _shape(text: str) -> Shape | None:
    try:
        value = json.loads(text)
        return frozenset(_types(value, ())) if isinstance(value, dict) else None
    except ValueError, RecursionError:
        return None


_cached_shape = functools.lru_cache(_CACHED_SHAPES)(_shape)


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


def schema_of(line_counts: Counter[Shape]) -> dict[str, Any]:
    """Each line has a vote on the type of each of its keys."""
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
            inner = fields(path)
            return pl.Struct(inner) if inner else None
        if kind is list:
            item = dtype((*path, None)) if (*path, None) in votes else None
            return None if item is None else pl.List(item)
        # Messages have many flags. They say nothing that we use, and take time to read.
        return None if kind is bool and path[-1] not in ("scaled", FILLED) else _SCALARS[kind]

    return fields(())


def _settled(path: KeyPath, votes: dict[type, int]) -> type:
    """One type for a key that has several. Text can hold any value, and a wrong one is found there later."""
    if len(votes) == 1:
        return next(iter(votes))
    if votes.keys() <= {int, float}:
        return float
    nested = max((dict, list), key=lambda kind: votes.get(kind, 0))
    is_mostly_nested = votes.get(nested, 0) >= sum(votes.values()) / 2
    # The items of a list have one vote to a line, whatever their number.
    if path[-1] is None:
        return nested if nested in votes else str
    is_measure = path[-1].lower() == "mmsi" or _MEASURES & find_columns([path[-1]], Hints()).keys()
    return nested if is_mostly_nested and not is_measure else str
