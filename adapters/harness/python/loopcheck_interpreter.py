# SPDX-License-Identifier: MIT
"""Running a plan: its bodies, its names, and the checkpoint after each callback."""

from __future__ import annotations

import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import NoReturn

from loopcheck_binding import Binding
from loopcheck_handles import (
    CLASSES,
    CLOSES_LATER,
    Connection,
    Handle,
    Job,
    Output,
    Statement,
    Timer,
)

DEPTH_LIMIT = 100_000
OPENED = ("open", "open-peer", "listen", "connect", "connect-nowhere", "child-waiting", "child-cat")
"""loopcheck opens the connections of these."""


@dataclass
class Frame:
    """A body that is being run."""

    owner: int
    next: int
    repeats: int
    outcome: str


def read_plan(path: str) -> list[Statement]:
    statements: list[Statement] = []
    with open(path, encoding="utf-8", newline="\n") as plan:
        for key, *fields in (line.rstrip("\n").split(" ") for line in plan):
            if key == "statement":
                keyword, end, number, *word = fields
                statements.append(Statement(keyword, int(end), int(number), "".join(word[:1])))
            elif key in ("target", "choice"):
                setattr(statements[-1], key, fields[0])
    return statements


class Interpreter:
    def __init__(self, statements: list[Statement], loop: Binding, output: Output) -> None:
        self.statements = statements
        self.loop = loop
        self.output = output
        self.named: dict[str, Handle] = {}
        self.reached: Counter[int] = Counter()
        self.frames: list[Frame] = []
        self.queues: dict[str, deque[Handle]] = {"tick": deque(), "micro": deque()}
        self.holds: list[Job] = []
        self.signal_watchers: dict[int, Handle] = {}
        self.alive: set[Handle] = set()
        self.handle_count = 0
        self.stopped = True

    def run(self) -> NoReturn:
        self.run_body(Handle(self, 0, 0))
        self.run_checkpoint()
        # Before a stop takes effect, a callback that was not referenced may schedule one that is.
        while self.stopped and self.alive:
            self.stopped = False
            self.loop.run()
        self.output.record("exit", 0, 0)
        self.output.finish()

    def recount(self, handle: Handle) -> None:
        (self.alive.add if handle.keeps_alive() else self.alive.discard)(handle)

    def on_callback(self, handle: Handle, value: int = 0, outcome: str = "") -> None:
        self.run_body(handle, value, outcome)
        self.end_callback()

    def end_callback(self) -> None:
        self.run_checkpoint()
        if not self.alive:
            self.stopped = True
            self.loop.stop()

    def answer(self, handle: Handle, outcome: str) -> None:
        """The call that started the handle has given its outcome, so its body runs at once."""
        handle.record("answered", 0, outcome)
        self.enter(handle.index, 1, outcome)

    def run_checkpoint(self) -> None:
        while any(self.queues.values()):
            for queue in self.queues.values():
                while queue:
                    queue[0].set_waiting(False)
                    self.run_body(queue.popleft())
        self.output.flush()

    def schedule(self, running: Handle, index: int) -> None:
        statement = self.statements[index]
        keyword = statement.keyword
        target = self.named.get(statement.target) if statement.target else running
        has_target = statement.target != "" or keyword == "accept"
        if target is None or (has_target and not target.applies(keyword)):
            return
        related = target.number if has_target else 0
        answer = self.output.ask(self.handle_count + 1, index, related) if keyword in OPENED else ""
        if keyword in OPENED and not answer:
            return
        self.handle_count += 1
        handle = self.named[statement.word] = CLASSES[keyword](self, self.handle_count, index)
        handle.record("schedule", related)
        handle.set_waiting(True)
        handle.begin(target if has_target else handle, answer)

    def act(self, index: int) -> None:
        keyword, word = self.statements[index].keyword, self.statements[index].word
        handle = self.named.get(word)
        if handle is None or not handle.applies(keyword):
            return
        if handle.has_peer and (keyword.startswith("peer-") or keyword in ("send", "hang-up")):
            self.output.ask(handle.number, index)
            return
        if keyword == "restart" and isinstance(handle, Timer):
            keyword, handle.delay = "refresh", self.statements[index].number
        action = getattr(handle, keyword.replace("-", "_"), None)
        if action is None:
            self.output.finish(f"unsupported this driver cannot {keyword} '{word}'\n")
        closes_later = keyword == "clear" and isinstance(handle, Connection)
        self.output.record(keyword, handle.number, index, CLOSES_LATER if closes_later else 0)
        action()

    def release_all(self, index: int) -> None:
        for job in self.holds:
            self.output.record("release", job.number, index)
            job.release()
        self.holds.clear()

    def enter(self, owner: int, times: int, outcome: str) -> None:
        if times == 0 or self.statements[owner].end == owner + 1:
            return
        if len(self.frames) == DEPTH_LIMIT:
            limit = f"the limit of {DEPTH_LIMIT} open calls and bodies"
            self.output.finish(f"error cannot go deeper than {limit}\n")
        self.frames.append(Frame(owner, owner + 1, times - 1, outcome))

    def execute(self, handle: Handle, index: int, outcome: str) -> None:
        keyword, number = self.statements[index].keyword, self.statements[index].number
        if keyword == "log":
            self.output.record("log", handle.number, index)
        elif keyword == "spin":
            end = time.monotonic_ns() + number
            while time.monotonic_ns() < end:
                pass
        elif keyword == "call":
            self.enter(number, 1, outcome)
        elif keyword == "repeat":
            self.enter(index, number, outcome)
        elif keyword in ("first", "at"):
            self.reached[index] += 1
            count = self.reached[index]
            times = int(count <= number if keyword == "first" else count == number)
            self.enter(index, times, outcome)
        elif keyword == "on":
            self.enter(index, int(self.statements[index].choice == outcome), outcome)
        elif keyword in ("cpu-start", "cpu-under"):
            self.output.record("measure", handle.number, index, time.process_time_ns())
        elif keyword in ("within", "beyond", "on-time", "prompt"):
            self.output.record("measure", handle.number, index, self.loop.promised_accuracy)
        elif keyword == "release-all":
            self.release_all(index)
        elif keyword in CLASSES:
            self.schedule(handle, index)
        elif keyword != "def":
            self.act(index)

    def run_body(self, handle: Handle, value: int = 0, outcome: str = "") -> None:
        handle.record("begin", value, outcome)
        if self.frames:
            self.output.finish()  # The history shows that one callback ran inside another.
        if handle.number == 0:
            self.output.flush()  # From here on, a hang is not one of starting up.
        self.enter(handle.index, 1, outcome)
        while self.frames:
            frame = self.frames[-1]
            index = frame.next
            if index < self.statements[frame.owner].end:
                frame.next = self.statements[index].end
                try:
                    self.execute(handle, index, frame.outcome)
                except OSError as error:  # as when descriptors run out, or a pipe is full
                    keyword = self.statements[index].keyword
                    self.output.finish(f"error cannot carry out '{keyword}': {error.strerror}\n")
            elif frame.repeats > 0:
                frame.repeats -= 1
                frame.next = frame.owner + 1
            else:
                self.frames.pop()
        handle.record("end")
