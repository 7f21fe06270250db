"""Raw reports, `Tracks` and a prepared file are the same input to every job."""

import polars as pl
import pytest
import traffic
from polars.testing import assert_frame_equal

import wakecast
from wakecast.tracks import cleaning

RAW = traffic.fairway(20)


def inspected(source, _folder, **options):
    facts = wakecast.inspect(source, **options).facts()
    about_the_file = {"format", "columns", "assumed"}
    return pl.DataFrame({name: text for name, text in facts.items() if name not in about_the_file})


def prepared(source, folder, **options):
    done = wakecast.prepare(source, folder / "out.parquet", **options)
    table = pl.read_parquet(done.path).drop("track").sort("mmsi", "time")
    return table.with_columns(reports=done.reports, ships=done.ships, tracks=done.tracks, rows=done.rows)


def evaluated(source, _folder, **options):
    return wakecast.evaluate(source, "kalman", horizon="5m", **options).scores


def compared(source, _folder, **options):
    return wakecast.compare(source, ["routes", "kalman"], horizon="5m", **options).scores


def tuned(source, _folder, **options):
    return wakecast.tune(source, "kalman", trials=2, horizon="5m", **options).trials


def resampled(source, _folder):
    return wakecast.resample(source, "2m", "cubic")


def clustered(source, _folder):
    return wakecast.typical_routes(source).trips


JOBS_WITH_READING_OPTIONS = [inspected, prepared, evaluated, compared, tuned]
JOBS = [*JOBS_WITH_READING_OPTIONS, resampled, clustered]


@pytest.mark.parametrize("job", JOBS)
def test_raw_reports_tracks_and_a_prepared_file_give_the_same(job, tmp_path):
    expected = job(RAW, tmp_path)
    file = wakecast.prepare(RAW, tmp_path / "tracks.parquet").path
    assert_frame_equal(job(wakecast.clean(RAW), tmp_path), expected)
    assert_frame_equal(job(file, tmp_path), expected)


@pytest.mark.parametrize("job", JOBS)
def test_tracks_are_not_cleaned_again(job, tmp_path, monkeypatch):
    tracks = wakecast.clean(RAW, max_gap="20m")
    monkeypatch.setattr(cleaning, "link", lambda *_: pytest.fail("the reports were linked again"))
    assert len(job(tracks, tmp_path))


@pytest.mark.parametrize("job", JOBS_WITH_READING_OPTIONS)
def test_filters_apply_to_raw_reports_and_to_tracks(job, tmp_path):
    end = traffic.minute(170)
    expected = job(RAW.filter(pl.col("time") < end), tmp_path)
    assert_frame_equal(job(RAW, tmp_path, end=end), expected)
    assert_frame_equal(job(wakecast.clean(RAW), tmp_path, end=end), expected)


def test_filtered_tracks_keep_their_rules():
    tracks = wakecast.clean(RAW, max_gap="20m")
    assert wakecast.inspect(tracks, end=traffic.minute(170)).tracks.cleaning == tracks.cleaning
