"""What a source of live evidence hands to the loop."""

from dataclasses import dataclass, field
from typing import Protocol

from frothexpert.vision.sight import Sight


@dataclass(frozen=True)
class Sampled:
    """A reading's number, or the word on a tag for mode or ore. NaN is bad, and `flaw` says why."""

    value: float | str
    time: float  # when it was sampled, in seconds since 1970 UTC by this computer's clock
    source: str
    flaw: str = ""


@dataclass
class Intake:
    """All that is known now, and not only what is new."""

    values: dict[tuple[str, str], Sampled] = field(default_factory=dict)  # by cell and signal
    sights: dict[str, Sight] = field(default_factory=dict)  # by cell
    troubles: dict[str, str] = field(default_factory=dict)  # by source: what is wrong with it


class Source(Protocol):
    def read(self, now: float) -> Intake:
        """It never waits, and never raises for a fault outside: that is a trouble."""

    def close(self) -> None: ...
