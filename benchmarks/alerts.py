"""Measure the alerts that normal traffic raises, and the injected anomalies found, into docs/alerts.md.

python benchmarks/alerts.py WATERS.parquet...
"""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from injection import KINDS, LASTING_S, Injected, inject
from results import kept, publish, table, title
from waters import Waters

import wakecast
from wakecast.alerts.book import Alert, AlertBook
from wakecast.alerts.levels import RATE_HOURS, AlarmRates
from wakecast.alerts.reviewing import review
from wakecast.alerts.scene import CHECK_EVERY_S, Scene, ship_hours

ROUNDS = 4
RATES = (2, 10)


def alerts_by_rate(reports: pl.DataFrame, model: wakecast.Model) -> dict[int, list[Alert]]:
    findings = review(Scene.of(model, wakecast.clean(reports)))
    alerts = {}
    for rate in RATES:
        book = AlertBook(AlarmRates.shipped().rules(rate))
        book.enter(findings, book.rules, np.inf)
        alerts[rate] = list(book.alerts.values())
    return alerts


def delay_s(anomaly: Injected, alerts: list[Alert]) -> float | None:
    """How long the anomaly took to be found, or None if it was missed."""
    matching = [alert for alert in alerts if alert.kind == anomaly.kind and alert.ships == [anomaly.mmsi]]
    delays_s = [alert.opened_s - anomaly.start_s for alert in matching]
    return min((delay for delay in delays_s if 0 < delay <= LASTING_S + CHECK_EVERY_S), default=None)


def measure(path: Path) -> dict[str, Any]:
    waters = Waters(path)
    model = waters.trained()[0]
    reports = waters.later
    false_alarms = {}
    for rate, alerts in alerts_by_rate(reports, model).items():
        for kind in KINDS:
            false_alarms[f"{kind} {rate}"] = len([alert for alert in alerts if alert.kind == kind])
    delays_s: dict[str, list[float | None]] = {key: [] for key in false_alarms}
    for seed in range(ROUNDS):
        altered, injected = inject(reports, model, seed)
        for rate, alerts in alerts_by_rate(altered, model).items():
            for anomaly in injected:
                delays_s[f"{anomaly.kind} {rate}"].append(delay_s(anomaly, alerts))
    return {
        "hours": ship_hours(wakecast.clean(reports)),
        "encounters": len(wakecast.encounters(reports, model)),
        "false": false_alarms,
        "delays_s": delays_s,
    }


def share_found(delays_s: list[float | None]) -> str:
    return f"{np.mean([delay is not None for delay in delays_s]):.0%}" if delays_s else ""


def anomaly_row(results: list[dict[str, Any]], kind: str, rate: int) -> list[str]:
    key = f"{kind} {rate}"
    by_waters = [result["delays_s"][key] for result in results]
    delays_s = list(itertools.chain(*by_waters))
    hours = sum(result["hours"] for result in results)
    false_alarms = RATE_HOURS * sum(result["false"][key] for result in results) / hours
    median_s = np.median([delay for delay in delays_s if delay is not None])
    return [
        kind.capitalize(),
        str(rate),
        f"{false_alarms:.1f}",
        str(len(delays_s)),
        f"**{share_found(delays_s)}**",
        f"{median_s / 60:.0f}",
        *map(share_found, by_waters),
    ]


def main(paths: list[Path]) -> None:
    results = [kept(f"{path.stem}-alerts", functools.partial(measure, path)) for path in paths]
    names = [title(path) for path in paths]
    header = ["Kind", "Rate asked", "False alarms", "Injected", "Found", "Delay, min", *names]
    anomalies = [anomaly_row(results, kind, rate) for kind, rate in itertools.product(KINDS, RATES)]
    encounters = [
        ["Ship-hours under way", *(f"{result['hours']:,.0f}" for result in results)],
        ["Alerts per ship-hour", *(f"{result['encounters'] / result['hours']:.3f}" for result in results)],
    ]
    tables = {"anomalies": table(header, anomalies), "encounters": table(["", *names], encounters)}
    publish("docs/alerts.md", tables)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
