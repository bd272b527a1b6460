"""Records one file of history: a historian's export, logged observations or `scan` output."""

from collections import Counter
from collections.abc import Callable
from datetime import tzinfo
from enum import Enum, auto
from pathlib import Path

import numpy as np

from frothexpert.errors import InputError, Place
from frothexpert.fuzzy.degrees import Floats
from frothexpert.names import key
from frothexpert.tables import Clock, Table, TableFile
from frothexpert.tables.tagged import CELL, EMPTY, Series, Tag, Tagged, expected_with, positions_of
from frothexpert.workbench.replay import scans
from frothexpert.workbench.replay.recording import Channel, Recording, Source
from frothexpert.workbench.replay.wanted import Wanted

LOOK = "observation"


class Holding(Enum):
    """What a file was given as."""

    ANYTHING = auto()
    LOOKS = auto()
    SCANS = auto()


def kind_of(tag: Tag) -> str:
    return "words" if tag.holds_words else "number"


class Export:
    """One file, opened far enough to know its columns."""

    def __init__(self, path: Path, wanted: Wanted, holding: Holding) -> None:
        expected = (*expected_with(wanted.tags), *wanted.features, LOOK, *scans.COLUMNS)
        self.file = TableFile(path, expected=expected)
        self.place, self.wanted = Place(str(path)), wanted
        head = self.file.head
        if not len(head):
            next(self.file.chunks(), None)  # rows that are ragged are named
            raise InputError("the table has no rows", place=self.place, cure="Export it again.")
        self.is_scan = holding is Holding.SCANS or all(map(head.find, scans.COLUMNS))
        tags = wanted.tags if holding is Holding.ANYTHING and not self.is_scan else ()
        tagged = self.tagged = Tagged(head, tags, ignoring=wanted.outputs)
        # A column of numbers that happens to be called "flow" is no description of the froth.
        self.looks = {
            column: f"{feature}: " if feature else ""
            for name, feature in {**wanted.features, LOOK: "", f"{LOOK}s": ""}.items()
            if (column := tagged.spare([name])) and not head.is_numeric(column)
            if wanted.features and not self.is_scan
        }
        if self.looks or not tags:
            tagged.long = None  # a log's other entries are not a historian's samples
        self.time = () if self.is_scan and not scans.has_times(head) else tagged.time
        if holding is Holding.LOOKS and not self.looks:
            raise InputError(
                "this table holds no observations",
                place=self.place,
                cure=f'Give it a column "{LOOK}", or a column named after each feature.',
                code="missing-column",
            )
        if self.tagged.long and not self.time:
            raise self.lacks_times("rows of tag and value need times")

    def lacks_times(self, cause: str) -> InputError:
        cure = "Give `scan` --start TIME." if self.is_scan else 'Add a column "time".'
        return InputError(
            f"{cause}, and this table has none", place=self.place, cure=cure, code="missing-column"
        )

    def record(
        self,
        recording: Recording,
        zone: tzinfo,
        day_first: bool | None,
        progress: Callable[[float], None],
    ) -> int:
        """Gives the number of samples that were of use."""
        clock = Clock(self.time, zone=zone, day_first=day_first)
        if self.time and day_first is None:
            clock.settle_order(filter(None, map(self._useful, self.file.chunks())))
        first_source = len(recording.sources)
        writer = _Long(self, recording) if self.tagged.long else _Wide(self, recording)
        count = 0
        for table in filter(None, map(self._useful, self.file.chunks(progress=progress))):
            times = clock.read(table) if self.time else count + np.arange(len(table), dtype=float)
            count += len(table)
            for cell, part, rows in self.tagged.by_cell(table):
                if cell:
                    recording.name_cell(cell, part.place(0, self.tagged.cell))
                elif (self.looks or self.is_scan) and not self.wanted.one_cell:
                    self._refuse_unowned(part)
                if not cell or key(cell) in self.wanted.cells:
                    writer.add("" if self.wanted.one_cell else key(cell), part, times[rows])
        writer.finish()
        recording.states_offsets |= clock.states_offsets
        sources = recording.sources[first_source:]
        return sum(source.spool.count * (source.spool.width - 1) for source in sources)

    def _useful(self, table: Table) -> Table:
        """Without a log's entries that are not looks."""
        if self.looks and self.time and not self.tagged.columns:
            return table.where([row for row, text in enumerate(self.descriptions(table)) if text])
        return table

    def descriptions(self, table: Table) -> list[str]:
        parts = [
            [f"{prefix}{text}" if text else "" for text in table.text(column)]
            for column, prefix in self.looks.items()
        ]
        texts = ["; ".join(filter(None, row)) for row in zip(*parts, strict=True)]
        slips = table.says("withdrawn", "true", "verdadero", "1")
        return ["" if slip else text for text, slip in zip(texts, slips, strict=True)]

    def _refuse_unowned(self, table: Table) -> None:
        rows = [0] if self.is_scan else np.flatnonzero(list(map(bool, self.descriptions(table))))
        if len(rows):
            raise InputError(
                "this row does not say which cell it is of",
                place=table.place(int(rows[0])),
                cure=f'Name the cell in a column "{CELL}", or give --cell.',
            )


class _Wide:
    def __init__(self, export: Export, recording: Recording) -> None:
        self.export, self.recording = export, recording
        self.sources: dict[str, tuple[Source, list[Channel]]] = {}
        self.blanks: Counter[Channel] = Counter()
        self.evenly_spaced: bool | None = None

    def add(self, cell: str, table: Table, times: Floats) -> None:
        export, recording, columns = self.export, self.recording, {}
        for series in export.tagged.series(table):
            channel, values = _recorded(recording, series, cell, table)
            columns[channel] = values
            self.blanks[channel] += int(np.isnan(values).sum())
        if export.looks and (cell or export.wanted.one_cell):
            looks = _renumbered(recording, *positions_of(export.descriptions(table)), table)
            recording.looks.update(np.unique(looks[~np.isnan(looks)]).astype(int).tolist())
            columns[Channel("look", LOOK, cell)] = looks
        if export.is_scan:
            for name, values in scans.samples(table, export.wanted.measurements).items():
                columns[Channel("camera", name, cell)] = values
        if cell not in self.sources:
            self.sources[cell] = recording.new_source(list(columns)), list(columns)
        self.sources[cell][0].spool.add(np.column_stack([times, *columns.values()]))
        if self.evenly_spaced is None:
            steps = np.unique(np.diff(np.unique(times)).round(1), return_counts=True)[1]
            self.evenly_spaced = bool(2 * steps.max(initial=1) > steps.sum())

    def finish(self) -> None:
        """In an evenly spaced table, a blank in a column that is mostly full is a dropout.

        Elsewhere it only means that no new sample came, as between two assays.
        """
        for source, channels in self.sources.values():
            for channel, column in zip(channels, source.columns, strict=True):
                blanks = self.blanks[channel]
                is_dropout = self.evenly_spaced and 2 * blanks < source.spool.count
                if channel.kind == "number" and blanks and (is_dropout or not self.export.time):
                    source.dropouts.append(column)
                    self.recording.unknown[channel][EMPTY] += blanks


class _Long:
    def __init__(self, export: Export, recording: Recording) -> None:
        self.tagged, self.recording = export.tagged, recording
        self.source = recording.new_source(long=True)

    def add(self, cell: str, table: Table, times: Floats) -> None:
        records = [np.empty((0, 3))]
        for series in self.tagged.series(table):
            channel, values = _recorded(self.recording, series, cell, table)
            column = np.full(len(values), self.recording.column(channel))
            records.append(np.column_stack([times[series.rows], column, values]))
        self.source.spool.add(np.concatenate(records))

    def finish(self) -> None:
        """Every row is a sample, so there are no blanks to judge."""


def _recorded(
    recording: Recording, series: Series, cell: str, table: Table
) -> tuple[Channel, Floats]:
    channel = Channel(kind_of(series.tag), series.tag.name, cell)
    recording.unknown[channel].add({word: len(rows) for word, rows in series.flaws.items()})
    if series.tag.holds_words:
        rows = table.where(series.rows.tolist())
        return channel, _renumbered(recording, series.words, series.values, rows)
    return channel, series.values


def _renumbered(recording: Recording, texts: list[str], positions: Floats, table: Table) -> Floats:
    """Positions among `texts` as positions among all that the recording holds."""
    rows = np.flatnonzero(np.isfinite(positions))
    used, first, index = np.unique(positions[rows], return_index=True, return_inverse=True)
    numbers = [
        recording.position(texts[int(position)], table.place(row))
        for position, row in zip(used, rows[first].tolist(), strict=True)
    ]
    positions[rows] = np.array(numbers)[index]
    return positions
