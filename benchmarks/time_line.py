"""What a seek and a look back cost, and how much looking back slows the watch.

The first four hours of a file are written as a recording. A replay then goes to their end and plays on, while
another thread steps through the recording as fast as it may.
"""

import argparse
import datetime as dt
import resource
import statistics
import tempfile
import threading
import time
from pathlib import Path

import polars as pl

import wakecast
from wakecast.live.engine.look_back import LookBack
from wakecast.live.engine.recording import Recording
from wakecast.live.engine.service import TICK_S, Service
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sinks.recorder import Recorder

SPAN = dt.timedelta(hours=4)
TICKS = 6


def median_tick_s(service: Service) -> float:
    took_s = []
    for _ in range(TICKS):
        service.tick()
        took_s.append(service.tick_took_s)
        time.sleep(max(TICK_S - service.tick_took_s, 0))
    return statistics.median(took_s)


def median_tick_while_looking_s(service: Service, look_back: LookBack, moment_s: float) -> float:
    stop = threading.Event()

    def step_back() -> None:
        earlier_s = moment_s
        while not stop.is_set():
            earlier_s -= 60
            look_back.snapshot(earlier_s)

    thread = threading.Thread(target=step_back)
    thread.start()
    tick_s = median_tick_s(service)
    stop.set()
    thread.join()
    return tick_s


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(reports: pl.DataFrame, folder: Path) -> None:
    Recorder(folder, MachineClock()).record(reports)
    service = make_service(replay=reports)
    assert service.replay is not None
    service.tick()
    end_s = reports["time"].dt.epoch("s")[-1] - 120

    started_s = time.process_time()
    service.replay.control(time_s=end_s)
    service.tick()
    print(f"Seek: {time.process_time() - started_s:.1f} CPU-s, {service.status()['ships']:,} ships")
    print(f"Tick: {median_tick_s(service):.2f} s; peak memory {peak_mb():,.0f} MB")

    look_back = LookBack(service.monitor, Recording(folder))
    moment_s = end_s - 7200
    started_s = time.process_time()
    look_back.snapshot(moment_s)
    print(f"Look back: {time.process_time() - started_s:.1f} CPU-s")
    tick_s = median_tick_while_looking_s(service, look_back, moment_s)
    print(f"Tick while looking back: {tick_s:.2f} s; peak memory {peak_mb():,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    reports = wakecast.read(parser.parse_args().file)
    reports = reports.filter(pl.col("time") < pl.min("time") + SPAN).sort("time")
    with tempfile.TemporaryDirectory() as folder:
        measure(reports, Path(folder))


if __name__ == "__main__":
    main()
