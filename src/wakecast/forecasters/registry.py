"""The forecasters by name. Each is imported when it is first used, since some need torch."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from wakecast.core.errors import require_choice
from wakecast.forecasters.settings import parse_settings

if TYPE_CHECKING:
    from wakecast.core.forecaster import Forecaster
    from wakecast.core.timing import Timing

DEFAULT, BASELINE = "wake", "dead-reckoning"
COMPARED_BY_DEFAULT = (DEFAULT, "routes", "kalman", BASELINE)


class Entry(NamedTuple):
    location: str
    summary: str


_ENTRIES = {
    DEFAULT: Entry("wake.forecaster:Wake", "Route memory, weighed by a neural network. The default."),
    "routes": Entry("routes:Routes", "The mean of the nearest past passages."),
    "kalman": Entry("kalman:Kalman", "A constant-velocity Kalman filter."),
    BASELINE: Entry("dead_reckoning:DeadReckoning", "Holds the reported speed and course."),
}


def models() -> dict[str, str]:
    """The name of every model, with a line about it."""
    return {name: entry.summary for name, entry in _ENTRIES.items()}


def kind_of(name: str) -> type[Forecaster]:
    require_choice("model", name, _ENTRIES)
    return pkgutil.resolve_name(f"wakecast.forecasters.{_ENTRIES[name].location}")


def create(name: str, timing: Timing, settings: Mapping[str, object]) -> Forecaster:
    kind = kind_of(name)
    return kind(timing, parse_settings(kind.Settings, settings))
