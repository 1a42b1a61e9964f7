"""Textures and flat colours on a mesh's faces."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Float, Int, UInt8

from cross3dvg.scans.images import Pixels, check_whole, open_image, rgb_pixels
from cross3dvg.scans.storage import Location, read_bytes, referenced

PREVIEW_SIDE = 1024
MID_GREY = 128

Wrap = Literal["repeat", "clamp", "mirror"]
Uvs = Float[np.ndarray, "*places 2"]


class Texture:
    """An image as its file stores it, decoded when first asked for. Several materials may share one."""

    def __init__(self, data: bytes) -> None:
        check_whole(data)
        image = open_image(data)
        self.data = data
        self.size: tuple[int, int] = image.size
        self.media_type = f"image/{str(image.format).lower()}"

    @cached_property
    def pixels(self) -> Pixels:
        """At full resolution."""
        return self.reduced(min(self.size))

    def preview(self) -> Pixels:
        """Fine enough to colour points 2 cm apart."""
        return self.reduced(max(1, PREVIEW_SIDE * min(self.size) // max(self.size)))

    def reduced(self, side: int) -> Pixels:
        """No smaller than `side`, and not kept. A JPEG decodes much faster at a fraction of its size."""
        image = open_image(self.data)
        image.draft("RGB", (side, side))
        try:
            factor = min(image.size) // side
            return rgb_pixels(image.convert("RGB").reduce(factor) if factor > 1 else image)
        except (OSError, ValueError, SyntaxError) as error:
            logging.getLogger(__name__).warning("A texture is damaged, so its faces are grey: %s", error)
            return np.full((1, 1, 3), MID_GREY, np.uint8)


def load_texture(folder: Location, reference: str, notes: list[str]) -> Texture | None:
    """A missing or broken texture costs the colours, not the scan."""
    file = referenced(folder, reference)
    if file is None:
        notes.append(f"the texture {reference!r} is not in the scan's folder, so its colours are missing")
        return None
    try:
        return Texture(read_bytes(file))
    except (OSError, ValueError, SyntaxError) as error:
        notes.append(f"the texture {reference!r} cannot be read, so its colours are missing: {error}")
        return None


@dataclass(frozen=True, eq=False)
class Material:
    """A texture, or a flat colour, on some of a mesh's faces."""

    faces: Int[np.ndarray, " covered"]
    """Rows of the mesh's faces."""
    texture: Texture | None = None
    corner_uvs: Float[np.ndarray, "covered 3 2"] | None = None
    """With v = 0 at the image's bottom. Set whenever `texture` is."""
    color: tuple[int, int, int] = (255, 255, 255)
    """sRGB: the flat colour, or a tint that multiplies the texture."""
    wraps: tuple[Wrap, Wrap] = ("repeat", "repeat")
    """What lies outside 0 to 1, along u and v."""
    is_shaded: bool = False
    """Whether the file's vertex colours multiply the texture."""

    @cached_property
    def image(self) -> Pixels:
        """The tinted texture at full resolution, or one pixel of the flat colour."""
        return np.array([[self.color]], np.uint8) if self.texture is None else self.tinted(self.texture.pixels)

    def tinted(self, colors: UInt8[np.ndarray, "*places 3"]) -> UInt8[np.ndarray, "*places 3"]:
        return colors if min(self.color) == 255 else multiplied(colors, np.array(self.color))


def multiplied(colors: UInt8[np.ndarray, "*places 3"], tints: np.ndarray) -> UInt8[np.ndarray, "*places 3"]:
    """sRGB is nearly a power of linear light, so a product in one is a product in the other."""
    return ((colors * tints.astype(np.uint16) + 127) // 255).astype(np.uint8)


def look_up(image: Pixels, uvs: Uvs, wraps: tuple[Wrap, Wrap] = ("repeat", "repeat")) -> UInt8[np.ndarray, "*places 3"]:
    """The nearest pixel."""
    height, width = image.shape[:2]
    rows, columns = _pixel(1 - uvs[..., 1], height, wraps[1]), _pixel(uvs[..., 0], width, wraps[0])
    return image.reshape(-1, 3).take(rows * width + columns, axis=0)


def _pixel(along: np.ndarray, side: int, wrap: Wrap) -> np.ndarray:
    if not (along.min(initial=0) >= 0 and along.max(initial=0) <= 1):
        along = np.nan_to_num(along, posinf=0, neginf=0)
        if wrap == "repeat":  # A coordinate on the image's very edge belongs to that edge.
            along = np.where(np.abs(along - 0.5) <= 0.501, along, along % 1)
        along = (1 - np.abs(along % 2 - 1) if wrap == "mirror" else along).clip(0, 1)
    return np.minimum((along * side).astype(np.intp), side - 1)


def moved_uvs(uvs: Uvs, scale: np.ndarray, radians: float, offset: np.ndarray) -> Uvs:
    """Scaled, then turned from u towards v, then shifted."""
    cosine, sine = np.cos(radians), np.sin(radians)
    return (uvs * scale) @ np.array([[cosine, sine], [-sine, cosine]]) + offset
