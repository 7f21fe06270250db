"""A ship that is no longer heard stays for some hours, marked as lost."""

import polars as pl
from browsing import collect_problems
from playwright.sync_api import expect
from serving import Simulation, paused_replay, served
from traffic import apart_m, minute, straight

from wakecast.live import views

VOYAGE = straight(480, origin=(45.0, -20.0), name="DARK")
DARK = VOYAGE.filter(pl.col("time") <= minute(20))
HEARD = straight(480, mmsi=2, origin=(45.1, -20.2), name="HEARD")


def lost_after(simulation):
    simulation.service.lost.refresh()
    assert simulation.service.status()["problems"] == []
    return views.lost_ships(simulation.service.lost, None, None, regions=False)


def test_a_ship_is_kept_until_it_is_heard_again_or_six_hours_have_passed(tmp_path):
    simulation = Simulation(tmp_path, 0)
    simulation.run(1500, (0, DARK, 0, 0), step_s=1500)
    assert lost_after(simulation) == []

    # Its reports have left the fleet by now, and no other ship is heard.
    simulation.step(3 * 3600 - 1500)
    [ship] = lost_after(simulation)
    assert ship["heard"] == minute(20)
    assert apart_m(pl.DataFrame([ship]), VOYAGE.filter(time=minute(180)))[0] < 15_000
    assert simulation.service.status()["lost_ships"] == 1
    assert simulation.ships == simulation.alerts == []

    simulation.run(3 * 3600 + 60, (0, VOYAGE, 0, 0))
    assert simulation.service.status()["lost_ships"] == 0
    simulation.step(6 * 3600 - 120)
    assert len(lost_after(simulation)) == 1
    simulation.step(300)
    assert lost_after(simulation) == []


def test_the_ships_of_a_late_feed_are_not_lost(tmp_path):
    simulation = Simulation(tmp_path, 3600)
    simulation.run(3720, (0, HEARD, 0, 0), (1, VOYAGE, 1800, 0))
    assert simulation.ships == [1, 2]
    assert lost_after(simulation) == []


def test_an_operator_finds_a_lost_ship(browser):
    service = paused_replay(pl.concat([DARK, HEARD]), at_minute=60)
    with served(service) as client:
        page = browser.new_page()
        problems = collect_problems(page, allowed=(str(client.base_url), "data:"))
        page.goto(str(client.base_url))
        expect(page.locator("#counts")).to_have_text("1 ship, 1 moving, 1 lost", timeout=90_000)
        page.get_by_role("searchbox").click()
        page.keyboard.type("dark")
        page.locator("#matches button", has_text="lost").click()
        expect(page.locator("#details")).to_contain_text("last heard 40 min ago")

        [ship] = client.get("/api/lost?regions=true").json()
        assert ship["geometry"]["type"].endswith("Polygon")
        assert client.get("/api/lost?mmsi=2").json() == []
        assert [vessel["mmsi"] for vessel in client.get("/api/vessels").json()] == [2]
        assert problems == []
        page.close()
