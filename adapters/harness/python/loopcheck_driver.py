# SPDX-License-Identifier: MIT
"""The driver protocol of loopcheck, for any event loop in Python 3.9 or later.

A driver describes its loop in a `Binding`, and passes that to `main`. This module layers ticks,
microtasks, `unref` and ending when idle on top of the loop, and declares them as layered.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(f"The driver needs Python 3.9 or later, and this is {sys.version.split()[0]}.")

DEPTH_LIMIT = 100_000
DEFAULT_POOL_SIZE = 4

Callback = Callable[[], object]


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


def pool_size() -> int:
    """Returns the number of threads that the scenario asks for."""
    size = os.environ.get("UV_THREADPOOL_SIZE", "")
    return max(int(size), 1) if size.isdecimal() else DEFAULT_POOL_SIZE


@dataclass
class Statement:
    keyword: str
    end: int
    number: int
    word: str


@dataclass
class Frame:
    """A body that is being run."""

    owner: int
    next: int
    repeats: int


@dataclass
class Handle:
    number: int
    statement: int
    cancel: Callback | None = None
    released: threading.Event | None = None
    channel: tuple[int, int] | None = None
    """The ends of a watcher's pipe. The second is -1 once it has hung up."""
    waiting: bool = True
    referenced: bool = True


def read_plan(path: str) -> list[Statement]:
    with open(path, encoding="utf-8", newline="\n") as plan:
        rows = [line.rstrip("\n").split(" ") for line in plan]
    return [
        Statement(row[1], int(row[2]), int(row[3]), "".join(row[4:5]))
        for row in rows
        if row[0] == "statement"
    ]


class Output:
    def __init__(self, path: str) -> None:
        self.file = open(path, "w", encoding="utf-8")  # noqa: SIM115

    def record(self, event: str, handle: int, statement: int, value: int = 0) -> None:
        self.file.write(f"{event} {time.monotonic_ns()} {handle} {statement} {value}\n")

    def flush(self) -> None:
        self.file.flush()

    def finish(self, text: str = "") -> NoReturn:
        """Exits without waiting for the pool's threads, which may be held."""
        self.file.write(text)
        self.flush()
        os._exit(0)


class Interpreter:
    def __init__(self, statements: list[Statement], loop: Binding, output: Output) -> None:
        self.statements = statements
        self.loop = loop
        self.output = output
        self.named: dict[str, Handle] = {}
        self.reached: Counter[int] = Counter()
        self.frames: list[Frame] = []
        self.queues: dict[str, deque[Handle]] = {"tick": deque(), "micro": deque()}
        self.holds: list[Handle] = []
        self.handle_count = 0
        self.referenced_count = 0
        self.stopped = True

    def run(self) -> NoReturn:
        self.run_body(Handle(0, 0, waiting=False))
        self.run_checkpoint()
        # Before a stop takes effect, a callback that was not referenced may schedule one that is.
        while self.stopped and self.referenced_count > 0:
            self.stopped = False
            self.loop.run()
        self.output.record("exit", 0, 0)
        self.output.finish()

    def update(self, handle: Handle, *, waiting: bool, referenced: bool) -> None:
        self.referenced_count -= handle.waiting and handle.referenced
        handle.waiting, handle.referenced = waiting, referenced
        self.referenced_count += waiting and referenced

    def cancel(self, handle: Handle) -> None:
        if handle.waiting and handle.cancel is not None:
            handle.cancel()
        self.update(handle, waiting=False, referenced=handle.referenced)

    def on_callback(self, handle: Handle) -> None:
        count = 0
        if handle.channel is None:
            self.update(handle, waiting=False, referenced=handle.referenced)
        elif self.statements[handle.statement].keyword == "io":
            self.cancel(handle)
        else:
            try:
                count = len(os.read(handle.channel[0], 1))
            except BlockingIOError:
                return  # A loop may call a watcher spuriously.
            if count == 0:
                self.cancel(handle)
        self.run_body(handle, count)
        self.run_checkpoint()
        if self.referenced_count == 0:
            self.stopped = True
            self.loop.stop()

    def run_checkpoint(self) -> None:
        while any(self.queues.values()):
            for queue in self.queues.values():
                while queue:
                    self.update(queue[0], waiting=False, referenced=True)
                    self.run_body(queue.popleft())
        self.output.flush()

    def watch_fresh_pipe(self, handle: Handle, callback: Callback) -> None:
        assert self.loop.watch is not None
        try:
            read_end, write_end = handle.channel = os.pipe2(os.O_NONBLOCK)
        except OSError as error:
            self.output.finish(f"error cannot make a pipe: {error.strerror}\n")
        if self.statements[handle.statement].keyword == "io":
            os.write(write_end, b"x")
        stop_watching = self.loop.watch(read_end, callback)

        def cancel() -> None:
            stop_watching()
            self.hang_up(handle)
            os.close(read_end)

        handle.cancel = cancel

    def send(self, handle: Handle) -> None:
        try:
            if handle.channel is not None and handle.channel[1] >= 0:
                os.write(handle.channel[1], b"x")
        except BlockingIOError:
            self.output.finish("error cannot send one more byte\n")

    def hang_up(self, handle: Handle) -> None:
        if handle.channel is not None and handle.channel[1] >= 0:
            os.close(handle.channel[1])
            handle.channel = (handle.channel[0], -1)

    def start(self, handle: Handle, statement: Statement) -> None:
        def callback() -> None:
            self.on_callback(handle)

        keyword, loop = statement.keyword, self.loop
        if keyword in self.queues:
            self.queues[keyword].append(handle)
        elif keyword == "timeout":
            handle.cancel = loop.timeout(statement.number / 1e9, callback)
            self.output.record("armed", handle.number, handle.statement)
        elif keyword == "immediate" and loop.immediate is not None:
            handle.cancel = loop.immediate(callback)
        elif keyword in ("io", "watch", "watch-pipe") and loop.watch is not None:
            self.watch_fresh_pipe(handle, callback)
        elif keyword == "work" and loop.job is not None:
            loop.job(lambda: None, callback)
        elif keyword == "hold" and loop.job is not None:
            handle.released = threading.Event()
            self.holds.append(handle)
            loop.job(handle.released.wait, callback)
        else:
            self.output.finish(f"unsupported this driver has no '{keyword}'\n")

    def schedule(self, index: int) -> None:
        statement = self.statements[index]
        self.handle_count += 1
        self.referenced_count += 1
        handle = self.named[statement.word] = Handle(self.handle_count, index)
        self.output.record("schedule", handle.number, index)
        self.start(handle, statement)

    def act(self, index: int) -> None:
        keyword = self.statements[index].keyword
        handle = self.named.get(self.statements[index].word)
        if handle is None:
            return
        self.output.record(keyword, handle.number, index)
        if keyword == "clear":
            self.cancel(handle)
        elif keyword == "send":
            self.send(handle)
        elif keyword == "hang-up":
            self.hang_up(handle)
        elif handle.released is not None:
            handle.released.set()
        else:
            self.update(handle, waiting=handle.waiting, referenced=keyword == "ref")

    def release_all(self, index: int) -> None:
        for handle in self.holds:
            assert handle.released is not None
            self.output.record("release", handle.number, index)
            handle.released.set()
        self.holds.clear()

    def enter(self, owner: int, times: int) -> None:
        if times == 0 or self.statements[owner].end == owner + 1:
            return
        if len(self.frames) == DEPTH_LIMIT:
            limit = f"the limit of {DEPTH_LIMIT} open calls and bodies"
            self.output.finish(f"error cannot go deeper than {limit}\n")
        self.frames.append(Frame(owner, owner + 1, times - 1))

    def execute(self, handle: Handle, index: int) -> None:
        keyword, number = self.statements[index].keyword, self.statements[index].number
        if keyword == "log":
            self.output.record("log", handle.number, index)
        elif keyword == "spin":
            end = time.monotonic_ns() + number
            while time.monotonic_ns() < end:
                pass
        elif keyword == "call":
            self.enter(number, 1)
        elif keyword == "repeat":
            self.enter(index, number)
        elif keyword in ("first", "at"):
            self.reached[index] += 1
            count = self.reached[index]
            self.enter(index, int(count <= number if keyword == "first" else count == number))
        elif keyword in ("cpu-start", "cpu-under"):
            self.output.record("measure", handle.number, index, time.process_time_ns())
        elif keyword in ("within", "beyond", "on-time"):
            self.output.record("measure", handle.number, index, self.loop.promised_accuracy)
        elif keyword == "release-all":
            self.release_all(index)
        elif keyword in ("clear", "ref", "unref", "release", "send", "hang-up"):
            self.act(index)
        elif keyword != "def":
            self.schedule(index)

    def run_body(self, handle: Handle, value: int = 0) -> None:
        self.output.record("begin", handle.number, handle.statement, value)
        if self.frames:
            self.output.finish()  # The history shows that one callback ran inside another.
        if handle.number == 0:
            self.output.flush()  # From here on, a hang is not one of starting up.
        self.enter(handle.statement, 1)
        while self.frames:
            frame = self.frames[-1]
            index = frame.next
            if index < self.statements[frame.owner].end:
                frame.next = self.statements[index].end
                self.execute(handle, index)
            elif frame.repeats > 0:
                frame.repeats -= 1
                frame.next = frame.owner + 1
            else:
                self.frames.pop()
        self.output.record("end", handle.number, handle.statement)


def describe(loop: Binding) -> str:
    optional = {"immediate": loop.immediate, "io": loop.watch, "job": loop.job}
    native = ["timeout", *(name for name, call in optional.items() if call is not None)]
    return (
        f"protocol 1\nname {loop.name}\nversion {loop.version}\nbackend {loop.backend}\n"
        f"resolution {loop.resolution}{' coarse' if loop.coarse_clock else ''}\n"
        f"native {' '.join(native)}\nlayered tick microtask unref exit\n"
        "statements watch watch-pipe release-all within beyond on-time cpu-start cpu-under\n"
    )


def main(loop: Binding, arguments: list[str]) -> NoReturn:
    """Answers loopcheck's request, which is in the last arguments of the command."""
    if len(arguments) == 2 and arguments[0] == "describe":
        Output(arguments[1]).finish(describe(loop))
    if len(arguments) == 3 and arguments[0] == "run":
        Interpreter(read_plan(arguments[2]), loop, Output(arguments[1])).run()
    sys.exit(f"This is a driver. Run: loopcheck test --loop 'exec:python3 {sys.argv[0]}'")
