import polars as pl
import pytest
from traffic import fairway, straight

import wakecast


@pytest.mark.parametrize("origin", [(50.0, 4.0), (0.0, 179.98)])
def test_routes_differ_by_shape_and_direction(origin):
    outward = [straight(30, mmsi=ship, course=90.0 + ship, origin=origin) for ship in (1, 2, 3)]
    homeward = outward[0].with_columns(pl.col("time").reverse(), mmsi=pl.lit(4, pl.Int64), cog=271.0)
    traffic = pl.concat([fairway(5, origin=origin), *outward, homeward], how="diagonal")
    routes, trips = wakecast.typical_routes(wakecast.clean(traffic))
    assert routes["trips"].to_list() == [5, 3, 1]
    assert routes["sinuosity"].to_list() == pytest.approx([1.37, 1, 1], abs=0.02)
    assert trips.filter(route=1)["mmsi"].to_list() == [1, 2, 3]
