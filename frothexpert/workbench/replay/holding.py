"""A sample holds until the next one, from one chunk of rows into the next."""

import numpy as np

from frothexpert.fuzzy.degrees import Floats


class Held:
    """One series. Where rows are not `timed`, each stands alone and nothing is held."""

    def __init__(self, *, timed: bool = True) -> None:
        self._timed = timed
        self.time, self.value = -np.inf, np.nan  # of the newest sample so far

    def over(self, times: Floats, samples: Floats) -> tuple[Floats, Floats]:
        """On each row, the time and the value of the newest sample; -inf and NaN before any."""
        blank = np.isnan(samples)
        if not self._timed:
            return np.where(blank, -np.inf, times), samples
        if blank.any():
            newest = np.maximum.accumulate(np.where(blank, -1, np.arange(len(times))))
            times = np.append(times, self.time)[newest]
            samples = np.append(samples, self.value)[newest]
        self.time, self.value = times[-1], samples[-1]
        return times, samples
