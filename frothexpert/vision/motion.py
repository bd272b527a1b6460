"""How the froth moved between two adjacent frames, and how much of it lasted."""

from typing import NamedTuple

import cv2
import numpy as np

from frothexpert.vision.picture import EIGHTH, HALF, Picture

_GRID = 5, 7  # patches that are followed, down and across
_PATCH = 21  # pixels at half size
_OFFSETS = np.indices((_PATCH, _PATCH), np.float32).reshape(2, -1) - _PATCH // 2
_RECOGNISED = 0.5  # correlation at which a patch is the same froth
_FEWEST_RECOGNISED = 0.2


class Motion(NamedTuple):
    right: float  # in the frame's pixels
    down: float
    stability: float  # the patches' mean correlation with what they became


def motion_between(before: Picture, after: Picture) -> Motion | None:
    """None where too little of the froth can be found again."""
    if before.size != after.size:
        return None
    old, new = before.levels[HALF], after.levels[HALF]
    shift = 4 * _overall_shift(before, after)
    starts = _patch_centres(before, shift)
    if not len(starts):
        return None
    # Froth does not move as one sheet, so each patch is followed on from the overall shift.
    ends, _, _ = cv2.calcOpticalFlowPyrLK(
        old,
        new,
        starts,
        starts + shift,
        winSize=(_PATCH, _PATCH),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    likeness = np.vecdot(_patches(old, starts), _patches(new, ends))
    recognised = likeness > _RECOGNISED
    if recognised.mean() < _FEWEST_RECOGNISED:
        return None
    right, down = after.cut.pixels(HALF) * np.median((ends - starts)[recognised], axis=0)
    return Motion(float(right), float(down), float(likeness.clip(0, 1).mean()))


def _overall_shift(before: Picture, after: Picture) -> np.ndarray:
    """By phase correlation, in pixels at an eighth of the size."""
    pair = []
    for picture in (before, after):
        image, mask = picture.levels[EIGHTH], picture.masks[EIGHTH]
        centred = image.astype(np.float32) - np.float32(cv2.mean(image, mask)[0])
        pair.append(centred if mask is None else centred * (mask != 0))
    window = cv2.createHanningWindow(pair[0].shape[::-1], cv2.CV_32F)
    return np.array(cv2.phaseCorrelate(pair[0], pair[1], window)[0], np.float32)


def _patch_centres(picture: Picture, shift: np.ndarray) -> np.ndarray:
    """A grid of (x, y) over the froth that stays in view."""
    height, width = picture.levels[HALF].shape
    margin = _PATCH // 2
    axes = [
        np.linspace(margin + max(-step, 0), side - 1 - margin - max(step, 0), count)
        for side, step, count in zip((width, height), shift, _GRID[::-1], strict=True)
    ]
    centres = np.dstack(np.meshgrid(*axes)).reshape(-1, 2).astype(np.float32)
    if (mask := picture.masks[HALF]) is not None:
        inside = np.minimum(_around(mask, centres), _around(mask, centres + shift))
        centres = centres[inside.all(axis=1)]
    return centres


def _around(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """A row of pixels for the patch around each centre."""
    x, y = centres[:, :1] + _OFFSETS[1], centres[:, 1:] + _OFFSETS[0]
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _patches(image: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each patch's slopes, of unit length, so that a dot product is a correlation.

    Slopes, because the flank of any large bubble correlates in gray with that of any other.
    """
    patches = _around(image, centres).astype(np.float32).reshape(-1, _PATCH, _PATCH)
    across = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]
    down = patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    slopes = np.stack([across, down], axis=1).reshape(2 * len(centres), -1)
    slopes -= cv2.reduce(slopes, 1, cv2.REDUCE_AVG)
    slopes = slopes.reshape(len(centres), -1)
    return slopes / (np.sqrt(np.vecdot(slopes, slopes))[:, None] + 1e-6)
