"""The scores of arrivals as tables of text."""

from typing import Any

import polars as pl

from wakecast.core.clock import say_duration
from wakecast.evaluation.arrival_cases import GROUPS_OF_SHIPS
from wakecast.evaluation.result import Evaluation
from wakecast.report.tables import Table, with_hidden_count

_PLACES_SHOWN = 20
# For each heading, how its cell is made from a row of scores.
_TIMES = {
    "arrivals": "{arrivals:,}",
    "answered": "{answered:.0%}",
    "error, min": "{error_min:.1f} ({median_min:.1f})",
    "straight, min": "{straight_error_min:.1f} ({straight_median_min:.1f})",
    "gain": "{gain:.2f}",
    "inside": "{coverage:.0%}",
    "window, min": "{window_min:.0f}",
}
_TIMES_AND_PRECISION = _TIMES | {"precision": "{precision:.2f}"}
_LEAVING = {
    "leavings": "{leavings:,}",
    "answered": "{leaves_answered:.0%}",
    "error, min": "{leaves_error_min:.1f} ({leaves_median_min:.1f})",
    "happened": "{leaves_happened:.0%}",
}
_RELIABILITY = {
    "probability": "{low:.0%} to {high:.0%}",
    "forecasts": "{forecasts:,}",
    "said": "{said:.0%}",
    "happened": "{happened:.0%}",
}
_NOTE_ON_TIMES = (
    "Answered: the real arrivals that got a row; the others are scored as straight. "
    "Error: the mean error of the time in minutes, with the median in brackets. "
    "Straight: the same for distance over speed, or for half of the time if the ship is not under way. "
    "Gain: straight divided by error. "
    "Inside: how often the ship arrived inside its window; the aim is 90%. "
    "Window: its mean width in minutes. "
    "Precision: the average precision of the probabilities; 1 is perfect."
)
_NOTE_ON_LEAVING = (
    "Leavings: ships that were in an area or got there, and were seen to leave it in time. "
    "Answered: those that were given a time of leaving. Error: as above, for those. "
    "Happened: of the ships that were said to leave in time, those that did."
)


def arrival_tables(evaluation: Evaluation) -> list[Table]:
    """There are none without places."""
    scores = evaluation.arrivals
    reliability = evaluation.reliability
    if scores is None or reliability is None or evaluation.within_s is None:
        return []
    model = ["model"] if scores["model"].n_unique() > 1 else []
    overall = scores.filter(by="all")
    asked = overall.unique("ships", maintain_order=True).select("cases", "ships").rows()
    counts = " and ".join(f"{count:,} cases {ships}" for count, ships in asked)
    title = f"Arrivals within {say_duration(evaluation.within_s)}"
    tables = [_table(title, overall, [*model, "ships"], _TIMES_AND_PRECISION, f"{counts}. {_NOTE_ON_TIMES}")]
    for ships in GROUPS_OF_SHIPS:
        tables += _breakdowns(scores.filter(pl.col("arrivals") > 0, ships=ships), ships, model)
    tables += [
        _table("Probabilities of arrival, and what happened", reliability, [*model, "ships"], _RELIABILITY),
        _table(
            "Leaving an area",
            overall.filter(pl.col("leavings") > 0),
            [*model, "ships"],
            _LEAVING,
            _NOTE_ON_LEAVING,
        ),
    ]
    return [table for table in tables if table.rows]


def _breakdowns(scores: pl.DataFrame, ships: str, model: list[str]) -> list[Table]:
    by_lead = scores.filter(by="lead").rename({"group": "lead time"})
    by_place = scores.filter(by="place").rename({"group": "place"})
    by_place = by_place.sort("arrivals", "place", descending=[True, False], maintain_order=True)
    places = by_place["place"].unique(maintain_order=True)
    shown = by_place.filter(pl.col("place").is_in(places.head(_PLACES_SHOWN).implode()))
    hidden = len(places) - _PLACES_SHOWN
    note = with_hidden_count("For all places, add -o FILE.xlsx.", hidden) if hidden > 0 else ""
    return [
        _table(f"Arrivals of ships {ships}, by lead time", by_lead, [*model, "lead time"], _TIMES),
        _table(f"Arrivals of ships {ships}, by place", shown, ["place", *model], _TIMES_AND_PRECISION, note),
    ]


def _table(title: str, scores: pl.DataFrame, keys: list[str], cells: dict[str, str], note: str = "") -> Table:
    rows = [
        [*(row[key] for key in keys), *(_cell(form, row) for form in cells.values())]
        for row in scores.iter_rows(named=True)
    ]
    return Table(title, [*keys, *cells], rows, note)


def _cell(form: str, row: dict[str, Any]) -> str:
    """Empty if a figure is missing."""
    try:
        return form.format_map({name: value for name, value in row.items() if value is not None})
    except KeyError:
        return ""
