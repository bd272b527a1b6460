"""What sites would take from history, by the names it has there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from frothexpert.names import key
from frothexpert.site import Site, SiteCell
from frothexpert.site.tags import tags_of
from frothexpert.tables.tagged import Tag


@dataclass
class Wanted:
    tags: dict[Tag, None] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)  # a column's name → its feature
    measurements: set[str] = field(default_factory=set)  # of the camera
    outputs: set[str] = field(default_factory=set)
    cells: set[str] = field(default_factory=set)  # the keys of their names
    one_cell: bool = True  # so that looks and frames need not say whose they are

    @classmethod
    def by(cls, site_cells: Iterable[tuple[Site, Sequence[SiteCell]]]) -> "Wanted":
        wanted = cls()
        for site, cells in site_cells:
            for cell in cells:
                wanted.tags.update((t, None) for tags in tags_of(site, cell).values() for t in tags)
                wanted.cells.add(key(cell.name))
            wanted.one_cell &= len(cells) == 1
            for feature in site.vocabulary.features.values():
                wanted.features |= dict.fromkeys((feature.name, *feature.also_called), feature.name)
            wanted.measurements.update(r.camera for r in site.readings.values() if r.camera)
            wanted.outputs.update(site.outputs)
        return wanted
