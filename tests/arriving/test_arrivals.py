import dataclasses
import datetime as dt
import json

import ferries
import polars as pl
import pytest
import shapely
import traffic
from traffic import DEGREE_M, KNOT, minute

import wakecast
from wakecast.arriving.model import ArrivalModel
from wakecast.places.place import Place


def position(north_m, east_m):
    """(lon, lat)"""
    return traffic.reports([0], north_m, east_m).select("lon", "lat").row(0)


def line(name, *north_east_m):
    return Place(name, "line", shapely.LineString([position(*point) for point in north_east_m]))


def area(name, kind, north_m, east_m, side_m=1000):
    half_m = side_m / 2
    corners = *position(north_m - half_m, east_m - half_m), *position(north_m + half_m, east_m + half_m)
    return Place(name, kind, shapely.box(*corners))


# The fairway bends east. It passes the bridge after 6,000 + 1,571 + 4,000 m, and never the buoy.
BRIDGE = line("bridge", (6500, 5000), (7500, 5000))
BRIDGE_M = 11_571
BUOY = line("buoy", (11_000, -500), (11_000, 500))


def newcomer(until_min=5, begin=700):
    return traffic.round_the_bend(mmsi=1, begin=begin).filter(pl.col("time") <= minute(begin + until_min))


def minutes_at_ten_knots(run_m, begin=700):
    return minute(begin + run_m / (10 * KNOT) / 60)


def ask(reports, places, **options):
    return wakecast.arrivals(reports, places, mmsi=1, within="1h", **options)


def test_the_time_and_the_distance_are_along_the_route(fairway):
    table = ask(pl.concat([fairway, newcomer()]), [BRIDGE, BUOY], min_probability=0)
    bridge = table.filter(place="bridge").row(0, named=True)
    due = minutes_at_ten_knots(BRIDGE_M)
    assert bridge["probability"] > 0.8
    assert abs(bridge["time"] - due) < dt.timedelta(minutes=2)
    assert bridge["earliest"] < due < bridge["latest"] < bridge["earliest"] + dt.timedelta(minutes=15)
    assert bridge["distance_m"] == pytest.approx(BRIDGE_M - 5 * 60 * 10 * KNOT, rel=0.03)
    assert table.filter(place="buoy")["probability"].item() < 0.2


def test_passages_are_joined_where_none_covers_the_trip(fairway):
    """Each earlier ship was heard either before the bend or from it on."""
    north_m = (pl.col("lat") - 50) * DEGREE_M
    halves = fairway.filter(pl.when(pl.col("mmsi") % 2 == 0).then(north_m < 5500).otherwise(north_m > 4000))
    bridge = ask(pl.concat([halves, newcomer()]), [BRIDGE]).row(0, named=True)
    assert bridge["probability"] > 0.3
    assert bridge["distance_m"] == pytest.approx(BRIDGE_M - 5 * 60 * 10 * KNOT, rel=0.03)
    assert bridge["earliest"] < minutes_at_ten_knots(BRIDGE_M) < bridge["latest"]


def test_with_no_history_the_straight_line_gives_a_wider_window(fairway):
    def window(table):
        return (table["latest"] - table["earliest"]).item()

    alone = ask(newcomer(), [BUOY])
    assert alone["earliest"].item() < minutes_at_ten_knots(11_000) < alone["latest"].item()
    assert alone["distance_m"].item() == pytest.approx(11_000 - 5 * 60 * 10 * KNOT, rel=0.01)
    assert window(alone) > window(ask(pl.concat([fairway, newcomer()]), [BRIDGE]))


def test_a_zone_says_when_the_ship_leaves_and_who_is_there(fairway):
    reach = area("reach", "zone", 4000, 0, side_m=2000)
    coming = ask(pl.concat([fairway, newcomer()]), [reach]).row(0, named=True)
    assert not coming["inside"]
    assert abs(coming["leaves"] - minutes_at_ten_knots(5000)) < dt.timedelta(minutes=2)

    there = ask(pl.concat([fairway, newcomer(until_min=12)]), [reach]).row(0, named=True)
    assert (there["inside"], there["probability"], there["time"]) == (True, 1, minute(712))
    assert abs(there["leaves"] - minutes_at_ten_knots(5000)) < dt.timedelta(minutes=1)


def test_a_ferry_at_its_berth_arrives_after_it_has_left():
    """It sails at 13:00, and is across ten minutes later."""
    far_side = area("far side", "berth", 1000, 1500, side_m=300)
    at = minute(5 * ferries.DAY_MIN + 12 * 60 + 50)
    row = ask(ferries.harbour(6), [far_side], at=at).row(0, named=True)
    assert row["probability"] > 0.5
    assert row["earliest"] < at + dt.timedelta(minutes=20) < row["latest"]
    assert row["distance_m"] == pytest.approx(2500, rel=0.1)


def test_with_no_places_the_ferry_is_bound_for_its_other_berth():
    at = minute(5 * ferries.DAY_MIN + 13 * 60 + 3)
    table = wakecast.arrivals(ferries.harbour(6), mmsi=1, at=at, within="15m")
    likeliest = table.sort("probability").row(-1, named=True)
    assert likeliest["probability"] > 0.5
    assert abs(likeliest["time"] - (at + dt.timedelta(minutes=7))) < dt.timedelta(minutes=2)


def test_later_reports_and_other_questions_change_nothing(fairway):
    places = [BRIDGE, area("anchorage", "anchorage", -900, -900)]
    whole = wakecast.arrivals(fairway, places, at=minute(300))
    cut = wakecast.arrivals(fairway.filter(pl.col("time") <= minute(300)), places, at=minute(300))
    assert len(whole) > 3
    assert whole.equals(cut)
    one = wakecast.arrivals(fairway, places, at=minute(300), mmsi=229)
    assert one["probability"].item() == pytest.approx(whole.filter(mmsi=229)["probability"].item(), abs=1e-4)


def test_a_far_place_gives_an_empty_table_with_all_columns(fairway):
    far = wakecast.arrivals(fairway, {"far": (-30.0, 100.0)})
    assert far.is_empty()
    assert far.schema == wakecast.arrivals(fairway, [BRIDGE]).schema


@pytest.mark.parametrize(
    ("options", "words"), [({"within": "13h"}, "at most 12h"), ({"min_probability": 50}, "from 0 to 1")]
)
def test_wrong_options_are_refused(fairway, options, words):
    with pytest.raises(wakecast.SettingError, match=words):
        wakecast.arrivals(fairway, [BRIDGE], **options)


def test_latitude_first_is_named(fairway, tmp_path):
    swapped = shapely.geometry.mapping(shapely.transform(BRIDGE.geometry, lambda points: points[:, ::-1]))
    feature = {"type": "Feature", "properties": {"name": "bridge"}, "geometry": swapped}
    (tmp_path / "port.geojson").write_text(json.dumps(feature))
    with pytest.raises(wakecast.WakecastError, match="bridge"):
        wakecast.arrivals(fairway, tmp_path / "port.geojson")


@pytest.mark.parametrize("name", ["wake", "kalman"])
def test_a_saved_model_gives_the_same_arrivals(name, trained, later, tmp_path):
    model = trained(name)
    model.save(tmp_path / "model.wake")
    table = model.arrivals(later, [BRIDGE], at=minute(1080))
    assert table["probability"].max() > 0.5
    assert table.equals(wakecast.load(tmp_path / "model.wake").arrivals(later, [BRIDGE], at=minute(1080)))


def test_tuning_narrows_the_window_on_regular_traffic():
    """The shipped weights cannot be bettered on this traffic, so their windows are first made too wide."""
    from wakecast.arriving.asking import Traffic
    from wakecast.arriving.network import _LOG_SCALE
    from wakecast.arriving.tuning import tuned
    from wakecast.pipeline.one_call import ready_model
    from wakecast.pipeline.predictor import Predictor

    bias = ArrivalModel.base().weights["time.bias"].copy()
    bias[_LOG_SCALE] += 1.5
    too_wide = ArrivalModel(ArrivalModel.base().weights | {"time.bias": bias})
    base = dataclasses.replace(ready_model("wake"), arriving=too_wide)
    tracks = wakecast.clean(traffic.fairway(400))
    memories = Predictor.of(base, tracks).builder.memories
    run = wakecast.Run(epochs=1, max_cases=2500, progress=False)
    weights = tuned(too_wide, Traffic(tracks, memories, base.leaving), minute(3000).timestamp(), run)

    def mean_window(model):
        table = model.arrivals(tracks, [BRIDGE], at=minute(3500), min_probability=0.5)
        return (table["latest"] - table["earliest"]).mean()

    assert mean_window(dataclasses.replace(base, arriving=weights)) < mean_window(base)
