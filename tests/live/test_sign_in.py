"""Signing in, by the form and by a link. The browser reaches the watch through a TLS proxy with a prefix."""

import pytest
from accessibility import DESK, PHONE, accessibility_problems
from playwright.sync_api import expect
from serving import served
from tls_proxy import PREFIX, tls_proxy
from traffic import straight

from wakecast.live.serving import make_service

TOKEN = "a+token/with%20odd=letters"
NEW_TOKEN = "another token & sixteen letters"


def paused():
    service = make_service(replay=straight(5))
    service.replay.control(paused=True)
    return service


@pytest.fixture(scope="module")
def watch():
    with served(paused(), TOKEN) as client:
        yield client


@pytest.fixture
def client(watch):
    watch.cookies.clear()
    return watch


@pytest.mark.parametrize(
    "spelled", [TOKEN, "a+token/with%2520odd=letters", "a%2Btoken%2Fwith%2520odd%3Dletters"]
)
def test_a_link_signs_in_however_the_token_is_spelled(client, spelled):
    welcome = client.get(f"/?ship=1&token={spelled}")
    assert (welcome.status_code, welcome.headers["location"]) == (303, "./?ship=1")
    assert "token" not in welcome.headers["set-cookie"]
    assert client.get("/api/status").status_code == 200
    assert client.get("/?token=from-an-old-bookmark").status_code == 303


@pytest.mark.parametrize("body", [b"", b"token=", b"token=%ff\xff", b"token=" + b"x" * 5000], ids=len)
def test_a_bad_form_gets_the_form_again(client, body):
    answer = client.post("/", content=body)
    assert answer.status_code == 401
    assert "<form" in answer.text
    assert not client.cookies


def test_a_program_is_told_what_is_wrong_and_other_sites_are_still_refused(client):
    assert "give the token" in client.get("/api/status").json()["detail"]
    assert "not this server's" in client.get("/metrics", headers={"Authorization": "Bearer old"}).text
    foreign = {"Origin": "https://elsewhere.example", "Sec-Fetch-Site": "cross-site"}
    assert client.post("/", data={"token": TOKEN}, headers=foreign).status_code == 403


def test_a_link_from_another_site_and_then_a_changed_token(browser, tmp_path):
    page = browser.new_page(viewport=DESK, ignore_https_errors=True)
    with tls_proxy(tmp_path) as proxy:
        with served(paused(), TOKEN) as first:
            proxy.upstream = str(first.base_url).rstrip("/")
            link = f'<a href="{proxy.url}?token={TOKEN}">The watch</a>'
            page.route("https://mail.test/", lambda route: route.fulfill(body=link, content_type="text/html"))
            page.goto("https://mail.test/")
            page.get_by_role("link").click()
            expect(page.locator("#counts")).to_contain_text("1 ship", timeout=90_000)
            assert "token" not in page.url
            [cookie] = page.context.cookies()
            assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == (PREFIX, True, True)

        with served(paused(), NEW_TOKEN) as second:
            proxy.upstream = str(second.base_url).rstrip("/")
            expect(page.locator("#problem")).to_contain_text("token has changed", timeout=90_000)
            for size in (DESK, PHONE):
                page.set_viewport_size(size)
                assert accessibility_problems(page) == []
            expect(page.get_by_label("Token")).to_be_focused()
            page.keyboard.type(f"{TOKEN}\n")
            expect(page.locator("#problem")).to_contain_text("not this server's token")
            page.get_by_label("Token").click()
            page.keyboard.type(NEW_TOKEN)
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("button", name="Resume").click()
            expect(page.get_by_role("button", name="Pause")).to_be_visible()
            page.close()
