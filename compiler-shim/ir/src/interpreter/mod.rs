//! Runs a launch of a kernel with no driver. It is the reference for what a kernel means, before and after lowering.
//!
//! The kernel must be in canonical form, with no calls, and its arguments not yet bound. Blocks run one after another.

mod block;
mod memory;
mod thread;

pub use thread::updated;

use crate::Hidden;
use crate::ir::{BlockId, Program};

/// The address of the first byte of global memory.
pub const GLOBAL: u64 = 1 << 32;

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// As the program's signature lays them out.
    pub arguments: Vec<u8>,
    pub dynamic_shared: u32,
    pub hidden: Vec<(Hidden, u64)>,
    /// How many turns each thread may have. A turn is up to some hundreds of instructions, or ends at a sync point.
    pub most_turns: u32,
}

/// How the threads of a block take turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// The model of a warp that every device must give.
    Model,
    /// A warp is one vector, so no lane ever overtakes another.
    Vectors,
    /// Each thread goes at its own pace, chosen from this seed, and waits only where it names the lanes to wait for.
    Threads { seed: u64 },
    /// The same, and as in OpenCL every thread must come to the same barrier.
    WorkItems { seed: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trap {
    #[error("b{block}: the address {address:#x} is out of bounds or misaligned")]
    BadAddress { block: BlockId, address: u64 },
    #[error("the interpreter cannot run `{0}`")]
    Unsupported(String),
    #[error("not all threads came to the barrier in b{0}")]
    DivergentBarrier(BlockId),
    #[error("a block has not ended after the turns that it was allowed")]
    Endless,
}

/// Runs the whole grid on `global`, the memory at [`GLOBAL`].
pub fn run(program: &Program, launch: &Launch, machine: Machine, global: &mut [u8]) -> Result<(), Trap> {
    let [x, y, z] = launch.grid;
    for index in (0..z).flat_map(|z| (0..y).flat_map(move |y| (0..x).map(move |x| [x, y, z]))) {
        block::run(program, launch, machine, index, global)?;
    }
    Ok(())
}
