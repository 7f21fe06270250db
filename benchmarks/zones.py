"""Measure on a replay how often "will enter" comes true, and how early, into docs/alerts.md.

python benchmarks/zones.py WATERS.parquet...
"""

import datetime as dt
import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from results import kept, publish, table, title
from waters import Waters

import wakecast
from wakecast.alerts.book import Alert
from wakecast.alerts.defaults import NOTICE
from wakecast.core.clock import duration_s
from wakecast.core.geodesy import distance_m
from wakecast.core.history import UNDER_WAY
from wakecast.live.serving import make_service
from wakecast.places.place import ALERTS

ZONES = 10
RADIUS_M = 1000
APART_M = 4000
LONGEST_REPLAY = dt.timedelta(hours=3)
STRIDE_S = 300.0
LATE_S = 180.0
NOTICE_S = duration_s(NOTICE, "notice")


def lay_zones(training: pl.DataFrame) -> dict[str, Any]:
    """Circles around random positions of ships under way."""
    tracks = wakecast.clean(training)
    positions = tracks.reports.filter(tracks.state == UNDER_WAY).select("lat", "lon").to_numpy()
    centres = np.empty((0, 2))
    for position in np.random.default_rng(0).permutation(positions):
        if (distance_m(*centres.T, *position) > APART_M).all():
            centres = np.vstack([centres, position])
        if len(centres) == ZONES:
            break
    features = [
        {
            "type": "Feature",
            "properties": {"name": str(number), "radius": RADIUS_M, "alerts": ALERTS},
            "geometry": {"type": "Point", "coordinates": [lon, lat]},
        }
        for number, (lat, lon) in enumerate(centres.tolist())
    ]
    return {"type": "FeatureCollection", "features": features}


def replayed(waters: Waters) -> tuple[pl.DataFrame, float, float]:
    """Each alert as it was when it opened, and the start and end of the replay."""
    model = wakecast.train(waters.training, epochs=0, progress=False)
    traffic = waters.later.filter(pl.col("time") <= pl.col("time").min() + LONGEST_REPLAY)
    service = make_service(model, replay=traffic, places=lay_zones(waters.training))
    # The other rules would only take time.
    service.monitor.minute_rules = [rule for rule in service.monitor.minute_rules if rule.kind in ALERTS]
    opened = {}

    def note(event: str, alert: Alert) -> None:
        if event == "opened" and alert.kind in ALERTS:
            opened.setdefault(alert.id, alert.latest)

    service.monitor.log.book.listeners.append(note)
    replay = service.replay
    assert replay
    replay.control(paused=True)
    start_s = replay.now_s
    while not replay.finished:
        service.tick()
        service.monitor.check_minutes()
        replay.now_s += STRIDE_S
    assert not service.monitor.problems.errors
    time_s = pl.col("place_time", "earliest", "latest").str.to_datetime(time_zone="UTC").dt.epoch("s")
    alerts = pl.DataFrame(list(opened.values()), infer_schema_length=None).with_columns(time_s)
    return alerts, start_s, service.monitor.now_s


def measure(path: Path) -> dict[str, Any]:
    alerts, start_s, end_s = replayed(Waters(path))
    entries = alerts.filter(kind="entered").select("mmsi", "place", entered_s=pl.col("place_time") * 1.0)
    # An alert may be raised just after the entry, if the ship's last report was old.
    warnings = (
        alerts.filter(kind="will enter")
        .with_columns(heard_s=pl.col("cutoff_s") - LATE_S)
        .sort("heard_s")
        .join_asof(
            entries.sort("entered_s"),
            left_on="heard_s",
            right_on="entered_s",
            by=["mmsi", "place"],
            strategy="forward",
            check_sortedness=False,
        )
        .with_columns(lead_s=pl.col("entered_s") - pl.col("cutoff_s"))
    )
    judged = warnings.filter(pl.col("cutoff_s") <= end_s - 2 * NOTICE_S)
    true = judged.filter(pl.col("lead_s") <= NOTICE_S)
    in_time = warnings.filter(pl.col("lead_s").is_between(0, 2 * NOTICE_S))
    entries = entries.filter(pl.col("entered_s") >= start_s + NOTICE_S)
    return {
        "hours": (end_s - start_s) / 3600,
        "alerts": len(judged),
        "stated": judged["probability"].mean(),
        "true": len(true) / len(judged),
        "true_later": (judged["lead_s"] <= 2 * NOTICE_S).sum() / len(judged),
        "lead_min": true["lead_s"].median() / 60,
        "in_window": true.select(pl.col("entered_s").is_between("earliest", "latest").mean()).item(),
        "entries": len(entries),
        "warned": len(entries.join(in_time, on=entries.columns, how="semi")) / len(entries),
    }


ROWS = (
    ("Hours replayed", "hours", ".1f"),
    ('"Will enter" alerts', "alerts", "d"),
    ("Their mean probability", "stated", ".0%"),
    ("**Came true within the 30 minutes**", "true", ".0%"),
    ("Came true within 60 minutes", "true_later", ".0%"),
    ("**Median warning, min**", "lead_min", ".0f"),
    ("Entered in the 90% window", "in_window", ".0%"),
    ("Entries", "entries", "d"),
    ("Entries that had a warning", "warned", ".0%"),
)


def main(paths: list[Path]) -> None:
    results = [kept(f"{path.stem}-zones", functools.partial(measure, path)) for path in paths]
    rows = [[label, *(format(result[key], style) for result in results)] for label, key, style in ROWS]
    publish("docs/alerts.md", {"zones": table(["", *map(title, paths)], rows)})


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
