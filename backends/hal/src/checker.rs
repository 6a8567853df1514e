//! What the runtime tells the checker behind `rosehip check`, beyond the commands that its device gets.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::OnceLock;

/// The environment variable that puts a process under the checker. It names the file for reports.
pub const VARIABLE: &str = "ROSEHIP_CHECK";

static CHECKER: OnceLock<&dyn Checker> = OnceLock::new();

/// Who gives an allocation back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    /// The program uses it, but leaks nothing by keeping it.
    Lender,
    Runtime,
}

/// While there is one, each allocation is a [`crate::Memory`] of its own and of its exact size, which is never reused.
/// Each method is called on the thread of the program's call.
pub trait Checker: Sync {
    fn allocated(&self, address: u64, owner: Owner);

    /// The allocation holds these variables, with these symbols, and kernels may touch nothing else of it.
    fn holds_variables(&self, address: u64, variables: Vec<(Range<u64>, String)>);

    /// Only the commands that were submitted before may still use it.
    fn freed(&self, address: u64);

    /// The program has tried to free what is no live allocation.
    fn cannot_free(&self, address: u64);

    /// Whether a copy or fill may be given these bytes. If not, that has been reported.
    fn allows_transfer(&self, address: u64, size: u64) -> bool;

    /// The runtime has made a stream, which may be the null stream.
    fn stream_created(&self);

    /// A stream is to wait for a value in memory, which orders it after whatever writes that.
    fn stream_polls(&self);

    fn call_failed(&self, name: &str, error: &dyn Debug);

    /// The thread has asked for its last error, or for the words for one.
    fn error_noticed(&self);
}

pub fn install(checker: &'static dyn Checker) {
    CHECKER.get_or_init(|| checker);
}

/// The checker, once the process has started its device.
#[inline]
pub fn installed() -> Option<&'static dyn Checker> {
    CHECKER.get().copied()
}
