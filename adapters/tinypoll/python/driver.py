# SPDX-License-Identifier: MIT
"""A driver for loopcheck, over a stand-in loop.

To make it your own, replace each use of TinyLoop with your loop's. `Binding`, in
loopcheck_binding.py, says what each call must do. Only translate: a fault that the driver repairs
is one that the suite cannot show you.
"""

import sys

from loopcheck_driver import Binding, Callback, main
from tinyloop import TinyLoop

loop = TinyLoop()


def timeout(seconds: float, callback: Callback) -> Callback:
    timer = loop.after(seconds, callback)
    return lambda: loop.cancel(timer)


def watch(fd: int, callback: Callback) -> Callback:
    loop.watch(fd, callback)
    return lambda: loop.unwatch(fd)


binding = Binding(
    name="tinypoll",
    # Ask the library if it can tell. Known deviations are matched against this.
    version="1",
    # How early a timer may be. A loop that counts in whole milliseconds needs 1_000_000 or more.
    resolution=0,
    run=loop.run,
    stop=loop.stop,
    timeout=timeout,
    # This is optional, as are `immediate`, `job`, `signal`, `spawn` and `streams`.
    watch=watch,
)

if __name__ == "__main__":
    main(binding, sys.argv[1:])
