//! HIP's semantics, over the traits of `rosehip-hal`.
//!
//! # Layers
//!
//! A module uses only those above it in this table, which `tests/layers.rs` checks.
//!
//! | Module | Job |
//! |---|---|
//! | `error` | HIP's status codes as results |
//! | `lock` | Locks, and the one order in which they are taken |
//! | `handle` | Tables from C handles to objects |
//! | `settings` | The environment |
//! | `sizes` | Limits that are the same on every device |
//! | `destructors` | The program's destructors, put off until no lock is held |
//! | `device` | Devices and their contexts |
//! | `heap` | Allocations, and the slabs that they are cut from |
//! | `stream` | Streams, their order and their output |
//! | `memory` | The program's memory, which waits for streams: pools, mappings and sharing |
//! | `transfer` | Copies and fills |
//! | `event` | Events |
//! | `code` | Code objects, kernels and launches |
//! | `texture` | Arrays, textures and surfaces |
//! | `graph` | Commands, which a stream runs or captures, and graphs of them |
//! | `reset` | What changes a whole context: its limits, and its end |
//!
//! # Ownership
//!
//! A [`Device`] lasts as long as the process and has at most one open [`Context`]. Streams, events, memory and
//! kernels hold an `Arc` to their context, which lets go of them when the device is reset. C handles are keys into
//! [`Handles`] tables. No global is ever dropped, so every call still works while the process exits.

#![deny(unsafe_code)]
#![allow(non_upper_case_globals)]

pub mod code;
mod destructors;
pub mod device;
mod error;
mod event;
pub mod graph;
mod handle;
mod heap;
pub mod lock;
pub mod memory;
mod reset;
pub mod settings;
mod sizes;
pub mod stream;
pub mod texture;
pub mod transfer;

pub use destructors::run_due_destructors;
pub use device::{Context, Device, Limits};
pub use error::{Result, ensure, report, valid};
pub use event::{EVENTS, Event};
pub use graph::{Command, Comparison, HostFunction, ValueWait};
pub use handle::{Handles, new_id};
pub use memory::ipc;
pub use rosehip_hal::fits;
