//! How a translated kernel is called.
//!
//! A launch builds one *argument block*: the user's arguments as [`Signature`] lays them out, then the
//! eight-byte address of each [`Hidden`] argument. Each [`Slot`] says what one driver argument takes from it.

use serde::{Deserialize, Serialize};

/// The name of the one kernel in every translation.
pub const ENTRY_POINT: &str = "rosehip_kernel";

/// One of the user's kernel parameters, and its place in the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
    pub kind: ParameterKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    Scalar,
    Pointer,
    /// A struct or vector passed by value. It may hold pointers.
    Aggregate,
}

/// A kernel's parameters at their natural alignment, which is also the layout of a module launch's buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// Where the last parameter ends.
    pub size: u32,
    /// The most threads that a block may have, if the kernel has `__launch_bounds__`.
    pub launch_bound: Option<u32>,
}

/// Device memory that the runtime owns and a kernel reaches by address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hidden {
    /// The module's variables: see [`crate::Module::data`].
    Variables,
    /// Where `printf` and faults go: see [`crate::log`].
    Log,
    /// The device's heap for `malloc`: zeroed, except that its first `u64` is its size in bytes.
    Heap,
    /// [`COUNTERS_SIZE`] bytes, zeroed once, that launches running at the same time do not share.
    /// They hold the grid barrier.
    Counters,
    /// The time, on a device that has no clock: see [`crate::clock`].
    Clock,
    /// A copy of the user's arguments, where they do not fit in [`crate::Specialization::argument_space`].
    Arguments,
    /// No memory: in place of an address, the size of the launch's dynamic shared memory.
    DynamicSharedBytes,
}

/// The size of the [`Hidden::Counters`] block.
pub const COUNTERS_SIZE: usize = 64;

/// One argument of the kernel that the driver sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// These bytes of the argument block, by value.
    Value { offset: u32, size: u32 },
    /// The address at this offset of the argument block, as a pointer.
    Pointer { offset: u32 },
    /// Local memory of the launch's dynamic shared size, but at least one byte.
    DynamicShared,
    /// The launch's block size, as a `u16` for each axis and one of zero: see [`Interface::flat_block`].
    BlockSize,
    /// Local memory for emulated warps: [`scratch_size`] bytes.
    Scratch { bytes_per_thread: u32 },
}

/// [`Slot::Scratch`] has room for a multiple of this many threads.
pub const SCRATCH_THREADS: u32 = 64;

/// The size of a [`Slot::Scratch`] argument for a block of `threads`.
pub fn scratch_size(bytes_per_thread: u32, threads: u32) -> usize {
    bytes_per_thread as usize * threads.next_multiple_of(SCRATCH_THREADS) as usize
}

/// PTX can declare only 48 KiB of shared memory. A kernel with more has it all at the start of its dynamic shared
/// memory, to which a launch adds this many bytes.
pub fn undeclared_shared(static_shared: u32) -> u32 {
    if static_shared > 48 << 10 { static_shared.next_multiple_of(16) } else { 0 }
}

/// The most that any [`Slot::Scratch`] takes for each thread. Devices keep it out of the limit they report.
pub const MAX_SCRATCH_PER_THREAD: u32 = 20;

/// Everything that a launch needs to know about a translated kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    pub signature: Signature,
    /// Each hidden argument that the kernel uses, with its offset in the argument block.
    pub hidden: Vec<(Hidden, u32)>,
    /// The size of the whole argument block. Bytes that belong to no argument are zero.
    pub argument_bytes: u32,
    /// The driver's arguments, in order.
    pub slots: Vec<Slot>,
    /// Bytes of `__shared__` variables of fixed size.
    pub static_shared: u32,
    /// Bytes of each thread's private arrays and call stack.
    pub private_size: u32,
    /// The kernel may reach memory through an address that is not a [`Slot::Pointer`].
    pub indirect_access: bool,
    /// The kernel itself waits for the one before it in its queue, so a driver may start it while that one ends.
    pub awaits_predecessor: bool,
    pub opportunities: Opportunities,
    /// Each block does the work of this many along x, so the launch takes that many times fewer, rounded up.
    pub blocks_in_one: Option<u32>,
    /// The driver is to run each block as one row of threads.
    pub flat_block: bool,
    /// It has costly sync points, which a translation for one block size can often prove needless.
    pub gains_from_block_size: bool,
    /// It was translated with [`crate::Specialization::checks`].
    pub checks: Option<Box<crate::check::Checks>>,
}

impl Interface {
    /// The bytes for each thread of its [`Slot::Scratch`], if it has one.
    pub fn scratch_per_thread(&self) -> Option<u32> {
        self.slots.iter().find_map(|slot| match *slot {
            Slot::Scratch { bytes_per_thread } => Some(bytes_per_thread),
            _ => None,
        })
    }

    /// The work-group size for a block.
    pub fn driver_block(&self, block: [u32; 3]) -> [u32; 3] {
        if self.flat_block { [block.iter().product(), 1, 1] } else { block }
    }
}

/// The parameters about which a [`crate::Specialization`] can usefully say something, by index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opportunities {
    /// For PTX, floats too, as their bits.
    pub integers: Vec<u32>,
    /// The pointers through which the kernel reaches memory.
    pub pointers: Vec<PointerUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PointerUse {
    pub index: u32,
    pub written: bool,
    /// It is `restrict` if its memory is no device variable, and is apart from that of each other pointer
    /// parameter where either of the two is written.
    pub may_restrict: bool,
}

/// A kernel as a driver takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    SpirV(Vec<u32>),
    /// To be built as the [`crate::Language`] that it was written for.
    OpenClC(String),
    /// Its one parameter is the whole argument block. A launch adds [`undeclared_shared`] and [`Slot::Scratch`] to its
    /// dynamic shared memory.
    Ptx(String),
    /// LLVM IR for our CPU device: see [`crate::cpu`]. It is empty unless the block size is known.
    Llvm(String),
}

impl Code {
    /// The usual ending of a file that holds it.
    pub fn extension(&self) -> &'static str {
        match self {
            Self::SpirV(_) => "spv",
            Self::OpenClC(_) => "cl",
            Self::Ptx(_) => "ptx",
            Self::Llvm(_) => "ll",
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::SpirV(words) => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            Self::OpenClC(text) | Self::Ptx(text) | Self::Llvm(text) => text.clone().into_bytes(),
        }
    }
}

/// One kernel, lowered for one [`crate::Target`].
#[derive(Clone, Debug)]
pub struct Translation {
    pub code: Code,
    pub interface: Interface,
}
