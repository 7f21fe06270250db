"""Looking back at an earlier moment of a live watch."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from serving import Simulation
from traffic import meeting, minute, straight

from wakecast.core.errors import SettingError
from wakecast.live.engine import look_back, recording
from wakecast.live.engine.look_back import BusyError, LookBack
from wakecast.live.engine.recording import Recording
from wakecast.live.machine_clock import MachineClock
from wakecast.live.sinks.recorder import Recorder

TRAFFIC = pl.concat([meeting(180.0, until=18), straight(5, mmsi=3, begin=195)]).with_columns(
    name=pl.format("=SHIP {}", "mmsi")
)


def at(moment):
    return minute(moment).timestamp()


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(look_back, "_REST_FACTOR", 0.0)


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    """At minute 200. It has kept what it showed at minute 18, which is no longer in its memory."""
    watch = Simulation(tmp_path_factory.mktemp("watch"), second=0, feeds=1)
    watch.run(18 * 60, (0, TRAFFIC, 0, 0), step_s=18 * 60)
    watch.shown_then = watch.service.monitor.snapshot.prediction
    watch.run(200 * 60, (0, TRAFFIC, 0, 0), step_s=182 * 60)
    yield watch
    watch.service.close()


def test_the_past_is_what_the_watch_showed_then_and_looking_changes_nothing(watch):
    service = watch.service
    folder = service.monitor.store.folder.parent

    def state():
        files = {
            path: path.read_bytes() for path in folder.rglob("*") if path.suffix in (".csv", ".sqlite-wal")
        }
        return (
            files,
            service.monitor.log.book.revision,
            service.monitor.log.outbox.ids(),
            service.monitor.snapshot,
        )

    before = state()
    past = service.look_back.snapshot(at(18)).prediction
    assert past.ships["name"].to_list() == ["=SHIP 1", "=SHIP 2"]
    columns = ["time", "lat", "lon"]
    assert_frame_equal(past.steps[columns], watch.shown_then.steps[columns], rel_tol=0, abs_tol=1e-4)
    assert [alert.kind for alert in service.look_back.alerts(at(18))] == ["encounter"]
    assert service.look_back.alerts(at(2)) == []
    assert state() == before


def test_without_a_recording_it_reaches_as_far_as_the_memory(watch):
    in_memory = LookBack(watch.service.monitor, None)
    assert in_memory.snapshot(at(198)).prediction.ships["time"].to_list() == [minute(198)]
    with pytest.raises(SettingError, match="--record keeps more"):
        in_memory.snapshot(at(18))
    with pytest.raises(SettingError, match="to 2024-03-01 03:20:00 UTC"):
        watch.service.look_back.snapshot(at(201))


def test_few_moments_are_kept_and_few_requests_wait(watch, monkeypatch):
    past = LookBack(watch.service.monitor, None)
    first = past.snapshot(at(196))
    assert past.snapshot(at(196)) is first
    past.snapshot(at(197))
    past.snapshot(at(198))
    assert past.snapshot(at(196)) is not first
    monkeypatch.setattr(look_back, "MAX_WAITING", 0)
    with pytest.raises(BusyError):
        LookBack(watch.service.monitor, None).snapshot(at(196))


def test_a_long_recording_is_searched_and_read_within_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(recording, "_SAMPLE_BYTES", 1000)
    recorder = Recorder(tmp_path, MachineClock())
    recorder.record(straight(2 * 24 * 60 - 1))
    recorder.close()
    with (tmp_path / "2024-03-02.csv").open("a") as file:
        file.write("not,a,report\n1,2024-03-02T23:59:59Z,50.0,4")
    (tmp_path / "2024-02-01.csv").write_text("another,program\n1,2\n")
    recorded = Recording(tmp_path)

    def times(start, end):
        blocks = list(recorded.reports(at(start), at(end)))
        return pl.concat(blocks)["time"].sort().to_list(), len(blocks)

    assert recorded.span_s() == (at(0), at(2879))
    across_midnight, blocks = times(1400, 1480)
    assert across_midnight == straight(1480).filter(pl.col("time") >= minute(1400))["time"].to_list()
    assert blocks < 0.1 * sum(path.stat().st_size for path in tmp_path.iterdir()) / 2000
    assert times(2870, 2880)[0][-1] == minute(2879)

    monkeypatch.setattr(recording, "MAX_READ_BYTES", 6000)
    newest, blocks = times(0, 1000)
    assert (newest[-1], blocks) == (minute(1000), 3)
