import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from benchmarks.data import DATA
from miena.errors import MediaError
from miena.media import photo
from miena.media.photo import read_photo

TURNS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


def assert_same_reading(faces, reference, scale=1):
    [face] = faces
    assert (face.state, face.expression) == (reference.state, reference.expression)
    assert np.divide(face.box, scale) == pytest.approx(reference.box, abs=4)
    assert face.probabilities == pytest.approx(reference.probabilities, abs=0.15)


@pytest.fixture(scope="module")
def reference(analyzer, smile):
    [face] = analyzer.photo(smile)
    assert face.state == "happy"
    return face


def test_a_path_an_image_and_an_array_give_the_same_numbers(analyzer, smile, reference, tmp_path):
    Image.fromarray(smile).save(tmp_path / "a.png")

    for source in (tmp_path / "a.png", str(tmp_path / "a.png"), Image.fromarray(smile)):
        assert analyzer.photo(source) == [reference]


@pytest.mark.parametrize("suffix", ["jpg", "tiff"])
@pytest.mark.parametrize("orientation", TURNS)
def test_every_exif_orientation(analyzer, smile, reference, tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(smile).transpose(Image.Transpose[TURNS[orientation]]).save(path, exif=exif)

    assert_same_reading(analyzer.photo(path), reference)
    with Image.open(path) as image:
        assert_same_reading(analyzer.photo(image), reference)


@pytest.mark.parametrize(
    "name", "RGBA.png P.png L.png LA.png CMYK.jpg CMYK.tiff RGB.webp RGB.avif RGB.bmp P.gif".split()
)
def test_every_mode_and_format(analyzer, smile, reference, tmp_path, name):
    image, mode = Image.fromarray(smile), name.partition(".")[0]
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name)

    assert_same_reading(analyzer.photo(tmp_path / name), reference)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits_are_scaled_not_clipped(analyzer, smile, reference, tmp_path, name):
    grey = np.asarray(Image.fromarray(smile).convert("L"), np.uint16)
    Image.fromarray(grey * 257).save(tmp_path / name)

    assert_same_reading(analyzer.photo(tmp_path / name), reference)


def test_heic_works_with_its_extra_and_names_it_without(
    analyzer, smile, reference, tmp_path, monkeypatch
):
    pillow_heif.from_pillow(Image.fromarray(smile)).save(tmp_path / "a.heic", quality=90)
    assert_same_reading(analyzer.photo(tmp_path / "a.heic"), reference)

    monkeypatch.setattr(photo, "find_spec", lambda _: None)
    with pytest.raises(MediaError, match="heic extra"):
        analyzer.photo(tmp_path / "a.heic")


def test_a_huge_photo_has_boxes_in_its_own_pixels(analyzer, smile, reference, tmp_path):
    Image.fromarray(smile).resize((8000, 4500), Image.Resampling.BILINEAR).save(tmp_path / "a.jpg")

    assert_same_reading(analyzer.photo(tmp_path / "a.jpg"), reference, scale=12.5)


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_patient_lying_down_is_found_and_aligned(analyzer, smile, reference, quarters):
    [face] = analyzer.photo(np.rot90(smile, quarters))

    assert face.state == "happy"
    assert face.probabilities == pytest.approx(reference.probabilities, abs=0.15)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))

    with pytest.raises(MediaError, match="120 million pixels"):
        read_photo(tmp_path / "a.png")


def test_a_cut_photo_is_refused(smile, tmp_path):
    Image.fromarray(smile).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:9000])

    with pytest.raises(MediaError, match=r"a\.jpg: the photo is damaged"):
        read_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "wrong", [np.zeros((9, 9, 3)), np.zeros((3, 9, 9), np.uint8), np.zeros((0, 0), np.uint8), b"x"]
)
def test_an_array_of_another_kind_is_refused(wrong):
    with pytest.raises(MediaError, match="Pass"):
        read_photo(wrong)


@pytest.mark.data
def test_all_the_format_samples_are_read_and_show_no_face(analyzer):
    pngs, jpegs = (sorted((DATA / "formats").rglob(f"*.{suffix}")) for suffix in ("png", "jpg"))

    assert (len(pngs), len(jpegs)) == (161, 18)
    assert [path.name for path in pngs + jpegs if analyzer.photo(path)] == []
    for path in jpegs:
        picture = read_photo(path)
        assert (picture.width > picture.height) == path.name.startswith("Landscape")
