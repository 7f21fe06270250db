"""Puts scores and their reasons into findings."""

import polars as pl

from wakecast.alerts.alerts import findings
from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Floats
from wakecast.core.schema import time_column
from wakecast.tracks.windows import Cases

LEAST_SCORE = 1.0


def found(scene: Scene, kind: str, cases: Cases, score: Floats, reason: pl.Expr) -> pl.DataFrame:
    place = scene.tracks.reports[cases.row].select("lat", "lon")
    table = scene.ships(cases.row).with_columns(*place, score=score, cutoff=time_column(cases.cutoff_s))
    return findings(table.with_columns(reason=reason).filter(score >= LEAST_SCORE), kind)


def tenths(values: Floats) -> pl.Series:
    return pl.Series(values, dtype=pl.Float64).round(1).cast(pl.String)


def whole(values: Floats) -> pl.Series:
    return pl.Series(values).round().cast(int).cast(pl.String)
