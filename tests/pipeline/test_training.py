import itertools

import numpy as np
import polars as pl
import pytest
import torch
from traffic import fairway, straight

import wakecast
from wakecast.core.errors import ModelFileError, SettingError, TooLittleDataError, TrainingError
from wakecast.forecasters.wake.trust import beats_dead_reckoning, trusted_share
from wakecast.tracks.splits import halve_by_voyage
from wakecast.training import loop
from wakecast.training.network import Network
from wakecast.training.recipe import Recipe
from wakecast.training.run import Run
from wakecast.training.trainers import draw_batches

TRAFFIC = fairway(6)


def trained(reports=TRAFFIC, **options):
    return wakecast.train(reports, **{"horizon": "5m", "epochs": 2, "width": 24} | options)


def weights(reports=TRAFFIC, **options):
    return weights_in(trained(reports, **options))


def weights_in(model):
    return np.concatenate([part.ravel() for part in model.forecaster.state().values()])


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """The checkpoint of a run that was stopped after its first epoch."""
    save = loop.Checkpoint.save

    def save_and_stop(checkpoint, standing):
        save(checkpoint, standing)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop.Checkpoint, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            weights(checkpoint=tmp_path / "run")
    return tmp_path / "run"


def test_the_seed_decides_the_result_and_not_the_order_of_rows():
    state = torch.get_rng_state()
    assert np.array_equal(weights(), weights(TRAFFIC.reverse()))
    assert not np.array_equal(weights(), weights(seed=1))
    assert torch.equal(state, torch.get_rng_state())


def test_a_resumed_run_ends_as_an_unbroken_one(interrupted, caplog):
    with caplog.at_level("INFO", "wakecast"):
        resumed = trained(checkpoint=interrupted)
    unbroken = trained()
    assert np.array_equal(weights_in(resumed), weights_in(unbroken))
    assert resumed.losses.equals(unbroken.losses)
    assert "Resuming after epoch 1" in caplog.text
    assert not interrupted.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"learning_rate": 0.001},
        {"dropout": 0.2},
        {"reports": TRAFFIC.filter(pl.col("mmsi") != 203)},
    ],
)
def test_other_data_or_settings_start_afresh(interrupted, change, caplog):
    assert np.array_equal(weights(checkpoint=interrupted, **change), weights(**change))
    assert "starts afresh" in caplog.text


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(ModelFileError, match="not a wakecast checkpoint"):
        weights(checkpoint=notes)
    assert notes.read_text() == "mine"


class Constant(Network):
    """Learns one number."""

    def __init__(self):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(1))

    def loss(self, batch):
        return ((self.value - batch["target"]) ** 2).mean()


def fit_constant(target, validation, on_epoch=None, groups=None):
    network, recipe = Constant(), Recipe(50, learning_rate=0.01, weight_decay=0, patience=2)
    loop.train_network(
        network,
        {"target": target},
        {"target": np.full(9, validation)},
        recipe,
        Run(on_epoch=on_epoch),
        groups,
    )
    return network.value.item()


def test_training_stops_early_and_keeps_the_best_epoch():
    epochs = []
    assert fit_constant(np.full(160, 5.0), 0.5, epochs.append) == pytest.approx(0.5, abs=0.06)
    assert min(epochs, key=lambda epoch: epoch.validation_score).number == len(epochs) - 2


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_the_last_good_state(caplog):
    target, epochs = np.full(160, 5.0), []

    def spoil_after_two(epoch):
        epochs.append(epoch)
        target[:] = np.nan if epoch.number == 2 else 5

    assert (5 - fit_constant(target, 5.0, spoil_after_two)) ** 2 == pytest.approx(epochs[-1].validation_score)
    assert len(epochs) == 2
    assert "Keeping the weights of epoch 2" in caplog.text


def test_a_loss_that_is_nan_from_the_start_is_an_error():
    with pytest.raises(TrainingError, match="no longer a number"):
        fit_constant(np.full(160, np.nan), 1.0)


def test_each_pass_draws_one_case_at_random_from_each_group():
    passes = itertools.islice(draw_batches(torch.tensor([0, 1, 4]), batch_size=9), 60)
    assert {tuple(sorted(rows.tolist())) for rows in passes} == {(0, 1), (0, 2), (0, 3)}


def test_trust_is_earned_by_gains_across_voyages():
    random, voyage = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    missed_m = random.normal(0, 100, (20, 3, 2))[voyage]
    assert trusted_share(missed_m, missed_m, voyage, pretrained=False) == 1
    assert trusted_share(2 * missed_m, missed_m, voyage, pretrained=False) == 0.5
    assert trusted_share(random.normal(0, 100, (20, 3, 2))[voyage], missed_m, voyage, pretrained=False) == 0
    assert trusted_share(-missed_m, missed_m, voyage, pretrained=True) == 0
    assert trusted_share(np.zeros((30, 3, 2)), missed_m[:30], voyage[:30], pretrained=True) == 1


def test_the_first_minutes_stay_with_dead_reckoning_that_nothing_beats():
    missed_m = np.ones((5, 4, 2))
    assert beats_dead_reckoning(missed_m * np.array([-1, 0.01, 0.5, 0])[:, None], missed_m).tolist() == [
        False,
        False,
        True,
        True,
    ]


def test_the_validation_part_is_back_in_memory(trained, fairway):
    assert trained("wake").memory.known_s.max() == fairway["time"].max().timestamp()


@pytest.mark.parametrize(
    ("horizon", "step", "history"), [("1m", "1m", "1m"), ("2m", "10s", "5m"), ("15m", "5m", "1h")]
)
def test_any_timing_trains(horizon, step, history):
    model = wakecast.train(TRAFFIC, horizon=horizon, step=step, history=history, epochs=1, width=24)
    forecast = model.predict(straight(3))
    assert (forecast["time"][-1] - forecast["issued"][-1]).total_seconds() == model.timing.horizon_s


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"reports": straight(60)}, TooLittleDataError, "too little data to train"),
        ({"horizon": "3h"}, TooLittleDataError, "next 3h on record, and there are 0"),
        ({"reports": straight(900)[::20], "max_gap": "15m"}, TooLittleDataError, "try a longer max_gap"),
        ({"widht": 3}, SettingError, "did you mean 'width'"),
        ({"width": 1.5}, SettingError, "width must be a whole number"),
        ({"epochs": -1}, SettingError, "epochs"),
        ({"device": "abacus"}, SettingError, "device 'abacus'"),
    ],
)
def test_wrong_calls_name_their_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        weights(**options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_model_trained_on_cuda_predicts_on_the_cpu():
    record = wakecast.train(TRAFFIC, horizon="5m", device="cuda").record
    assert record.validation_error_m < record.validation_dead_reckoning_m


def test_ellipses_are_calibrated_on_other_voyages_than_those_that_validate(fairway):
    tracks = wakecast.clean(fairway)
    rows = np.flatnonzero(tracks.moving)
    validation, calibration = halve_by_voyage(tracks, rows)
    assert set(tracks.track[validation]).isdisjoint(tracks.track[calibration])
    assert len(validation) + len(calibration) == len(rows)
    assert len(validation) == pytest.approx(len(calibration), rel=0.05)


def test_a_few_voyages_both_validate_and_calibrate():
    tracks = wakecast.clean(TRAFFIC)
    rows = np.flatnonzero(tracks.moving)
    assert all(np.array_equal(half, rows) for half in halve_by_voyage(tracks, rows))
