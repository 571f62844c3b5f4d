"""The token in Chromium, beside another web server on the same host."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from playwright.sync_api import expect

from benchmarks.servers import jpeg


@pytest.fixture
def neighbour(server):
    """Shows the printed link, and notes the headers that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            other.heard.append(dict(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{server.link}">miena</a>'.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as other:
        other.heard = []
        threading.Thread(target=other.serve_forever).start()
        yield other
        other.shutdown()


def test_the_link_works_from_another_site_and_another_port_learns_nothing(server, page, neighbour):
    server.call("POST", "/patients", {"id": "p1", "name": "Ann Lee"})
    page.goto(server.base + "/patients")
    assert page.inner_text("body").startswith("Open the link")

    page.goto(f"http://localhost:{neighbour.server_port}/")  # Another site than 127.0.0.1.
    page.get_by_role("link").click()
    page.get_by_text("No station is open.").wait_for()
    assert page.url == server.base + "/"
    page.goto(f"http://127.0.0.1:{neighbour.server_port}/patients")

    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)
    assert server.token not in str(neighbour.heard)
    for headers in neighbour.heard:
        del headers["Host"]
        for path in ("/patients", "/api/patients"):
            replayed = httpx2.get(server.base + path, headers=headers, trust_env=False)
            assert "Ann" not in replayed.text
    page.goto(server.base + "/patients?token=outdated")
    page.reload()
    assert page.get_by_role("link", name="Ann Lee").is_visible()


def test_a_second_tab_cannot_undo_an_edit_and_downloads_work(server, page):
    def save(tab):
        with tab.expect_event("load"):
            tab.get_by_role("button", name="Save").click()

    server.call("POST", "/patients", {"id": "p1", "keep_pictures": True, "note": "\na\r\n'b'"})
    page.goto(server.link)
    page.goto(server.base + "/patients/p1")
    with page.expect_popup() as opened:
        page.evaluate("open(location, '_blank', 'noopener')")
    second = opened.value
    second.get_by_label("Name", exact=True).fill("Ann")

    page.get_by_label("Keep face pictures").uncheck()
    save(page)
    save(second)
    server.call("PATCH", "/patients/p1", {"affected_side": "left"})
    second.get_by_label("Affected side").select_option("right")
    second.get_by_role("button", name="Save").click()

    second.get_by_text("changed elsewhere").wait_for()
    kept = server.call("GET", "/patients/p1")
    assert kept["affected_side"] == "left"
    assert (kept["name"], kept["keep_pictures"], kept["note"]) == ("Ann", False, "\na\r\n'b'")

    page.goto(server.base + "/patients")
    backup = server.base + "/api/backup"
    for start in (page.get_by_text("Download a backup").click, lambda: page.goto(backup)):
        with page.expect_download() as download:
            start()
        assert download.value.suggested_filename.endswith(".sqlite")
        assert download.value.path().read_bytes().startswith(b"SQLite format 3")


def test_a_cameras_pictures_are_fetched_with_the_token_and_shown(server, page, rest):
    def answer(route):
        sent.append(route.request.headers["authorization"])
        route.fulfill(body=jpeg(rest[:, : 100 * min(len(sent), 2)]), content_type="image/jpeg")

    sent = []
    page.route("**/picture", answer)
    page.goto(server.link)

    page.evaluate("""import("/static/camera.js").then(({ showServerCamera }) =>
        showServerCamera(document.body.appendChild(new Image()), "/picture"))""")

    expect(page.locator("img")).to_have_js_property("naturalWidth", 200, timeout=60_000)
    assert set(sent) == {server.headers["Authorization"]}
