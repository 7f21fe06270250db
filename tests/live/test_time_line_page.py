"""The time line, used with a real keyboard and mouse."""

import os
import tty

import polars as pl
import pytest
from accessibility import DESK, PHONE, accessibility_problems
from browsing import collect_problems
from playwright.sync_api import expect
from serving import served
from traffic import as_nmea, meeting, minute

from wakecast.live.engine import look_back, service
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sinks.recorder import Recorder
from wakecast.live.sources.serial import SerialSource

FIRST_START_MS = 90_000


@pytest.fixture
def page(browser, monkeypatch):
    monkeypatch.setattr(service, "TICK_S", 0.4)
    monkeypatch.setattr(look_back, "_REST_FACTOR", 0.0)
    page = browser.new_page(viewport=DESK)
    expect.set_options(timeout=FIRST_START_MS)
    yield page
    expect.set_options(timeout=None)
    page.close()


def check_on_a_phone(page):
    page.set_viewport_size(PHONE)
    assert accessibility_problems(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_an_operator_seeks_in_a_replay(page):
    replay = make_service(replay=meeting(180.0), local_time="+08:00")
    replay.replay.control(paused=True)
    with served(replay) as client:
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        clock = page.locator("#clock")
        alerts = page.locator("#alerts li")
        slider = page.get_by_role("slider", name="Time")
        expect(clock).to_have_text("2024-03-01 08:00:00 UTC+8")

        slider.click()
        expect(clock).to_contain_text("08:15:00")
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        expect(clock).to_contain_text("08:18:00")
        expect(alerts).to_have_count(1)
        expect(slider).to_be_focused()
        expect(slider).to_have_attribute("aria-valuetext", "2024-03-01 08:18:00 UTC+8")
        page.keyboard.press("Home")
        expect(alerts).to_have_count(0)

        check_on_a_phone(page)
        page.get_by_label("Time to go to").fill("2024-03-01T08:19")
        page.keyboard.press("Enter")
        expect(clock).to_contain_text("08:19:00")
        page.get_by_role("button", name="a minute earlier").click()
        expect(clock).to_contain_text("08:18:00")
        expect(alerts).to_have_count(1)
        assert problems == []


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_an_operator_looks_back_while_a_serial_receiver_raises_an_alert(page, tmp_path):
    earlier_run = Recorder(tmp_path / "heard", MachineClock())
    earlier_run.record(meeting(90.0, miss_m=5000, until=15, ids=(7, 8)).with_columns(name=pl.lit("EARLIER")))
    earlier_run.close()
    later = meeting(180.0, until=18).with_columns(pl.col("time") + (minute(600) - minute(0))).sort("time")
    receiver, port = os.openpty()
    tty.setraw(port)
    watch = make_service(
        sources=[SerialSource(os.ttyname(port))], record=tmp_path / "heard", store=tmp_path / "store"
    )
    with served(watch) as client:
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        title = page.locator("#past-title")
        page.get_by_role("button", name="Look back").press("Enter")
        expect(title).to_have_text("The past: 2024-03-01 00:05:00 UTC")
        page.keyboard.press("ArrowRight")
        expect(title).to_contain_text("00:06:00")
        expect(page.get_by_role("slider", name="Time")).to_be_focused()

        expect(page.locator("#feeds")).to_contain_text("no report yet")
        os.write(receiver, as_nmea(later.tail(30)))
        expect(page.locator('#alerts [data-state="new"]')).to_have_count(1)
        page.get_by_role("searchbox").fill("earlier")
        expect(page.locator("#matches button")).to_have_count(2)
        page.keyboard.press("Enter")
        expect(page.locator("#details")).to_contain_text("2024-03-01 00:06:00 UTC")

        check_on_a_phone(page)
        page.get_by_label("Time to go to").fill("2024-03-01T05:00")
        page.get_by_role("button", name="Go", exact=True).click()
        expect(page.locator("#past-note")).to_contain_text("No ship was heard then")
        page.get_by_role("slider", name="Time").press("End")
        page.get_by_text("Alerts then: 1").click()
        page.locator("#past-alerts button").click()
        expect(page.locator("#details h2")).to_have_count(2)

        page.get_by_role("button", name="Back to live").press("Enter")
        expect(title).to_be_hidden()
        expect(page.get_by_role("button", name="Look back")).to_be_focused()
        page.keyboard.press("Enter")
        expect(title).to_contain_text("2024-03-01 10:08:00")
        page.locator("#alerts").get_by_text("Collision risk").click()
        expect(title).to_be_hidden()
        assert problems == []
    os.close(receiver)
    os.close(port)
