"""The guard against Ray's dashboard. Ray is never started here: `ray.init` is replaced in every test."""

import contextlib
import os
import sys

import pytest
import ray
from ray._private.node import Node

import wakecast
from wakecast.parallel.cluster import PRIVATE


@pytest.fixture(autouse=True)
def starts(monkeypatch):
    """For each call of `ray.init`, the method that would have started the dashboard."""
    methods = []

    def init(*_args, **_options):
        methods.append(getattr(Node, "start_api_server", None))
        return contextlib.nullcontext()

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    return methods


def test_the_dashboard_is_off_while_ray_starts_and_ray_is_then_left_as_it_was(starts):
    original = Node.start_api_server
    with wakecast.cluster("local"):
        assert Node.start_api_server is original
    assert [method.__module__ for method in starts] == ["wakecast.parallel.cluster"]


CHANGES_TO_RAY = {
    "method renamed": lambda patch: patch.delattr(Node, "start_api_server"),
    "caller renamed": lambda patch: patch.delattr(Node, "start_head_processes"),
    "method unused": lambda patch: patch.setattr(Node, "start_head_processes", lambda node: None),
    "module moved": lambda patch: patch.setitem(sys.modules, "ray._private.node", None),
}


@pytest.mark.parametrize("change", CHANGES_TO_RAY)
def test_ray_is_not_started_if_its_dashboard_cannot_be_turned_off(change, starts, monkeypatch):
    CHANGES_TO_RAY[change](monkeypatch)
    with pytest.raises(wakecast.SettingError, match="turn off the dashboard"), wakecast.cluster("local"):
        pass
    assert starts == []


def test_the_environment_is_restored(monkeypatch):
    was_set, was_unset = PRIVATE
    monkeypatch.setenv(was_set, "mine")
    monkeypatch.delenv(was_unset)
    with wakecast.cluster("local"):
        assert PRIVATE.items() <= os.environ.items()
    assert os.environ[was_set] == "mine"
    assert was_unset not in os.environ
