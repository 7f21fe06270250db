"""Ships far from every route that was forecast for them, and far from where ships sail.

The distance is measured in widths of the way that the ship was on. A way is narrow where the forecast's
ellipse is, and where several ships have kept to one line, both where this one was and where it was due.
On a thinly used one, a turn is no surprise.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from wakecast.alerts.alerts import DEPARTURE
from wakecast.alerts.anomalies.hindsight import earlier, look_back
from wakecast.alerts.anomalies.wording import found, tenths, whole
from wakecast.alerts.scene import Scene
from wakecast.alerts.surroundings import FAR_M, from_routes_m
from wakecast.core.arrays import Floats
from wakecast.tracks.windows import Cases

_LEADS_S = (600.0, 1200.0)
_PASSAGES_OF_A_WAY = 3
_NARROWEST_M = 20.0
_WIDEST_M = 600.0
_SHARE_OF_ELLIPSE = 0.15
_LEAST_OFF_M = 150.0
# Once a ship is clearly off, further metres count half.
_CLEARLY_OFF_M = 1200.0


def departures(scene: Scene, cases: Cases, level: float) -> Iterator[pl.DataFrame]:
    """Ships that could not reach the `level` whatever their forecast are spared one."""
    for lead_s in _LEADS_S:
        yield _since(scene, cases[scene.tracks.moving[cases.row]], lead_s, level)


def _since(scene: Scene, cases: Cases, lead_s: float, level: float) -> pl.DataFrame:
    tracks = scene.tracks
    cases, then = earlier(scene, cases, lead_s)
    unused_m = from_routes_m(scene, tracks.xyz[cases.row], tracks.time_s[then])
    # Most ships are on a well-worn line, and need no closer look.
    off = unused_m >= _LEAST_OFF_M
    cases, then, unused_m = cases[off], then[off], unused_m[off]
    # Without the ship's own passage.
    before_s = tracks.time_s[then] - lead_s
    way_m = _NARROWEST_M + from_routes_m(scene, tracks.xyz[then], before_s, _PASSAGES_OF_A_WAY, _WIDEST_M)
    off = _tapered(unused_m) >= level * way_m
    cases, unused_m, seen = cases[off], unused_m[off], look_back(scene, cases.row[off], then[off])
    way_m = way_m[off] + from_routes_m(scene, seen.due_xyz, before_s[off], _PASSAGES_OF_A_WAY, _WIDEST_M)

    score = _tapered(np.minimum(seen.stray_m, unused_m)) / (way_m + _SHARE_OF_ELLIPSE * seen.across_m)
    reason = pl.format(
        "It is {} km off the route that was forecast {} min ago, and {}{} km from water that ships use.",
        tenths(seen.stray_m / 1000),
        whole(seen.lead_s / 60),
        pl.Series(["", "over "])[(unused_m >= FAR_M).astype(int)],
        tenths(unused_m / 1000),
    )
    return found(scene, DEPARTURE, cases, score, reason)


def _tapered(off_m: Floats) -> Floats:
    return np.minimum(off_m, (off_m + _CLEARLY_OFF_M) / 2)
