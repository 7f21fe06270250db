"""Checks a forecaster's settings, whether they come from Python, the command line or a file."""

import contextlib
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from wakecast.core.errors import SettingError, require_choice

_FLAGS = {"true": True, "false": False}


def bounded[Value](
    default: Value, least: float, most: float, tune: tuple[float, float] | None = None
) -> Value:
    """A dataclass field for a number that must lie in a range. `tune` is the part of it worth searching."""
    return dataclasses.field(default=default, metadata={"range": (least, most), "tune": tune})


def one_of(default: str, *others: str) -> str:
    """A dataclass field for one of a few names."""
    return dataclasses.field(default=default, metadata={"choices": (default, *others)})


def parse_settings(kind: type[Any], given: Mapping[str, object]) -> Any:
    """Make the dataclass `kind` from values or their text. Each field's default tells its type."""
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
    return _parse_number(field, text)


def _parse_number(field: dataclasses.Field[Any], text: str) -> float:
    least, most = field.metadata.get("range", (-math.inf, math.inf))
    is_whole = isinstance(field.default, int)
    with contextlib.suppress(ValueError):
        number = int(text) if is_whole else float(text)
        if least <= number <= most:
            return number
    wanted = "a whole number" if is_whole else "a number"
    raise SettingError(f"{field.name} must be {wanted} from {least:g} to {most:g}, not {text!r}")
