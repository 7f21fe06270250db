"""A paper's network at its small size or at the paper's own, in either frame."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from wakecast.forecasters.architecture import CUSTOM, DEFAULT, PAPER, SMALL
from wakecast.forecasters.papers.shared.settings import SequenceSettings

_SIZE_SETTINGS = ("hidden", "width", "layers", "encoded", "channels", "blocks", "embedding", "neighbours")


def dimensions_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in _SIZE_SETTINGS if name in settings}


def dimensions_of(settings: Any, paper: Mapping[str, Any]) -> dict[str, Any]:
    """Any setting of a user's own network may change its size."""
    if paper:
        return dimensions_in(vars(settings))
    shared = {field.name for field in dataclasses.fields(SequenceSettings)} - set(_SIZE_SETTINGS)
    return {name: value for name, value in vars(settings).items() if name not in shared}


def at_size(
    size: object, defaults: Mapping[str, Any], small: Any, paper: Mapping[str, Any]
) -> dict[str, Any]:
    """A frame's default settings, at the size that was asked for."""
    if size == SMALL:
        return {**defaults, **dimensions_in(vars(small))}
    # The ship frame's rate suits the small size. A wider network gets a rate that much lower.
    widening = max(paper.get("hidden", small.hidden) / small.hidden, 1)
    return {"learning_rate": small.learning_rate / widening, **defaults, **dimensions_in(paper)}


def size_of(settings: Any, paper: Mapping[str, Any]) -> str:
    """Told from the settings themselves, so it is right for a stored model too."""
    own = dimensions_of(settings, paper)
    small = dimensions_of(type(settings)(), paper)
    if not paper:
        return DEFAULT if own == small else CUSTOM
    if own == small | dimensions_in(paper):
        return PAPER
    return SMALL if own == small else CUSTOM
