"""The station and the ward in Chromium, at a tablet's size and a desktop's."""

import itertools
import json
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.data import london, sitters
from benchmarks.scenes import framed
from benchmarks.servers import jpeg, running, show

pytestmark = pytest.mark.data

TABLET, DESKTOP = {"width": 820, "height": 1180}, {"width": 1280, "height": 900}
sizes = pytest.mark.parametrize("size", [TABLET, DESKTOP], ids=["tablet", "desktop"])
expect.set_options(timeout=60_000)

COUNT_REQUESTS = """
window.asked = { camera: 0, screen: 0 };
for (const [name, owner, method] of [
  ["camera", navigator.mediaDevices, "getUserMedia"], ["screen", navigator.wakeLock, "request"],
]) {
  const ask = owner[method].bind(owner);
  owner[method] = (...given) => (asked[name]++, ask(...given));
}
"""
AS_IF_HIDDEN = """
for (const name of ["setTimeout", "setInterval"]) {
  const set = window[name];
  window[name] = (work, ms, ...rest) => set(work, Math.max(ms ?? 0, 1000), ...rest);
}
"""
WATCH_KEYS = """
new MutationObserver(() => {
  const key = document.querySelector("[data-intensity]");
  const { x, y, width } = key.getBoundingClientRect();
  if (width) window.tappable ??= document.elementFromPoint(x + 20, y + 20) === key;
}).observe(document.querySelector("#running"), { attributes: true });
"""
PLACES = """() => [...document.querySelectorAll("#running button, #stop")]
    .map((button) => JSON.stringify(button.getBoundingClientRect()))"""


@pytest.fixture
def browser_flags(tmp_path, rest, grimace):
    """Chromium plays MJPEG at 30 frames a second, over and over."""
    (tmp_path / "camera.mjpeg").write_bytes(jpeg(rest) * 105 + jpeg(grimace) * 45)
    return [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}",
    ]


def visit(page, server, path, size):
    page.set_viewport_size(size)
    page.add_init_script(COUNT_REQUESTS)
    page.goto(f"{server.base}{path}?token={server.token}")


def tap(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@contextmanager
def sending(socket, pictures, step_s):
    def send():
        while not done.wait(step_s):
            socket.send(jpeg(next(pictures)))

    done = threading.Event()
    (sender := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        sender.join()


def hurt(socket, rest, grimace):
    show(socket, grimace, lambda event: event["type"] == "alert")
    show(socket, rest, lambda event: event.get("state") == "neutral")


@sizes
def test_the_page_outlives_a_killed_server_with_its_alert_and_its_marks(tmp_path, page, size):
    with running("serve", "--data", tmp_path / "data") as server:
        station = server.station()
        visit(page, server, station, size)
        page.get_by_text("Good: the face can be read.").wait_for()
        tap(page, "Start session")
        page.get_by_label("Another exercise").fill("Reach")
        tap(page, "Begin")
        page.get_by_text("Lower the intensity now").wait_for()
        tap(page, "Intensity 3")
        page.wait_for_function("() => !Object.keys(localStorage).some((key) => /outbox/.test(key))")
        before = server.call("GET", station)
        began = time.monotonic() - before["elapsed_s"]
        server.process.kill()

    expect(page.locator("#banner")).to_have_text("No connection")
    tap(page, "Rating 6")
    rated_s = time.monotonic() - began
    expect(page.get_by_label("Rating 6")).to_have_attribute("aria-pressed", "true")
    time.sleep(1)

    with running("serve", "--data", tmp_path / "data", port=server.port) as server:
        expect(page.locator("#banner")).to_have_text("Who is the patient?")
        tap(page, "This face is the patient")
        expect(page.locator("#banner")).to_have_text("neutral")
        page.get_by_role("button", name="Undo the choice of face").wait_for()
        tap(page, "Confirm")
        tap(page, "Stop and show the report")
        page.wait_for_url(f"**/sessions/{before['session']}")
        summary = server.call("GET", f"/sessions/{before['session']}/summary")

    first = summary["people"][0]["alerts"][0]
    assert (first["time_s"], first["response"]) == (before["alerts"][0]["time_s"], "confirmed")
    assert summary["ratings"] == [{"time_s": pytest.approx(rated_s, abs=0.9), "rating": 6}]
    assert [(row["exercise"], row["intensity"]) for row in summary["exercises"]] == [("Reach", 3)]


@sizes
def test_nothing_moves_under_the_finger_and_a_second_screen_only_watches(
    server, page, size, rest, grimace
):
    server.station("calm")
    station = server.station()
    with server.socket(f"{station}/events", max_queue=None) as socket:
        show(socket, rest, lambda event: event.get("state") == "neutral")
        server.call("POST", f"{station}/start")
        visit(page, server, station, size)
        tap(page, "Rating 0")  # The first tap also takes away the button for the sound.
        places = page.evaluate(PLACES)
        for _ in range(2):
            hurt(socket, rest, grimace)
    page.get_by_text("1 more waiting").wait_for()
    assert page.evaluate(PLACES) == places

    page.get_by_role("button", name="Reject").dblclick(delay=100)
    expect(page.get_by_role("button", name="Reject")).to_be_enabled()

    assert [alert["number"] for alert in server.call("GET", station)["alerts"]] == [2]
    assert page.evaluate("asked.camera") == 0
    assert page.evaluate("asked.screen") > 0
    page.goto(server.base)
    expect(page.locator(".station").first).to_contain_text("Lower the intensity now")
    form = page.get_by_role("button", name="Open station")
    top = form.evaluate("(button) => button.offsetTop")
    tap(page, "Acknowledge")
    expect(page.get_by_text("Lower the intensity now")).to_have_count(0)
    assert form.evaluate("(button) => button.offsetTop") == top


@sizes
def test_the_camera_keeps_its_rate_with_slowed_timers_comes_back_and_is_handed_over(
    server, page, size
):
    def steps_s():
        with server.socket(f"{station}/events") as socket:
            times = (e["captured_s"] for e in map(json.loads, socket) if e.get("captured_s"))
            return sorted(-next(times) + next(times) for _ in range(5))

    station = server.station()
    page.add_init_script(AS_IF_HIDDEN)
    visit(page, server, station, size)
    page.get_by_text("Good: the face can be read.").wait_for()
    assert steps_s()[0] < 0.9

    page.evaluate("document.querySelector('video').srcObject.getTracks()[0].stop()")
    page.wait_for_function("() => asked.camera === 2")
    assert steps_s()[0] < 0.9

    other = page.context.browser.new_page()
    visit(other, server, station, size)
    other.locator("#relayed[src]").wait_for()
    assert other.evaluate("asked.camera") == 0
    tap(other, "Use this device's camera")
    page.get_by_text("This screen only watches").wait_for()
    page.wait_for_function("() => !document.querySelector('video').srcObject")
    other.locator("video").wait_for()
    other.get_by_text("Good: the face can be read.").wait_for()


@sizes
def test_a_choice_of_face_is_undone_and_too_few_pictures_are_shown_loudly(server, page, size, rest):
    pair = np.hstack([rest[:, 160:480], framed(london(sitters()[3]))[:, 160:480]])
    both, station = itertools.cycle(np.roll(pair, n, 1) for n in (0, 2)), server.station()
    with server.socket(f"{station}/events", max_queue=None) as socket:
        show(socket, pair, lambda event: event.get("faces") == 2)
        server.call("POST", f"{station}/start")
        with sending(socket, both, 0.1):
            visit(page, server, station, size)
            page.get_by_role("button", name="Face 2 is the patient").click(force=True)
            page.get_by_role("button", name="Face 1 is the patient").wait_for()
            tap(page, "Undo the choice of face")
            page.get_by_role("button", name="Face 2 is the patient").wait_for()
            expect(page.locator("#undo")).to_be_hidden()
        with sending(socket, both, 0.7):
            expect(page.locator("#banner[data-state=blind]")).to_have_text("Too few pictures")
            assert page.title().startswith("NOT WATCHING")
    number = server.call("POST", f"{station}/stop")["session"]
    assert server.call("GET", f"/sessions/{number}/summary")["patient"] == 1


@sizes
def test_a_second_tap_on_start_marks_nothing_and_an_exercise_with_its_intensity_is_one_row(
    server, page, size
):
    station = server.station()
    visit(page, server, station, size)
    page.get_by_text("Good: the face can be read.").wait_for()
    page.evaluate(WATCH_KEYS)
    tap(page, "Start session")
    page.get_by_label("Another exercise").fill("Reach")
    tap(page, "Begin")
    tap(page, "Intensity 3")
    number = server.call("GET", station)["session"]
    assert page.evaluate("tappable") is False
    tap(page, "Stop and show the report")
    page.wait_for_url(f"**/sessions/{number}")

    [row] = server.call("GET", f"/sessions/{number}/summary")["exercises"]
    assert (row["exercise"], row["intensity"], len(row["bouts"])) == ("Reach", 3, 1)


@sizes
def test_an_unanswered_pain_alert_comes_first_on_the_ward(server, page, size, rest, grimace):
    for name in ("blind", "hurting", "lost"):
        station = server.station(name)
        with server.socket(f"{station}/events", max_queue=None) as socket:
            show(socket, rest, lambda event: event.get("state") == "neutral")
            server.call("POST", f"{station}/start")
            if name == "hurting":
                hurt(socket, rest, grimace)
    visit(page, server, "/", size)

    expect(page.locator(".who")).to_contain_text(["hurting", "blind", "lost"])
    tap(page, "Acknowledge")
    expect(page.locator(".who")).to_contain_text(["blind", "hurting", "lost"])


def test_a_mark_that_misses_its_session_is_shown_to_the_therapist(server, page, rest):
    station = server.station()
    with server.socket(f"{station}/events") as socket:
        show(socket, rest, lambda event: event.get("state") == "neutral")
        server.call("POST", f"{station}/start")
    visit(page, server, station, TABLET)
    page.route("**/marks", lambda route: route.abort())
    tap(page, "Rating 7")
    server.call("POST", f"{station}/stop")

    expect(page.get_by_role("dialog")).to_contain_text("Own rating 7")


def make_swaying_frames(image):
    return itertools.cycle(np.roll(image, shift_px, 1) for shift_px in (0, 2))


@sizes
def test_page_warns_until_one_of_two_faces_is_tapped(server, page, size, rest):
    pair = np.hstack([rest[:, 160:480], framed(london(sitters()[3]))[:, 160:480]])
    station = server.station()
    with (
        server.socket(f"{station}/events", max_queue=None) as socket,
        sending(socket, make_swaying_frames(pair), 0.1),
    ):
        visit(page, server, station, size)
        expect(page.locator("#banner")).to_have_text("Who is the patient?")
        page.get_by_role("button", name="The framed face is the patient").click(force=True)

        expect(page.locator("#banner")).to_have_text("neutral")


@sizes
def test_wrong_face_is_replaced_and_discomfort_prompts(server, page, size, portrait):
    frames = [framed(london(sitters()[3]))]
    source = (np.roll(frames[-1], 2 * (index % 2), 1) for index in itertools.count())
    station = server.station()
    with (
        server.socket(f"{station}/events", max_queue=None) as socket,
        sending(socket, source, 0.1),
    ):
        visit(page, server, station, size)
        page.get_by_text("Good: the face can be read.").wait_for()
        tap(page, "Start session")
        time.sleep(2)
        frames.append(np.roll(portrait.frame("rest"), 130, 1))
        page.locator("#replace").wait_for()
        tap(page, "Only this face: the earlier one was wrong")
        tap(page, "Record the rest again")
        expect(page.locator("#rest-again")).to_be_disabled()
        expect(page.locator("#rest-again")).to_be_enabled()
        frames.append(np.roll(portrait.frame("frown"), 130, 1))
        expect(page.locator("#banner")).to_have_text("Discomfort: ask")
        expect(page.locator("#advice")).to_contain_text("Ask the patient")
        frames.append(frames[1])
        tap(page, "Rating 0")
        expect(page.locator("#advice")).to_have_text("")
    session_id = server.call("POST", f"{station}/stop")["session"]

    assert server.call("GET", f"/sessions/{session_id}/summary")["patient"] == 2
