import polars as pl
from traffic import meeting

import wakecast


def test_picking_a_ship_keeps_its_encounters_with_any_other():
    traffic = pl.concat([meeting(180.0), meeting(180.0, origin=(51.0, 4.0), ids=(3, 4))])
    assert len(wakecast.encounters(traffic)) == 2
    assert wakecast.encounters(traffic, mmsi=4).select("mmsi_a", "mmsi_b").rows() == [(3, 4)]
