"""Keeping an evenly spread part of a run of any length."""

from typing import Generic, TypeVar

Item = TypeVar("Item")


class Spread(Generic[Item]):
    """Holds every `stride`-th item, and never more than `most`, so that memory stays flat."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self.stride = 1
        self.seen = 0
        self._most = most

    def add(self, item: Item) -> None:
        if self.seen % self.stride == 0:
            self.items.append(item)
            if len(self.items) > self._most:
                del self.items[1::2]
                self.stride *= 2
        self.seen += 1
