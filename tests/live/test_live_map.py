"""Finding and picking a ship on the live page, with real keys and clicks."""

import polars as pl
from accessibility import DESK
from browsing import collect_problems
from playwright.sync_api import expect
from serving import paused_replay, served
from traffic import straight


def test_search_ranks_and_counts_and_a_pick_does_not_wait_for_the_scene(browser):
    names = [*(f"HANNA {number}" for number in range(9)), "ANNA"]
    ships = [
        straight(9, mmsi=1 + row, name=name, origin=(40.0, row / 20 - 30)) for row, name in enumerate(names)
    ]
    service = paused_replay(pl.concat(ships), at_minute=8, local_time="+08:00")
    with served(service) as client:
        page = browser.new_page(viewport=DESK)
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        page.get_by_role("searchbox").click()
        page.keyboard.type("anna")
        expect(page.locator("#search-note")).to_have_text("2 more: type more to find them.", timeout=90_000)

        page.route("**/page/scene?*", lambda _: None)
        for key in ("ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".ship-name")).to_have_text("ANNA, 08:08", timeout=90_000)
        expect(page.locator("#details dt").nth(3)).to_have_text("08:38 (+30 min)")
        expect(page.locator("#details dd").nth(3)).to_contain_text("km north, at 40.")

        expect(page.get_by_role("searchbox")).to_be_focused()
        page.keyboard.type("nobody")
        expect(page.locator("#search-note")).to_have_text("No such ship has been heard recently.")
        assert problems == []
        page.close()
