import cv2
import numpy as np
import pytest

from benchmarks.scenes import WALL, finder
from miena.faces.detect import Detector, Window, span_at, whole
from miena.faces.scan import Scan
from miena.faces.track import Tracker
from miena.media.picture import Picture, Square


@pytest.mark.parametrize(
    "parts",
    [
        {"rows": span_at(96)},
        {"columns": span_at(80)},
        {"rows": span_at(80), "columns": span_at(110)},
    ],
)
def test_a_window_puts_a_face_where_the_whole_square_does(rest, parts):
    picture = Picture(rest)

    full, part = (max(Detector()(picture, Window(whole(picture), **p))) for p in ({}, parts))

    assert part.square[:3] == pytest.approx(full.square[:3], abs=0.05 * full.square.side)


@pytest.mark.parametrize("size", [(1280, 720), (720, 1280), (960, 720)])
@pytest.mark.parametrize(("face_px", "within_s"), [(128, 0.5), (48, 3)])
def test_a_newcomer_is_found_in_time_anywhere_beside_the_patient(rest, size, face_px, within_s):
    [face] = finder().in_photo(Picture(rest))
    head = Picture(rest).rgb(face.placement.crop._replace(side=1.5 * face.placement.box[2]), 192)
    newcomer = cv2.resize(head, (face_px * 3 // 2,) * 2, interpolation=cv2.INTER_AREA)
    (width, height), side = size, len(newcomer)
    room = np.full((height, width, 3), WALL, np.uint8)
    room[height // 2 - 96 :][:192, width // 2 - 96 :][:, :192] = head

    for left, top in ((0, 0), (width - side, height - side), (width - side, height // 3)):
        entered, tracker = room.copy(), Tracker(finder())
        entered[top : top + side, left : left + side] = newcomer
        for step in range(32):
            tracker.update(Picture(room), step / 10)
        steps = range(32, 33 + round(10 * within_s))

        assert any(len(tracker.update(Picture(entered), step / 10)) == 2 for step in steps)


def test_a_face_that_a_cut_has_moved_is_found_at_once_by_one_search(rest, monkeypatch):
    tracker, windows, detect = Tracker(finder()), [], Detector.__call__
    [before] = tracker.update(Picture(rest), 0)
    shift_px = round(0.65 * before.found.square.side)
    monkeypatch.setattr(Detector, "__call__", lambda *call: windows.append(call) or detect(*call))

    [after] = tracker.update(Picture(np.roll(rest, shift_px, axis=1)), 0.04)

    assert after.placement.crop.x == pytest.approx(before.placement.crop.x + shift_px, abs=3)
    assert len(windows) == 1


def searches(faces_at, spot_at):
    """When the whole picture is searched, while a square flickers at `spot_at(time_s)`."""
    scan, times_s = Scan(0), []
    for step in range(1, 17):
        time_s, room = step / 2, np.zeros((360, 640), np.uint8)
        room[200:280, spot_at(time_s) :][:, :80] = 15 * step
        known = [Square(320, 100, 80), Square(560, 100, 80)][: faces_at(time_s)]
        if any(w.square == whole(Picture(room)) for w in scan.due(Picture(room), time_s, known)):
            times_s.append(time_s)
    return times_s


def test_a_restless_hand_is_searched_less_often_but_a_change_elsewhere_at_once():
    assert searches(lambda _: 1, lambda s: 40 if s < 6 else 480)[:5] == [0.5, 1, 2.5, 4, 5.5]
    assert 6 in searches(lambda _: 1, lambda s: 40 if s < 6 else 480)


def test_every_change_is_searched_while_somebody_is_missing():
    assert len(searches(lambda s: 2 if s < 1 else 1, lambda _: 40)) == 16


def test_a_small_face_is_found_in_a_room_that_began_empty(rest):
    [face] = finder().in_photo(Picture(rest))
    head = Picture(rest).rgb(face.placement.crop._replace(side=1.5 * face.placement.box[2]), 72)
    room, tracker = np.full((720, 1280, 3), WALL, np.uint8), Tracker(finder())
    entered = room.copy()
    entered[600:672, 1100:1172] = head

    assert not tracker.update(Picture(room), 0)
    assert any(tracker.update(Picture(entered), step / 10) for step in range(1, 30))


@pytest.mark.parametrize(("top", "left", "searched"), [(300, 290, False), (100, 40, True)])
def test_no_tile_is_searched_for_the_trunk_of_somebody_near(top, left, searched):
    scan, tiled = Scan(0), False
    for step in range(1, 160):
        room = np.zeros((360, 640), np.uint8)
        room[top : top + 50, left : left + 60] = 200 * (step > 100)
        windows = scan.due(Picture(room), step / 10, [Square(320, 100, 140)])
        tiled |= step > 100 and any(each.square != whole(Picture(room)) for each in windows)

    assert tiled == searched
