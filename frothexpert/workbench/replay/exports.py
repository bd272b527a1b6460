"""Records a table of history: a column per tag, or rows of time, tag and value."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np

from frothexpert import limits
from frothexpert.errors import InputError, Place
from frothexpert.fuzzy.degrees import Floats
from frothexpert.names import Names, key, listed
from frothexpert.tables import TIME_NAMES, Clock, Table, TableFile, time_columns
from frothexpert.workbench.replay.recording import BAD, Channel, Recording, Source
from frothexpert.workbench.replay.wanted import Wanted

LOOK = "observation"
_CELL = "cell"
_TAG_NAMES = ("tag", "tag name", "tagname", "point", "signal", "variable", "item", "name")
_VALUE_NAMES = ("value", "tag value", "val", "valor", "wert", "reading")
_QUALITY_NAMES = ("quality", "status", "calidad")
_GOOD = re.compile(r"|good.*|ok|buen[ao]|19[2-9]|2[01]\d", re.I)  # OPC's good codes are 192 to 219


class Export:
    """One file, opened far enough to know its columns. `cell` is whose looks it holds."""

    def __init__(self, path: Path, wanted: Wanted, cell: str | None) -> None:
        expected = (*wanted.names, *TIME_NAMES, *_TAG_NAMES[:3], "value", LOOK, _CELL)
        self.file = TableFile(path, expected=expected)
        self.place = Place(str(path))
        self.wanted, self.cell = wanted, cell
        head = self.head = self.file.head
        if not len(head):
            next(self.file.chunks(), None)  # rows that are ragged are named
            raise InputError("the table has no rows", place=self.place, cure="Export it again.")
        self.mapped = {pair: column for pair in wanted.tags if (column := head.find(pair[1]))}
        self.time = time_columns(head, ignoring=self.mapped.values())
        self.cell_column = self._spare([_CELL])
        tag, value = self._spare(_TAG_NAMES), self._spare(_VALUE_NAMES)
        self.long = (tag, value) if tag and value and self.time else None
        # A column of numbers that happens to be called "flow" is no description of the froth.
        self.looks = {
            column: f"{feature}: " if feature else ""
            for name, feature in {**wanted.features, LOOK: "", f"{LOOK}s": ""}.items()
            if (column := self._spare([name])) and not head.is_numeric(column)
        }
        self.tags_seen: set[str] = set()

    def _spare(self, names: Iterable[str]) -> str | None:
        found = (self.head.find(name) for name in names)
        return next((c for c in found if c and c not in self.mapped.values()), None)

    def record(
        self,
        recording: Recording,
        zone: tzinfo,
        day_first: bool | None,
        progress: Callable[[float], None],
    ) -> None:
        clock = Clock(self.time, zone=zone, day_first=day_first)
        if self.time and day_first is None:
            clock.settle_order(self.file.chunks())
        writer = _Long(self, recording) if self.long else _Wide(self, recording)
        count = 0
        for table in self.file.chunks(progress=progress):
            times = clock.read(table) if self.time else count + np.arange(len(table), dtype=float)
            count += len(table)
            for cell, part, part_times in self._by_cell(recording, table, times):
                writer.add(cell, part, part_times)
        writer.finish()

    def _by_cell(
        self, recording: Recording, table: Table, times: Floats
    ) -> Iterator[tuple[str | None, Table, Floats]]:
        if self.cell_column is None:
            yield None, table, times
            return
        for name, rows in _rows_by(table.text(self.cell_column)).items():
            if name:
                recording.name_cell(name, table.place(rows[0], self.cell_column))
            yield key(name) or None, table.where(rows), times[rows]

    def nothing_to_replay(self, readings: Sequence[str]) -> InputError:
        found = sorted(self.tags_seen) if self.long else self.head.columns
        kind = "tag" if self.long else "column"
        shown = listed([f'"{name}"' for name in found[:6]] + ["others"] * (len(found) > 6), "and")
        return InputError(
            f"no {kind} here is one that the site reads: the table has {shown}",
            place=self.place,
            cure=f'In knowledge/readings.toml, give each reading its {kind}, as in tag = "{found[-1]}". '
            f"The site looks for {listed([*readings[:8], *['others'] * (len(readings) > 8)], 'and')}.",
            code="missing-column",
        )


class _Wide:
    def __init__(self, export: Export, recording: Recording) -> None:
        self.export, self.recording = export, recording
        self.sources: dict[str | None, tuple[Source, list[Channel]]] = {}
        self.blanks: Counter[Channel] = Counter()
        self.evenly_spaced: bool | None = None

    def add(self, cell: str | None, table: Table, times: Floats) -> None:
        export, series = self.export, {}
        for (kind, tag), column in export.mapped.items():
            channel = Channel(kind, tag, cell)
            quality = table.find(f"{column} quality") or table.find(f"{column}.quality")
            series[channel] = _samples(self.recording, channel, table, column, quality)
            self.blanks[channel] += int(np.isnan(series[channel]).sum())
        if export.looks:
            series[Channel("look", LOOK, cell or self._owner(table))] = self._looks(table)
        if cell not in self.sources:
            self.sources[cell] = self.recording.new_source(list(series)), list(series)
        self.sources[cell][0].spool.add(np.column_stack([times, *series.values()]))
        if self.evenly_spaced is None:
            steps = np.unique(np.diff(np.unique(times)).round(1), return_counts=True)[1]
            self.evenly_spaced = bool(2 * steps.max(initial=1) > steps.sum())

    def _owner(self, table: Table) -> str:
        if self.export.cell is None:
            raise InputError(
                "these observations do not say which cell they are of",
                place=table.place(0),
                cure=f'Add a column "{_CELL}", or give --cell.',
            )
        return key(self.export.cell)

    def _looks(self, table: Table) -> Floats:
        parts = [
            [f"{prefix}{text}" if text else "" for text in table.text(column)]
            for column, prefix in self.export.looks.items()
        ]
        texts = ["; ".join(filter(None, row)) for row in zip(*parts, strict=True)]
        return _positions(self.recording, texts, table, None)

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
                    self.recording.unknown[channel]["empty"] += blanks


class _Long:
    def __init__(self, export: Export, recording: Recording) -> None:
        assert export.long
        self.export, self.recording = export, recording
        self.tag, self.value = export.long
        self.quality = next(filter(None, map(export.head.find, _QUALITY_NAMES)), None)
        self.source = recording.new_source(long=True)
        self.wanted: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for kind, tag in export.wanted.tags:
            self.wanted[key(tag)].append((kind, tag))

    def add(self, cell: str | None, table: Table, times: Floats) -> None:
        records, origins = [np.empty((0, 3))], []
        for found, rows in _rows_by(table.text(self.tag)).items():
            if len(self.export.tags_seen) < 100:
                self.export.tags_seen.add(found)
            for kind, tag in self.wanted.get(key(found), ()):
                channel = Channel(kind, tag, cell)
                values = _samples(self.recording, channel, table.where(rows), self.value, self.quality)
                if blanks := int(np.isnan(values).sum()):
                    self.recording.unknown[channel]["empty"] += blanks
                column = np.full(len(rows), self.recording.column(channel))
                records.append(np.column_stack([times[rows], column, np.where(np.isnan(values), BAD, values)]))
                origins += rows
        self.source.spool.add(np.concatenate(records)[np.argsort(origins, kind="stable")])

    def finish(self) -> None:
        """Every row is a sample, so there are no blanks to judge."""


def _samples(
    recording: Recording, channel: Channel, table: Table, column: str, quality: str | None
) -> Floats:
    if channel.kind == "state":
        values, words = _positions(recording, table.text(column), table, column), Counter[str]()
    else:
        values, words = table.numbers(column)
        if words:
            cells = table.cells(column)
            values[[row for row in np.flatnonzero(np.isnan(values)) if cells[row].strip()]] = BAD
    if quality:
        for mark, rows in _rows_by(table.text(quality)).items():
            # As a status, 0 is "no fault". As a quality it is OPC's "bad".
            if not _GOOD.fullmatch(mark) and (mark, key(quality)) != ("0", "status"):
                words[f"quality {mark}"] += int(np.isfinite(values[rows]).sum())
                values[rows] = BAD
    recording.unknown[channel].add(+words)
    return values


def _positions(recording: Recording, texts: list[str], table: Table, column: str | None) -> Floats:
    positions = np.full(len(texts), np.nan)
    for text, rows in _rows_by(texts).items():
        if text:
            positions[rows] = recording.position(text, table.place(rows[0], column))
    return positions


def _rows_by(texts: Iterable[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, text in enumerate(texts):
        rows[text].append(row)
    return rows
