"""A plain `nn.Module` as a model."""

import dataclasses

import pytest
import torch
from polars.testing import assert_frame_equal
from torch import nn

import wakecast
from wakecast import SettingError
from wakecast.forecasters import registry

SHORT = {"horizon": "5m", "history": "5m", "epochs": 1, "epoch_batches": 20}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


class Small(nn.Module):
    """A small network."""

    def __init__(self, sizes, width=16, activation=torch.tanh):
        super().__init__()
        self.steps = sizes.steps
        self.activation = activation
        self.first = nn.LazyLinear(width)
        self.norm = nn.BatchNorm1d(width)
        self.last = nn.Linear(width, sizes.steps * sizes.outputs)

    def forward(self, past):
        hidden = self.activation(self.norm(self.first(past.flatten(1))))
        return self.last(hidden).unflatten(1, (self.steps, -1))


class Sociable(Small):
    gaussian = True

    def forward(self, past, neighbours, present):
        nearby = (neighbours[:, :, -1] * present[..., None]).sum(1, keepdim=True)
        return super().forward(torch.cat([past, nearby], 1))


@pytest.mark.parametrize("kind", [Small, Sociable])
@pytest.mark.parametrize("frame", ["ship", "paper"])
def test_a_module_is_trained_saved_and_loaded(fairway, later, tmp_path, kind, frame):
    wakecast.register("mine", kind)
    model = wakecast.train(fairway, "mine", frame=frame, width=8, **SHORT)
    model.save(tmp_path / "mine.wake")
    assert_frame_equal(wakecast.load(tmp_path / "mine.wake").predict(later), model.predict(later))
    module = model.forecaster.network.layers.module
    assert module.first.out_features == 8
    assert module.norm.running_mean.any(), "the statistics of training must be kept"


def test_a_module_learns_the_bend(fairway):
    wakecast.register("mine", Small, width=64)
    evaluation = wakecast.evaluate(fairway, "mine", horizon="10m", history="5m", epochs=3, epoch_batches=50)
    assert evaluation.summary["gain"].max() > 1.5


def test_batch_normalisation_survives_a_batch_of_one(fairway):
    wakecast.register("mine", Small)
    model = wakecast.train(fairway, "mine", batch_size=1, **SHORT)
    assert model.losses["training_loss"].is_finite().all()


def test_the_constructor_gives_the_settings():
    wakecast.register("mine", Small)
    wakecast.register("wide", Sociable, width=99, frame="paper")
    settings = dataclasses.asdict(registry.settings_of("mine", {}))
    assert (settings["width"], settings["frame"]) == (16, "ship")
    assert not settings.keys() & {"hidden", "activation", "neighbours"}
    wide = registry.settings_of("wide", {"neighbours": "7"})
    assert (wide.width, wide.frame, wide.neighbours) == (99, "paper", 7)
    assert wakecast.models()["mine"] == "A small network."
    with pytest.raises(SettingError, match="did you mean 'width'"):
        wakecast.register("typo", Small, widht=3)


class Flat(Small):
    def forward(self, past):
        return super().forward(past).flatten(1)


class Pair(Small):
    def forward(self, past):
        return super().forward(past), None


class Narrow(Small):
    def forward(self, past):
        return self.last(past)


class Curious(Small):
    def forward(self, past, future):
        return future


class Scheduled(Small):
    def __init__(self, sizes, schedule=1):
        super().__init__(sizes)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Flat, r"Flat.forward must return .* here \[3, 5, 2\], but it returned \[3, 10\]"),
        (Pair, "it returned a tuple"),
        (Narrow, r"Narrow.forward fails on .* here \[3, 5, 33\]: mat1"),
        (Curious, "asks for future"),
        (Scheduled, "schedule, which is a setting of training"),
        (nn.Linear, r"must be made as Linear\(sizes\)"),
        (nn.ReLU(), "must be a class"),
        (dict, "wakecast.Forecaster or torch.nn.Module"),
    ],
)
def test_a_wrong_module_gets_one_clear_line(fairway, kind, message):
    def use():
        wakecast.register("mine", kind)
        wakecast.train(fairway, "mine", **SHORT)

    with pytest.raises(SettingError, match=message):
        use()
