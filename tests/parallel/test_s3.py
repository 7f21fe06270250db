"""s3:// paths, on a local server."""

import polars as pl
import pytest
import s3fs
from moto.server import ThreadedMotoServer

import wakecast
from wakecast.core.errors import InputError, ModelFileError, OutputError


@pytest.fixture(scope="module")
def s3(fairway):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        for name, value in {
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "EC2_METADATA_DISABLED": "true",
        }.items():
            patch.setenv(f"AWS_{name}", value)
        files = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
        files.mkdir("ais")
        files.pipe(
            {
                f"ais/days/{number}.csv": part.write_csv().encode()
                for number, part in enumerate(fairway.iter_slices(2000))
            }
        )
        files.pipe("ais/days/README.txt", b"notes")
        yield files
    server.stop()


@pytest.mark.parametrize(
    "name",
    [
        "s3://ais/days",
        "s3://ais/days/",
        "s3://ais/days/*.csv",
        ["s3://ais/days/0.csv", "s3://ais/days/1.csv"],
    ],
)
def test_names_prefixes_and_patterns_are_read(s3, fairway, name):
    assert wakecast.read(name).equals(wakecast.read(fairway))


def test_tracks_models_and_forecasts_are_written(s3, fairway):
    wakecast.prepare("s3://ais/days", "s3://ais/tracks.parquet")
    wakecast.train("s3://ais/tracks.parquet", "routes").save("s3://ais/model.wake")
    forecast = wakecast.predict(fairway, "s3://ais/model.wake")
    wakecast.write(forecast, "s3://ais/forecast.parquet")
    assert pl.read_parquet(s3.cat("ais/forecast.parquet")).select(forecast.columns).equals(forecast)


@pytest.mark.parametrize(
    ("job", "error", "cause"),
    [
        (lambda: wakecast.read("s3://ais/none.csv"), InputError, "s3://ais/none.csv: there is no such file"),
        (lambda: wakecast.load("s3://ais/none.wake"), ModelFileError, "no model file"),
        (lambda: wakecast.prepare("s3://ais/days", "s3://nowhere/a.parquet"), OutputError, "bucket"),
        (lambda: wakecast.prepare("s3://ais/days", "s3://ais/days/0.csv"), OutputError, "over the input"),
    ],
)
def test_refusals(s3, job, error, cause):
    with pytest.raises(error, match=cause):
        job()
