"""Reads tracks between their reports."""

import numpy as np

from wakecast.core.arrays import Floats, Ints
from wakecast.parallel.compiled import compiled


@compiled
def sample(
    time_s: Floats, values: Floats, rows: Ints, ends: Ints, offsets_s: Floats, origins: Floats, axes: Floats
) -> Floats:
    """Interpolate `values` at each offset from each row's time, and project them: [row, offset, 2].

    Only the reports from a row to its end are read, so an end before the row gives a past that cannot
    know the future. Offsets must lead away from the row in order. Beyond the end, its value is held.
    """
    result = np.empty((len(rows), len(offsets_s), 2), np.float32)
    for case in range(len(rows)):
        near = far = rows[case]
        direction = 1 if ends[case] > near else -1
        for index in range(len(offsets_s)):
            at_s = time_s[rows[case]] + offsets_s[index]
            while far != ends[case] and (at_s - time_s[far]) * direction > 0:
                near, far = far, far + direction
            share = 0.0 if near == far else min((at_s - time_s[near]) / (time_s[far] - time_s[near]), 1.0)
            first = second = 0.0
            for part in range(values.shape[1]):
                value = (
                    values[near, part]
                    + share * (values[far, part] - values[near, part])
                    - origins[case, part]
                )
                first += value * axes[case, 0, part]
                second += value * axes[case, 1, part]
            result[case, index, 0], result[case, index, 1] = first, second
    return result


@compiled
def step_back(time_s: Floats, rows: Ints, first: Ints, until_s: Floats) -> tuple[Ints, Floats]:
    """From each row back to a time, or to its `first`: the row reached, and the longest gap on the way."""
    reached, longest_s = rows.copy(), np.zeros(len(rows))
    for case in range(len(rows)):
        while reached[case] > first[case] and time_s[reached[case]] > until_s[case]:
            longest_s[case] = max(longest_s[case], time_s[reached[case]] - time_s[reached[case] - 1])
            reached[case] -= 1
    return reached, longest_s
