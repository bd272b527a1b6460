"""Two readings that would be fed by one instrument, as after a copy and paste."""

from collections.abc import Iterator

from frothexpert.errors import Fault
from frothexpert.names import key
from frothexpert.site import Site
from frothexpert.site.loading import READINGS


def faults(site: Site) -> Iterator[Fault]:
    for cell in site.cells.values():
        for kind, sources in (("tag", cell.tags), ("node", cell.nodes)):
            first: dict[str, str] = {}
            for name in filter(sources.__contains__, site.readings):
                if (other := first.setdefault(key(sources[name]), name)) != name:
                    yield Fault(
                        "duplicate",
                        f'{other} and {name} both have the {kind} "{sources[name]}"',
                        site.locate(READINGS, "reading", name, kind),
                        "Give each its own, here or in cells.toml.",
                    )
