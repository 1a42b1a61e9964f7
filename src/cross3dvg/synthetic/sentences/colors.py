"""Colour words for a mean colour. Scans are dim and warm: the median "white" object is (159, 147, 131)."""

import colorsys
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float

Range = tuple[float, float, float, float, float, float]
"""Least and greatest hue in degrees, saturation and value. Hue wraps round."""


@dataclass(frozen=True)
class ColorName:
    words: str
    sure: Range
    possible: Range


COLOR_NAMES = (
    ColorName("black", (0, 360, 0, 0.35, 0, 0.21), (0, 360, 0, 1, 0, 0.36)),
    ColorName("{white|white|white|off-white}", (0, 360, 0, 0.21, 0.6, 1), (0, 360, 0, 0.34, 0.44, 1)),
    ColorName("{gray|grey}", (0, 360, 0, 0.14, 0.28, 0.56), (0, 360, 0, 0.28, 0.18, 0.7)),
    ColorName("{brown|brown|brown|brownish}", (15, 38, 0.38, 0.7, 0.18, 0.55), (3, 46, 0.22, 1, 0.1, 0.72)),
    ColorName("{beige|tan|cream|light brown}", (27, 45, 0.27, 0.42, 0.5, 1), (18, 55, 0.15, 0.55, 0.36, 1)),
    ColorName("{blue|blue|blue|bluish}", (195, 250, 0.22, 1, 0.16, 1), (170, 275, 0.07, 1, 0, 1)),
    ColorName("{navy|dark blue}", (205, 250, 0.3, 1, 0.12, 0.3), (170, 275, 0.07, 1, 0, 0.5)),
    ColorName("{red|red|red|reddish}", (345, 11, 0.45, 1, 0.22, 1), (325, 20, 0.28, 1, 0.1, 1)),
    ColorName("{green|green|green|greenish}", (68, 170, 0.18, 1, 0.15, 1), (48, 195, 0.08, 1, 0, 1)),
    ColorName("yellow", (41, 62, 0.48, 1, 0.55, 1), (32, 72, 0.28, 1, 0.4, 1)),
    ColorName("orange", (14, 34, 0.64, 1, 0.55, 1), (6, 42, 0.45, 1, 0.33, 1)),
    ColorName("pink", (320, 6, 0.2, 0.48, 0.52, 1), (295, 22, 0.12, 0.7, 0.35, 1)),
    ColorName("{purple|violet}", (262, 318, 0.18, 1, 0.18, 1), (240, 345, 0.07, 1, 0, 1)),
    ColorName("{dark|dark colored}", (0, 360, 0, 1, 0, 0.2), (0, 360, 0, 1, 0, 0.4)),
    ColorName("{light colored|pale}", (0, 360, 0, 0.35, 0.68, 1), (0, 360, 0, 1, 0.44, 1)),
)


def random_color(rng: np.random.Generator) -> Float[np.ndarray, "3"]:
    """From 0 to 255. Each name is as likely as any other to fit it."""
    low_hue, high_hue, dullest, richest, darkest, lightest = COLOR_NAMES[rng.integers(len(COLOR_NAMES))].sure
    hue = rng.uniform(low_hue, high_hue if high_hue > low_hue else high_hue + 360) % 360 / 360
    return 255 * np.array(colorsys.hsv_to_rgb(hue, rng.uniform(dullest, richest), rng.uniform(darkest, lightest)))


def fitting_names(
    colors: Float[np.ndarray, "objects 3"],
) -> tuple[Bool[np.ndarray, "names objects"], Bool[np.ndarray, "names objects"]]:
    """Which names surely fit each colour, and which might. Any name might fit an unknown colour."""
    from matplotlib.colors import rgb_to_hsv

    known = np.isfinite(colors).all(1)
    hue, saturation, value = rgb_to_hsv(np.nan_to_num(colors) / 255).T

    def within(ranges: list[Range]) -> np.ndarray:
        low_hue, high_hue, dullest, richest, darkest, lightest = np.array(ranges).T[..., None]
        span = np.where(high_hue > low_hue, high_hue - low_hue, high_hue - low_hue + 360)
        fits = (hue * 360 - low_hue) % 360 <= span
        return fits & (dullest <= saturation) & (saturation <= richest) & (darkest <= value) & (value <= lightest)

    sure, possible = within([name.sure for name in COLOR_NAMES]), within([name.possible for name in COLOR_NAMES])
    return sure & known, possible | ~known
