"""The scores of arrivals: their times, their windows and their probabilities."""

import itertools

import numpy as np
import polars as pl

from wakecast.core.clock import spell_duration
from wakecast.evaluation.arrival_scoreboard import ArrivalScoreboard
from wakecast.evaluation.distribution_scores import average_precision
from wakecast.pipeline.arrivals import LEAST_PROBABILITY

_LEAD_EDGES_S = (600.0, 1800.0, 3600.0, 7200.0, 10_800.0, 21_600.0)
_PROBABILITY_EDGES = np.array([LEAST_PROBABILITY, 0.05, 0.2, 0.4, 0.6, 0.8, 1.0])
_KEYS = ("model", "ships", "by", "group")

_HAS_ARRIVED = pl.col("arrived_s").is_not_null()
# A ship that is inside already has a row too, but that says nothing of an arrival.
_IS_FORECAST = pl.col("probability").is_not_null() & ~pl.col("inside")


def summarise_arrivals(scoreboard: ArrivalScoreboard) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `arrivals` and `reliability` of an `Evaluation`."""
    outcomes, asked = scoreboard.outcomes()
    task = scoreboard.task
    names = pl.Series([place.name for place in task.places])
    leads = _lead_names(task.within_s)
    outcomes = outcomes.with_columns(
        all=pl.lit("all"),
        place=names.gather(outcomes["place"]),
        lead=leads.gather(np.digitize(outcomes["arrived_s"].fill_null(0), _lead_edges_s(task.within_s))),
    )
    # Every group gets its row, also if nothing happened in it.
    models = pl.DataFrame({"model": scoreboard.models})
    askers = models.join(asked.value_counts(name="cases").sort("ships"), how="cross", maintain_order="left")
    parts = []
    for by, groups in {"all": pl.Series(["all"]), "lead": leads, "place": names}.items():
        rows = askers.join(groups.to_frame("group"), how="cross", maintain_order="left_right")
        figures = _figures(outcomes.with_columns(group=by), by == "lead", task.within_s)
        parts.append(
            rows.join(
                figures, on=["model", "ships", "group"], how="left", maintain_order="left"
            ).with_columns(by=pl.lit(by))
        )
    scores = pl.concat(parts, how="diagonal").select(*_KEYS, pl.exclude(_KEYS))
    scores = scores.with_columns(
        pl.col("ships").cast(pl.String), pl.col("cases", "arrivals", "leavings").fill_null(0).cast(pl.Int64)
    )
    return scores.fill_nan(None), _reliability(outcomes, askers)


def _figures(outcomes: pl.DataFrame, is_by_lead: bool, within_s: float) -> pl.DataFrame:
    keys = ["model", "ships", "group"]
    if is_by_lead:
        # Only a real arrival has a lead, so probabilities cannot be scored by it.
        return outcomes.filter(_HAS_ARRIVED).group_by(keys).agg(**_of_times(), **_of_leaving(within_s))
    figures = outcomes.group_by(keys).agg(**_of_times(), **_of_leaving(within_s))
    forecasts = outcomes.filter(_IS_FORECAST).with_columns(happened=_HAS_ARRIVED)
    of_probabilities = pl.DataFrame(
        [(*key, *_of_probabilities(group)) for key, group in forecasts.group_by(keys)],
        schema={**outcomes.select(keys).schema, "precision": pl.Float64, "miscalibration": pl.Float64},
        orient="row",
    )
    # An arrival with no row has a precision of 0.
    precision = pl.col("precision").fill_null(0) * pl.col("answered")
    return figures.join(of_probabilities, on=keys, how="left").with_columns(precision=precision)


def _of_times() -> dict[str, pl.Expr]:
    """An arrival with no row is scored as distance over speed."""
    arrived_s = pl.col("arrived_s")
    error_min = (pl.col("said_s").fill_null(pl.col("straight_s")) - arrived_s).abs() / 60
    straight_min = (pl.col("straight_s") - arrived_s).abs() / 60
    return {
        "arrivals": _HAS_ARRIVED.sum(),
        "answered": _IS_FORECAST.filter(_HAS_ARRIVED).mean(),
        "error_min": error_min.mean(),
        "median_min": error_min.median(),
        "straight_error_min": straight_min.mean(),
        "straight_median_min": straight_min.median(),
        "gain": straight_min.mean() / error_min.mean(),
        "coverage": arrived_s.round().is_between("earliest_s", "latest_s").filter(_IS_FORECAST).mean(),
        "window_min": (pl.col("latest_s") - pl.col("earliest_s")).filter(_HAS_ARRIVED).mean() / 60,
    }


def _of_leaving(within_s: float) -> dict[str, pl.Expr]:
    """For ships that were in an area, or got there."""
    has_left = pl.col("left_s").is_not_null()
    error_min = (pl.col("leaves_s") - pl.col("left_s")).abs() / 60
    was_to_leave = (pl.col("leaves_s") <= within_s) & (_HAS_ARRIVED | pl.col("inside"))
    return {
        "leavings": has_left.sum(),
        "leaves_answered": pl.col("leaves_s").is_not_null().filter(has_left).mean(),
        "leaves_error_min": error_min.mean(),
        "leaves_median_min": error_min.median(),
        "leaves_happened": has_left.filter(was_to_leave).mean(),
    }


def _of_probabilities(forecasts: pl.DataFrame) -> tuple[float | None, float | None]:
    """The average precision and the miscalibration."""
    probability = forecasts["probability"].to_numpy()
    happened = forecasts["happened"].to_numpy()
    precision = average_precision(probability, happened) if happened.any() else None
    # The many small probabilities would hide the faults of the rest.
    bins = _bins(probability)
    counts = bins > 0
    excess = np.bincount(bins[counts], (probability - happened)[counts])
    return precision, float(np.abs(excess).sum() / counts.sum()) if counts.any() else None


def _bins(probability: np.ndarray) -> np.ndarray:
    return np.digitize(probability, _PROBABILITY_EDGES[1:-1])


def _reliability(outcomes: pl.DataFrame, askers: pl.DataFrame) -> pl.DataFrame:
    forecasts = outcomes.filter(_IS_FORECAST)
    bins = _bins(forecasts["probability"].to_numpy())
    table = (
        forecasts.with_columns(low=_PROBABILITY_EDGES[bins], high=_PROBABILITY_EDGES[bins + 1])
        .group_by("model", "ships", "low", "high")
        .agg(forecasts=pl.len().cast(pl.Int64), said=pl.mean("probability"), happened=_HAS_ARRIVED.mean())
        .sort("low")
    )
    ordered = askers.drop("cases").join(table, on=["model", "ships"], maintain_order="left_right")
    return ordered.with_columns(pl.col("ships").cast(pl.String))


def _lead_edges_s(within_s: float) -> list[float]:
    return [edge_s for edge_s in _LEAD_EDGES_S if edge_s < within_s]


def _lead_names(within_s: float) -> pl.Series:
    edges = ["0", *map(spell_duration, [*_lead_edges_s(within_s), within_s])]
    return pl.Series([f"{start} to {end}" for start, end in itertools.pairwise(edges)])
