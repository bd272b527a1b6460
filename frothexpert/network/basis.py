"""The directions in which the first layer is trained.

Training on `inputs @ basis` and multiplying the basis back into the weights leaves a plain network
with one node per value. It learns in far fewer steps, and generalises as people do: from a value
to its neighbours, and from the features that tell the types apart.
"""

import numpy as np

from frothexpert.network.layout import Layout

_TREND = 0.5
_FOCUS = 2  # how strongly the telling groups are favoured
_FLOOR = 0.1  # of relevance, since a group may tell only together with another
_VARIANCE = 10.0  # over all directions; the first weights and the rates are chosen to suit it


def information(layout: Layout, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The mutual information of each group with the type, over the examples in which it is seen."""
    joint = targets.T @ inputs  # (types, nodes)
    seen = layout.by_group(joint)
    total = seen.sum(axis=0)
    group = layout.group_of_node
    expected = seen[:, group] * joint.sum(axis=0) / np.maximum(total, 1e-9)[group]
    ratio = np.divide(joint, expected, out=np.ones_like(joint), where=joint > 0)
    gained = layout.by_group((joint * np.log(ratio)).sum(axis=0))
    return np.maximum(gained, 0) / np.maximum(total, 1e-9)


def basis(layout: Layout, inputs: np.ndarray, relevance: np.ndarray, components: int) -> np.ndarray:
    """A `(nodes, components)` matrix. A group that is unknown lies at the examples' mean."""
    coding = np.zeros((len(layout.nodes),) * 2)
    for group, nodes, weight in zip(layout.groups, layout.slices.values(), relevance, strict=True):
        size, seen = len(group.values), inputs[:, nodes].sum()
        if not seen:
            continue
        code = np.eye(size)
        if group.ordered:
            code = np.tri(size)  # "at least this much"; the first would always hold,
            code[:, 0] = _TREND * np.arange(size)  # so it gives way to "the more, the more"
        code -= inputs[:, nodes].sum(axis=0) @ code / seen
        spread = np.sqrt(np.square(inputs[:, nodes] @ code).sum() / seen)
        coding[nodes, nodes] = code * (weight + _FLOOR) ** _FOCUS / max(spread, 1e-3)
    coded = inputs @ coding
    variances, directions = np.linalg.eigh(coded.T @ coded / len(coded))
    scale = np.sqrt(_VARIANCE / max(variances.sum(), 1e-9))
    return coding @ directions[:, -components:] * scale
