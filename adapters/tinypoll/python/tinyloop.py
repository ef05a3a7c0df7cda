# SPDX-License-Identifier: MIT
"""A whole event loop on `selectors`: one-shot timers, and watchers of descriptors."""

from __future__ import annotations

import heapq
import itertools
import selectors
import time
from collections.abc import Callable

LONGEST_SLEEP = 3600.0


class TinyLoop:
    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self.deadlines: list[tuple[int, int]] = []  # a heap of (deadline, timer)
        self.timers: dict[int, Callable[[], object]] = {}
        self.numbers = itertools.count()
        self.running = False

    def after(self, seconds: float, callback: Callable[[], object]) -> int:
        timer = next(self.numbers)
        heapq.heappush(self.deadlines, (time.monotonic_ns() + round(seconds * 1e9), timer))
        self.timers[timer] = callback
        return timer

    def cancel(self, timer: int) -> None:
        self.timers.pop(timer, None)

    def watch(self, fd: int, callback: Callable[[], object]) -> None:
        self.selector.register(fd, selectors.EVENT_READ, callback)

    def unwatch(self, fd: int) -> None:
        self.selector.unregister(fd)

    def turn(self) -> None:
        """Polls once, and runs what was ready then."""
        timeout = LONGEST_SLEEP
        if self.deadlines:
            timeout = min((self.deadlines[0][0] - time.monotonic_ns()) / 1e9, timeout)
        ready = self.selector.select(timeout)
        now = time.monotonic_ns()
        for key, _events in ready:
            if self.selector.get_map().get(key.fd) is key:
                key.data()
        while self.deadlines and self.deadlines[0][0] < now:
            if callback := self.timers.pop(heapq.heappop(self.deadlines)[1], None):
                callback()

    def run(self) -> None:
        self.running = True
        while self.running:
            self.turn()

    def stop(self) -> None:
        self.running = False
