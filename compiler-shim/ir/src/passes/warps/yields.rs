//! Makes a thread that polls memory give way to the rest of its block after each failed attempt. On our CPU device one
//! that waits for the clock does too.

use rustc_hash::FxHashSet;

use super::{Lanes, lane_id};
use crate::Warps;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Loop, Nest};
use crate::analysis::origins::Origins;
use crate::analysis::polls::{self, Poll};
use crate::analysis::reach::Position;
use crate::canonical::leave_ssa;
use crate::ir::*;
use crate::passes::Job;

pub fn run(job: &mut Job) {
    let (lanes, warps) = (job.program.lanes, job.warps());
    let function = &mut job.program.functions[0];
    let nest = Nest::new(function);
    let polls = polls::find(function, &nest, lanes, job.launch.block);

    // Under a lock, asking for the active lanes must not wait for those that spin on it.
    let mut alone = FxHashSet::default();
    for poll in polls.iter().filter(|poll| poll.lets_lanes_ahead && poll.has_unlock(function)) {
        let section = poll.critical_section(function, &nest).into_iter();
        let insts = section.filter_map(|(id, index)| function.blocks[id].insts.get(index));
        alone.extend(insts.filter(|inst| is_active_mask(inst)).map(|inst| inst.results[0]));
    }
    // A driver would move a plain load out of the loop.
    for &(id, index) in polls.iter().flat_map(|poll| &poll.watchers) {
        if let Op::Load(access) = &mut function.blocks[id].insts[index].op {
            access.volatile = true;
        }
    }
    if warps == Warps::Vector {
        add_for_other_blocks(function, &nest, &polls);
    }
    add_fairly(function, &polls);
    // Hardware gives way by itself. The scheduler adds its own yields, if it is needed there.
    if warps == Warps::Hardware {
        function.blocks.iter_mut().for_each(|block| block.insts.retain(|inst| inst.op != Op::Yield));
    }
    function.rewrite(|b, inst| match inst.result() {
        Some(mask) if alone.contains(&mask) => Outcome::Replace(Lanes(lanes).only(b, lane_id(b))),
        _ => Outcome::Keep,
    });
}

pub(super) fn add(function: &mut Function, polls: &[Poll]) {
    for poll in polls.iter().filter(|poll| !poll.releases.is_empty()) {
        function.blocks[poll.spin.latch].insts.push(Inst::new(Op::Yield, &[], &[]));
    }
}

fn add_fairly(function: &mut Function, polls: &[Poll]) {
    let retakes = |poll: &&Poll| {
        let unlocks = |at: &Position| poll.spin.contains(at.0) && !poll.watchers.contains(at);
        let is_alone = !poll.spin.insts(function).any(|inst| inst.op.is_sync_point());
        poll.is_per_lane && poll.is_lock && poll.releases.iter().any(unlocks) && is_alone
    };
    let unfair: Vec<_> = polls.iter().filter(retakes).map(|poll| poll.spin).collect();
    add(function, polls);
    if !unfair.is_empty() {
        // Asking for `y` and `z` would hide from later passes that a kernel has no use for them.
        let has_rows = function.has(|op| matches!(op, Op::Geometry(Geometry::ThreadIdx, 1..)));
        leave_ssa(function);
        unfair.into_iter().for_each(|spin| take_turns(function, spin, has_rows));
    }
}

/// In lockstep the first thread would win a lock in every round. So in every other round the first few threads sit
/// out, one more each time.
fn take_turns(function: &mut Function, spin: Loop, has_rows: bool) {
    function.blocks[spin.latch].insts.retain(|inst| inst.op != Op::Yield);
    function.build(|b| {
        let [gate, latch] = [(); 2].map(|()| b.new_block());
        b.move_to(spin.preheader);
        let round = b.variable(Value::i32(0));
        b.jump(gate);
        b.move_to(gate);
        let thread = if has_rows { b.thread_number() } else { b.geometry(Geometry::ThreadIdx)[0] };
        let first = b.mul(b.lshr(round, 1), b.and(round, 1));
        b.terminate(Terminator::Branch(b.ule(first, thread), [spin.header, latch]));
        b.move_to(spin.latch);
        b.jump(latch);
        b.move_to(latch);
        let next = b.add(round, 1);
        b.set(round, b.select(b.ult(next, b.shl(b.thread_count(), 1)), next, 0));
        b.effect(Op::Yield, &[]);
        b.jump(gate);
    });
}

/// A CPU runs few blocks at a time, so one that waits for another, the host or the clock must give up its core.
fn add_for_other_blocks(function: &mut Function, nest: &Nest, polls: &[Poll]) {
    let (definitions, origins) = (Definitions::new(function), Origins::new(function));
    let is_global = |inst: &Inst| matches!(origins.space(inst.args[0]), Space::Global | Space::Generic);
    let watches_outside = |&(id, index): &Position| is_global(&function.blocks[id].insts[index]);
    let alone =
        polls.iter().filter(|poll| poll.releases.is_empty() && poll.watchers.iter().any(watches_outside));

    // The whole block may wait too, with a barrier in each round.
    let is_test = |inst: &Inst| match inst.op {
        Op::Load(access) => access.volatile,
        Op::Atomic(op, _) => {
            matches!(op, AtomicOp::CompareExchange | AtomicOp::Exchange) || !polls::writes(inst)
        }
        _ => false,
    };
    let together = nest.loops.iter().filter(|spin| {
        let is_watcher =
            |inst: &Inst| is_test(inst) && is_global(inst) && !spin.contains(definitions.block(inst.args[0]));
        let mut own = spin.blocks().filter(|&id| nest.loop_of[id] == nest.loop_of[spin.latch]);
        own.any(|id| function.blocks[id].insts.iter().any(is_watcher))
            && spin.insts(function).any(|inst| inst.op.is_barrier())
    });
    // Otherwise the delays of a launch's warps would add up, where a GPU's overlap.
    let has_own_yield =
        |spin: &Loop| polls.iter().any(|it| it.spin.latch == spin.latch && !it.releases.is_empty());
    let delays = nest
        .loops
        .iter()
        .filter(|spin| waits_for_clock(function, &definitions, spin) && !has_own_yield(spin));

    let spins = alone.map(|poll| &poll.spin).chain(together).chain(delays);
    let latches: FxHashSet<_> = spins.map(|spin| spin.latch).collect();
    latches.into_iter().for_each(|latch| function.blocks[latch].insts.push(Inst::new(Op::Yield, &[], &[])));
}

/// Whether the loop's end depends on a clock that it reads.
fn waits_for_clock(function: &Function, definitions: &Definitions, spin: &Loop) -> bool {
    let is_clock = |inst: &Inst| matches!(inst.op, Op::Intrinsic(Intrinsic::Clock | Intrinsic::WallClock));
    if !spin.insts(function).any(is_clock) {
        return false;
    }
    let tests = spin.exits(function).flat_map(|(from, _)| function.blocks[from].terminator.used_regs());
    let (mut pending, mut seen) = (Vec::from_iter(tests), FxHashSet::default());
    while let Some(reg) = pending.pop() {
        if spin.contains(definitions.block(reg)) && seen.insert(reg) {
            if definitions.inst(reg).is_some_and(is_clock) {
                return true;
            }
            pending.extend(definitions.sources(reg).iter().filter_map(|value| value.reg()));
        }
    }
    false
}

fn is_active_mask(inst: &Inst) -> bool {
    inst.op == Op::Warp { op: WarpOp::Ballot, masked: false } && inst.args[0] == Value::TRUE
}
