import csv

import cv2
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import miena
from benchmarks.data import coded_faces, london, sitters
from benchmarks.scenes import framed, write_clip
from benchmarks.servers import running
from miena.expression.labels import STATES
from miena.lab.datasets.clips import COLUMNS, build
from miena.lab.datasets.load import load
from miena.lab.datasets.review import review_app
from miena.tables.write import write_table

pytestmark = pytest.mark.data


def rows_of(folder):
    with (folder / "manifest.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture
def clips(tmp_path):
    for sitter in [sitters()[n] for n in (1, 3, 8, 11, 15)]:
        for label, smiling in (("neutral", False), ("happy", True)):
            face = london(sitter, smiling)
            (folder := tmp_path / "clips" / label / sitter).mkdir(parents=True)
            write_clip(folder / "take 1.mp4", [(framed(face), 2, 3), (framed(), 1, 3)])
            write_clip(folder / "take 2.mp4", [(framed(face[:, ::-1]), 1, 3)])
    return tmp_path / "clips"


def test_from_clips_to_a_data_set_to_a_model_to_a_report(cli, clips, tmp_path, clip):
    built = cli("dataset", "build", clips, "--out", "data")
    trained = cli("train", "data", "--init", "default", "--out", "run", "--epochs", 2)
    analysed = cli("analyze", clip, "--model", "run/model.onnx", "--out", "out")

    assert [done.returncode for done in (built, trained, analysed)] == [0, 0, 0]
    assert "30 without a face" in built.stdout
    rows = rows_of(tmp_path / "data")
    assert 20 <= len(rows) <= 30  # Of 90 frames with a face, 20 differ.
    assert len({(row["person"], row["split"], row["fold"]) for row in rows}) == 5
    assert {row["split"] for row in rows} == {"train", "validation", "test"}
    with (tmp_path / "out/frames.csv").open() as file:
        frames = list(csv.DictReader(file))
    assert float(frames[30]["p_happy"]) > float(frames[0]["p_happy"])
    assert "Session report" in (tmp_path / "out/report.html").read_text()


def test_clips_without_people_are_refused(tmp_path, clip):
    (tmp_path / "clips/happy").mkdir(parents=True)
    (tmp_path / "clips/happy/a.mp4").write_bytes(clip.read_bytes())

    with pytest.raises(miena.MienaError, match="a label and a person"):
        build(tmp_path / "clips", tmp_path / "data", 3, lambda _: None)


def test_review_shows_a_wrong_label_first_and_saves_each_key(clips, tmp_path, page, rest):
    (clips / "happy/stern").mkdir()
    write_clip(clips / "happy/stern/a.mp4", [(rest, 1, 1)])
    build(clips, tmp_path / "data", 3, lambda _: None)
    doubts = sorted(rows_of(tmp_path / "data"), key=lambda row: -float(row["conflict"]))
    assert "stern" in [row["person"] for row in doubts[:4]]

    with running("dataset", "review", tmp_path / "data") as server:
        page.goto(server.link)
        page.get_by_text(doubts[0]["person"]).wait_for()
        assert page.locator("#face").evaluate("face => face.decode().then(() => face.naturalWidth)")
        page.keyboard.type("4d")
        page.get_by_text(f"3 of {len(doubts)}").wait_for()

    after = {row["path"]: (row["label"], row["reviewed"]) for row in rows_of(tmp_path / "data")}
    assert [after[row["path"]] for row in doubts[:2]] == [
        ("neutral", "kept"),
        (doubts[1]["label"], "dropped"),
    ]
    assert (
        sum(len(s.pixels) for s in load(tmp_path / "data", 48, 1).splits.values())
        == len(doubts) - 1
    )


def test_review_keeps_its_keys_and_never_overwrites_another_tab(tmp_path, put, page):
    rows = [(f"{n}.png", label, "ann") for n, label in enumerate(("calm", "ouch", "sleepy"))]
    for name, *_ in rows:
        put(tmp_path / name)
    write_table(tmp_path / "manifest.csv", COLUMNS, rows)

    with (
        running("dataset", "review", tmp_path) as one,
        running("dataset", "review", tmp_path) as other,
    ):
        second = page.context.browser.new_page()
        for tab, server in ((page, one), (second, other)):
            tab.goto(server.link)
            tab.get_by_text("Labelled calm").wait_for()
        page.keyboard.type("3")
        page.get_by_text("2 of 3").wait_for()
        second.keyboard.type("k")
        second.get_by_text("changed elsewhere").wait_for()
        assert second.locator("#label").inner_text() == "Labelled sleepy (kept)"
        second.keyboard.press("ArrowRight")
        second.keyboard.type("d")
        second.get_by_text("3 of 3").wait_for()

    assert [(row["label"], row["reviewed"]) for row in rows_of(tmp_path)] == [
        ("sleepy", "kept"),
        ("ouch", "dropped"),
        ("sleepy", ""),
    ]
    assert '"labels": ["calm", "ouch", "sleepy"]' in TestClient(review_app(tmp_path)).get("/").text


def test_a_model_of_the_eight_states_drives_the_alerts(cli, tmp_path):
    calm, smiling = (framed(london(sitters()[1], each)) for each in (False, True))
    clip = write_clip(tmp_path / "a.mp4", [(calm, 2, 10), (smiling, 2, 10)])
    swapped = {"happy": "painful", "painful": "happy"}
    for state in STATES:
        (folder := tmp_path / "data" / swapped.get(state, state).title()).mkdir(parents=True)
        for face in [f for f in coded_faces() if f["state"] == state][:25]:
            Image.fromarray(face["pixels"]).save(folder / f"{face['row']}.png")

    assert cli("train", "data", "--init", "default", "--out", "run", "--epochs", 1).returncode == 0

    [alert] = miena.analyze(clip, model=tmp_path / "run/model.onnx").summary["people"][0]["alerts"]
    assert (alert["kind"], alert["onset_s"]) == ("pain", 2)


def test_a_data_set_follows_the_patient_past_a_larger_face(clips, tmp_path):
    def head(sitter, scale):
        return cv2.resize(london(sitter)[:, 80:280], None, fx=scale, fy=scale)

    alone = framed(head("025", 0.7), xs=[150])
    joined = framed(head("025", 0.7), head("009", 1), xs=[150, 450])
    (clips / "neutral/visited").mkdir()
    write_clip(clips / "neutral/visited/a.mp4", [(alone, 1, 3), (joined, 1, 3), (alone, 1, 3)])

    build(clips, tmp_path / "data", 3, lambda _: None)

    kept = [row for row in rows_of(tmp_path / "data") if row["person"] == "visited"]
    assert [row["seconds"] for row in kept] == ["0.0"]  # The patient's later faces are duplicates.


def test_a_close_choice_of_patient_is_warned_of(cli, clips):
    both = framed(*(london(sitter)[:, 80:280] for sitter in ("025", "009")), xs=[150, 450])
    write_clip(clip := next(clips.glob("neutral/*/take 1.mp4")), [(both, 1, 3)])

    built = cli("dataset", "build", clips, "--out", "data")

    [warning] = [line for line in built.stdout.splitlines() if line.startswith("Warning")]
    assert f"not certain who the patient is in {clip}" in warning


def test_people_who_take_turns_in_one_recording_each_keep_their_faces(tmp_path):
    people = sitters()[1:6]
    faces = [framed(london(person, smiling)) for person in people for smiling in (False, True)]
    write_clip(tmp_path / "day.mp4", [(face, 1, 3) for face in faces])
    rows = [
        f"day.mp4,{('neutral', 'happy')[n % 2]},{people[n // 2]},{n},{n + 1}" for n in range(10)
    ]
    (tmp_path / "clips.csv").write_text("\n".join(["path,label,person,start,end", *rows]))

    build(tmp_path / "clips.csv", tmp_path / "data", 3, lambda _: None)

    kept = {(row["person"], int(float(row["seconds"]))) for row in rows_of(tmp_path / "data")}
    assert kept == {(people[n // 2], n) for n in range(10)}
