import numpy as np
import polars as pl
import pytest
from traffic import KNOT, minute, reports, round_the_bend, straight

import wakecast
from wakecast.core.timing import Timing
from wakecast.memory.passages import Passages
from wakecast.memory.precedents import REPLAYS, Matching
from wakecast.memory.recall import recall
from wakecast.tracks.windows import build_history

TIMING = Timing(horizon_s=600)
MINUTE_M = 600 * KNOT


def precedents(ship, *remembered):
    tracks = wakecast.clean(ship)
    history = build_history(tracks, np.array([len(tracks) - 1]), TIMING)
    memories = [Passages.from_tracks(wakecast.clean(part), TIMING.horizon_s) for part in remembered]
    return recall(memories, history, history.issued_s, 4, Matching()).precedents[0]


def found(ship, *remembered):
    matches = precedents(ship, *remembered)
    return matches.mmsi[np.isfinite(matches.mismatch)].tolist()


def lane(mmsi, east_m, origin=(50.0, 4.0)):
    return reports(
        np.arange(41) * 60, np.arange(41) * MINUTE_M, east_m, mmsi=mmsi, origin=origin, sog=10.0, cog=0.0
    )


@pytest.mark.parametrize("origin", [(50.0, 4.0), (-20.0, 179.9995), (80.0, -179.999)])
def test_each_passage_is_found_once_nearest_first(origin):
    lanes = pl.concat(
        lane(mmsi, east_m, origin) for mmsi, east_m in [(2, 900), (3, -100), (4, 300), (5, 9000)]
    )
    assert found(straight(15, begin=500, origin=origin), lanes) == [3, 4, 2]


def test_a_passage_in_two_memories_counts_once():
    assert found(straight(15, begin=500), lane(2, 50), lane(2, 50)) == [2]


def test_a_ships_own_earlier_trip_is_favoured():
    assert found(straight(15, begin=500), pl.concat([lane(1, 80), lane(2, 20)])) == [1, 2]


def test_replays_keep_the_passages_pace_or_take_the_ships():
    match = precedents(straight(15, knots=12.0, begin=500), lane(2, 50))
    assert match.offset_m[0] == pytest.approx([0, 50], abs=1)
    ahead = dict(zip(REPLAYS, match.future_m[0, :, -1, 0] / MINUTE_M, strict=True))
    assert ahead == pytest.approx({"as sailed": 10, "scaled": 12, "steady": 12}, abs=0.03)


def test_a_passage_the_other_way_is_replayed_backwards():
    bend = round_the_bend(mmsi=2)
    backwards = bend.with_columns(pl.col("time").reverse(), cog=(pl.col("cog") + 180) % 360)
    ship = round_the_bend(mmsi=1, begin=500)[:19]
    match, forwards = precedents(ship, backwards), precedents(ship, bend)
    assert match.backwards[0]
    assert match.future_m[0] == pytest.approx(forwards.future_m[0], abs=3)


def test_memory_shows_nothing_from_after_the_cutoff():
    ship, ahead = round_the_bend(mmsi=1, begin=3)[:18], round_the_bend(mmsi=2, begin=0.2)
    match = precedents(ship, ahead)
    known = precedents(ship, ahead.filter(pl.col("time") <= minute(20)))
    assert match.mmsi[0] == 2
    np.testing.assert_array_equal(match.future_m, known.future_m)
    assert abs(match.future_m[0, 0, -1, 1]) < 10, "it had not yet turned"
    assert found(ship, round_the_bend(mmsi=2, begin=30)) == []
