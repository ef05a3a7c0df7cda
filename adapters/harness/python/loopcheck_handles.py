# SPDX-License-Identifier: MIT
"""A class for each kind of handle. A method that is named after a statement carries it out."""

from __future__ import annotations

import os
import signal
import socket
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn, TypeVar

from loopcheck_binding import Accept, Callback, Stream

if TYPE_CHECKING:
    from loopcheck_interpreter import Interpreter

ANSWERS = 5
"""The descriptor on which loopcheck answers."""
CLOSES_LATER = 2
PATTERN = bytes(range(251))
SIGNALS = (signal.SIGUSR2, signal.SIGHUP, signal.SIGTERM, signal.SIGWINCH)
STATUS_KILLED = 256

T = TypeVar("T")


@dataclass
class Statement:
    keyword: str
    end: int
    number: int
    word: str
    target: str = ""
    choice: str = ""


class Output:
    def __init__(self, path: str) -> None:
        self.file = open(path, "w", encoding="utf-8")  # noqa: SIM115

    def record(
        self, event: str, handle: int, statement: int, value: int = 0, outcome: str = ""
    ) -> None:
        self.file.write(f"{event} {time.monotonic_ns()} {handle} {statement} {value} {outcome}\n")

    def flush(self) -> None:
        self.file.flush()

    def ask(self, handle: int, statement: int, target: int = 0) -> str:
        self.record("ask", handle, statement, target)
        self.flush()
        return os.read(ANSWERS, 4096).decode().strip()

    def finish(self, text: str = "") -> NoReturn:
        """Exits without waiting for the pool's threads, which may be held."""
        self.file.write(text)
        self.flush()
        os._exit(0)


class Handle:
    """The script, a tick or a microtask; and what all other handles share."""

    has_peer = False
    """Whether loopcheck acts as its peer."""

    def __init__(self, run: Interpreter, number: int, index: int) -> None:
        self.run, self.loop, self.number, self.index = run, run.loop, number, index
        self.statement = run.statements[index]
        self.cancel: Callback | None = None
        self.is_waiting = self.is_cleared = False
        self.is_referenced = True

    def begin(self, target: Handle, answer: str) -> None:
        """Makes the loop's call. `answer` is what loopcheck has opened for it."""
        self.run.queues[self.statement.keyword].append(self)

    def applies(self, keyword: str) -> bool:
        """A statement that does not apply does nothing, and has no event."""
        return True

    def require(self, call: T | None) -> T:
        if call is None:
            self.run.output.finish(f"unsupported this driver has no '{self.statement.keyword}'\n")
        return call

    def record(self, event: str, value: int = 0, outcome: str = "") -> None:
        self.run.output.record(event, self.number, self.index, value, outcome)

    def keeps_alive(self) -> bool:
        return self.is_waiting and self.is_referenced

    def set_waiting(self, is_waiting: bool) -> None:
        self.is_waiting = is_waiting
        self.run.recount(self)

    def complete(self, value: int = 0, outcome: str = "") -> None:
        self.set_waiting(False)
        self.run.on_callback(self, value, outcome)

    def stop(self) -> None:
        if self.is_waiting and self.cancel is not None:
            self.cancel()
        self.set_waiting(False)

    def clear(self) -> None:
        self.is_cleared = True
        self.stop()

    def ref(self) -> None:
        self.is_referenced = True
        self.run.recount(self)

    def unref(self) -> None:
        self.is_referenced = False
        self.run.recount(self)


class Immediate(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        self.cancel = self.require(self.loop.immediate)(self.complete)


class Timer(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        self.delay = self.statement.number
        self.start()

    def applies(self, keyword: str) -> bool:
        return keyword != "start" or not self.is_waiting

    def arm(self) -> None:
        self.cancel = self.loop.timeout(self.delay / 1e9, self.fire)
        self.set_waiting(True)

    def fire(self) -> None:
        self.set_waiting(False)
        if self.statement.keyword == "interval":
            self.arm()
        self.run.on_callback(self)

    def start(self) -> None:
        self.is_cleared = False
        self.arm()
        self.record("armed")

    def refresh(self) -> None:
        if not self.is_cleared:
            self.stop()
            self.start()


class Job(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        self.released = threading.Event()
        if self.statement.keyword == "hold":
            self.run.holds.append(self)
        else:
            self.release()
        self.start()

    def applies(self, keyword: str) -> bool:
        return keyword != "start" or not self.is_waiting

    def start(self) -> None:
        self.set_waiting(True)
        self.require(self.loop.job)(self.released.wait, lambda: self.complete(0, "success"))

    def release(self) -> None:
        self.released.set()


class Watcher(Handle):
    """It watches a pipe, of which it has the other end too; or a regular file."""

    def begin(self, target: Handle, answer: str) -> None:
        self.writer = -1
        if self.statement.keyword == "watch-file":
            self.reader = os.open(__file__, os.O_RDONLY)
        else:
            self.reader, self.writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.statement.keyword == "io":
            self.send()
        try:
            self.resume()
        except PermissionError:
            self.clear()
            self.run.answer(self, "error")

    def applies(self, keyword: str) -> bool:
        if keyword in ("pause", "resume"):
            return not self.is_cleared and self.is_waiting == (keyword == "pause")
        return keyword not in ("send", "hang-up") or self.writer >= 0

    def on_readable(self) -> None:
        if self.statement.keyword == "io":
            self.clear()
            return self.run.on_callback(self)
        if self.statement.keyword == "watch-file":
            return self.run.on_callback(self, 1, "data")
        try:
            count = len(os.read(self.reader, 1))
        except BlockingIOError:
            return None  # A loop may call a watcher spuriously.
        if count == 0:
            self.clear()
        return self.run.on_callback(self, count, "data" if count > 0 else "end")

    def resume(self) -> None:
        self.cancel = self.require(self.loop.watch)(self.reader, self.on_readable)
        self.set_waiting(True)

    def pause(self) -> None:
        self.stop()

    def send(self) -> None:
        os.write(self.writer, b"x")

    def hang_up(self) -> None:
        os.close(self.writer)
        self.writer = -1

    def clear(self) -> None:
        if self.is_cleared:
            return
        super().clear()
        os.close(self.reader)
        if self.writer >= 0:
            self.hang_up()


class Signal(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        watchers = self.run.signal_watchers
        unused = [number for number in SIGNALS if number not in watchers]
        if not self.statement.choice and not unused:
            self.run.output.finish("error cannot watch more than the limit of 4 signals\n")
        self.signal = self.statement.number or unused[0]
        if self.signal in watchers and watchers[self.signal].is_waiting:
            self.run.output.finish("unsupported a signal can have only one watcher\n")
        watchers[self.signal] = self
        watch = self.require(self.loop.signal)
        self.cancel = watch(self.signal, lambda: self.run.on_callback(self, 1, "data"))

    def applies(self, keyword: str) -> bool:
        return not self.is_cleared

    def send(self) -> None:
        os.kill(os.getpid(), self.signal)


class Child(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        status = self.statement.number
        command = {
            "child": ["/bin/sh", "-c", f"exit {status}"],
            "child-waiting": ["/bin/sh", "-c", f"read line; exit {status}"],
            "child-cat": ["/bin/cat"],
            "child-missing": ["/proc/self/no-program"],
        }[self.statement.keyword]
        self.has_peer = answer != ""
        self.require(self.loop.spawn)(command, int(answer) if answer else None, self.on_exit)

    def applies(self, keyword: str) -> bool:
        return self.has_peer or keyword in ("ref", "unref")

    def on_exit(self, code: int | None) -> None:
        if code is None:
            self.complete(0, "error")
        else:
            self.complete(code if code >= 0 else STATUS_KILLED - code, "success")


def pattern(offset: int, count: int) -> bytes:
    start = offset % len(PATTERN)
    return (PATTERN * ((start + count) // len(PATTERN) + 1))[start : start + count]


class Listener(Handle):
    has_peer = True

    def begin(self, target: Handle, answer: str) -> None:
        self.offer: Accept | None = None
        self.cancel = self.require(self.loop.streams).listen(int(answer), self.on_connection)

    def applies(self, keyword: str) -> bool:
        if keyword == "accept":
            return self.offer is not None and not self.is_cleared
        return keyword == "peer-connect" or (keyword != "resume" and not self.is_cleared)

    def on_connection(self, accept: Accept) -> None:
        self.offer = accept
        self.run.on_callback(self, 0, "success")
        self.offer = None


class Connection(Handle):
    """It waits while it reads."""

    def __init__(self, run: Interpreter, number: int, index: int) -> None:
        super().__init__(run, number, index)
        self.written = self.received = self.sent = 0
        self.is_connecting = self.is_closing = self.is_shut_down = self.is_pipe = False
        self.is_connected = self.has_peer = True
        self.has_ended = self.has_request = False
        self.peer: socket.socket | None = None

    def begin(self, target: Handle, answer: str) -> None:
        self.stream = self.open(target, answer)
        self.set_waiting(False)
        if self.peer is not None:
            self.resume()

    def open(self, target: Handle, answer: str) -> Stream:
        streams, keyword = self.require(self.loop.streams), self.statement.keyword
        if isinstance(target, Listener) and keyword == "accept":
            accept, target.offer = self.require(target.offer), None
            return accept(self)
        if keyword == "stream":
            near, self.peer = socket.socketpair()
            self.has_peer = False
            return streams.open(near.detach(), self)
        if keyword.startswith("connect"):
            self.is_connecting, self.is_connected = True, False
            path = answer.replace("@", "\0", 1) if answer.startswith("@") else answer
            return streams.connect(("127.0.0.1", int(answer)) if answer.isdecimal() else path, self)
        self.has_ended = self.is_pipe = self.statement.choice == "pipe"
        self.is_shut_down = target is not self and isinstance(target, Connection) and target.is_pipe
        return streams.open(int(answer), self)

    def applies(self, keyword: str) -> bool:
        is_open = self.is_connected and not self.is_cleared
        can_write = is_open and not self.is_shut_down
        can_send = self.peer is None or self.peer.fileno() >= 0
        return {
            "pause": self.is_waiting,
            "resume": is_open and not self.is_waiting and not self.has_ended,
            "write": can_write,
            "shutdown": can_write and not self.is_pipe,
            "send": can_send and not self.is_cleared,
            "hang-up": can_send and not self.is_cleared,
        }.get(keyword, not self.is_cleared)

    def keeps_alive(self) -> bool:
        return self.is_connecting or self.is_closing or super().keeps_alive()

    def on_connect(self, succeeded: bool) -> None:
        self.is_connecting, self.is_connected = False, succeeded
        self.complete(0, "success" if succeeded else "error")

    def on_data(self, data: bytes) -> None:
        is_right = data == pattern(self.received, len(data))
        self.received += len(data)
        self.run.on_callback(self, len(data), "data" if is_right else "wrong")

    def on_end(self, *, is_error: bool) -> None:
        self.has_ended = True
        if self.is_waiting:
            self.complete(0, "error" if is_error else "end")

    def on_closed(self) -> None:
        self.is_closing = False
        self.set_waiting(False)
        self.record("closed")
        self.run.end_callback()

    def resume(self) -> None:
        self.set_waiting(True)
        self.stream.resume()

    def pause(self) -> None:
        self.set_waiting(False)
        self.stream.pause()

    def clear(self) -> None:
        self.is_closing = True
        super().clear()
        self.stream.close()

    def send(self) -> None:
        self.require(self.peer).send(pattern(self.sent, 1))
        self.sent += 1

    def hang_up(self) -> None:
        self.require(self.peer).close()


class Request(Handle):
    def begin(self, target: Handle, answer: str) -> None:
        def done(succeeded: bool) -> None:
            assert isinstance(target, Connection)
            target.has_request = False
            self.complete(0, "success" if succeeded else "error")

        assert isinstance(target, Connection)
        if target.has_request:
            lack = "the driver does not supply the capability 'write-queue'"
            self.run.output.finish(f"unsupported {lack}\n")
        target.has_request = True
        if self.statement.keyword == "shutdown":
            target.is_shut_down = True
            target.stream.shutdown(done)
        else:
            target.stream.write(pattern(target.written, self.statement.number), done)
            target.written += self.statement.number


KEYWORDS: dict[type[Handle], str] = {
    Handle: "tick micro",
    Immediate: "immediate",
    Timer: "timeout interval",
    Job: "work hold",
    Watcher: "io watch watch-pipe watch-file",
    Signal: "signal signal-of",
    Child: "child child-waiting child-cat child-missing",
    Listener: "listen",
    Connection: "stream open open-peer accept connect connect-nowhere",
    Request: "write shutdown",
}
CLASSES = {keyword: kind for kind, keywords in KEYWORDS.items() for keyword in keywords.split()}
