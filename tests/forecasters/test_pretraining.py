"""What the scripts that train the base weights share."""

import numpy as np
import pytest
from pretraining.holdout import held_out, split
from pretraining.running import cached


def test_a_save_that_fails_is_not_resumed_from(tmp_path):
    path = tmp_path / "examples.npz"
    with pytest.raises(ValueError, match="pickle"):
        cached(path, lambda: {"speed": np.zeros(3), "unsavable": np.array([None])})
    assert cached(path, lambda: {"speed": np.arange(3)})["speed"].tolist() == [0, 1, 2]
    assert cached(path, dict)["speed"].tolist() == [0, 1, 2]


def test_no_ship_both_trains_and_validates():
    mmsi = np.tile(np.arange(20), 3)
    training, validation = split({"mmsi": mmsi}, held_out(mmsi, 0.5, np.random.default_rng(0)))
    assert set(training["mmsi"]) ^ set(validation["mmsi"]) == set(range(20))
    assert 0 < len(validation["mmsi"]) < len(mmsi)
