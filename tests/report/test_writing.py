import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from traffic import reports, straight

import wakecast
from wakecast.core.errors import InputError, OutputError
from wakecast.report.coastline import outline


@pytest.fixture(scope="module")
def prediction():
    crossing = straight(3, course=90.0, origin=(10.0, 179.97))
    moored = reports([180], 0, mmsi=2, origin=(10.0, 179.9), sog=0.0, cog=1.0)
    return wakecast.forecast(pl.concat([crossing, moored]), "dead-reckoning")


def test_tables_hold_every_step(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.parquet")
    wakecast.write(prediction, tmp_path / "a.CSV")
    assert_frame_equal(pl.read_parquet(tmp_path / "a.parquet"), prediction.table)
    text = pl.read_csv(tmp_path / "a.CSV", try_parse_dates=True)
    assert_frame_equal(text, prediction.table, check_dtypes=False, abs_tol=1e-3)


def test_geojson_is_longitude_first_and_cut_at_180_degrees(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.geojson")
    crossing, moored = json.loads((tmp_path / "a.geojson").read_text())["features"]
    west, east = crossing["geometry"]["coordinates"]
    assert (west[-1], east[0]) == ([180, 10], [-180, 10])
    assert len(crossing["properties"]["major_m"]) == 30
    assert crossing["properties"]["issued"].startswith("2024-03-01T00:03:00")
    assert moored["geometry"] == {"type": "Point", "coordinates": [179.9, 10]}


def test_a_name_is_no_formula(tmp_path):
    wakecast.write(straight(0, name="=1+1"), tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv")["name"][0] == "'=1+1"


def test_wrong_outputs_leave_nothing(prediction, tmp_path):
    with pytest.raises(OutputError, match="must end in"):
        wakecast.write(prediction, tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="as GeoJSON"):
        wakecast.write(prediction, tmp_path / "a.html", land=__file__)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("lon", "lat", "at_sea"),
    [(-73.5, 40.2, True), (-74.6, 40.7, False), (180.5, 0.0, True), (181.0, 67.5, False)],
)
def test_the_bundled_coastline_tells_sea_from_land(lon, lat, at_sea):
    crossings = 0
    for ring in outline(np.array([lon - 2, lat - 2]), np.array([lon + 2, lat + 2])):
        (x, y), (next_x, next_y) = ring.T, np.roll(ring, -1, axis=0).T
        spans = (y > lat) != (next_y > lat)
        crossings += (x[spans] + (lat - y[spans]) * (next_x - x)[spans] / (next_y - y)[spans] > lon).sum()
    assert crossings % 2 == at_sea
