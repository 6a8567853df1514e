//! How code in [`crate::Language::Llvm`] is called, and what it calls.

use std::ffi::c_void;

/// The most shared memory that a block may have.
pub const SHARED_MEMORY: u32 = 227 << 10;

/// The type of [`crate::ENTRY_POINT`]. It runs a row of blocks, one after another, on the calling thread.
///
/// The workspace is aligned to a page, and has [`Needs::workspace`] bytes.
pub type Entry = unsafe extern "C" fn(arguments: *const u8, row: &Row, workspace: *mut u8);

/// Blocks that follow one another along x.
#[repr(C)]
pub struct Row {
    pub grid: [u32; 3],
    /// The index of the first block.
    pub first: [u32; 3],
    /// At least 1.
    pub count: u32,
    /// The first argument of [`GIVE_WAY`].
    pub poller: *const c_void,
}

/// `fn(poller, rounds: u32)`. A block calls it each time that all its warps have had their turn and some are polling
/// memory, and counts those times.
pub const GIVE_WAY: &str = "rosehip_give_way";
/// `fn() -> u64`, the time.
pub const NANOSECONDS: &str = "rosehip_nanoseconds";
/// The constant that holds the kernel's [`Needs`].
pub const NEEDS: &str = "rosehip_needs";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    /// The only block size that it runs.
    pub block: [u32; 3],
    /// Bytes for shared memory, private memory, and what warps keep while they wait.
    pub workspace: u64,
    /// It calls [`GIVE_WAY`].
    pub polls: bool,
    /// A row runs fastest with a multiple of this many blocks.
    pub blocks_together: u32,
    /// The most instructions that a block's warps run in all, unless it has loops.
    pub longest_path: Option<u64>,
}

impl Needs {
    pub(crate) fn to_words(self) -> [u64; 7] {
        let [x, y, z] = self.block.map(u64::from);
        [
            x,
            y,
            z,
            self.workspace,
            self.polls.into(),
            self.blocks_together.into(),
            self.longest_path.unwrap_or(0),
        ]
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let [x, y, z, workspace, polls, together, longest_path] = words.try_into().ok()?;
        Some(Self {
            block: [x, y, z].map(|side| side as u32),
            workspace,
            polls: polls != 0,
            blocks_together: together as u32,
            longest_path: (longest_path != 0).then_some(longest_path),
        })
    }
}
