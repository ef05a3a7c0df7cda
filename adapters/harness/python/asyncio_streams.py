# SPDX-License-Identifier: MIT
"""Streams and children on asyncio's transports, for its own loop and for uvloop."""

from __future__ import annotations

import asyncio
import fcntl
import os
import socket
import stat
import subprocess
from collections.abc import Callable, Coroutine
from typing import Any

from loopcheck_binding import Accept, Callback, Completion, Stream, StreamEvents


class TransportStream(asyncio.Protocol):
    """A transport has no callback for a write. A write is done when its buffer is empty.

    It comes from a coroutine, so what is asked of it before then waits in `deferred`.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.events: StreamEvents | None = None
        self.transport: Any = None
        self.task: asyncio.Task[object] | None = None
        self.on_made: Callable[[TransportStream], object] | None = None
        self.deferred: list[Callback] = []
        self.done: Completion | None = None
        self.is_connecting = self.is_closed = self.is_lost = False
        self.can_read = self.can_write = True

    def start(self, events: StreamEvents, coroutine: Coroutine[Any, Any, object]) -> Stream:
        self.events = events
        self.task = self.loop.create_task(coroutine)
        self.task.add_done_callback(self.on_task_done)
        return self

    def on_task_done(self, task: asyncio.Task[object]) -> None:
        if self.transport is None:
            if not task.cancelled() and not self.is_connecting:
                task.result()
            self.connection_lost(None if task.cancelled() else OSError(task.exception()))

    def when_ready(self, action: Callback) -> None:
        if self.transport is None:
            self.deferred.append(action)
        elif not self.is_lost:
            action()

    def complete(self, *, succeeded: bool) -> None:
        done, self.done = self.done, None
        if done is not None:
            done(succeeded)

    def request(self, action: Callback, done: Completion) -> None:
        def attempt() -> None:
            try:
                action()
            except OSError:  # as from `write_eof` after a reset
                self.transport.abort()
            self.loop.call_soon(self.complete_if_sent)

        self.done = done
        if self.is_lost:
            self.loop.call_soon(lambda: self.complete(succeeded=False))
        self.when_ready(attempt)

    def complete_if_sent(self) -> None:
        is_open = not self.is_lost and not self.transport.is_closing()
        if is_open and self.transport.get_write_buffer_size() == 0:
            self.complete(succeeded=True)

    # What the driver calls.

    def resume(self) -> None:
        self.when_ready(lambda: self.transport.resume_reading())

    def pause(self) -> None:
        self.when_ready(lambda: self.transport.pause_reading())

    def write(self, data: bytes, done: Completion) -> None:
        self.request(lambda: self.transport.write(data), done)

    def shutdown(self, done: Completion) -> None:
        self.request(lambda: self.transport.write_eof(), done)

    def close(self) -> None:
        self.is_closed = True
        if self.is_lost and self.events is not None:
            self.loop.call_soon(self.events.on_closed)
        elif self.is_connecting and self.task is not None:
            self.task.cancel()
        self.when_ready(
            lambda: self.transport.abort() if self.can_write else self.transport.close()
        )

    # What the loop calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport
        if self.can_read:
            self.transport.pause_reading()
        if self.can_write:
            self.transport.set_write_buffer_limits(0)
        if self.on_made is not None:
            self.on_made(self)
        if self.is_connecting and self.events is not None:
            self.is_connecting = False
            self.events.on_connect(not self.is_closed)
        for action in self.deferred:
            action()

    def data_received(self, data: bytes) -> None:
        if self.events is not None:
            self.events.on_data(data)

    def eof_received(self) -> bool:
        if self.events is not None:
            self.events.on_end(is_error=False)
        return True

    def resume_writing(self) -> None:
        self.loop.call_soon(self.complete_if_sent)

    def connection_lost(self, exc: Exception | None) -> None:
        was_closed, self.is_lost = self.is_closed, True
        if self.events is None:
            return
        if self.is_connecting:
            self.is_connecting = False
            self.events.on_connect(False)
        self.complete(succeeded=False)
        self.events.on_end(is_error=exc is not None)
        if was_closed:
            self.events.on_closed()


class Transports:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop

    def open(self, fd: int, events: StreamEvents) -> Stream:
        loop, stream = self.loop, TransportStream(self.loop)
        if stat.S_ISSOCK(os.fstat(fd).st_mode):
            sock = socket.socket(fileno=fd)
            return stream.start(events, loop.connect_accepted_socket(lambda: stream, sock))
        stream.can_write = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
        stream.can_read = not stream.can_write
        connect = loop.connect_write_pipe if stream.can_write else loop.connect_read_pipe
        pipe = os.fdopen(fd, "wb" if stream.can_write else "rb", buffering=0)
        return stream.start(events, connect(lambda: stream, pipe))

    def connect(self, address: tuple[str, int] | str, events: StreamEvents) -> Stream:
        loop, stream = self.loop, TransportStream(self.loop)
        stream.is_connecting = True
        if isinstance(address, str):
            return stream.start(events, loop.create_unix_connection(lambda: stream, address))
        return stream.start(events, loop.create_connection(lambda: stream, *address))

    def listen(self, fd: int, on_connection: Callable[[Accept], object]) -> Callback:
        is_closed = False

        def offer(stream: TransportStream) -> None:
            def accept(events: StreamEvents) -> Stream:
                stream.events = events
                return stream

            # A connection that the loop had accepted may become a transport after the close.
            if not is_closed:
                on_connection(accept)
            if stream.events is None:
                stream.transport.abort()

        def new_stream() -> TransportStream:
            stream = TransportStream(self.loop)
            stream.on_made = offer
            return stream

        def close() -> None:
            nonlocal is_closed
            is_closed = True
            if task.done():
                task.result().close()
            else:
                task.add_done_callback(lambda _task: task.result().close())

        sock = socket.socket(fileno=fd)
        is_unix = sock.family == socket.AF_UNIX
        create: Any = self.loop.create_unix_server if is_unix else self.loop.create_server
        task = self.loop.create_task(create(new_stream, sock=sock, backlog=socket.SOMAXCONN))
        return close


class Children:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.tasks: set[asyncio.Task[None]] = set()

    def spawn(
        self, command: list[str], fd: int | None, on_exit: Callable[[int | None], object]
    ) -> None:
        async def run() -> None:
            stdio = subprocess.DEVNULL if fd is None else fd
            try:
                child = await asyncio.create_subprocess_exec(*command, stdin=stdio, stdout=stdio)
            except FileNotFoundError:
                on_exit(None)
                return
            if fd is not None:
                os.close(fd)
            on_exit(await child.wait())

        task = self.loop.create_task(run())
        self.tasks.add(task)  # The loop's own reference is a weak one.
        task.add_done_callback(lambda _task: task.result())
