"""The scores of an evaluation as tables of text, for the terminal, the page, Markdown and LaTeX."""

from typing import Any

import polars as pl

from wakecast.core.clock import say_duration, spell_duration
from wakecast.core.history import STATES, STOPPED
from wakecast.evaluation.displacement import METRICS, deviation_of
from wakecast.evaluation.result import OFF_WATER_M, Evaluation
from wakecast.forecasters.architecture import SMALL
from wakecast.leaving.hazard import LEFT_M
from wakecast.report.model_labels import model_labels
from wakecast.report.tables import Table

_LEADS_SHOWN = ("1m", "5m", "10m", "20m", "30m", "1h", "2h", "3h", "6h")
_WHOLE_METRES_FROM = 10


def summary_table(evaluation: Evaluation) -> Table:
    """One row per model, the best first."""
    summary = evaluation.summary.sort("error_m")
    labels = model_labels(evaluation.models)
    rows = []
    for scores in summary.iter_rows(named=True):
        training_s = evaluation.training_s.get(scores["model"])
        rows.append(
            [
                labels[scores["model"]],
                _format_error(scores),
                _format_interval(scores["gain"], scores["gain_low"], scores["gain_high"], ".2f"),
                f"{scores['coverage']:.0%}",
                f"{scores['area_km2']:,.2f}",
                "" if scores["off_water"] is None else f"{scores['off_water']:.0%}",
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


def metrics_table(evaluation: Evaluation) -> Table:
    """The field's usual metrics. Models are ranked by their ADE, never by their best sample."""
    summary = evaluation.summary.sort("ade_m")
    labels = model_labels(evaluation.models)
    count = evaluation.best_of
    seeds = summary["seeds"].max()
    note = (
        f"{summary['cases'][0]:,} cases under way. ADE: the mean distance from the truth over all steps. "
        "FDE: that at the horizon. RMSE: the root of its mean square over all steps. "
        f"minADE and minFDE: the best of {count} samples, which is known only afterwards. "
        "CRPS: of those samples, per axis and step. For all, lower is better."
    )
    if seeds != 1:
        note += f" ±: the standard deviation over {seeds!s} seeds."
    return Table(
        title=f"Errors in metres, up to {say_duration(evaluation.timing.horizon_s)} ahead",
        header=["model", "ADE", "FDE", "RMSE", f"minADE{count}", f"minFDE{count}", "CRPS"],
        rows=[
            [labels[scores["model"]], *(_format_metric(scores, name) for name in METRICS)]
            for scores in summary.iter_rows(named=True)
        ],
        note=note,
    )


def network_tables(evaluation: Evaluation) -> list[Table]:
    """One table of the networks' frames and sizes, if any model is a network."""
    networks = evaluation.models.drop_nulls("parameters")
    rows = [
        [row["model"], row["frame"], row["size"] or "", f"{row['parameters']:,}", row["dimensions"]]
        for row in networks.iter_rows(named=True)
    ]
    note = "In the ship frame, a network learns a correction to dead reckoning."
    if SMALL in networks["size"]:
        note += " For a paper's own size or frame, add --set size=paper or --set frame=paper."
    header = ["model", "frame", "size", "parameters", "dimensions"]
    return [Table("The networks that ran", header, rows, note)] if rows else []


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
    labels = model_labels(evaluation.models)
    rows = [
        [labels[scores["model"]], *(format(scores[column], spec) for column, spec in formats.items())]
        for scores in summary.iter_rows(named=True)
    ]
    return Table(
        f"Samples and regions, {say_duration(evaluation.timing.horizon_s)} ahead", header, rows, note
    )


def breakdown_tables(evaluation: Evaluation) -> list[Table]:
    """All but the summary: other metrics, what ran, and the error by lead, motion, ship type and state."""
    labels = model_labels(evaluation.models)
    models = {name: labels[name] for name in evaluation.summary.sort("error_m")["model"]}
    shown_leads = [*_LEADS_SHOWN, spell_duration(evaluation.timing.horizon_s)]
    by_lead = evaluation.by("lead").filter(pl.col("group").is_in(shown_leads))
    state_note = "Slow ships (under 2 kn) and stopped ships are scored only in this table."
    return [
        metrics_table(evaluation),
        *network_tables(evaluation),
        distribution_table(evaluation),
        _breakdown("lead time", by_lead, models),
        _breakdown("motion", evaluation.by("motion"), models),
        _breakdown("ship type", evaluation.by("ship type"), models),
        _breakdown("state", evaluation.by("state"), models, note=state_note),
    ]


def _breakdown(grouping: str, scores: pl.DataFrame, models: dict[str, str], note: str = "") -> Table:
    """`models` has the label of each column, by the model's name."""
    rows = []
    for group in scores.partition_by("group", maintain_order=True):
        errors = {row["model"]: _format_error(row) for row in group.iter_rows(named=True)}
        rows.append([group["group"][0], f"{group['cases'][0]:,}", *(errors[model] for model in models)])
    return Table(
        title=f"Mean error in metres, by {grouping}",
        header=[grouping, "cases", *models.values()],
        rows=rows,
        note=note,
    )


def _format_metric(scores: dict[str, Any], name: str) -> str:
    mean_m = scores[name]
    deviation_m = scores[deviation_of(name)]
    if mean_m is None:
        return ""
    if deviation_m is None:
        return _format_metres(mean_m)
    return f"{_format_metres(mean_m)} ± {_format_metres(deviation_m)}"


def _format_metres(metres: float) -> str:
    return f"{metres:,.0f}" if metres >= _WHOLE_METRES_FROM else f"{metres:.1f}"


def _format_error(scores: dict[str, Any]) -> str:
    return _format_interval(scores["error_m"], scores["error_low_m"], scores["error_high_m"], ",.0f")


def _format_interval(value: float, low: float | None, high: float | None, spec: str) -> str:
    if low is None or low == high:
        return f"{value:{spec}}"
    return f"{value:{spec}} ({low:{spec}}-{high:{spec}})"
