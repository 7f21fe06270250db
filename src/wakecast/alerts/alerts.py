"""Turns findings, check after check, into alerts that open, update and close."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import polars as pl

from wakecast.core.clock import to_datetime

ENCOUNTER = "encounter"
ANOMALIES = DEPARTURE, STOP, JUMP, SILENCE = "departure", "stop", "jump", "silence"

# So that it cannot flap, an alert stays open down to this share of its level, and for a while after.
HOLDING_SHARE = 0.5
_LINGER_S = {ENCOUNTER: 120.0, DEPARTURE: 600.0, STOP: 1800.0, JUMP: 600.0, SILENCE: 120.0}
# Until then, the same finding opens the same alert again.
_REOPEN_S = 600.0
# How far the anomaly checks may trail a ship's time, as they do in a burst, and any check may lead it.
_CHECKS_BEHIND_S = 720.0
_AHEAD_S = 720.0
_TITLES = {
    ENCOUNTER: "Close pass",
    DEPARTURE: "Off its route",
    STOP: "Stopped or drifting",
    JUMP: "Position jump",
    SILENCE: "Gone silent",
}
_EXTRAS = {"other_mmsi", "other_name", "probability", "closest_m", "closest_time", "encounter"}

# By MMSI, what time it is for each ship. The alerts of one that is heard late lapse as much later.
OwnTimes: TypeAlias = Mapping[int | str, float]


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

    @property
    def ships(self) -> list[int | str]:
        return [mmsi for mmsi in self.key[1:] if mmsi is not None]

    def record(self, at_its_worst: bool = False) -> dict[str, Any]:
        """As users see it: an open alert says how things stand, and a closed one how bad they got."""
        finding = dict(self.worst if at_its_worst or self.closed_s is not None else self.latest)
        del finding["cutoff_s"]
        severity = finding.pop("score") / self.level
        times = {"opened": self.opened_s, "updated": self.latest["cutoff_s"], "closed": self.closed_s}
        return (
            {"id": self.id, "title": _TITLES[self.kind], **finding, "severity": round(severity, 2)}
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
    tell: Callable[[str, Alert], None] | None = None  # hears "opened" and "closed" as they happen
    _current: dict[tuple[Any, ...], Alert] = field(default_factory=dict)
    _last_id: int = 0

    def restore(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self.alerts[alert.id] = self._current[alert.key] = alert
            self._last_id, self.revision = max(self._last_id, alert.id), max(self.revision, alert.revision)

    def ships(self) -> list[int | str]:
        """Those with an alert that is open, or may open again."""
        return [mmsi for alert in self._current.values() for mmsi in alert.ships]

    def enter(
        self, found: pl.DataFrame, kinds: Collection[str], until_s: float, own_s: OwnTimes | None = None
    ) -> None:
        """Take all findings of these kinds since the last call, up to a time."""
        level = pl.col("kind").replace_strict(self.levels, return_dtype=pl.Float64)
        found = found.filter(pl.col("score") >= HOLDING_SHARE * level)
        ranked = found.sort("cutoff_s", -pl.col("score"), "kind", "mmsi", maintain_order=True).iter_rows(
            named=True
        )
        for cutoff_s, at_once in itertools.groupby(ranked, key=lambda finding: finding["cutoff_s"]):
            self._close_stale(kinds, cutoff_s, own_s or {})
            open_counts = dict.fromkeys(kinds, 0)
            for alert in self._current.values():
                if alert.closed_s is None and alert.kind in kinds:
                    open_counts[alert.kind] += 1
            for finding in at_once:
                self._take(finding, open_counts)
        self._close_stale(kinds, until_s, own_s or {})

    def expire(self, own_s: OwnTimes, also_ahead: bool) -> None:
        """Close alerts that no check has kept open or closed, as when their ships are lost.

        One that lies ahead of its ships' time is from another clock, and would never lapse.
        """
        for alert in list(self._current.values()):
            time_s = min(own_s[mmsi] for mmsi in alert.ships)
            if also_ahead and alert.latest["cutoff_s"] > time_s + _AHEAD_S:
                self._close(alert, alert.latest["cutoff_s"])
                del self._current[alert.key]
            else:
                self._lapse(alert, time_s if alert.kind == ENCOUNTER else time_s - _CHECKS_BEHIND_S)

    def close_all(self) -> None:
        for alert in self._current.values():
            self._close(alert, alert.latest["cutoff_s"])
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
        opens = alert is None or alert.closed_s is not None
        if opens:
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
        self._touch(alert).latest = finding
        alert.worst = max(alert.worst, finding, key=lambda one: one["score"])
        if opens:
            alert.closed_s = None
            # Whoever acknowledged it has since seen it close.
            alert.acknowledged = False
            if self.tell:
                self.tell("opened", alert)

    def _close_stale(self, kinds: Collection[str], now_s: float, own_s: OwnTimes) -> None:
        for alert in list(self._current.values()):
            if alert.kind in kinds:
                late_s = [own_s[mmsi] for mmsi in alert.ships if mmsi in own_s] if own_s else []
                self._lapse(alert, min([now_s, *late_s]))

    def _lapse(self, alert: Alert, now_s: float) -> None:
        due_s = alert.latest["cutoff_s"] + _LINGER_S[alert.kind]
        if now_s > due_s:
            self._close(alert, due_s)
        if now_s > due_s + _REOPEN_S:
            del self._current[alert.key]

    def _close(self, alert: Alert, time_s: float) -> None:
        if alert.closed_s is None:
            self._touch(alert).closed_s = time_s
            if self.tell:
                self.tell("closed", alert)

    def _touch(self, alert: Alert) -> Alert:
        self.revision += 1
        alert.revision = self.revision
        return alert


def _key(finding: Mapping[str, Any]) -> tuple[Any, ...]:
    return finding["kind"], finding["mmsi"], finding.get("other_mmsi")
