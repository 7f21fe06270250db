"""A limit on the size of files stands in for a full disk."""

from contextlib import contextmanager

import pytest

import wakecast
from wakecast.core.errors import OutputError

resource = pytest.importorskip("resource")


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, before[1]))
    try:
        with pytest.raises(OutputError, match=r"^cannot write \S+: (File too large|disk I/O error)$"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "geojson", "geoparquet", "xlsx", "html"])
def test_a_forecast(suffix, later, tmp_path):
    prediction = wakecast.forecast(later, "dead-reckoning", every="5m")
    with full_disk():
        wakecast.write(prediction, tmp_path / f"a.{suffix}")
    assert not list(tmp_path.iterdir())


def test_prepared_tracks(fairway, tmp_path):
    with full_disk():
        wakecast.prepare(fairway, tmp_path / "a.parquet")
    assert not list(tmp_path.iterdir())


def test_a_model(trained, tmp_path):
    model = trained("kalman")
    with full_disk():
        model.save(tmp_path / "a.wake")
    assert not list(tmp_path.iterdir())


def test_a_study(fairway, tmp_path):
    with full_disk():
        wakecast.tune(fairway, "routes", trials=1, study=tmp_path / "a.study")
