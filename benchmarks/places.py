"""How many later stays lie in the places found from earlier reports: python benchmarks/places.py FILE..."""

import sys
import time
from pathlib import Path

import numpy as np
import shapely
from waters import Waters

import wakecast
from wakecast.core.geodesy import to_lat_lon
from wakecast.places.stays import stays_of

SHORTEST_STAY_S = 600.0


def measure(waters: Waters) -> str:
    earlier = wakecast.clean(waters.training)
    started_s = time.process_time()
    places = wakecast.find_places(earlier)
    took_s = time.process_time() - started_s

    stays = stays_of(wakecast.clean(waters.reports), [], np.inf)
    later = stays[(stays.start_s > earlier.time_s.max()) & (stays.duration_s >= SHORTEST_STAY_S)]
    lat, lon = to_lat_lon(later.xyz)
    outlines = shapely.STRtree(shapely.from_wkb(places["geometry"].to_numpy()))
    inside = np.unique(outlines.query(shapely.points(lon, lat), "within")[0])
    berths = (places["kind"] == "berth").sum()
    return (
        f"{berths:,} berths and {len(places) - berths:,} anchorages in {took_s:.1f} s of CPU; "
        f"they hold {len(inside) / len(later):.0%} of {len(later):,} later stays"
    )


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        print(f"{path.stem}: {measure(Waters(path))}")
