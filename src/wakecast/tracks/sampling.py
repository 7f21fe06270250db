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
        # The reports on either side of the time in hand. `far` walks from the row towards its end.
        near = rows[case]
        far = rows[case]
        direction = 1 if ends[case] > near else -1
        for index in range(len(offsets_s)):
            at_s = time_s[rows[case]] + offsets_s[index]
            while far != ends[case] and (at_s - time_s[far]) * direction > 0:
                near = far
                far += direction
            share = 0.0 if near == far else min((at_s - time_s[near]) / (time_s[far] - time_s[near]), 1.0)
            on_first_axis = 0.0
            on_second_axis = 0.0
            for part in range(values.shape[1]):
                value = values[near, part] + share * (values[far, part] - values[near, part])
                from_origin = value - origins[case, part]
                on_first_axis += from_origin * axes[case, 0, part]
                on_second_axis += from_origin * axes[case, 1, part]
            result[case, index, 0] = on_first_axis
            result[case, index, 1] = on_second_axis
    return result


@compiled
def step_back(time_s: Floats, rows: Ints, first: Ints, until_s: Floats) -> tuple[Ints, Floats]:
    """From each row back to a time, or to its `first`: the row reached, and the longest gap on the way."""
    reached = np.empty(len(rows), np.int64)
    longest_s = np.empty(len(rows))
    for case in range(len(rows)):
        row = rows[case]
        longest_s[case] = 0.0
        while row > first[case] and time_s[row] > until_s[case]:
            longest_s[case] = max(longest_s[case], time_s[row] - time_s[row - 1])
            row -= 1
        reached[case] = row
    return reached, longest_s


@compiled
def first_at_or_after(time_s: Floats, rows: Ints, last: Ints, due_s: Floats) -> Floats:
    """For rising times [row, time], that of the first report from each on. It is infinite past `last`."""
    found_s = np.empty(due_s.shape)
    for case in range(len(rows)):
        row = rows[case]
        for index in range(due_s.shape[1]):
            while row < last[case] and time_s[row] < due_s[case, index]:
                row += 1
            found_s[case, index] = time_s[row] if time_s[row] >= due_s[case, index] else np.inf
    return found_s
