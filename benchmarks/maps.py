"""Pan a map of many ships and pick some, in Chromium, on a saved page and on the live page.

    python benchmarks/maps.py --ships 10000

Times run from the click to the frame that shows the answer. On a busy machine, read the CPU times.
"""

import argparse
import shutil
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import uvicorn
from circling import Fleet
from playwright.sync_api import Page, sync_playwright

import wakecast
from wakecast.live.http.app import make_app
from wakecast.live.http.guard import Access
from wakecast.live.serving import make_service

NOW_S = 1_700_000_000
REPORT_TIMES_S = range(NOW_S - 360, NOW_S + 300, 60)
ACROSS_KM = 200
WINDOW = {"width": 1280, "height": 800}
PATIENCE_MS = 180_000
DRAGS = 4
STEPS_PER_DRAG = 15
DRAG_PX = 150
PICKS = 5

RECORD_FRAMES = """() => {
    window.frames_ms = [];
    const record = (time) => frames_ms.push(time) && (window.frame = requestAnimationFrame(record));
    requestAnimationFrame(record);
}"""
# `answers` gets the time of the first frame after each selector has shown a new ship's MMSI.
TIME_ANSWERS = """(selectors) => {
    const mmsiIn = (selector) => document.querySelector(selector)?.textContent.match(/\\d{9}/)?.[0];
    window.answers = selectors.map(() => null);
    addEventListener("pointerup", ({ timeStamp }) => selectors.forEach((selector, index) => {
        const before = mmsiIn(selector);
        const look = () => {
            if (mmsiIn(selector) && mmsiIn(selector) !== before) {
                setTimeout(() => (answers[index] = performance.now() - timeStamp));
            } else {
                requestAnimationFrame(look);
            }
        };
        requestAnimationFrame(look);
    }), { once: true, capture: true });
}"""


class PageCpu:
    """The CPU time of the page's main thread."""

    def __init__(self, page: Page) -> None:
        self._session = page.context.new_cdp_session(page)
        self._session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def ms(self) -> float:
        metrics = self._session.send("Performance.getMetrics")["metrics"]
        return next(1000 * metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def made_up_reports(ship_count: int, folder: Path) -> pl.DataFrame:
    fleet = Fleet(ship_count, ACROSS_KM)
    ships = np.arange(ship_count)
    path = folder / "fleet.nmea"
    path.write_bytes(b"".join(fleet.sentences(ships, np.full(ship_count, at_s)) for at_s in REPORT_TIMES_S))
    return wakecast.read(path)


@contextmanager
def replayed(reports: pl.DataFrame) -> Iterator[str]:
    """The address of a watch that replays the reports at their own speed."""
    service = make_service(replay=reports)
    service.replay.now_s = NOW_S
    service.replay.control(speed=1)
    app = make_app(service, Access.of("127.0.0.1", None))
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            service.stop.set()
            server.should_exit = True
            thread.join()


def middle_of_map(page: Page) -> tuple[float, float]:
    box = page.locator("#map").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def time_panning(page: Page, cpu: PageCpu) -> None:
    x, y = middle_of_map(page)
    page.evaluate(RECORD_FRAMES)
    began_ms = cpu.ms()
    for drag in range(DRAGS):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + DRAG_PX * (-1) ** drag, y, steps=STEPS_PER_DRAG)
        page.mouse.up()
    cpu_ms = cpu.ms() - began_ms
    frames_ms = np.diff(page.evaluate("cancelAnimationFrame(frame), frames_ms"))
    median_ms, slow_ms = np.quantile(frames_ms, [0.5, 0.95])
    print(
        f"  pan: a frame takes {median_ms:.0f} ms, 95% within {slow_ms:.0f} ms; "
        f"the page's CPU {cpu_ms / (DRAGS * STEPS_PER_DRAG):.1f} ms a move"
    )


def time_picks(page: Page, cpu: PageCpu, answers: dict[str, str], reset: str) -> None:
    """`answers` has the selector of each part of the answer. `reset` is a button that undoes a pick."""
    x, y = middle_of_map(page)
    times_ms = []
    for pick in range(PICKS):
        page.evaluate(TIME_ANSWERS, list(answers.values()))
        page_began_ms = cpu.ms()
        server_began_s = time.process_time()
        page.mouse.click(x + 15 * pick, y)
        page.wait_for_function("() => answers.every(Boolean)", polling=50)
        server_ms = 1000 * (time.process_time() - server_began_s)
        times_ms.append([*page.evaluate("answers"), cpu.ms() - page_began_ms, server_ms])
        page.click(reset)
    names = [*answers, "the page's CPU", "Python's CPU"]
    for name, column in zip(names, zip(*times_ms, strict=True), strict=True):
        print(f"  pick, {name}: {statistics.median(column):.0f} ms, at worst {max(column):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ships", type=int, default=10_000)
    parser.add_argument("--pages", nargs="+", choices=["saved", "live"], default=["saved", "live"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        reports = made_up_reports(options.ships, Path(folder))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
        page.set_default_timeout(PATIENCE_MS)
        if "saved" in options.pages:
            path = Path(folder) / "map.html"
            wakecast.write(wakecast.forecast(reports, "dead-reckoning"), path)
            print(f"Saved page, {path.stat().st_size / 1e6:.0f} MB", flush=True)
            page.goto(path.as_uri())
            cpu = PageCpu(page)
            time_panning(page, cpu)
            time_picks(page, cpu, {"name and forecast": "#details h2"}, reset="#all")
        if "live" in options.pages:
            with replayed(reports) as address:
                print("Live page", flush=True)
                page.goto(address)
                page.locator(".leaflet-fleet-pane canvas").wait_for()
                cpu = PageCpu(page)
                time_panning(page, cpu)
                time_picks(page, cpu, {"name": "#selection-note", "forecast": "#details"}, reset="#deselect")
                page.goto("about:blank")


if __name__ == "__main__":
    main()
