"""Tracks, and copies of prepared files, as a source of reports."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wakecast
from wakecast.io.formats.prepared import has_looked_ahead
from wakecast.io.reading import Reader


@pytest.fixture
def marked():
    return pl.DataFrame(
        {
            "mmsi": 219000001,
            "time": ["2024-01-31 12:00:00", "2024-01-31 12:01:00"],
            "lat": [55.0, 55.001],
            "lon": 11.0,
            "sog": 3.6,
            "cog": 1.0,
            "stray": False,
            "sog_derived": [True, False],
            "cog_derived": [False, True],
        }
    )


def test_a_pandas_copy_keeps_the_marks_of_derived_motion(marked):
    reports = wakecast.read(marked.to_pandas())
    assert reports.select("sog", "cog").rows() == [(None, 1.0), (3.6, None)]
    assert_frame_equal(reports, wakecast.read(marked))


def test_a_pandas_copy_keeps_the_mark_of_looking_ahead(marked):
    reader = Reader(marked.with_columns(looked_ahead=True).to_pandas())
    list(reader)
    assert has_looked_ahead(reader.layouts[0])


def test_tracks_are_read_and_filtered(marked):
    tracks = wakecast.clean(marked)
    assert wakecast.read(tracks)["lat"].to_list() == [55.0, 55.001]
    assert wakecast.read(tracks, start="2024-01-31 12:01")["lat"].to_list() == [55.001]
