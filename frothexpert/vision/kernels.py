"""The fixed kernel basis, which turns a TUD's 6,561 shares into 25 weights (restored)."""

from functools import cache

import numpy as np

from frothexpert.vision.texture_units import UNITS, reorderings

KERNELS = 25
WIDTH = 200


@cache
def basis() -> np.ndarray:
    """Normal kernels with evenly spread centres, one to a column: (6561, 25)."""
    distance = np.arange(UNITS)[:, None] - np.linspace(0, UNITS - 1, KERNELS)
    return np.exp(-0.5 * (distance / WIDTH) ** 2) / (WIDTH * np.sqrt(2 * np.pi))


def kernel_weights(tuds: np.ndarray, orderings: int = 1) -> np.ndarray:
    """The least-squares weights of TUDs under `a`, averaged over the first `orderings`."""
    return (tuds.astype(np.float32) @ _fit(orderings)).astype(float)


@cache
def _fit(orderings: int) -> np.ndarray:
    inverse = np.linalg.pinv(basis())
    # Reordering the matrix once spares reordering every TUD.
    each = [inverse[:, np.argsort(order)] for order in reorderings()[:orderings]]
    return np.ascontiguousarray(np.mean(each, axis=0), np.float32).T
