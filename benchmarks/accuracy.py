"""Measure how well the models forecast, and what each idea in `wake` is worth, into docs/accuracy.md.

python benchmarks/accuracy.py WATERS.parquet... [--long WATERS.parquet...]
"""

import argparse
import copy
import dataclasses
import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from results import kept, publish, table, title
from waters import Waters

import wakecast
from wakecast.core.arrays import length
from wakecast.core.forecast import Forecast
from wakecast.core.history import UNDER_WAY, History
from wakecast.evaluation.cases import MOTIONS, classify, draw_cases
from wakecast.evaluation.scores import measure
from wakecast.forecasters.wake.forks import strays
from wakecast.memory.precedents import Precedents
from wakecast.pipeline.one_call import ready_model
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.windows import build_truth

RECENT_S = 7200.0
MOST_CASES = 6000
CHANCES = (0.1, 0.3, 0.4, 0.5, 1.0)

Degrade = Callable[[pl.DataFrame], pl.DataFrame]


def without(model: wakecast.Model, hidden: Callable[[History, Precedents], np.ndarray]) -> wakecast.Model:
    """The model, blind to some of the passages that it finds."""
    forecaster = copy.copy(model.forecaster)

    def forecast(history: History) -> Forecast:
        found = history.precedents
        found = dataclasses.replace(found, mismatch=np.where(hidden(history, found), np.inf, found.mismatch))
        return model.forecaster.forecast(dataclasses.replace(history, precedents=found))

    forecaster.forecast = forecast
    return dataclasses.replace(model, forecaster=forecaster)


def every(interval: str) -> Degrade:
    return lambda reports: reports.sort("time").filter(
        pl.struct("mmsi", pl.col("time").dt.truncate(interval)).is_first_distinct()
    )


def score(waters: Waters, model: wakecast.Model, degrade: Degrade | None = None) -> dict[str, Any]:
    """On ships under way after the training part. The truth is always from the reports as they are."""
    end = waters.training["time"].max()
    reports = waters.reports.filter(pl.col("time") > end - dt.timedelta(seconds=RECENT_S))
    whole, random = wakecast.clean(reports), np.random.default_rng(0)
    seen = wakecast.clean(degrade(reports)) if degrade else whole
    cases = draw_cases(
        seen, (seen.time_s > end.timestamp()) & (seen.state == UNDER_WAY), model.timing, random
    ).cases
    cases = cases[np.sort(random.permutation(len(cases))[:MOST_CASES])]
    numbered = whole.reports.select("mmsi", "time").with_row_index().unique(["mmsi", "time"], keep="first")
    rows = seen.reports[cases.row].join(numbered, on=["mmsi", "time"], how="left", maintain_order="left")[
        "index"
    ]
    rows = rows.fill_null(-1).to_numpy().astype(np.int64) if degrade else cases.row
    usable = (rows >= 0) & (whole.remaining_s(rows) >= model.timing.horizon_s)

    history, forecast = Predictor.of(model, seen).forecast(cases[usable])
    truth_m = build_truth(whole, rows[usable], history.frames, model.timing.leads_s)
    outcome = measure(forecast, truth_m, np.zeros(0, bool))
    error_m, straight_m = outcome.error_m, length(history.dead_reckoning_m(model.timing.leads_s) - truth_m)
    new = ~np.isin(history.mmsi, waters.training["mmsi"])
    motion = classify(history, truth_m)["motion"].to_physical().to_numpy()
    scores = {
        "cases": len(history),
        "error_m": error_m.mean(),
        "gain": straight_m.mean() / error_m.mean(),
        "gain_first": straight_m[:, 0].mean() / error_m[:, 0].mean(),
        "gain_last": straight_m[:, -1].mean() / error_m[:, -1].mean(),
        "best_of_n": straight_m.mean() / outcome.best_of_n_m.mean(),
        "inside": outcome.inside.mean(),
        "inside_new": outcome.inside[new].mean() if len(set(history.mmsi[new])) >= 20 else None,
        "last_step_area_km2": outcome.area_km2[:, -1].mean(),
        "by_motion": [
            [np.mean(motion == kind), error_m[motion == kind].sum() / error_m.sum()]
            for kind in range(len(MOTIONS))
        ],
        "forks": forks(forecast, truth_m),
    }
    if not degrade:
        scores["off_water"] = waters.used.missed(history.frames, forecast.path_m).mean()
    return scores


def forks(forecast: Forecast, truth_m: np.ndarray) -> list[list[float]]:
    """By band of probability: the other routes offered, their summed probability, and those taken."""
    if not forecast.branches:
        return []
    chance = forecast.branches.probability
    lines_m = np.concatenate([forecast.path_m[:, None], forecast.branches.path_m], axis=1).astype(np.float32)
    # A route is a line, whatever the speed: a faster ship has not left it.
    lines_m = np.concatenate([lines_m, lines_m[:, :, -1:] + 30 * np.diff(lines_m[:, :, -2:], axis=2)], axis=2)
    off = np.where(np.pad(chance, ((0, 0), (1, 0)), constant_values=1) > 0, strays(truth_m, lines_m), np.inf)
    # Only ships that plainly took one of the routes, and so had reached the fork.
    taken, band = off[:, 1:] <= 1, np.digitize(chance, CHANCES) * ((off <= 1).sum(axis=1, keepdims=True) == 1)
    return [
        [(band == one).sum(), chance[band == one].sum(), taken[band == one].sum()]
        for one in range(1, len(CHANCES))
    ]


MODELS = {
    "`wake`": ("wake", {}),
    "`wake`, `epochs=0`": ("wake", {"epochs": 0}),
    "`routes`": ("routes", {}),
    "`traisformer`": ("traisformer", {}),
    "`kalman`": ("kalman", {}),
    "`dead-reckoning`": ("dead-reckoning", {}),
}
IDEAS: dict[str, Callable[[Waters, wakecast.Model], dict[str, Any]]] = {
    "No base weights": lambda waters, _: score(waters, waters.trained(base=False)[0]),
    "No model file: base weights, and the scored reports alone": lambda waters, _: score(
        waters, ready_model("wake")
    ),
    "No route memory": lambda waters, model: score(waters, without(model, lambda _, found: found.age_s >= 0)),
    "No passages of the last two hours": lambda waters, model: score(
        waters, without(model, lambda _, found: found.age_s < RECENT_S)
    ),
    "No passages by the same ship": lambda waters, model: score(
        waters, without(model, lambda ship, found: found.mmsi == ship.mmsi[:, None])
    ),
    "No passages the other way": lambda waters, model: score(
        waters, without(model, lambda _, found: found.backwards)
    ),
    "No type or heading": lambda waters, model: score(
        waters, model, lambda reports: reports.drop("vessel_type", "length", "heading", strict=False)
    ),
    "Positions only": lambda waters, model: score(
        waters, model, lambda reports: reports.select("mmsi", "time", "lat", "lon")
    ),
    "A report every 3 minutes": lambda waters, model: score(waters, model, every("3m")),
    "A report every 10 minutes": lambda waters, model: score(waters, model, every("10m")),
}


def run_model(waters: Waters, label: str, **timing: str) -> dict[str, Any]:
    name, options = MODELS[label]

    def run() -> dict[str, Any]:
        model, took_s = waters.trained(name, **options, **timing)
        return score(waters, model) | {"training_s": took_s}

    return kept("-".join([waters.path.stem, name, *options, *timing.values()]), run)


def run_idea(waters: Waters, idea: str) -> dict[str, Any]:
    return kept(f"{waters.path.stem}-{idea.split(':')[0]}", lambda: IDEAS[idea](waters, waters.trained()[0]))


def main(paths: list[Path], long_paths: list[Path]) -> None:
    columns = []
    for waters in map(Waters, paths):
        columns.append(
            {label: run_model(waters, label) for label in MODELS}
            | {idea: run_idea(waters, idea) for idea in IDEAS}
        )
    header = ["", *map(title, paths)]

    def row(text: str, label: str, key: str, style: str = ".2f") -> list[str]:
        return [
            text,
            *("" if (value := column[label][key]) is None else format(value, style) for column in columns),
        ]

    wake, straight = "`wake`", "`dead-reckoning`"
    bands = np.sum([column[wake]["forks"] for column in columns], axis=0)
    long = {
        label: [run_model(Waters(path), label, horizon="3h") for path in long_paths]
        for label in list(MODELS)[:4]
    }
    tables = {
        "models": [
            row("Cases", wake, "cases", ","),
            row("Dead reckoning is off by, m", straight, "error_m", ",.0f"),
            row("`wake` is off by, m", wake, "error_m", ",.0f"),
            *(row(f"Gain of {label}", label, "gain") for label in MODELS if label != straight),
            row("Gain of `wake` at 1 minute", wake, "gain_first"),
            row("Gain of `wake` at 30 minutes", wake, "gain_last"),
            *(row(f"Training {label}, s", label, "training_s", ".0f") for label in list(MODELS)[:2]),
        ],
        "ellipses": [
            row("Ships inside `wake`'s ellipse", wake, "inside", ".0%"),
            row("Of ships that it had never seen", wake, "inside_new", ".0%"),
            row("With `epochs=0`", "`wake`, `epochs=0`", "inside", ".0%"),
            row("With no model file", list(IDEAS)[1], "inside", ".0%"),
            row("Its area at 30 minutes, km²", wake, "last_step_area_km2", ",.1f"),
            row("Dead reckoning's, km²", straight, "last_step_area_km2", ",.1f"),
        ],
        "water": [
            row(label, label, "off_water", ".1%") for label in (wake, "`routes`", "`traisformer`", straight)
        ],
        "best of n": [
            row("`wake`, best of up to 3", wake, "best_of_n"),
            row("`traisformer`, best of 16", "`traisformer`", "best_of_n"),
        ],
        "errors": [
            [
                motion.capitalize(),
                *("{:.0%}, {:.0%}".format(*column[wake]["by_motion"][kind]) for column in columns),
            ]
            for kind, motion in enumerate(MOTIONS)
        ],
        "ablation": [
            row("**Everything**", wake, "gain"),
            row("No tuning", "`wake`, `epochs=0`", "gain"),
            *(row(idea, idea, "gain") for idea in IDEAS),
        ],
    }
    odds = [
        [
            f"{low:.0%} to {high:.0%}",
            f"{count:,.0f}",
            f"{said / max(count, 1):.0%}",
            f"{taken / max(count, 1):.0%}",
        ]
        for low, high, (count, said, taken) in zip(CHANCES, CHANCES[1:], bands, strict=False)
    ]
    hours = [[f"Gain of {label}", *(f"{one['gain']:.2f}" for one in own)] for label, own in long.items()]
    hours.append(["Ships inside `wake`'s ellipse", *(f"{one['inside']:.0%}" for one in long[wake])])
    headline = [*tables["models"][1:3], row("With `--epochs 0`, m", "`wake`, `epochs=0`", "error_m", ",.0f")]
    publish("README.md", {"headline": table(header, headline)})
    publish(
        "docs/accuracy.md",
        {name: table(header, rows) for name, rows in tables.items()}
        | {
            "forks": table(["Probability given", "Other routes", "Mean probability", "Taken"], odds),
            "hours": table(["", *map(title, long_paths)], hours),
        },
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("waters", nargs="+", type=Path)
    parser.add_argument(
        "--long", nargs="*", type=Path, default=[], help="waters to forecast three hours ahead too"
    )
    arguments = parser.parse_args()
    main(arguments.waters, arguments.long)
