"""An operator's work with alerts on the live page, with real keys and clicks. The tests share one watch."""

import re
import time

import polars as pl
import pyais
import pytest
from accessibility import A4, DESK, PHONE, accessibility_problems
from browsing import collect_problems
from playwright.sync_api import expect
from serving import eventually, served
from traffic import START, as_nmea, meeting, minute, straight

from wakecast.live.engine.service import Service
from wakecast.live.machine_clock import MachineClock
from wakecast.live.serving import make_service
from wakecast.live.sources.feed import Feed
from wakecast.live.sources.tcp import TcpSource

# Three collisions at minute 20. The last pair is first heard in minute 19.
TRAFFIC = pl.concat(
    [
        meeting(180.0),
        meeting(90.0, origin=(50.2, 4.0), ids=(3, 4)),
        meeting(180.0, origin=(50.4, 4.0), ids=(5, 6)).filter(pl.col("time") > minute(18)),
    ]
).with_columns(pl.col("mmsi") + 257000000)
# A browser without a screen has no speaker or desktop, so the page's calls to them are noted.
NOTE_CALLS = """
window.calls = { tones: 0, notifications: [] };
OscillatorNode.prototype.start = () => calls.tones++;
OscillatorNode.prototype.stop = () => {};
window.Notification = class extends EventTarget {
    static permission = "granted";
    static requestPermission() {}
    constructor(title) { super(); calls.notifications.push(title); window.notification = this; }
};"""


class Radio:
    """A live watch on a made-up clock, with one feed that can go down."""

    def __init__(self, folder):
        self.minutes = 0
        self.is_up = True
        self.feed = Feed("radio", self._listen)
        machine = MachineClock(lambda: START.timestamp() + 60 * self.minutes, lambda: 60 * self.minutes)
        monitor = make_service(sources=[TcpSource("1")], store=folder).monitor
        self.service = Service(monitor, [self.feed], machine=machine)

    def send_until(self, minutes):
        due = TRAFFIC.filter(pl.col("time").is_between(minute(self.minutes), minute(minutes), "right"))
        self.minutes = minutes
        self.feed.put(as_nmea(due))

    def send_name(self, mmsi, name):
        [sentence] = pyais.encode_dict({"type": 24, "mmsi": mmsi, "partno": 0, "shipname": name})
        self.feed.put(f"{sentence}\r\n".encode())

    def _listen(self):
        while self.is_up:
            time.sleep(0.1)
            yield b""
        raise ConnectionError("unplugged")


@pytest.fixture(scope="module")
def radio(tmp_path_factory):
    radio = Radio(tmp_path_factory.mktemp("store"))
    radio.send_until(18)
    with served(radio.service) as client:
        radio.url = str(client.base_url)
        yield radio


@pytest.fixture
def open_page(browser, radio):
    pages = {}

    def open_(link="", **options):
        # However slow the tests are, the feed is not to be called silent.
        radio.feed.heard_s = time.monotonic()
        page = browser.new_page(**options)
        page.add_init_script(NOTE_CALLS)
        pages[page] = collect_problems(page, allowed=(radio.url, "data:"))
        page.goto(radio.url + link)
        expect(page.locator("#alerts li")).to_have_count(2, timeout=90_000)
        page.get_by_role("button", name="Show all ships").wait_for()
        return page

    yield open_
    for page, problems in pages.items():
        page.close()
        assert problems == []


def row_of(page, text):
    return page.locator("#alerts li", has_text=text)


def test_alerts_are_opened_and_acknowledged_at_a_desk_and_printed(open_page):
    page = open_page(viewport=DESK)
    first, second = page.locator("#alerts li").all()
    heading = second.locator("b").inner_text()
    box = second.bounding_box()
    second.locator("b").click()
    expect(page.locator(".meeting")).to_contain_text("Forecast CPA, 1 Mar 00:19:5")
    expect(page.locator("#opened-hulls div")).to_have_count(2)
    expect(row_of(page, heading).locator("button").first).to_have_attribute("aria-current", "true")
    expect(row_of(page, heading)).to_contain_text("TCPA 1 min 5")
    assert row_of(page, heading).bounding_box() == box

    first.get_by_role("button", name="Acknowledge").dblclick()
    expect(first).to_have_attribute("data-state", "seen")
    expect(second).to_have_attribute("data-state", "new")
    page.keyboard.press("Enter")
    expect(first).to_have_attribute("data-state", "new")
    expect(first.get_by_role("button", name="Acknowledge")).to_be_focused()
    for key in ("ArrowDown", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Zoom to hulls")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".leaflet-control-zoom-in")).to_have_attribute("aria-disabled", "true")
    assert accessibility_problems(page) == []

    page.get_by_role("button", name="Settings").press("Enter")
    for key in ("Tab", "Tab", "Tab", "End"):
        page.keyboard.press(key)
    expect(page.locator("html")).to_have_attribute("data-theme", "night")
    assert accessibility_problems(page) == []

    page.set_viewport_size(A4)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert page.locator("#alerts").evaluate("list => list.scrollHeight === list.clientHeight")
    assert page.evaluate("document.documentElement.scrollWidth") == A4["width"]


def test_links_and_lost_views_on_a_phone(open_page):
    page = open_page(
        "#alert=1", viewport=PHONE, has_touch=True, color_scheme="dark", timezone_id="Asia/Kolkata"
    )
    expect(page.locator("#opened-title")).to_have_text(page.locator("#alerts b").last.inner_text())
    expect(page.locator(".meeting")).to_be_in_viewport()
    expect(page.locator("html")).to_have_attribute("data-theme", "night")
    page.get_by_role("button", name="Settings").tap()
    page.get_by_label("Times").select_option("device")
    page.keyboard.press("Escape")
    expect(page.locator("#alerts small").first).to_have_text("1 Mar 05:45 UTC+5:30")
    assert accessibility_problems(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.get_by_role("button", name="Deselect").press("Enter")
    expect(page.locator("#selection")).to_be_focused()
    assert "#" not in page.url
    page.goto(page.url + "#alert=99")
    expect(page.locator("#selection-note")).to_have_text("This watch has no alert 99.")
    page.goto(page.url.replace("alert=99", "ship=257000003"))
    expect(page.locator("#selection-note")).to_have_text("257000003 was last heard 0 s ago.")
    expect(page.locator("#details")).to_contain_text("257000003")

    notice = page.get_by_role("button", name="No ship is in view")
    page.locator("#map").press("Shift+ArrowRight")
    eventually(lambda: page.keyboard.press("Shift+ArrowRight") or notice.is_visible())
    page.get_by_role("button", name="Show all ships").tap()
    expect(notice).to_be_hidden()


def test_a_new_alert_calls_the_operator_and_everything_ages_when_the_feed_is_down(open_page, radio):
    """It moves the clock on, and so comes last."""
    page = open_page(viewport=DESK)
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("Sound for new alerts").check()
    page.get_by_label("Desktop notifications").check()
    page.keyboard.press("Escape")
    page.locator("#alerts b").first.click()
    opened = page.locator("#alerts li", has=page.locator("[aria-current=true]"))
    box = opened.bounding_box()
    trial_tones = page.evaluate("calls.tones")

    radio.send_name(257000002, "BERTA")
    radio.send_until(19)
    expect(page.locator("#feeds span")).to_have_attribute("data-light", "green")
    page.get_by_role("button", name="Show 1 new").click()
    expect(page.locator("#alerts b").nth(1)).to_contain_text("257000005")
    expect(row_of(page, "257000001 and BERTA")).to_be_visible()
    assert opened.bounding_box() == box
    assert page.evaluate("calls.notifications") == ["Collision risk: 257000005 and 257000006"]
    assert page.evaluate("calls.tones") > trial_tones > 0
    page.evaluate("notification.dispatchEvent(new Event('click'))")
    expect(page.locator("#opened-title")).to_contain_text("257000005")

    radio.is_up = False
    radio.minutes = 20.5
    expect(page.locator("#feeds span")).to_have_attribute("data-light", "red")
    expect(page.locator("#opened-timing")).to_contain_text("Last confirmed 90 s ago. CPA was due 3")
    radio.minutes = 25
    expect(page.locator("#counts")).to_contain_text("6 min ago: 6 ships")
    expect(page.locator('#alerts [data-state="closed"]')).to_have_count(3, timeout=15_000)
    expect(page.locator(".meeting")).to_be_in_viewport()
    assert "TCPA" not in page.locator("aside").inner_text()
    page.goto(radio.url + "#ship=257000002")
    expect(page.locator("#selection-note")).to_have_text("BERTA was last heard 6 min ago.")
    expect(page.locator("#details h2")).to_contain_text("BERTA")

    # These ships are lost, and another is heard far to the north. The map follows by itself.
    page.get_by_role("button", name="Show all ships").click()
    radio.minutes = 40
    radio.feed.put(as_nmea(straight(1, begin=39, mmsi=257000007, origin=(54.0, 4.0))))
    expect(page.locator(".position")).to_contain_text(re.compile(r"5[1-4]\.\d{4}"), timeout=15_000)
