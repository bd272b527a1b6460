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
    layout: Layout, examples: Presentations, settings: Settings, rng: np.random.Generator, size: int
) -> Iterator[Presentations]:
    """Endless rounds of `size` presentations, chosen at random."""
    inputs, targets, allowed = examples
    chance = np.maximum(1, _FEW / (targets @ targets.sum(axis=0, dtype=float)))
    chance /= chance.sum()
    while True:
        first, second = rng.choice(len(inputs), (2, size), p=chance)
        second = np.where(rng.random(size) < settings.blends, second, first)
        share = rng.random((size, 1), np.float32) / 2

        # Each row with gaps loses its own share of the groups, some wholly and some in part.
        loss = rng.random((size, 1), np.float32) * (rng.random((size, 1)) < settings.gaps)
        luck = rng.random((size, len(layout.groups)), np.float32)
        kept = np.clip(1 + 5 * (luck - 0.8 * loss), 0, 1)

        yield Presentations(
            _blend(inputs, first, second, share) * kept[:, layout.group_of_node],
            _blend(targets, first, second, share),
            allowed[:, first] & allowed[:, second],
        )


def _blend(
    rows: np.ndarray, first: np.ndarray, second: np.ndarray, share: np.ndarray
) -> np.ndarray:
    blend = rows[first]
    blend += share * (rows[second] - blend)
    return blend
