// SPDX-License-Identifier: MIT
//! The table of `<loopcheck/adapter.h>`, which says what each member must do. A table states its
//! own size, so this one may end before the header's does. To use a later member, append all up to
//! that one, in the header's order.
//! It needs Rust 1.75 or later.
#![allow(dead_code)]

use std::os::raw::{c_char, c_int, c_uint, c_void};

pub const CONTRACT: u32 = 1;

pub const PROFILE_CORE: c_uint = 0;
pub const PROFILE_NODE: c_uint = 1;

pub const EXITS_WHEN_IDLE: c_uint = 1;
pub const MANY_LOOPS: c_uint = 2;
pub const ONE_SHOT_IO: c_uint = 4;

pub const READABLE: c_uint = 1;
pub const WRITABLE: c_uint = 2;
pub const HANGUP: c_uint = 4;
pub const ERROR: c_uint = 8;
pub const WORK: c_uint = 16;
pub const CANCELLED: c_uint = 32;

pub const STOPPED: c_int = 0;
pub const TOO_LATE: c_int = 1;
pub const LATER: c_int = 2;

/// What `create` gave.
pub type LoopPointer = *mut c_void;
/// As many zeroed bytes as the table asks for. They are loopcheck's, and are never dropped.
pub type Handle = *mut c_void;

type HandleCall = Option<unsafe extern "C" fn(LoopPointer, Handle) -> c_int>;
type TimerCall = Option<unsafe extern "C" fn(LoopPointer, Handle, u64) -> c_int>;
type LoopCall = Option<unsafe extern "C" fn(LoopPointer)>;

#[repr(C)]
struct Header {
    notify: unsafe extern "C" fn(Handle, c_uint),
    scratch: u64,
}

/// Tells loopcheck that the library has called back.
///
/// # Safety
/// `handle` must be a pointer that loopcheck passed to a start function.
pub unsafe fn notify(handle: Handle, events: c_uint) {
    ((*handle.cast::<Header>().sub(1)).notify)(handle, events);
}

#[repr(C)]
pub struct Source {
    pub size: usize,
    pub start: HandleCall,
    pub stop: HandleCall,
}

#[repr(C)]
pub struct Note {
    pub topic: *const c_char,
    pub text: *const c_char,
}

#[repr(C)]
pub struct Adapter {
    pub contract: u32,
    pub size: u32,
    pub name: *const c_char,
    pub version: Option<extern "C" fn() -> *const c_char>,
    pub create: Option<unsafe extern "C" fn(*mut LoopPointer, c_uint) -> c_int>,
    pub destroy: LoopCall,
    pub timer_size: usize,
    pub timer_start: TimerCall,
    pub timer_cancel: HandleCall,
    pub turn: Option<unsafe extern "C" fn(LoopPointer, bool) -> c_int>,
    pub run: Option<unsafe extern "C" fn(LoopPointer) -> c_int>,
    pub stop: LoopCall,

    pub profile: c_uint,
    pub traits: c_uint,
    pub notes: *const Note,
    pub library_symbol: Option<unsafe extern "C" fn()>,
    pub timer_resolution: u64,
    pub min_delay: u64,
    pub max_timers: usize,

    pub now: Option<unsafe extern "C" fn(LoopPointer) -> u64>,
    pub update_time: LoopCall,
    pub interval_start: TimerCall,
    pub timer_restart: TimerCall,

    pub io_size: usize,
    pub io_start: Option<unsafe extern "C" fn(LoopPointer, Handle, c_int, c_uint) -> c_int>,
    pub io_stop: HandleCall,

    pub set_ref: Option<unsafe extern "C" fn(LoopPointer, Handle, c_uint, bool)>,

    pub wake: Source,
    pub wake_send: Option<unsafe extern "C" fn(LoopPointer, Handle)>,
    pub job_size: usize,
    pub job_queue: HandleCall,
    pub slow_job_queue: HandleCall,
    pub job_cancel: HandleCall,
    pub pool_configure: Option<unsafe extern "C" fn(c_uint)>,

    pub tick: Source,
    pub microtask: Source,
    pub checkpoint: LoopCall,
    pub pending: Source,
    pub immediate: Source,
    pub close: Source,

    pub idle: Source,
    pub prepare: Source,
    pub check: Source,
    pub before_exit: Source,
}

impl Adapter {
    /// A table that supplies nothing.
    pub const EMPTY: Adapter = Adapter {
        contract: CONTRACT,
        size: std::mem::size_of::<Adapter>() as u32,
        // SAFETY: zero is a valid value of every member.
        ..unsafe { std::mem::zeroed() }
    };
}

// SAFETY: a table points only to constants.
unsafe impl Sync for Adapter {}
