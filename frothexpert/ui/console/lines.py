"""Fitting lines to the screen. Tables would do it too, but take longer than a key may."""

from collections.abc import Sequence

from rich.text import Text

from frothexpert.ui.terminal import plain


def cut(text: Text, width: int, *, pad: bool = False) -> Text:
    text.truncate(max(width, 1), overflow="ellipsis", pad=pad)
    return text


def columns(cells: Sequence[Text], widths: Sequence[int]) -> Text:
    return Text(" ").join(cut(c, width, pad=True) for c, width in zip(cells, widths, strict=True))


def span(count: int, at: int, rows: int) -> range:
    """Which of `count` lines to show in `rows`, so that `at` is among them."""
    if count <= rows:
        return range(count)
    first = min(max(at - (rows - 1) // 2, 0), count - (rows - 1))
    return range(first, first + rows - 1)


def more(count: int, shown: range) -> list[Text]:
    if len(shown) == count:
        return []
    return [plain(f"  {shown.start} more above, {count - shown.stop} more below", "quiet")]


def window(lines: Sequence[Text], at: int, rows: int) -> list[Text]:
    shown = span(len(lines), at, rows)
    return [*lines[shown.start : shown.stop], *more(len(lines), shown)]
