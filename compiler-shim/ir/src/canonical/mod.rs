//! The form that every pass is given, and that [`restore`] makes of whatever a pass leaves.
//!
//! - It is SSA: each register is set once, before all its uses, and values meet in block parameters.
//! - A block with several predecessors is entered only by jumps.
//! - Each loop has one preheader, one header and one latch.
//! - Blocks are in program order. Only latches lead backwards, and a loop's blocks stand together.
//! - There are no copies, and no unreachable blocks or unused instructions. Registers are numbered in order.

mod blocks;
mod dead_code;
mod reducible;
mod ssa;

pub use ssa::leave_ssa;

use crate::Result;
use crate::ir::Function;

/// Registers may be set any number of times, and blocks may be in any order.
pub fn restore(function: &mut Function) -> Result<()> {
    leave_ssa(function);
    blocks::arrange(function)?;
    ssa::construct(function)?;
    dead_code::remove(function);
    Ok(())
}
