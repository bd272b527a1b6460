"""Shifts, in the site's own time zone, across midnight and clock changes."""

from bisect import bisect_right
from datetime import datetime, timedelta

from frothexpert.site import Site


def shift_at(site: Site, time: float) -> tuple[float, float]:
    """The start and end of the shift that holds `time`. All are seconds since 1970, in UTC."""
    today = datetime.fromtimestamp(time, site.zone).date()
    starts = sorted(
        datetime.combine(today + timedelta(days), start, site.zone).timestamp()
        for days in (-2, -1, 0, 1, 2)
        for start in site.settings.shifts
    )
    following = bisect_right(starts, time)
    return starts[following - 1], starts[following]


def clock(site: Site, time: float, form: str = "%H:%M") -> str:
    return datetime.fromtimestamp(time, site.zone).strftime(form)


def stamp(site: Site, time: float) -> str:
    """ISO 8601 with the offset, which tells the two halves of a repeated hour apart."""
    return datetime.fromtimestamp(time, site.zone).isoformat(timespec="seconds")
