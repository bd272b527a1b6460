"""The two ways from a picture to its TUDs and kernel weights: the paper's, and the default."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from frothexpert.vision.kernels import KERNELS, kernel_weights
from frothexpert.vision.picture import EIGHTH, FULL, HALF, Picture
from frothexpert.vision.texture_units import FLAT, unit_shares

_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Texture:
    """`weights` has a row for each of the method's TUDs. `peak` is the first one's middle peak."""

    weights: np.ndarray
    peak: float

    @property
    def row(self) -> np.ndarray:
        """What goes on to the PCA. Shares sum to 1, so the last weight adds nothing."""
        return self.weights[:, : KERNELS - 1].ravel()


@dataclass(frozen=True)
class Method:
    """The settings of TUD → kernel weights → PCA → TQ."""

    name: str
    tuds: Callable[[Picture], list[np.ndarray]]
    orderings: int  # how many the weights are averaged over
    explained: float  # of the variance, by the components that are kept
    noise: float  # added to each component's variance
    held_out: bool  # frames are vetted, and the limit set, on blocks left out of the fit

    def texture(self, tuds: list[np.ndarray]) -> Texture:
        weights = np.array([kernel_weights(tud, self.orderings) for tud in tuds])
        return Texture(weights, float(tuds[0][FLAT]))


def _exact_tud(picture: Picture) -> list[np.ndarray]:
    return [unit_shares(picture.levels[FULL], None, picture.masks[FULL])]


def _tolerant_tuds(picture: Picture) -> list[np.ndarray]:
    """The TUD of the fine edges, which shows the bubbles' skin, and that of the bubbles.

    Neighbours count as equal within a share of the local contrast, since the least noise
    breaks exact equality.
    """
    edges = cv2.morphologyEx(picture.levels[HALF], cv2.MORPH_GRADIENT, _NEIGHBOURHOOD)
    return [
        unit_shares(
            image, cv2.convertScaleAbs(picture.contrast(level), alpha=share), picture.masks[level]
        )
        for image, level, share in ((edges, HALF, 0.2), (picture.levels[EIGHTH], EIGHTH, 0.6))
    ]


ROBUST = Method("robust", _tolerant_tuds, orderings=8, explained=0.999, noise=0.04, held_out=True)
PAPER = Method("paper", _exact_tud, orderings=1, explained=0.9, noise=0.0, held_out=False)
METHODS = {method.name: method for method in (ROBUST, PAPER)}
