"""The two ways from a picture to its TUDs and kernel weights: the paper's, and the default."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from frothexpert.vision.kernels import KERNELS, kernel_weights
from frothexpert.vision.lighting import brighter, harsher, hazier
from frothexpert.vision.picture import EIGHTH, FULL, HALF, QUARTER, Picture
from frothexpert.vision.texture_units import FLAT, unit_shares

GRAY, EDGES = "gray", "edges"


class Aspect(NamedTuple):
    """One way to take a picture's TUD."""

    level: int
    # Neighbours are equal within this share of the local contrast: the least noise breaks
    # exact equality.
    tolerance: float = 0
    part: str = GRAY

    def tud(self, picture: Picture) -> np.ndarray:
        image = picture.edges(self.level) if self.part == EDGES else picture.levels[self.level]
        slack = None
        if self.tolerance:
            # Whole gray levels reach half a level further, which would tell in dim light.
            slack = cv2.convertScaleAbs(
                picture.contrast(self.level), alpha=self.tolerance, beta=-0.5
            )
        return unit_shares(image, slack, picture.masks[self.level])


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
    aspects: tuple[Aspect, ...]
    orderings: int  # how many the weights are averaged over
    explained: float  # of the variance, by the components that are kept
    noise: float  # added to each component's variance
    held_out: bool  # frames are vetted, and the limit set, on blocks left out of the fit
    lights: tuple[Callable[[np.ndarray], np.ndarray], ...] = ()  # that a baseline learns in too

    def tuds(self, picture: Picture) -> np.ndarray:
        return np.array([aspect.tud(picture) for aspect in self.aspects])

    def texture(self, picture: Picture) -> Texture:
        tuds = self.tuds(picture)
        return Texture(kernel_weights(tuds, self.orderings), float(tuds[0, FLAT]))


# A stored baseline holds only under the settings that it was learnt with. To change them, add a
# method under a new name.
ROBUST = Method(
    "robust",
    (
        Aspect(HALF, 0.4),  # the surface
        Aspect(HALF, 0.2, EDGES),  # its glints and creases
        Aspect(QUARTER, 0.2, EDGES),  # how they crowd together
        Aspect(EIGHTH, 0.6),  # whole bubbles
    ),
    orderings=8,
    explained=0.999,
    noise=0.04,
    held_out=True,
    lights=(brighter, harsher, hazier),
)
PAPER = Method("paper", (Aspect(FULL),), orderings=1, explained=0.9, noise=0.0, held_out=False)
METHODS = {method.name: method for method in (ROBUST, PAPER)}
