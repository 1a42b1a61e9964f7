"""Textures and flat colours on a mesh's faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int, UInt8

from cross3dvg.scans.images import Pixels, open_image, rgb_pixels

PREVIEW_SIDE = 1024


class Texture:
    """An image as its file stores it, decoded when first asked for. Several materials may share one."""

    def __init__(self, data: bytes) -> None:
        image = open_image(data)
        self.data = data
        self.size: tuple[int, int] = image.size
        self.media_type = f"image/{str(image.format).lower()}"

    @cached_property
    def pixels(self) -> Pixels:
        """At full resolution."""
        return rgb_pixels(open_image(self.data))

    @cached_property
    def preview(self) -> Pixels:
        """Fine enough to colour points 2 cm apart."""
        return self.reduced(PREVIEW_SIDE)

    def reduced(self, side: int) -> Pixels:
        """No smaller than `side`, and not kept. A JPEG decodes much faster at a fraction of its size."""
        image = open_image(self.data)
        image.draft("RGB", (side, side))
        if (factor := min(image.size) // side) > 1:
            image = image.convert("RGB").reduce(factor)
        return rgb_pixels(image)


@dataclass(frozen=True, eq=False)
class Material:
    """A texture, or a flat colour, on some of a mesh's faces."""

    faces: Int[np.ndarray, " covered"]
    """Rows of the mesh's faces."""
    texture: Texture | None = None
    corner_uvs: Float[np.ndarray, "covered 3 2"] | None = None
    """With v = 0 at the image's bottom. Outside 0 to 1, the image repeats. Set whenever `texture` is."""
    color: tuple[int, int, int] = (255, 255, 255)
    """sRGB: the flat colour, or a tint that multiplies the texture."""

    @cached_property
    def image(self) -> Pixels:
        """The tinted texture at full resolution, or one pixel of the flat colour."""
        return np.array([[self.color]], np.uint8) if self.texture is None else self.tinted(self.texture.pixels)

    def tinted(self, colors: UInt8[np.ndarray, "*places 3"]) -> UInt8[np.ndarray, "*places 3"]:
        # sRGB is nearly a power of linear light, so a product in one is a product in the other.
        return colors if min(self.color) == 255 else (colors * np.array(self.color, np.uint16) // 255).astype(np.uint8)


def look_up(image: Pixels, uvs: Float[np.ndarray, "*places 2"]) -> UInt8[np.ndarray, "*places 3"]:
    """The nearest pixel."""
    height, width = image.shape[:2]
    uvs = np.nan_to_num(uvs, posinf=0, neginf=0)
    # A texture repeats, but a coordinate on its very edge belongs to that edge.
    uvs = np.where(np.abs(uvs - 0.5) <= 0.501, uvs, uvs - np.floor(uvs))
    rows = ((1 - uvs[..., 1]) * height).astype(np.intp).clip(0, height - 1)
    columns = (uvs[..., 0] * width).astype(np.intp).clip(0, width - 1)
    return image[rows, columns]
