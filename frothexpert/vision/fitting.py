"""Learning a baseline from normal frames, and saying how good it is."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from frothexpert.errors import InputError, Place
from frothexpert.vision.baseline import Baseline, format_size, tq_of
from frothexpert.vision.examining import Finding
from frothexpert.vision.monitor import PCAMonitor
from frothexpert.vision.texture import Method, Texture
from frothexpert.vision.usability import Quality, problem_with

FEWEST_FRAMES = 20
STRANGER = "its texture is unlike the rest"

_BLOCKS = 5
_HELD_OUT_CONFIDENCE = 0.97
_PAPER_CONFIDENCE = 0.95
_CORE = 0.75  # share of the frames that strangers are judged against
_STRANGE = 7  # times the median TQ
_ENOUGH_INDEPENDENT = 30
_MOST_DRIFT = 3
_MOST_LEFT_OUT = 0.2


@dataclass(frozen=True)
class Report:
    """A baseline's own account of its quality."""

    frames: int  # that it was learnt from
    independent: int  # how many unrelated frames they are worth
    drift: float  # of the middle peak between blocks, in standard deviations within a block
    left_out: tuple[tuple[str, str], ...]  # each frame's name, and why

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Report":
        left_out = tuple((name, why) for name, why in content["left_out"])
        return cls(**{**content, "left_out": left_out})

    @property
    def doubts(self) -> list[str]:
        """What to put right; none for a good baseline."""
        doubts = []
        if self.independent < _ENOUGH_INDEPENDENT:
            doubts.append(
                f"These frames are worth only about {self.independent} unrelated ones. "
                "Record for longer, over an hour or more of normal running."
            )
        if self.drift > _MOST_DRIFT:
            doubts.append(
                "The texture changes in the course of these frames, so faults may be missed. "
                "Check that the cell ran normally throughout."
            )
        if len(self.left_out) > _MOST_LEFT_OUT * (self.frames + len(self.left_out)):
            doubts.append("Many frames were left out. Check the camera and the choice of frames.")
        return doubts


def fit_baseline(findings: Iterable[Finding], method: Method) -> tuple[Baseline, Report]:
    """From findings in time order, which `method` made."""
    names, textures, qualities, left_out = [], [], [], []
    view = None
    for finding in findings:
        if not (finding.view and finding.texture and finding.quality):
            why = finding.unreadable.faults[0].message if finding.unreadable else finding.problem
            left_out.append((finding.name, str(why)))
            continue
        view = view or finding.view
        if finding.view != view:
            raise InputError(
                f"the frame's size is {format_size(finding.view[0])}, but that of earlier ones "
                f"is {format_size(view[0])}",
                place=Place(finding.name),
                cure="Learn a baseline from frames of one size, from one camera.",
            )
        names.append(finding.name)
        textures.append(finding.texture)
        qualities.append(finding.quality)
    _require_enough(len(names), left_out)
    assert view

    usual = Quality(*np.median(qualities, axis=0).tolist())
    rows = np.array([texture.row for texture in textures])
    reasons = [problem_with(quality, usual) for quality in qualities]
    if method.held_out:
        for index in _strangers(rows, method):
            reasons[index] = reasons[index] or STRANGER
    left_out += [(name, why) for name, why in zip(names, reasons, strict=True) if why]
    kept = [texture for texture, why in zip(textures, reasons, strict=True) if not why]
    _require_enough(len(kept), left_out)

    rows, peaks = np.array([t.row for t in kept]), np.array([t.peak for t in kept])
    monitor, limit = fit_with_limit(rows, method)
    normal = Texture(np.mean([t.weights for t in kept], axis=0), float(np.median(peaks)))
    report = Report(len(kept), _independent(rows, monitor), _drift(peaks), tuple(left_out))
    return Baseline(method, *view, monitor, limit, normal, usual), report


def fit_with_limit(rows: np.ndarray, method: Method) -> tuple[PCAMonitor, float]:
    """The monitor of normal rows, and its limit on TQ."""
    monitor = _fit(rows, method)
    if method.held_out:
        # Neighbouring frames are alike, so the textbook limits are too tight for later ones.
        scores = _held_out_tq(rows, np.full(len(rows), True), method)
        return monitor, float(np.quantile(scores, _HELD_OUT_CONFIDENCE, method="weibull"))
    return monitor, tq_of(monitor.t2_limit(_PAPER_CONFIDENCE), monitor.q_limit(_PAPER_CONFIDENCE))


def _fit(rows: np.ndarray, method: Method) -> PCAMonitor:
    return PCAMonitor.fit(rows, explained=method.explained, noise=method.noise)


def _held_out_tq(rows: np.ndarray, trusted: np.ndarray, method: Method) -> np.ndarray:
    """Each row's TQ against the trusted rows of the other blocks."""
    block = np.arange(len(rows)) * _BLOCKS // len(rows)
    scores = np.empty(len(rows))
    for held in range(_BLOCKS):
        monitor, own = _fit(rows[trusted & (block != held)], method), rows[block == held]
        scores[block == held] = tq_of(monitor.t2(own), monitor.q(own))
    return scores


def _strangers(rows: np.ndarray, method: Method) -> np.ndarray:
    """The rows far from a core of the most alike, so that strangers cannot vouch for each other."""
    deviations = np.abs(rows - np.median(rows, axis=0))
    scores = (deviations / (np.median(deviations, axis=0) + 1e-12)).sum(axis=1)
    for _ in range(3):
        scores = _held_out_tq(rows, scores <= np.quantile(scores, _CORE), method)
    return np.flatnonzero(scores > _STRANGE * np.median(scores))


def _independent(rows: np.ndarray, monitor: PCAMonitor) -> int:
    """n(1−ρ)/(1+ρ), where ρ is the correlation of each row with the next."""
    scaled = (rows - monitor.mean) / monitor.scale
    likeness = max((scaled[1:] * scaled[:-1]).sum() / (scaled**2).sum(), 0)
    return max(round(len(rows) * (1 - likeness) / (1 + likeness)), 1)


def _drift(peaks: np.ndarray) -> float:
    blocks = np.array_split(peaks, _BLOCKS)
    within = np.median([block.std(ddof=1) for block in blocks])
    return float(np.ptp([block.mean() for block in blocks]) / (within + 1e-9))


def _require_enough(frames: int, left_out: list[tuple[str, str]]) -> None:
    if frames < FEWEST_FRAMES:
        reasons = Counter(why for _, why in left_out).most_common(3)
        causes = "".join(f"; {count} left out, as {why}" for why, count in reasons)
        raise InputError(
            f"too few frames for a baseline: {frames} usable{causes}",
            cure=f"Give at least {FEWEST_FRAMES} frames of normal froth; 150 or more are better.",
            code="too-few-frames",
        )
