"""Examples that contradict each other, or the site's constraints."""

from collections.abc import Iterator, Sequence

import numpy as np

from frothexpert.errors import Fault, Place, collecting
from frothexpert.files import decode
from frothexpert.network import THRESHOLD
from frothexpert.site import Site, folders
from frothexpert.site.examples import Example, examples_path, perceive, read_examples


def faults(site: Site, unreadable: list[Fault]) -> list[Fault]:
    if site.froth_types:
        with collecting(unreadable):
            return list(_faults(site, read_examples(site)))
    return []


def _faults(site: Site, examples: Sequence[Example]) -> Iterator[Fault]:
    path = examples_path(site)
    lines = decode(path.read_bytes(), str(path))[0].replace("\r\n", "\n").split("\n")

    def place(example: Example) -> Place:
        line = int(example.origin.rpartition(":")[2])
        return Place(folders.shown(path), line, 1, "".join(lines[line - 1 : line]))

    first_seen: dict[object, Example] = {}
    for example in examples:
        first = first_seen.setdefault(example.seen, example)
        if example.seen and first.froth != example.froth:
            yield Fault(
                "contradiction",
                f"this is called {example.froth}, but {first.origin} calls the same {first.froth}",
                place(example),
                "Correct one of them, retire it, or add what tells them apart.",
            )
    if examples and site.constraints:
        impossible = perceive(site, None, examples).impossible
        for row in np.flatnonzero(impossible.max(axis=0) >= THRESHOLD).tolist():
            because = site.constraints[impossible[:, row].argmax()].because.rstrip(".")
            yield Fault(
                "impossible-example",
                f"this example cannot exist ({because})",
                place(examples[row]),
                "Correct it, or the [[impossible]] table in vocabulary.toml.",
            )
