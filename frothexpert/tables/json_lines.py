"""Rows from a file with a JSON object on each line, as `--json` prints them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from frothexpert import limits
from frothexpert.errors import InputError, Place
from frothexpert.tables.layout import Layout, Rows, too_many_columns


def json_layout(lines: Iterable[str], name: str) -> Layout:
    """A column for each key on any line. An inner object's keys count as the line's own."""
    columns: dict[str, object] = {}
    for _, record in _records(lines, name):
        columns |= record
        if len(columns) > limits.TABLE_COLUMNS:
            raise too_many_columns(name)
    names = tuple(columns) or ("",)
    return Layout(name, ",", list(names), 0, 0, names, names, len(names), ".")


def json_rows(
    lines: Iterable[str], layout: Layout, cells: int
) -> Iterator[tuple[Rows, Sequence[int]]]:
    records = _records(lines, layout.file)
    while batch := list(islice(records, max(cells // layout.width, 1))):
        rows = [[_text(record.get(name)) for name in layout.columns] for _, record in batch]
        yield rows, [number for number, _ in batch]


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, object]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                "this line is not a whole JSON object",
                place=Place(name, number, source=line.strip()),
                cure="Keep one object on each line, as --json prints them.",
            )
        flat: dict[str, object] = {}
        for column, value in record.items():
            flat |= value if isinstance(value, dict) else {column: value}
        yield number, flat
