import numpy as np

from wakecast.parallel.bisection import first_at_least
from wakecast.parallel.compiled import compiled, inlined


@inlined
def scaled(value, factor):
    return value * factor


@compiled
def scale_by_constants(value):
    return scaled(value, 2) + scaled(value, 3)


@compiled
def search(rising, value, start, stop):
    return first_at_least(rising, value, start, stop)


def test_a_helper_is_compiled_once_whatever_constants_it_gets():
    assert scale_by_constants(1.5) == 7.5
    # None, if the caller came from the cache.
    assert len(scaled.signatures) <= 1


def test_bisection_agrees_with_numpy_on_ties_ends_and_empty_spans():
    rising = np.array([1.0, 2.0, 2.0, 2.0, 5.0, np.inf])
    for start, stop in [(0, 6), (2, 5), (3, 3)]:
        for value in [-np.inf, 1.0, 2.0, 3.0, 5.0, 9.0, np.inf]:
            assert search(rising, value, start, stop) == start + np.searchsorted(rising[start:stop], value)
