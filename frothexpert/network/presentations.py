"""What is shown to the network: the examples, blends of them, and versions with gaps.

A network that has seen only whole, crisp examples is erratic between them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from frothexpert.network.layout import Layout
from frothexpert.network.settings import Settings

_FEW = 10  # a type with fewer examples is shown as often as one with this many


class Presentations(NamedTuple):
    inputs: np.ndarray  # (rows, nodes)
    targets: np.ndarray  # (rows, types)
    allowed: np.ndarray  # (members, rows): whether a member may learn from the row


def draw(
    layout: Layout,
    examples: Presentations,
    directions: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
    size: int,
) -> Iterator[Presentations]:
    """Endless rounds of `size` presentations, chosen at random, as `inputs @ directions`."""
    inputs, targets, allowed = examples
    projected = inputs @ directions
    chance = np.cumsum(np.maximum(1, _FEW / (targets @ targets.sum(axis=0, dtype=float))))
    while True:
        first, second = np.searchsorted(chance, rng.random((2, size)) * chance[-1])
        second = np.where(rng.random(size) < settings.blends, second, first)
        share = rng.random((size, 1), np.float32) / 2
        shown = _blend(projected, first, second, share)

        # Each row with gaps loses its own share of the groups, some wholly and some in part.
        rows = np.flatnonzero(rng.random(size) < settings.gaps)
        loss = rng.random((len(rows), 1), np.float32)
        luck = rng.random((len(rows), len(layout.groups)), np.float32)
        kept = np.clip(1 + 5 * (luck - 0.8 * loss), 0, 1)[:, layout.group_of_node]
        shown[rows] = (_blend(inputs, first[rows], second[rows], share[rows]) * kept) @ directions

        yield Presentations(
            shown, _blend(targets, first, second, share), allowed[:, first] & allowed[:, second]
        )


def _blend(
    rows: np.ndarray, first: np.ndarray, second: np.ndarray, share: np.ndarray
) -> np.ndarray:
    blend = rows[first]
    blend += share * (rows[second] - blend)
    return blend
