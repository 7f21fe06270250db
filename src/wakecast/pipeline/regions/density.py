"""A smooth density for drawn positions: a mixture of kernels, each with its own size and direction.

Kernels are long and thin in a channel, tiny at a berth, and wide where positions are few. They are fitted by
expectation-maximisation, and split in two for as long as that pays. Each is a Student's t, so that a far
outlier does not widen it.
"""

import numpy as np

from wakecast.core.arrays import Floats
from wakecast.parallel.compiled import compiled, compiled_sums, inlined

# The columns of an array of kernels: the share of the positions, the centre, and the scale matrix.
SHARE, X, Y, XX, XY, YY = range(6)
# A kernel is `peak * closeness ** POWER`, where closeness is `1 / (1 + distance ** 2 / DEGREES_OF_FREEDOM)`.
POWER = 8
DEGREES_OF_FREEDOM = 2 * POWER - 2

_KERNEL_COUNTS = (3, 6, 12, 20, 32)
_STEPS_PER_SPLIT = 14
_MIN_POSITIONS_TO_SPLIT = 40
_MIN_POSITIONS = 8
# What a kernel must add to the log-likelihood to be worth having. It is low, as paths are drawn evenly.
_KERNEL_COST = 3.0
_MIN_VARIANCE_M2 = 1.0
# Each half of a split kernel starts this many standard deviations from the centre.
_SPLIT_OFFSET = 0.8
# The kernel that takes the strays starts with this share, and this many times the variance of the rest.
_STRAY_SHARE = 0.1
_STRAY_VARIANCE = 4.0
# Single precision is slow below its smallest normal number. These keep every product above it.
_MIN_CLOSENESS = np.float32(0.01)
MIN_DENSITY = np.float32(1e-20)


def fit_kernels(x_m: Floats, y_m: Floats) -> Floats:
    """The kernels, as [kernel, column], for positions in single precision."""
    kernels = _first_kernels(x_m, y_m)
    best = kernels
    best_score = -np.inf
    for count in _KERNEL_COUNTS:
        kernels = _split(kernels, count, len(x_m))
        for _ in range(_STEPS_PER_SPLIT):
            kernels = _refitted(kernels, x_m, y_m)
        score = np.log(density_at(kernels, x_m, y_m)).sum() - _KERNEL_COST * len(kernels)
        if score > best_score:
            best = kernels
            best_score = score
    return best


@compiled_sums
def density_at(kernels: Floats, x_m: Floats, y_m: Floats) -> Floats:
    """The density at each position, per square metre."""
    density = np.full(len(x_m), MIN_DENSITY, np.float32)
    for kernel in kernels:
        shape = _shape(kernel)
        for point in range(len(x_m)):
            _, height = _evaluate(shape, x_m[point], y_m[point])
            density[point] += height
    return density


def _first_kernels(x_m: Floats, y_m: Floats) -> Floats:
    variance_m2 = x_m.var() + y_m.var() + _MIN_VARIANCE_M2
    stray_m2 = _STRAY_VARIANCE * variance_m2
    main = [1 - _STRAY_SHARE, x_m.mean(), y_m.mean(), variance_m2, 0, variance_m2]
    strays = [_STRAY_SHARE, x_m.mean(), y_m.mean(), stray_m2, 0, stray_m2]
    kernels: Floats = np.array([main, strays], np.float64)
    for _ in range(_STEPS_PER_SPLIT):
        kernels = _refitted(kernels, x_m, y_m)
    return kernels


@compiled
def _split(kernels: Floats, count: int, position_count: int) -> Floats:
    """Halve the longest and fullest kernels across their length, until there are `count`."""
    result = np.zeros((count, kernels.shape[1]))
    priority = np.zeros(count)
    used = len(kernels)
    for number in range(used):
        for column in range(kernels.shape[1]):
            result[number, column] = kernels[number, column]
        share = kernels[number, SHARE]
        if share * position_count >= _MIN_POSITIONS_TO_SPLIT:
            priority[number] = share * (kernels[number, XX] + kernels[number, YY]) ** 0.25
    while used < count and priority.max() > 0:
        chosen = priority.argmax()
        priority[chosen] = 0
        _halve(result[chosen], result[used])
        used += 1
    return result[:used]


@inlined
def _halve(kernel: Floats, other_half: Floats) -> None:
    half_difference_m2 = (kernel[XX] - kernel[YY]) / 2
    major_m2 = (kernel[XX] + kernel[YY]) / 2 + np.hypot(half_difference_m2, kernel[XY])
    angle = np.arctan2(kernel[XY], half_difference_m2) / 2
    x_m = _SPLIT_OFFSET * np.sqrt(major_m2) * np.cos(angle)
    y_m = _SPLIT_OFFSET * np.sqrt(major_m2) * np.sin(angle)
    kernel[SHARE] /= 2
    kernel[XX] -= x_m * x_m
    kernel[XY] -= x_m * y_m
    kernel[YY] -= y_m * y_m
    for column in range(len(kernel)):
        other_half[column] = kernel[column]
    kernel[X] += x_m
    kernel[Y] += y_m
    other_half[X] -= x_m
    other_half[Y] -= y_m


@compiled_sums
def _refitted(kernels: Floats, x_m: Floats, y_m: Floats) -> Floats:
    """One step of expectation-maximisation. A kernel that is left with too few positions is dropped."""
    inverse_density = density_at(kernels, x_m, y_m)
    for point in range(len(x_m)):
        inverse_density[point] = np.float32(1) / inverse_density[point]

    result = np.empty_like(kernels)
    used = 0
    for kernel in kernels:
        shape = _shape(kernel)
        centre_x_m = np.float32(kernel[X])
        centre_y_m = np.float32(kernel[Y])
        count = total = sum_x = sum_y = sum_xx = sum_xy = sum_yy = np.float32(0)
        for point in range(len(x_m)):
            closeness, height = _evaluate(shape, x_m[point], y_m[point])
            membership = height * inverse_density[point]
            weight = membership * closeness
            dx_m = x_m[point] - centre_x_m
            dy_m = y_m[point] - centre_y_m
            count += membership
            total += weight
            sum_x += weight * dx_m
            sum_y += weight * dy_m
            sum_xx += weight * dx_m * dx_m
            sum_xy += weight * dx_m * dy_m
            sum_yy += weight * dy_m * dy_m
        if count < _MIN_POSITIONS:
            continue
        shift_x_m = np.float64(sum_x / total)
        shift_y_m = np.float64(sum_y / total)
        # Rounding must not make a long thin kernel's width negative.
        floor_m2 = _MIN_VARIANCE_M2 + 1e-6 * (sum_xx + sum_yy) / total
        result[used, SHARE] = count / len(x_m)
        result[used, X] = centre_x_m + shift_x_m
        result[used, Y] = centre_y_m + shift_y_m
        result[used, XX] = sum_xx / total - shift_x_m * shift_x_m + floor_m2
        result[used, XY] = sum_xy / total - shift_x_m * shift_y_m
        result[used, YY] = sum_yy / total - shift_y_m * shift_y_m + floor_m2
        used += 1
    return result[:used]


@inlined
def _shape(kernel: Floats) -> tuple[np.float32, ...]:
    """The peak, the centre, and the inverse of the scale matrix's Cholesky factor."""
    slope = kernel[XY] / kernel[XX]
    across_m2 = kernel[YY] - slope * kernel[XY]
    return (
        np.float32(kernel[SHARE] / (2 * np.pi * np.sqrt(kernel[XX] * across_m2))),
        np.float32(kernel[X]),
        np.float32(kernel[Y]),
        np.float32(slope),
        np.float32(1 / (DEGREES_OF_FREEDOM * kernel[XX])),
        np.float32(1 / (DEGREES_OF_FREEDOM * across_m2)),
    )


@inlined
def _evaluate(shape: tuple[np.float32, ...], x_m: np.float32, y_m: np.float32) -> tuple[np.float32, ...]:
    """A position's closeness to a kernel, and the kernel's height there."""
    peak, centre_x_m, centre_y_m, slope, along_scale, across_scale = shape
    along_m = x_m - centre_x_m
    across_m = y_m - centre_y_m - slope * along_m
    one = np.float32(1)
    closeness = one / (one + along_scale * along_m * along_m + across_scale * across_m * across_m)
    closeness = closeness if closeness > _MIN_CLOSENESS else np.float32(0)
    squared = closeness * closeness
    fourth_power = squared * squared
    return closeness, peak * fourth_power * fourth_power
