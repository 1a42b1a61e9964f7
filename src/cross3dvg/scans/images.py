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
    return checked(image)


def checked(image: "Image") -> "Image":
    if image.format not in FORMATS:
        raise ValueError("not an image in a known format")
    check_count(image.width * image.height, MAX_IMAGE_PIXELS, "pixels")
    return image


def rgb_pixels(image: "Image") -> Pixels:
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
