//! Lets each thread of a short kernel's large launch do the work of several blocks.
//!
//! Fewer blocks have to be started, and the loads of one can be under way while another computes.

use super::{Job, constants, inline, ranges};
use crate::analysis::nest::Nest;
use crate::ir::{Builder, Function, Geometry, Object, Op, Outcome, Space, Terminator, Type, Value};
use crate::{Result, Warps, canonical};

/// This many threads still fill the largest GPU twice.
const FEWEST_THREADS_LEFT: u128 = 1 << 19;
const MOST_BLOCKS: u32 = 4;
/// A longer kernel, or one with a loop, has enough to do as it is.
const MOST_INSTRUCTIONS: u64 = 200;

pub fn run(job: &mut Job) -> Result<()> {
    let (Some(block), Some(grid), false) = (job.launch.block, job.launch.grid, job.warps() == Warps::Vector)
    else {
        return Ok(());
    };
    let function = &mut job.program.functions[0];
    let threads: u128 = block.iter().chain(&grid).map(|&size| u128::from(size)).product();
    let factor = (threads / FEWEST_THREADS_LEFT).min(MOST_BLOCKS.into()).min(grid[0].into()) as u32;
    let belongs_to_one_block = |op: Op| match op {
        Op::Address(object) => object.space() == Space::Shared || matches!(object, Object::Private(_)),
        _ => op.is_sync_point(),
    };
    if factor < 2
        || function.size() > MOST_INSTRUCTIONS
        || function.insts().any(|inst| belongs_to_one_block(inst.op))
        || !Nest::new(function).loops.is_empty()
    {
        return Ok(());
    }

    // The grid's last block is where bounds checks fail, so those before its group mostly need none.
    let before_last = (grid[0] - 1) / factor * factor;
    let mut unchecked = function.clone();
    ranges::fold(&mut unchecked, |index, axis| match (index, usize::from(axis)) {
        (Geometry::BlockIdx, 0) => Some(before_last.max(1)),
        (Geometry::BlockIdx, axis) => Some(grid[axis]),
        (Geometry::ThreadIdx, axis) => Some(block[axis]),
        _ => None,
    });
    canonical::restore(&mut unchecked)?;
    constants::run(&mut unchecked);

    let b = Builder::start();
    let first = b.mul(b.geometry(Geometry::BlockIdx)[0], i64::from(factor));
    b.when(b.ult(first, i64::from(before_last)), || {
        (0..factor).for_each(|number| b.effect(Op::Call(1), &[b.add(first, i64::from(number))]));
        b.leave(Terminator::Exit);
    });
    b.repeat(Value::i32((grid[0] - before_last).into()), |number| {
        b.effect(Op::Call(2), &[b.add(first, number)])
    });
    (*function, _) =
        inline::flatten_all(&[b.finish(), for_block(unchecked), for_block(std::mem::take(function))])?;
    job.interface.blocks_in_one = Some(factor);
    Ok(())
}

/// The kernel as a function that takes its block's index along x.
fn for_block(mut kernel: Function) -> Function {
    let index = kernel.new_reg(Type::I32);
    kernel.parameters.push(index);
    kernel.rewrite(|_, inst| match inst.op {
        Op::Geometry(Geometry::BlockIdx, 0) => Outcome::Replace(index.into()),
        _ => Outcome::Keep,
    });
    for block in kernel.blocks.iter_mut().filter(|block| block.terminator.targets().is_empty()) {
        block.terminator = Terminator::Return(Default::default());
    }
    kernel
}
