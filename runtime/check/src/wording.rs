//! The words in which findings name memory, and say what was wrong with an address.

use std::ops::Range;

use rosehip_hal::MemoryKind;
use rosehip_hal::checker::Owner;
use rosehip_ir::check::Local;

use crate::allocations::{self, Array};
use crate::report::{Finding, Kind, Step};

/// An address below this is a null pointer with an offset.
const NULL_RANGE: u64 = 1 << 20;

/// An array, as a finding tells of it.
pub struct Described {
    pub range: Range<u64>,
    pub name: String,
    /// Where it was allocated and freed.
    pub steps: Vec<Step>,
    pub is_freed: bool,
}

pub fn bytes(count: u64) -> String {
    format!("{count} {}", if count == 1 { "byte" } else { "bytes" })
}

/// `what`, with the variable's name as the source has it where it is declared.
fn named(what: &str, symbol: &str, size: u64) -> String {
    let whole = rosehip_trace::demangled(symbol.split('.').next().unwrap_or_default());
    match whole.rsplit("::").next().filter(|name| !name.is_empty()) {
        Some(name) => format!("the {what} `{name}` of {}", bytes(size)),
        None => format!("a {what} of {}", bytes(size)),
    }
}

impl Described {
    /// `is_freed`: that happened before the access.
    pub fn of_array(Array { allocation, range, symbol }: Array, is_freed: bool) -> Self {
        let size = range.end - range.start;
        let name = match (&symbol, allocation.kind) {
            (Some(symbol), _) => named("variable", symbol, size),
            (_, MemoryKind::Device) => format!("a device allocation of {}", bytes(size)),
            (_, MemoryKind::Managed) => format!("a managed allocation of {}", bytes(size)),
            (_, MemoryKind::Host) => format!("pinned host memory of {}", bytes(size)),
        };
        let freed = allocation.freed.get().filter(|_| is_freed).map(|freed| freed.1.step("freed"));
        let made = allocation.made.get().filter(|made| made.0 != Owner::Runtime);
        let steps = freed.into_iter().chain(made.map(|made| made.1.step("allocated"))).collect();
        Self { range, name, steps, is_freed }
    }

    pub fn of_local(local: &Local, range: Range<u64>) -> Self {
        let size = range.end - range.start;
        let name = match local {
            Local::Shared { symbol, .. } => named("shared variable", symbol, size),
            Local::DynamicShared => format!("the dynamic shared memory of {}", bytes(size)),
            Local::Private { .. } => format!("a local variable of {}", bytes(size)),
            Local::Parameter { .. } => format!("a parameter of {}", bytes(size)),
        };
        Self { range, name, steps: Vec::new(), is_freed: false }
    }

    /// The allocation at or near an address that the host uses now.
    pub fn for_host(address: u64) -> Option<Self> {
        let allocation = allocations::near(address)?;
        let whole = Array { range: allocation.range.clone(), symbol: None, allocation: allocation.clone() };
        Some(Self::of_array(whole, allocation.freed.get().is_some()))
    }

    /// Such as "offset 16 of a device allocation of 64 bytes".
    pub fn place(&self, address: u64) -> String {
        format!("offset {} of {}", address.wrapping_sub(self.range.start) as i64, self.name)
    }

    /// A finding about it, which tells of its life after the other steps.
    pub fn finding(self, kind: Kind, message: String, steps: impl IntoIterator<Item = Step>) -> Finding {
        Finding::new(kind, message, steps.into_iter().chain(self.steps))
    }

    /// For an access that is not inside it, or comes too late. `what` is such as "a read of 4 bytes".
    pub fn bad_access(self, what: &str, address: u64, step: Step) -> Finding {
        let (kind, fault) = match address < self.range.start {
            _ if self.is_freed => (Kind::UseAfterFree, "uses freed memory"),
            true => (Kind::OutOfBounds, "is before the start of its array"),
            false => (Kind::OutOfBounds, "goes past the end of its array"),
        };
        let message = format!("{what} {fault}, at {}", self.place(address));
        self.finding(kind, message, [step])
    }
}

/// For a kernel's access to an address near which there is no array.
pub fn stray_access(what: &str, is_from_null: bool, address: u64, step: Step) -> Finding {
    let page = address - address % rosehip_host::os::page_size() as u64;
    // SAFETY: it changes nothing, and fails where nothing is mapped.
    let is_mapped = unsafe { libc::msync(page as *mut _, 1, libc::MS_ASYNC) } == 0;
    let (kind, fault) = match address {
        _ if is_from_null || address < NULL_RANGE => (Kind::NullPointer, "goes through a null pointer"),
        _ if is_mapped => (Kind::HostMemory, "is in the host's own memory, which a GPU cannot reach"),
        _ => (Kind::WildPointer, "is outside all memory"),
    };
    Finding::new(kind, format!("{what} {fault}, at address {address:#x}"), [step])
}

/// A race between two accesses at `place`. Each is a write if its flag is set.
pub fn race(writes: [bool; 2], place: &str, why: &str) -> String {
    let sides = match writes {
        [true, true] => "two writes race",
        [true, false] => "a write races with a read",
        [false, _] => "a read races with a write",
    };
    format!("{sides} at {place}: {why}")
}

pub const UNORDERED_STREAMS: &str = "they are in different streams, and no event or wait orders them";

pub fn action(is_write: bool) -> &'static str {
    if is_write { "written" } else { "read" }
}
