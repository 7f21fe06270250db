"""Tells wakecast's own results from reports. A forecast has ships, times and positions too."""

from collections.abc import Iterable

from wakecast.core.errors import InputError

# Columns that no table of reports has together.
_MARKS = (
    ("arrivals", {"place", "probability", "earliest", "latest"}),
    ("forecasts", {"issued", "twin"}),
    ("forecasts", {"issued", "major_m"}),
    ("forecasts", {"mmsi", "issued", "time", "lat", "lon"}),
    ("locations", {"major_m", "heard", "unheard_s"}),
    ("alerts", {"opened", "closed", "reason"}),
    ("passes", {"mmsi_a", "mmsi_b", "clearance_m", "rank"}),
    ("encounters", {"mmsi_a", "mmsi_b", "closest_m"}),
    ("places", {"kind", "visits", "usual_stay_min"}),
    ("scores", {"model", "cases", "error_m"}),
    ("errors by case", {"model", "case", "ade_m", "fde_m"}),
    ("losses", {"epoch", "training_loss", "validation_score"}),
    ("summaries of ships", {"mmsi", "first_heard", "last_heard", "reports"}),
    ("an empty result", {"features", "wakecast"}),
)


class OwnOutputError(InputError):
    """The table is one of wakecast's results."""


def own_output_kind(header: Iterable[str]) -> str | None:
    """What a table with these columns holds, if wakecast made it."""
    names = {name.strip().lower() for name in header}
    return next((kind for kind, marks in _MARKS if marks <= names), None)


def refuse_own_output(header: Iterable[str]) -> None:
    if kind := own_output_kind(header):
        raise OwnOutputError(f"it holds {kind} that wakecast made, not reports from ships")
