//! Lets each block of a large launch do the work of several.
//!
//! Fewer blocks have to be started, and the loads of all its shares can be under way at once. A thread takes its own
//! place in several blocks, or else neighbouring threads' places, if their accesses then join into vectors.

use super::{Job, constants, inline, ranges};
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::low_bits::LowBits;
use crate::analysis::nest::Nest;
use crate::analysis::sums::Sums;
use crate::ir::*;
use crate::{Language, Result, VECTOR_BYTES, Warps, canonical};

/// So many threads, or blocks, still fill the largest GPU.
const FEWEST_THREADS_LEFT: u64 = 1 << 18;
const FEWEST_BLOCKS_LEFT: u64 = 1 << 12;
/// A block takes the work of twice as many if it has no more than [`SMALL_BLOCK`] threads.
const MOST_BLOCKS: u64 = 4;
const SMALL_BLOCK: u64 = 128;
/// A longer kernel, or one with a loop, is not copied for each share.
const MOST_INSTRUCTIONS: u64 = 200;

pub fn run(job: &mut Job) -> Result<()> {
    let (Some(block), Some(grid), false) = (job.launch.block, job.launch.grid, job.warps() == Warps::Vector)
    else {
        return Ok(());
    };
    let [threads, blocks] =
        [block, grid].map(|sizes| sizes.into_iter().fold(1_u64, |all, size| all.saturating_mul(size.into())));
    let most = (MOST_BLOCKS << u32::from(threads <= SMALL_BLOCK)).min(grid[0].into());
    let factor_within = |room: u64| 1 << room.clamp(1, most).ilog2();
    let function = job.kernel();
    let is_short = function.size() <= MOST_INSTRUCTIONS
        && !function.has(|op| is_for_the_block(op) || matches!(op, Op::Address(Object::Private(_))))
        && Nest::new(function).loops.is_empty();
    match (
        factor_within(blocks.saturating_mul(threads) / FEWEST_THREADS_LEFT),
        factor_within(blocks / FEWEST_BLOCKS_LEFT),
    ) {
        (factor @ 2.., _) if is_short => side_by_side(job, block, grid, factor),
        (_, factor @ 2..) if job.launch.has_brief_blocks && can_repeat(job) => in_turns(job, grid[0], factor),
        _ => Ok(()),
    }
}

fn is_for_the_block(op: Op) -> bool {
    op.is_sync_point() || matches!(op, Op::Address(object) if object.space() == Space::Shared)
}

/// Whether a block can run the kernel again and again. A thread that has ended one turn is waited for, unlike one that
/// has really ended, so all must come to the same sync points.
fn can_repeat(job: &Job) -> bool {
    let (function, nest) = (job.kernel(), &Nest::new(job.kernel()));
    let together = |group, wanted: fn(Op) -> bool| {
        let divergence = Divergence::new(function, nest, group);
        function
            .blocks
            .iter()
            .enumerate()
            .all(|(id, block)| !block.has(wanted) || !divergence.is_divergent(id))
    };
    job.target.language == Language::Ptx
        && !function.has(|op| op == Op::Yield)
        && together(Group::Block, Op::is_barrier)
        && together(job.warp_group(), Op::is_sync_point)
}

/// Each block runs the kernel for `factor` of the `blocks` along x, one after another.
fn in_turns(job: &mut Job, blocks: u32, factor: u32) -> Result<()> {
    let (function, b) = (job.kernel_mut(), Builder::start());
    let first = b.mul(b.geometry(Geometry::BlockIdx)[0], i64::from(factor));
    let turns = b.min(Compare::ULt, b.sub(Value::i32(blocks.into()), first), Value::i32(factor.into()));
    b.repeat(turns, |turn| {
        b.effect(Op::Call(1), &[b.add(first, turn), b.geometry(Geometry::ThreadIdx)[0]]);
        if function.has(is_for_the_block) {
            b.effect(Op::Barrier, &[]);
        }
    });
    (*function, _) = inline::flatten_all(&[b.finish(), for_place(std::mem::take(function))])?;
    job.interface.blocks_in_one = Some(factor);
    Ok(())
}

/// Each thread has a copy of the kernel for each of its `factor` shares.
fn side_by_side(job: &mut Job, block: [u32; 3], grid: [u32; 3], factor: u32) -> Result<()> {
    let function = &mut job.program.functions[0];
    let without_checks = |blocks: u32| -> Result<Function> {
        let mut copy = function.clone();
        ranges::fold(&mut copy, |index, axis| match (index, usize::from(axis)) {
            (Geometry::BlockIdx, 0) => Some(blocks.max(1)),
            (Geometry::BlockIdx, axis) => Some(grid[axis]),
            (Geometry::ThreadIdx, axis) => Some(block[axis]),
            _ => None,
        });
        canonical::restore(&mut copy)?;
        constants::run(&mut copy);
        canonical::restore(&mut copy).map(|()| copy)
    };
    // The grid's last block is where bounds checks fail, so those before its group mostly need none.
    let has_checks = |function: &Function| function.blocks.len() > 1;
    let plain_blocks = (grid[0] - u32::from(has_checks(function))) / factor * factor;
    let unchecked = without_checks(plain_blocks)?;
    let is_straight = !has_checks(&unchecked) && unchecked.insts().all(is_plain);
    // With branches between them, the shares overlap little, and only starting the blocks is saved.
    if !is_straight && job.target.language == Language::Ptx && !job.launch.has_brief_blocks {
        return Ok(());
    }
    let takes_neighbours = is_straight
        && job.target.language == Language::Ptx
        && block[0].is_multiple_of(factor)
        && makes_vectors(&unchecked, factor, &job.launch.aligned);

    let b = Builder::start();
    let [first, thread] =
        [b.mul(b.geometry(Geometry::BlockIdx)[0], i64::from(factor)), b.geometry(Geometry::ThreadIdx)[0]];
    b.when(b.ult(first, i64::from(plain_blocks)), || {
        let place = |number: i64| match takes_neighbours {
            true => {
                let [sharing, within] = [IntOp::UDiv, IntOp::URem]
                    .map(|op| b.binary(Op::Int(op), thread, i64::from(block[0] / factor)));
                [b.add(first, sharing), b.add(b.mul(within, i64::from(factor)), number)]
            }
            false => [b.add(first, number), thread],
        };
        let places = Vec::from_iter((0..factor.into()).map(place));
        if is_straight {
            interleave(&b, &unchecked, &places);
        } else {
            places.iter().for_each(|place| b.effect(Op::Call(1), place));
        }
        b.leave(Terminator::Exit);
    });
    b.repeat(Value::i32((grid[0] - plain_blocks).into()), |number| {
        b.effect(Op::Call(2), &[b.add(first, number), thread])
    });
    (*function, _) =
        inline::flatten_all(&[b.finish(), for_place(unchecked), for_place(std::mem::take(function))])?;
    job.interface.blocks_in_one = Some(factor);
    Ok(())
}

fn is_plain(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        op => op.is_pure() && op != Op::Intrinsic(Intrinsic::LaneId),
    }
}

/// Which of a place's two numbers an operation gives: its block's index along x, or its own.
fn coordinate(op: Op) -> Option<usize> {
    [Geometry::BlockIdx, Geometry::ThreadIdx].into_iter().position(|index| op == Op::Geometry(index, 0))
}

/// The kernel as a function that takes a place.
fn for_place(mut kernel: Function) -> Function {
    let place = [(); 2].map(|()| kernel.new_reg(Type::I32));
    kernel.parameters.extend(place);
    kernel.rewrite(|_, inst| {
        coordinate(inst.op).map_or(Outcome::Keep, |which| Outcome::Replace(place[which].into()))
    });
    for block in kernel.blocks.iter_mut().filter(|block| block.terminator.targets().is_empty()) {
        block.terminator = Terminator::Return(Default::default());
    }
    kernel
}

/// Emits each instruction of a kernel with one block for all the places, as threads in lockstep would run it.
fn interleave(b: &Builder, kernel: &Function, places: &[[Value; 2]]) {
    let registers =
        Vec::from_iter(places.iter().map(|_| Vec::from_iter(kernel.types.iter().map(|&ty| b.new_reg(ty)))));
    for inst in kernel.insts() {
        for (place, registers) in places.iter().zip(&registers) {
            let mut copy = Block { insts: vec![inst.clone()], ..Block::default() };
            copy.rename(|reg| registers[reg.index()]);
            match coordinate(inst.op) {
                Some(which) => b.set(copy.insts[0].results[0], place[which]),
                None => b.push(copy.insts.remove(0)),
            }
        }
    }
}

/// Whether so many neighbouring threads store aligned vectors together, and load from no places that are far apart.
fn makes_vectors(kernel: &Function, count: u32, aligned: &[u32]) -> bool {
    let Some(thread) = kernel.insts().find(|inst| coordinate(inst.op) == Some(1)).and_then(Inst::result)
    else {
        return false;
    };
    // What comes out of memory is no nearer for one order of the threads than for another.
    let mut follows_thread = vec![false; kernel.types.len()];
    for inst in kernel.insts().filter(|inst| inst.op.is_pure()) {
        follows_thread[inst.results[0].index()] =
            coordinate(inst.op) == Some(1) || inst.used_regs().any(|reg| follows_thread[reg.index()]);
    }
    let mut first_threads = kernel.clone();
    first_threads.rewrite(|b, inst| match coordinate(inst.op) {
        Some(1) => Outcome::Replace(b.mul(b.emit(inst.op, Type::I32, &[]), i64::from(count))),
        _ => Outcome::Keep,
    });
    let (sums, low_bits) = (Sums::new(kernel, true), LowBits::of_addresses(&first_threads, aligned));
    kernel.insts().filter(|inst| !inst.op.is_pure()).all(|inst| {
        let size = kernel.type_of(inst.result().map_or_else(|| inst.args[1], Value::from)).size();
        let terms = sums.of(inst.args[0]).terms;
        let is_aligned =
            1 << low_bits.of(inst.args[0]).trailing_zeros().min(8) >= VECTOR_BYTES.min(count * size);
        match Vec::from_iter(terms.into_iter().filter(|term| follows_thread[term.0.index()]))[..] {
            [] => !inst.op.has_effects(),
            [step] => step == (thread, size.into()) && size <= 4 && (is_aligned || !inst.op.has_effects()),
            _ => false,
        }
    })
}
