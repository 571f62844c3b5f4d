import math

import numpy as np
import pytest

from miena.media.ahead import ahead
from miena.media.picture import UPRIGHT, Picture, Square, YuvPicture

PIXELS = np.random.default_rng(0).integers(0, 256, (96, 96), np.uint8)


def test_a_square_on_the_pixel_grid_is_copied_exactly():
    assert (Picture(PIXELS).grey(Square(34, 44, 48), 48) == PIXELS[20:68, 10:58]).all()


def test_shrinking_averages_over_the_area():
    expected = PIXELS.reshape(24, 4, 24, 4).mean(axis=(1, 3))

    assert Picture(PIXELS).grey(Square(48, 48, 96), 24) == pytest.approx(expected, abs=0.51)


def test_a_turned_square_comes_out_upright():
    assert (Picture(PIXELS).grey(Square(48, 48, 96, math.pi / 2), 96) == np.rot90(PIXELS)).all()


@pytest.mark.parametrize("px", [24, 48, 192])
@pytest.mark.parametrize(
    "picture",
    [Picture(PIXELS), YuvPicture([PIXELS, PIXELS[:48, :48], PIXELS[48:, 48:]], (96, 96), UPRIGHT)],
)
def test_a_part_is_cut_as_it_lies_in_the_whole_square(picture, px):
    square = Square(40, 50, 90, 0.4)
    expected = picture.rgb(square, px)[px // 6 : px * 5 // 6, px // 3 :]

    assert picture.rgb(square, px, (1 / 3, 1 / 6, 2 / 3, 2 / 3)).astype(int) == pytest.approx(
        expected, abs=3
    )


def test_working_ahead_keeps_the_order_and_passes_errors_on():
    def items():
        yield from range(20)
        raise OSError("gone")

    taken = []
    with pytest.raises(OSError, match="gone"):
        taken.extend(ahead(items(), 3))
    assert taken == list(range(20))
