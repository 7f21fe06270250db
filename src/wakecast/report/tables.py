"""Results as tables of text, which the terminal and the HTML pages both show."""

from __future__ import annotations

import datetime as dt
from typing import Any, NamedTuple

import polars as pl

from wakecast.core.clock import say_duration, spell_duration
from wakecast.core.history import STATES, STOPPED
from wakecast.evaluation.result import OFF_WATER_M, Evaluation
from wakecast.leaving.hazard import LEFT_M
from wakecast.pipeline.prediction import Prediction

_LEADS_SHOWN = ("1m", "5m", "10m", "20m", "30m", "1h", "2h", "3h", "6h")
_TRIALS_SHOWN = 10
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


def summary_table(evaluation: Evaluation) -> Table:
    """One row per model, the best first."""
    summary = evaluation.summary.sort("error_m")
    rows = []
    for scores in summary.iter_rows(named=True):
        training_s = evaluation.training_s.get(scores["model"])
        rows.append(
            [
                scores["model"],
                _format_error(scores),
                _format_interval(scores["gain"], scores["gain_low"], scores["gain_high"], ".2f"),
                f"{scores['coverage']:.0%}",
                f"{scores['area_km2']:,.2f}",
                f"{scores['off_water']:.0%}",
                "" if training_s is None else f"{training_s:.0f} s",
            ]
        )
    return Table(
        title=f"Ships under way, up to {say_duration(evaluation.timing.horizon_s)} ahead",
        header=["model", "mean error, m", "gain", "inside", "km²", "off", "train"],
        rows=rows,
        note=(
            f"{summary['cases'][0]:,} cases from {summary['voyages'][0]:,} voyages. "
            "Each figure is a mean over all steps. "
            "Brackets give 95% intervals, from resampling whole voyages. "
            "Gain: the error of dead reckoning divided by the model's. "
            "Inside: how often the ship was inside its ellipse; the aim is 90%. "
            "km²: the area of that ellipse. "
            f"Off: forecast positions more than {OFF_WATER_M:.0f} m from where any ship has been."
        ),
    )


def distribution_table(evaluation: Evaluation) -> Table:
    """The scores of each model's samples and regions, the best first."""
    summary = evaluation.summary.drop_nulls("energy_m").sort("energy_m")
    header = ["model", "energy, m", "inside", "km²"]
    formats = {"energy_m": ",.0f", "region_coverage": ".0%", "region_km2": ",.2f"}
    note = (
        f"{summary['sampled_cases'][0]:,} cases under way, drawn at random. "
        "Energy: the energy score of sampled positions; lower is better. "
        "Inside: how often the ship was inside its region; the aim is 90%. "
        "km²: the geometric mean of that region's area."
    )
    stopped = evaluation.by("state").filter(group=STATES[STOPPED]).drop_nulls("leave_skill")
    if len(stopped):
        header += ["leaving: precision", "skill"]
        formats |= {"leave_precision": ".2f", "leave_skill": ".2f"}
        note += (
            f" Leaving: of {stopped['sampled_cases'][0]:,} stopped cases, {stopped['leave_share'][0]:.0%} "
            f"went more than {LEFT_M:.0f} m. Guessing has that share as its average precision, "
            "and a Brier skill of 0. For both, 1 is perfect."
        )
    rows = [
        [scores["model"], *(format(scores[column], spec) for column, spec in formats.items())]
        for scores in summary.iter_rows(named=True)
    ]
    return Table(
        f"Samples and regions, {say_duration(evaluation.timing.horizon_s)} ahead", header, rows, note
    )


def breakdown_tables(evaluation: Evaluation) -> list[Table]:
    """Each model's samples and regions, and its error by lead time, motion, ship type and state."""
    models = evaluation.summary.sort("error_m")["model"].to_list()
    shown_leads = [*_LEADS_SHOWN, spell_duration(evaluation.timing.horizon_s)]
    by_lead = evaluation.by("lead").filter(pl.col("group").is_in(shown_leads))
    state_note = "Slow ships (under 2 kn) and stopped ships are scored only in this table."
    return [
        distribution_table(evaluation),
        _breakdown("lead time", by_lead, models),
        _breakdown("motion", evaluation.by("motion"), models),
        _breakdown("ship type", evaluation.by("ship type"), models),
        _breakdown("state", evaluation.by("state"), models, note=state_note),
    ]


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
    step_count = len(prediction.timing.leads_s)
    last_steps = prediction.steps.gather_every(step_count, offset=step_count - 1)
    # By a pattern, since reports may have no names.
    ships = prediction.ships.select(pl.col("^(mmsi|name|stopped|leave_probability)$"))
    ends = last_steps.with_columns(ships).sort("stopped", -pl.col("leave_probability"), maintain_order=True)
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
        for end in ends.head(max_rows).iter_rows(named=True)
    ]
    advice = "For every step, add -o FILE.xlsx, .csv or .geojson. For a map, add -o FILE.html."
    return Table(
        title=f"{say_duration(prediction.timing.horizon_s)} ahead, by {prediction.model_name}",
        header=["ship", f"time, {zone}", "lat", "lon", "kn", "course", "90% within, m"],
        rows=rows,
        note=with_hidden_count(advice, len(ends) - max_rows),
    )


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
        note=with_hidden_count("", len(ships) - max_rows).strip(),
    )


def describe_leaving(ship: dict[str, Any], zone: dt.tzinfo = dt.UTC) -> str:
    """For a row of `Prediction.ships`: such as "62%, about 14:12", or nothing if the ship is not stopped."""
    probability = ship["leave_probability"]
    if probability is None:
        return ""
    if probability < _MIN_PROBABILITY_FOR_TIME:
        return format_probability(probability)
    return f"{format_probability(probability)}, about {ship['leave_time'].astimezone(zone):%H:%M}"


def _breakdown(grouping: str, scores: pl.DataFrame, models: list[str], note: str = "") -> Table:
    rows = []
    for group in scores.partition_by("group", maintain_order=True):
        errors = {row["model"]: _format_error(row) for row in group.iter_rows(named=True)}
        rows.append([group["group"][0], f"{group['cases'][0]:,}", *(errors[model] for model in models)])
    return Table(
        title=f"Mean error in metres, by {grouping}",
        header=[grouping, "cases", *models],
        rows=rows,
        note=note,
    )


def format_probability(probability: float) -> str:
    """Never 0% or 100%, since no forecast is certain."""
    if probability < _ONE_PER_CENT:
        return "under 1%"
    if probability > 1 - _ONE_PER_CENT:
        return "over 99%"
    return f"{probability:.0%}"


def _format_error(scores: dict[str, Any]) -> str:
    return _format_interval(scores["error_m"], scores["error_low_m"], scores["error_high_m"], ",.0f")


def _format_interval(value: float, low: float | None, high: float | None, spec: str) -> str:
    if low is None or low == high:
        return f"{value:{spec}}"
    return f"{value:{spec}} ({low:{spec}}-{high:{spec}})"


def _format_cell(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return f"{cell:.4g}"
    return str(cell)


def format_ship(mmsi: int | str, name: str | None) -> str:
    return f"{mmsi} {name}" if name else str(mmsi)


def with_hidden_count(note: str, hidden_rows: int) -> str:
    return f"{hidden_rows:,} more are not shown. {note}" if hidden_rows > 0 else note
