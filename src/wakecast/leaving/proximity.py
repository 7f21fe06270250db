"""Finds the points that lie near some places."""

import itertools

import numpy as np
from scipy.spatial import KDTree

from wakecast.core.arrays import Floats, Ints, length

# With fewer, a search for each place is faster than one of a tree of them all.
_MANY_PLACES = 1000


def quick_tree(points: Floats) -> KDTree:
    """A tree that is quick to build, since most are asked only once."""
    return KDTree(points, leafsize=16, balanced_tree=False, compact_nodes=False)


def pairs_within(xyz: Floats, tree: KDTree, radius_m: float) -> tuple[Ints, Ints, Floats]:
    """Each pair of a place and a point of the tree within the radius, with the distance between them."""
    if len(xyz) > _MANY_PLACES:
        pairs = quick_tree(xyz).sparse_distance_matrix(tree, radius_m, output_type="ndarray")
        return pairs["i"], pairs["j"], pairs["v"]
    found = tree.query_ball_point(xyz, radius_m, return_sorted=False)
    place = np.repeat(np.arange(len(xyz)), np.fromiter(map(len, found), np.intp))
    point = np.fromiter(itertools.chain.from_iterable(found), np.intp)
    return place, point, length(tree.data[point] - xyz[place])
