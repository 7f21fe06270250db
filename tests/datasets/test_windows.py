"""`wakecast.windows`: no leaks, the same cases as `evaluate`, and the way back to positions."""

import datetime as dt
import functools
import pickle

import numpy as np
import polars as pl
import pytest
import torch
import traffic
from torch.utils.data import DataLoader

import wakecast
from wakecast import InputError, SettingError, TooLittleDataError

TIMING = {"horizon": "10m", "history": "10m"}
FRAMES = ("ship", "paper")


@pytest.fixture(scope="module")
def cut(fairway):
    return functools.cache(lambda frame: wakecast.windows(fairway, frame=frame, neighbours=2, **TIMING))


def whole(windows):
    return next(iter(DataLoader(windows, batch_size=len(windows))))


def differing(first, second):
    first, second = whole(first), whole(second)
    return {name for name in first if not torch.equal(first[name], second[name])}


def changed_from(reports, moment):
    """From this moment on, every ship is 40 m further north-east."""
    shift_deg = pl.when(pl.col("time") >= moment).then(40 / traffic.DEGREE_M).otherwise(0)
    return reports.with_columns(pl.col("lat", "lon") + shift_deg)


@pytest.mark.parametrize("frame", FRAMES)
def test_no_report_of_the_validation_period_reaches_the_training_set(cut, fairway, frame):
    data = cut(frame)
    # A moment is rounded to microseconds, so start just before it.
    reports = changed_from(fairway, data.validation_start - dt.timedelta(microseconds=1))
    other = wakecast.windows(reports, frame=frame, neighbours=2, **TIMING)
    assert not differing(data.training, other.training)
    assert "past" in differing(data.validation, other.validation)


@pytest.mark.parametrize("frame", FRAMES)
def test_no_report_of_the_test_period_reaches_the_other_sets(cut, fairway, frame):
    data = cut(frame)
    reports = changed_from(fairway, data.test_start - dt.timedelta(microseconds=1))
    other = wakecast.windows(reports, frame=frame, neighbours=2, **TIMING)
    assert not differing(data.training, other.training)
    assert not differing(data.validation, other.validation)
    assert "past" in differing(data.test, other.test)


def test_no_report_after_a_cutoff_reaches_its_inputs(cut, fairway):
    data = cut("paper")
    issued = data.test.cases["issued"].sort()[len(data.test) // 2]
    reports = changed_from(fairway, issued + dt.timedelta(milliseconds=1))
    other = wakecast.windows(reports, frame="paper", neighbours=2, **TIMING)
    case = data.test.cases.filter(issued=issued)["case"][0]
    before, after = data.test[case], other.test[case]
    assert {name for name in before if not np.array_equal(before[name], after[name])} == {"truth"}


def test_known_truth_ends_before_the_next_set_starts(cut):
    data = cut("paper")
    for part, end in ((data.training, data.validation_start), (data.validation, data.test_start)):
        known = whole(part)["known"][..., 0].numpy() > 0
        time_s = part.cases["issued"].dt.epoch("us").to_numpy()[:, None] / 1e6 + data.leads_s
        assert end.timestamp() - 120 < time_s[known].max() < end.timestamp()
        assert known[:, 0].all()
    assert data.validation.cases["issued"].min() >= data.validation_start
    assert data.test.cases["issued"].min() >= data.test_start


def test_a_split_by_ship_tests_on_unseen_ships(fairway):
    data = wakecast.windows(fairway, split="ship", **TIMING)
    seen = {*data.training.cases["mmsi"], *data.validation.cases["mmsi"]}
    assert len(data.test)
    assert seen.isdisjoint(data.test.cases["mmsi"])


def test_the_test_set_is_what_evaluate_scores(cut, fairway):
    data = cut("ship")
    dead_reckoning = torch.zeros(len(data.test), data.sizes.steps, 2)
    scores = wakecast.evaluate(fairway, "dead-reckoning", **TIMING).summary
    assert scores["cases"].item() == len(data.test)
    assert data.test.errors_m(dead_reckoning).mean() == pytest.approx(scores["error_m"].item(), rel=1e-4)


@pytest.mark.parametrize("frame", FRAMES)
def test_the_truth_leads_back_to_the_reported_positions(cut, fairway, frame):
    data = cut(frame)
    batch = next(iter(DataLoader(data.test, batch_size=7, shuffle=True, generator=torch.Generator())))
    assert batch["past"].shape == (7, data.sizes.window, data.sizes.inputs)
    assert len(data.features) == data.sizes.inputs
    assert data.loss(batch["truth"], batch) == 0
    positions = data.test.positions(batch["truth"].requires_grad_(), batch["case"])
    error_m = traffic.error_m(positions, fairway)
    assert len(error_m) == 7 * 10
    assert error_m.max() < 0.1
    assert positions["error_m"].max() < 0.1


def test_a_network_with_places_learns_from_the_loss(cut):
    data = cut("ship")
    places = data.place_layer()
    linear = torch.nn.Linear(24, 2 * data.sizes.steps)
    batch = whole(data.training)
    data.loss(linear(places(batch["cells"])).unflatten(1, (-1, 2)), batch).backward()
    assert all(weights.grad.any() for weights in places.parameters())
    with pytest.raises(SettingError, match="no layer of places"):
        cut("paper").place_layer()


@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:This process")
def test_workers_give_the_same_batches(cut):
    validation = cut("ship").validation
    # Workers get a pickled copy on Windows and macOS.
    copy = pickle.loads(pickle.dumps(validation))
    batches = zip(DataLoader(validation, 64), DataLoader(copy, 64, num_workers=2), strict=True)
    assert all(torch.equal(alone[name], shared[name]) for alone, shared in batches for name in alone)


def test_text_ids_stay_text(fairway):
    data = wakecast.windows(fairway.with_columns(mmsi=pl.format("ship {}", "mmsi")), max_windows=50, **TIMING)
    assert len(data.training) <= 50
    assert data.test.cases["mmsi"].str.starts_with("ship ").all()


def test_a_wrong_output_is_refused(cut):
    test = cut("ship").test
    with pytest.raises(SettingError, match=r"here \[2, 10, 2\], but it is \[2, 20\]"):
        test.errors_m(torch.zeros(2, 20), [0, 1])
    with pytest.raises(SettingError, match="another set"):
        test.errors_m(torch.zeros(1, 10, 2), [len(test)])


@pytest.mark.parametrize(
    "wrong",
    [{"frame": "boat"}, {"neighbours": -1}, {"max_windows": 0}, {"split": "random"}, {"features_in": 9}],
)
def test_a_wrong_argument_is_refused(fairway, wrong):
    with pytest.raises(SettingError, match=next(iter(wrong))):
        wakecast.windows(fairway, **wrong)


def test_unfit_reports_are_refused(fairway):
    with pytest.raises(TooLittleDataError, match="too little data"):
        wakecast.windows(traffic.straight(60))
    with pytest.raises(InputError, match="uses later reports"):
        wakecast.windows(wakecast.clean(fairway).marked_as_looking_ahead())
