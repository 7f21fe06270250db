import subprocess
import sys

import pytest
from traffic import fairway

import wakecast
from wakecast.core.errors import ModelFileError, SettingError
from wakecast.core.timing import Timing
from wakecast.evaluation.tuning.space import SearchSpace

TRAFFIC = fairway(14)


def tune(model="routes", **options):
    return wakecast.tune(TRAFFIC, model, **{"horizon": "5m"} | options)


def test_it_starts_from_the_defaults_and_returns_the_best_on_validation():
    tuning = tune(trials=6, passages=4)
    errors_m = tuning.trials["error_m"]
    with_defaults = wakecast.train(TRAFFIC, "routes", horizon="5m", passages=4)
    with_best = wakecast.train(TRAFFIC, "routes", horizon="5m", passages=4, **tuning.best)
    assert errors_m[0] == with_defaults.record.validation_error_m
    assert tuning.model.record.validation_error_m == errors_m.min() < errors_m[0]
    assert "passages" not in tuning.best
    assert with_best.record == tuning.model.record


def test_a_study_resumes_but_only_on_the_same_data(tmp_path):
    study = tmp_path / "my study?.db"
    first = tune(trials=3, study=study)
    longer = tune(trials=5, study=study)
    assert longer.trials[:3].equals(first.trials)
    assert longer.trials["temperature"].n_unique() == 5
    assert tune(trials=5, study=study).model.record == longer.model.record
    with pytest.raises(SettingError, match="other data or settings"):
        wakecast.tune(TRAFFIC[:-30], "routes", horizon="5m", study=study)


def test_a_file_that_is_no_study_is_left_alone(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine")
    with pytest.raises(ModelFileError, match="not a wakecast study"):
        tune(study=notes)
    assert notes.read_text() == "mine"


def test_trailing_trials_are_pruned():
    assert set(tune("gru", trials=8, epochs=4, history="3m").trials["state"]) == {"complete", "pruned"}


def test_a_spent_budget_starts_no_further_trial():
    assert len(tune("kalman", budget="0.005s").trials) == 1


def test_a_fraction_of_a_trial_is_refused():
    with pytest.raises(SettingError, match="whole number"):
        tune(trials=2.5)


def test_only_histories_within_the_limit_are_searched():
    hourly = Timing().changed(horizon="3h", step="1h", history="6h")
    space = SearchSpace.of("kalman", hourly, {}, search_history=True)
    assert space.distributions["history"].choices == ("6h", "10h", "20h", "30h")


WITHOUT_THE_EXTRA = """
import sys
sys.modules["optuna"] = None
sys.modules["torch"] = None
import wakecast
tune = wakecast.tune
try:
    tune("reports.csv")
except wakecast.SettingError as error:
    print(error)
"""


def test_without_the_extra_it_imports_and_then_names_the_extra():
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True, check=True
    )
    [line] = done.stdout.splitlines()
    assert "[train]" in line


def test_dead_reckoning_has_nothing_to_tune():
    with pytest.raises(SettingError, match="no setting left"):
        tune("dead-reckoning")
