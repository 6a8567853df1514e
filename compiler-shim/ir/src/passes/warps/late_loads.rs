//! Adds the barrier that a kernel has forgotten between loads of shared memory and a store over what they load.
//!
//! A GPU's warps leave a barrier together, so there the loads nearly always come first, and programs ship with this race.
//! On our CPU device one warp runs far ahead of the next, and its store would always win.

use std::collections::BTreeSet;

use super::conflicts::{Conflicts, Role, Touch};
use super::plan;
use crate::Warps;
use crate::analysis::definitions::Definitions;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::reach::{Flow, Position, positions};
use crate::ir::*;
use crate::passes::Job;

/// A kernel with more stores to shared memory is left as it is from there on, which keeps the time linear.
const MOST_STORES: usize = 64;

pub fn run(job: &mut Job) {
    let function = job.kernel();
    let has_warps = job.launch.block.is_some_and(|block| block.iter().product::<u32>() > job.program.lanes);
    // The checker reports the race. Where threads wait for one another, a new barrier could hold up the one awaited.
    if job.warps() != Warps::Vector
        || !has_warps
        || job.launch.checks.is_some()
        || !function.has(Op::is_barrier)
        || function.has(|op| op == Op::Yield)
    {
        return;
    }
    let nest = Nest::new(function);
    let points = find_points(job, &nest);
    if !points.is_empty() && plan::to_schedule(job, &nest).is_empty() {
        for &(id, index) in points.iter().rev() {
            job.kernel_mut().blocks[id].insts.insert(index, Inst::new(Op::Barrier, &[], &[]));
        }
    }
}

fn find_points(job: &Job, nest: &Nest) -> BTreeSet<Position> {
    let (function, lanes) = (job.kernel(), job.program.lanes);
    let (origins, definitions) = (Origins::new(function), Definitions::new(function));
    let in_block = Divergence::assuming(function, nest, Group::Block, plan::racing_loads(function))
        .among(&vec![true; function.blocks.len()]);
    let conflicts =
        Conflicts::new(function, nest, &definitions, &in_block, &origins, lanes, job.launch.block);
    let touches = |is_wanted: fn(Op) -> bool| {
        let shared = positions(function)
            .filter(|(_, inst)| is_wanted(inst.op) && origins.space(inst.args[0]) == Space::Shared);
        Vec::from_iter(shared.map(|(at, inst)| conflicts.touch(at, inst, Role::default())))
    };
    let loads = touches(|op| matches!(op, Op::Load(_)));

    let mut points = BTreeSet::new();
    for store in touches(|op| matches!(op, Op::Store(_))).iter().take(MOST_STORES) {
        // The last place before the store that the whole block passes.
        let (id, _) = store.position;
        let Some(whole) = nest.dominators.of(id).find(|&above| !in_block.is_divergent(above)) else {
            continue;
        };
        let point = if whole == id { store.position } else { (whole, function.blocks[whole].insts.len()) };
        let ahead = Flow::within(function, 0..function.blocks.len()).holding_at(point);
        let ahead = ahead.run_backward(function, nest, |at, inst, later| {
            at == point || later && !inst.op.is_barrier() && !points.contains(&at)
        });
        let is_pending = |load: &&Touch| ahead.before(load.position);
        if conflicts.overtakes(store, loads.iter().filter(is_pending)) {
            points.insert(point);
        }
    }
    points
}
