"""Routes between any two points, through the water that ships have used.

That water is a graph of cells, with an edge for each step that a passage made from one to the next. A route
prefers busy water and the direction in which it was sailed. It crosses unused water only to save much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from wakecast.core.arrays import Floats, Ints, expand_ranges, length
from wakecast.core.geodesy import EARTH_RADIUS_M
from wakecast.memory.passages import TICK_S, Passages, passage_of_each_point
from wakecast.parallel.compiled import compiled

# Cells are cubes in Earth-centred coordinates, so they have no seam and no pole.
_CELL_M = 200.0
_BITS_PER_AXIS = 20
_LONGEST_LEG_M = 30 * TICK_S
# What a metre costs, where one in the busiest water costs 1.
_LONE_PASSAGE_COST = 1.6
_NEXT_CELL_COST = 2.5
_UNUSED_WATER_COST = 12.0
# A passage the other way makes water this much as busy.
_BACKWARDS_SHARE = 0.1
_NEXT_CELLS = 6
_ENTRIES = 64
_SMOOTHING_CELLS = 1.5


class Route(NamedTuple):
    """Points that are joined by great circles."""

    xyz: Floats
    speed_m_s: Floats  # the usual one at each point; NaN off the used water

    @classmethod
    def through(cls, *points_xyz: Floats) -> Route:
        return cls(np.array(points_xyz), np.full(len(points_xyz), np.nan))

    @property
    def run_m(self) -> Floats:
        """The distance from the start to each point."""
        chord_m = length(np.diff(self.xyz, axis=0))
        arc_m = 2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord_m / (2 * EARTH_RADIUS_M), 1))
        return np.r_[0.0, np.cumsum(arc_m)]

    def at(self, run_m: Floats) -> Floats:
        """The positions at these distances. Past its end, the route keeps to its last great circle."""
        own_m = self.run_m
        leg = np.clip(np.searchsorted(own_m, run_m) - 1, 0, len(own_m) - 2)
        start_xyz = self.xyz[leg]
        leg_xyz = self.xyz[leg + 1] - start_xyz
        ahead = leg_xyz - start_xyz * (start_xyz * leg_xyz).sum(axis=1, keepdims=True) / EARTH_RADIUS_M**2
        ahead /= np.maximum(length(ahead), 1e-9)[:, None]
        angle_rad = (run_m - own_m[leg])[:, None] / EARTH_RADIUS_M
        return np.cos(angle_rad) * start_xyz + np.sin(angle_rad) * EARTH_RADIUS_M * ahead


@dataclass(frozen=True)
class Waterways:
    """A row for each step of a passage from one cell to another. Make it once, and take `known_at`."""

    from_cell: Ints
    to_cell: Ints
    xyz: Floats  # where the step ended
    speed_m_s: Floats
    known_s: Floats
    _last_router: dict[float, Router] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, memories: Sequence[Passages]) -> Waterways:
        parts = zip(*map(_steps, memories), strict=True)
        from_key, to_key, xyz, speed_m_s, known_s = map(np.concatenate, parts)
        _, cell = np.unique(np.r_[from_key, to_key], return_inverse=True)
        return cls(cell[: len(xyz)], cell[len(xyz) :], xyz, speed_m_s, known_s)

    def known_at(self, cutoff_s: float) -> Router:
        """The last answer is kept, as every batch of ships asks for the same cut-off."""
        router = self._last_router.get(cutoff_s) or self._router(cutoff_s)
        self._last_router.clear()
        self._last_router[cutoff_s] = router
        return router

    def _router(self, cutoff_s: float) -> Router:
        is_known = self.known_s <= cutoff_s
        to_cell = self.to_cell[is_known]
        # A node is a cell that a known step ended in.
        visits = np.bincount(to_cell, minlength=self.from_cell.max(initial=0) + 1)
        is_node = visits > 0
        node = np.cumsum(is_node) - 1
        visits = visits[is_node]

        def mean(values: Floats) -> Floats:
            return np.bincount(node[to_cell], values[is_known], len(visits)) / visits

        xyz = np.column_stack([mean(part) for part in self.xyz.T])
        from_cell = self.from_cell[is_known]
        is_edge = is_node[from_cell]
        ends = (node[from_cell[is_edge]], node[to_cell[is_edge]])
        passages = sparse.csr_array((np.ones(is_edge.sum()), ends), shape=(len(xyz), len(xyz)))
        tree = KDTree(xyz, balanced_tree=False, compact_nodes=False)
        return Router(xyz, mean(self.speed_m_s), tree, _costs(passages, tree))


@dataclass(frozen=True)
class Router:
    """The graph as it was known at one cut-off."""

    xyz: Floats
    speed_m_s: Floats
    tree: KDTree
    cost: sparse.csr_array  # [to, from]

    def routes(self, starts_xyz: Floats, ends_xyz: Floats) -> list[Route]:
        """From each start to the best of the ends, by one search. With no used water, each is straight."""
        ends = KDTree(ends_xyz)
        straight_m, nearest_end = ends.query(starts_xyz)
        routes = list(map(Route.through, starts_xyz, ends_xyz[nearest_end], strict=True))
        count = len(self.xyz)
        if not count:
            return routes

        # The search runs backwards from one more node, which every other can reach across unused water.
        last_leg_m, end_of_node = ends.query(self.xyz)
        last_legs = sparse.csr_array(_UNUSED_WATER_COST * last_leg_m[None] + 1)
        graph = sparse.vstack([self.cost, last_legs], format="csr")
        graph.resize((count + 1, count + 1))
        dearest = _UNUSED_WATER_COST * straight_m.max()
        cost_to_go, next_node = dijkstra(graph, indices=count, return_predecessors=True, limit=dearest)

        first_leg_m, entries = self.tree.query(starts_xyz, np.arange(min(_ENTRIES, count)) + 1)
        cost = _UNUSED_WATER_COST * first_leg_m + cost_to_go[entries]
        for row in np.flatnonzero(cost.min(axis=1) < _UNUSED_WATER_COST * straight_m):
            nodes = _walk(next_node, entries[row, cost[row].argmin()])
            routes[row] = self._along(starts_xyz[row], nodes, ends_xyz[end_of_node[nodes[-1]]])
        return routes

    def _along(self, start_xyz: Floats, nodes: Ints, end_xyz: Floats) -> Route:
        xyz = gaussian_filter1d(self.xyz[nodes], _SMOOTHING_CELLS, axis=0, mode="nearest")
        xyz *= (EARTH_RADIUS_M / length(xyz))[:, None]
        speed_m_s = gaussian_filter1d(self.speed_m_s[nodes], _SMOOTHING_CELLS, mode="nearest")
        return Route(np.vstack([start_xyz, xyz, end_xyz]), np.r_[np.nan, speed_m_s, np.nan])


def _steps(memory: Passages) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    """The columns of `Waterways`, with keys for its cells."""
    passage = passage_of_each_point(memory.bounds)
    legs_xyz = np.diff(memory.xyz, axis=0)
    leg_m = length(legs_xyz)
    legs = np.flatnonzero((passage[1:] == passage[:-1]) & memory.moving[1:] & (leg_m < _LONGEST_LEG_M))
    parts = (leg_m[legs] // _CELL_M).astype(np.int64) + 1
    owner, part = expand_ranges(np.zeros(len(legs), np.int64), parts)
    leg = legs[owner]

    def point_xyz(part: Ints) -> Floats:
        share = (part / parts[owner]).astype(np.float32)
        return memory.xyz[leg] + share[:, None] * legs_xyz[leg]

    to_xyz = point_xyz(part + 1)
    from_key = _cell_keys(point_xyz(part))
    to_key = _cell_keys(to_xyz)
    moves = from_key != to_key
    leg = leg[moves]
    return from_key[moves], to_key[moves], to_xyz[moves], leg_m[leg] / TICK_S, memory.known_s[leg + 1]


def _cell_keys(xyz: Floats) -> Ints:
    x, y, z = (xyz // _CELL_M).astype(np.int64).T + 2 ** (_BITS_PER_AXIS - 1)
    return (x << _BITS_PER_AXIS | y) << _BITS_PER_AXIS | z


def _costs(passages: sparse.csr_array, tree: KDTree) -> sparse.csr_array:
    """[to, from], from the counts of passages [from, to]."""
    if not tree.n:
        return passages
    # Each link is held as 1 over its cost per metre, so that the cheaper of two is their maximum.
    sailed = (passages.T + _BACKWARDS_SHARE * passages).tocsr()
    sailed.data = 1 / (1 + (_LONE_PASSAGE_COST - 1) / np.sqrt(sailed.data))

    apart_m, other = tree.query(tree.data, _NEXT_CELLS + 1, distance_upper_bound=2 * _CELL_M)
    node, rank = np.nonzero(np.isfinite(apart_m))
    ease = np.full(len(node), 1 / _NEXT_CELL_COST)
    beside = sparse.csr_array((ease, (node, other[node, rank])), shape=passages.shape)

    links = sailed.maximum(beside).tocoo()
    link_m = length(tree.data[links.row] - tree.data[links.col])
    return sparse.csr_array(((link_m + 1) / links.data, (links.row, links.col)), shape=passages.shape)


@compiled
def _walk(next_node: Ints, first: int) -> Ints:
    """The nodes from `first` on, up to the one that the search began at."""
    nodes = [first]
    while next_node[nodes[-1]] != len(next_node) - 1:
        nodes.append(int(next_node[nodes[-1]]))
    return np.array(nodes)
