"""End to end in Chromium, whose camera plays a video file."""

import pytest

from benchmarks.servers import jpeg

pytestmark = pytest.mark.data

COUNT_TONES = """
window.tones = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...given) {
  window.tones += 1;
  start.apply(this, given);
};
"""


@pytest.fixture
def browser_flags(tmp_path, rest, smile, grimace):
    """Chromium plays MJPEG at 30 frames a second, over and over."""
    (tmp_path / "camera.mjpeg").write_bytes(
        jpeg(rest) * 270 + jpeg(smile) * 75 + jpeg(grimace) * 75
    )
    return [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}",
    ]


def press(page, name):
    page.get_by_role("button", name=name, exact=True, disabled=False).first.press("Enter")


def test_rest_smile_grimace_alert_report_and_trend_by_keyboard(server, page):
    foreign = []
    page.on(
        "request",
        lambda request: (
            request.url.startswith((server.base, "data:", "blob:")) or foreign.append(request.url)
        ),
    )
    page.on("dialog", lambda dialog: dialog.accept())
    page.add_init_script(COUNT_TONES)
    page.goto(server.link)
    page.get_by_label("ID", exact=True).focus()
    for text, key in (("ann-1", "Tab"), ("Ann <b>Lee</b>", "Enter")):
        page.keyboard.type(text)
        page.keyboard.press(key)
    page.locator("h1", has_text="Ann").wait_for()
    press(page, "Open station")

    page.get_by_text("Good: the face can be read.").wait_for()
    press(page, "Record rest")
    page.locator("#start.primary:focus").wait_for()
    page.keyboard.press("Enter")
    page.get_by_label("Another exercise").fill("Reach")
    page.keyboard.press("Enter")
    page.locator("[data-exercise=Reach][aria-pressed=true]").wait_for()
    press(page, "Intensity 3")
    page.locator("#banner", has_text="happy").wait_for()
    page.get_by_text("Lower the intensity now").wait_for()
    assert page.evaluate("tones") > 0
    assert page.locator("h1").inner_text() == "Ann <b>Lee</b>"

    page.reload()  # The session goes on, and the alert stays until it is answered.
    page.locator("#banner", has_text="neutral").wait_for()
    press(page, "Rating 6")
    press(page, "Confirm")
    page.get_by_text("Lower the intensity now").first.wait_for(state="detached")
    press(page, "Stop and show the report")

    findings = page.locator(".findings").inner_text()
    assert "during Reach at intensity 3" in findings
    assert "out of 10: 6" in findings
    page.get_by_role("link", name="Ann <b>Lee</b>").press("Enter")
    assert page.get_by_role("img", name="own highest rating, 0 to 10: 6").is_visible()
    assert page.get_by_text("1 of 1 judged alert confirmed").is_visible()
    assert foreign == []


def test_a_lost_camera_and_a_lost_server_are_shown_loudly(server, page):
    station = server.station()
    page.goto(server.link)
    page.goto(server.base + station)
    page.get_by_text("Good: the face can be read.").wait_for()
    press(page, "Start session")
    page.get_by_label("Another exercise").wait_for()
    page.on("dialog", lambda dialog: dialog.accept())

    page.evaluate("document.querySelector('video').srcObject.getTracks()[0].stop()")
    page.locator("#banner[data-state=blind]", has_text="No camera").wait_for()
    page.goto(server.base)
    page.locator(".station .banner", has_text="No camera").wait_for()
    server.process.kill()

    page.locator(".station .banner", has_text="No connection").wait_for()
    assert page.get_by_text("nobody is being watched").is_visible()
