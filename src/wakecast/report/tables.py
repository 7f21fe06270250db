"""Results as tables of text, which the terminal and the HTML pages both show."""

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from wakecast.core.clock import say_duration
from wakecast.pipeline.prediction import Prediction
from wakecast.tracks.rates import LONG_GAP_S

_TRIALS_SHOWN = 10
_WHOLE_NUMBERS_FROM = 1000
# The time of leaving says little about a ship that will almost surely stay.
_MIN_PROBABILITY_FOR_TIME = 0.1
_ONE_PER_CENT = 0.01
# The endings of the `mmsi` and `name` columns: an anomaly has one ship, and an encounter two.
SHIP_SUFFIXES = ("", "_a", "_b")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text: bool = False  # its cells are sentences, not figures


def plain_table(title: str, table: pl.DataFrame) -> Table:
    """Any dataframe, as it is. Fractions get four digits, and positions five decimals."""
    is_degrees = [name.rpartition("_")[2] in ("lat", "lon") for name in table.columns]
    rows = [
        [
            f"{cell:.5f}" if degrees and isinstance(cell, float) else _format_cell(cell)
            for cell, degrees in zip(row, is_degrees, strict=True)
        ]
        for row in table.rows()
    ]
    return Table(title, table.columns, rows)


def trials_table(trials: pl.DataFrame) -> Table:
    best = trials.sort("error_m", nulls_last=True).head(_TRIALS_SHOWN).rename({"error_m": "error, m"})
    return Table(
        title=f"The best of {len(trials)} trials",
        header=best.columns,
        rows=[[_format_cell(cell) for cell in row] for row in best.rows()],
        note=(
            "These errors are from the validation data, which was also used to choose the best trial. "
            "For a fair score, run wakecast evaluate on later traffic."
        ),
    )


def alert_table(title: str, alerts: pl.DataFrame, max_rows: int, zone: dt.tzinfo = dt.UTC) -> Table:
    rows = []
    for alert in alerts.head(max_rows).iter_rows(named=True):
        suffixes = [suffix for suffix in SHIP_SUFFIXES if f"mmsi{suffix}" in alert]
        ships = [format_ship(alert[f"mmsi{suffix}"], alert[f"name{suffix}"]) for suffix in suffixes]
        reason = f"{alert['title']}. {alert['reason']}"
        rows.append([f"{alert['opened'].astimezone(zone):%Y-%m-%d %H:%M}", " and ".join(ships), reason])
    advice = "Each alert is described at its worst moment. For the full table, add -o FILE.xlsx or .csv."
    return Table(
        title=title,
        header=[f"opened, {zone}", "ships", "reason"],
        rows=rows,
        note=with_hidden_count(advice, len(alerts) - max_rows),
        text=True,
    )


def forecast_table(prediction: Prediction, max_rows: int, zone: dt.tzinfo = dt.UTC) -> Table:
    """Where each ship will be at the horizon, moving ships first, and then those likeliest to leave."""
    ends = _first_shown(
        pl.concat(_first_shown(_ends(part), max_rows) for part in prediction.parts()), max_rows
    )
    rows = [
        [
            format_ship(end["mmsi"], end.get("name")),
            f"{end['time'].astimezone(zone):%m-%d %H:%M:%S}",
            f"{end['lat']:.5f}",
            f"{end['lon']:.5f}",
            "stopped" if end["stopped"] and not end["sog"] else f"{end['sog']:.1f}",
            f"{end['cog']:.0f}" if end["sog"] else "",
            f"{end['major_m']:,.0f} x {end['minor_m']:,.0f}",
        ]
        for end in ends.iter_rows(named=True)
    ]
    advice = "For every step, add -o FILE.xlsx, .csv or .geojson. For a map, add -o FILE.html."
    span = f"{say_duration(prediction.timing.horizon_s)} ahead"
    age_s = prediction.cases.cutoff_s - prediction.tracks.time_s[prediction.cases.row]
    if (age_s > LONG_GAP_S).any():
        span = f"{say_duration(prediction.timing.horizon_s)} after each ship's last report"
        advice = (
            f"The reports are up to {format_silence(age_s.max())} old, so some times may have passed. "
            f"For where every ship is at one moment, use wakecast locate. {advice}"
        )
    return Table(
        title=f"{span}, by {prediction.model_name}",
        header=["ship", f"time, {zone}", "lat", "lon", "kn", "course", "90% within, m"],
        rows=rows,
        note=with_hidden_count(advice, len(prediction.cases) - max_rows),
    )


def _ends(prediction: Prediction) -> pl.DataFrame:
    step_count = len(prediction.timing.leads_s)
    last_steps = prediction.steps.gather_every(step_count, offset=step_count - 1)
    # By a pattern, since reports may have no names.
    return last_steps.with_columns(prediction.ships.select(pl.col("^(mmsi|name|stopped|leave_probability)$")))


def _first_shown(ends: pl.DataFrame, max_rows: int) -> pl.DataFrame:
    return ends.sort("stopped", -pl.col("leave_probability"), maintain_order=True).head(max_rows)


def leaving_table(prediction: Prediction, max_rows: int, zone: dt.tzinfo = dt.UTC) -> Table:
    """The stopped ships, with the likeliest to leave first."""
    ships = prediction.ships.drop_nulls("leave_probability")
    ships = ships.sort("leave_probability", descending=True, maintain_order=True)
    return Table(
        title=f"Stopped ships that may leave within {say_duration(prediction.timing.horizon_s)}",
        header=["ship", "probability", f"likely time if it leaves, {zone}"],
        rows=[
            [
                format_ship(ship["mmsi"], ship.get("name")),
                format_probability(ship["leave_probability"]),
                f"{ship['leave_time'].astimezone(zone):%m-%d %H:%M}",
            ]
            for ship in ships.head(max_rows).iter_rows(named=True)
        ],
        note=with_hidden_count("", len(ships) - max_rows),
    )


def describe_leaving(ship: dict[str, Any], zone: dt.tzinfo = dt.UTC) -> str:
    """For a row of `Prediction.ships`: such as "62%, about 14:12", or nothing if the ship is not stopped."""
    probability = ship["leave_probability"]
    if probability is None:
        return ""
    if probability < _MIN_PROBABILITY_FOR_TIME:
        return format_probability(probability)
    return f"{format_probability(probability)}, about {ship['leave_time'].astimezone(zone):%H:%M}"


def format_probability(probability: float) -> str:
    """Never 0% or 100%, since no forecast is certain."""
    if probability < _ONE_PER_CENT:
        return "under 1%"
    if probability > 1 - _ONE_PER_CENT:
        return "over 99%"
    return f"{probability:.0%}"


def format_silence(silence_s: float) -> str:
    """Such as "25 min", "5 h 07 min" or "3 d 2 h"."""
    hours, minutes = divmod(int(silence_s // 60), 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def _format_cell(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= _WHOLE_NUMBERS_FROM else f"{cell:.4g}"
    return str(cell)


def format_ship(mmsi: int | str, name: str | None) -> str:
    return f"{mmsi} {name}" if name else str(mmsi)


def with_hidden_count(note: str, hidden_rows: int) -> str:
    return f"{hidden_rows:,} more are not shown. {note}".rstrip() if hidden_rows > 0 else note
