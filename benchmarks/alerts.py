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


def findings_in(reports: pl.DataFrame, model: wakecast.Model) -> pl.DataFrame:
    return review(Scene.of(model, wakecast.clean(reports)))


def alerts_by_rate(findings: pl.DataFrame) -> dict[int, list[Alert]]:
    alerts = {}
    for rate in RATES:
        book = AlertBook(AlarmRates.shipped().rules(rate))
        book.enter(findings, book.rules, np.inf)
        alerts[rate] = list(book.alerts.values())
    return alerts


def peak_score(anomaly: Injected, findings: pl.DataFrame) -> float:
    since_s = pl.col("cutoff_s") - anomaly.start_s
    in_time = since_s.is_between(0, LASTING_S + CHECK_EVERY_S, closed="right")
    return findings.filter(in_time, kind=anomaly.kind, mmsi=anomaly.mmsi)["score"].to_numpy().max(initial=0)


def delay_s(anomaly: Injected, alerts: list[Alert]) -> float | None:
    """How long the anomaly took to be found, or None if it was missed."""
    matching = [alert for alert in alerts if alert.kind == anomaly.kind and alert.ships == [anomaly.mmsi]]
    delays_s = [alert.opened_s - anomaly.start_s for alert in matching]
    return min((delay for delay in delays_s if 0 < delay <= LASTING_S + CHECK_EVERY_S), default=None)


def measure(path: Path) -> dict[str, Any]:
    waters = Waters(path)
    model = waters.trained()[0]
    reports = waters.later
    hours = ship_hours(wakecast.clean(reports))
    untouched = findings_in(reports, model)
    false_alarms = {}
    for rate, alerts in alerts_by_rate(untouched).items():
        for kind in KINDS:
            false_alarms[f"{kind} {rate}"] = len([alert for alert in alerts if alert.kind == kind])
    delays_s: dict[str, list[float | None]] = {key: [] for key in false_alarms}
    peaks: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for seed in range(ROUNDS):
        altered, injected = inject(reports, model, seed)
        findings = findings_in(altered, model)
        for anomaly in injected:
            peaks[anomaly.kind].append(peak_score(anomaly, findings))
        for rate, alerts in alerts_by_rate(findings).items():
            for anomaly in injected:
                delays_s[f"{anomaly.kind} {rate}"].append(delay_s(anomaly, alerts))
    return {
        "hours": hours,
        "rates": {
            kind: rates.tolist() for kind, rates in AlarmRates.measured(untouched, hours).rates.items()
        },
        "peaks": peaks,
        "false": false_alarms,
        "delays_s": delays_s,
    }


def share_found(delays_s: list[float | None]) -> str:
    return f"{np.mean([delay is not None for delay in delays_s]):.0%}" if delays_s else ""


def share_found_at_true_rate(results: list[dict[str, Any]], kind: str, rate: int) -> str:
    """At the lowest level at which the untouched traffic itself raises no more than this rate."""
    hours = [result["hours"] for result in results]
    rates = np.average([result["rates"][kind] for result in results], axis=0, weights=hours)
    level = AlarmRates({kind: rates}).levels(rate)[kind]
    return f"{np.mean(np.concatenate([result['peaks'][kind] for result in results]) >= level):.0%}"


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
        share_found_at_true_rate(results, kind, rate),
        f"{median_s / 60:.0f}",
        *map(share_found, by_waters),
    ]


def main(paths: list[Path]) -> None:
    results = [kept(f"{path.stem}-alerts", functools.partial(measure, path)) for path in paths]
    names = [title(path) for path in paths]
    header = [
        "Kind",
        "Rate asked",
        "False alarms",
        "Injected",
        "Found",
        "Found at the true rate",
        "Delay, min",
        *names,
    ]
    anomalies = [anomaly_row(results, kind, rate) for kind, rate in itertools.product(KINDS, RATES)]
    publish("docs/alerts.md", {"anomalies": table(header, anomalies)})


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
