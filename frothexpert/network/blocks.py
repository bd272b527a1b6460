"""Splitting examples so that neighbours, which are alike, stay together."""

import numpy as np


def blocks(labels: np.ndarray, count: int) -> np.ndarray:
    """The block of each row, with each type's rows cut into `count` unbroken runs.

    The only example of a type is in no block, -1, since nothing could be learnt without it.
    """
    block = np.full(len(labels), -1)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if len(rows) > 1 and count > 1:
            block[rows] = np.arange(len(rows)) * count // len(rows)
    return block
