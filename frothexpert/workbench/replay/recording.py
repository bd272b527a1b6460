"""History from any number of files, merged into one series of rows. It knows of no site."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from frothexpert import limits
from frothexpert.errors import InputError, Place
from frothexpert.fuzzy.degrees import Flags, Floats
from frothexpert.names import key
from frothexpert.tables.tagged import BAD
from frothexpert.workbench.replay.spool import Spool, spans

_VALUES_AT_ONCE = 2_000_000
_WORDS_KEPT = 20


class Channel(NamedTuple):
    """One series. A state's or a look's values are positions in the recording's `texts`."""

    kind: str  # number, words, look or camera
    name: str
    cell: str = ""  # the key of its cell's name, or "" for every cell


class Chunk(NamedTuple):
    times: Floats  # where the history has none, the rows' numbers
    samples: dict[Channel, Floats]
    share_done: float


@dataclass
class Source:
    """Records of (time, a value per channel) or, if `long`, of (time, channel's column, value)."""

    spool: Spool
    columns: list[int]
    long: bool = False
    dropouts: list[int] = field(default_factory=list)  # columns in which no sample is a bad one


class Tally(Counter[str]):
    """Why values were unknown. Rare words are counted together, so that it cannot grow."""

    OTHER = "other text"

    def add(self, words: Mapping[str, int]) -> None:
        for word, count in Counter(words).most_common():
            kept = word in self or (len(self) < _WORDS_KEPT and len(word) <= 40)
            self[word if kept else self.OTHER] += count


class Recording(ExitStack):
    """Use it in a `with` block, which removes its temporary files."""

    def __init__(self) -> None:
        super().__init__()
        self.timed = True
        self.states_offsets = False
        self.channels: dict[Channel, int] = {}
        self.sources: list[Source] = []
        self.texts: list[tuple[str, Place]] = []  # each with where it first stood
        self.looks: set[int] = set()  # the texts that describe the froth
        self.cells: dict[str, Place] = {}
        self.unknown: defaultdict[Channel, Tally] = defaultdict(Tally)
        self._positions: dict[str, int] = {}

    def column(self, channel: Channel) -> int:
        return self.channels.setdefault(channel, len(self.channels))

    def new_source(self, channels: Sequence[Channel] = (), *, long: bool = False) -> Source:
        file = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        spool = Spool(file, 3 if long else 1 + len(channels))
        self.sources.append(Source(spool, list(map(self.column, channels)), long))
        return self.sources[-1]

    def name_cell(self, name: str, place: Place) -> None:
        self.cells.setdefault(name, place)
        if len(self.cells) > limits.REPLAY_CELLS:
            raise InputError(
                f"the table names over the limit of {limits.REPLAY_CELLS} cells",
                place=place,
                cure="Rename this column if it does not hold the names of cells.",
                code="too-large",
            )

    def position(self, text: str, place: Place) -> int:
        if text not in self._positions:
            if len(self.texts) >= limits.REPLAY_TEXTS:
                raise InputError(
                    f"there are over the limit of {limits.REPLAY_TEXTS:,} different observations, "
                    "modes and ores",
                    place=place,
                    cure="Check that this is the right column, or replay a shorter time.",
                    code="too-large",
                )
            self._positions[text] = len(self.texts)
            self.texts.append((text, place))
        return self._positions[text]

    def find(self, kind: str, name: str, cell: str) -> Channel | None:
        """A cell's own series of that name, or else the one for every cell."""
        choices = (Channel(kind, name, key(cell)), Channel(kind, name))
        return next((channel for channel in choices if channel in self.channels), None)

    def chunks(self, size: int) -> Iterator[Chunk]:
        """All the rows in time order, at most so many at once."""
        spools = [source.spool for source in self.sources]
        size = min(size, _VALUES_AT_ONCE // max(len(self.channels), 1))
        done, total = 0, sum(spool.count for spool in spools)
        for span in spans(spools, size):
            records = [spool.between(*span) for spool in spools]
            if count := sum(map(len, records)):
                done += count
                times, values = self._merge(records)
                for start in range(0, len(times), size):
                    rows = slice(start, start + size)
                    samples = dict(zip(self.channels, values[:, rows], strict=True))
                    yield Chunk(times[rows], samples, done / total)

    def _merge(self, records: list[Floats]) -> tuple[Floats, Floats]:
        """Samples of one time share a row, but a series' second sample there starts another."""
        stamps = np.unique(np.concatenate([part[:, 0] for part in records]))
        rows_per_stamp = np.ones(len(stamps), np.intp)
        places = []
        for source, part in zip(self.sources, records, strict=True):
            stamp = np.searchsorted(stamps, part[:, 0])
            series = part[:, 1].astype(np.intp) if source.long else 0
            repeat = _repeats(stamp * len(self.channels) + series)
            np.maximum.at(rows_per_stamp, stamp, repeat + 1)
            places.append((stamp, repeat))
        times = np.repeat(stamps, rows_per_stamp)
        first_row = np.cumsum(rows_per_stamp) - rows_per_stamp
        values = np.full((len(self.channels), len(times)), np.nan)
        for source, part, (stamp, repeat) in zip(self.sources, records, places, strict=True):
            rows = first_row[stamp] + repeat
            if source.long:
                values[part[:, 1].astype(np.intp), rows] = part[:, 2]
            for column, samples in zip(source.columns, part.T[1:], strict=False):
                blank: Flags = np.isnan(samples)
                otherwise = BAD if column in source.dropouts else values[column, rows]
                values[column, rows] = np.where(blank, otherwise, samples)
        return times, values


def _repeats(keys: np.ndarray) -> np.ndarray:
    """For each key, how many times it has come before."""
    order = np.argsort(keys, kind="stable")
    ranked = keys[order]
    repeats = np.empty(len(keys), np.intp)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(ranked, ranked)
    return repeats
