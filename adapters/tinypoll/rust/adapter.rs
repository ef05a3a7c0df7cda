// SPDX-License-Identifier: MIT
//! An adapter for loopcheck, over a stand-in loop. To make it your own, replace each use of
//! `tinyloop` with your loop's. `<loopcheck/adapter.h>` says what each function must do.
//!
//! Only translate: a fault that the adapter repairs is one that the suite cannot show you.

mod contract;
mod tinyloop;

use contract::{Adapter, Handle, LoopPointer};
use std::mem::size_of;
use std::os::raw::{c_char, c_int, c_short, c_uint};
use std::time::Duration;
use tinyloop::{Loop, Timer, Watcher};

const EIO: c_int = 5;
const EVENTS: [(c_uint, c_short); 4] = [
    (contract::READABLE, tinyloop::POLLIN),
    (contract::WRITABLE, tinyloop::POLLOUT),
    (contract::HANGUP, tinyloop::POLLHUP),
    (contract::ERROR, tinyloop::POLLERR),
];

/// loopcheck calls the adapter from within callbacks, so never make this a `&mut`.
unsafe fn loop_at<'a>(pointer: LoopPointer) -> &'a Loop {
    &*pointer.cast()
}

/// Ask the library if it can tell. Known deviations are matched against this.
extern "C" fn version() -> *const c_char {
    concat!("1", "\0").as_ptr().cast()
}

/// Here and below, a failure is a negative errno.
unsafe extern "C" fn create(result: *mut LoopPointer, _flags: c_uint) -> c_int {
    *result = Box::into_raw(Box::<Loop>::default()).cast();
    0
}

unsafe extern "C" fn destroy(pointer: LoopPointer) {
    drop(Box::from_raw(pointer.cast::<Loop>()));
}

/// One turn, which may sleep only if `block`. If your loop has a run and a stop instead, or as
/// well, supply those.
unsafe extern "C" fn turn(pointer: LoopPointer, block: bool) -> c_int {
    match loop_at(pointer).turn(block) {
        Ok(()) => 1,
        Err(error) => -error.raw_os_error().unwrap_or(EIO),
    }
}

/// Keep your loop's timer in the handle, or a pointer to it. The delay is in nanoseconds.
unsafe extern "C" fn timer_start(pointer: LoopPointer, handle: Handle, delay: u64) -> c_int {
    let callback = move || contract::notify(handle, 0);
    let timer = loop_at(pointer).after(Duration::from_nanos(delay), callback);
    handle.cast::<Timer>().write(timer);
    0
}

/// Called only for a timer that is active.
unsafe extern "C" fn timer_cancel(pointer: LoopPointer, handle: Handle) -> c_int {
    loop_at(pointer).cancel_timer(*handle.cast());
    contract::STOPPED
}

/// Optional, but it lets loopcheck layer wake-ups and a thread pool on your loop.
unsafe extern "C" fn io_start(
    pointer: LoopPointer,
    handle: Handle,
    fd: c_int,
    events: c_uint,
) -> c_int {
    let wanted = EVENTS.iter().filter(|pair| events & pair.0 != 0);
    let callback = move |got: c_short| {
        let ready = EVENTS.iter().filter(|pair| got & pair.1 != 0);
        contract::notify(handle, ready.map(|pair| pair.0).sum());
    };
    let watcher = loop_at(pointer).watch(fd, wanted.map(|pair| pair.1).sum(), callback);
    handle.cast::<Watcher>().write(watcher);
    0
}

unsafe extern "C" fn io_stop(pointer: LoopPointer, handle: Handle) -> c_int {
    loop_at(pointer).cancel_watcher(*handle.cast());
    contract::STOPPED
}

static TABLE: Adapter = Adapter {
    name: concat!("tinypoll", "\0").as_ptr().cast(),
    version: Some(version),
    profile: contract::PROFILE_CORE,

    // Drop this if your watchers stay on until they are stopped. Add EXITS_WHEN_IDLE if your loop
    // knows when nothing is left.
    traits: contract::ONE_SHOT_IO,
    // How early a timer may be. A loop that counts in whole milliseconds needs 1_000_000 or more.
    timer_resolution: 0,

    create: Some(create),
    destroy: Some(destroy),
    turn: Some(turn),

    timer_size: size_of::<Timer>(),
    timer_start: Some(timer_start),
    timer_cancel: Some(timer_cancel),

    io_size: size_of::<Watcher>(),
    io_start: Some(io_start),
    io_stop: Some(io_stop),

    // If your delays count from a cached clock, supply `now` next, or timers will seem early.
    ..Adapter::EMPTY
};

#[no_mangle]
pub extern "C" fn loopcheck_adapter() -> &'static Adapter {
    &TABLE
}
