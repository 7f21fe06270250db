"""From a rate of false alarms to the scores that open alerts."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.alerts.book import AlertBook
from wakecast.alerts.findings import LEAST_SCORE
from wakecast.alerts.protocol import Rule
from wakecast.alerts.rules import ANOMALY_RULES
from wakecast.core.arrays import Floats
from wakecast.core.errors import SettingError

SHIPPED = Path(__file__).parents[1] / "data" / "alarm-rates.json"
MAX_FALSE_ALARMS = 1000.0
RATE_HOURS = 1000.0  # rates are alerts in this many ship-hours

_DOUBLINGS = 12
_STEPS_PER_DOUBLING = 8
SCORES = LEAST_SCORE * 2 ** (np.arange(_DOUBLINGS * _STEPS_PER_DOUBLING + 1) / _STEPS_PER_DOUBLING)

# Beside a user's own normal traffic, the shipped rates count for this many ship-hours.
_SHIPPED_HOURS = 300.0
_LEAST_HOURS = 1e-9


@dataclass(frozen=True)
class AlarmRates:
    """By kind, the alerts per 1,000 ship-hours that normal traffic raises at each of `SCORES`."""

    rates: dict[str, Floats]

    @classmethod
    def shipped(cls) -> AlarmRates:
        stored = json.loads(SHIPPED.read_bytes())
        return cls({kind: np.array(rates) for kind, rates in stored.items()})

    @classmethod
    def measured(
        cls, findings: pl.DataFrame, ship_hours: float, rules: Sequence[Rule] = ANOMALY_RULES
    ) -> AlarmRates:
        """From the findings of these rules on normal traffic, for the kinds that have shipped rates."""
        book = AlertBook(rules)
        book.enter(findings, book.rules, np.inf)
        rates = {}
        for kind in cls.shipped().rates:
            if kind not in book.rules:
                continue
            peaks = np.array([alert.worst["score"] for alert in book.alerts.values() if alert.kind == kind])
            counts = np.count_nonzero(peaks[:, None] >= SCORES, axis=0)
            rates[kind] = counts * RATE_HOURS / max(ship_hours, _LEAST_HOURS)
        return cls(rates)

    def blended_with_shipped(self, ship_hours: float) -> AlarmRates:
        """A few hours of traffic cannot show a rare event, so the shipped rates count too."""
        weight = ship_hours / (ship_hours + _SHIPPED_HOURS)
        shipped = self.shipped().rates
        return AlarmRates(
            {kind: weight * own + (1 - weight) * shipped[kind] for kind, own in self.rates.items()}
        )

    def levels(self, false_alarms: float) -> dict[str, float]:
        """The lowest scores at which each kind has at most this many alerts in 1,000 ship-hours."""
        if not 0 < false_alarms <= MAX_FALSE_ALARMS:
            raise SettingError(
                f"false alarms must be above 0 and at most {MAX_FALSE_ALARMS:g}, not {false_alarms}"
            )
        levels = {}
        for kind, rates in self.rates.items():
            first_rare_enough = min(int(np.count_nonzero(rates > false_alarms)), len(SCORES) - 1)
            levels[kind] = float(SCORES[first_rare_enough])
        return levels

    def rules(self, false_alarms: float) -> Sequence[Rule]:
        """`ANOMALY_RULES` at those levels. A rule without measured rates keeps its own level."""
        levels = self.levels(false_alarms)
        rules = [copy.copy(rule) for rule in ANOMALY_RULES]
        for rule in rules:
            rule.level = levels.get(rule.kind, rule.level)
        return rules
