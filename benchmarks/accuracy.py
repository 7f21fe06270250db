"""Measure how well the models forecast, and what each idea in `wake` is worth, into docs/accuracy.md.

python benchmarks/accuracy.py WATERS.parquet...
"""

import argparse
import copy
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from results import kept, publish, table, title
from scoring import PROBABILITY_BANDS, RECENT_S, Degrade, score
from waters import Waters

import wakecast
from wakecast.core.forecast import Forecast
from wakecast.core.history import History
from wakecast.evaluation.cases import MOTIONS
from wakecast.memory.precedents import Precedents
from wakecast.pipeline.one_call import ready_model

WAKE = "`wake`"
UNTUNED = "`wake`, `epochs=0`"
NO_MODEL = "`wake`, no model file"
DEAD_RECKONING = "`dead-reckoning`"
MODELS = {
    WAKE: ("wake", {}),
    UNTUNED: ("wake", {"epochs": 0}),
    "`routes`": ("routes", {}),
    "`kalman`": ("kalman", {}),
    DEAD_RECKONING: ("dead-reckoning", {}),
}

Hide = Callable[[History, Precedents], np.ndarray]
HIDDEN_PASSAGES: dict[str, Hide] = {
    "No route memory": lambda _, found: found.age_s >= 0,
    "No passages of the last two hours": lambda _, found: found.age_s < RECENT_S,
    "No passages by the same ship": lambda ship, found: found.mmsi == ship.mmsi[:, None],
    "No passages the other way": lambda _, found: found.backwards,
}


def thinned(interval: str) -> Degrade:
    slot = pl.struct("mmsi", pl.col("time").dt.truncate(interval))
    return lambda reports: reports.sort("time").filter(slot.is_first_distinct())


DEGRADED_REPORTS: dict[str, Degrade] = {
    "No type or heading": lambda reports: reports.drop("vessel_type", "heading", strict=False),
    "Positions only": lambda reports: reports.select("mmsi", "time", "lat", "lon"),
    "A report every 3 minutes": thinned("3m"),
    "A report every 10 minutes": thinned("10m"),
}


def without(model: wakecast.Model, hide: Hide) -> wakecast.Model:
    """The model, blind to some of the passages that it finds."""

    def forecast(history: History) -> Forecast:
        found = history.precedents
        found = dataclasses.replace(found, mismatch=np.where(hide(history, found), np.inf, found.mismatch))
        return model.forecaster.forecast(dataclasses.replace(history, precedents=found))

    forecaster = copy.copy(model.forecaster)
    forecaster.forecast = forecast
    return dataclasses.replace(model, forecaster=forecaster)


def measure(waters: Waters) -> dict[str, dict[str, Any]]:
    """The scores of every model and every idea, by label."""
    scores = {}

    def add(label: str, model: wakecast.Model, degrade: Degrade | None = None) -> None:
        name = "".join(letter if letter.isalnum() else "-" for letter in label)
        scores[label] = kept(f"{waters.path.stem}-{name}", lambda: score(waters, model, degrade))

    for label, (name, options) in MODELS.items():
        model, training_s = waters.trained(name, **options)
        add(label, model)
        scores[label]["training_s"] = training_s
    add(NO_MODEL, ready_model("wake"))
    wake, _ = waters.trained()
    for label, hide in HIDDEN_PASSAGES.items():
        add(label, without(wake, hide))
    for label, degrade in DEGRADED_REPORTS.items():
        add(label, wake, degrade)
    return scores


def fork_rows(columns: list[dict[str, Any]]) -> list[list[str]]:
    bands = np.sum([column[WAKE]["forks"] for column in columns], axis=0)
    rows = []
    for low, high, (count, said, taken) in zip(PROBABILITY_BANDS, PROBABILITY_BANDS[1:], bands, strict=False):
        if count:
            rows.append(
                [f"{low:.0%} to {high:.0%}", f"{count:,.0f}", f"{said / count:.0%}", f"{taken / count:.0%}"]
            )
    return rows


def main(paths: list[Path]) -> None:
    columns = [measure(Waters(path)) for path in paths]
    header = ["", *map(title, paths)]

    def row(text: str, label: str, key: str, style: str = ".2f") -> list[str]:
        values = [column[label][key] for column in columns]
        return [text, *("" if value is None else format(value, style) for value in values)]

    errors = [
        row("Dead reckoning is off by, m", DEAD_RECKONING, "error_m", ",.0f"),
        row("`wake` is off by, m", WAKE, "error_m", ",.0f"),
    ]
    tables = {
        "models": [
            row("Cases", WAKE, "cases", ","),
            *errors,
            *(
                row(f"Gain of {label}", label, "gain")
                for label in (WAKE, UNTUNED, NO_MODEL, "`routes`", "`kalman`")
            ),
            row("Gain of `wake` at 1 minute", WAKE, "gain_first"),
            row("Gain of `wake` at 30 minutes", WAKE, "gain_last"),
            *(row(f"Training {label}, s", label, "training_s", ".0f") for label in (WAKE, UNTUNED)),
        ],
        "ellipses": [
            row("Ships inside `wake`'s ellipse", WAKE, "inside", ".0%"),
            row("Of ships that it had never seen", WAKE, "inside_new", ".0%"),
            row("With `epochs=0`", UNTUNED, "inside", ".0%"),
            row("With no model file", NO_MODEL, "inside", ".0%"),
        ],
        "water": [row(label, label, "off_water", ".1%") for label in (WAKE, "`routes`", DEAD_RECKONING)],
        "errors": [
            [
                motion.capitalize(),
                *("{:.0%}, {:.0%}".format(*column[WAKE]["by_motion"][kind]) for column in columns),
            ]
            for kind, motion in enumerate(MOTIONS)
        ],
        "ablation": [
            row("**Everything**", WAKE, "gain"),
            *(row(idea, idea, "gain") for idea in (*HIDDEN_PASSAGES, *DEGRADED_REPORTS)),
        ],
    }
    headline = [*errors, row("With `--epochs 0`, m", UNTUNED, "error_m", ",.0f")]
    publish("README.md", {"headline": table(header, headline)})
    forks = table(["Probability given", "Other routes", "Mean probability", "Taken"], fork_rows(columns))
    publish(
        "docs/accuracy.md", {name: table(header, rows) for name, rows in tables.items()} | {"forks": forks}
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("waters", nargs="+", type=Path)
    main(parser.parse_args().waters)
