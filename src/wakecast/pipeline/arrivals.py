"""The table of arrivals: which ships will reach which places, and when."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakecast.arriving.asking import MAX_WITHIN_S, Traffic
from wakecast.arriving.estimates import Estimates
from wakecast.arriving.model import ArrivalModel
from wakecast.core.arrays import Floats
from wakecast.core.clock import Duration, duration_s, spell_duration
from wakecast.core.errors import SettingError
from wakecast.core.schema import TIME, numbers
from wakecast.core.timing import Timing
from wakecast.leaving.model import LeavingModel
from wakecast.memory.passages import Passages
from wakecast.pipeline.tables import with_blanks, with_twins
from wakecast.places.finding import places_of
from wakecast.places.place import Place
from wakecast.places.reading import require_near_traffic
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

LEAST_PROBABILITY = 0.01

_OF_THE_SHIP = ("lat", "lon", "vessel_type", "length", "destination", "eta", "draught")


def parse_within_s(within: Duration) -> float:
    within_s = duration_s(within, "within")
    if within_s > MAX_WITHIN_S:
        raise SettingError(
            f"within must be at most {spell_duration(MAX_WITHIN_S)}, not {spell_duration(within_s)}"
        )
    return within_s


def check_probability(min_probability: float) -> None:
    if not (isinstance(min_probability, int | float) and 0 <= min_probability <= 1):
        raise SettingError(f"min_probability must be a number from 0 to 1, not {min_probability!r}")


def traffic_of(predictor: Predictor) -> Traffic:
    """Arrivals always use route memory and leaving, also where the model's forecasts do not."""
    builder = predictor.builder
    memories = list(builder.memories)
    if builder.recent is None:
        memories.append(Passages.from_tracks(builder.tracks, Timing().horizon_s))
    return Traffic(builder.tracks, memories, predictor.model.leaving or LeavingModel.base())


def places_for(predictor: Predictor, given: Sequence[Place] | None, cutoff_s: float) -> Sequence[Place]:
    """The user's places, checked against the traffic; or else those that the traffic shows."""
    tracks = predictor.builder.tracks
    if given is None:
        return places_of(tracks, predictor.builder.memories, cutoff_s)
    require_near_traffic(given, numbers(tracks.reports, "lat"), numbers(tracks.reports, "lon"))
    return given


def estimate_arrivals(
    predictor: Predictor, cases: Cases, places: Sequence[Place], within_s: float, min_probability: float
) -> Estimates:
    model = predictor.model.arriving or ArrivalModel.base()
    return model.estimate(traffic_of(predictor), cases, places, within_s, min_probability)


def arrival_table(
    predictor: Predictor,
    cases: Cases,
    places: Sequence[Place],
    within_s: float,
    min_probability: float = LEAST_PROBABILITY,
) -> pl.DataFrame:
    """A row for each ship and place that it may reach or is in, sorted by time."""
    found = estimate_arrivals(predictor, cases, places, within_s, min_probability)
    tracks = predictor.builder.tracks
    issued_s = tracks.time_s[cases.row[found.case]]
    cutoff_s = cases.cutoff_s[found.case]

    def arriving_at(lead_s: Floats) -> pl.Series:
        return _times(np.where(found.is_there, cutoff_s, np.maximum(issued_s + lead_s, cutoff_s)))

    will_leave_s = np.where(found.probability >= 0.5, found.median_s, np.inf)
    until_leaving_s = np.where(found.is_there, will_leave_s, found.median_s + found.stay_s)
    leaves_s = np.maximum(issued_s + until_leaving_s, cutoff_s)
    ships = with_blanks(with_twins(tracks.reports[cases.row], cases.cutoff_s), ("name", *_OF_THE_SHIP))
    table = ships[found.case].select(
        "mmsi",
        "name",
        pl.Series("place", [place.name for place in places], pl.String).gather(found.place),
        pl.Series("probability", np.where(found.is_there, 1.0, found.probability)),
        arriving_at(found.median_s).alias("time"),
        arriving_at(found.earliest_s).alias("earliest"),
        arriving_at(found.latest_s).alias("latest"),
        pl.Series("distance_m", np.where(found.is_there, 0.0, found.route_m).round()),
        _times(leaves_s).alias("leaves"),
        pl.Series("inside", found.is_there),
        pl.col("time").alias("issued"),
        *_OF_THE_SHIP,
        "twin",
    )
    return table.sort("time", maintain_order=True)


def _times(unix_s: Floats) -> pl.Series:
    """In whole seconds, and null where infinite."""
    return (pl.Series(np.round(unix_s)).cast(pl.Int64, strict=False) * 1_000_000).cast(TIME)
