import json

import geopandas
import polars as pl
import pytest
import shapely
from polars.testing import assert_frame_equal
from traffic import reports, straight

import wakecast
from wakecast.core.errors import InputError, OutputError, SettingError


@pytest.fixture(scope="module")
def prediction():
    crossing = straight(3, course=90.0, origin=(10.0, 179.97))
    moored = reports([180], 0, mmsi=2, origin=(10.0, 179.9), sog=0.0, cog=1.0)
    return wakecast.forecast(pl.concat([crossing, moored]), "dead-reckoning")


def test_tables_hold_every_step(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.parquet")
    wakecast.write(prediction, tmp_path / "a.CSV")
    assert_frame_equal(pl.read_parquet(tmp_path / "a.parquet").drop("geometry"), prediction.table)
    text = pl.read_csv(tmp_path / "a.CSV", try_parse_dates=True)
    assert_frame_equal(text, prediction.table, check_dtypes=False, abs_tol=1e-3)


def test_geojson_is_longitude_first_and_cut_at_180_degrees(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.geojson")
    crossing, moored = json.loads((tmp_path / "a.geojson").read_text())["features"]
    west, east = crossing["geometry"]["coordinates"]
    assert west[-1] == [180, 10]
    assert east[0] == [-180, 10]
    assert len(crossing["properties"]["major_m"]) == 30
    assert crossing["properties"]["issued"].startswith("2024-03-01T00:03:00")
    assert moored["geometry"] == {"type": "Point", "coordinates": [179.9, 10]}


def test_geojson_has_regions_after_the_lines_if_they_are_asked_for(prediction, tmp_path):
    wakecast.write(prediction, tmp_path / "a.geojson", regions="10m,30m")
    features = geopandas.read_file(tmp_path / "a.geojson")
    assert features.geom_type.tolist()[:2] == ["MultiLineString", "Point"]
    regions = features[2:]
    assert regions[["mmsi", "lead_s"]].to_numpy().tolist() == [[1, 600], [1, 1800], [2, 600], [2, 1800]]
    assert regions.is_valid.all()
    expected = wakecast.to_geopandas(prediction.regions(["10m", "30m"]))
    assert shapely.area(regions.geometry.array) == pytest.approx(
        shapely.area(expected.geometry.array), rel=0.01
    )


def test_a_table_cannot_hold_regions(prediction, tmp_path):
    with pytest.raises(SettingError, match=r"to a \.geoparquet, \.geojson or \.html file"):
        wakecast.write(prediction, tmp_path / "a.csv", regions="30m")


def test_a_name_is_no_formula(tmp_path):
    wakecast.write(straight(0, name="=1+1"), tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv")["name"][0] == "'=1+1"


def test_wrong_outputs_leave_nothing(prediction, tmp_path):
    with pytest.raises(OutputError, match="must end in"):
        wakecast.write(prediction, tmp_path / "a.xls")
    with pytest.raises(InputError, match="as GeoJSON"):
        wakecast.write(prediction, tmp_path / "a.html", land=__file__)
    assert not list(tmp_path.iterdir())


def test_reports_are_replaced_only_by_the_same_bytes(prediction, tmp_path):
    path = tmp_path / "reports.csv"
    wakecast.write(straight(9), path)
    wakecast.write(straight(9), path)
    before = path.read_bytes()
    for result in (prediction, straight(3)):
        with pytest.raises(OutputError, match="holds reports"):
            wakecast.write(result, path)
    assert path.read_bytes() == before


def test_only_prepared_tracks_replace_prepared_tracks(prediction, trained, tmp_path):
    path = wakecast.prepare(straight(9), tmp_path / "tracks.parquet").path
    with pytest.raises(OutputError, match="holds reports"):
        wakecast.write(prediction, path)
    with pytest.raises(OutputError, match="reports"):
        trained("kalman").save(path)
    assert len(pl.read_parquet(path)) == len(straight(9))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    "convert",
    [
        wakecast.clean,
        wakecast.to_geopandas,
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        lambda table: table.to_pandas().set_index("time"),
    ],
)
def test_any_table_is_written(convert, suffix, tmp_path):
    wakecast.write(convert(straight(9)), tmp_path / f"a.{suffix}")
    written = wakecast.read(tmp_path / f"a.{suffix}")
    assert_frame_equal(written["time", "lat"], straight(9)["time", "lat"], check_dtypes=False)


@pytest.mark.parametrize("result", [None, "a.csv", {"a": 1}, pl.DataFrame({"a": [[1, 2]]})])
def test_what_is_no_flat_table_gets_one_line(result, tmp_path):
    with pytest.raises(OutputError, match=r"takes a table|cannot write this table as \.csv"):
        wakecast.write(result, tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_small_and_negative_numbers_stay_numbers(tmp_path):
    table = pl.DataFrame({"value": [-0.25, 3e-7], "kind": pl.Series(["=1", "b"], dtype=pl.Categorical)})
    wakecast.write(table, tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv").rows() == [(-0.25, "'=1"), (3e-7, "b")]


@pytest.mark.parametrize(("name", "start"), [("ANNA", b"mmsi,"), ("中远海运", b"\xef\xbb\xbfmmsi,")])
def test_csv_is_marked_as_utf_8_only_where_excel_needs_it(name, start, tmp_path):
    prediction = wakecast.forecast(straight(3, name=name, vessel_type=70), "dead-reckoning")
    wakecast.write(prediction, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes().startswith(start)
    written = pl.read_csv(tmp_path / "a.csv")
    assert written.columns == [*prediction.table.columns, "name", "vessel_type", "ship_type"]
    assert written.row(0)[-3:] == (name, 70, "cargo")
