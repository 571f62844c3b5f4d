"""Turns a photo, however it was saved, into an upright picture."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from miena.errors import MediaError
from miena.media.files import open_media
from miena.media.picture import Picture, Pixels

Photo = str | os.PathLike[str] | Image.Image | Pixels

MAX_PIXELS = 120_000_000
MAX_FRAME_PIXELS = 4096 * 2160
_AMPLE_PX = 3000  # A JPEG is shrunk while decoding as long as it stays this wide or high.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "AVIF", "GIF", "PPM")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")
_ORIENTATION = 0x0112


def read_photo(photo: Photo) -> Picture:
    if isinstance(photo, np.ndarray):
        return _from_array(photo)
    if isinstance(photo, Image.Image):
        with _explained("the image"):
            return _from_image(photo, photo.size)
    if not isinstance(photo, str | os.PathLike):
        raise MediaError(
            f"Cannot read a {type(photo).__name__} as a photo. "
            "Pass a path, a Pillow image or an RGB array."
        )
    with open_photo(photo if isinstance(photo, Path) else Path(photo)) as image:
        size = image.size
        if image.format in ("JPEG", "MPO") and (shrink := max(size) // _AMPLE_PX) > 1:
            image.draft(None, (max(1, size[0] // shrink), max(1, size[1] // shrink)))
        return _from_image(image, size)


def read_frame(content: bytes) -> Picture:
    """One JPEG frame from a browser or a device. OpenCV decodes it with one copy fewer."""
    with _explained("the frame"), Image.open(io.BytesIO(content), formats=("JPEG",)) as image:
        if image.width * image.height > MAX_FRAME_PIXELS:
            raise MediaError("Cannot read the frame: it is larger than 4K. Send it smaller.")
    if (rgb := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB)) is None:
        raise MediaError("Cannot read the frame: it is damaged. Send whole JPEG files.")
    return Picture(np.asarray(rgb, np.uint8))


@contextmanager
def open_photo(path: Path) -> Iterator[Image.Image]:
    # Pillow warns of odd metadata, and of a size for which we have our own limit.
    with open_media(path) as file, _explained(path), warnings.catch_warnings(action="ignore"):
        formats: tuple[str, ...] = _FORMATS
        head = file.read(32)
        if head[4:12] in _HEIF_BRANDS and b"avif" not in head:
            if not find_spec("pillow_heif"):
                raise MediaError(
                    f"Cannot read {path}: HEIC photos need miena's heic extra. "
                    "Install it (pip install pillow-heif) or save the photo as JPEG."
                )
            from pillow_heif import register_heif_opener

            register_heif_opener()
            formats = ("HEIF",)
        with Image.open(file, formats=formats) as image:
            _check_size(path, *image.size)
            yield image


@contextmanager
def _explained(name: object) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise MediaError(
            f"Cannot read {name}: it is not a photo in a known format. Save it as JPEG or PNG."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise MediaError(
            f"Cannot read {name}: the photo is damaged ({str(error).strip()}). "
            "Copy or export it again."
        ) from error


def _check_size(name: object, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: object) -> MediaError:
    return MediaError(
        f"Cannot read {name}: it has over {MAX_PIXELS // 10**6} million pixels. Save it smaller."
    )


def _from_image(image: Image.Image, full_size: tuple[int, int]) -> Picture:
    scale = max(image.size) / max(full_size)
    if image.getexif().get(_ORIENTATION, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if (image.width > image.height) != (full_size[0] > full_size[1]):
        full_size = full_size[::-1]
    if image.mode.startswith(("I", "F")):  # `convert` would clip these at 255.
        deep = np.nan_to_num(np.asarray(image, np.float32)).clip(min=0)
        white = next((top for top in (1, 255, 1023, 4095, 65535) if deep.max() <= top), deep.max())
        image = Image.fromarray((deep * (255 / white)).round().astype(np.uint8))
    elif image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    if image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return Picture(np.asarray(image), full_size, (scale, 0, 0, 0, scale, 0))


def _from_array(pixels: Pixels) -> Picture:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if pixels.dtype != np.uint8 or not shaped or not pixels.size:
        raise MediaError(
            f"Cannot read an array of {pixels.dtype} with shape {pixels.shape}. "
            "Pass uint8 pixels as (height, width, 3) RGB or (height, width) grey."
        )
    _check_size("the array", *pixels.shape[:2])
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        return read_photo(Image.fromarray(pixels))
    return Picture(np.ascontiguousarray(pixels))
