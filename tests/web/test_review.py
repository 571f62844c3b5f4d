"""The therapist's pages in Chromium, on a tablet and on a desktop."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from benchmarks.servers import running
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from tests.scripts import assessed, observed

SIZES = {"tablet": {"width": 820, "height": 1180}, "desktop": {"width": 1440, "height": 900}}
CALM = [("neutral", 20)]
PAIN = [("neutral", 12), ("painful", 2), ("neutral", 6)]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    with running("serve", "--data", data := tmp_path_factory.mktemp("review") / "data") as server:
        server.data = data
        yield server


@pytest.fixture(params=SIZES)
def size(request, page, clinic):
    page.set_viewport_size(SIZES[request.param])
    page.goto(clinic.link)
    return request.param


def filed(clinic, patient, *sessions):
    with closing(Database(clinic.data)) as database:
        known = Patients(database).add(patient)
        return [Corrections(database).file(known, each, "a.mp4") for each in sessions]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.locator("main:not([aria-busy])").wait_for()


def drag(page, start_s, end_s, down_px=100):
    """With a finger on the tablet, and with the mouse on the desktop."""
    page.locator("#timeline").scroll_into_view_if_needed()
    box = page.locator("#timeline svg").bounding_box()
    scale = box["width"] / 1005
    start, end = (
        {"x": box["x"] + scale * (105 + 880 * time_s / 20), "y": box["y"] + scale * down_px}
        for time_s in (start_s, end_s)
    )
    if page.viewport_size == SIZES["tablet"]:
        touch = page.context.new_cdp_session(page)
        for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    else:
        for point, then in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(**point)
            then()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_session_is_reviewed_and_a_stale_page_overwrites_nothing(clinic, page, size):
    session = assessed(observed(*CALM, beside=PAIN, fps=10))
    [number] = filed(clinic, Patient(id=f"review-{size}"), session)
    page.goto(f"{clinic.base}/sessions/{number}")
    found = page.locator(".findings")

    press(page, "Person 2 is the patient")
    drag(page, 4, 10)
    page.get_by_label("Name").fill("Reach")
    page.get_by_label("Intensity").fill("3")
    press(page, "Add")
    drag(page, 7, 10, down_px=43)  # The exercise itself.
    press(page, "Save the change")
    press(page, "Change Reach at intensity 3")
    drag(page, 13, 16)  # Its end.
    press(page, "Save the change")
    [bout] = clinic.call("GET", f"/sessions/{number}/annotations")["exercises"]
    assert (bout["start_s"], bout["end_s"]) == pytest.approx((7, 16), abs=0.11)
    expect(found).to_contain_text("from 0:12, during Reach at intensity 3")
    press(page, "Reject")
    expect(found).to_contain_text("No pain was seen")
    page.get_by_label("Missed pain").check()
    drag(page, 17, 19)
    press(page, "Add")
    expect(found).to_contain_text("1 episode of pain")
    press(page, "Undo")
    expect(found).to_contain_text("No pain was seen")
    page.get_by_label("At rest").check()
    drag(page, 1, 3)
    press(page, "Set the rest")
    expect(page.get_by_text("Resting face: as stated")).to_be_visible()
    page.get_by_label("Own rating").check()
    page.get_by_label("Pain, 0 to 10").fill("4")
    press(page, "Add")
    expect(found).to_contain_text("out of 10: 4")

    clinic.call("POST", f"/sessions/{number}/edits", {"edit": "note", "note": "Theirs"})
    page.get_by_label("Your note").fill("Mine")
    press(page, "Save the note")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert clinic.call("GET", f"/sessions/{number}/annotations")["note"] == "Theirs"
    press(page, "Save the note")
    expect(page.locator("pre")).to_contain_text("Theirs\nMine")
    assert fits(page)


def test_an_upload_with_its_table_is_played_from_the_disk_and_refiled(clinic, page, size, clip):
    filed(clinic, Patient(id=f"wrong-{size}"))
    filed(clinic, Patient(id=f"right-{size}", name=f"Zoë Møller {size}"))
    table = {"name": "t.csv", "mimeType": "text/csv", "buffer": b"start,end,exercise\n0,4,Grip"}
    page.goto(f"{clinic.base}/patients/wrong-{size}")
    page.get_by_label("upload a recording").set_input_files(clip)
    page.get_by_label("exercise table").set_input_files(table)
    page.get_by_role("button", name="Upload", exact=True).click()
    expect(page.get_by_role("button", name="Change Grip")).to_be_visible()
    page.get_by_label("from a table").set_input_files(table | {"name": "again.csv"})
    page.locator("main:not([aria-busy])").wait_for()
    page.get_by_label("Shift it by").fill("1")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="0:01 to 0:05")).to_be_visible()

    sent = []
    page.on("request", lambda request: request.post_data_buffer and sent.append(request.url))
    page.get_by_label("Play the video").set_input_files(clip)
    expect(page.locator("video")).to_be_visible()
    page.locator("#timeline svg").click()
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(2.26, 0.02)
    page.evaluate("document.querySelector('video').currentTime = 4")
    expect(page.locator(".playhead")).to_have_attribute("x1", "704")
    assert (sent, fits(page)) == ([], True)

    page.get_by_label("Date").fill("2026-03-15T12:00")
    page.locator("select[name=patient]").select_option(label=f"Zoë Møller {size} (right-{size})")
    page.get_by_role("button", name="Save the filing").click()
    expect(page.locator("header")).to_contain_text(f"Zoë Møller {size}15 March 2026")
    page.wait_for_load_state()
    page.get_by_role("link", name="Patients").click()
    page.get_by_label("Find").fill(f"moller zoe {size}")
    page.locator("#patients tr:visible a").click()
    page.get_by_label("ID", exact=True).fill(f"zoe-{size}")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("header")).to_contain_text(f"ID zoe-{size} · 1 session")


def test_files_of_one_recording_are_one_session_and_play_in_a_row(clinic, page, size, clip):
    """An action camera's chapters by themselves, and other files on request."""
    first, second = ("GX010007.MP4", "GX020007.MP4") if size == "tablet" else ("9.mp4", "10.mp4")
    content = {"mimeType": "video/mp4", "buffer": clip.read_bytes()}
    videos = [content | {"name": name} for name in (second, first)]
    rows = f"recording,start,end,exercise\n{first},0,4,Grip\n{second},1,3,Reach"
    table = {"name": "t.csv", "mimeType": "text/csv", "buffer": rows.encode()}
    filed(clinic, Patient(id=f"parts-{size}"))
    page.goto(f"{clinic.base}/patients/parts-{size}")
    page.get_by_label("upload a recording").set_input_files(videos)
    page.get_by_label("exercise table").set_input_files(table)
    page.get_by_label("Join them").set_checked(size == "desktop")
    page.get_by_role("button", name="Upload", exact=True).click()

    expect(page.locator("header")).to_contain_text(f"10 s · {first} and 1 more file")
    expect(page.get_by_role("button", name="0:06 to 0:08")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("from a table").set_input_files(table | {"name": "again.csv"})
    expect(page.get_by_role("button", name="Undo")).to_be_enabled()
    page.get_by_label("Play the video").set_input_files(videos[0])
    expect(page.get_by_role("alert")).to_contain_text(f"missing: {first}")
    page.get_by_label("Play the video").set_input_files(videos)
    expect(video := page.locator("video")).to_be_visible()
    page.get_by_role("button", name="0:06 to 0:08").click()
    expect(video).to_have_js_property("currentTime", 1)
    page.get_by_role("button", name="0:00 to 0:04").click()
    video.evaluate("video => { video.playbackRate = video.defaultPlaybackRate = 8; video.play() }")
    expect(page.locator(".playhead")).to_have_attribute("x1", "880")


@pytest.mark.parametrize("name", SIZES)
def test_uploads_outlive_a_second_one_a_reload_and_a_kill(page, name, clip, tmp_path):
    def upload(number):
        content = clip.read_bytes() + b"\0\0\0\x08free" * number
        video = {"name": f"{number}.mp4", "mimeType": "video/mp4", "buffer": content}
        page.get_by_label("upload a recording").set_input_files(video)
        page.get_by_role("button", name="Upload", exact=True).click()

    page.set_viewport_size(SIZES[name])
    with running("serve", "--data", tmp_path / "data") as server:
        server.call("POST", "/patients", {"id": "p1"})
        page.goto(f"{server.base}/patients/p1?token={server.token}")
        for number in range(3):
            upload(number)
        expect(page.get_by_text("Keep this page open")).to_have_count(0)
        page.reload()
        server.process.kill()
    upload(3)
    expect(page.get_by_role("alert")).to_contain_text("3.mp4 is sent when it is back")

    with running("serve", "--data", tmp_path / "data", port=server.port) as server:
        expect(page.get_by_text("3.mp4 is ready").or_(page.locator("#timeline"))).to_be_visible()
        expect(page.locator("header")).to_contain_text(re.compile("4 sessions|3.mp4"))
        sources = [row["source"] for row in server.call("GET", "/patients/p1/sessions")]
    assert sorted(sources) == [f"{number}.mp4" for number in range(4)]


def test_a_stale_patient_form_overwrites_nothing_and_a_new_side_reassesses(clinic, page, size):
    [number] = filed(clinic, Patient(id=f"side-{size}"), assessed(observed(*CALM, fps=4)))
    page.goto(f"{clinic.base}/patients/side-{size}")
    clinic.call("PATCH", f"/patients/side-{size}", {"note": "Theirs"})

    page.get_by_role("textbox", name="Note").fill("Mine")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    page.get_by_role("textbox", name="Note").fill("")
    page.get_by_label("Affected side").select_option("left")
    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("header")).to_contain_text("left side affected")
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Theirs")
    assert clinic.call("GET", f"/sessions/{number}/summary")["options"]["affected_side"] == "left"


def test_the_next_session_is_suggested_copied_and_printed_on_one_page(clinic, page, size):
    names = ["Reach", *(f"A long name for the exercise number {n} of a day" for n in range(7))]
    bouts = [(2.5 * n, 2.5 * (n + 1), name, 2) for n, name in enumerate(names)]
    sessions = [assessed(observed(*CALM, fps=4), bouts)] * 14
    filed(clinic, Patient(id=f"loop-{size}", name="Ann Lee"), *sessions)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{clinic.base}/patients/loop-{size}")

    expect(page.locator(".course").first).to_contain_text("Progress from 2")
    assert (page.locator(".course").first.locator("li").count(), fits(page)) == (4, True)
    press(page, "Copy the note")
    note = page.evaluate("navigator.clipboard.readText()")
    assert note.startswith(f"Ann Lee (ID loop-{size})\nSession of ")
    assert "- Reach: Progress from 2." in note

    page.get_by_role("link", name="Course of treatment").click()
    expect(page.get_by_role("button", name="Print")).to_be_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_every_printed_page_names_the_patient_and_the_date(clinic, page):
    bouts = [(n, n + 1, f"Exercise {n}", 2) for n in range(20)]
    patient = Patient(id="print", name="Ann Lee")
    [number] = filed(clinic, patient, assessed(observed(*PAIN, fps=10), bouts))
    session = f"/sessions/{number}"
    page.goto(clinic.link)

    for path in ("/patients/print", "/patients/print/course", session, f"{session}/report"):
        page.goto(clinic.base + path)
        pdf = page.pdf(prefer_css_page_size=True)
        sheets = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).split(b"\f")[:-1]

        assert (len(sheets) == 1) == path.endswith("course")
        for sheet in sheets:
            assert re.search(r"Ann Lee \(ID print\) · \d+ \w+ 20\d\d", sheet.decode())
