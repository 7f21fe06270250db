import pytest
import shapely

from wakecast.io.geojson import shapes_in

RING = [[0, 0], [1, 0], [1, 1], [0, 0]]
ISLAND = {"type": "Polygon", "coordinates": [RING]}


def test_a_bare_list_of_features_is_read_as_a_collection():
    features = [{"type": "Feature", "geometry": ISLAND}, {"type": "Feature", "geometry": None}]
    assert list(shapes_in(features)) == [shapely.Polygon(RING)]


@pytest.mark.parametrize(
    ("mistyped", "cause"),
    [
        ({"type": "Polygon", "coordinates": RING}, r"Polygon .* form \[\[\[lon, lat"),
        ({"type": "MultiPolygon", "coordinates": [RING]}, r"MultiPolygon .* form \[\[\[\[lon, lat"),
        ({"type": "LineString", "coordinates": 5}, r"LineString .* form \[\[lon, lat"),
        ({"type": "polygon", "coordinates": [RING]}, "'polygon' is not Point, LineString or Polygon"),
    ],
)
def test_a_mistyped_shape_is_refused_and_not_left_out(mistyped, cause):
    with pytest.raises(ValueError, match=cause):
        list(shapes_in({"type": "GeometryCollection", "geometries": [ISLAND, mistyped]}))
