"""Decode photographs, textures and depth images."""

import io
import warnings
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import UInt8

from cross3dvg.scans.limits import MAX_IMAGE_PIXELS, check_count

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = UInt8[np.ndarray, "height width 3"]

# Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "PPM", "WEBP", "BMP", "TIFF", "TGA")
END_MARKS = {b"\xff\xd8": b"\xff\xd9", b"\x89PNG": b"IEND"}


def open_image(data: bytes) -> "Image":
    """Read the header alone."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.UnidentifiedImageError as error:
        raise ValueError("not an image in a known format") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"an image past the limit of {MAX_IMAGE_PIXELS:,} pixels") from error
    check_count(image.width * image.height, MAX_IMAGE_PIXELS, "pixels")
    return image


def check_whole(data: bytes) -> None:
    """Notice a JPEG or PNG that was cut short, without decoding it."""
    # Cameras append things after the end mark, so where it is not last, only decoding can tell.
    if any(data.startswith(start) and end not in data[-64:] for start, end in END_MARKS.items()):
        open_image(data).load()


def rgb_pixels(image: "Image") -> Pixels:
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
