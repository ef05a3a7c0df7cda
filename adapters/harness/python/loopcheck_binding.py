# SPDX-License-Identifier: MIT
"""What a driver tells loopcheck_driver.py about its loop."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

DEFAULT_POOL_SIZE = 4

Callback = Callable[[], object]
Completion = Callable[[bool], object]
"""Is told whether the operation succeeded. It is never called from the call that starts that."""


class StreamEvents(Protocol):
    """What the loop reports of one stream."""

    def on_connect(self, succeeded: bool) -> None: ...

    def on_data(self, data: bytes) -> None: ...

    def on_end(self, *, is_error: bool) -> None: ...

    def on_closed(self) -> None:
        """Follows `close`, once the write or shutdown has completed."""


class Stream(Protocol):
    """One end of a connection. It reads once it is resumed, and has one request at a time."""

    def resume(self) -> None: ...

    def pause(self) -> None: ...

    def write(self, data: bytes, done: Completion) -> None: ...

    def shutdown(self, done: Completion) -> None: ...

    def close(self) -> None:
        """Does not wait for the peer."""


Accept = Callable[[StreamEvents], Stream]


class Streams(Protocol):
    """The loop's own streams. They take over the descriptors that they are given."""

    def open(self, fd: int, events: StreamEvents) -> Stream:
        """Takes a connected socket, or either end of a pipe."""

    def connect(self, address: tuple[str, int] | str, events: StreamEvents) -> Stream: ...

    def listen(self, fd: int, on_connection: Callable[[Accept], object]) -> Callback:
        """Closes each connection that `on_connection` does not accept before it returns."""


@dataclass
class Binding:
    """The calls of one loop. Each one that schedules a callback returns a call that cancels it."""

    name: str
    version: str
    run: Callback
    """Runs the loop until `stop` is called from a callback."""
    stop: Callback
    timeout: Callable[[float, Callback], Callback]
    """Takes a delay in seconds."""
    immediate: Callable[[Callback], Callback] | None = None
    watch: Callable[[int, Callback], Callback] | None = None
    """Calls back while a descriptor is readable, until it is cancelled."""
    job: Callable[[Callback, Callback], object] | None = None
    """Runs the first callback on one of `pool_size()` threads, and then the second on the loop."""
    resolution: int = 0
    """A timer may be early by less than so many nanoseconds."""
    coarse_clock: bool = False
    """Whether it reads CLOCK_MONOTONIC_COARSE where that ticks each millisecond, as libuv does."""
    promised_accuracy: int = 0
    """If it is not 0, the loop's manual promises that no timer is early by so many nanoseconds."""
    backend: str = ""
    signal: Callable[[int, Callback], Callback] | None = None
    """Calls back for a signal, until it is cancelled. A signal has one watcher at a time."""
    spawn: Callable[[list[str], int | None, Callable[[int | None], object]], object] | None = None
    """Runs a command, with the descriptor, which it takes over, as its input and output. The
    callback gets a `returncode` as of `subprocess`, or None if the command could not be run."""
    streams: Streams | None = None


def pool_size() -> int:
    """Returns the number of threads that the scenario asks for."""
    size = os.environ.get("UV_THREADPOOL_SIZE", "")
    return max(int(size), 1) if size.isdecimal() else DEFAULT_POOL_SIZE
