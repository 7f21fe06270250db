import os

import pytest

from wakecast.core.errors import OutputError
from wakecast.io.files.atomic import check_output, replacing


def test_a_failed_write_keeps_the_old_file_and_leaves_no_litter(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fill_the_disk():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(OutputError, match="No space left"):
        fill_the_disk()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "model.wake"
    path.touch(0o600)
    with replacing(path) as scratch:
        scratch.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_an_input_is_protected_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    alias = tmp_path / "alias.csv"
    alias.hardlink_to(source)
    with pytest.raises(OutputError, match="over the input"):
        check_output(alias, [source])


def test_the_last_runs_forecast_is_no_input_though_a_pattern_takes_it_in(tmp_path):
    forecast = tmp_path / "forecast.csv"
    forecast.write_text("mmsi,twin,issued,time,lat,lon\n")
    assert check_output(forecast, tmp_path.glob("*.csv")) == forecast
