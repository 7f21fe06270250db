"""Scores one model on the later part of one file of traffic."""

import datetime as dt
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from waters import Waters

import wakecast
from wakecast.core.arrays import length
from wakecast.core.forecast import Forecast
from wakecast.core.history import UNDER_WAY
from wakecast.evaluation.cases import MOTIONS, classify, draw_cases
from wakecast.forecasters.wake.forks import distances_from_lines
from wakecast.pipeline.predictor import Predictor
from wakecast.tracks.windows import Cases, build_truth

RECENT_S = 7200.0
MOST_CASES = 6000
PROBABILITY_BANDS = (0.1, 0.2, 0.3, 0.4, 0.5, 1.0)

_LEAST_NEW_SHIPS = 20
# A route's last leg is carried on this many times, since a faster ship has not left the route.
_LEGS_CARRIED_ON = 30

Degrade = Callable[[pl.DataFrame], pl.DataFrame]


def score(waters: Waters, model: wakecast.Model, degrade: Degrade | None = None) -> dict[str, Any]:
    """On ships under way after the training part. The truth is always from the reports as they are."""
    end = waters.training["time"].max()
    reports = waters.reports.filter(pl.col("time") > end - dt.timedelta(seconds=RECENT_S))
    whole = wakecast.clean(reports)
    seen = wakecast.clean(degrade(reports)) if degrade else whole
    cases = _some_cases(seen, model, end.timestamp())
    rows = _same_reports(seen, cases.row, whole) if degrade else cases.row
    usable = (rows >= 0) & (whole.remaining_s(rows) >= model.timing.horizon_s)

    history, forecast = Predictor.of(model, seen).forecast(cases[usable])
    leads_s = model.timing.leads_s
    truth_m = build_truth(whole, rows[usable], history.frames, leads_s)
    error_m = length(forecast.path_m - truth_m)
    straight_m = length(history.dead_reckoning_m(leads_s) - truth_m)
    inside = forecast.reach(truth_m) <= 1
    is_new = ~np.isin(history.mmsi, waters.training["mmsi"])
    motion = classify(history, truth_m)["motion"].to_physical().to_numpy()
    return {
        "cases": len(history),
        "error_m": error_m.mean(),
        "gain": straight_m.mean() / error_m.mean(),
        "gain_first": straight_m[:, 0].mean() / error_m[:, 0].mean(),
        "gain_last": straight_m[:, -1].mean() / error_m[:, -1].mean(),
        "inside": inside.mean(),
        "inside_new": inside[is_new].mean() if len(set(history.mmsi[is_new])) >= _LEAST_NEW_SHIPS else None,
        "off_water": None if degrade else waters.used.missed(history.frames, forecast.path_m).mean(),
        "by_motion": [
            [np.mean(motion == kind), error_m[motion == kind].sum() / error_m.sum()]
            for kind in range(len(MOTIONS))
        ],
        "forks": _forks(forecast, truth_m),
    }


def _some_cases(tracks: wakecast.Tracks, model: wakecast.Model, after_s: float) -> Cases:
    random = np.random.default_rng(0)
    cases = draw_cases(
        tracks, (tracks.time_s > after_s) & (tracks.state == UNDER_WAY), model.timing, random
    ).cases
    return cases[np.sort(random.permutation(len(cases))[:MOST_CASES])]


def _same_reports(tracks: wakecast.Tracks, rows: np.ndarray, others: wakecast.Tracks) -> np.ndarray:
    """The rows of the same reports in other tracks; -1 where they have none."""
    keys = ["mmsi", "time"]
    numbered = others.reports.select(keys).with_row_index().unique(keys, keep="first")
    found = tracks.reports[rows].join(numbered, on=keys, how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def _forks(forecast: Forecast, truth_m: np.ndarray) -> list[list[float]]:
    """By band of probability: the other routes offered, their summed probability, and those taken."""
    if not forecast.branches:
        return []
    probability = forecast.branches.probability
    lines_m = np.concatenate([forecast.path_m[:, None], forecast.branches.path_m], axis=1).astype(np.float32)
    far_end_m = lines_m[:, :, -1:] + _LEGS_CARRIED_ON * np.diff(lines_m[:, :, -2:], axis=2)
    distances = distances_from_lines(truth_m, np.concatenate([lines_m, far_end_m], axis=2))
    is_offered = np.pad(probability, ((0, 0), (1, 0)), constant_values=1) > 0
    is_taken = is_offered & (distances <= 1)
    # Only ships that plainly took one of the routes, and so had reached the fork.
    is_clear = is_taken.sum(axis=1, keepdims=True) == 1
    band = np.where(is_clear, np.digitize(probability, PROBABILITY_BANDS), 0)
    return [
        [(band == number).sum(), probability[band == number].sum(), is_taken[:, 1:][band == number].sum()]
        for number in range(1, len(PROBABILITY_BANDS))
    ]
