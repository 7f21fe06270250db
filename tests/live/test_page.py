"""The live page, used with a real keyboard and mouse."""

import polars as pl
from browsing import collect_problems
from playwright.sync_api import expect
from serving import eventually, fed_by_hand, paused_replay, served
from traffic import beacon, meeting, minute, straight, zone

from wakecast.live.sources.backoff import PermanentError

HOSTILE = "<script>alert(1)</script>"
TRAFFIC = pl.concat([meeting(180.0), straight(30, mmsi=3, knots=0.0, origin=(50.02, 4.05))]).with_columns(
    name=pl.col("mmsi").replace_strict({1: HOSTILE, 2: "BERTA", 3: "AT REST"})
)


def test_an_operator_uses_the_page(browser):
    service = paused_replay(TRAFFIC, at_minute=18)
    with served(service) as client:
        page = browser.new_page()
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        page.locator("#alerts").get_by_text(f"Collision risk: {HOSTILE} and BERTA").click(timeout=90_000)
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
        page.get_by_role("button", name="Close", exact=True).click()
        page.locator("#details h2").wait_for(state="detached")

        page.get_by_label("Speed of the replay").press("End")
        page.get_by_role("button", name="Resume").click()
        page.locator('#alerts [data-state="closed"]').wait_for()
        assert service.replay.speed == 300
        assert problems == []
    page.get_by_text("No contact with the server").wait_for()


def test_an_operator_follows_own_ship_snoozes_another_and_sees_distress(browser):
    traffic = TRAFFIC.with_columns(pl.col("mmsi") + 257000000)
    service = paused_replay(
        pl.concat([traffic, beacon(0, begin=17)], how="diagonal"), at_minute=18, own=257000001
    )
    with served(service) as client:
        page = browser.new_page()
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        follow = page.get_by_role("button", name="Follow own ship")
        expect(follow).to_have_attribute("aria-pressed", "true", timeout=90_000)
        expect(page.locator("#alerts b").first).to_have_text("Distress beacon: MOB 972000001")
        page.locator("#distress button").click()
        expect(follow).to_have_attribute("aria-pressed", "false")
        follow.click()
        # A click in the middle of the map finds own ship, once the ships of that view have come.
        own_details = page.locator("#details h2", has_text=HOSTILE)
        eventually(lambda: page.locator("#map").click(delay=500) or own_details.is_visible())

        page.get_by_text("and BERTA").click()
        page.get_by_role("button", name="Snooze BERTA for 1 h").click()
        expect(page.locator("#snoozes span")).to_have_text("Snoozed until 01:18 UTC: BERTA")
        page.locator('#alerts [data-state="closed"]').wait_for()
        page.get_by_role("button", name="Undo the snooze of BERTA").press("Enter")
        expect(page.locator("#snoozes")).to_be_empty()
        service.replay.now_s += 30
        expect(page.locator('#alerts [data-state="new"]')).to_have_count(2)
        assert problems == []
        page.close()


def test_a_feed_in_trouble_is_shown_with_the_reason(browser, tmp_path):
    def rejected():
        raise PermanentError(f"it rejected {HOSTILE}")

    service, _ = fed_by_hand(tmp_path)
    service.feeds[0].name = "by hand"
    service.feeds[0].listen = rejected
    with served(service) as client:
        page = browser.new_page()
        page.goto(str(client.base_url))
        page.locator("#banner", has_text=f"by hand is stopped (it rejected {HOSTILE})").wait_for()
        assert page.locator("#feeds").inner_text() == "by hand: stopped"


def test_an_operator_uses_the_board_of_arrivals(browser):
    berta = straight(30, mmsi=2, name="BERTA", origin=(49.99, 4.01), destination=HOSTILE)
    ships = [straight(30, name=HOSTILE), berta.with_columns(eta=minute(24 * 60))]
    places = [zone(5000, 5500, name=f"<b>{HOSTILE}"), zone(3500, 4000, name="Lock")]
    service = paused_replay(pl.concat(ships, how="diagonal"), at_minute=8, places=places, local_time="+08:00")
    with served(service) as client:
        page = browser.new_page()
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        page.get_by_label("Ships to show").select_option("20% or more")
        names = page.locator("#arrivals .ship")
        expect(names).to_have_text([HOSTILE, "BERTA", HOSTILE, "BERTA"], timeout=90_000)
        expect(page.locator("#clock")).to_have_text("2024-03-01 08:08:00 UTC+8")
        expect(page.locator("#arrivals .time").first).to_contain_text("08:1")
        expect(page.locator("#arrivals .declared").last).to_have_text(f"{HOSTILE}, 2 Mar 08:00")
        expect(page.locator("#board-age")).to_have_text("From 0 s ago")

        # The first ship passes the lock while the pointer is on the second row.
        names.nth(1).hover()
        service.replay.now_s = minute(14).timestamp()
        page.locator("#arrivals [data-gone]").wait_for()
        expect(names).to_have_count(4)
        page.mouse.down()
        page.mouse.up()
        page.locator("#details h2", has_text="BERTA").wait_for()
        page.mouse.move(0, 0)
        expect(names).to_have_text(["BERTA", HOSTILE, "BERTA"])

        page.get_by_label("Place", exact=True).press("ArrowDown")
        expect(page.locator("#arrivals .place")).to_have_text([f"<b>{HOSTILE}"] * 2)
        for key in ("Tab", "Tab", "End", "ArrowUp", "Enter"):
            page.keyboard.press(key)
        page.locator("#details h2", has_text=HOSTILE).wait_for()

        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert problems == []
        page.close()
