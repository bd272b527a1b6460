"""A fuzzy expert system and rules framework for froth flotation."""

from typing import TYPE_CHECKING, Any

from frothexpert.errors import InputError

if TYPE_CHECKING:
    from frothexpert.advisor import Advisor

__all__ = ["Advisor", "InputError"]


def __getattr__(name: str) -> Any:
    # Imported on demand, so that `--help` does not wait for NumPy.
    if name == "Advisor":
        from frothexpert.advisor import Advisor

        return Advisor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
