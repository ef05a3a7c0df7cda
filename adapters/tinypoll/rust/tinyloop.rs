// SPDX-License-Identifier: MIT
//! A whole event loop on poll(2): one-shot timers, and one-shot watchers of descriptors.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::os::raw::{c_int, c_short, c_ulong};
use std::time::{Duration, Instant};

pub const POLLIN: c_short = 1;
pub const POLLOUT: c_short = 4;
pub const POLLERR: c_short = 8;
pub const POLLHUP: c_short = 16;

#[repr(C)]
#[derive(Clone, Copy)]
struct PollFd {
    fd: c_int,
    events: c_short,
    revents: c_short,
}

extern "C" {
    fn poll(fds: *mut PollFd, count: c_ulong, timeout: c_int) -> c_int;
}

/// A timer is its deadline and its number, so equal deadlines keep their order.
pub type Timer = (Instant, u64);
pub type Watcher = u64;

struct Watch {
    descriptor: PollFd,
    callback: Box<dyn FnOnce(c_short)>,
}

/// Callbacks call back into the loop, so every method takes `&self`, and no borrow lasts across a
/// callback.
#[derive(Default)]
pub struct Loop {
    timers: RefCell<BTreeMap<Timer, Box<dyn FnOnce()>>>,
    watchers: RefCell<BTreeMap<Watcher, Watch>>,
    count: Cell<u64>,
}

impl Loop {
    fn next_number(&self) -> u64 {
        self.count.replace(self.count.get() + 1)
    }

    pub fn after(&self, delay: Duration, callback: impl FnOnce() + 'static) -> Timer {
        let timer = (Instant::now() + delay, self.next_number());
        self.timers.borrow_mut().insert(timer, Box::new(callback));
        timer
    }

    /// The callback gets poll's `revents`.
    pub fn watch(
        &self,
        fd: c_int,
        events: c_short,
        callback: impl FnOnce(c_short) + 'static,
    ) -> Watcher {
        let watcher = self.next_number();
        let watch = Watch {
            descriptor: PollFd {
                fd,
                events,
                revents: 0,
            },
            callback: Box::new(callback),
        };
        self.watchers.borrow_mut().insert(watcher, watch);
        watcher
    }

    pub fn cancel_timer(&self, timer: Timer) {
        self.timers.borrow_mut().remove(&timer);
    }

    pub fn cancel_watcher(&self, watcher: Watcher) {
        self.watchers.borrow_mut().remove(&watcher);
    }

    fn timeout_ms(&self) -> c_int {
        self.timers
            .borrow()
            .keys()
            .next()
            .map_or(-1, |(deadline, _)| {
                let left = deadline.saturating_duration_since(Instant::now());
                let rounded_up = (left + Duration::from_nanos(999_999)).as_millis();
                c_int::try_from(rounded_up).unwrap_or(c_int::MAX)
            })
    }

    fn take_due_timer(&self, now: Instant) -> Option<Box<dyn FnOnce()>> {
        let mut timers = self.timers.borrow_mut();
        let first = *timers.keys().next().filter(|timer| timer.0 < now)?;
        timers.remove(&first)
    }

    /// Polls once, and runs what was ready then.
    pub fn turn(&self, block: bool) -> io::Result<()> {
        let (polled, mut fds): (Vec<Watcher>, Vec<PollFd>) = self
            .watchers
            .borrow()
            .iter()
            .map(|(number, watch)| (*number, watch.descriptor))
            .unzip();
        let timeout = if block { self.timeout_ms() } else { 0 };
        // SAFETY: the pointer and the count describe `fds`.
        if unsafe { poll(fds.as_mut_ptr(), fds.len() as c_ulong, timeout) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }

        let now = Instant::now();
        for (watcher, fd) in polled.iter().zip(fds).filter(|(_, fd)| fd.revents != 0) {
            let watch = self.watchers.borrow_mut().remove(watcher);
            if let Some(watch) = watch {
                (watch.callback)(fd.revents);
            }
        }
        while let Some(callback) = self.take_due_timer(now) {
            callback();
        }
        Ok(())
    }
}
