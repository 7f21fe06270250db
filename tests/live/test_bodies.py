import asyncio

import httpx
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from wakecast.live.http import bodies

LIMIT_BYTES = 10_000


async def count_bytes(scope, receive, send):
    body = await Request(scope, receive).body()
    await PlainTextResponse(str(len(body)))(scope, receive, send)


def client_of(app):
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")


async def in_chunks(size_bytes, finish=None):
    for _ in range(size_bytes // 1000):
        yield b"x" * 1000
    if finish:
        await finish.wait()


def test_unfinished_bodies_share_one_limit_and_give_it_back():
    limits = bodies.BodyLimits(count_bytes, LIMIT_BYTES, 2 * LIMIT_BYTES)

    async def scenario():
        client = client_of(limits)
        finish = asyncio.Event()
        slow = [asyncio.create_task(client.post("/", content=in_chunks(9000, finish))) for _ in range(2)]
        while limits.held_bytes < 18_000:
            await asyncio.sleep(0)
        for content in (b"x" * 5000, in_chunks(5000)):
            refused = await client.post("/", content=content)
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
        assert (await client.post("/", content=b"x" * 3000)).text == "3000"
        finish.set()
        assert [answer.text for answer in await asyncio.gather(*slow)] == ["9000", "9000"]
        assert (await client.post("/", content=in_chunks(11_000))).status_code == 413

    asyncio.run(scenario())
    assert limits.held_bytes == 0


def test_a_body_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_SENDING_S", 0.01)
    limits = bodies.BodyLimits(count_bytes, LIMIT_BYTES, LIMIT_BYTES)
    answer = asyncio.run(client_of(limits).post("/", content=in_chunks(9000, asyncio.Event())))
    assert (answer.status_code, limits.held_bytes) == (408, 0)
