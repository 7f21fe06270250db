import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import LocalOutlierFactor
from traffic import KNOT, reports, straight

import wakecast
from wakecast.tracks.hmc_lodh import bucket, local_outlier_factor


def test_buckets_are_tenths_rounded_down():
    assert bucket(np.array([0.3, 12.39, -74.01])).tolist() == [0.3, 12.3, -74.1]


@pytest.mark.parametrize("period", [np.inf, 360])
def test_the_outlier_factor_agrees_with_scikit_learn(period):
    groups = [np.sort(np.random.default_rng(size).normal(0, 40, size) % 360) for size in (4, 5, 6, 7, 50)]
    expected = []
    for values in groups:
        apart = np.abs(values - values[:, None])
        detector = LocalOutlierFactor(n_neighbors=3, metric="precomputed").fit(
            np.minimum(apart, period - apart)
        )
        expected.extend(-detector.negative_outlier_factor_)
    group = np.repeat(np.arange(5), [len(values) for values in groups])
    assert local_outlier_factor(np.concatenate(groups), group, period) == pytest.approx(expected)


def test_outliers_are_refilled_and_north_is_no_outlier():
    wobble = np.tile([-0.2, -0.1, 0, 0.1, 0.2, 0.1, 0, -0.1], 3)
    sog = 10 + wobble
    cog = wobble % 360
    sog[10] = 19
    cog[14] = 150
    table = wakecast.clean(straight(23).with_columns(sog=sog, cog=cog), method="hmc-lodh").table
    assert table["sog"].to_numpy() == pytest.approx(10 + wobble, abs=0.02)
    assert (table["cog"].to_numpy() + 180) % 360 - 180 == pytest.approx(wobble, abs=0.02)


def test_the_repeats_of_a_long_stop_are_dropped_and_counted():
    sog = np.array([10.0] * 5 + [0.0] * 12 + [10.0] * 5)
    tracks = wakecast.clean(
        reports(np.arange(22) * 60, np.cumsum(sog) * 60 * KNOT, sog=sog, cog=1.0), method="hmc-lodh"
    )
    assert tracks.dropped == {"repeat while stopped": 10}
    assert len(tracks.table.filter(pl.col("stopped"))) == 2
