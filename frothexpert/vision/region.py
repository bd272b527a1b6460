"""The part of a frame that shows froth."""

import hashlib
from dataclasses import dataclass, field

import cv2
import numpy as np

from frothexpert.errors import InputError

SMALLEST_SIDE = 32  # pixels; an eighth of it still holds a texture unit
_LARGE = 900  # rows or columns. Finer pixels than these show the lens's blur, and no more froth


@dataclass(frozen=True)
class Cut:
    """A region laid over frames of one size."""

    size: tuple[int, int]  # of the frames: width and height
    box: tuple[slice, slice]
    # At full size, a half, a quarter and an eighth. All None where the whole box is froth.
    masks: tuple[np.ndarray | None, ...]
    fingerprint: str
    reductions: int  # how often a large frame is halved before its half size is taken

    def pixels(self, level: int) -> int:
        """How many of the frame's pixels one pixel spans, at half size or a smaller one."""
        return 1 << (level + self.reductions)


@dataclass(frozen=True, eq=False)
class Region:
    """What lies within all of a rectangle (x, y, width, height), a circle and a mask's white."""

    rectangle: tuple[int, int, int, int] | None = None
    circle: tuple[int, int, int] | None = None
    mask: np.ndarray | None = None
    _cuts: dict[tuple[int, ...], Cut] = field(default_factory=dict, init=False, repr=False)

    def cut(self, shape: tuple[int, ...]) -> Cut:
        if (cut := self._cuts.get(shape)) is None:
            self._cuts.clear()  # a camera has one size at a time
            cut = self._cuts[shape] = self._lay_over(*shape)
        return cut

    def _lay_over(self, height: int, width: int) -> Cut:
        froth = self._froth(height, width)
        x, y, across, down = cv2.boundingRect(froth)
        box = slice(y, y + down), slice(x, x + across)
        fingerprint = hashlib.sha256(np.packbits(froth).tobytes()).hexdigest()[:16]
        reductions = min(min(height, width) // _LARGE, min(across, down) // 256).bit_length()
        if min(across, down) >= SMALLEST_SIDE:
            if froth[box].all():
                return Cut((width, height), box, (None,) * 4, fingerprint, reductions)
            masks = [np.ascontiguousarray(froth[box])]
            for _ in range(reductions + 3):
                # Smoothing carries the housing's edge inwards, so each level gives up a margin.
                masks.append(cv2.erode(masks[-1], np.ones((7, 7), np.uint8))[::2, ::2].copy())
            if masks[-1][1:-1, 1:-1].any():
                return Cut((width, height), box, (masks[0], *masks[-3:]), fingerprint, reductions)
        raise InputError(
            f"too little of this {width} × {height} frame is left to judge",
            cure=f"Use frames, and a region, circle or mask, with {SMALLEST_SIDE} × "
            f"{SMALLEST_SIDE} pixels of froth or more.",
        )

    def _froth(self, height: int, width: int) -> np.ndarray:
        x, y, across, down = self.rectangle or (0, 0, width, height)
        if x + across > width or y + down > height:
            raise InputError(
                f"the camera's region reaches outside this {width} × {height} frame",
                cure="In cells.toml, give the region as [x, y, width, height] within the frame.",
            )
        froth = np.zeros((height, width), np.uint8)
        froth[y : y + down, x : x + across] = 255
        if self.circle:
            rows, columns = np.ogrid[:height, :width]
            x, y, radius = self.circle
            froth[np.hypot(columns - float(x), rows - float(y)) > radius] = 0
        if self.mask is not None:
            if self.mask.shape != froth.shape:
                raise InputError(
                    f"the frame is {width} × {height}, but the camera's mask is "
                    f"{self.mask.shape[1]} × {self.mask.shape[0]}",
                    cure="Paint the mask over a frame from this camera.",
                )
            froth[self.mask < 128] = 0
        return froth
