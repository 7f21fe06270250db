"""Snoozes, filters, own ship and distress beacons on a live watch."""

import asyncio
import functools
import json

import httpx
import polars as pl
import pytest
from radio import sentences
from serving import Simulation, fed_by_hand
from traffic import as_nmea, beacon, meeting, minute, straight

import wakecast
from wakecast.live.http.app import make_app
from wakecast.live.http.guard import Access
from wakecast.live.serving import make_service

ANNA, BERTA, CARLA, DORA = range(257000001, 257000005)
MOB = 972000001
# Both pairs meet at minute 10.
TRAFFIC = pl.concat(
    [
        meeting(180.0, minutes=10, ids=(ANNA, BERTA)),
        meeting(180.0, minutes=10, ids=(CARLA, DORA), origin=(51, 4)),
    ]
)


def until(end, start=-1.0, **options):
    return as_nmea(TRAFFIC.filter(pl.col("time") > minute(start), pl.col("time") <= minute(end)), **options)


class DirectTransport(httpx.BaseTransport):
    """Calls the application with no socket, and starts none of the service's threads."""

    def __init__(self, app):
        self.inner = httpx.ASGITransport(app)

    def handle_request(self, request):
        async def ask():
            answer = await self.inner.handle_async_request(request)
            return httpx.Response(answer.status_code, content=await answer.aread())

        return asyncio.run(ask())


@functools.lru_cache(1)
def api(service):
    app = make_app(service, Access.of("127.0.0.1", None))
    return httpx.Client(transport=DirectTransport(app), base_url="http://127.0.0.1")


def open_alerts(service):
    return [alert["mmsi"] for alert in api(service).get("/api/alerts?open=true").json()]


def test_a_snooze_closes_alerts_outlasts_a_restart_and_ends(tmp_path):
    service, hear = fed_by_hand(tmp_path)
    hear(until(7))
    assert sorted(open_alerts(service)) == [ANNA, CARLA]
    snooze = api(service).put(f"/api/snoozes/{BERTA}", json={"duration": "90s"}).json()
    assert snooze == {
        "mmsi": BERTA,
        "name": None,
        "since": "2024-03-01T00:07:00Z",
        "until": "2024-03-01T00:08:30Z",
    }
    assert open_alerts(service) == [CARLA]
    service.close()

    service, hear = fed_by_hand(tmp_path)
    assert api(service).get("/api/snoozes").json() == [snooze]
    hear(until(7.5))
    hear(until(8, 7.5))
    assert open_alerts(service) == [CARLA]
    assert service.status()["alerts_suppressed"] == {"snooze": 1}
    assert 'wakecast_alerts_suppressed_total{reason="snooze"} 1.0' in api(service).get("/metrics").text
    hear(until(8.5, 8))
    assert sorted(open_alerts(service)) == [ANNA, CARLA]
    assert service.monitor.store.snoozes() == []


def test_a_wrong_snooze_is_refused(tmp_path):
    client = api(fed_by_hand(tmp_path)[0])
    for mmsi, duration, message in [
        (MOB, "1h", "distress beacon"),
        ("ANNA", "1h", "no ship 'ANNA'"),
        (ANNA, "30", "must be a duration"),
        (ANNA, "8d", "up to 7 d"),
    ]:
        answer = client.put(f"/api/snoozes/{mmsi}", json={"duration": duration})
        assert answer.status_code == 400
        assert message in answer.json()["detail"]
    assert client.delete(f"/api/snoozes/{ANNA}").status_code == 404
    assert client.get("/api/snoozes").json() == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"own": DORA}, "own ship"),
        ({"ignore_type": "tug"}, "filter"),
        ({"ship_type": "tanker"}, "filter"),
        ({"min_length": 100}, "filter"),
        ({"exempt": "Basin=50,4,10km"}, "exempt zone"),
    ],
)
def test_a_watch_keeps_back_one_meeting_and_no_distress(tmp_path, options, cause):
    """The other pair has not given its types and lengths yet."""
    service, hear = fed_by_hand(tmp_path, **options)
    tugs = [sentences(type=5, mmsi=mmsi, ship_type=52, to_bow=20, to_stern=10) for mmsi in (ANNA, BERTA)]
    hear(
        "".join(f"{line}\n" for tug in tugs for line in tug).encode() + until(8) + as_nmea(beacon(0, begin=8))
    )
    assert open_alerts(service) == [MOB, CARLA]
    assert service.status()["alerts_suppressed"] == {cause: 1}


def test_own_ship_is_found_on_a_feed_and_missed_when_it_is_not_heard(tmp_path):
    service, hear = fed_by_hand(tmp_path)
    hear(until(8, own=[BERTA]))
    assert service.status()["own"] == BERTA
    assert open_alerts(service) == [ANNA]
    hear(as_nmea(straight(12, mmsi=CARLA, begin=8, origin=(51, 4))))
    assert service.status()["problems"] == [
        f"own ship {BERTA} is not heard, so no collision alert can be raised"
    ]


def test_own_ship_is_found_in_the_sentences_of_json(tmp_path):
    service, hear = fed_by_hand(tmp_path)
    sentence = as_nmea(straight(0, mmsi=ANNA), stamped=False, own=[ANNA]).decode().strip()
    hear(json.dumps({"type": 1, "mmsi": ANNA, "lat": 50, "lon": 4, "nmea": [sentence]}).encode() + b"\n")
    assert service.status()["own"] == ANNA


def test_a_beacon_raises_one_alert_at_once_and_is_no_ship(tmp_path):
    service, hear = fed_by_hand(tmp_path / "store", record=tmp_path / "heard")
    client = api(service)
    hear(as_nmea(beacon(0).with_columns(lat=91, lon=181)))
    [alert] = client.get("/api/alerts").json()
    assert (alert["kind"], alert["lat"], alert["closed"]) == ("distress", None, None)

    hear(as_nmea(beacon(0, begin=1)))
    assert client.get("/page/chart").json()["middleLon"] == pytest.approx(4.02)
    client.post(f"/api/alerts/{alert['id']}/acknowledge")
    hear(until(8) + as_nmea(beacon(0, begin=8, mmsi=970000001, status=15)))
    first, *others = client.get("/api/alerts").json()
    assert (first["id"], first["lat"], first["acknowledged"]) == (alert["id"], 50.05, True)
    assert {other["kind"] for other in others} == {"encounter"}
    beacons = client.get("/api/beacons").json()
    assert [(one["type"], one["test"]) for one in beacons] == [("MOB", False), ("AIS-SART", True)]
    assert service.status()["ships"] == len(client.get("/api/vessels").json()) == 4
    assert service.status()["problems"] == []

    service.close()
    [kept] = api(fed_by_hand(tmp_path / "store")[0]).get("/api/beacons").json()
    assert (kept["mmsi"], kept["lat"], kept["test"]) == (MOB, 50.05, False)

    assert wakecast.anomalies(tmp_path / "heard")["opened"].to_list() == [minute(0)]
    replay = make_service(replay=tmp_path / "heard")
    replay.tick()
    assert open_alerts(replay) == [MOB]


def test_a_beacon_on_a_late_feed_keeps_its_alert_for_an_hour(tmp_path):
    watch = Simulation(tmp_path, second=7200)
    ship = (0, straight(200, mmsi=ANNA), 0, 0)
    watch.run(7800, ship, (1, beacon(begin=1), 7200, 0), step_s=200)
    assert watch.alerts == [("distress", MOB, True)]
    watch.run(10_800, ship, step_s=600)
    assert watch.alerts == [("distress", MOB, True)]
    watch.run(11_400, ship, step_s=600)
    assert watch.alerts == [("distress", MOB, False)]
    assert watch.service.monitor.beacons.table.is_empty()
