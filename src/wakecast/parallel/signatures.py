"""The compiled functions that a command needs, and the types of their arguments.

`scripts/make_signatures.py` records them. They only let compiling start early, so a stale one does no harm.
"""

import json
from importlib import resources
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np

SIGNATURES_FILE = resources.files("wakecast") / "data" / "signatures.json"

# A number is "float64", and an array with two axes "float64[][]". A named tuple is its class and its fields.
type Spelling = str | list[Any]


def full_name(thing: Any) -> str:
    """Of a function or a class, in the form that `resolve_name` takes."""
    return f"{thing.__module__}:{thing.__qualname__}"


def signatures_for(command: str) -> dict[str, list[Spelling]]:
    """By each function's full name, in the order in which the command first calls them."""
    recorded = json.loads(SIGNATURES_FILE.read_text(encoding="utf-8"))
    return {name: recorded["arguments"][name] for name in recorded["commands"][command]}


def spell(argument: Any) -> Spelling:
    """A Numba type, as JSON can hold it."""
    if hasattr(argument, "instance_class"):
        return [full_name(argument.instance_class), *map(spell, argument.types)]
    if isinstance(argument, numba.types.Array):
        return str(argument.dtype) + "[]" * argument.ndim
    return str(argument)


def numba_type(spelling: Spelling) -> Any:
    """The reverse of `spell`. Arrays are contiguous and can be written to."""
    if isinstance(spelling, list):
        kind, *fields = spelling
        field_types = tuple(map(numba_type, fields))
        return numba.types.BaseTuple.from_types(field_types, resolve_name(kind))  # type: ignore[no-untyped-call]
    number = numba.from_dtype(np.dtype(spelling.rstrip("[]")))
    axes = spelling.count("[]")
    return numba.types.Array(number, axes, "C") if axes else number
