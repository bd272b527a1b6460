"""Builds the vocabulary, readings and outputs from their files."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from frothexpert.advice.knowledge import TQ
from frothexpert.advice.plant import Reading
from frothexpert.errors import Fault, InputError, collecting
from frothexpert.fuzzy.defuzzify import Output
from frothexpert.fuzzy.sets import FuzzySet
from frothexpert.fuzzy.variables import Variable
from frothexpert.fuzzy.vocabulary import Feature, Vocabulary
from frothexpert.names import Names, key
from frothexpert.site import schema
from frothexpert.site.toml_file import TomlFile
from frothexpert.vision.sight import MEASUREMENTS, SIGNATURE

_MEASUREMENTS = Names("camera measurement", (*MEASUREMENTS, *SIGNATURE))
# For a faulty set: it keeps the name known and, being half true everywhere, trips no other check.
_STAND_IN = FuzzySet("points", (0, 0.5))
_LARGEST_TQ = 10  # times its limit; anything higher counts as this


class Section:
    """A place in a knowledge file, at which faults are collected."""

    def __init__(self, file: TomlFile, faults: list[Fault], *path: str | int) -> None:
        self.file, self.faults, self.path = file, faults, path

    def __truediv__(self, part: str | int) -> "Section":
        return Section(self.file, self.faults, *self.path, part)

    def collecting(self) -> AbstractContextManager[None]:
        return collecting(self.faults, lambda: self.file.place(*self.path))

    def refuse(self, code: str, message: str, cure: str) -> None:
        self.faults.append(Fault(code, message, self.file.place(*self.path), cure))

    def find(self, names: Names, typed: str | None) -> str | None:
        with self.collecting():
            return None if typed is None else names.find(typed)
        return None

    def find_all(self, names: Names, typed: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for text in typed if (name := self.find(names, text)))

    def claim(self, taken: set[str], names: Iterable[str]) -> None:
        """Names must differ by more than letter case, accents or spacing."""
        for name in names:
            if key(name) in taken:
                self.refuse("duplicate", f'the name "{name}" is already in use', "Choose another.")
            taken.add(key(name))


def build_sets(sets: schema.Sets, at: Section) -> dict[str, FuzzySet]:
    at.claim(set(), sets)
    built = {}
    for name, shapes in sets.items():
        built[name] = _STAND_IN
        with (at / name).collecting():
            numbers = tuple(_flatten(list(shapes.values())))
            if len(shapes) != 1 or not all(type(n) in (int, float) for n in numbers):
                raise InputError(
                    f'the set "{name}" needs one shape and its numbers',
                    cure=f"Write it like: {name} = {{ triangle = [1, 2, 3] }}.",
                    code="bad-set",
                )
            built[name] = FuzzySet(next(iter(shapes)), tuple(map(float, numbers)))
    return built


def build_outcomes(name: str, sets: schema.Sets, at: Section) -> dict[str, FuzzySet]:
    """Sets that are defuzzified together."""
    before = len(at.faults)
    built = build_sets(sets, at)
    if len({fuzzy.shape == "constant" for fuzzy in built.values()}) > 1 and before == len(
        at.faults
    ):
        at.refuse("bad-set", f"{name} mixes constants with other sets", "Use one kind.")
    return built


def _flatten(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for member in value:
            yield from _flatten(member)
    else:
        yield value


def build_readings(content: schema.ReadingsFile, at: Section) -> dict[str, Reading]:
    readings = {}
    for name, table in content.reading.items():
        here = at / "reading" / name
        variable = Variable(name, *table.range, build_sets(table.sets, here / "sets"), table.unit)
        if table.network and not table.sets:
            here.refuse("bad-setting", f"{name} feeds the network but has no sets", "Give it some.")
        readings[name] = Reading(
            variable,
            table.good_for,
            table.notable_change,
            tuple(table.also_called),
            (here / "camera").find(_MEASUREMENTS, table.camera),
            table.network,
            (here / "target").find(Names(f"set of {name} called", table.sets), table.target),
        )
    return readings


def build_tq(content: schema.ReadingsFile, at: Section) -> Reading | None:
    if content.tq is None:
        return None
    sets = {key(n): fuzzy for n, fuzzy in build_sets(content.tq.sets, at / "tq" / "sets").items()}
    if not {"normal", "high"} <= sets.keys():
        (at / "tq" / "sets").refuse("bad-setting", "tq lacks a set", "Give it `normal` and `high`.")
    return Reading(Variable(TQ, 0, _LARGEST_TQ, sets, "× limit"), content.tq.good_for)


def build_outputs(content: schema.ReadingsFile, at: Section) -> dict[str, Output]:
    outputs = {}
    for name, table in content.output.items():
        here = at / "output" / name
        sets = build_outcomes(name, table.sets, here / "sets")
        constants = all(fuzzy.shape == "constant" for fuzzy in sets.values())
        outputs[name] = Output(
            Variable(name, *table.range, sets, table.unit),
            table.implication,
            table.aggregation or ("sum" if constants else "maximum"),
            float("nan") if table.default is None else table.default,
        )
    return outputs


def build_vocabulary(
    content: schema.VocabularyFile, readings: dict[str, Reading], at: Section
) -> Vocabulary:
    features = []
    for name, table in content.feature.items():
        here = at / "feature" / name
        (here / "values").claim(set(), table.values)
        plain = Names(f"value of {name} called", table.values)
        aliases = {
            alias: value
            for alias, typed in table.value_aliases.items()
            if (value := (here / "value_aliases" / alias).find(plain, typed))
        }
        features.append(
            Feature(
                name,
                Names(plain.kind, table.values, aliases),
                table.question or f"Describe the {name}.",
                table.ordered,
                tuple(table.also_called),
                _measured_by(table, plain, readings, here / "measured_by"),
                table.measured_certainty,
            )
        )
    return Vocabulary(features)


def _measured_by(
    table: schema.FeatureTable, values: Names, readings: dict[str, Reading], at: Section
) -> dict[str, dict[str, str]]:
    names, typed = Names("reading", readings), table.measured_by
    if isinstance(typed, str):  # a reading whose sets are named after the values
        name = at.find(names, typed)
        typed = {term: {name: term} for term in readings[name].variable.sets} if name else {}
    measured: dict[str, dict[str, str]] = {}
    for text, sets in typed.items():
        value = (at / text).find(values, text)
        for reading, term in sets.items():
            if name := (at / text).find(names, reading):
                terms = Names(f"set of {name} called", readings[name].variable.sets)
                if (found := (at / text).find(terms, term)) and value:
                    measured.setdefault(value, {})[name] = found
    return measured
