"""Noticing that part of the view never moves, as a camera's housing or a launder does not."""

from typing import NamedTuple

import cv2
import numpy as np

from frothexpert.vision.picture import EIGHTH
from frothexpert.vision.region import Cut

_STILL = 0.15  # of the variation that the liveliest quarter of the view shows
_WORTH_MASKING = 0.05  # share of the view


class Housing(NamedTuple):
    share: float  # of the view
    circle: tuple[int, int, int]  # the largest that avoids it: x, y and radius


class Variation:
    """How much each pixel of a run of thumbnails varies."""

    def __init__(self, cut: Cut) -> None:
        self._cut, self._count = cut, 0
        self._sum = self._squares = np.zeros(1)

    def add(self, thumbnail: np.ndarray) -> None:
        gray = thumbnail.astype(float)
        self._count += 1
        self._sum, self._squares = self._sum + gray, self._squares + gray * gray

    def housing(self) -> Housing | None:
        spread = np.sqrt(np.maximum(self._squares - self._sum**2 / self._count, 0))
        mask = self._cut.masks[EIGHTH]
        judged = np.full(spread.shape, True) if mask is None else mask != 0
        still = judged & (spread < _STILL * np.quantile(spread[judged], 0.75))
        # Specks go, since slow froth leaves some by chance.
        still = cv2.morphologyEx(still.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        share = float(still.sum() / judged.sum())
        if share < _WORTH_MASKING:
            return None
        room = cv2.distanceTransform(1 - still, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        _, radius, _, (x, y) = cv2.minMaxLoc(room)
        step = self._cut.pixels(EIGHTH)
        top, left = (side.start for side in self._cut.box)
        return Housing(share, (left + step * x, top + step * y, int(step * radius)))
