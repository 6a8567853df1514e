//! What the runtime asks of a driver. A back end implements these traits with driver calls and no HIP semantics.
//!
//! # Contract
//!
//! - Every object keeps its parents alive (memory, queue, marker, kernel → [`Context`] → [`Device`] → driver), so
//!   they may be dropped in any order, on any thread.
//! - Every method may be called from several threads at once, and from a small stack.
//! - A [`Queue`] runs its commands in order, and its methods return before the command has run. **The caller keeps
//!   the memory, host ranges and kernel of a command alive until it has completed.** Dropping does not wait.
//! - A command takes only memory, kernels and markers of its own [`Context`], but see
//!   [`Context::copies_with`].
//! - The caller validates sizes and shapes against [`DeviceInfo`]. A back end still refuses a range outside its memory.

pub mod checker;
mod command;
mod engine;
mod error;
mod host;
mod info;
pub mod support;
mod virtual_memory;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rosehip_ir::{Code, Interface};

pub use command::{Command, Extent, Launch, Node, Pitch, Place, Run, Strided};
pub use engine::EngineWork;
pub use error::{Error, Fault, Result};
pub use host::{HostPointer, HostRange};
pub use info::{Capabilities, DeviceInfo, DeviceKind, Hardware, KernelInfo, Limits, PciAddress};
pub use virtual_memory::{Physical, Protection, Reservation, VirtualMemory};

/// A device that a driver lists: ready for use, or not and why.
pub type Offer = Result<Arc<dyn Device>, Rejection>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub device: String,
    pub reason: String,
}

/// The alignment of every [`Context::allocate`]d address.
pub const ALIGNMENT: usize = 256;

/// One piece of hardware as one driver offers it. It holds no device resources.
pub trait Device: Any + Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// Makes a new context. The driver gets everything back once it and all its children are dropped.
    fn open(self: Arc<Self>) -> Result<Arc<dyn Context>>;

    /// The slow part of [`Context::build`], where it can be done apart: with no open context, on several threads at
    /// once, and without waiting for kernels or holding up launches. Returns the bytes of a [`Source::Binary`].
    fn compile(&self, _code: &Code, _interface: &Interface) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }

    /// Its kernels can reach the memory of `peer`, after [`Context::enable_peer`].
    fn can_access(&self, _peer: &dyn Device) -> bool {
        false
    }

    /// The range of this device's own memory that holds `address`, even if another library has allocated it.
    fn allocation_at(&self, _address: u64) -> Option<Range<u64>> {
        None
    }
}

/// An open context on one [`Device`].
pub trait Context: Any + Send + Sync {
    /// Calls the driver each time, so callers pool. The contents are undefined.
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Arc<dyn Memory>>;

    /// Lets kernels reach the host's own memory at its own address. It fails as unsupported without
    /// [`Capabilities::register_host_memory`] or [`Capabilities::pins_host_memory`], and may do so with the latter.
    fn register(&self, range: HostRange<'static>) -> Result<Arc<dyn Memory>>;

    /// Maps a part of what another process has [`Memory::export`]ed. Needs [`Capabilities::exports_memory`].
    fn import(&self, _shared: &SharedMemory, _offset: usize, _size: usize) -> Result<Arc<dyn Memory>> {
        Err(Error::Unsupported("another process's memory"))
    }

    /// Names device memory that someone else frees: a [`Device::allocation_at`], or a [`Reservation`]'s mappings.
    fn borrow(&self, _range: Range<u64>) -> Result<Arc<dyn Memory>> {
        Err(Error::Unsupported("another library's memory"))
    }

    /// It is there with [`Capabilities::virtual_memory`].
    fn virtual_memory(&self) -> Option<&dyn VirtualMemory> {
        None
    }

    /// What the driver and other processes left of the device's memory when this was opened, if the driver tells.
    fn free_memory_at_start(&self) -> Option<u64> {
        None
    }

    /// Its queues' copies take the memory of `other` too.
    fn copies_with(&self, _other: &dyn Context) -> bool {
        false
    }

    /// Lets kernels reach the memory of `peer`, for good, where [`Device::can_access`] says that they can.
    fn enable_peer(&self, _peer: &dyn Context) -> Result<()> {
        Ok(())
    }

    fn create_queue(&self, priority: Priority) -> Result<Box<dyn Queue>>;

    /// Builds the one kernel of a translation for [`DeviceInfo::target`].
    fn build(&self, source: Source<'_>, interface: &Interface) -> Result<Arc<dyn Kernel>>;

    /// Prepares a graph for [`Queue::replay`]. Needs [`Capabilities::records_launches`].
    fn record(&self, _nodes: &[Node<'_>]) -> Result<Box<dyn Recording>> {
        Err(Error::Unsupported("recorded graphs"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// For kernels and copies. The host can touch it only with [`Capabilities::host_accessible_device_memory`].
    Device,
    /// Pinned host memory that kernels reach at the same address.
    Host,
    /// Memory at one address for the host and kernels, which the driver may move between them.
    Managed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Priority {
    High,
    #[default]
    Normal,
    Low,
}

/// What a kernel is built from.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    Code(&'a Code),
    /// An intact [`Kernel::binary`] or [`Device::compile`] of a device of the same [`DeviceInfo::compiler_id`].
    Binary(&'a [u8]),
}

/// One allocation of the driver's, freed on drop.
pub trait Memory: Any + Send + Sync {
    /// Where kernels find it. It is also the host's address wherever [`Self::host`] is `Some`.
    fn address(&self) -> u64;

    fn size(&self) -> usize;

    /// The bytes, where the host can touch them: see [`Capabilities::concurrent_host_access`] for when.
    fn host(&self) -> Option<HostRange<'_>>;

    /// Gives or withdraws advice on some of its bytes. Only memory that migrates heeds it.
    fn advise(&self, _offset: usize, _size: usize, _advice: Advice<'_>, _holds: bool) -> Result<()> {
        Ok(())
    }

    /// Lets other processes [`Context::import`] it. Needs [`Capabilities::exports_memory`].
    fn export(&self) -> Result<SharedMemory> {
        Err(Error::Unsupported("sharing memory with another process"))
    }
}

/// The driver's name for an allocation, which holds in every process.
pub type SharedMemory = [u8; 64];

/// How managed memory will be used. Where a device is `None`, the host is meant.
#[derive(Clone, Copy)]
pub enum Advice<'a> {
    ReadMostly,
    PreferredLocation(Option<&'a dyn Device>),
    AccessedBy(Option<&'a dyn Device>),
}

pub trait Kernel: Any + Send + Sync {
    fn info(&self) -> KernelInfo;

    /// The registers of each thread, if the driver tells.
    fn registers(&self) -> Option<u32> {
        None
    }

    /// How many blocks of this size are sure to run at the same time on one compute unit, if the driver tells.
    fn resident_blocks(&self, _threads: u32, _dynamic_shared: u32) -> Option<u32> {
        None
    }

    /// Tells the host's profilers what it is called, where its code runs in this process.
    fn label(&self, _name: &str) {}

    /// The driver's own form of the kernel, for the disk cache. `None` where loading one would save no time.
    fn binary(&self) -> Result<Option<Vec<u8>>>;
}

/// An in-order command queue. Commands start without further prompting.
pub trait Queue: Any + Send + Sync {
    /// In a steady state this allocates nothing, makes no event and sets only the arguments that changed.
    /// The kernel may reach all live memory of the device.
    fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    /// Launches a grid of at most [`Limits::concurrent_blocks`] so that all its blocks run at the same time.
    fn launch_together(&self, launch: &Launch<'_>) -> Result<()> {
        self.launch(launch)
    }

    /// Runs a whole graph as one command. The caller orders the replays of one recording after one another.
    fn replay(&self, _recording: &mut dyn Recording) -> Result<()> {
        Err(Error::Unsupported("recorded graphs"))
    }

    /// Gives another library its turn. Needs [`Capabilities::runs_engines`].
    fn run_engine(&self, _work: Arc<dyn EngineWork>) -> Result<()> {
        Err(Error::Unsupported("another library's work"))
    }

    /// Copies between ranges that do not overlap.
    fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        self.copy_strided(Strided::row(to, size), Strided::row(from, size), Extent::row(size))
    }

    /// Copies between boxes that share no byte.
    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()>;

    /// Repeats a pattern of 1, 2, 4, 8 or 16 bytes, whose length divides `size`, at any alignment.
    fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        self.fill_strided(Strided::row(to, size), pattern, Extent::row(size))
    }

    /// Fills each row of a box as [`Self::fill`] does.
    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()>;

    /// Moves managed memory to a device, or to the host, ahead of its use. Other memory stays where it is.
    fn prefetch(&self, _place: Place<'_>, _size: usize, _to: Option<&dyn Device>) -> Result<()> {
        Ok(())
    }

    /// A marker that completes with all earlier commands. Only a `timed` one has a [`Marker::timestamp`].
    fn marker(&self, timed: bool) -> Result<Arc<dyn Marker>>;

    /// Holds later commands until `marker`, of any queue of this device, has completed.
    fn wait_for(&self, marker: &dyn Marker) -> Result<()>;

    /// Holds later commands until the gate is dropped. For a host function: take a marker, then a gate; another
    /// thread waits for the marker, runs the function and drops the gate.
    fn gate(&self) -> Result<Box<dyn Gate>>;

    /// Waits for all earlier commands. Other threads may go on submitting meanwhile.
    fn finish(&self) -> Result<()>;

    /// Copies `bytes` to the device and waits for the queue.
    fn write(&self, to: Place<'_>, bytes: &[u8]) -> Result<()> {
        // SAFETY: a copy only reads its source, and `finish` returns once it has ended or failed.
        let from = unsafe { HostRange::new(bytes.as_ptr().cast_mut(), bytes.len()) };
        self.copy(to, Place::Host(from), bytes.len())?;
        self.finish()
    }

    /// Copies from the device into `bytes` and waits for the queue.
    fn read(&self, bytes: &mut [u8], from: Place<'_>) -> Result<()> {
        let size = bytes.len();
        self.copy(Place::Host(bytes.into()), from, size)?;
        self.finish()
    }
}

/// A graph in the driver's own form. It may be updated or dropped while replays of it are queued. The caller keeps its
/// nodes' kernels and memory alive for as long as it replays it.
pub trait Recording: Any + Send {
    /// Gives a node another command of the same kind, for later replays. After an error it may only be dropped.
    fn update(&mut self, _index: usize, _command: &Command<'_>) -> Result<()> {
        Err(Error::Unsupported("changes to a recorded graph"))
    }
}

/// A point in a [`Queue`]. It may be dropped while pending, and may outlive its queue.
pub trait Marker: Any + Send + Sync {
    /// Never blocks. After `true`, the host sees all that the earlier commands wrote.
    fn is_complete(&self) -> Result<bool>;

    fn wait(&self) -> Result<()>;

    /// When a timed marker completed, in nanoseconds on one clock for the whole [`Context`].
    fn timestamp(&self) -> Result<u64>;
}

/// Holds a [`Queue`] until dropped.
pub trait Gate: Send + Sync {}

/// The `size` units from `offset` lie among the first `whole`, with no overflow on the way.
pub fn fits(offset: usize, size: usize, whole: usize) -> bool {
    offset.checked_add(size).is_some_and(|end| end <= whole)
}
