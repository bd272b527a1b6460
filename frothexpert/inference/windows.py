"""Looking back in time, whatever the sampling and however the rows are chunked.

A row holds until the next one, but no longer than its evidence is good for. After that, and
before the first row, there is a gap, in which nothing is known.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from frothexpert.fuzzy.degrees import Degree, Flags, Floats

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Trace:
    """Rows of one timed condition. `values` has shape (2, rows)."""

    times: Floats
    good_until: Floats
    values: Floats
    restarts: Flags  # rows taken as lasting: no window reaches back past one

    def after(self, earlier: "Trace | None") -> "Trace":
        if earlier is None:
            return self
        return Trace(
            np.concatenate([earlier.times, self.times]),
            np.concatenate([earlier.good_until, self.good_until]),
            np.concatenate([earlier.values, self.values], axis=1),
            np.concatenate([earlier.restarts, self.restarts]),
        )

    def since(self, row: int) -> "Trace":
        # Copies, so that the history does not keep a whole chunk alive.
        return Trace(
            self.times[row:].copy(),
            self.good_until[row:].copy(),
            self.values[:, row:].copy(),
            self.restarts[row:].copy(),
        )


History = Mapping[str, Trace]  # by the text of each timed condition


class Windows:
    """The window that ends at each of `new`'s rows. `history` is what later rows will need."""

    def __init__(self, new: Trace, earlier: Trace | None, seconds: float) -> None:
        trace = new.after(earlier)
        if (np.diff(trace.times) < 0).any():
            raise ValueError("expected rows in time order")
        rows = np.arange(len(trace.times))
        self._values = trace.values
        self._last = rows[len(rows) - len(new.times) :]

        opens = new.times - seconds
        in_force = np.searchsorted(trace.times, opens, side="right") - 1
        restart = np.maximum.accumulate(np.where(trace.restarts, rows, -1))[self._last]
        first = np.maximum(in_force, restart)
        self._first = np.maximum(first, 0)

        gaps = np.concatenate([[0], np.cumsum(trace.times[1:] > trace.good_until[:-1])])
        self._whole = (first >= 0) & (gaps[self._last] == gaps[self._first])
        self.history = trace.since(self._first[-1])

    def minimum(self) -> Degree:
        """The least degree in each window. Across a gap none of it is supported."""
        least = _range_minimum(self._values, self._first, self._last)
        least[0, ~self._whole] = 0
        return least

    def change(self) -> Floats:
        """How far the value moved across each window; NaN if any of it is unknown."""
        values = self._values[0]
        unknowns = np.concatenate([[0], np.cumsum(np.isnan(values))])
        known = self._whole & (unknowns[self._last + 1] == unknowns[self._first])
        return np.where(known, values[self._last] - values[self._first], np.nan)


def _range_minimum(values: Floats, first: Indices, last: Indices) -> Floats:
    """Minima of `values[:, first : last + 1]`. Each range is two spans of a power of two."""
    least = np.empty((len(values), len(first)))
    lengths = last - first + 1
    span, longest = 1, lengths.max()
    while span <= longest:
        due = np.flatnonzero((lengths >= span) & (lengths < 2 * span))
        if due.size:
            least[:, due] = np.minimum(values[:, first[due]], values[:, last[due] - span + 1])
        values = np.minimum(values[:, :-span], values[:, span:])
        span *= 2
    return least
