"""Forecasts that are too many to hold give the same results, part by part."""

import json
import weakref

import polars as pl
import pytest
import traffic
from polars.testing import assert_frame_equal

import wakecast
from wakecast.cli.output import show_json_rows
from wakecast.core.errors import SettingError
from wakecast.pipeline import prediction, predictor
from wakecast.report.tables import forecast_table

# Two ships share an MMSI, and only the last to come has a name that is not ASCII.
REPORTS = pl.concat(
    [
        traffic.straight(30, name="ONE"),
        traffic.straight(30, origin=(52.0, 4.0), name="TWIN"),
        traffic.straight(5, begin=25, mmsi=2, origin=(51.0, 4.0), name="ÆRØ"),
    ]
)


def forecast():
    return wakecast.forecast(REPORTS, "dead-reckoning", every="5m")


@pytest.fixture(scope="module")
def held():
    return forecast()


@pytest.fixture
def stream(monkeypatch):
    def start():
        monkeypatch.setattr(predictor, "_MOST_HELD_ROWS", 0)
        monkeypatch.setattr(predictor, "_STEPS_PER_BATCH", 130)
        monkeypatch.setattr(prediction, "_ROWS_PER_PART", 60)
        return forecast()

    return start


@pytest.mark.parametrize("suffix", [".csv", ".geojson", ".parquet", ".geoparquet"])
def test_a_file_is_the_same(held, stream, tmp_path, suffix):
    whole = tmp_path / f"whole{suffix}"
    parts = tmp_path / f"parts{suffix}"
    wakecast.write(held, whole, routes=True)
    wakecast.write(stream(), parts, routes=True)
    if suffix.endswith("parquet"):
        assert_frame_equal(pl.read_parquet(parts), pl.read_parquet(whole))
        assert pl.read_parquet_metadata(parts)["geo"] == pl.read_parquet_metadata(whole)["geo"]
    else:
        assert parts.read_bytes() == whole.read_bytes()


def test_tables_are_the_same(held, stream, capsys):
    shown = forecast_table(held, max_rows=5)
    streamed = stream()
    assert held.table["twin"].max() == 1
    assert_frame_equal(streamed.table, held.table)
    assert_frame_equal(pl.concat(part.ships for part in streamed.parts()), held.ships)
    assert forecast_table(streamed, max_rows=5) == shown
    show_json_rows(part.table for part in streamed.parts())
    assert [row["lat"] for row in json.loads(capsys.readouterr().out)] == held.table["lat"].to_list()


def test_a_part_that_was_read_is_not_held(stream):
    streamed = stream()
    paths = [weakref.ref(part.batches[0][1].path_m) for part in streamed.parts()]
    assert len(paths) > 3
    assert all(path() is None for path in paths)


def test_a_table_that_is_too_large_for_memory_can_be_written(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "MAX_ROWS_IN_MEMORY", 150)
    streamed = stream()
    with pytest.raises(SettingError, match="up to 150 rows: write"):
        streamed.to_pandas()
    wakecast.write(streamed, tmp_path / "all.parquet")
    assert len(pl.read_parquet(tmp_path / "all.parquet")) == streamed.row_count
