"""What `scan` said of each frame, as series that the rules can read."""

from collections.abc import Iterable

import numpy as np

from frothexpert.fuzzy.degrees import Flags, Floats
from frothexpert.names import key
from frothexpert.tables import Table
from frothexpert.tables.tagged import BAD

COLUMNS = ("tq", "limit", "fault")  # by which its output is known
SERIES = ("tq", "smooth", "usable")  # named as in Evidence


def has_times(head: Table) -> bool:
    return bool(head.find("time")) and any(head.text("time"))


def samples(table: Table, measurements: Iterable[str]) -> dict[str, Floats]:
    usable = _says(table, "problem", "") if table.find("problem") else ~_says(table, "fault", "")
    with np.errstate(all="ignore"):
        found = {"tq": table.numbers("tq").values / table.numbers("limit").values}
    found |= {name: table.numbers(name).values for name in sorted(measurements) if table.find(name)}
    smooth = _says(table, "direction", "smooth") | _says(table, "leaning", "smooth")
    return {
        **{name: np.where(usable & np.isfinite(got), got, BAD) for name, got in found.items()},
        "smooth": smooth * 1.0,
        "usable": usable * 1.0,
    }


def _says(table: Table, column: str, word: str) -> Flags:
    if not table.find(column):
        return np.zeros(len(table), bool)
    return np.array([key(text) == word for text in table.text(column)], bool)
