import cv2
import numpy as np
import pytest
from PIL import Image

import miena
from benchmarks.data import DATA, adults, london, london_path, sitters
from benchmarks.scenes import bespectacled, enlarged, finder, framed, key_points
from miena.errors import MediaError
from miena.faces import find
from miena.media.photo import read_photo
from miena.media.picture import Picture


@pytest.mark.parametrize("degrees", [0, 25, -40])
def test_alignment_levels_the_eyes_and_frames_like_fer2013(rest, degrees):
    picture = Picture(
        cv2.warpAffine(rest, cv2.getRotationMatrix2D((320, 180), degrees, 1), (640, 360))
    )
    [found] = finder().in_photo(picture)

    eyes = key_points(picture.rgb(found.placement.crop, 192))[:2] / 192

    assert eyes == pytest.approx(np.array([[0.315, 0.39], [0.685, 0.39]]), abs=0.02)


def test_a_small_or_cut_face_keeps_its_row_without_a_state(analyzer, rest):
    small = framed(cv2.resize(rest, None, fx=0.18, fy=0.18, interpolation=cv2.INTER_AREA))

    for picture, problem in ((small, "too_small"), (rest[:200], "cut_off")):
        [face] = analyzer.photo(picture)
        assert (face.state, face.pain_index, face.problem) == (None, None, problem)


def test_a_turned_head_has_no_state(rest):
    [face] = miena.Analyzer(settings=miena.Settings(furthest_turn_deg=0.01)).photo(rest)

    assert (face.state, face.problem) == (None, "turned")


def test_a_flat_crop_is_no_face(analyzer):
    assert analyzer.photo(np.full((48, 48), 127, np.uint8), cropped=True) == []


def test_too_many_faces_are_refused(analyzer, rest, monkeypatch):
    monkeypatch.setattr(find, "MAX_FACES", 1)

    with pytest.raises(MediaError, match="over 1 faces"):
        analyzer.photo(np.hstack([rest, rest]))


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "least", "most"), [("solvay-conference-1927.jpg", 27, 29), ("apollo11-crew.jpg", 3, 3)]
)
def test_group_photos(analyzer, name, least, most):
    assert least <= len(analyzer.photo(DATA / "stills/cc0" / name)) <= most


@pytest.mark.data
def test_a_grimace_behind_glasses_is_found_in_a_wider_square(analyzer):
    assert len(analyzer.photo(framed(bespectacled(enlarged(adults("painful")[5]), 0.04)))) == 1


@pytest.mark.data
def test_bottles_are_no_faces():
    session = miena.analyze(DATA / "video/intel/bottle-detection.mp4")

    assert len(session.frames) == 1189
    assert (session.summary["people"], session.summary["patient"]) == ([], None)
    assert session.summary["findings"][0]["tone"] == "unknown"


@pytest.mark.data
def test_the_mesh_agrees_with_the_london_sets_own_points():
    path = london_path(sitters()[0])
    marked = np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=189)
    points = finder().in_photo(read_photo(path))[0].points

    errors = np.linalg.norm(
        points[[33, 133, 263, 362, 61, 291], :2] - marked[[18, 22, 27, 23, 87, 93]], axis=1
    )

    assert errors.mean() < 0.05 * np.linalg.norm(marked[0] - marked[1])


@pytest.mark.data
def test_dark_skin_before_a_bright_wall_is_not_backlight(analyzer):
    darkest = sorted(sitters(), key=lambda sitter: london(sitter)[150:220, 150:210].mean())[:12]

    assert {
        analyzer.photo(london(s, smiling))[0].problem for s in darkest for smiling in (False, True)
    } == {None}


@pytest.mark.data
@pytest.mark.parametrize("turns", [0, 1, 2])
def test_a_face_that_fills_the_picture_is_taken_the_right_way_up(turns):
    for sitter in sitters()[:8]:
        close = np.rot90(london(sitter)[115:265, 105:255], turns).copy()

        [found] = finder().in_photo(Picture(close))

        assert np.cos(found.placement.crop.angle + turns * np.pi / 2) > 0.9


@pytest.mark.data
@pytest.mark.parametrize("corner", [(20, 20), (400, 1180), (700, 30)])
def test_a_small_face_behind_a_portrait_is_found(corner):
    photo = np.array(Image.open(london_path(sitters()[0])))
    top, left = corner
    small = cv2.resize(london(sitters()[20]), (140, 140), interpolation=cv2.INTER_AREA)
    photo[top : top + 140, left : left + 140] = small

    assert len(finder().in_photo(Picture(photo))) == 2


@pytest.mark.data
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_that_lies_beside_a_portrait_is_found(turns):
    photo = np.array(Image.open(london_path(sitters()[0])))
    other = cv2.resize(london(sitters()[20]), (360, 360), interpolation=cv2.INTER_AREA)
    photo[:360, :360] = np.rot90(other, turns)

    assert len(finder().in_photo(Picture(photo))) == 2
