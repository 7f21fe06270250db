"""Results as tables of text, which the terminal and the HTML pages both show."""

from __future__ import annotations

from typing import Any, NamedTuple

import polars as pl

from wakecast.core.clock import say_duration, spell_duration
from wakecast.evaluation.result import OFF_WATER_M, Evaluation
from wakecast.pipeline.prediction import Prediction

_LEADS_SHOWN = ("1m", "5m", "10m", "20m", "30m", "1h", "2h", "3h", "6h")


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    text: bool = False  # its cells are sentences, not figures


def evaluation_tables(evaluation: Evaluation) -> list[Table]:
    horizon, last = say_duration(evaluation.timing.horizon_s), spell_duration(evaluation.timing.horizon_s)
    leads = evaluation.by("lead").filter(pl.col("group").is_in([*_LEADS_SHOWN, last]))
    summary = evaluation.summary.sort("error_m")
    headline = Table(
        f"Ships under way, up to {horizon} ahead",
        ["model", "mean error, m", "gain", "inside", "km²", "off", "train"],
        [
            [
                row["model"],
                _error(row),
                _with_interval("{:.2f}", row["gain"], row["gain_low"], row["gain_high"]),
                f"{row['coverage']:.0%}",
                f"{row['area_km2']:,.2f}",
                f"{row['off_water']:.0%}",
                f"{evaluation.training_s[row['model']]:.0f} s"
                if row["model"] in evaluation.training_s
                else "",
            ]
            for row in summary.iter_rows(named=True)
        ],
        f"{summary['cases'][0]:,} cases from {summary['voyages'][0]:,} voyages. "
        "Gain is dead reckoning's error over the model's. "
        "Brackets give 95% intervals, from resampling whole voyages. "
        "Ellipses aim to have 90% inside; their area, like the error, is the mean over all steps. "
        f"Off is the share of forecast points that no ship came within {OFF_WATER_M:.0f} m of.",
    )
    models = summary["model"].to_list()
    return [
        headline,
        _breakdown("lead time", leads, models),
        _breakdown("motion", evaluation.by("motion"), models),
        _breakdown("ship type", evaluation.by("ship type"), models),
        _breakdown("state", evaluation.by("state"), models)._replace(
            note="Slow (under 2 kn) and stopped ships are scored only here."
        ),
    ]


def _breakdown(by: str, scores: pl.DataFrame, models: list[str]) -> Table:
    rows = []
    for (group,), part in scores.group_by("group", maintain_order=True):
        errors = {row["model"]: _error(row) for row in part.iter_rows(named=True)}
        rows.append([group, f"{part['cases'][0]:,}", *(errors[model] for model in models)])
    return Table(f"Mean error in metres, by {by}", [by, "cases", *models], rows)


def _error(row: dict[str, Any]) -> str:
    return _with_interval("{:,.0f}", row["error_m"], row["error_low_m"], row["error_high_m"])


def _with_interval(style: str, value: float, low: float | None, high: float | None) -> str:
    if low is None or low == high:
        return style.format(value)
    return f"{style.format(value)} ({style.format(low)}-{style.format(high)})"


def trials_table(trials: pl.DataFrame) -> Table:
    best = trials.sort("error_m", nulls_last=True).head(10).rename({"error_m": "error, m"})
    rows = [
        ["" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in best.rows()
    ]
    note = (
        "Errors are on the validation part, which chose the winner. Score it on later traffic with evaluate."
    )
    return Table(f"The best of {len(trials)} trials", best.columns, rows, note)


def alert_table(title: str, alerts: pl.DataFrame, most_rows: int) -> Table:
    rows = []
    for alert in alerts.head(most_rows).iter_rows(named=True):
        sides = [side for side in ("", "_a", "_b") if f"mmsi{side}" in alert]
        ships = [" ".join(filter(None, [str(alert[f"mmsi{side}"]), alert[f"name{side}"]])) for side in sides]
        rows.append([f"{alert['opened']:%Y-%m-%d %H:%M}", " and ".join(ships), alert["reason"]])
    more = f"{len(alerts) - most_rows:,} more are not shown. " if len(alerts) > most_rows else ""
    note = f"{more}Each is described at its worst. For the full table, give -o with a .csv or .parquet file."
    return Table(title, ["opened, UTC", "ships", "why"], rows, note, text=True)


def forecast_table(prediction: Prediction, most_rows: int) -> Table:
    """Where each ship will be at the horizon, moving ships first."""
    steps = len(prediction.timing.leads_s)
    ships = prediction.ships.select(pl.col("^(mmsi|name|stopped)$"))
    ends = (
        prediction.steps.gather_every(steps, steps - 1)
        .with_columns(ships)
        .drop("case")
        .sort("stopped", maintain_order=True)
    )
    rows = [
        [
            " ".join(filter(None, [str(row["mmsi"]), row.get("name")])),
            f"{row['time']:%m-%d %H:%M:%S}",
            f"{row['lat']:.5f}",
            f"{row['lon']:.5f}",
            "stopped" if row["stopped"] else f"{row['sog']:.1f}",
            f"{row['cog']:.0f}" if row["sog"] else "",
            f"{row['major_m']:,.0f} x {row['minor_m']:,.0f}",
        ]
        for row in ends.head(most_rows).iter_rows(named=True)
    ]
    more = f"{len(ends) - most_rows:,} more are not shown. " if len(ends) > most_rows else ""
    return Table(
        f"{say_duration(prediction.timing.horizon_s)} ahead, by {prediction.model_name}",
        ["ship", "time, UTC", "lat", "lon", "kn", "course", "90% within, m"],
        rows,
        f"{more}For every step, or a map, give -o with a .csv, .parquet, .geojson or .html file.",
    )
