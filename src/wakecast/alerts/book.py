"""Turns findings, check after check, into alerts that open, update and close."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from wakecast.alerts.findings import HOLDING_SHARE, RESOLVED, own_columns
from wakecast.alerts.protocol import Rule
from wakecast.core.clock import to_datetime
from wakecast.core.errors import SettingError

# For this long after an alert has closed, the same finding opens it again and makes no new one.
_REOPEN_S = 600.0
# How far a check may be ahead of a ship's time.
_MAX_LEAD_S = 720.0
_NAME_COLUMNS = (("mmsi", "name"), ("other_mmsi", "other_name"))

type Finding = dict[str, Any]
# By MMSI, what time it is for each ship. The alerts of a ship that is heard late close as much later.
type TimesByShip = Mapping[int | str, float]


@dataclass
class Alert:
    id: int
    opened_s: float
    latest: Finding
    worst: Finding  # the one with the highest score
    level: float  # the score that opened it
    closed_s: float | None = None
    acknowledged: bool = False
    revision: int = 0  # of the book, when this alert last changed
    title: str = field(default="", compare=False)  # comes from the rule, and is not stored

    @property
    def kind(self) -> str:
        return self.latest["kind"]

    @property
    def is_open(self) -> bool:
        return self.closed_s is None

    @property
    def updated_s(self) -> float:
        return self.latest["cutoff_s"]

    @property
    def ships(self) -> list[int | str]:
        involved = (self.latest["mmsi"], self.latest.get("other_mmsi"))
        return [mmsi for mmsi in involved if mmsi is not None]

    @property
    def shown(self) -> Finding:
        """An open alert says how things stand, and a closed one how bad they got."""
        return self.latest if self.is_open else self.worst

    def has_covered(self, time_s: float) -> bool:
        """Whether it is closed, and has told of this time. After a restart, a feed may repeat itself."""
        return self.closed_s is not None and time_s <= self.updated_s

    def record(self, at_its_worst: bool = False) -> dict[str, Any]:
        """As users see it."""
        finding = dict(self.worst if at_its_worst else self.shown)
        del finding["cutoff_s"]
        score = finding.pop("score")
        return {
            "id": self.id,
            "title": self.title,
            **finding,
            "severity": round(score / self.level, 2),
            "opened": to_datetime(self.opened_s),
            "updated": to_datetime(self.updated_s),
            "closed": None if self.closed_s is None else to_datetime(self.closed_s),
            "acknowledged": self.acknowledged,
        }


class AlertBook:
    def __init__(self, rules: Sequence[Rule], max_open: float = math.inf) -> None:
        """Past `max_open` open alerts of one kind, further ones are only counted in `overflow`."""
        _check_rules(rules)
        self.rules = {rule.kind: rule for rule in rules}
        self.max_open = max_open
        self.alerts: dict[int, Alert] = {}
        self.revision = 0
        self.overflow = 0
        # Each is called with "opened" or "closed", and the alert.
        self.listeners: list[Callable[[str, Alert], None]] = []
        # By key, the alerts that are open or may open again.
        self._current: dict[tuple[Any, ...], Alert] = {}
        self._last_id = 0
        # The findings of all rules come in one table, so each row also has the other rules' columns.
        extra_columns = {name for rule in rules for name in own_columns(rule)}
        self._foreign_columns = {rule.kind: extra_columns - {*own_columns(rule)} for rule in rules}

    def restore(self, alerts: Iterable[Alert]) -> None:
        """Take stored alerts. Those of a rule that is not in use are kept, but closed."""
        for alert in alerts:
            self.alerts[alert.id] = alert
            self._last_id = max(self._last_id, alert.id)
            self.revision = max(self.revision, alert.revision)
            if alert.kind in self.rules:
                alert.title = self.rules[alert.kind].title
                self._current[self._key(alert.latest)] = alert
            else:
                alert.title = alert.kind
                alert.closed_s = alert.closed_s or alert.updated_s

    def ships(self) -> list[int | str]:
        """The ships with an alert that is open, or may open again."""
        return [mmsi for alert in self._current.values() for mmsi in alert.ships]

    def enter(
        self, findings: pl.DataFrame, kinds: Collection[str], until_s: float, times: TimesByShip | None = None
    ) -> None:
        """Take all findings of these kinds since the last call, up to the time `until_s`."""
        times = times or {}
        levels = {kind: float(rule.level) for kind, rule in self.rules.items()}
        level = pl.col("kind").replace_strict(levels, return_dtype=pl.Float64)
        score = pl.col("score")
        findings = findings.filter((score >= HOLDING_SHARE * level) | (score == RESOLVED))
        ranked = findings.sort("cutoff_s", -score, "kind", "mmsi", maintain_order=True)
        by_cutoff = itertools.groupby(ranked.iter_rows(named=True), key=lambda finding: finding["cutoff_s"])
        for cutoff_s, simultaneous in by_cutoff:
            self._close_stale(kinds, cutoff_s, times)
            open_counts = Counter(alert.kind for alert in self._current.values() if alert.is_open)
            for finding in simultaneous:
                self._take(finding, open_counts)
        self._close_stale(kinds, until_s, times)

    def expire(self, times: TimesByShip, also_ahead: bool) -> None:
        """Close the alerts that no check has kept open or closed, as when their ships are lost.

        An alert that is ahead of its ships' time comes from another clock, and would never close by itself.
        """
        for key, alert in list(self._current.items()):
            time_s = min(times[mmsi] for mmsi in alert.ships)
            if also_ahead and alert.updated_s > time_s + _MAX_LEAD_S:
                self._close(alert, alert.updated_s)
                del self._current[key]
            else:
                self._close_if_stale(alert, time_s - self.rules[alert.kind].max_delay_s)

    def close_all(self) -> None:
        for alert in self._current.values():
            self._close(alert, alert.updated_s)
        self._current.clear()

    def close_for_ship(self, mmsi: int | str) -> None:
        """Close a ship's alerts, except urgent ones. A later finding opens them again."""
        for alert in self._current.values():
            if str(mmsi) in map(str, alert.ships) and not self.rules[alert.kind].urgent:
                self._close(alert, alert.updated_s)

    def acknowledge(self, alert_id: int, acknowledged: bool = True) -> Alert:
        alert = self.alerts[alert_id]
        alert.acknowledged = acknowledged
        self._mark_changed(alert)
        return alert

    def nameless_ships(self) -> set[int | str]:
        return {finding[mmsi] for _, finding, mmsi, _ in self._missing_names()}

    def give_names(self, names: Mapping[str, str]) -> None:
        """A ship sends its name only every six minutes. `names` are by MMSI as text."""
        for alert, finding, mmsi, name in self._missing_names():
            if str(finding[mmsi]) in names:
                finding[name] = names[str(finding[mmsi])]
                self._mark_changed(alert)

    def forget_oldest(self, max_alerts: int) -> None:
        """Drop the oldest closed alerts, until this many are left in all."""
        excess = len(self.alerts) - max_alerts
        if excess <= 0:
            return
        current_ids = {alert.id for alert in self._current.values()}
        finished_ids = [alert_id for alert_id in self.alerts if alert_id not in current_ids]
        for alert_id in finished_ids[:excess]:
            del self.alerts[alert_id]

    def _missing_names(self) -> Iterator[tuple[Alert, Finding, str, str]]:
        """Each with the columns of the MMSI and of the name."""
        for alert in self.alerts.values():
            for finding, (mmsi, name) in itertools.product((alert.latest, alert.worst), _NAME_COLUMNS):
                if finding.get(name, "") is None and finding.get(mmsi) is not None:
                    yield alert, finding, mmsi, name

    def _take(self, finding: Finding, open_counts: Counter[str]) -> None:
        rule = self.rules[finding["kind"]]
        for name in self._foreign_columns[rule.kind]:
            finding.pop(name, None)
        alert = self._current.get(self._key(finding))
        if alert and alert.has_covered(finding["cutoff_s"]):
            return
        if finding["score"] == RESOLVED:
            self._resolve(finding)
        elif alert and alert.is_open:
            self._update(alert, finding)
        elif finding["score"] >= rule.level:
            if open_counts[rule.kind] >= self.max_open:
                self.overflow += 1
                return
            open_counts[rule.kind] += 1
            self._open(alert or self._new_alert(finding, rule), finding)

    def _resolve(self, finding: Finding) -> None:
        """The next finding about the same ships is another matter, and gets an alert of its own."""
        alert = self._current.get(self._key(finding))
        if alert and finding["cutoff_s"] >= alert.updated_s:
            self._close(alert, finding["cutoff_s"])
            del self._current[self._key(finding)]

    def _new_alert(self, finding: Finding, rule: Rule) -> Alert:
        self._last_id += 1
        alert = Alert(
            id=self._last_id,
            opened_s=finding["cutoff_s"],
            latest=finding,
            worst=finding,
            level=rule.level,
            title=rule.title,
        )
        self.alerts[alert.id] = alert
        self._current[self._key(finding)] = alert
        return alert

    def _open(self, alert: Alert, finding: Finding) -> None:
        self._update(alert, finding)
        alert.closed_s = None
        # Whoever acknowledged it has seen it close since then.
        alert.acknowledged = False
        self._announce("opened", alert)

    def _update(self, alert: Alert, finding: Finding) -> None:
        alert.latest = finding
        if finding["score"] > alert.worst["score"] or self.rules[alert.kind].urgent:
            alert.worst = finding
        self._mark_changed(alert)

    def _close_stale(self, kinds: Collection[str], now_s: float, times: TimesByShip) -> None:
        for alert in list(self._current.values()):
            if alert.kind in kinds:
                ship_times_s = [times[mmsi] for mmsi in alert.ships if mmsi in times]
                self._close_if_stale(alert, min([now_s, *ship_times_s]))

    def _close_if_stale(self, alert: Alert, now_s: float) -> None:
        closes_s = alert.updated_s + self.rules[alert.kind].linger_s
        if now_s > closes_s:
            self._close(alert, closes_s)
        if now_s > closes_s + _REOPEN_S:
            del self._current[self._key(alert.latest)]

    def _close(self, alert: Alert, time_s: float) -> None:
        if alert.is_open:
            alert.closed_s = time_s
            self._mark_changed(alert)
            self._announce("closed", alert)

    def _announce(self, event: str, alert: Alert) -> None:
        for listener in self.listeners:
            listener(event, alert)

    def _mark_changed(self, alert: Alert) -> None:
        self.revision += 1
        alert.revision = self.revision

    def _key(self, finding: Finding) -> tuple[Any, ...]:
        kind = finding["kind"]
        return (kind, *map(finding.get, self.rules[kind].key))


def _check_rules(rules: Sequence[Rule]) -> None:
    kinds = set()
    for rule in rules:
        is_complete = all(hasattr(rule, name) for name in ("kind", "title", "max_delay_s"))
        if isinstance(rule, type) or not is_complete:
            raise SettingError(
                "a rule must be an instance of a wakecast.Rule subclass with a kind and a title"
            )
        if rule.kind in kinds:
            raise SettingError(f"two rules have the kind {rule.kind!r}: give each rule its own")
        if not rule.level > 0:
            raise SettingError(f"the level of the rule {rule.kind} must be above 0, not {rule.level}")
        kinds.add(rule.kind)
