"""A trained network."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from frothexpert.network.experience import Experience
from frothexpert.network.layers import Weights, forward, outputs
from frothexpert.network.layout import Layout
from frothexpert.network.settings import Settings

THRESHOLD = 0.5  # a belief names the froth when it, the evidence and the familiarity exceed this

_CHUNK = 512  # rows at a time, so that the hidden layer stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Network:
    """Its methods take `(rows, nodes)` beliefs, laid out as `layout` says."""

    layout: Layout
    weights: Weights
    settings: Settings
    experience: Experience
    presentations: int  # that training took

    def beliefs(self, inputs: np.ndarray) -> np.ndarray:
        """`(rows, types)`: the belief in each froth type."""

        def pooled(rows: np.ndarray) -> np.ndarray:
            _, sums = forward(self.weights, rows, self.settings.units)
            return outputs(sums, self.settings.loss).mean(axis=0)

        return _in_chunks(pooled, inputs, len(self.layout.types))

    def evidence(self, inputs: np.ndarray) -> np.ndarray:
        """`(rows,)`: how far enough was seen, from 0 to 1."""
        return self.experience.evidence(inputs)

    def familiarity(self, inputs: np.ndarray) -> np.ndarray:
        """`(rows,)`: how far what was seen is like some example, from 0 to 1."""
        return _in_chunks(lambda rows: self.experience.familiarity(rows, self._costs), inputs)

    def best_question(self, row: np.ndarray) -> str | None:
        """The group whose answer would help most, or None if no group tells the types apart.

        For a description that is unlike any example, it is the group that fits worst.
        """
        layout, group = self.layout, self.layout.group_of_node
        if not self.experience.worth.any():
            return None
        if self.familiarity(row[None])[0] <= THRESHOLD:
            nearest = self._costs[np.argmin(self._costs @ row)]
            return layout.groups[np.argmax(layout.by_group(nearest * row))].name

        # What each answer would be expected to tell about the type: their mutual information.
        prior = self.beliefs(row[None])[0]
        joint = (prior / prior.sum())[:, None] * self.experience.profiles
        told = (joint * np.log(self.experience.profiles / joint.sum(axis=0))).sum(axis=0)
        useful = layout.by_group(self.experience.worth) > 0
        unknown = np.clip(1 - layout.by_group(row), 1e-6, 1)
        return layout.groups[np.argmax(useful * unknown * (np.bincount(group, told) + 1e-3))].name

    @cached_property
    def _costs(self) -> np.ndarray:
        return self.experience.costs(self.layout)

    def to_dict(self) -> dict[str, Any]:
        experience = asdict(self.experience)
        return {
            "layout": asdict(self.layout),
            "settings": asdict(self.settings),
            "presentations": self.presentations,
            "weights": {name: part.tolist() for name, part in self.weights._asdict().items()},
            "experience": {name: np.asarray(part).tolist() for name, part in experience.items()},
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Network":
        """Raises KeyError, TypeError or ValueError for anything that `to_dict` did not make."""
        settings: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored["settings"].items()
        }
        experience = {name: np.array(part, float) for name, part in stored["experience"].items()}
        radius = float(experience.pop("radius"))
        network = cls(
            Layout.from_dict(stored["layout"]),
            Weights(**{name: np.array(part, float) for name, part in stored["weights"].items()}),
            Settings(**settings),
            Experience(**experience, radius=radius),
            stored["presentations"],
        )
        nothing = np.zeros((1, len(network.layout.nodes)))
        if not np.isfinite(network.beliefs(nothing) * network.familiarity(nothing)).all():
            raise ValueError("the weights are not numbers")
        return network


def _in_chunks(
    function: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray, *shape: int
) -> np.ndarray:
    result = np.empty((len(inputs), *shape))
    for start in range(0, len(inputs), _CHUNK):
        result[start : start + _CHUNK] = function(inputs[start : start + _CHUNK])
    return result
