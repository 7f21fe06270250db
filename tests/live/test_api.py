import gzip
import json
import socket

import polars as pl
import pytest
import shapely
from pydantic import TypeAdapter
from serving import eventually, paused_replay, served
from traffic import meeting, straight

import wakecast
from wakecast.core.errors import SettingError
from wakecast.live import views
from wakecast.live.http import schemas
from wakecast.live.http.guard import MAX_BODY_BYTES, Access

HOSTILE = "<script>alert(1)</script>"
TOKEN = "sixteen-or-more-letters"
TRAFFIC = pl.concat([meeting(180.0), straight(30, mmsi=3, knots=0.0, origin=(50.02, 4.05))]).with_columns(
    name=pl.col("mmsi").replace_strict({1: HOSTILE, 2: "BERTA", 3: "AT REST"})
)


def paused_before_the_pass():
    return paused_replay(TRAFFIC, at_minute=18)


@pytest.fixture(scope="module")
def client():
    with served(paused_before_the_pass()) as client:
        eventually(lambda: client.get("/api/alerts").json())
        yield client


def test_vessels_come_with_forecasts_as_the_schema_says(client):
    vessels = TypeAdapter(list[schemas.Vessel]).validate_json(client.get("/api/vessels").content)
    assert [(ship.mmsi, ship.name, ship.stopped, len(ship.forecast)) for ship in vessels] == [
        (1, HOSTILE, False, 30),
        (2, "BERTA", False, 30),
        (3, "AT REST", True, 30),
    ]
    for query, expected in {
        "mmsi=2": [2],
        "moving=false": [3],
        "bbox=4.02,50,5,51": [3],
        "mmsi=99": [],
    }.items():
        assert [ship["mmsi"] for ship in client.get(f"/api/vessels?{query}").json()] == expected
    assert client.get("/api/vessels?bbox=north").status_code == 400


def test_regions_come_only_when_asked_for(client, monkeypatch):
    assert "regions" not in client.get("/api/vessels").json()[0]
    answer = client.get("/api/vessels?mmsi=2&regions=10m,30m")
    [ship] = TypeAdapter(list[schemas.Vessel]).validate_json(answer.content)
    for region, step in zip(ship.regions, [ship.forecast[9], ship.forecast[29]], strict=True):
        assert region.time == step.time
        assert shapely.contains_xy(shapely.geometry.shape(dict(region.geometry)), step.lon, step.lat)
    posted = client.post("/api/forecast?regions=30m", content=TRAFFIC.write_csv())
    assert [len(ship["regions"]) for ship in posted.json()] == [1, 1, 1]
    assert client.get("/api/vessels?mmsi=99&regions=30m").json() == []
    assert "no region at 2h" in client.get("/api/vessels?regions=2h").json()["detail"]
    monkeypatch.setattr(views, "MAX_REGIONS_PER_REQUEST", 2)
    assert client.get("/api/vessels?regions=30m").status_code == 400


def test_alerts_can_be_acknowledged(client):
    [alert] = TypeAdapter(list[schemas.Alert]).validate_json(client.get("/api/alerts?open=true").content)
    assert (alert.title, alert.encounter, alert.other_name) == ("Collision risk", "head-on", "BERTA")
    assert client.post(f"/api/alerts/{alert.id}/acknowledge").json()["acknowledged"]
    assert client.post("/api/alerts/999/acknowledge").status_code == 404


@pytest.mark.parametrize(
    "spell",
    [pl.DataFrame.write_csv, pl.DataFrame.write_json, lambda table: f'{{"reports": {table.write_json()}}}'],
)
def test_a_posted_forecast_is_the_librarys(client, spell):
    ship = straight(10, mmsi=77)
    [answer] = client.post("/api/forecast", content=spell(ship)).json()
    assert [step["lat"] for step in answer["forecast"]] == pytest.approx(
        wakecast.predict(ship)["lat"].to_list(), abs=1e-5
    )


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b'[{"mmsi": 1}]', b"[" * 10_000, gzip.compress(b"mmsi,time,lat,lon\n")],
    ids=len,
)
def test_a_bad_body_gets_a_reason(client, body):
    response = client.post("/api/forecast", content=body)
    assert response.status_code == 400
    assert "wakecast-" not in response.json()["detail"]


def test_a_large_body_is_refused_with_or_without_its_length(client):
    assert client.post("/api/forecast", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("/api/forecast", content=(b" " * 2**20 for _ in range(17))).status_code == 413


def test_strange_hosts_and_origins_are_refused(client):
    assert client.get("/api/vessels", headers={"Host": "elsewhere.example"}).status_code == 400
    for origin, status in (("http://elsewhere.example", 403), ("null", 403), (str(client.base_url), 200)):
        assert client.post("/api/replay", json={}, headers={"Origin": origin}).status_code == status


def test_health_metrics_and_openapi(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert "wakecast_moving_ships 2.0" in client.get("/metrics").text
    assert {"/api/vessels", "/api/alerts", "/api/forecast", "/api/stream", "/healthz", "/metrics"} <= set(
        client.get("/openapi.json").json()["paths"]
    )


def test_the_stream_flows_while_another_client_reads_nothing(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as idle:
        idle.sendall(b"GET /api/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with client.stream("GET", "/api/stream") as response:
            lines = (line for line in response.iter_lines() if line)
            events = {next(lines): json.loads(next(lines).removeprefix("data: ")) for _ in range(3)}
    assert events["event: status"]["ships"] == len(events["event: vessels"]) == 3


def test_other_addresses_need_a_token_and_then_ask_for_it():
    for token in (None, "short"):
        with pytest.raises(SettingError, match="WAKECAST_TOKEN"):
            Access.of("0.0.0.0", token)
    with served(paused_before_the_pass(), TOKEN) as client:
        assert [
            client.get(path).status_code
            for path in ("/healthz", "/", "/metrics", "/api/vessels", "/?token=é")
        ] == [200, 401, 401, 401, 401]
        assert client.get("/api/vessels", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        welcome = client.get(f"/?token={TOKEN}", follow_redirects=True)
        assert (welcome.status_code, welcome.url.query) == (200, b"")
