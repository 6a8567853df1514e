//! Gives a block of few threads a shorter vector on our CPU device, where lanes that are off cost as much as the others.

use crate::Warps;
use crate::ir::{Intrinsic, Op};
use crate::passes::Job;

/// A mask of so many lanes fills a byte.
const FEWEST_LANES: u32 = 8;

pub fn run(job: &mut Job) {
    // Without warp operations, nothing tells a warp's size from its block's.
    let sees_warp = job.kernel().has(|op| matches!(op, Op::Warp { .. } | Op::Intrinsic(Intrinsic::Ptx(_))))
        || job.scratch_per_thread > 0
        || job.launch.checks.is_some();
    if let Some(block) = job.launch.block.filter(|_| job.warps() == Warps::Vector && !sees_warp) {
        let threads = block.iter().product::<u32>();
        job.program.lanes = threads.next_power_of_two().clamp(FEWEST_LANES, job.program.lanes);
    }
}
