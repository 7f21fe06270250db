"""The live page, used with a real keyboard and mouse."""

import polars as pl
from serving import fed_by_hand, served
from traffic import meeting, minute, straight

from wakecast.live.serving import make_service as make_station
from wakecast.live.sources.backoff import PermanentError

HOSTILE = "<script>alert(1)</script>"
TRAFFIC = pl.concat([meeting(180.0), straight(30, mmsi=3, knots=0.0, origin=(50.02, 4.05))]).with_columns(
    name=pl.col("mmsi").replace_strict({1: HOSTILE, 2: "BERTA", 3: "AT REST"})
)


def test_an_operator_uses_the_page(browser):
    station = make_station(replay=TRAFFIC)
    station.replay.now_s = minute(18).timestamp()
    station.replay.control(paused=True)
    with served(station) as client:
        page = browser.new_page()
        trouble = []
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda what: trouble.append(what))
        own = (str(client.base_url), "data:")
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.goto(str(client.base_url))
        page.get_by_text(f"Close pass: {HOSTILE} and BERTA").click(timeout=90_000)
        page.locator("#details h2", has_text=HOSTILE).wait_for()
        page.get_by_role("button", name="Acknowledge").click()
        page.locator('#alerts [data-state="seen"]').wait_for()

        page.get_by_role("searchbox").click()
        page.keyboard.type("at rex")
        page.keyboard.press("Backspace")
        assert page.get_by_role("searchbox").input_value() == "at re"
        page.keyboard.press("Enter")
        page.locator("#details h2", has_text="AT REST").wait_for()

        page.keyboard.type("berta")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        page.locator("#details h2", has_text="BERTA").wait_for()

        page.get_by_label("Speed of the replay").press("End")
        page.get_by_role("button", name="Resume").click()
        page.locator('#alerts [data-state="closed"]').wait_for()
        assert (station.replay.speed, trouble) == (300, [])
    page.get_by_text("No contact with the server").wait_for()


def test_a_feed_in_trouble_is_shown_with_the_reason(browser, tmp_path):
    def rejected():
        raise PermanentError(f"it rejected {HOSTILE}")

    station, _ = fed_by_hand(tmp_path)
    station.feeds[0].name = "by hand"
    station.feeds[0].listen = rejected
    with served(station) as client:
        page = browser.new_page()
        page.goto(str(client.base_url))
        page.locator("#banner", has_text=f"by hand is stopped (it rejected {HOSTILE})").wait_for()
        assert page.locator("#feeds").inner_text() == "by hand: stopped"
