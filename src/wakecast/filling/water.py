"""Where a ship can be: at sea by the bundled coastline, or in water that ships have used."""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, Points
from wakecast.core.geodesy import Frames, to_lat_lon
from wakecast.filling.gaps import END, START, as_pairs
from wakecast.filling.logbook import Logbook
from wakecast.memory.forgetting import least_crowded
from wakecast.memory.merging import merged, to_minutes
from wakecast.memory.passages import Passages, passage_of_each_point
from wakecast.memory.routing import Router, Waterways
from wakecast.memory.used_water import on_used_water
from wakecast.parallel.compiled import compiled, inlined
from wakecast.places.seas import at_sea

# The line between two reports that are further apart may cross land.
_MOST_UNHEARD_S = 420.0
# Land is looked for this far around a cell. Out at sea, a few passages are enough to lead round a cape.
_COAST_CELL_DEG = 0.02
_COAST_CELLS = 2
_OFFSHORE_MINUTES = 100_000
_OFFSHORE_CELL_M = 5000.0

_ENTRIES = 12
_UNUSED_WATER_COST = 4.0
_MOST_SEARCHED_NODES = 100_000
_NONE = -1


@dataclass(frozen=True)
class Water:
    used: Passages
    router: Router

    @classmethod
    def of(cls, memory: Passages, log: Logbook) -> Water:
        is_kept = log.unheard_s <= _MOST_UNHEARD_S
        offshore = np.flatnonzero(is_kept)
        offshore = offshore[~_is_inshore(memory.xyz[offshore])]
        if len(offshore) > _OFFSHORE_MINUTES:
            cell = memory.xyz[offshore] // _OFFSHORE_CELL_M
            passage = passage_of_each_point(memory.bounds)[offshore]
            minutes = np.ones(len(offshore))
            is_kept[offshore] = least_crowded(cell, log.time_s[offshore], passage, minutes, _OFFSHORE_MINUTES)
        used = merged([to_minutes(memory).filter(is_kept)])
        return cls(used, Waterways.of([used]).known_at(np.inf))

    def is_unused(self, frames: Frames, points_m: Points) -> Bools:
        """`points_m` is [gap, ...]."""
        pairs_m = as_pairs(points_m.reshape(len(frames), -1))
        # An unused cell becomes known at infinity.
        any_time_s = np.full(len(frames), np.finfo(float).max)
        return ~on_used_water([self.used], frames, any_time_s, pairs_m).reshape(points_m.shape)

    def is_aground(self, frames: Frames, points_m: Points) -> Bools:
        is_aground = self.is_unused(frames, points_m)
        gap = np.nonzero(is_aground)[0]
        lat, lon = frames[gap].locate(as_pairs(points_m[is_aground])[:, None])
        is_aground[is_aground] = ~at_sea(lat[:, 0], lon[:, 0])
        return is_aground

    def routes(self, end_xyz: Floats, longest_m: Floats) -> tuple[Ints, Ints]:
        """The router's nodes from start to end of each gap, end to end, and their bounds. Some have none."""
        routes: list[Ints] = [np.empty(0, np.int64)] * len(end_xyz)
        count = min(_ENTRIES, len(self.router.xyz))
        if count:
            entry_m, entries = self.router.tree.query(end_xyz, np.arange(count) + 1)
            cost = self.router.cost
            graph = (cost.indptr, cost.indices, cost.data, self.router.xyz)
            routes = [_search(*graph, *ends) for ends in zip(entries, entry_m, longest_m, strict=True)]
        return np.concatenate(routes), np.cumsum([0, *map(len, routes)])


def _is_inshore(xyz: Floats) -> Bools:
    lat, lon = to_lat_lon(xyz.astype(np.float64))
    cells, cell = np.unique(
        np.round(lat / _COAST_CELL_DEG) + 1j * np.round(lon / _COAST_CELL_DEG), False, True
    )
    steps = np.arange(-_COAST_CELLS, _COAST_CELLS + 1)
    around = (cells[:, None] + (steps[:, None] + 1j * steps).ravel()) * _COAST_CELL_DEG
    return ~at_sea(around.real, around.imag + 360).all(axis=1)[cell]


@inlined
def _apart_m(xyz: Floats, node: int, other: int) -> float:
    squared = 0.0
    for axis in range(3):
        squared += (xyz[node, axis] - xyz[other, axis]) ** 2
    return np.sqrt(squared)


@compiled
def _search(
    indptr: Ints, sources: Ints, costs: Floats, xyz: Floats, entries: Ints, entry_m: Floats, longest_m: float
) -> Ints:
    """A* from the end back to the start. `Router.routes` would go through the whole graph for each gap."""
    goal = entries[START, 0]
    next_node = {_NONE: _NONE}
    # The least that a route can cost through a node, the cost and the length so far, the node and its next.
    queue = [(0.0, 0.0, 0.0, _NONE, _NONE)]
    for rank in range(entries.shape[1]):
        node = entries[END, rank]
        cost = _UNUSED_WATER_COST * entry_m[END, rank]
        heapq.heappush(queue, (cost + _apart_m(xyz, node, goal), cost, entry_m[END, rank], node, _NONE))
    best = _NONE
    least = np.inf
    while queue and len(next_node) < _MOST_SEARCHED_NODES:
        bound, cost, run_m, node, following = heapq.heappop(queue)
        if bound >= least:
            break
        if node in next_node or run_m + _apart_m(xyz, node, goal) > longest_m:
            continue
        next_node[node] = following
        for rank in range(entries.shape[1]):
            if entries[START, rank] == node and cost + _UNUSED_WATER_COST * entry_m[START, rank] < least:
                least = cost + _UNUSED_WATER_COST * entry_m[START, rank]
                best = node
        for link in range(indptr[node], indptr[node + 1]):
            source: Any = np.int64(sources[link])
            if source not in next_node:
                total = cost + costs[link]
                further_m = run_m + _apart_m(xyz, node, source)
                heapq.heappush(queue, (total + _apart_m(xyz, source, goal), total, further_m, source, node))
    nodes = [best]
    while nodes[-1] != _NONE:
        nodes.append(next_node[nodes[-1]])
    return np.array(nodes)[:-1]
