"""Rows under a header: a whole small table, or one chunk of a large one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, tzinfo
from operator import itemgetter

import numpy as np

from frothexpert.errors import InputError, Place
from frothexpert.tables.layout import Layout, unescaped
from frothexpert.tables.numbers import Numbers, UnclearMark, is_number, parse_numbers
from frothexpert.tables.times import Clock


@dataclass(frozen=True)
class Table:
    """Columns are asked for by name, in any letter case. Rows count from 0."""

    layout: Layout
    rows: Sequence[list[str]]
    lines: Sequence[int]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.layout.columns

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str | None:
        """The column that `name` stands for, if the table has it."""
        return self.layout.find(name)

    def cells(self, column: str) -> list[str]:
        """The column just as it was saved."""
        return list(map(itemgetter(self.layout.index(column)), self.rows))

    def text(self, column: str) -> list[str]:
        """The column without padding, or the apostrophe that keeps text from being a formula."""
        return list(map(unescaped, map(str.strip, self.cells(column))))

    def says(self, column: str, *words: str) -> np.ndarray:
        """The rows that hold one of these words, in any case; none, if there is no such column."""
        texts = self.text(column) if self.find(column) else [None] * len(self)
        return np.array([text is not None and text.lower() in words for text in texts], bool)

    def is_numeric(self, column: str) -> bool:
        """Whether most of what the column holds is numbers."""
        filled = [cell for cell in self.cells(column) if cell.strip()]
        return 2 * sum(map(is_number, filled)) > len(filled)

    def numbers(self, column: str, *, unit: str = "") -> Numbers:
        """A number may have this unit beside it, or one that the column's heading states."""
        cells = self.cells(column)
        heading = self.layout.headings[self.layout.index(column)]
        try:
            return parse_numbers(cells, self.layout.decimal_mark, f"{heading} {unit}")
        except UnclearMark as unclear:
            (cell,) = unclear.args
            raise InputError(
                f'the comma in "{cell}" could mark thousands or decimals',
                place=self.place(cells.index(cell), column),
                cure="Save the table with decimal points and no thousands marks.",
                code="ambiguous-number",
            ) from None

    def times(
        self, column: str, *, zone: tzinfo = UTC, day_first: bool | None = None
    ) -> np.ndarray:
        """Seconds since 1970 UTC. For a file in several chunks, keep one `Clock` instead."""
        return Clock([column], zone=zone, day_first=day_first).read(self)

    def place(self, row: int, column: str | None = None) -> Place:
        index = None if column is None else self.layout.index(column)
        return self.layout.place(self.lines[row], self.rows[row], index)

    def where(self, rows: Sequence[int]) -> "Table":
        """A table of just these rows."""
        return Table(self.layout, [self.rows[r] for r in rows], [self.lines[r] for r in rows])
