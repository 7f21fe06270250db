import json

import geopandas
import numpy as np
import pytest
import shapely

from wakecast.cli.options import given_places
from wakecast.core.errors import InputError
from wakecast.core.geodesy import distance_m
from wakecast.places import reading
from wakecast.places.place import ALERTS
from wakecast.places.reading import read_places, require_near_traffic

SQUARE = [[[4.0, 52.0], [4.1, 52.0], [4.1, 52.1], [4.0, 52.1], [4.0, 52.0]]]


def feature(shape, coordinates, /, **properties):
    geometry = {"type": shape, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"name": "Dock"} | properties, "geometry": geometry}


def collection(*features):
    return {"type": "FeatureCollection", "features": list(features)}


PORT = collection(
    feature("LineString", [[4.0, 52.0], [4.0, 52.1]], name="Brücke"),
    feature("Polygon", SQUARE, name="Basin", alerts=True),
    feature("Point", [4.2, 52.0], name="Pier", kind="Berth", radius=120, alerts="left, Will_enter"),
)


def radius_m(place, lat, lon):
    outline_lon, outline_lat = shapely.get_coordinates(place.geometry).T
    return distance_m(outline_lat, outline_lon, np.array(lat), np.array(lon)).max()


def test_each_shape_gives_its_kind_and_alerts():
    bridge, basin, pier = read_places(PORT)

    assert (bridge.kind, bridge.is_area, bridge.needs_stop, bridge.alerts) == ("line", False, False, ())
    assert (basin.kind, basin.is_area, basin.needs_stop, basin.alerts) == ("zone", True, False, ALERTS)
    assert (pier.kind, pier.needs_stop, pier.alerts) == ("berth", True, ("left", "will enter"))
    assert radius_m(pier, 52.0, 4.2) == pytest.approx(120, rel=0.01)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_in_any_encoding_gives_the_same_places(tmp_path, encoding):
    path = tmp_path / "zone=1.geojson"
    path.write_text(json.dumps(PORT, ensure_ascii=False, indent=1), encoding, newline="\r\n")

    assert read_places(str(path)) == read_places(PORT)


def test_a_layer_as_qgis_saves_it_is_read():
    layer = collection(feature("MultiPolygon", [[[[*point, 0.0] for point in SQUARE[0]]]]))
    layer["crs"] = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    layer["features"][0]["properties"] = {"NAME": 12.0, "Kind": None, "radius": 0, "alerts": 0}

    assert read_places(layer) == read_places(feature("Polygon", SQUARE, name="12"))


@pytest.mark.parametrize(
    "radius",
    [{"radius_km": 1.5}, {"Radius (m)": 1500}, {"radius": "1.5\xa0km"}, {"radius": "1500 metres"}],
)
def test_the_unit_of_a_radius_may_be_in_its_key_or_its_value(radius):
    [place] = read_places(feature("Point", [4.2, 52.0], **radius))

    assert radius_m(place, 52.0, 4.2) == pytest.approx(1500, rel=0.01)


def test_a_name_from_a_web_page_can_be_typed():
    [place] = read_places(feature("Point", [4.2, 52.0], name="Pier\xa04"))

    assert place.name == "Pier 4"


def test_a_projected_geodataframe_is_converted():
    places = read_places(geopandas.GeoDataFrame.from_features(PORT, crs=4326).to_crs(3857))

    for place, expected in zip(places, read_places(PORT), strict=True):
        assert (place.name, place.kind, place.alerts) == (expected.name, expected.kind, expected.alerts)
        assert place.geometry.equals_exact(expected.geometry, 1e-7)


@pytest.mark.parametrize(
    "given",
    ["A=29.5,-95", " A = 29.5 N, 95°W ", "A=29.5\uff0c\u221295,0.5km", {"A": (29.5, -95)}, ["A=29.5,265"]],
)
def test_a_point_is_a_circle_however_it_is_typed(given):
    (place,) = read_places(given)

    assert (place.name, place.kind) == ("A", "zone")
    assert radius_m(place, 29.5, -95.0) == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize("east_lon", [-179.9, 180.1])
def test_places_are_cut_at_180_degrees(east_lon):
    ring = [[179.9, 0], [east_lon, 0], [east_lon, 1], [179.9, 1]]
    zone, line, circle = read_places(
        [feature("Polygon", [ring]), feature("LineString", ring[:2], name="Line"), "Circle=0,180"]
    )

    assert zone.geometry.area == pytest.approx(0.2)
    assert line.geometry.length == pytest.approx(0.2)
    for place in (zone, line, circle):
        assert place.geometry.bounds[::2] == (-180, 180)
        assert len(place.geometry.geoms) == 2


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (feature("Polygon", []), "empty"),
        (feature("Polygon", [[[0, 0], [1, 1], [2, 2]]]), "empty"),
        (feature("LineString", [[1, 1], [1, 1]]), "empty"),
        (feature("Point", None) | {"geometry": None}, "empty"),
        (feature("Polygon", [[[0, 0], [2, 2], [2, 0], [0, 2]]]), "crosses itself at latitude 1.0"),
        (feature("LineString", [[0, 0], [2, 2], [2, 0], [0, 2]]), "crosses itself"),
        (feature("Point", [500_000, 3_200_000]), "projected"),
        (feature("Point", [29.5, -95]), "latitude first"),
        (feature("Point", [1, None]), "not pairs of numbers"),
        (feature("Point", [1, 1], radius=0.01), "radius must be"),
        (feature("Point", [1, 1], radius="1,500"), "radius must be"),
        (feature("Point", [1, 1], kind="birth"), "did you mean 'berth'"),
        (feature("Point", [1, 1], alerts="enter"), "unknown alert"),
        (feature("LineString", SQUARE[0], kind="berth"), "drawn as a polygon"),
    ],
)
def test_a_faulty_feature_is_named(faulty, cause):
    with pytest.raises(InputError, match=rf"'Dock' \(feature 2\).*{cause}"):
        read_places(collection(PORT["features"][0], faulty))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (feature("Point", [1, 1], name=" "), "feature 1 .* no name"),
        ([PORT, "Pier=1,1"], "two places have the name 'Pier'"),
        (collection(), "no places"),
        ("A=-95,29.5", "'A'.*latitude .* first"),
        ("A=55,5,12,3", "'A'.*NAME=LAT,LON"),
        ("missing.geojson", "cannot read missing.geojson"),
        (7, "not int"),
    ],
)
def test_other_faults_get_their_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        read_places(given)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_PLACES", "2 places"), ("MAX_POINTS", "2 points"), ("MAX_FILE_BYTES", "larger")]
)
def test_places_past_a_limit_are_refused(tmp_path, monkeypatch, limit, cause):
    path = tmp_path / "port.geojson"
    path.write_text(json.dumps(PORT))
    monkeypatch.setattr(reading, limit, 2)

    with pytest.raises(InputError, match=cause):
        read_places(path)


def test_only_the_traffic_shows_latitude_first_in_europe():
    lat, lon = np.array([52.0, 52.05]), np.array([4.0, 4.05])
    require_near_traffic(read_places([PORT, "Far away=10,10"]), lat, lon)

    with pytest.raises(InputError, match=r"'Dock'.*swapped"):
        require_near_traffic(read_places([PORT, feature("Point", [52.0, 4.0])]), lat, lon)


def test_the_two_options_are_joined(tmp_path):
    path = tmp_path / "port.geojson"
    path.write_text(json.dumps(PORT))

    assert [place.name for place in given_places(path, ["Buoy=52,4"])] == ["Brücke", "Basin", "Pier", "Buoy"]
    assert given_places(None, None) is None
