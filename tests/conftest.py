import functools

import pytest
import traffic
from hypothesis import settings

import wakecast

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fairway():
    return traffic.fairway()


@pytest.fixture(scope="session")
def trained(fairway):
    """Each model by name, trained once on the first ten hours of the fairway."""
    return functools.cache(lambda name: wakecast.train(fairway, name, horizon="10m", history="10m", epochs=3))


@pytest.fixture(scope="session")
def later():
    """The fairway from minute 1000 to about 1130, with other ships."""
    return traffic.fairway(10, first=100)
