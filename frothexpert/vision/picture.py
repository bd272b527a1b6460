"""A frame's froth, prepared once for everything that is asked of it."""

import cv2
import numba
import numpy as np

from frothexpert.vision.region import Region

FULL, HALF, QUARTER, EIGHTH = range(4)
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)
_TILES_DOWN = 15
_LIGHT_REACH = 2.0  # in tiles: the distance over which lighting is taken to be even


class Picture:
    """The froth at four sizes, with its contrast from place to place.

    Halving averages the sensor's noise away. Whatever is measured against the local contrast
    stays the same in dim, hazy or uneven light. A large frame counts as a smaller one from
    `HALF` on: `cut.pixels` gives the scale.
    """

    def __init__(self, gray: np.ndarray, region: Region | None = None) -> None:
        self.gray = gray  # the whole frame
        self.size = gray.shape[1], gray.shape[0]
        self.cut = (region or _WHOLE).cut(gray.shape)
        self.masks = self.cut.masks
        self.levels = [gray[self.cut.box]]
        for _ in range(self.cut.reductions + 3):
            self.levels.append(cv2.pyrDown(self.levels[-1]))
        del self.levels[HALF:-3]

        half = self.levels[HALF]
        self._tile = max(8, min(half.shape) // _TILES_DOWN)
        mean, square = _tile_moments(half, self._tile)
        self.tile_contrast = np.sqrt(np.maximum(square - mean * mean, 0))
        mask = self.masks[HALF]
        self.froth_tiles = np.ones(mean.shape, bool)
        if mask is not None:
            cover = self.tiles(mask)
            self.froth_tiles = cover == cover.max()
        weight = self.froth_tiles.astype(np.float32)
        total, count = (
            cv2.GaussianBlur(tiles, (0, 0), _LIGHT_REACH)
            for tiles in (self.tile_contrast * weight, weight)
        )
        self._contrast = total / np.maximum(count, 1e-6)
        self._contrasts: dict[int, np.ndarray] = {}
        self._edges: dict[int, np.ndarray] = {}
        self._laplacians: dict[int, np.ndarray] = {}

    def tiles(self, image: np.ndarray) -> np.ndarray:
        """The mean size, over each tile, of an image of whole numbers at half size."""
        return _tile_moments(image, self._tile)[0]

    def edges(self, level: int) -> np.ndarray:
        """The range of gray around each pixel at half size, scaled down to a level from there."""
        if level not in self._edges:
            self._edges[level] = (
                cv2.morphologyEx(self.levels[HALF], cv2.MORPH_GRADIENT, _NEIGHBOURHOOD)
                if level == HALF
                else cv2.pyrDown(self.edges(level - 1))
            )
        return self._edges[level]

    def laplacian(self, level: int) -> np.ndarray:
        if level not in self._laplacians:
            self._laplacians[level] = cv2.Laplacian(self.levels[level], cv2.CV_16S)
        return self._laplacians[level]

    def contrast(self, level: int) -> np.ndarray:
        """The standard deviation of gray around each pixel of a level."""
        if level not in self._contrasts:
            self._contrasts[level] = cv2.resize(self._contrast, self.levels[level].shape[::-1])
        return self._contrasts[level]


@numba.njit(cache=True, nogil=True)
def _tile_moments(image: np.ndarray, tile: int) -> np.ndarray:
    """Each tile's mean size and mean square, in one pass where OpenCV would take four."""
    down, across = image.shape[0] // tile, image.shape[1] // tile
    moments = np.empty((2, down, across), np.float32)
    for band in range(down):
        sizes, squares = np.zeros(across * tile, np.int32), np.zeros(across * tile, np.int32)
        for y in range(band * tile, (band + 1) * tile):
            row = image[y]
            for x in range(len(sizes)):
                value = np.int32(row[x])
                sizes[x] += abs(value)
                squares[x] += value * value
        for at in range(across):
            moments[0, band, at] = sizes[at * tile : (at + 1) * tile].sum() / tile**2
            moments[1, band, at] = squares[at * tile : (at + 1) * tile].sum() / tile**2
    return moments


_WHOLE = Region()
