# SPDX-License-Identifier: MIT
"""The driver protocol of loopcheck, for any event loop in Python 3.9 or later.

A driver describes its loop in a `Binding`, and passes that to `main`. Ticks, microtasks, intervals,
restarts, `unref` and ending when idle are layered on top of the loop, and declared as layered.
"""

from __future__ import annotations

import sys
from typing import NoReturn

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(f"The driver needs Python 3.9 or later, and this is {sys.version.split()[0]}.")

from loopcheck_binding import Binding, Callback, pool_size
from loopcheck_handles import Output
from loopcheck_interpreter import Interpreter, read_plan

__all__ = ["Binding", "Callback", "Output", "main", "pool_size"]

STATEMENTS = "restart start release-all on within beyond on-time prompt cpu-start cpu-under"


def describe(loop: Binding) -> str:
    optional = [
        (loop.immediate, "immediate", ""),
        (loop.watch, "io", "watch watch-pipe watch-file pause resume"),
        (loop.job, "job", ""),
        (loop.signal, "signal", "signal-of"),
        (loop.spawn, "child spawn", "child-waiting child-cat child-missing"),
        (
            loop.streams,
            "stream shutdown",
            "open open-peer listen accept connect connect-nowhere write shutdown pause resume "
            "peer-write peer-read peer-shutdown peer-reset peer-connect",
        ),
    ]
    present = [row for row in optional if row[0] is not None]
    return (
        f"protocol 1\nname {loop.name}\nversion {loop.version}\nbackend {loop.backend}\n"
        f"resolution {loop.resolution}{' coarse' if loop.coarse_clock else ''}\n"
        f"native timeout {' '.join(row[1] for row in present)}\n"
        "layered tick microtask interval restart unref unref-input exit\n"
        f"statements {STATEMENTS} {' '.join(row[2] for row in present)}\n"
    )


def main(loop: Binding, arguments: list[str]) -> NoReturn:
    """Answers loopcheck's request, which is in the last arguments of the command."""
    if len(arguments) == 2 and arguments[0] == "describe":
        Output(arguments[1]).finish(describe(loop))
    if len(arguments) == 3 and arguments[0] == "run":
        Interpreter(read_plan(arguments[2]), loop, Output(arguments[1])).run()
    sys.exit(f"This is a driver. Run: loopcheck test --loop 'exec:python3 {sys.argv[0]}'")
