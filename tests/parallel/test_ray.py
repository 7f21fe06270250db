"""A real cluster of two nodes on loopback, against one machine."""

import functools
import os
import signal
import time

import polars as pl
import pytest
import ray
import traffic
from polars.testing import assert_frame_equal
from ray.cluster_utils import Cluster

import wakecast
from wakecast.alerts import expected_water, reviewing
from wakecast.arriving import asking
from wakecast.collision.passes import search
from wakecast.core.errors import InputError
from wakecast.parallel.cluster import without_dashboard
from wakecast.parallel.workers import parallel_map
from wakecast.pipeline import deferred, predictor
from wakecast.pipeline.regions import levels
from wakecast.tracks import buckets

JUMPING = traffic.round_the_bend(mmsi=5, begin=100).with_columns(
    pl.col("lon") + pl.when(pl.col("time") > traffic.minute(112)).then(0.1).otherwise(0)
)
TRAFFIC = pl.concat(
    [traffic.fairway(40), JUMPING, traffic.meeting(180.0, origin=(51.0, 4.0))], how="diagonal"
)
BEND = traffic.round_the_bend(mmsi=1).select("lat", "lon").row(-5)


@pytest.fixture(scope="module")
def address():
    node = {"num_cpus": 1, "object_store_memory": 2**27, "node_ip_address": "127.0.0.1"}
    with without_dashboard():
        nodes = Cluster(initialize_head=True, head_node_args=node)
    nodes.add_node(**node)
    ray.init(nodes.address, log_to_driver=False)
    yield nodes.address
    ray.shutdown()
    nodes.shutdown()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(predictor, "_STEPS_PER_BATCH", 6000)
    # Training runs in the workers, which no patch reaches, so here too it must take every case.
    monkeypatch.setattr(levels, "_MAX_CASES", len(TRAFFIC))
    monkeypatch.setattr(buckets, "_ROWS_AT_ONCE", 400)
    monkeypatch.setattr(expected_water, "_FORECASTS_AT_ONCE", 500)
    monkeypatch.setattr(reviewing, "_REPORTS_AT_ONCE", 500)
    monkeypatch.setattr(asking, "_TICKS_PER_BATCH", 500)
    monkeypatch.setattr(search, "_PATHS_PER_BATCH", 200)


def prepared(folder):
    for hours, part in TRAFFIC.group_by(pl.col("time").dt.hour() // 3):
        part.write_csv(folder / f"day {hours[0]}.csv")
    wakecast.prepare(folder / "*.csv", folder / "tracks.parquet", step="30s")
    return pl.read_parquet(folder / "tracks.parquet")


def places_in_files(folder):
    for mmsi in (1, 2):
        traffic.straight(90, knots=0.0, mmsi=mmsi).write_csv(folder / f"ship {mmsi}.csv")
    return wakecast.find_places(folder)


JOBS = {
    "prepare": prepared,
    "fill": lambda _: wakecast.fill(TRAFFIC.filter(pl.col("time").dt.minute() > 20)),
    "predict": lambda _: wakecast.predict(TRAFFIC, every="5m"),
    "encounters": lambda _: wakecast.encounters(TRAFFIC),
    "anomalies": lambda _: wakecast.anomalies(TRAFFIC),
    "arrivals": lambda _: wakecast.arrivals(TRAFFIC, {"Bend": BEND}, at=traffic.minute(200)),
    "locate": lambda _: wakecast.locate(TRAFFIC, at=traffic.minute(60)),
    "passes": lambda _: wakecast.passes(TRAFFIC, ordinary=True),
    "places": places_in_files,
    "compare": lambda _: (
        wakecast.compare(TRAFFIC, ["wake", "routes", "kalman"], horizon="10m", epochs=0).scores
    ),
    "tune": lambda _: wakecast.tune(TRAFFIC, "routes", trials=6, horizon="10m").trials,
}


@pytest.mark.parametrize("job", JOBS)
def test_a_cluster_gives_what_one_machine_does(address, job, tmp_path):
    expected = JOBS[job](tmp_path)
    with wakecast.cluster(address):
        assert_frame_equal(JOBS[job](tmp_path), expected, check_exact=True)
    assert len(expected)


def test_also_when_a_worker_is_killed_midway(address, tmp_path, monkeypatch):
    midway_s = traffic.minute(200).timestamp()
    mark = tmp_path / "killed"

    def dying_once(job, item):
        if item.cutoff_s[0] > midway_s and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return job(item)

    expected = JOBS["predict"](tmp_path)
    monkeypatch.setattr(
        deferred, "parallel_map", lambda job, items: parallel_map(functools.partial(dying_once, job), items)
    )
    with wakecast.cluster(address):
        assert_frame_equal(JOBS["predict"](tmp_path), expected, check_exact=True)
    assert (tmp_path / "killed").exists()


def test_both_nodes_work_at_once(address, tmp_path):
    def meet(_):
        node = ray.get_runtime_context().get_node_id()
        (tmp_path / node).touch()
        deadline_s = time.monotonic() + 90
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline_s:
            time.sleep(0.05)
        return node

    with wakecast.cluster(address):
        assert len(set(parallel_map(meet, range(2)))) == 2


def test_a_workers_error_is_one_line(address, tmp_path):
    TRAFFIC.write_csv(tmp_path / "good.csv")
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    with wakecast.cluster(address), pytest.raises(InputError, match=r"^cannot read .*bad.csv[^\n]*$"):
        wakecast.read(tmp_path)
