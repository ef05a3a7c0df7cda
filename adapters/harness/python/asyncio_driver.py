# SPDX-License-Identifier: MIT
"""The driver for asyncio's own loop and for uvloop. The first argument says which."""

from __future__ import annotations

import asyncio
import importlib
import os
import platform
import selectors
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asyncio_streams import Children, Transports
from loopcheck_driver import Binding, Callback, Output, main, pool_size


def exit_on_exception(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """The default handler would log it and carry on, with a callback left half done."""
    print(context["message"], file=sys.stderr)
    if (error := context.get("exception")) is not None:
        traceback.print_exception(type(error), error, error.__traceback__)
    os._exit(1)


def bind(loop: asyncio.AbstractEventLoop, name: str, version: str) -> Binding:
    def watch(fd: int, callback: Callback) -> Callback:
        loop.add_reader(fd, callback)
        return lambda: loop.remove_reader(fd)

    def job(work: Callback, callback: Callback) -> None:
        loop.run_in_executor(None, work).add_done_callback(lambda _future: callback())

    def watch_signal(number: int, callback: Callback) -> Callback:
        loop.add_signal_handler(number, callback)
        return lambda: loop.remove_signal_handler(number)

    asyncio.set_event_loop(loop)
    loop.set_exception_handler(exit_on_exception)
    loop.set_default_executor(ThreadPoolExecutor(pool_size()))
    return Binding(
        name=name,
        version=version,
        run=loop.run_forever,
        stop=loop.stop,
        timeout=lambda delay, callback: loop.call_later(delay, callback).cancel,
        immediate=lambda callback: loop.call_soon(callback).cancel,
        watch=watch,
        job=job,
        signal=watch_signal,
        spawn=Children(loop).spawn,
        streams=Transports(loop),
    )


def bind_asyncio() -> Binding:
    binding = bind(asyncio.new_event_loop(), "asyncio", platform.python_version())
    binding.backend = selectors.DefaultSelector.__name__.removesuffix("Selector").lower()
    # The loop keeps deadlines as floating-point seconds, which are not exact to the nanosecond.
    binding.resolution = 1_000
    # The manual of `call_later` allows one step of the clock. A microsecond covers that too.
    binding.promised_accuracy = 1_000
    return binding


def bind_uvloop() -> Binding:
    try:
        uvloop = importlib.import_module("uvloop")
    except ImportError as error:
        advice = "install uvloop, or use uvloop@PYTHON"
        Output(sys.argv[3]).finish(f"error {sys.executable}: {error}; {advice}\n")
    binding = bind(uvloop.new_event_loop(), "uvloop", uvloop.__version__)
    binding.resolution = 1_000_000  # It counts in libuv's whole milliseconds.
    binding.coarse_clock = True
    return binding


if __name__ == "__main__":
    main(bind_uvloop() if sys.argv[1] == "uvloop" else bind_asyncio(), sys.argv[2:])
