"""Weighs the paths that run with the most central one. A mean of all would run between two routes."""

import numpy as np

from wakecast.core.arrays import Bools, Floats, Ints, length


def central_bundle(
    paths_m: Floats, probability: Floats, may_be_central: Bools, width_share: float
) -> tuple[Ints, Floats]:
    """Each case's medoid among its paths [case, path, node, 2], and each path's closeness to it, up to 1.

    The closeness is a Gaussian. Its width is `width_share` of the mean distance from the medoid.
    """
    apart_m = length(paths_m[:, :, None] - paths_m[:, None]).mean(axis=-1)
    mean_apart_m = np.einsum("cvw,cw->cv", apart_m, probability)
    central = np.where(may_be_central, mean_apart_m, np.inf).argmin(axis=1)
    case = np.arange(len(central))
    width_m = width_share * mean_apart_m[case, central, None] + 1
    return central, np.exp(-((apart_m[case, central] / width_m) ** 2))
