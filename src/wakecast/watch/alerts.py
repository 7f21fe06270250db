"""Turns findings, check after check, into alerts that open, update and close."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from wakecast.core.clock import to_datetime

ENCOUNTER = "encounter"
ANOMALIES = DEPARTURE, STOP, JUMP, SILENCE = "departure", "stop", "jump", "silence"

# So that it cannot flap, an alert stays open down to this share of its level, and for a while after.
HOLDING_SHARE = 0.5
_LINGER_S = {ENCOUNTER: 120.0, DEPARTURE: 600.0, STOP: 1800.0, JUMP: 600.0, SILENCE: 120.0}
# Until then, the same finding opens the same alert again.
_REOPEN_S = 600.0
_EXTRAS = {"other_mmsi", "other_name", "probability", "closest_m", "closest_time", "encounter"}


def findings(table: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The columns that an alert is made of. The `score` says how alarming it is, on a scale of its kind."""
    extras = [name for name in table.columns if name in _EXTRAS]
    return table.select(
        pl.lit(kind).alias("kind"),
        "mmsi",
        "name",
        "reason",
        "lat",
        "lon",
        pl.col("score").cast(pl.Float64),
        (pl.col("cutoff").dt.epoch("us") / 1e6).alias("cutoff_s"),
        *extras,
    )


@dataclass
class Alert:
    id: int
    opened_s: float
    latest: dict[str, Any]  # the last finding,
    worst: dict[str, Any]  # and the one with the highest score
    level: float  # the score that opened it
    closed_s: float | None = None
    acknowledged: bool = False
    revision: int = 0  # of the book, when it last changed

    @property
    def kind(self) -> str:
        return self.latest["kind"]

    @property
    def key(self) -> tuple[Any, ...]:
        return _key(self.latest)

    def record(self, at_its_worst: bool = False) -> dict[str, Any]:
        """As users see it: an open alert says how things stand, and a closed one how bad they got."""
        finding = dict(self.worst if at_its_worst or self.closed_s is not None else self.latest)
        del finding["cutoff_s"]
        severity = finding.pop("score") / self.level
        times = {"opened": self.opened_s, "updated": self.latest["cutoff_s"], "closed": self.closed_s}
        return (
            {"id": self.id, **finding, "severity": round(severity, 2)}
            | {name: None if time_s is None else to_datetime(time_s) for name, time_s in times.items()}
            | {"acknowledged": self.acknowledged}
        )


@dataclass
class AlertBook:
    levels: Mapping[str, float]  # by kind, the score that opens an alert
    max_open: float = math.inf  # of each kind; past it, only counted
    alerts: dict[int, Alert] = field(default_factory=dict)
    revision: int = 0
    overflow: int = 0
    _current: dict[tuple[Any, ...], Alert] = field(default_factory=dict)
    _last_id: int = 0

    def restore(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self.alerts[alert.id] = self._current[alert.key] = alert
            self._last_id, self.revision = max(self._last_id, alert.id), max(self.revision, alert.revision)

    def enter(self, found: pl.DataFrame, kinds: Collection[str], until_s: float) -> None:
        """Take all findings of these kinds since the last call, up to a time."""
        level = pl.col("kind").replace_strict(self.levels, return_dtype=pl.Float64)
        found = found.filter(pl.col("score") >= HOLDING_SHARE * level)
        ranked = found.sort("cutoff_s", -pl.col("score"), "kind", "mmsi", maintain_order=True).iter_rows(
            named=True
        )
        for cutoff_s, at_once in itertools.groupby(ranked, key=lambda finding: finding["cutoff_s"]):
            self._close_stale(kinds, cutoff_s)
            open_counts = dict.fromkeys(kinds, 0)
            for alert in self._current.values():
                if alert.closed_s is None and alert.kind in kinds:
                    open_counts[alert.kind] += 1
            for finding in at_once:
                self._take(finding, open_counts)
        self._close_stale(kinds, until_s)

    def close_all(self) -> None:
        for alert in self._current.values():
            if alert.closed_s is None:
                self._touch(alert).closed_s = alert.latest["cutoff_s"]
        self._current.clear()

    def acknowledge(self, alert_id: int) -> Alert:
        self._touch(alert := self.alerts[alert_id]).acknowledged = True
        return alert

    def forget(self, most: int) -> None:
        """Drop the oldest closed alerts beyond this many in all."""
        closed = (alert for alert in self.alerts.values() if self._current.get(alert.key) is not alert)
        for alert in list(itertools.islice(closed, max(len(self.alerts) - most, 0))):
            del self.alerts[alert.id]

    def _take(self, finding: dict[str, Any], open_counts: dict[str, int]) -> None:
        alert, kind = self._current.get(_key(finding)), finding["kind"]
        if alert is None or alert.closed_s is not None:
            if finding["score"] < self.levels[kind]:
                return
            if open_counts[kind] >= self.max_open:
                self.overflow += 1
                return
            open_counts[kind] += 1
        if alert is None:
            self._last_id += 1
            alert = Alert(self._last_id, finding["cutoff_s"], finding, finding, self.levels[kind])
            self.alerts[alert.id] = self._current[alert.key] = alert
        self._touch(alert).latest, alert.closed_s = finding, None
        alert.worst = max(alert.worst, finding, key=lambda one: one["score"])

    def _close_stale(self, kinds: Collection[str], now_s: float) -> None:
        for key, alert in list(self._current.items()):
            due_s = alert.latest["cutoff_s"] + _LINGER_S[alert.kind]
            # An alert from the future is from before a restart on another clock.
            if alert.kind in kinds and not alert.opened_s - _REOPEN_S <= now_s <= due_s:
                if alert.closed_s is None:
                    self._touch(alert).closed_s = due_s
                if not due_s <= now_s <= due_s + _REOPEN_S:
                    del self._current[key]

    def _touch(self, alert: Alert) -> Alert:
        self.revision += 1
        alert.revision = self.revision
        return alert


def _key(finding: Mapping[str, Any]) -> tuple[Any, ...]:
    return finding["kind"], finding["mmsi"], finding.get("other_mmsi")
