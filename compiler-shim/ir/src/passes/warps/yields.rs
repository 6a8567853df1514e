//! Makes a thread that polls memory give way to the rest of its block after each failed attempt.

use rustc_hash::FxHashSet;

use super::{Lanes, lane_id};
use crate::Warps;
use crate::analysis::nest::Nest;
use crate::analysis::polls;
use crate::analysis::reach::positions;
use crate::ir::{Inst, Op, Outcome, Value, WarpOp};
use crate::passes::Job;

pub fn run(job: &mut Job) {
    let (lanes, warps) = (job.program.lanes, job.warps());
    let function = &mut job.program.functions[0];
    let nest = Nest::new(function);
    let polls = polls::find(function, &nest, lanes, job.launch.block);

    // Under a lock, asking for the active lanes must not wait for those that spin on it.
    let mut alone = FxHashSet::default();
    for poll in polls.iter().filter(|poll| poll.lets_lanes_ahead && poll.is_lock) {
        let is_critical = poll.critical_section(function, &nest);
        let asks = positions(function).filter(|&(at, inst)| is_active_mask(inst) && is_critical(at));
        alone.extend(asks.map(|(_, inst)| inst.results[0]));
    }
    // Hardware gives way by itself. The scheduler adds its own yields, if it is needed there.
    if warps != Warps::Hardware {
        add(function, &polls);
    }
    function.rewrite(|b, inst| match inst.result() {
        Some(mask) if alone.contains(&mask) => Outcome::Replace(Lanes(lanes).only(b, lane_id(b))),
        _ => Outcome::Keep,
    });
}

pub(super) fn add(function: &mut crate::ir::Function, polls: &[polls::Poll]) {
    for poll in polls.iter().filter(|poll| !poll.releases.is_empty()) {
        function.blocks[poll.spin.latch].insts.push(Inst::new(Op::Yield, &[], &[]));
    }
}

pub(super) fn is_active_mask(inst: &Inst) -> bool {
    inst.op == Op::Warp { op: WarpOp::Ballot, masked: false } && inst.args[0] == Value::TRUE
}
