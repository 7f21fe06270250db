"""Draws paths for any number of ships in bounded memory, and keeps them off a user's land."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from wakecast.core.arrays import Floats, batches
from wakecast.core.history import History
from wakecast.pipeline.fleet_paths import FleetPaths
from wakecast.pipeline.regions.coasting import coast
from wakecast.pipeline.regions.land import Land
from wakecast.pipeline.regions.shore import Shore
from wakecast.tracks.windows import Cases

if TYPE_CHECKING:
    from wakecast.pipeline.predictor import Predictor

_POSITIONS_PER_BATCH = 2_000_000
_MAX_CASES_PER_BATCH = 1000
# With land, this many times as many paths are drawn, to replace those that it blocks.
_DRAWS_PER_KEPT_PATH = 3
_MIN_SPARE_PATHS = 30
# A longer straight leg would cut across the bends of a river.
_LONGEST_LEG_S = 60.0


@dataclass(frozen=True)
class Drawn:
    """The paths of one batch of cases."""

    rows: slice
    fleet: FleetPaths
    paths_m: Floats  # [case, count, lead, 2]
    shores: list[Shore | None]

    @property
    def history(self) -> History:
        return self.fleet.history


def draw_batches(
    predictor: Predictor, cases: Cases, count: int, leads_s: Floats, seed: int, land: Land | None = None
) -> Iterator[Drawn]:
    drawn_count = count
    drawn_leads_s = leads_s
    if land is not None:
        # Paths are checked to the horizon, so that they are the same whichever leads are asked for.
        timing = predictor.model.timing
        drawn_count = _DRAWS_PER_KEPT_PATH * count + _MIN_SPARE_PATHS
        drawn_leads_s = np.union1d(timing.leads_s, np.arange(0, timing.horizon_s, _LONGEST_LEG_S)[1:])
    size = int(np.clip(_POSITIONS_PER_BATCH // (drawn_count * len(drawn_leads_s)), 1, _MAX_CASES_PER_BATCH))

    for rows in batches(len(cases), size):
        fleet = predictor.paths(cases[rows])
        paths_m = fleet.draw(drawn_count, drawn_leads_s, seed)
        shores: list[Shore | None] = [None] * len(paths_m)
        if land is not None:
            for case, own_m in enumerate(paths_m):
                shore = Shore.near(land, fleet.history.frames[case : case + 1], own_m)
                shores[case] = shore
                if shore is not None:
                    own_m[:count] = _afloat(shore, own_m, count)
            paths_m = paths_m[:, :count, np.searchsorted(drawn_leads_s, leads_s)]
        yield Drawn(rows, fleet, paths_m, shores)


def _afloat(shore: Shore, paths_m: Floats, count: int) -> Floats:
    """The first paths that the land does not block. If those are too few, the rest end at the shore."""
    afloat_m, is_blocked = coast(shore.edges, paths_m, enough=count)
    kept = np.argsort(is_blocked, kind="stable")[:count]
    return afloat_m[np.sort(kept)]
