"""Writing a CSV file that opens properly in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from frothexpert.files import write_atomically
from frothexpert.tables.numbers import is_number


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write all or nothing. None and NaN become empty cells, and text never becomes a formula."""
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel reads UTF-8 in the Windows code page
    writer = csv.writer(text)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    write_atomically(path, text.getvalue())


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not is_number(text)
    return f"'{text.lstrip()}" if is_formula else text
