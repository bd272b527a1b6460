"""The froth's bubble size, colour and motion, under the keys of `sight.MEASUREMENTS`."""

import math

import cv2
import numpy as np

from frothexpert.vision.bubbles import find_bubbles
from frothexpert.vision.motion import motion_between
from frothexpert.vision.picture import EIGHTH, Picture

_SIZES = {"small_bubbles_px": 0.1, "bubble_size_px": 0.5, "large_bubbles_px": 0.9}
_BROWN_HUE = math.radians(60)  # in CIELAB's a*b* plane, between red and yellow
_LEAST_SHIFT = 0.2  # pixels; under it, the heading is only noise


def bubble_sizes(picture: Picture) -> dict[str, float]:
    sizes = find_bubbles(picture).size_below(list(_SIZES.values()))
    return {} if sizes is None else dict(zip(_SIZES, sizes.tolist(), strict=True))


def colour_of(picture: Picture, colour: np.ndarray | None) -> dict[str, float]:
    """Medians, so that the lamp's glints do not count. `colour` is the whole frame, in BGR."""
    small, mask = picture.levels[EIGHTH], picture.masks[EIGHTH]
    froth = np.zeros(small.shape, bool)
    froth[::2, ::2] = True  # a median needs no more
    if mask is not None:
        froth = froth & (mask != 0) if mask[::2, ::2].any() else mask != 0
    if colour is None:
        return {"lightness": _median_lab(np.repeat(small[froth][:, None], 3, axis=1))[0]}
    scale = colour.shape[1] / picture.size[0]
    step = picture.cut.pixels(EIGHTH)
    rows, columns = (
        np.minimum((side.start + step * at) * scale, length - 1).astype(int)
        for side, at, length in zip(picture.cut.box, froth.nonzero(), colour.shape[:2], strict=True)
    )
    lightness, a, b = _median_lab(colour[rows, columns])
    tint = a * math.cos(_BROWN_HUE) + b * math.sin(_BROWN_HUE)
    return {"lightness": lightness, "tint": max(tint, 0.0)}


def flow(before: Picture, after: Picture, seconds: float) -> dict[str, float]:
    motion = motion_between(before, after)
    if motion is None:
        return {}
    shift = math.hypot(motion.right, motion.down)
    found = {"speed_px_s": shift / seconds, "stability": motion.stability}
    if shift >= _LEAST_SHIFT:
        found["heading"] = math.degrees(math.atan2(motion.right, -motion.down)) % 360
    return found


def in_millimetres(measurements: dict[str, float], mm_per_pixel: float) -> dict[str, float]:
    return {
        key.replace("_px", "_mm"): value * mm_per_pixel
        for key, value in measurements.items()
        if "_px" in key
    }


def _median_lab(pixels: np.ndarray) -> list[float]:
    middle = np.sort(pixels.T, kind="stable")[:, len(pixels) // 2]
    return cv2.cvtColor(middle[None, None] / np.float32(255), cv2.COLOR_BGR2Lab).ravel().tolist()
