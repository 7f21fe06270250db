import numpy as np
import polars as pl
import pytest
import shapely
from ferries import DAY_MIN, SAILINGS_H, ferry, moored
from traffic import minute, reports, straight

import wakecast
from wakecast.memory.passages import Passages
from wakecast.places.finding import places_of
from wakecast.places.reading import read_places


def at_anchor(mmsi, north_m, east_m=0.0, **options):
    """Once round the anchor in twelve hours."""
    minutes = np.arange(0, 720, 3)
    angle = minutes / 720 * 2 * np.pi
    swung_north_m = north_m + 100 * np.cos(angle)
    swung_east_m = east_m + 100 * np.sin(angle)
    return reports(minutes * 60, swung_north_m, swung_east_m, mmsi=mmsi, sog=0.1, cog=0.0, **options)


def holders(places, report):
    point = shapely.Point(report["lon"][0], report["lat"][0])
    return [place.name for place in places if place.geometry.contains(point)]


@pytest.fixture(scope="module")
def port():
    roads = [at_anchor(10 + n, -20_000, 1500 * n, vessel_type=80) for n in range(3)]
    return pl.concat([ferry(1), moored(1), *roads])


def test_berths_and_anchorages_are_told_apart_and_counted(port):
    places = wakecast.find_places(port)

    assert places.select("name", "kind", "visits", "ships", "usual_type").rows() == [
        ("Berth 1", "berth", len(SAILINGS_H) + 1, 1, "passenger"),
        ("Berth 2", "berth", len(SAILINGS_H), 1, "passenger"),
        ("Anchorage 1", "anchorage", 3, 3, "tanker"),
        ("Berth 3", "berth", 1, 1, "cargo"),
    ]
    assert places["usual_stay_min"][1] == pytest.approx(8, abs=1)
    assert holders(read_places(places), reports([0], -20_000, 750)) == ["Anchorage 1"]


def test_places_are_picked_by_visits_and_by_ships(port):
    assert wakecast.find_places(port, min_visits=4)["kind"].to_list() == ["berth", "berth"]
    assert wakecast.find_places(port, ship_type="tanker")["name"].to_list() == ["Anchorage 1"]


@pytest.mark.parametrize("min_visits", [0, "3", None])
def test_a_wrong_number_of_visits_is_refused(port, min_visits):
    with pytest.raises(wakecast.SettingError, match="min_visits must be"):
        wakecast.find_places(port, min_visits=min_visits)


def test_the_written_file_reads_back(port, tmp_path):
    table = wakecast.find_places(port)
    wakecast.write(table, tmp_path / "places.geojson")

    for read, found in zip(read_places(tmp_path / "places.geojson"), read_places(table), strict=True):
        assert (read.name, read.kind) == (found.name, found.kind)
        assert read.geometry.hausdorff_distance(found.geometry) < 1e-5


def test_a_ship_that_is_silent_at_its_berth_still_shows_it():
    coming = straight(20, knots=3.0)
    berth = (coming["lat"][-1], coming["lon"][-1])
    going = straight(20, knots=3.0, course=90.0, begin=200, origin=berth)

    places = wakecast.find_places(pl.concat([coming, going]))

    assert places.select("kind", "usual_stay_min").rows() == [("berth", 180)]
    assert (places["lat"][0], places["lon"][0]) == pytest.approx(berth)


def test_neighbouring_berths_do_not_overlap():
    ships = [moored(1, mmsi=1 + n, north_m=210.0 * n) for n in range(3)]

    places = read_places(wakecast.find_places(pl.concat(ships)))

    assert sorted(holders(places, ship) for ship in ships) == [["Berth 1"], ["Berth 2"], ["Berth 3"]]
    outlines = [place.geometry for place in places]
    assert shapely.union_all(outlines).area == pytest.approx(shapely.area(outlines).sum(), rel=1e-3)


def test_a_berth_on_the_antimeridian_is_cut_there():
    (place,) = read_places(wakecast.find_places(moored(1, origin=(-17.0, 179.9999))))

    assert place.geometry.bounds[::2] == (-180, 180)
    assert place.geometry.area < 1e-5


def test_a_place_is_named_after_what_ships_declared_as_they_came():
    sailing = ferry(1)
    is_outward = (pl.col("lat") + pl.col("lon")).diff().sign().replace(0, None).forward_fill() > 0
    declared = pl.when(is_outward).then(pl.lit("Home > Isle")).otherwise(pl.lit("HOME"))
    next_port = moored(1).with_columns(destination=pl.lit("SINGAPORE"))

    places = wakecast.find_places(pl.concat([sailing.with_columns(destination=declared), next_port]))

    assert places["name"].to_list() == ["HOME", "ISLE", "Berth 1"]


def test_memory_adds_places_but_nothing_after_the_cutoff():
    memory = Passages.from_tracks(wakecast.clean(ferry(1)), horizon_s=1800.0)
    tracks = wakecast.clean(moored(1))
    cutoff = minute(60 * SAILINGS_H[1] + 40)
    earlier_tracks = tracks.select(tracks.time_s <= cutoff.timestamp())
    earlier_memory = Passages.from_tracks(wakecast.clean(ferry(1).filter(pl.col("time") <= cutoff)), 1800.0)

    early = places_of(tracks, [memory], cutoff.timestamp())

    assert early == places_of(earlier_tracks, [earlier_memory], cutoff.timestamp())
    assert len(early) == 2
    assert len(places_of(tracks, [memory, memory], minute(DAY_MIN).timestamp())) == 3
    assert places_of(tracks, [memory], minute(-1).timestamp()) == ()


def test_ships_that_sail_or_drift_show_no_place():
    drifting = reports([0, 600, 1200, 1800], [0, 70, 140, 210], mmsi=2, sog=0.2, cog=0.0)

    with pytest.raises(wakecast.TooLittleDataError, match="no berth or anchorage"):
        wakecast.find_places(pl.concat([straight(60), drifting]))
