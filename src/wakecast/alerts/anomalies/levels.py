"""From a rate of false alarms to the scores that open alerts."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from wakecast.alerts.alerts import ANOMALIES, AlertBook
from wakecast.alerts.anomalies.wording import LEAST_SCORE
from wakecast.core.arrays import Floats
from wakecast.core.errors import SettingError

SHIPPED = Path(__file__).parents[2] / "data" / "alarm-rates.json"
SCORES = LEAST_SCORE * 2 ** (np.arange(97) / 8)
MOST_FALSE_ALARMS = 1000.0

# Beside a user's own normal traffic, the shipped rates count for this many ship-hours.
_SHIPPED_HOURS = 300.0


@dataclass(frozen=True)
class AlarmRates:
    """By kind, the alerts per 1,000 ship-hours that normal traffic raises at each of `SCORES`."""

    rates: dict[str, Floats]

    @classmethod
    def shipped(cls) -> AlarmRates:
        return cls({kind: np.array(rates) for kind, rates in json.loads(SHIPPED.read_bytes()).items()})

    @classmethod
    def measured(cls, found: pl.DataFrame, ship_hours: float) -> AlarmRates:
        book = AlertBook(dict.fromkeys(ANOMALIES, LEAST_SCORE))
        book.enter(found, ANOMALIES, np.inf)
        peaks = {
            kind: [alert.worst["score"] for alert in book.alerts.values() if alert.kind == kind]
            for kind in ANOMALIES
        }
        return cls(
            {
                kind: (np.array(own)[:, None] >= SCORES).sum(axis=0) * 1000 / max(ship_hours, 1e-9)
                for kind, own in peaks.items()
            }
        )

    def steadied(self, ship_hours: float) -> AlarmRates:
        """Drawn towards the shipped rates, since a few hours of traffic cannot show a rare event."""
        own, shipped = ship_hours / (ship_hours + _SHIPPED_HOURS), self.shipped().rates
        return AlarmRates(
            {kind: own * rates + (1 - own) * shipped[kind] for kind, rates in self.rates.items()}
        )

    def levels(self, false_alarms: float) -> dict[str, float]:
        """The least scores at which each kind has no more than this many in 1,000 ship-hours."""
        if not 0 < false_alarms <= MOST_FALSE_ALARMS:
            raise SettingError(
                f"false alarms must be above 0 and at most {MOST_FALSE_ALARMS:g}, not {false_alarms}"
            )
        return {
            kind: float(SCORES[min((rates > false_alarms).sum(), len(SCORES) - 1)])
            for kind, rates in self.rates.items()
        }
