import functools
import gc
import os
import shutil

import pytest
import traffic
from hypothesis import settings
from playwright.sync_api import sync_playwright

import wakecast
from wakecast.evaluation import distribution_scores
from wakecast.forecasters.papers.shared.settings import SequenceSettings
from wakecast.forecasters.registry import kind_of
from wakecast.parallel.cluster import PRIVATE
from wakecast.pipeline.regions import levels

os.environ |= PRIVATE

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Otherwise the garbage collector keeps searching through all that PyTorch and the tests imported.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def few_regions():
    """Fitting regions would take most of the time of each training and evaluation."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "_MAX_CASES", 40)
        patch.setattr(distribution_scores, "MAX_UNDER_WAY_CASES", 40)
        yield


@pytest.fixture(scope="session")
def fairway():
    return traffic.fairway()


@pytest.fixture(scope="session")
def trained(fairway):
    """Each model by name, trained once on the first ten hours of the fairway."""
    own = {"traisformer": {"stride_s": 300, "width": 32, "layers": 1, "bins": 96, "learning_rate": 0.01}}

    @functools.cache
    def train(name):
        settings = own.get(name, {})
        if issubclass(kind_of(name).Settings, SequenceSettings) and name not in own:
            settings = {"batch_size": 32, "epoch_batches": 25}
        return wakecast.train(fairway, name, horizon="10m", history="10m", epochs=3, **settings)

    return train


@pytest.fixture(scope="session")
def later():
    """The fairway from minute 1000 to about 1130, with other ships."""
    return traffic.fairway(10, first=100)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
