import numpy as np
import pytest
from traffic import KNOT, minute, straight

import wakecast
from wakecast.core.timing import Timing
from wakecast.tracks.splits import learnable_rows, make_folds, split_by_time
from wakecast.tracks.windows import build_history, build_truth

MINUTE_M = 600 * KNOT
TIMING = Timing(240, 60, 180)


def test_the_past_lies_astern_and_is_carried_on_before_the_track_began():
    history = build_history(wakecast.clean(straight(9, course=120.0)), np.array([1]), TIMING)
    assert history.past_m[0] == pytest.approx(np.outer([0, -1, -2, -3], [MINUTE_M, 0]), abs=0.1)
    assert history.tracked_s.tolist() == [60]


def test_truth_ends_with_the_track_or_at_the_split():
    tracks = wakecast.clean(straight(9))
    rows = np.array([2, 7])
    history = build_history(tracks, rows, TIMING)
    ahead = build_truth(tracks, rows, history.frames, history.timing.leads_s)[..., 0] / MINUTE_M
    np.testing.assert_allclose(ahead, [[1, 2, 3, 4], [1, 2, np.nan, np.nan]], atol=1e-4)
    truth_m = build_truth(tracks, rows, history.frames, TIMING.leads_s, until_s=minute(5).timestamp())
    before_split = truth_m[0, :, 0] / MINUTE_M
    np.testing.assert_allclose(before_split, [1, 2, np.nan, np.nan], atol=1e-4)


def test_validation_is_the_newest_part(fairway):
    tracks = wakecast.clean(fairway)
    training, validation, at_s = split_by_time(tracks, learnable_rows(tracks, tracks.moving, 60), 600, 0.15)
    assert tracks.time_s[training].max() < at_s <= tracks.time_s[validation].min()
    assert 0.1 < len(validation) / len(training) < 0.25


def test_folds_cover_each_period_or_each_ship_once():
    time_s = np.arange(101.0)
    mmsi = np.arange(101) % 6
    assert [fold[:2] for fold in make_folds(time_s, mmsi, "time", 2, seed=0)] == [(50, 75), (75, np.inf)]
    by_ship = make_folds(time_s, mmsi, "ship", 3, seed=0)
    assert sorted(np.concatenate([fold.held_out for fold in by_ship])) == list(range(6))
