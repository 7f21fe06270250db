"""Findings: the rows, each with a score and a reason, that alerts are made of."""

import math
from collections.abc import Sequence

import polars as pl

from wakecast.alerts.check import Check
from wakecast.alerts.protocol import Rule
from wakecast.alerts.scene import Scene
from wakecast.core.arrays import Bools, Floats
from wakecast.core.errors import SettingError
from wakecast.core.schema import time_column
from wakecast.tracks.windows import Cases

LEAST_SCORE = 1.0  # that the built-in anomaly rules report
# So that it does not open and close all the time, an alert stays open down to this share of its level.
HOLDING_SHARE = 0.5
RESOLVED = -math.inf  # the score that closes an alert at once

_REQUIRED = ("mmsi", "name", "reason", "lat", "lon", "score", "cutoff")


def run_rules(rules: Sequence[Rule], check: Check) -> pl.DataFrame:
    """The findings of all these rules: for each alert and cut-off, the one with the highest score."""
    tables = []
    for rule in rules:
        by_score = as_findings(rule.find(check), rule).sort("score", maintain_order=True)
        tables.append(by_score.unique([*rule.key, "cutoff_s"], keep="last", maintain_order=True))
    return pl.concat(tables, how="diagonal_relaxed")


def as_findings(table: pl.DataFrame, rule: Rule) -> pl.DataFrame:
    """The columns of a rule's table that the alert book takes. Rows without a score are left out."""
    own = own_columns(rule)
    missing = [name for name in (*_REQUIRED, *own) if name not in table.columns]
    if missing:
        raise SettingError(f"the findings of the rule {rule.kind} lack these columns: {', '.join(missing)}")
    findings = table.select(
        pl.lit(rule.kind).alias("kind"),
        "mmsi",
        "name",
        "reason",
        "lat",
        "lon",
        pl.col("score").cast(pl.Float64),
        (pl.col("cutoff").dt.epoch("us") / 1e6).alias("cutoff_s"),
        *own,
    )
    return findings.filter(pl.col("score").is_not_nan())


def own_columns(rule: Rule) -> list[str]:
    """The columns that this rule's findings have besides the usual ones."""
    return [name for name in dict.fromkeys([*rule.key, *rule.details]) if name not in _REQUIRED]


def scored(scene: Scene, cases: Cases, score: Floats, reason: pl.Expr) -> pl.DataFrame:
    """The table that a rule returns, for the cases that score at least `LEAST_SCORE`."""
    place = scene.tracks.reports[cases.row].select("lat", "lon")
    table = scene.ships(cases.row).with_columns(*place, score=score, cutoff=time_column(cases.cutoff_s))
    return table.with_columns(reason=reason).filter(score >= LEAST_SCORE)


def least_useful_score(rule: Rule) -> float:
    """A lower score neither opens nor holds an alert, so a ship that cannot reach it needs no forecast."""
    return max(LEAST_SCORE, HOLDING_SHARE * rule.level)


def tenths(values: Floats) -> pl.Series:
    """As text, with one decimal."""
    return pl.Series(values, dtype=pl.Float64).round(1).cast(pl.String)


def whole(values: Floats) -> pl.Series:
    """As text, with no decimals."""
    return pl.Series(values).round().cast(int).cast(pl.String)


def either(condition: Bools, if_true: str, if_false: str = "") -> pl.Expr:
    """One of two texts for each row."""
    return pl.when(pl.Series(condition)).then(pl.lit(if_true)).otherwise(pl.lit(if_false))
