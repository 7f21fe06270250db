"""Where a ship sails if its forecast is off by a given error. Samples and collision risk both use this.

A ship that is late is behind on its route, and not off to one side of a bend. So an error along the path
moves the ship along the path, and only the error across takes it off. Measured in ellipses, an error keeps
its size for the whole way.
"""

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.core.forecast import COVERAGE
from wakecast.parallel.compiled import inlined

_SHORTEST_LEG_M = 0.01  # a shorter leg keeps the direction of the one before

# The columns that describe each point of a path, in the ship's frame.
_AHEAD_M = 0
_STARBOARD_M = 1
_DIRECTION_AHEAD = 2
_DIRECTION_STARBOARD = 3
RUN_M = 4  # the distance sailed
ALONG_M = 5  # the half-width of the ellipse along the path
ACROSS_M = 6  # its half-width across the path, through its centre
_SKEW_M = 7  # how far to starboard of the path its foremost point lies
COLUMNS = 8


def error_radius(share_outside: Floats, degrees_of_freedom: float) -> Floats:
    """The radius, in ellipses, outside which this share of errors falls if they follow Student's t."""
    exponent = -2 / degrees_of_freedom
    return np.sqrt((share_outside**exponent - 1) / ((1 - COVERAGE) ** exponent - 1))


@inlined
def describe_points(path_m: Floats, spread_m: Floats, points: Floats) -> None:
    """Fill `points` [1 + step, column]. The first is the last report, where the ship heads straight ahead."""
    points[0, _DIRECTION_AHEAD] = 1
    for step in range(len(path_m)):
        before = points[step]
        point = points[step + 1]
        point[_AHEAD_M], point[_STARBOARD_M] = path_m[step]
        leg_ahead_m = point[_AHEAD_M] - before[_AHEAD_M]
        leg_starboard_m = point[_STARBOARD_M] - before[_STARBOARD_M]
        leg_m = np.hypot(leg_ahead_m, leg_starboard_m)
        if leg_m > _SHORTEST_LEG_M:
            ahead = leg_ahead_m / leg_m
            starboard = leg_starboard_m / leg_m
        else:
            ahead = before[_DIRECTION_AHEAD]
            starboard = before[_DIRECTION_STARBOARD]
        point[_DIRECTION_AHEAD] = ahead
        point[_DIRECTION_STARBOARD] = starboard
        point[RUN_M] = before[RUN_M] + leg_m

        # The ellipse is the unit circle times the matrix [[a, b], [c, d]]. Its area gives the width across.
        a, b = spread_m[step, 0]
        c, d = spread_m[step, 1]
        first_along_m = ahead * a + starboard * c
        second_along_m = ahead * b + starboard * d
        joint_m2 = first_along_m * (ahead * c - starboard * a) + second_along_m * (ahead * d - starboard * b)
        point[ALONG_M] = np.hypot(first_along_m, second_along_m)
        point[ACROSS_M] = abs(a * d - b * c) / point[ALONG_M]
        point[_SKEW_M] = joint_m2 / point[ALONG_M]


@inlined
def sail(points: Floats, moments: Floats, error: Floats, path_m: Floats) -> None:
    """Fill `path_m` [moment, 2] for one error (along, across). The ship never sails backwards.

    `moments` has the columns of `points`, of which it needs the distance sailed and the ellipse.
    """
    error_along, error_across = error
    run_m = 0.0
    leg = 1
    for moment in range(len(moments)):
        run_m = max(run_m, moments[moment, RUN_M] + error_along * moments[moment, ALONG_M])
        while leg < len(points) - 1 and points[leg, RUN_M] < run_m:
            leg += 1
        short_m = points[leg, RUN_M] - run_m
        aside_m = error_across * moments[moment, ACROSS_M] + error_along * moments[moment, _SKEW_M]
        ahead = points[leg, _DIRECTION_AHEAD]
        starboard = points[leg, _DIRECTION_STARBOARD]
        path_m[moment, 0] = points[leg, _AHEAD_M] - short_m * ahead - aside_m * starboard
        path_m[moment, 1] = points[leg, _STARBOARD_M] - short_m * starboard + aside_m * ahead
