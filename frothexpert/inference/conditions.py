"""The conditions of the rule language.

A condition's `text` is how it is shown, and also its identity: equal texts have equal degrees.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from frothexpert.errors import Place


@dataclass(frozen=True, eq=False)
class Condition:
    place: Place | None = field(default=None, kw_only=True)

    @cached_property
    def text(self) -> str:
        return self._say()

    def _say(self) -> str:
        raise NotImplementedError

    @property
    def parts(self) -> tuple["Condition", ...]:
        return ()

    def walk(self) -> Iterator["Condition"]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True, eq=False)
class Unread(Condition):
    """Stands in for the condition of a rule with a syntax fault. Such a rule never runs."""

    source: str

    def _say(self) -> str:
        return self.source


@dataclass(frozen=True, eq=False)
class Leaf(Condition):
    """A condition about one named thing."""

    subject: str


@dataclass(frozen=True, eq=False)
class Is(Leaf):
    term: str
    term_place: Place | None = field(default=None, kw_only=True)

    def _say(self) -> str:
        return f"{self.subject} is {self.term}"


@dataclass(frozen=True, eq=False)
class IsUnknown(Leaf):
    def _say(self) -> str:
        return f"{self.subject} is unknown"


@dataclass(frozen=True, eq=False)
class Beyond(Leaf):
    above: bool
    threshold: float

    def _say(self) -> str:
        return f"{self.subject} is {'above' if self.above else 'below'} {self.threshold:.15g}"


@dataclass(frozen=True, eq=False)
class Trend(Leaf):
    rising: bool
    amount: float | None  # None until the reading's own notable change is filled in
    window: float

    def _say(self) -> str:
        amount = f" by {self.amount:.15g}" if self.amount else ""
        way = "rising" if self.rising else "falling"
        return f"{self.subject} is {way}{amount} over {_say_window(self.window)}"


@dataclass(frozen=True, eq=False)
class Moved(Leaf):
    window: float

    def _say(self) -> str:
        return f"{self.subject} moved within {_say_window(self.window)}"


@dataclass(frozen=True, eq=False)
class Wrapper(Condition):
    inner: Condition

    @property
    def parts(self) -> tuple[Condition, ...]:
        return (self.inner,)


@dataclass(frozen=True, eq=False)
class Hedged(Wrapper):
    inner: Is
    hedges: tuple[str, ...]

    def _say(self) -> str:
        return f"{self.inner.subject} is {' '.join(self.hedges)} {self.inner.term}"


@dataclass(frozen=True, eq=False)
class Not(Wrapper):
    def _say(self) -> str:
        return f"not {_bracket(self.inner, Junction)}"


@dataclass(frozen=True, eq=False)
class Lasting(Wrapper):
    window: float

    def _say(self) -> str:
        return f"{_bracket(self.inner, (Junction, Not, Lasting))} for {_say_window(self.window)}"


@dataclass(frozen=True, eq=False)
class Junction(Condition):
    word: ClassVar[str]
    members: tuple[Condition, ...]

    @property
    def parts(self) -> tuple[Condition, ...]:
        return self.members

    def _say(self) -> str:
        return f" {self.word} ".join(_bracket(member, Junction) for member in self.members)


class And(Junction):
    word = "and"


class Or(Junction):
    word = "or"


def _bracket(condition: Condition, kinds: type | tuple[type, ...]) -> str:
    return f"({condition.text})" if isinstance(condition, kinds) else condition.text


def _say_window(seconds: float) -> str:
    for unit, size in (("h", 3_600), ("min", 60)):
        if seconds % size == 0:
            return f"{seconds / size:.15g} {unit}"
    return f"{seconds:.15g} s"
