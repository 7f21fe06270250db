"""Measure the alerts that normal traffic raises, and the injected anomalies found, into docs/alerts.md.

python benchmarks/alerts.py WATERS.parquet...
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from injection import LASTING_S, inject
from results import kept, publish, table, title
from waters import Waters

import wakecast
from wakecast.alerts.alerts import ANOMALIES, AlertBook
from wakecast.alerts.anomalies.levels import AlarmRates
from wakecast.alerts.reviewing import scan_for_anomalies
from wakecast.alerts.scene import CHECK_EVERY_S, Scene, ship_hours

ROUNDS, RATES = 4, (2, 10)


def openings(reports: pl.DataFrame, model: wakecast.Model) -> dict[int, list[tuple[int, str, float]]]:
    """At each rate of false alarms, the ship, kind and time of every alert."""
    found, opened = pl.concat(scan_for_anomalies(Scene.of(model, wakecast.clean(reports)))), {}
    for rate in RATES:
        (book := AlertBook(AlarmRates.shipped().levels(rate))).enter(found, ANOMALIES, np.inf)
        opened[rate] = [(alert.latest["mmsi"], alert.kind, alert.opened_s) for alert in book.alerts.values()]
    return opened


def measure(waters: Waters) -> dict[str, Any]:
    model, reports = waters.trained()[0], waters.later
    false = {
        f"{kind} {rate}": sum(own == kind for _, own, _ in alerts)
        for rate, alerts in openings(reports, model).items()
        for kind in ANOMALIES
    }
    delays_s: dict[str, list[float | None]] = {key: [] for key in false}
    for seed in range(ROUNDS):
        altered, injected = inject(reports, model, seed)
        for rate, alerts in openings(altered, model).items():
            for mmsi, kind, start_s in injected:
                after_s = [
                    at_s - start_s
                    for *key, at_s in alerts
                    if key == [mmsi, kind] and 0 < at_s - start_s <= LASTING_S + CHECK_EVERY_S
                ]
                delays_s[f"{kind} {rate}"].append(min(after_s, default=None))
    return {
        "hours": ship_hours(wakecast.clean(reports)),
        "encounters": len(wakecast.encounters(reports, model)),
        "false": false,
        "delays_s": delays_s,
    }


def main(paths: list[Path]) -> None:
    results = [kept(f"{path.stem}-alerts", lambda path=path: measure(Waters(path))) for path in paths]
    hours, names = sum(one["hours"] for one in results), [*map(title, paths)]

    def recall(delays_s: list[float | None]) -> str:
        return f"{np.mean([delay_s is not None for delay_s in delays_s]):.0%}" if delays_s else ""

    rows = []
    for kind, rate in ((kind, rate) for kind in ANOMALIES for rate in RATES):
        each = [one["delays_s"][f"{kind} {rate}"] for one in results]
        every = [delay_s for own in each for delay_s in own]
        false = 1000 * sum(one["false"][f"{kind} {rate}"] for one in results) / hours
        median_s = np.median([delay_s for delay_s in every if delay_s is not None])
        rows.append(
            [
                kind.capitalize(),
                str(rate),
                f"{false:.1f}",
                str(len(every)),
                f"**{recall(every)}**",
                f"{median_s / 60:.0f}",
                *map(recall, each),
            ]
        )
    header = ["Kind", "Rate asked", "False alarms", "Injected", "Found", "Delay, min", *names]
    encounters = [
        ["Ship-hours under way", *(f"{one['hours']:,.0f}" for one in results)],
        ["Alerts per ship-hour", *(f"{one['encounters'] / one['hours']:.3f}" for one in results)],
    ]
    publish(
        "docs/alerts.md", {"anomalies": table(header, rows), "encounters": table(["", *names], encounters)}
    )


if __name__ == "__main__":
    main([*map(Path, sys.argv[1:])])
