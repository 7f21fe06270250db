"""Measure collision warnings on untouched traffic, and on collisions put into it, into docs/collisions.md.

python benchmarks/collisions.py WATERS.parquet...
"""

import functools
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from results import ROOT, kept, publish, table, title
from waters import Waters

import wakecast
from wakecast.alerts.book import AlertBook
from wakecast.alerts.check import Check
from wakecast.alerts.defaults import AHEAD_S, FALSE_ALARMS
from wakecast.alerts.protocol import Rule
from wakecast.alerts.reviewing import encounter_rule, review
from wakecast.alerts.scene import MAX_AGE_S, Scene, ship_hours
from wakecast.collision.danger import Converging
from wakecast.collision.meetings import Meetings, with_known_motion
from wakecast.collision.room import Room
from wakecast.collision.tables import meeting_table
from wakecast.core.geodesy import KNOT_M_S
from wakecast.tracks.windows import cases_at, rows_before

sys.path.append(str(ROOT / "scripts"))
from pretraining.collisions import STYLES, contact_s, inject, rows_at

ROUNDS = 4
OPEN_LEAD_S = 120.0
# In the last three minutes, a steady ship changes its velocity by less: a turn of about 10 degrees.
STEADY_SHARE = 0.17
CONFINED_LEAD_S = 60.0
# The straight-line alarm is given the best of these times ahead.
STRAIGHT_AHEAD_S = (120.0, 180.0, 300.0)


class StraightLine(Rule):
    """A plotter's CPA alarm. It is spared ships at rest and ships that close slowly, which would flood it."""

    kind = "straight"
    title = "CPA"
    key = ("mmsi", "other_mmsi")
    details = ("tcpa_s",)

    def find(self, check: Check) -> pl.DataFrame:
        tracks = check.scene.tracks
        ships = with_known_motion(tracks, check.present[check.age_s(check.present) <= MAX_AGE_S])
        pairs = Converging.found_among(tracks, ships, max(STRAIGHT_AHEAD_S))
        pairs = pairs[(pairs.meetings.speed_m_s[:, 1] > 0) & (pairs.meetings.closing_m_s > 4 * KNOT_M_S)]
        found = meeting_table(tracks, pairs.meetings, pairs.holding_on, np.zeros(len(pairs), bool))
        found = found.rename({"mmsi_a": "mmsi", "mmsi_b": "other_mmsi", "name_a": "name"})
        score = 1000 / (pairs.holding_on.antennas_m + 0.01)
        return found.with_columns(score=score, tcpa_s=pairs.holding_on.time_s, reason=pl.lit(""))


def peak_scores(findings: pl.DataFrame, rule: Rule) -> list[float]:
    book = AlertBook([rule])
    book.enter(findings, book.rules, np.inf)
    return sorted((alert.worst["score"] for alert in book.alerts.values()), reverse=True)


def warned_scores(findings: pl.DataFrame, collisions: pl.DataFrame) -> list[float]:
    """For each collision, the highest score that came in time."""
    in_time = pl.col("cutoff_s").is_between(
        pl.col("contact_s") - AHEAD_S, pl.col("contact_s") - pl.col("lead_s")
    )
    joined = collisions.with_row_index().join(findings, on=["mmsi", "other_mmsi"], how="left")
    best = joined.group_by("index").agg(pl.col("score").filter(in_time).max()).sort("index")
    return best["score"].fill_null(0).to_list()


def collided(reports: pl.DataFrame, model: wakecast.Model, seed: int) -> tuple[Scene, pl.DataFrame]:
    """Water is open where no third ship is within 3 km, and no channel is known."""
    altered, collisions = inject(wakecast.clean(reports), np.random.default_rng(seed))
    scene = Scene.of(model, wakecast.clean(altered))
    tracks = scene.tracks
    meetings = Meetings.of(tracks, rows_at(tracks, collisions), collisions.end_s)
    ships = cases_at(tracks, np.unique(collisions.end_s), MAX_AGE_S)
    room = Room.at(scene.builder, ships, meetings, meetings.position_m[:, 0], np.zeros(len(meetings)))
    is_open = ~room.in_channel & ((room.moving_ships + room.resting_ships)[:, 2] == 0)
    before = Meetings.of(
        tracks, rows_before(tracks, meetings.row.ravel(), 180.0).reshape(-1, 2), collisions.end_s
    )
    change = np.abs(meetings.velocity_m_s - before.velocity_m_s)
    is_steady = (change <= STEADY_SHARE * before.speed_m_s).all(axis=1)
    first, second = np.sort(collisions.mmsi).T
    columns = {"mmsi": first, "other_mmsi": second, "contact_s": contact_s(tracks, collisions)}
    table = pl.DataFrame(columns).with_columns(
        style=collisions.style,
        is_steady=is_steady,
        is_open=is_open,
        lead_s=np.where(is_open, OPEN_LEAD_S, CONFINED_LEAD_S),
    )
    # No alarm can warn of a turn that has not begun.
    shows_in_time = pl.col("contact_s") - pl.col("lead_s") >= collisions.start_s + 60
    return scene, table.filter(shows_in_time, pl.col("contact_s").is_not_nan())


def measure(reports: pl.DataFrame, model: wakecast.Model, rounds: int = ROUNDS) -> dict[str, Any]:
    ours = encounter_rule(model, FALSE_ALARMS, None, None, None)
    untouched = Scene.of(model, wakecast.clean(reports))
    straight = review(untouched, [StraightLine()])
    result: dict[str, Any] = {
        "hours": ship_hours(untouched.tracks),
        "level": ours.level,
        "alerts": len(wakecast.encounters(untouched.tracks, model)),
        "alerts without a model": len(wakecast.encounters(untouched.tracks)),
        "straight peaks": [
            peak_scores(straight.filter(pl.col("tcpa_s") <= ahead_s), StraightLine())[:100]
            for ahead_s in STRAIGHT_AHEAD_S
        ],
        "collisions": [],
    }
    for seed in range(rounds):
        scene, collisions = collided(reports, model, seed)
        straight = review(scene, [StraightLine()])
        by_line = [
            warned_scores(straight.filter(pl.col("tcpa_s") <= s), collisions) for s in STRAIGHT_AHEAD_S
        ]
        result["collisions"] += collisions.with_columns(
            ours=pl.Series(warned_scores(review(scene, [ours]), collisions)),
            straight=np.transpose(by_line),
        ).to_dicts()
    return result


def shares_warned(results: list[dict[str, Any]], **wanted: object) -> list[str]:
    """The straight-line alarm is set to raise as many alerts as ours on all untouched traffic."""
    alerts = sum(result["alerts"] for result in results)
    by_time_ahead = zip(*(result["straight peaks"] for result in results), strict=True)
    straight_levels = np.array([sorted(itertools.chain(*peaks))[-1 - alerts] for peaks in by_time_ahead])
    chosen = [
        collision
        for collision in itertools.chain(*(result["collisions"] for result in results))
        if wanted.items() <= collision.items()
    ]
    if not chosen:
        return ["0", "", ""]
    ours = np.mean([collision["ours"] >= results[0]["level"] for collision in chosen])
    straight = np.mean([collision["straight"] > straight_levels for collision in chosen], axis=0).max()
    return [f"{len(chosen):,}", f"**{ours:.0%}**", f"{straight:.0%}"]


def tables(results: list[dict[str, Any]], names: list[str]) -> dict[str, str]:
    rates = [["Ship-hours under way", *(f"{result['hours']:,.0f}" for result in results)]]
    for label, key in (("with the model", "alerts"), ("with no model file", "alerts without a model")):
        cells = [f"{result[key] / result['hours']:.4f} ({result[key]})" for result in results]
        rates.append([f"Alerts per ship-hour, {label}", *cells])
    warned = []
    for water, is_open in (("Open water, 2 minutes before", True), ("Elsewhere, 1 minute before", False)):
        warned.append([f"**{water}**", *shares_warned(results, is_open=is_open)])
        warned.append(["Both ships steady by then", *shares_warned(results, is_open=is_open, is_steady=True)])
        warned += [
            [f"One ship {name}", *shares_warned(results, is_open=is_open, style=style)]
            for style, name in enumerate(STYLES)
        ]
    return {
        "rates": table(["", *names], rates),
        "warned": table(["", "Collisions", "Warned of", "By straight lines"], warned),
    }


def main(paths: list[Path]) -> None:
    def of_later_part(path: Path) -> dict[str, Any]:
        waters = Waters(path)
        return measure(waters.later, waters.trained()[0])

    results = [kept(f"{path.stem}-collisions", functools.partial(of_later_part, path)) for path in paths]
    publish("docs/collisions.md", tables(results, [title(path) for path in paths]))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
