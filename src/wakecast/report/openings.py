"""The sentences with which a page opens: its conclusion, and what it was made from."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from wakecast.pipeline.prediction import Prediction
from wakecast.tracks.inspecting import Inspection
from wakecast.tracks.tracks import Tracks

_MAX_NAMED_FILES = 3
_LIKELY = 0.5


def say_input(tracks: Tracks) -> str:
    names = tracks.sources
    if not names:
        return "reports that were given as a table"
    if len(names) > _MAX_NAMED_FILES:
        return f"{len(names):,} files, from {names[0]} to {names[-1]}"
    return ", ".join(names)


def say_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say_kinds(titles: Iterable[str]) -> str:
    """Such as "Gone silent: 3. Position jump: 1.", the commonest first."""
    return " ".join(f"{title}: {count:,}." for title, count in Counter(titles).most_common())


def forecast_conclusion(prediction: Prediction) -> str:
    ships = prediction.ships
    if ships.is_empty():
        return "No ship has a recent report."
    stopped = ships.filter("stopped")
    leaving = len(stopped.filter(pl.col("leave_probability") >= _LIKELY))
    ship_count = ships["mmsi"].n_unique()
    subject = say_count(ship_count, "ship")
    if len(ships) > ship_count:
        subject = f"{len(ships):,} forecasts of {subject}"
    text = f"{subject}: {len(ships) - len(stopped):,} under way, {len(stopped):,} stopped"
    return f"{text}, of which {leaving:,} will probably leave." if leaving else f"{text}."


def traffic_conclusion(inspection: Inspection) -> str:
    tracks = inspection.tracks
    usable = int(np.count_nonzero(~tracks.stray))
    ships = say_count(tracks.table["mmsi"].n_unique(), "ship")
    return f"{usable:,} of {say_count(len(inspection.reports), 'report')} can be used, from {ships}."
