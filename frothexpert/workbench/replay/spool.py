"""Timed records kept on disk, and read back in time order however they came in.

Each chunk is sorted as it is added, and the file is a series of sorted runs. Only the time of
every 256th record stays in memory, so years of history take no more of it than a week does.
"""

import os
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import IO

import numpy as np

from frothexpert.fuzzy.degrees import Floats

_STRIDE = 256


@dataclass
class _Run:
    start: int  # its first record's number in the file
    count: int
    last: float
    marks: list[float]  # the times of its records 0, _STRIDE, 2 × _STRIDE…


class Spool:
    """A record is a row of `width` numbers, of which the first is its time."""

    def __init__(self, file: IO[bytes], width: int) -> None:
        self._file, self.width = file, width
        self._runs: list[_Run] = []
        self.count = 0

    def add(self, records: Floats) -> None:
        if not len(records):
            return
        if (np.diff(records[:, 0]) < 0).any():
            records = records[np.argsort(records[:, 0], kind="stable")]
        times = records[:, 0]
        if not self._runs or times[0] < self._runs[-1].last:
            self._runs.append(_Run(self.count, 0, times[0], []))
        run = self._runs[-1]
        run.marks += times[-run.count % _STRIDE :: _STRIDE].tolist()
        run.count, run.last = run.count + len(times), times[-1]
        self.count += len(times)
        self._file.seek(0, os.SEEK_END)
        self._file.write(records.tobytes())

    def between(self, start: float, end: float) -> Floats:
        """The records from `start` to just before `end`. Those of one time keep their order."""
        parts = [np.empty((0, self.width))]
        for run in self._runs:
            if run.marks[0] < end and run.last >= start:
                first = max(bisect_left(run.marks, start) - 1, 0) * _STRIDE
                last = min(bisect_left(run.marks, end) * _STRIDE, run.count)
                self._file.seek((run.start + first) * self.width * 8)
                data = self._file.read((last - first) * self.width * 8)
                records = np.frombuffer(data).reshape(-1, self.width)
                parts.append(records[slice(*np.searchsorted(records[:, 0], [start, end]))])
        records = np.concatenate(parts)
        return records[np.argsort(records[:, 0], kind="stable")] if len(parts) > 2 else records

    def marks(self) -> list[float]:
        return [mark for run in self._runs for mark in run.marks]


def spans(spools: Sequence[Spool], records: int) -> Iterator[tuple[float, float]]:
    """Stretches of time that hold about so many of the spools' records each, and together all."""
    marks = sorted(mark for spool in spools for mark in spool.marks())
    step = max(records // _STRIDE, 1)
    return pairwise([-np.inf, *sorted(set(marks[step::step])), np.inf])
