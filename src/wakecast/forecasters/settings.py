"""Checks a forecaster's settings, whether they come from Python, the command line or a file."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, TypeVar

from wakecast.core.errors import SettingError, require_choice

Value = TypeVar("Value")

_FLAGS = {"true": True, "false": False}


def bounded(default: Value, least: float, most: float, tune: tuple[float, float] | None = None) -> Value:
    """A dataclass field for a number that must lie in a range. `tune` is the part of it worth searching."""
    return dataclasses.field(default=default, metadata={"range": (least, most), "tune": tune})


def one_of(default: str, *others: str) -> str:
    """A dataclass field for one of a few names."""
    return dataclasses.field(default=default, metadata={"choices": (default, *others)})


def parse_settings(kind: type[Any], given: Mapping[str, object]) -> Any:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    for name in given:
        require_choice("setting", name, fields)
    return kind(**{name: _parse(fields[name], str(value).strip()) for name, value in given.items()})


def _parse(field: dataclasses.Field[Any], text: str) -> object:
    if isinstance(field.default, bool):
        require_choice(field.name, text.lower(), _FLAGS)
        return _FLAGS[text.lower()]
    if "choices" in field.metadata:
        require_choice(field.name, text, field.metadata["choices"])
        return text
    if isinstance(field.default, str):
        return text
    least, most = field.metadata.get("range", (-math.inf, math.inf))
    number = int if isinstance(field.default, int) else float
    try:
        if least <= number(text) <= most:
            return number(text)
    except ValueError:
        pass
    kind = "a whole number" if number is int else "a number"
    raise SettingError(f"{field.name} must be {kind} from {least:g} to {most:g}, not {text!r}")
