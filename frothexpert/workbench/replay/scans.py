"""What `scan` said of each frame, as series that the rules can read."""

from collections.abc import Iterable

import numpy as np

from frothexpert.fuzzy.degrees import Floats
from frothexpert.tables import Table
from frothexpert.tables.tagged import BAD

COLUMNS = ("tq", "limit", "fault")  # by which its output is known
SERIES = ("tq", "smooth", "usable")  # named as in Evidence


def has_times(head: Table) -> bool:
    return bool(head.find("time")) and any(head.text("time"))


def samples(table: Table, measurements: Iterable[str]) -> dict[str, Floats]:
    usable = table.says("problem", "") if table.find("problem") else ~table.says("fault", "")
    with np.errstate(all="ignore"):
        found = {"tq": table.numbers("tq").values / table.numbers("limit").values}
    found |= {name: table.numbers(name).values for name in sorted(measurements) if table.find(name)}
    smooth = table.says("direction", "smooth") | table.says("leaning", "smooth")
    return {
        **{name: np.where(usable & np.isfinite(got), got, BAD) for name, got in found.items()},
        "smooth": smooth * 1.0,
        "usable": usable * 1.0,
    }
