import numpy as np
import polars as pl
import pytest
from ferries import DAY_MIN, SAILINGS_H, ferry, harbour, moored
from traffic import minute, reports, straight

import wakecast
from wakecast.core.arrays import length
from wakecast.core.geodesy import rotation
from wakecast.core.timing import Timing
from wakecast.leaving.examples import sample_stays, time_to_leave_s
from wakecast.leaving.hazard import BINS, LEFT_M, probability_by, quantile_s
from wakecast.leaving.learning import Descent, descend, loss
from wakecast.leaving.model import LeavingModel
from wakecast.leaving.movements import Movements
from wakecast.leaving.network import backward, forward
from wakecast.leaving.own_reports import OwnReports
from wakecast.memory.passages import Passages
from wakecast.tracks.splits import Split
from wakecast.tracks.windows import build_history, cases_at
from wakecast.training.run import Run

DAYS = 6
LAST_DAY_MIN = (DAYS - 1) * DAY_MIN
LEADS_S = 60.0 * np.arange(1, 31)
HALF_HOUR_S = np.array([1800.0])


def memory_of(tracks):
    return Passages.from_tracks(tracks, 1800.0)


def forecast(model, tracks, at_min, older=(), mmsi=None):
    cases = cases_at(tracks, np.array([minute(at_min).timestamp()]), 900, tracks.of_ships(mmsi))
    cases = cases[~tracks.moving[cases.row]]
    history = build_history(tracks, cases.row, Timing())
    return model.forecast(tracks, [*older, memory_of(tracks)], cases, history)


def north_east_m(leaving, path_m):
    return path_m @ rotation(leaving.berths.frames.course_deg)[0]


def split_at(at_min):
    return Split(np.zeros(0, int), np.zeros(0, int), minute(at_min).timestamp())


@pytest.fixture(scope="module")
def tracks():
    return wakecast.clean(harbour(DAYS))


@pytest.fixture(scope="module")
def tuned(tracks):
    earlier = tracks.select(tracks.time_s < minute(LAST_DAY_MIN).timestamp())
    return LeavingModel.base().fitted(earlier, [memory_of(earlier)], split_at(LAST_DAY_MIN - DAY_MIN), Run())


def test_a_constant_hazard_gives_exponential_times():
    hazard_per_s = np.full((1, BINS), 1 / 5000)
    leads_s = np.array([0.0, 100.0, 1800.0, 20_000.0])
    probability = probability_by(hazard_per_s, leads_s)[0]
    np.testing.assert_allclose(probability, 1 - np.exp(-leads_s / 5000))
    np.testing.assert_allclose(quantile_s(hazard_per_s.repeat(4, axis=0), probability), leads_s, atol=1e-6)


def test_each_sailing_is_one_departure_even_if_two_memories_hold_it():
    memory = memory_of(wakecast.clean(ferry(1)))
    movements = Movements.of([memory, memory])
    assert movements.is_departure.tolist() == [True, False] * 2 * len(SAILINGS_H)
    # The first stay began before the reports did. The second lasts from minute 11 until the ferry has left.
    stays_min = movements.stay_s[movements.is_departure] / 60
    assert np.isnan(stays_min[0])
    assert stays_min[1] == pytest.approx(9.5, abs=0.5)


def test_a_stay_is_censored_where_its_reports_end():
    tracks = wakecast.clean(ferry(1))
    rows = np.searchsorted(tracks.time_s, [minute(at).timestamp() for at in (350, 530, DAY_MIN - 11)])
    observed_s, has_left = time_to_leave_s(tracks, rows)
    assert has_left.tolist() == [True, True, False]
    np.testing.assert_allclose(observed_s, [720, 720, 600], atol=1)

    observed_s, has_left = time_to_leave_s(tracks, rows[:1], until_s=minute(356).timestamp())
    assert (observed_s[0], has_left[0]) == (300, False)


def test_the_base_weights_tell_a_ferry_that_is_due_from_a_moored_ship(tracks):
    leaving = forecast(LeavingModel.base(), tracks, LAST_DAY_MIN + 9 * 60 - 10, mmsi=[1, 99])
    due, laid_up = leaving.probability(HALF_HOUR_S)[:, 0]
    assert due > 0.5
    assert laid_up < 0.03


def test_tuning_learns_the_timetable_from_an_older_memory_and_two_hours_of_reports(tracks, tuned):
    older = [memory_of(tracks.select(tracks.time_s < minute(LAST_DAY_MIN).timestamp()))]

    def at(at_min):
        ago_s = minute(at_min).timestamp() - tracks.time_s
        return forecast(tuned, tracks.select((ago_s >= 0) & (ago_s < 7200)), at_min, older, mmsi=1)

    due = at(LAST_DAY_MIN + 17 * 60 - 10)
    assert due.probability(HALF_HOUR_S) > 0.8
    assert due.median_s == pytest.approx(720, abs=180)
    assert at(LAST_DAY_MIN + 16 * 60 - 10).probability(HALF_HOUR_S) < 0.25


def test_the_served_path_leaves_by_the_usual_way_and_a_moored_ship_stays(tracks, tuned):
    leaving = forecast(tuned, tracks, LAST_DAY_MIN + 17 * 60 - 10, mmsi=[1, 99])
    sailed_m, stayed_m = north_east_m(leaving, leaving.path_m(LEADS_S))
    assert not sailed_m[:5].any()
    np.testing.assert_allclose(sailed_m[24], [1000, 1500], atol=20)
    assert not stayed_m.any()


@pytest.mark.parametrize("hour", [8.8, 10, 16.6])
def test_the_share_of_paths_that_have_left_is_the_stated_probability(tracks, hour):
    leaving = forecast(LeavingModel.base(), tracks, LAST_DAY_MIN + 60 * hour)
    away_m = np.maximum.accumulate(length(leaving.draw(50, LEADS_S, np.arange(len(leaving)))), axis=2)
    np.testing.assert_allclose((away_m > LEFT_M).mean(axis=1), leaving.probability(LEADS_S), atol=0.021)


def test_paths_depend_on_neither_the_leads_nor_the_other_cases(tracks):
    leaving = forecast(LeavingModel.base(), tracks, LAST_DAY_MIN + 9 * 60 - 10)
    seeds = np.arange(len(leaving))
    whole_m = leaving.draw(20, LEADS_S, seeds)
    np.testing.assert_allclose(
        leaving[1:2].draw(20, LEADS_S[4:9], seeds[1:2]), whole_m[1:2, :, 4:9], atol=0.01
    )


def test_no_later_report_changes_an_answer():
    sample = wakecast.read(wakecast.sample_reports())
    cutoffs = [sample["time"].quantile(share) for share in (0.2, 0.35)]
    sample = sample.filter(pl.col("time") < sample["time"].quantile(0.45))
    for cutoff in cutoffs:
        at_min = (cutoff - minute(0)).total_seconds() / 60
        blind = forecast(LeavingModel.base(), wakecast.clean(sample.filter(pl.col("time") <= cutoff)), at_min)
        whole = forecast(LeavingModel.base(), wakecast.clean(sample), at_min)
        seeds = np.arange(len(blind))
        assert len(blind)
        np.testing.assert_allclose(whole.hazard_per_s, blind.hazard_per_s, rtol=1e-4)
        np.testing.assert_allclose(whole.draw(50, LEADS_S, seeds), blind.draw(50, LEADS_S, seeds), atol=0.5)


def paths_that_left_m(table, at_min):
    """North and east, after three hours, of those paths of ship 99 that left."""
    leaving = forecast(LeavingModel.base(), wakecast.clean(table), at_min, mmsi=99)
    end_m = north_east_m(leaving, leaving.draw(2000, np.array([10_800.0]), np.array([0]))[0, :, 0])
    left_m = end_m[length(end_m) > 1500]
    assert len(left_m)
    return left_m


def test_a_ship_that_was_only_seen_to_arrive_leaves_the_way_it_came():
    minutes = np.arange(60)
    arrival = reports(minutes * 60, 0.0, 250.0 * np.maximum(20 - minutes, 0), mmsi=99)
    north_m, east_m = paths_that_left_m(arrival, 59).T
    assert np.abs(north_m).max() < 150
    assert east_m.min() > 0


def test_a_ferry_that_calls_in_both_directions_goes_on_and_does_not_turn_back():
    # It calls at 0 km, 3 km, 6 km and 3 km again, east of the origin: ten minutes under way and five still.
    minutes = np.arange(12 * 60)
    sailed_m = 3000 * (minutes // 15 + np.minimum(minutes % 15 / 10, 1))
    east_m = 6000 - np.abs(sailed_m % 12_000 - 6000)
    tracks = wakecast.clean(reports(minutes * 60, 7.0, east_m + 7))
    for at_min, direction in ((11 * 60 + 13, 1), (11 * 60 + 43, -1)):
        leaving = forecast(LeavingModel.base(), tracks, at_min)
        _, served_east_m = north_east_m(leaving, leaving.path_m(LEADS_S))[0, 11]
        assert direction * served_east_m > 1500


def test_a_status_that_changes_from_moored_is_seen():
    status = np.where(np.arange(480) < 100, 5, 0)
    tracks = wakecast.clean(moored(1, status=status))
    rows = np.array([99, 102, 120, 200])
    features = OwnReports.read(tracks, rows, from_s=np.zeros(len(rows))).features()
    assert features["status_moored"].tolist() == [True, False, False, False]
    assert features["status_lately_under_way"].tolist() == [False, True, False, False]
    assert features["status_under_way_again"].tolist() == [False, True, True, False]


def test_a_ship_at_an_unknown_berth_joins_the_nearest_traffic():
    passing = straight(60, course=90.0, origin=(50.0, 3.9)).with_columns(vessel_type=70)
    north_m, _ = paths_that_left_m(pl.concat([passing, moored(1, north_m=-600.0)]), 200).T
    np.testing.assert_allclose(np.median(north_m), 600, atol=50)


def test_a_ship_alone_leaves_along_its_heading():
    north_m, east_m = paths_that_left_m(moored(1, heading=270.0), 200).T
    assert np.abs(north_m).max() < 250
    assert east_m.max() < 0


def test_no_ships_and_no_memory_are_no_error(tracks):
    for at_min, count in ((-60, 0), (30, 4)):
        cases = cases_at(tracks, np.array([minute(at_min).timestamp()]), 900)
        leaving = LeavingModel.base().forecast(tracks, [], cases, build_history(tracks, cases.row, Timing()))
        assert leaving.draw(3, LEADS_S, np.arange(count)).shape == (count, 3, 30, 2)
        assert leaving.path_m(LEADS_S).shape == (count, 30, 2)
        assert leaving.median_s.shape == (count,)


def test_the_base_weights_are_kept_with_no_epochs_or_no_departures(tracks):
    base = LeavingModel.base()
    assert base.fitted(tracks, [], split_at(DAY_MIN), Run(epochs=0)) is base
    assert base.fitted(wakecast.clean(moored(2)), [], split_at(DAY_MIN), Run()) is base


def test_training_lowers_the_loss(tracks):
    random = np.random.default_rng(0)
    stays = sample_stays(tracks, Movements.of([memory_of(tracks)]), (-np.inf, np.inf), 4000, random)
    start = LeavingModel.base().weights
    *_, end = descend(start, start, stays, Descent(5, 1e-3, decay=0, input_noise=0), random)
    assert loss(end, stays) < loss(start, stays)


def test_the_gradients_agree_with_finite_differences(tracks):
    random = np.random.default_rng(0)
    stays = sample_stays(tracks, Movements.of([memory_of(tracks)]), (-np.inf, np.inf), 50, random)
    # Small weights keep every hazard away from its limits.
    weights = {name: 0.3 * part.astype(float) for name, part in LeavingModel.base().weights.items()}
    activations = forward(weights, stays.features)
    by_log_hazard = random.normal(size=activations.log_hazard.shape)
    for name, gradient in backward(weights, stays.features, activations, by_log_hazard).items():
        step = random.normal(scale=1e-9, size=gradient.shape)
        change = (
            forward(weights | {name: weights[name] + step}, stays.features).log_hazard
            - activations.log_hazard
        )
        assert (change * by_log_hazard).sum() == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_stored_weights_are_checked(tuned):
    state = tuned.state()
    np.testing.assert_array_equal(LeavingModel.restore(state).weights["first"], state["first"])
    for damage in (state["first"][1:], state["first"] * np.nan):
        with pytest.raises(ValueError, match="inconsistent"):
            LeavingModel.restore(state | {"first": damage})
