"""The OpenAPI description, against the answers that it describes."""

import asyncio

import httpx
import pytest
from pydantic import TypeAdapter
from serving import fed_by_hand
from traffic import minute, straight, zone

from wakecast.live.http.app import make_app
from wakecast.live.http.guard import Access
from wakecast.live.serving import make_service

TOKEN = "sixteen-or-more-letters"


class Client:
    """Asks a service whose threads are not started."""

    def __init__(self, service):
        self.app = make_app(service, Access.of("127.0.0.1", TOKEN))

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        client = httpx.AsyncClient(transport=httpx.ASGITransport(self.app), headers=headers)
        return asyncio.run(client.request(method, f"http://localhost{path}", **options))

    def get(self, path):
        return self.request("GET", path)


@pytest.fixture(scope="module")
def replay():
    service = make_service(replay=straight(5), places=[zone(3500, 4000)], exempt=[zone(500, 900)])
    service.tick()
    return Client(service)


def check_answer(client, method, path, **options):
    """It must have every field of its schema, and no other."""
    [route] = [route for route in client.app.routes if route.path == path and method in route.methods]
    answer = client.request(method, path, **options)
    assert answer.status_code == 200, path
    return TypeAdapter(route.response_model).validate_json(answer.content, extra="forbid")


def test_it_declares_the_token_and_types_every_answer(replay):
    description = replay.get("/openapi.json").json()
    assert description["components"]["securitySchemes"]["bearer"]["scheme"] == "bearer"
    assert description["security"] == [{"bearer": []}]
    assert description["paths"]["/healthz"]["get"]["security"] == []
    for path, operations in description["paths"].items():
        for operation in operations.values():
            for answer in operation["responses"].values():
                [schema] = [content["schema"] for content in answer["content"].values()]
                assert "$ref" in schema.get("items", schema) or schema["type"] == "string", path


def test_the_answers_are_as_it_says(replay, tmp_path):
    for path in ("/api/status", "/api/places", "/api/exempt", "/api/vessels", "/healthz"):
        check_answer(replay, "GET", path)
    state = check_answer(replay, "POST", "/api/replay", json={"time": "2024-03-01T00:03"})
    assert (state.start, state.time, state.end) == (minute(0), minute(3), minute(5))
    assert replay.get("/api/vessels?at=2024-03-01T00:01").status_code == 409

    service, _ = fed_by_hand(tmp_path)
    live = Client(service)
    assert check_answer(live, "GET", "/api/status").feeds[0].state == "connecting"
    assert check_answer(live, "GET", "/api/past").start is None
    assert "no ship has been heard" in live.get("/api/past/2024-03-01T00:01").json()["detail"]
    assert live.get("/api/past/yesterday").status_code == 422
    service.close()
