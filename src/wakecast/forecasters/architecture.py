"""What a trained network is like, so that a table can say what ran under a model's name."""

from collections.abc import Mapping
from typing import NamedTuple

SMALL = "small"
PAPER = "paper"
DEFAULT = "default"  # of a user's own network, which has no paper
CUSTOM = "custom"


class Architecture(NamedTuple):
    frame: str  # ship, or paper
    size: str | None  # one of the above, or None where the model's name says enough
    parameters: int
    dimensions: Mapping[str, object]  # the settings that decide the size
