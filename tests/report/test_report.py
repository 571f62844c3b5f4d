import re

import av
import numpy as np
import pytest
from PIL import Image

import miena
from benchmarks.data import crema
from benchmarks.scenes import write_clip
from miena.report.index import overview, write_index
from miena.report.timeline import WIDTH, Timeline, area
from tests.scripts import assessed, observed, play


def page_of(session, folder):
    return session.save(folder).read_text("utf-8")


def test_the_report_needs_nothing_else_and_says_once_what_is_not_validated(clip, tmp_path):
    page = page_of(miena.analyze(clip, everyone=True), tmp_path)

    assert {link[:10] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image"}
    assert "<script" not in page
    assert page.count("not clinically validated") == 1
    assert (
        page.index("No pain was seen")
        < page.index("Timeline")
        < page.index("Everyone: engaged 100%")
    )


def test_pictures_can_be_left_out(clip, tmp_path):
    assert "<img" not in page_of(miena.analyze(clip, pictures=False), tmp_path)


def test_markup_in_an_exercise_stays_text(clip, tmp_path):
    (tmp_path / "t.csv").write_text("start,end,exercise,intensity\n0,4,<script>x</script>,<u>\n")

    page = page_of(miena.analyze(clip, exercises=tmp_path / "t.csv"), tmp_path)

    assert "&lt;script&gt;x&lt;/script&gt;" in page
    assert not re.search("<script|<u>", page)


def test_a_short_pain_shows_on_a_long_timeline():
    summary = play(("neutral", 1000), ("painful", 0.6), ("neutral", 1000), ("away", 2000), fps=5)

    spans = list(Timeline(summary["frames"].judged, summary["duration_s"]).spans(1))

    assert [span.label for span in spans] == ["neutral", "painful", "neutral", "no_face"]
    assert spans[1].x == pytest.approx(WIDTH / 4, abs=1)


def test_a_trace_breaks_off_where_nothing_was_read():
    assert area([8, 8, None, 16], top=16, height=10) == "M0 0V-5H2V0ZM3 0V-10H4V0Z"


def decoded(path, kind):
    with av.open(str(path)) as container:
        return list(container.decode(**{kind: 0}))


def test_the_annotated_video_is_upright_drawn_on_and_keeps_uneven_timing(rest, smile, tmp_path):
    parts = [(np.rot90(rest, -1), 1, 30), (np.rot90(smile, -1), 1.5, 10)]
    path = write_clip(
        tmp_path / "a.mp4", parts, prepare=lambda stream: stream.set_display_rotation(90)
    )
    session = miena.analyze(path)

    session.save(tmp_path, annotate=True)

    frames = decoded(tmp_path / "annotated.mp4", "video")
    assert [frame.time for frame in frames] == pytest.approx(
        [row["time_s"] for row in session.frames], abs=1e-3
    )
    last, row = frames[-1].to_ndarray(format="rgb24"), session.frames[-1]
    assert np.median(abs(last.astype(int) - smile)) <= 3
    assert last[row["box_y"] + row["box_h"] + 2, row["box_x"] + 20].tolist() == pytest.approx(
        [0, 158, 115], abs=25
    )


@pytest.mark.data
def test_the_annotated_video_keeps_its_sound_in_step(tmp_path):
    miena.analyze(crema("NEU"), fps=5).save(tmp_path, annotate=True)

    def loudest_s(path):
        loudest = max(decoded(path, "audio"), key=lambda chunk: abs(chunk.to_ndarray()).max())
        return loudest.time - decoded(path, "video")[0].time

    assert loudest_s(tmp_path / "annotated.mp4") == pytest.approx(loudest_s(crema("NEU")), abs=0.05)
    assert len(decoded(tmp_path / "annotated.mp4", "video")) == 61


@pytest.mark.data
def test_a_photo_report_puts_pain_first(tmp_path, rest, smile, grimace):
    for name, photo in (("a", rest), ("b", smile), ("c", grimace)):
        Image.fromarray(photo).save(tmp_path / f"{name}.png")

    page = page_of(miena.analyze(tmp_path), tmp_path / "out")

    assert re.findall(r">(\w)\.png</i>", page) == ["c", "a", "b"]


def test_an_exercise_after_the_recording_is_not_blamed_on_the_camera():
    summary = play(("neutral", 10), bouts=[(0, 10, "Reach", 1), (20, 30, "Reach", 2)])

    seen, unseen = summary["exercises"]
    assert (seen["pain_free"], unseen["pain_free"]) == (True, None)
    assert "(outside the recording)" in unseen["why"]


def test_the_index_shows_fatigue_and_low_mood(tmp_path):
    scripts = {"calm": [], "drowsy": [("tired", 4)], "low": [("sad", 20)]}
    sessions = {n: assessed(observed(("neutral", 3), *s, fps=10)) for n, s in scripts.items()}

    write_index(tmp_path, [overview(s.figures) | {"folder": n} for n, s in sessions.items()])

    rows = (tmp_path / "index.html").read_text("utf-8").split("<tr>")[2:]
    assert [re.findall(r"(No|1) alert", row) for row in rows] == [
        ["No", "No"],
        ["1", "No"],
        ["No", "1"],
    ]
