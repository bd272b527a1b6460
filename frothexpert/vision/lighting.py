"""A frame as it would look in other light, so that a baseline learns not to mind that.

Measuring against the local contrast cancels dim and uneven light. It cannot undo glints that
spread as they saturate, noise that shows through haze, or shadows that deepen.
"""

from functools import lru_cache

import cv2
import numpy as np

_HARSH = (255 * np.linspace(0, 1, 256) ** 1.2).round().astype(np.uint8)


def brighter(gray: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(gray, alpha=1.15)


def harsher(gray: np.ndarray) -> np.ndarray:
    return cv2.LUT(gray, _HARSH)


def hazier(gray: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(gray, 0.85, _veil(gray.shape), 1, 0)


@lru_cache(maxsize=1)
def _veil(shape: tuple[int, ...]) -> np.ndarray:
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    return cv2.convertScaleAbs(noise, alpha=1.5, beta=30)
