"""Rule files to rules, with names still as they were typed."""

import re
from collections.abc import Iterator
from dataclasses import replace

from frothexpert import limits
from frothexpert.errors import Fault, InputError, Place, collecting
from frothexpert.inference.conditions import (
    Condition,
    Is,
    Unread,
)
from frothexpert.inference.reader import FORM, LONGEST_NAME, Reader
from frothexpert.inference.rules import Rule

_HEADER = re.compile(r"(\s*)rule(?:\s+([^#]*).*)?", re.IGNORECASE)
_THEN = re.compile(r"\bthen\b", re.IGNORECASE)
_DRAWN = re.compile(r"(\s+\S.*?)\sis(\s+[^\s,].*?)(?:,|#|\s(?:and|certainty|because)\b|$)", re.I)


def parse_rules(text: str, file: str, faults: list[Fault], within_site: str = "") -> list[Rule]:
    """The rules of one file. A faulty one is added to `faults`, and its condition is `Unread`."""
    lines = text.split("\n")
    headers = list(_headers(lines))
    if len(headers) > limits.RULES:
        raise too_many_rules(Place(file))
    starts = [start for start, _ in headers] + [len(lines)]
    for number, line in enumerate(lines[: starts[0]], 1):
        if line.partition("#")[0].strip():
            place = Place(file, number, len(line) - len(line.lstrip()) + 1, line)
            faults.append(Fault("syntax", 'expected "rule" and its name', place, FORM))
            break
    rules = []
    for (start, header), end in zip(headers, starts[1:], strict=True):
        place = Place(file, start + 1, len(header[1]) + 1, lines[start])
        name = " ".join((header[2] or "").split()).rstrip(":").strip('"“”')
        rules.append(replace(_rule(name, lines[start + 1 : end], place, faults), file=within_site))
    return rules


def _rule(name: str, body: list[str], place: Place, faults: list[Fault]) -> Rule:
    with collecting(faults, place):
        if not name:
            raise InputError("the rule has no name", cure=FORM, code="syntax")
        if not any(line.partition("#")[0].strip() for line in body):
            raise InputError('expected "if" on the next line', cure=FORM, code="syntax")
        return Reader(body, place).rule(name)
    # What it seems to conclude is kept, or every rule that rests on it would be faulted too.
    drawn = (_DRAWN.match(part) for line in body for part in _THEN.split(line[:LONGEST_NAME])[1:])
    conclusions = tuple(Is(match[1].strip(), match[2].strip()) for match in drawn if match)
    return Rule(name or f"at {place}", Unread(" ".join(body)), conclusions, place)


def parse_condition(text: str, place: Place) -> Condition:
    """A condition that stands alone at `place`, as a constraint does."""
    reader = Reader(text.split("\n"), place, fixed=True)
    return reader.condition(reader.parse())


def too_many_rules(place: Place) -> InputError:
    return InputError(
        f"there are more than the limit of {limits.RULES} rules",
        place=place,
        cure="Split the work between sites.",
        code="too-large",
    )


def _headers(lines: list[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Lines that start a rule. A reason that wraps on to the word "rule" does not."""
    quoted = False
    for number, line in enumerate(lines):
        header = _HEADER.fullmatch(line)
        if header and not (quoted and header[1]):
            quoted = False
            yield number, header
        else:
            quoted ^= len(re.findall('["“”]', line if quoted else line.partition("#")[0])) % 2 == 1
