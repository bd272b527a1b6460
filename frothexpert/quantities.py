"""Numbers and durations, as people type and read them."""

import math
import re

from frothexpert.errors import InputError

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
}
_DURATION = re.compile(r"(\d{1,9}(?:[.,]\d{1,9})?)\s*([a-z]+)")
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def parse_number(text: str) -> float:
    """A typed number, with a decimal point or a decimal comma."""
    text = text.strip().replace("−", "-")
    if _THOUSANDS_OR_DECIMAL.fullmatch(text):
        raise InputError(
            f'the comma in "{text}" could mark thousands or decimals',
            cure=f"Write {text.replace(',', '')} or {text.replace(',', '.')}.",
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(
            f'expected a number, but found "{text[:40]}"', cure="Write it like 12.5, with no unit."
        ) from None


def parse_duration(text: str) -> float:
    """Seconds in a text such as `5 min`."""
    match = _DURATION.fullmatch(text.strip().lower())
    if not match or match[2] not in _SECONDS:
        raise InputError(
            f'expected a duration, but found "{text[:40]}"',
            cure="Write it like 30 s, 5 min, 2 h or 1 d.",
            code="syntax",
        )
    return float(match[1].replace(",", ".")) * _SECONDS[match[2]]


def format_duration(seconds: float) -> str:
    for unit, size, least in (("d", 86_400, 2), ("h", 3_600, 2), ("min", 60, 1)):
        if seconds >= least * size:
            return f"{round(seconds / size, 0 if seconds >= 10 * size else 1):g} {unit}"
    return f"{seconds:.0f} s"


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def format_number(value: float, unit: str = "", digits: int = 6) -> str:
    """At most so many significant digits, and never scientific notation for a large value."""
    if not math.isfinite(value):
        return "unknown"
    text = f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
    return f"{text}{unit}" if unit in ("", "%") else f"{text} {unit}"
