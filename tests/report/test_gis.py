"""GeoPandas opens each geographic output. It reads GeoJSON through GDAL."""

import geopandas
import numpy as np
import polars as pl
import pytest
import shapely
from traffic import meeting, reports, straight

import wakecast
from wakecast.core.errors import OutputError, SettingError
from wakecast.report.geometry import lines

pytestmark = pytest.mark.filterwarnings("ignore:Could not parse column")

CROSSING = straight(20, course=90.0, origin=(10.0, 179.97), name="中远海运", vessel_type=70)
MOORED = reports([180], 0, mmsi=2, origin=(10.0, 179.9), sog=0.0, cog=1.0, name="B", vessel_type=52)
TRAFFIC = pl.concat([CROSSING, MOORED])


@pytest.fixture(params=["geojson", "geoparquet"])
def opened(request, tmp_path):
    """Writes a result, and opens it."""

    def opened(result, **options):
        path = tmp_path / f"a.{request.param}"
        wakecast.write(result, path, **options)
        features = geopandas.read_file(path) if request.param == "geojson" else geopandas.read_parquet(path)
        assert features.crs.equals("EPSG:4326", ignore_axis_order=True)
        return features

    return opened


def widest_part_deg(features):
    bounds = features.explode().bounds
    return (bounds["maxx"] - bounds["minx"]).max()


def test_paths_and_regions_are_cut_at_180_degrees(opened):
    prediction = wakecast.forecast(TRAFFIC, "dead-reckoning", at="2024-03-01T00:03")
    features = opened(prediction, routes=True, regions="8m")
    assert features.geom_type.tolist() == ["MultiLineString", "Point", "MultiPolygon", "Polygon"]
    assert features["name"].tolist() == ["中远海运", "B"] * 2
    assert features["ship_type"].tolist() == ["cargo", "tug or tow"] * 2
    assert features.is_valid.all()
    assert widest_part_deg(features) < 1


@pytest.mark.parametrize("job", [wakecast.clean, wakecast.inspect])
def test_tracks_are_lines(opened, job):
    features = opened(job(TRAFFIC))
    assert features.geom_type.tolist() == ["MultiLineString", "Point"]
    assert features["reports"].tolist() == [21, 1]
    assert widest_part_deg(features) < 1


def test_alerts_are_points_with_both_ships(opened):
    traffic = meeting(180.0).with_columns(vessel_type=60 + 10 * pl.col("mmsi"))
    alerts = wakecast.encounters(traffic, "dead-reckoning")
    features = opened(alerts)
    assert features.get_coordinates().to_numpy() == pytest.approx(alerts["lon", "lat"].to_numpy(), abs=1e-6)
    assert features[["ship_type_a", "ship_type_b"]].to_numpy().tolist() == [["cargo", "tanker"]]
    assert opened(alerts.clear()).empty


def test_an_evaluation_has_its_sample_beside_the_truth(opened, fairway):
    features = opened(wakecast.evaluate(fairway, "dead-reckoning", horizon="5m"))
    forecasts, truths = (features[features["path"] == path] for path in ("dead-reckoning", "truth"))
    assert len(forecasts) == len(truths) > 0
    starts = [shapely.get_point(paths.geometry.array, 0) for paths in (forecasts, truths)]
    assert shapely.equals(*starts).all()


def test_a_row_with_no_position_has_no_point(opened):
    table = pl.DataFrame({"lat": [1.0, None, float("nan"), 91.0, 0.0], "lon": [190.0, 1.0, 1.0, 181.0, 0.0]})
    assert opened(table).geometry.tolist() == [shapely.Point(-170, 1), None, None, None, shapely.Point(0, 0)]


def test_shapes_come_before_positions(opened):
    berth = shapely.box(4, 50, 5, 51)
    assert (
        opened(pl.DataFrame({"lat": [50.5], "lon": [4.5], "geometry": [berth.wkb]})).geometry[0].equals(berth)
    )


def test_a_projected_table_is_written_in_degrees(opened):
    buoys = geopandas.GeoDataFrame({"name": ["a"]}, geometry=[shapely.Point(4, 50)], crs=4326)
    features = opened(buoys.to_crs(3857).rename_geometry("place"))
    assert features.get_coordinates().to_numpy() == pytest.approx(np.array([[4, 50]]))


@pytest.mark.parametrize(("column", "message"), [("a", "needs lat and lon"), ("geometry", "must hold WKB")])
def test_a_table_with_no_geometry_gets_one_line(opened, column, message):
    with pytest.raises(OutputError, match=message):
        opened(pl.DataFrame({column: [b"junk"]}))


def test_parquet_has_a_point_for_each_step_or_else_the_regions(tmp_path):
    prediction = wakecast.forecast(CROSSING, "dead-reckoning")
    wakecast.write(prediction, tmp_path / "a.parquet")
    points = geopandas.read_parquet(tmp_path / "a.parquet").get_coordinates()
    assert points.to_numpy() == pytest.approx(prediction.table["lon", "lat"].to_numpy(), abs=1e-6)
    wakecast.write(prediction, tmp_path / "a.parquet", regions="30m")
    assert geopandas.read_parquet(tmp_path / "a.parquet").geom_type.tolist() == ["LineString", "Polygon"]


def test_a_line_that_starts_on_180_degrees_is_valid():
    line = shapely.from_wkb(lines(np.array([[180.0, 0], [-179.9, 0]]), np.zeros(2, int))[0])
    assert line.is_valid
    assert line.length == pytest.approx(0.1)


def test_a_table_without_positions_cannot_be_converted():
    with pytest.raises(SettingError, match="lacks lon"):
        wakecast.to_geopandas(MOORED.drop("lon"))
