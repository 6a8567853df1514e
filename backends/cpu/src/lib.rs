//! The host's processor as a device. `docs/cpu.md` describes it.
//!
//! LLVM builds each kernel in child processes (`llvm`), and `image` links the result into this one. A `queue` hands
//! its commands to a `sequence`, which runs them in order on the threads of the one `pool`. A command that is worth
//! sharing among threads becomes a `job`.

mod context;
mod debugging;
mod device;
mod image;
mod imports;
mod job;
mod kernel;
mod llvm;
mod pool;
mod processor;
mod queue;
mod sequence;
mod work;

pub use device::{count, offers};
pub use queue::call_in_turn;
