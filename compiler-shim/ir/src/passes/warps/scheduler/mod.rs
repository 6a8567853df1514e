//! The general fallback, for the regions in which threads may wait for others further on: a loop of rounds.
//!
//! In a round, each thread that may go runs to its next sync point and publishes where it waits. Then [`warp`] decides
//! which lanes go next. A real warp has rounds of its own. Emulated ones share theirs, around two barriers.
//! A barrier opens once no thread waits for anything else. Threads that have returned are not waited for.

mod spill;
mod warp;

use std::ops::Range;

use super::{LOCKSTEP_POINT, Lanes, is_masked, is_unmasked, plan, regions, yields};
use crate::analysis::nest::Nest;
use crate::analysis::polls;
use crate::canonical::leave_ssa;
use crate::ir::*;
use crate::passes::Job;
use crate::{MAX_SCRATCH_PER_THREAD, Warps};
use warp::{AT_BARRIER, Field, Has, Lane, RELEASED, RETURNED, Records, Warp};

/// Four words a thread, and room for the header.
const SCRATCH_PER_THREAD: u32 = 17;
const _: () = assert!(SCRATCH_PER_THREAD <= MAX_SCRATCH_PER_THREAD);

// Emulated warps add these up into the round's status, above the count of true predicates at a barrier.
const WARP_AT_BARRIER: i64 = 1 << 16;
const WARP_GOES_ON: i64 = 1 << 24;

pub fn run(job: &mut Job) {
    if !job.kernel().has(Op::is_sync_point) {
        return;
    }
    let (lanes, warps, nest) = (Lanes(job.program.lanes), job.warps(), Nest::new(job.kernel()));
    let regions = plan::to_schedule(job, &nest);
    if regions.is_empty() {
        return;
    }
    job.is_scheduled = true;
    job.interface.gains_from_block_size = true;
    if warps == Warps::Emulated {
        job.scratch_per_thread = SCRATCH_PER_THREAD;
    }
    let function = &mut job.program.functions[0];
    let is_inside = |id| regions.iter().any(|region| region.blocks().contains(&id));
    if warps == Warps::Hardware {
        let mut polls = polls::find(function, &nest, lanes.0, job.launch.block);
        polls.retain(|poll| is_inside(poll.spin.latch));
        yields::add(function, &polls);
    }
    // Otherwise a lane could get a round ahead.
    for each in nest.loops.iter().filter(|each| is_inside(each.latch)) {
        if each.insts(function).any(|inst| is_unmasked(inst.op)) {
            function.blocks[each.latch].insts.push(Inst::new(LOCKSTEP_POINT, &[], &[]));
        }
    }

    let regions = regions::isolate(function, &regions);
    if warps == Warps::Vector {
        let nest = Nest::new(function);
        regions.iter().for_each(|region| spill::run(function, &nest, region.clone()));
        // Elsewhere a vector's lanes are in step anyway.
        for (id, block) in function.blocks.iter_mut().enumerate() {
            if !regions.iter().any(|region| region.contains(&id)) {
                block.insts.retain(|inst| inst.op != LOCKSTEP_POINT);
            }
        }
    }
    let count = function.blocks.len();
    let own_regs = |region: &Range<BlockId>| {
        Vec::from_iter(function.blocks[region.clone()].iter().flat_map(Block::defined_regs))
    };
    let own_regs: Vec<_> = regions.iter().map(own_regs).collect();
    leave_ssa(function);
    for (region, regs) in regions.into_iter().zip(own_regs) {
        // What one pass through it has set is of no use in the next.
        let forgotten = regs.into_iter().map(|reg| Inst::new(Op::Undefined, &[reg], &[]));
        function.blocks[region.start - 1].insts.extend(forgotten);
        let next = (region.end < count).then_some(region.end);
        schedule(function, region, next, lanes, warps == Warps::Emulated);
    }
}

/// For each sync point: the bit of a yield, and for any other the bits of the yields earlier in the code from which a
/// lane may come to it. Yields share bits if there are many.
fn poll_bits(function: &Function, region: Range<BlockId>) -> Vec<u32> {
    let (mut at_starts, mut all, mut next) = (vec![0; function.blocks.len()], Vec::new(), 1_u32);
    let mut bits_of_loops = vec![0; function.blocks.len()];
    for block in function.blocks[region.clone()].iter().filter(|block| block.has(|op| op == Op::Yield)) {
        block.terminator.targets().into_iter().for_each(|header| bits_of_loops[header] = next);
        next = next.rotate_left(1);
    }
    for (id, block) in region.clone().zip(&function.blocks[region]) {
        let mut bits = at_starts[id] | bits_of_loops[id];
        for inst in block.insts.iter().filter(|inst| inst.op.is_sync_point()) {
            let own = (inst.op == Op::Yield).then(|| bits_of_loops[block.terminator.targets()[0]]);
            all.push(own.unwrap_or(bits));
            bits = if inst.op.is_barrier() { 0 } else { bits | own.unwrap_or(0) };
        }
        for to in block.terminator.targets() {
            // A lane that goes round a loop may still leave it by any exit.
            let round =
                function.blocks.get(to..=id).into_iter().flatten().flat_map(|each| each.terminator.targets());
            round.chain([to]).for_each(|next| at_starts[next] |= bits);
        }
    }
    all
}

/// Puts the loop of rounds in the place of `region`, after which threads go on at `next` or return.
fn schedule(
    function: &mut Function,
    region: Range<BlockId>,
    next: Option<BlockId>,
    lanes: Lanes,
    is_emulated: bool,
) {
    let poll_bits = poll_bits(function, region.clone());
    let any = |wanted: fn(Op) -> bool| function.blocks[region.clone()].iter().any(|block| block.has(wanted));
    let has = Has {
        masked: any(is_masked),
        unmasked: any(is_unmasked),
        results: any(|op| matches!(op, Op::Warp { op, .. } if op != WarpOp::Sync)),
        yields: any(|op| op == Op::Yield),
        plain_barriers: any(|op| op == Op::Barrier),
        counting_barriers: any(|op| op == Op::BarrierCount),
    };
    let [resume_at, result] = [Type::I32, lanes.mask_type()].map(|ty| function.new_reg(ty));
    let records = match is_emulated {
        true => Records::Scratch,
        false => Records::Registers([Type::I32, Type::I32, lanes.mask_type()].map(|ty| function.new_reg(ty))),
    };
    let (meet, returned) = function.build(|b| (b.new_block(), b.new_block()));
    for block in &mut function.blocks[region.clone()] {
        block.terminator.retarget(|to| if to == region.end { returned } else { to });
        if block.terminator.targets().is_empty() {
            block.terminator = Terminator::jump(returned);
        }
    }

    let mut cases = Vec::new();
    function.rewrite_blocks(region.clone(), |b, inst| {
        if !inst.op.is_sync_point() {
            return Outcome::Keep;
        }
        let rank = cases.len() as i64 + 1;
        Warp { b, lanes, records, has }.publish(inst, rank, poll_bits[cases.len()]);
        b.set(resume_at, rank);
        cases.push((rank as u64, b.leave(Terminator::jump(meet))));
        inst.result().map_or(Outcome::Remove, |reg| Outcome::Replace(b.cast(result, b.type_of(reg))))
    });

    function.build(|b| {
        let warp = Warp { b, lanes, records, has };
        b.move_to(region.start - 1);
        let (goes, turn) = (b.variable(Value::TRUE), b.variable(Value::i32(0)));
        b.set(resume_at, 0);
        b.forget(result);
        match records {
            Records::Registers(regs) => regs.into_iter().for_each(|reg| b.set(reg, 0)),
            Records::Scratch => {
                // Other warp operations have used the same memory.
                b.effect(Op::Barrier, &[]);
                b.when(b.eq(b.thread_number(), 0), || b.store(status_word(b, turn), Value::i32(0)));
            }
        }
        b.do_while(|| {
            let dispatch = b.new_block();
            b.terminate(Terminator::Branch(goes.into(), [dispatch, meet]));
            b.move_to(dispatch);
            b.terminate(Terminator::Switch { value: resume_at.into(), cases, default: region.start });
            b.move_to(returned);
            warp.write(Lane::Own, Field::State, Value::i32(RETURNED));
            b.jump(meet);
            b.move_to(meet);
            let round = if is_emulated { end_shared_round(&warp, turn) } else { end_own_round(&warp) };
            let state = warp.read(Lane::Own, Field::State);
            let passes_barrier = b.and(b.eq(state, AT_BARRIER), round.opens_barrier);
            b.set(goes, b.or(passes_barrier, b.or(b.eq(state, RELEASED), warp.has_yielded(Lane::Own))));
            let count = b.cast(round.count, lanes.mask_type());
            b.set(result, b.select(passes_barrier, count, warp.read(Lane::Own, Field::Lanes)));
            round.is_followed
        });
        if is_emulated && next.is_some() {
            b.effect(Op::Barrier, &[]);
        }
        b.terminate(next.map_or(Terminator::Exit, Terminator::jump));
    });
}

/// What a round has come to.
struct Round {
    opens_barrier: Value,
    /// The true predicates at that barrier.
    count: Value,
    is_followed: Value,
}

fn end_own_round(warp: &Warp) -> Round {
    let b = warp.b;
    b.effect(LOCKSTEP_POINT, &[]);
    let waiting = warp.decide();
    if warp.has.yields {
        b.when(b.ne(waiting.yielded, 0), || b.effect(Op::Yield, &[]));
    }
    let (opens_barrier, count) = (b.eq(waiting.at_points, 0), b.variable(Value::i32(0)));
    let passes = b.and(opens_barrier, b.ne(waiting.at_barrier, 0));
    if warp.has.plain_barriers {
        b.when(b.and(passes, b.eq(waiting.counting, 0)), || b.effect(Op::Barrier, &[]));
    }
    if warp.has.counting_barriers {
        b.when(b.and(passes, b.ne(waiting.counting, 0)), || {
            b.set(count, b.emit(Op::BarrierCount, Type::I32, &[warp.votes_at_barrier(Lane::Own)]));
        });
    }
    Round {
        opens_barrier,
        count: count.into(),
        is_followed: b.ne(b.or(waiting.at_points, waiting.at_barrier), 0),
    }
}

/// Rounds take turns with two status words, so that one can be cleared while the other is read.
fn status_word(b: &Builder, turn: impl Into<Value>) -> Value {
    b.element(b.address(Object::Scratch), Type::I32, turn)
}

/// The first lane of each warp decides for it.
fn end_shared_round(warp: &Warp, turn: Reg) -> Round {
    let b = warp.b;
    b.effect(Op::Barrier, &[]);
    let thread = b.thread_number();
    b.when(b.eq(b.and(thread, warp.lanes.last()), 0), || {
        let waiting = warp.decide();
        let flag = |lanes, flag| b.select(b.ne(lanes, 0), Value::i32(flag), 0);
        let mut status =
            b.or(flag(waiting.at_points, WARP_GOES_ON), flag(waiting.at_barrier, WARP_AT_BARRIER));
        if warp.has.counting_barriers {
            let [votes] = warp.lanes_where(|lane| [warp.votes_at_barrier(lane)]);
            status = b.or(status, b.cast(b.library(Library::popcount, &[votes]), Type::I32));
        }
        b.atomic(AtomicOp::Add, Scope::Block, status_word(b, turn), &[status]);
        b.when(b.eq(thread, 0), || b.store(status_word(b, b.xor(turn, 1)), Value::i32(0)));
    });
    b.effect(Op::Barrier, &[]);
    let status = b.load(Type::I32, status_word(b, turn));
    b.set(turn, b.xor(turn, 1));
    Round {
        opens_barrier: b.ult(status, WARP_GOES_ON),
        count: b.and(status, WARP_AT_BARRIER - 1),
        is_followed: b.ne(status, 0),
    }
}
