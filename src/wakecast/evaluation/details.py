"""The tables behind the scores: the errors of each case and seed, and what each model was."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from wakecast.core.history import STATES, UNDER_WAY
from wakecast.evaluation.displacement import METRICS, pooled_m
from wakecast.evaluation.scores import Outcome
from wakecast.pipeline.model import Model

# These columns of `model_table` go with a model's name in every table of scores.
LABEL_COLUMNS = ("frame", "size", "parameters")

_MODEL_SCHEMA = {
    "model": pl.String,
    "frame": pl.String,
    "size": pl.String,
    "parameters": pl.Int64,
    "dimensions": pl.String,
}


def case_table(kinds: pl.DataFrame, outcomes: Mapping[str, Mapping[int, Outcome]]) -> pl.DataFrame:
    """A row for each model, seed and case, at the horizon."""
    cases = kinds.rename({"ship type": "ship_type"}).with_columns(
        pl.col("state", "ship_type", "motion").cast(pl.String),
        voyage=pl.col("voyage").rank("dense").cast(pl.Int64) - 1,
    )
    parts = [
        cases.select(
            pl.lit(model).alias("model"),
            pl.lit(seed, pl.Int64).alias("seed"),
            pl.int_range(pl.len()).alias("case"),
            pl.all(),
            *(pl.Series(name, values, pl.Float64) for name, values in outcome.metrics_at_end().items()),
            coverage=pl.Series(outcome.inside.mean(axis=1)),
        )
        for model, by_seed in outcomes.items()
        for seed, outcome in by_seed.items()
    ]
    return pl.concat(parts).fill_nan(None)


def seed_table(cases: pl.DataFrame) -> pl.DataFrame:
    """A row for each model and seed, for ships under way."""
    runs = cases.filter(state=STATES[UNDER_WAY]).group_by("model", "seed", maintain_order=True)
    rows = [(*key, *(pooled_m(name, run[name].to_numpy()) for name in METRICS)) for key, run in runs]
    return pl.DataFrame(rows, ["model", "seed", *METRICS], orient="row").fill_nan(None)


def model_table(models: Mapping[str, Model]) -> pl.DataFrame:
    """A row for each model. One that is not a network has only its name."""
    rows = []
    for label, model in models.items():
        row: dict[str, object] = {"model": label}
        if architecture := model.forecaster.architecture():
            dimensions = ", ".join(f"{name}={value}" for name, value in architecture.dimensions.items())
            row |= architecture._asdict() | {"dimensions": dimensions}
        rows.append(row)
    return pl.DataFrame(rows, schema=_MODEL_SCHEMA)


def labelled_losses(model: Model, label: str, seed: int, fold: int) -> pl.DataFrame:
    labels = pl.DataFrame({"model": [label], "seed": np.array([seed], np.int64), "fold": [fold]})
    return labels.join(model.losses, how="cross", maintain_order="right")


def mean_over_seeds(tables: Sequence[pl.DataFrame], keys: Sequence[str]) -> pl.DataFrame:
    """Counts are the same for every seed, and stay whole numbers."""
    table = pl.concat(tables)
    means = table.group_by(keys, maintain_order=True).mean()
    return means.cast(table.schema)
