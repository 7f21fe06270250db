import numpy as np
import polars as pl
import pytest
from traffic import apart_m, minute, reports, straight

import wakecast
from wakecast.core.timing import Timing
from wakecast.tracks.neighbours import RADIUS_M, NeighbourIndex
from wakecast.tracks.windows import cases_at


def at(tracks, count):
    return cases_at(tracks, np.array([minute(count).timestamp()]), 600)


@pytest.mark.parametrize("origin", [(50.0, 4.0), (-75.0, 179.9)])
def test_the_index_finds_what_a_full_search_finds(origin):
    random = np.random.default_rng(0)
    places = random.uniform(-20_000, 20_000, (60, 2))
    ships = [
        reports(
            random.integers(1500) + np.array([0, 100, 200]),
            *place,
            mmsi=1 + ship,
            origin=origin,
            sog=5.0,
            cog=9.0,
        )
        for ship, place in enumerate(places)
    ]
    tracks = wakecast.clean(pl.concat(ships))
    cases = at(tracks, 20)
    for own, found in zip(cases.row, NeighbourIndex(tracks).rows(cases, 60), strict=True):
        apart = apart_m(tracks.reports[cases.row], tracks.reports[int(own)])
        assert (
            found[found >= 0].tolist() == cases.row[np.argsort(apart)][1 : (apart <= RADIUS_M).sum()].tolist()
        )


def test_a_neighbour_is_shown_where_it_is_now_and_before_a_nearer_moored_one():
    other = straight(10, mmsi=2, origin=(50.0, 4.05))
    moored = reports([590], 3000, 50, mmsi=3, sog=0.0, cog=1.0)
    tracks = wakecast.clean(pl.concat([straight(10), other[:9], moored]))
    fixes = NeighbourIndex(tracks).fixes(at(tracks, 10), 3, Timing())[0]
    assert fixes[0, :, 1] == pytest.approx(other["lat"][-6:].to_numpy(), abs=1e-6)
    assert fixes[1, -1, 2] == 0
    assert np.isnan(fixes[2]).all()
