"""Ships that are not heard, and forecasts of many hours."""

from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
import shapely
from traffic import KNOT, apart_m, minute, reports, straight

import wakecast
from wakecast.longrange.voyages import Fixes, find_state_starts
from wakecast.pipeline import locating, long_range
from wakecast.places.seas import at_sea

ATLANTIC = (30.0, -40.0)
# 40 km off a coast that runs north and south, in Portugal.
OFF_PORTUGAL = (40.6, -9.25)
HOUR = 3600
SPEED = 12 * KNOT


def voyage(mmsi, start_h, *, origin=ATLANTIC, hours=30, every_s=HOUR):
    """Six hours north, six hours east, and then at anchor."""
    seconds = np.arange(0, hours * HOUR + 1, every_s)
    north_m = SPEED * np.minimum(seconds, 6 * HOUR)
    east_m = SPEED * np.clip(seconds - 6 * HOUR, 0, 6 * HOUR)
    motion = {"sog": np.where(seconds < 12 * HOUR, 12.0, 0.0), "cog": np.where(seconds < 6 * HOUR, 0.0, 90.0)}
    return reports(
        seconds + start_h * HOUR, north_m, east_m, mmsi=mmsi, origin=origin, vessel_type=70, **motion
    )


def lane(origin=ATLANTIC, hours=30):
    return pl.concat(voyage(200 + ship, 7 * ship, origin=origin, hours=hours) for ship in range(14))


def dark_after_two_hours(origin=ATLANTIC, hours=30):
    return pl.concat([lane(origin, hours), voyage(1, 150, origin=origin, hours=2)])


def heading_east(origin, knots=14.0, cog=90.0):
    seconds = np.arange(0, 1801, 60)
    run_m = knots * KNOT * seconds
    north_m, east_m = run_m * np.cos(np.radians(cog)), run_m * np.sin(np.radians(cog))
    return reports(seconds, north_m, east_m, mmsi=1, origin=origin, sog=knots, cog=cog, vessel_type=70)


def test_the_seas():
    lat, lon = np.array([[34.0, -120.5], [36, -116], [-25, 130], [89.9, 0], [10, 179.999], [10, -180]]).T
    assert at_sea(lat, lon).tolist() == [True, False, False, True, True, True]


@pytest.mark.parametrize("origin", [ATLANTIC, (-30.0, 179.5)])
@pytest.mark.parametrize("hours", [9, 20])
def test_a_dark_ship_is_where_the_others_went(origin, hours):
    at = minute(60 * (150 + hours))
    truth = voyage(1, 150, origin=origin).filter(time=at)
    found = wakecast.locate(dark_after_two_hours(origin), at=at, mmsi=1, regions=True)
    [ship] = found.to_dicts()
    assert (ship["time"], ship["unheard_s"]) == (at, (hours - 2) * HOUR)
    assert apart_m(found, truth)[0] < 15_000
    assert shapely.from_wkb(ship["geometry"]).contains(shapely.Point(truth.select("lon", "lat").row(0)))


def test_a_ship_that_was_just_heard_is_read_off_its_forecast():
    traffic = heading_east(ATLANTIC)
    at_last_report = wakecast.locate(traffic)
    assert apart_m(at_last_report, traffic.tail(1))[0] < 1
    assert at_last_report["major_m"][0] < 30
    later = wakecast.locate(traffic, at=minute(40), regions=True)
    assert apart_m(later, wakecast.predict(traffic).filter(time=minute(40)))[0] < 1
    assert shapely.from_wkb(later["geometry"][0]).contains(shapely.Point(later.select("lon", "lat").row(0)))


def test_small_batches_give_the_same_places_with_one_scan_of_the_tracks(monkeypatch):
    traffic = dark_after_two_hours()
    whole = wakecast.locate(traffic)
    scan = Mock(wraps=long_range.find_state_starts)
    monkeypatch.setattr(long_range, "find_state_starts", scan)
    monkeypatch.setattr(locating, "_CASES_AT_ONCE", 4)
    assert apart_m(wakecast.locate(traffic), whole).max() < 10
    assert scan.call_count == 1


def test_the_search_area_grows_after_a_day():
    traffic = heading_east(ATLANTIC)
    one, three = (wakecast.locate(traffic, at=minute(days * 1440))["minor_m"][0] for days in (1, 3))
    assert three > one + 500_000


def test_ships_that_always_sail_out_of_range_are_not_kept_in_it():
    # The others are last heard after five hours, on their way north.
    traffic = dark_after_two_hours(hours=5)
    found = wakecast.locate(traffic, at=minute(60 * 165), mmsi=1)
    assert apart_m(found, reports([0], 15 * HOUR * SPEED, origin=ATLANTIC))[0] < 40_000


def test_a_model_remembers_voyages_and_later_reports_change_nothing(tmp_path):
    wakecast.train(lane(), epochs=0, progress=False).save(tmp_path / "lane.wake")
    model = wakecast.load(tmp_path / "lane.wake")
    dark = voyage(1, 150, hours=2)
    at = minute(60 * 170)
    found = model.locate(dark, at=at)
    assert apart_m(found, voyage(1, 150).filter(time=at))[0] < 15_000
    later = voyage(2, 171)
    assert model.remember(later).locate(pl.concat([dark, later]), at=at).equals(found)


def test_a_day_ahead_ends_at_the_anchorage():
    forecast = wakecast.forecast(dark_after_two_hours(), horizon="24h", mmsi=1)
    table = forecast.table
    assert table["time"].diff().drop_nulls().dt.total_minutes().unique().to_list() == [10]
    assert apart_m(table.tail(1), voyage(1, 150).tail(1))[0] < 15_000
    assert table["sog"].max() < 20
    ends = forecast.samples(50).filter(time=table["time"][-1])
    assert np.median(apart_m(ends, table[[-1] * 50])) < 20_000


def test_paths_samples_and_regions_stay_off_the_land():
    forecast = wakecast.forecast(heading_east(OFF_PORTUGAL), horizon="12h")
    for table in (forecast.table, forecast.samples(40)):
        assert at_sea(table["lat"].to_numpy(), table["lon"].to_numpy()).all()
    [region] = shapely.from_wkb(forecast.regions()["geometry"])
    assert region.bounds[2] < -8.55


@pytest.mark.parametrize(("origin", "cog"), [((-20.0, 179.0), 90.0), ((88.5, 10.0), 0.0)])
def test_no_forecast_stops_at_a_seam(origin, cog):
    table = wakecast.predict(heading_east(origin, cog=cog), horizon="12h")
    assert table["sog"].min() > 8


def test_a_speed_from_reports_an_hour_apart_widens_the_ellipse():
    hourly = voyage(1, 0, hours=4)
    reported, derived = (
        wakecast.predict(table)["minor_m"][-1] for table in (hourly, hourly.drop("sog", "cog"))
    )
    assert derived > 5000 > reported


def test_a_ships_time_under_way_does_not_depend_on_later_reports_of_its_twin():
    first = straight(60).filter(~pl.col("time").is_between(minute(20), minute(31), closed="none"))
    twin = straight(8, begin=22, origin=(50.5, 4.0))
    both = pl.concat([first, twin])

    def under_way_s(reports):
        tracks = wakecast.clean(reports)
        row = np.array([len(tracks) - 1])
        return Fixes.of(tracks, row, find_state_starts(tracks)).state_s.item()

    assert under_way_s(both) == under_way_s(both.filter(pl.col("time") <= minute(30))) == 8 * 60
