"""A recording's rows as one cell's evidence: each sample holds until the next, and ages."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from frothexpert.advice.evidence import LOOK, Evidence
from frothexpert.advice.knowledge import CAMERA, MODE, ORE
from frothexpert.advice.plant import MODES, move_signal
from frothexpert.errors import InputError
from frothexpert.fuzzy.degrees import Floats
from frothexpert.fuzzy.observation import parse_observations
from frothexpert.inference.conditions import Moved
from frothexpert.names import key
from frothexpert.quantities import format_number
from frothexpert.site import Site, SiteCell
from frothexpert.workbench.replay import exports
from frothexpert.workbench.replay.recording import BAD, Channel, Recording, Tally
from frothexpert.workbench.replay.wanted import kind_of, tags_of


class Feeder:
    """`channels` has the signals that were found, and `unknown` what was wrong with their values."""

    def __init__(self, site: Site, cell: SiteCell, recording: Recording) -> None:
        self.site, self.cell, self.recording = site, cell, recording
        self.channels: dict[str, Channel] = {}
        for signal in cell.tags:
            found = (self._find(kind_of(site, signal), tag) for tag in tags_of(site, cell, signal))
            if channel := next(filter(None, found), None):
                self.channels[signal] = channel
        for name, reading in site.readings.items():
            if reading.camera and (channel := self._find(CAMERA, reading.camera)):
                self.channels.setdefault(name, channel)
        self.looks = self._find("look", exports.LOOK) if site.vocabulary.features else None
        self.camera = [self._find(CAMERA, name) for name in ("tq", "smooth", "usable")]
        self.unknown: defaultdict[str, Tally] = defaultdict(Tally)
        for signal, channel in self.channels.items():
            self.unknown[signal].add(recording.unknown[channel])
        self.samples: Counter[str] = Counter()
        self.moves: Counter[str] = Counter()
        self._last: dict[object, tuple[float, float]] = {}  # a series' last time and value
        self._said = self._descriptions()

    def _find(self, kind: str, name: str) -> Channel | None:
        choices = (Channel(kind, name, key(self.cell.name)), Channel(kind, name))
        return next((c for c in choices if c in self.recording.channels), None)

    def _descriptions(self) -> Floats:
        """The beliefs of each recorded text that is a look, then a row of none."""
        vocabulary = self.site.vocabulary
        said = np.zeros((len(self.recording.texts) + 1, vocabulary.nodes))
        for position, (text, place) in enumerate(self.recording.texts):
            if self.looks and position in self.recording.looks:
                try:
                    said[position] = vocabulary.encode(parse_observations(vocabulary, [text]))
                except InputError as error:
                    raise InputError.of(replace(f, place=place) for f in error.faults) from None
        return said

    def evidence(self, times: Floats, values: Floats) -> Evidence:
        """The next chunk. Chunks must come in order."""

        def samples(channel: Channel) -> Floats:
            return np.asarray(values[self.recording.channels[channel]])

        readings, ages, since_moved, extra = {}, {}, {}, {}
        for signal, channel in self.channels.items():
            self.samples[signal] += int(np.count_nonzero(~np.isnan(samples(channel))))
            if signal in self.site.readings:
                self._count_impossible(signal, samples(channel))
                readings[signal], ages[signal] = self._held(signal, times, samples(channel))
            elif signal in (MODE, ORE):
                extra[signal] = self._states(signal, times, samples(channel))
        for lever in self.site.levers:
            if moves := self.channels.get(move_signal(lever)):
                since_moved[lever] = self._since_moved(lever, times, samples(moves))
        if self.looks:
            positions, ages[LOOK] = self._held(self.looks, times, samples(self.looks))
            extra["said"] = self._said[np.nan_to_num(positions, nan=-1).astype(np.intp)]
            extra["fresh_look"] = ~np.isnan(samples(self.looks))
        for channel in filter(None, self.camera):
            held, ages[CAMERA] = self._held(channel, times, samples(channel))
            extra[channel.name] = held == 1 if channel.name == "smooth" else held
        return Evidence(
            len(times),
            times if self.recording.timed else None,
            readings=readings,
            ages=ages,
            since_moved=since_moved,
            **extra,
        )

    def _latest(self, series: object, times: Floats, samples: Floats) -> tuple[Floats, Floats]:
        """On each row, the time and the value of the newest sample; -inf and NaN before any."""
        blank = np.isnan(samples)
        if not self.recording.timed:
            return np.where(blank, -np.inf, times), samples
        when, value = times, samples
        if blank.any():
            last_time, last_value = self._last.get(series, (-np.inf, np.nan))
            newest = np.maximum.accumulate(np.where(blank, -1, np.arange(len(times))))
            when, value = np.append(times, last_time)[newest], np.append(samples, last_value)[newest]
        self._last[series] = when[-1], value[-1]
        return when, value

    def _held(self, series: object, times: Floats, samples: Floats) -> tuple[Floats, Floats]:
        when, value = self._latest(series, times, samples)
        return np.where(value == BAD, np.nan, value), np.where(np.isnan(value), 0, times - when)

    def _count_impossible(self, name: str, samples: Floats) -> None:
        variable = self.site.readings[name].variable
        if count := int(np.count_nonzero(np.isfinite(samples) & np.isnan(variable.known(samples)))):
            low, high = format_number(variable.low), format_number(variable.high)
            self.unknown[name][f"outside {low} to {high}"] += count

    def _states(self, signal: str, times: Floats, samples: Floats) -> np.ndarray:
        """Positions among the modes or the ores. A word that is neither is -1, which is unknown."""
        names = MODES.names if signal == MODE else self.site.ores.names
        own = self.cell.mode if signal == MODE else self.cell.ore
        states = np.where(samples == BAD, -1.0, np.nan)
        positions, counts = np.unique(samples[np.isfinite(samples)], return_counts=True)
        for position, count in zip(positions, counts.tolist(), strict=True):
            text = self.recording.texts[int(position)][0]
            name = self.site.tag_values.get(re.sub(r"(?<=\d)[.,]0+$", "", text))
            states[samples == position] = names.index(name) if name in names else -1
            if name not in names:
                self.unknown[signal].add(Counter({text: count}))
        held = self._latest(signal, times, states)[1]
        return np.nan_to_num(held, nan=names.index(own) if own in names else -1).astype(np.intp)

    def _since_moved(self, lever: str, times: Floats, samples: Floats) -> Floats:
        """A move is a number other than 0 or, in the column of the lever's position, a change."""
        good = np.isfinite(samples)
        position = self.channels.get(self.site.levers[lever].position or "")
        if position == self.channels[move_signal(lever)]:
            before = self._last.get((lever, "position"), (0, np.nan))[1]
            held = self._latest((lever, "position"), times, np.where(good, samples, np.nan))[1]
            moved = np.abs(np.diff(held, prepend=before)) > 0
            if not self.recording.timed:
                return np.full(len(times), np.nan)
        else:
            moved = good & (samples != 0)
        self.moves[lever] += int(np.count_nonzero(moved))
        if not self.recording.timed:
            return np.where(moved, 0, np.where(good, np.inf, np.nan))
        # Before the history starts, and behind a bad sample, there may be moves that we missed.
        unseen = samples == BAD
        unseen[0] |= (lever, "unseen") not in self._last
        last_move = self._latest((lever, "move"), times, np.where(moved, 1, np.nan))[0]
        last_unseen = self._latest((lever, "unseen"), times, np.where(unseen, 1, np.nan))[0]
        in_doubt = (last_unseen > last_move) & (times - last_unseen <= self._longest_window[lever])
        return np.where(in_doubt, np.nan, times - last_move)

    @cached_property
    def _longest_window(self) -> defaultdict[str, float]:
        """How far back the rules ask about each lever's moves."""
        longest: defaultdict[str, float] = defaultdict(float)
        for rule in self.site.rulebase.rules:
            for leaf in rule.leaves:
                if isinstance(leaf, Moved):
                    longest[leaf.subject] = max(longest[leaf.subject], leaf.window)
        return longest
