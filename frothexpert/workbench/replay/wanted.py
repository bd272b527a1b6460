"""What sites would take from history, by the names it has there."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from frothexpert.advice.knowledge import MODE, ORE
from frothexpert.names import key
from frothexpert.site import Site, SiteCell


@dataclass
class Wanted:
    tags: dict[tuple[str, str], None] = field(default_factory=dict)  # (channel's kind, tag)
    features: dict[str, str] = field(default_factory=dict)  # a column's name → its feature

    @classmethod
    def by(cls, cells: Iterable[tuple[Site, SiteCell]]) -> "Wanted":
        wanted = cls()
        for site, cell in cells:
            for signal in cell.tags:
                kind = kind_of(site, signal)
                wanted.tags.update(((kind, tag), None) for tag in tags_of(site, cell, signal))
            for feature in site.vocabulary.features.values():
                wanted.features |= dict.fromkeys((feature.name, *feature.also_called), feature.name)
        return wanted

    @property
    def names(self) -> list[str]:
        return [*(tag for _, tag in self.tags), *self.features]


def kind_of(site: Site, signal: str) -> str:
    return "state" if signal in (MODE, ORE) and signal not in site.readings else "number"


def tags_of(site: Site, cell: SiteCell, signal: str) -> tuple[str, ...]:
    """A signal's tag or, for a reading that was given none, its name and then its other names."""
    tag = cell.tags[signal]
    if signal in site.readings:
        return (tag, *site.readings[signal].also_called) if tag == signal else (tag,)
    # An imported system may have a "mode" of its own, which is then not the cell's.
    own = {key(name) for name in (*site.readings, *site.outputs)}
    return () if key(signal) in own else (tag,)
