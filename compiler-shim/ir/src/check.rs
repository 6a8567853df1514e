//! How a kernel that is built for `rosehip check` calls the checker.
//!
//! Such a kernel touches none of the program's memory itself. For each access and each sync point, a warp fills an
//! [`Exchange`] and calls a [`Callout`] with the number of the [`Site`].

use std::ffi::c_void;

use serde::{Deserialize, Serialize};

use crate::ir::AtomicOp;

/// What a program may assume of a warp's lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LaneOrder {
    /// As under HIP: each statement ends in all lanes before the next starts.
    #[default]
    Lockstep,
    /// As under CUDA: lanes are in order only at barriers and `_sync` operations.
    Independent,
}

/// Each mask has a bit for each lane. `follows`: its address is where the access of the lane before it ends.
/// `repeats`: it has that lane's address.
pub type Callout =
    unsafe extern "C" fn(&mut Exchange, site: u32, warp: u32, active: u64, follows: u64, repeats: u64);

/// What follows the argument block, at the next multiple of eight bytes.
#[repr(C)]
pub struct Trailer {
    pub callout: Callout,
    pub launch: *const c_void,
}

/// The site of [`Event::Start`].
pub const START: u32 = 0;

/// The most bytes that a lane moves in one access.
pub const WIDEST: usize = 16;

/// It lies on the stack of the thread that runs the block. Each array is by lane.
#[repr(C, align(64))]
pub struct Exchange {
    pub addresses: [u64; 64],
    /// One lane's values follow another's with no gap.
    pub operands: [u8; 64 * WIDEST],
    pub results: [u8; 64 * WIDEST],
    /// A *taint* other than 0 marks a value that was made from an undefined one, and tells the checker which.
    pub address_taints: [u8; 64],
    pub operand_taints: [u8; 64],
    pub result_taints: [u8; 64],
    /// Set for [`Event::Start`].
    pub launch: *const c_void,
    /// The checker's own, which lasts from one call to the next.
    pub state: *mut c_void,
}

/// All that the checker knows of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    pub lanes: u32,
    pub lane_order: LaneOrder,
    pub sites: Vec<Site>,
    /// The file and line of each of the sites. The first is for those that have none.
    pub lines: Vec<(String, u32)>,
    pub locals: Vec<Local>,
    /// It may wait for something that another kernel or the host does.
    pub polls: bool,
    /// Its threads may rightly wait at different barriers.
    pub has_unaligned_barriers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub event: Event,
    /// An index into [`Checks::lines`].
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// A warp starts. The operands are its block's x, y, z and a zero.
    Start,
    Access(Access),
    Fence {
        reaches_other_blocks: bool,
    },
    BarrierEntry,
    BarrierExit,
    /// Code follows that comes after a barrier for some threads, and that others may reach without it.
    Rejoin,
    /// Around a `_sync` operation. The addresses are its masks.
    SyncEntry,
    SyncExit,
    /// A shuffle in a warp that has some lanes off. The addresses are the lanes that it reads.
    PartialShuffle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub action: Action,
    /// A power of two, up to [`WIDEST`].
    pub size: u8,
    pub align: u8,
    pub strength: Strength,
    /// The address or the operand may be tainted.
    pub has_taints: bool,
    pub base: Base,
    /// It reads shared memory that nothing writes between the barriers around it.
    pub is_unrivalled: bool,
}

/// What an address is computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Base {
    /// The pointer at this offset of the argument block.
    Parameter(u32),
    Variables,
    /// Shared or private memory, or the runtime's own.
    Other,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Load,
    Store,
    Update(AtomicOp),
}

/// Two strong accesses never race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Strength {
    Weak,
    /// A load that the optimiser may have moved out of its branch. It races only if its value comes to matter.
    Speculative,
    /// `volatile`, which in shared memory more often counts on lockstep than signals.
    StrongOutsideShared,
    Strong,
}

/// Memory of one block or thread, which the checker holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Local {
    Shared {
        symbol: String,
        size: u64,
    },
    DynamicShared,
    Private {
        size: u64,
    },
    /// A by-value parameter, in the argument block.
    Parameter {
        offset: u32,
        size: u32,
    },
}

/// No process has memory from here on.
const FIRST_LOCAL: u64 = 1 << 47;
/// No 32-bit index leads from one local to another.
const LOCAL_SPACING_BITS: u32 = 38;

/// The address that a kernel has for the local with this number. Its low half differs too, which PTX's pointers keep.
pub fn local_address(number: usize) -> u64 {
    let number = number as u64;
    FIRST_LOCAL + (number << LOCAL_SPACING_BITS) + (1 << (LOCAL_SPACING_BITS - 1)) + ((number + 1) << 20)
}

/// The number of the local that `address` is in or near.
pub fn local_near(address: u64) -> Option<usize> {
    Some((address.checked_sub(FIRST_LOCAL)? >> LOCAL_SPACING_BITS) as usize)
}
