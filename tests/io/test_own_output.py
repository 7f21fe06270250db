import zipfile

import pytest
from polars.testing import assert_frame_equal
from traffic import straight

import wakecast
from wakecast.core.errors import InputError
from wakecast.io.files.recognition import holds_reports

TRACK = straight(40)


def assert_never_read(folder, name, caplog):
    assert not holds_reports(folder / name)
    with pytest.raises(InputError, match=rf"^cannot read .*{name}: it holds \w+ that wakecast made[^\n]*$"):
        wakecast.read(folder / name)
    TRACK.write_csv(folder / "reports.csv")
    assert_frame_equal(wakecast.read(folder), TRACK)
    assert f"Skipped {folder / name}" in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "parquet", "geojson", "geoparquet", "xlsx"])
@pytest.mark.parametrize(("routes", "every"), [(False, None), (True, "10m")])
def test_forecasts_are_not_read_back(tmp_path, caplog, suffix, routes, every):
    forecast = wakecast.forecast(TRACK, "dead-reckoning", every=every)
    wakecast.write(forecast, tmp_path / f"a.{suffix}", routes=routes)
    assert_never_read(tmp_path, f"a.{suffix}", caplog)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("job", ["anomalies", "encounters", "evaluate"])
def test_alerts_and_scores_are_not_read_back(tmp_path, caplog, fairway, job, suffix):
    result = getattr(wakecast, job)(fairway, "dead-reckoning")
    wakecast.write(result, tmp_path / f"a.{suffix}")
    assert_never_read(tmp_path, f"a.{suffix}", caplog)


def test_a_dataframe_of_forecasts_is_refused():
    forecast = wakecast.predict(TRACK, "dead-reckoning")
    for dataframe in (forecast, forecast.to_pandas()):
        with pytest.raises(InputError, match="holds forecasts"):
            wakecast.read(dataframe)


def test_a_forecast_in_an_archive_is_skipped(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("forecast.csv", wakecast.predict(TRACK, "dead-reckoning").write_csv())
        archive.writestr("reports.csv", TRACK.write_csv())
    assert_frame_equal(wakecast.read(tmp_path / "a.zip"), TRACK)
