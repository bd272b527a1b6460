"""Cells to numbers, whichever marks the table uses for decimals and thousands."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

# 1,234 and 1.234 are the only spellings whose meaning depends on the rest of the table.
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_SPELLING = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{point}]\d*)?|[{point}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for point, group in (".,", ",.")
}
_WITH_UNIT = re.compile(r"(.*\d)\s*([^\d\s.,]\S*)")
_WIDE_MARKS = str.maketrans("−－．，", "--.,")
_OTHER = {".": ",", ",": "."}


class Numbers(NamedTuple):
    """A column's numbers, NaN where there is none, and the words that stood in their stead."""

    values: np.ndarray
    words: Counter[str]


class UnclearMark(Exception):
    """A cell such as 1,234, in a table that does not show which mark is its decimal one."""


def is_number(cell: str) -> bool:
    plain = _plain(cell)
    return any(spelling.fullmatch(plain) for spelling in _SPELLING.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the telling cells use for decimals; None if no cell tells."""
    votes: Counter[str] = Counter()
    for cell in map(_plain, cells):
        if not _EITHER.fullmatch(cell):
            votes.update(m for m in ".," if m in cell and _SPELLING[m].fullmatch(cell))
    return votes.most_common(1)[0][0] if votes else None


def parse_numbers(cells: Sequence[str], mark: str | None, heading: str) -> Numbers:
    """`heading` may state a unit, which is then allowed beside each number too."""
    values = _plain_numbers(cells, mark)
    rows = np.flatnonzero(~np.isfinite(values))
    odd = [cells[row] for row in rows.tolist()]
    if mark is None and "," in "".join(odd) and (found := decimal_mark(set(cells))):
        return parse_numbers(cells, found, heading)
    units = {*re.findall(r"[^\s()\[\]_,]+", heading.casefold()), *re.findall("%", heading)}
    meanings = {cell: _number(cell, mark, units) for cell in dict.fromkeys(odd)}
    values[rows] = list(map(meanings.__getitem__, odd))
    values[np.isinf(values)] = np.nan
    words = (cell.strip() for cell in odd if not math.isfinite(meanings[cell]))
    return Numbers(values, Counter(filter(None, words)))


def _plain_numbers(cells: Sequence[str], mark: str | None) -> np.ndarray:
    """The quick way, which leaves NaN wherever a cell is more than a plain number."""
    if mark == "," and cells:
        cells = "\0".join(cells).replace(".", "?").replace(",", ".").split("\0")
    numbers: list[float] = []
    remaining = map(float, [cell or "nan" for cell in cells] if "" in cells else cells)
    while True:
        try:
            numbers.extend(remaining)  # what came before a word is kept, and it goes on after
            return np.array(numbers, float)
        except ValueError:
            numbers.append(math.nan)


def _plain(cell: str) -> str:
    cell = cell.strip()
    if not cell.isascii():
        cell = cell.translate(_WIDE_MARKS)
    return _SPACED.sub("", cell)


def _number(cell: str, mark: str | None, units: set[str]) -> float:
    plain = _plain(cell)
    if (match := _WITH_UNIT.fullmatch(plain)) and match[2].casefold() in units:
        plain = match[1]
    if mark is None and "," in plain and _EITHER.fullmatch(plain):
        raise UnclearMark(cell)
    point = mark or "."
    if not _SPELLING[point].fullmatch(plain):
        # A stray 9.5 among decimal commas is clear. 3,288,555 among them is damage.
        point = _OTHER[point]
        if point not in plain or not _SPELLING[point].fullmatch(plain):
            return math.nan
    return float(plain.replace(_OTHER[point], "").replace(point, "."))
