"""Training tunes the models beside the forecaster only where they will be used."""

import pytest
from traffic import fairway, zone

import wakecast
from wakecast.longrange import tuning
from wakecast.longrange.model import LongRangeModel
from wakecast.longrange.voyages import VoyageMemory
from wakecast.pipeline import fitting

TRAFFIC = fairway(8)
SHORT = {"horizon": "2m", "epochs": 1}


@pytest.fixture
def tuned(monkeypatch):
    """The side models whose tuning was asked for."""
    asked = set()
    for name in ("fitted_long_range", "_tuned_arrivals", "tuned_odds"):
        monkeypatch.setattr(fitting, name, lambda *_, name=name: asked.add(name))
    monkeypatch.setattr(fitting, "_learned", lambda model, *_: model)
    monkeypatch.setattr(fitting, "fit_levels", lambda *_: None)
    return asked


def test_training_tunes_them_all(tuned):
    wakecast.train(TRAFFIC, **SHORT)
    assert tuned == {"fitted_long_range", "_tuned_arrivals", "tuned_odds"}


def test_an_evaluation_tunes_only_what_it_scores(tuned):
    wakecast.evaluate(TRAFFIC, "wake", **SHORT)
    assert tuned == set()
    wakecast.evaluate(TRAFFIC, "wake", places=[zone(5000, 5500)], within="10m", **SHORT)
    assert tuned == {"_tuned_arrivals"}


def test_the_long_range_model_is_fitted_to_days_of_real_traffic():
    voyages = VoyageMemory.from_tracks(wakecast.clean(wakecast.sample_reports()))
    model = tuning.fitted(voyages, wakecast.Run(epochs=1, max_cases=300, progress=False))
    shipped = LongRangeModel.base()
    assert model.weights.keys() == shipped.weights.keys()
    assert (model.stretch != shipped.stretch).any()
    assert (model.stretch > 0).all()
