"""The odds of a close pass, tuned to waters where ships give way."""

import dataclasses

import numpy as np
import polars as pl
from traffic import KNOT, minute, reports

import wakecast
from wakecast.collision.tuning import tuned_odds
from wakecast.pipeline.one_call import ready_model
from wakecast.pipeline.predictor import Predictor


def meeting(number, parts_m):
    """Two tankers on one line, that move apart in the last minute or two. They meet at minute 20."""
    seconds = np.arange(0, 1801, 60)
    aside_m = parts_m * np.exp(-(((seconds - 1200) / 70) ** 2))
    ships = [
        reports(
            seconds + 1800 * number,
            way * 10 * KNOT * (seconds - 1200),
            way * aside_m,
            mmsi=100 + 2 * number + (way > 0),
            sog=10.0,
            cog=90.0 - 90 * way,
            vessel_type=80,
        )
        for way in (1, -1)
    ]
    return pl.concat(ships)


def test_odds_are_tuned_to_ships_that_always_part_and_are_kept_with_the_model(tmp_path):
    base = ready_model("wake")
    past = wakecast.clean(pl.concat(meeting(number, 40.0) for number in range(40)))
    weights = tuned_odds(Predictor.of(base, past), np.random.default_rng(0))
    dataclasses.replace(base, passing=weights).save(tmp_path / "tuned.wake")

    def odds(model, within_m):
        return wakecast.encounter_risk(model, meeting(0, 40.0), at=minute(16), within_m=within_m)[
            "probability"
        ][0]

    assert odds(base, 50) > 0.5 > odds(tmp_path / "tuned.wake", 50)
    assert odds(tmp_path / "tuned.wake", 200) > 0.8


def test_too_few_passes_leave_the_shipped_odds():
    few = wakecast.clean(meeting(0, 40.0))
    assert tuned_odds(Predictor.of(ready_model("wake"), few), np.random.default_rng(0)) is None
