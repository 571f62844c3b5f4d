import av
import cv2
import numpy as np
import pytest

from miena.media.picture import Square
from miena.media.video import Video

TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
LUMA = np.array([0.2627, 0.6780, 0.0593])


def pq(nits):
    share = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * share) / (1 + 2392 / 128 * share)) ** (2523 / 32)


def hlg(nits):
    shown = nits / 1000
    scene = shown * np.maximum(shown @ LUMA, 1e-9)[..., None] ** (1 / 1.2 - 1)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def as_hdr(path, rgb, curve, white_nits=203):
    """The picture as miena sees it, after a lossless trip through BT.2100."""
    signal = curve((rgb / 255) ** 2.4 @ TO_2020.T * white_nits)
    luma = signal @ LUMA
    chroma = [(signal[..., n] - luma) / (2 - 2 * LUMA[n]) * 896 + 512 for n in (2, 0)]
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], "yuv420p10le")
    for plane, codes in zip(frame.planes, [luma * 876 + 64, *chroma], strict=True):
        rows = np.frombuffer(plane, np.uint16).reshape(plane.height, -1)
        rows[:, : plane.width] = cv2.resize(codes, (plane.width, plane.height)).round()
    transfer = "smpte2084" if curve is pq else "arib-std-b67"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"qp": "0", "color_trc": transfer})
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = *rgb.shape[:2], "yuv420p10le"
        container.mux([*stream.encode(frame), *stream.encode(None)])
    with Video(path) as video:
        return next(iter(video)).picture


def test_the_curves_put_white_where_bt_2408_does():
    white = np.full((1, 3), 203.0)

    assert (pq(white)[0, 0], hlg(white)[0, 0]) == pytest.approx((0.58, 0.75), abs=0.001)


@pytest.mark.parametrize("curve", [pq, hlg])
def test_hdr_gives_the_sdr_picture(tmp_path, smile, curve):
    picture = as_hdr(tmp_path / "a.mp4", smile, curve)
    grey = cv2.cvtColor(smile, cv2.COLOR_RGB2GRAY)[80:280, 220:420]

    assert np.abs(picture.redrawn(640, 360) - smile.astype(int)).mean() < 1
    assert np.abs(picture.grey(Square(320, 180, 200), 200) - grey.astype(int)).mean() < 0.5


@pytest.mark.parametrize("curve", [pq, hlg])
def test_what_is_brighter_than_white_keeps_its_detail(tmp_path, curve):
    ramp = np.tile(np.arange(0, 256, 4)[:, None], (64, 1, 3))

    row = as_hdr(tmp_path / "a.mp4", ramp, curve, white_nits=800).redrawn(64, 64)[0, :, 1]

    assert (np.diff(row[::2].astype(int)) > 0).all()
    assert row[-1] == 255
