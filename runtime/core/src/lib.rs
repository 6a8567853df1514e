//! HIP's semantics, over the traits of `rosehip-hal`.
//!
//! # Ownership
//!
//! A [`Device`] lasts as long as the process and has at most one open [`Context`]. Streams, events, memory and
//! kernels hold an `Arc` to their context, which lets go of them when the device is reset. C handles are keys into
//! [`Handles`] tables. No global is ever dropped, so every call still works while the process exits.
//!
//! # Locks
//!
//! Each object has its own. Where two are held, they are taken in this order: a graph's launch order, a stream's
//! submission state, its capture, a graph, the context's list of streams, a stream's pending list, a pool, the heap,
//! a slab. None but the first is held while waiting for a stream, and none while running the user's code.

#![deny(unsafe_code)]
#![allow(non_upper_case_globals)]

pub mod code;
mod command;
mod context;
pub mod device;
mod event;
pub mod graph;
mod handle;
pub mod ipc;
mod log;
pub mod memory;
mod printf;
mod properties;
pub mod settings;
pub mod stream;
pub mod texture;
pub mod transfer;

pub use command::{Command, Comparison, HostFunction, ValueWait};
pub use context::{Context, Limits};
pub use device::Device;
pub use event::{EVENTS, Event};
pub use handle::{Handles, new_id};
pub use rosehip_hal::fits;

use rosehip_abi::{hipError_t, hipErrorInvalidValue};

pub type Result<T = (), E = hipError_t> = std::result::Result<T, E>;

/// Fails with `error` unless `condition` holds.
pub fn ensure(condition: bool, error: hipError_t) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Fails with `hipErrorInvalidValue` unless `condition` holds.
pub fn valid(condition: bool) -> Result {
    ensure(condition, hipErrorInvalidValue)
}

/// Tells the user on standard error what an error code cannot.
pub fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    let _nowhere_to_say = std::io::stderr().write_all(format!("rosehip: {message}\n").as_bytes());
}
