//! The work of an engine: another library, such as OpenBLAS or cuFFT, that reaches a device by itself.

use std::ops::Range;
use std::time::Duration;

use crate::Result;

/// One command for [`crate::Queue::run_engine`]. It may run many times, and makes no call of the runtime's.
pub trait EngineWork: Send + Sync {
    /// On a CPU, this many parts may run in any order and on any thread.
    fn parts(&self) -> u64;

    /// About how long one part takes there.
    fn time_per_part(&self) -> Duration;

    /// On a CPU it does these parts. On a GPU it submits all its work to `stream`, which is the driver's own handle.
    fn run(&self, parts: Range<u64>, stream: usize) -> Result<()>;
}
