//! Adds the barrier that a kernel has forgotten between loads of shared memory and a store over what they load.
//!
//! A GPU's warps leave a barrier together, so there the loads nearly always come first, and programs ship with this race.
//! On our CPU device one warp runs far ahead of the next, and its store would always win.

use std::collections::BTreeMap;

use super::conflicts::{Conflicts, Role};
use super::plan;
use crate::Warps;
use crate::analysis::definitions::Definitions;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::reach::{Flow, Position, positions};
use crate::canonical::leave_ssa;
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
    // If warps may be at different barriers, a new one could pair up with one of those.
    if points.is_empty()
        || plan::barriers_meet_apart(function, &nest)
        || !plan::to_schedule(job, &nest).is_empty()
    {
        return;
    }
    let function = job.kernel_mut();
    for &(id, index) in points.keys().rev() {
        function.blocks[id].insts.insert(index, Inst::new(Op::Barrier, &[], &[]));
    }
    leave_ssa(function);
    for (&(id, _), _) in points.iter().filter(|&(_, &is_in_branch)| is_in_branch) {
        branch_again(function, id);
    }
}

/// Takes the last barrier out of one side of a branch: all threads meet there, and then branch as before.
fn branch_again(function: &mut Function, side: BlockId) {
    let (fork, meeting) = (function.predecessors()[side][0], function.blocks.len());
    let (mut branch, block) = (function.blocks[fork].terminator.clone(), &mut function.blocks[side]);
    let at = block.insts.iter().rposition(|inst| inst.op.is_barrier()).expect("one was put there");
    let mut rest = block.insts.split_off(at);
    let barrier = vec![rest.remove(0)];
    let onward = std::mem::replace(&mut block.terminator, Terminator::jump(meeting));
    branch.retarget(|to| if to == side { meeting + 1 } else { to });
    function.blocks[fork].terminator.retarget(|to| if to == side { side } else { meeting });
    let new_block = |(insts, terminator)| Block { parameters: Vec::new(), insts, terminator };
    function.blocks.extend([(barrier, branch), (rest, onward)].map(new_block));
}

/// Where barriers are missing, and for each whether it is in a side of a branch that only some threads take.
fn find_points(job: &Job, nest: &Nest) -> BTreeMap<Position, bool> {
    let (function, lanes) = (job.kernel(), job.program.lanes);
    let (origins, definitions) = (Origins::new(function), Definitions::new(function));
    let in_block = Divergence::assuming(function, nest, Group::Block, plan::racing_loads(function))
        .among(&vec![true; function.blocks.len()]);
    let conflicts =
        Conflicts::new(function, nest, &definitions, &in_block, &origins, lanes, job.launch.block);
    // The optimiser may have merged a load with another side's, so that its address is a choice.
    let in_shared = |address: Value| match (origins.space(address), address.reg()) {
        (Space::Generic, Some(reg)) if definitions.inst(reg).is_none_or(|inst| inst.op == Op::Select) => {
            definitions.sources(reg).iter().copied().find(|&side| origins.space(side) == Space::Shared)
        }
        (space, _) => (space == Space::Shared).then_some(address),
    };
    let touches = |is_wanted: fn(Op) -> bool| {
        let touch = |(at, inst): (Position, &Inst)| {
            let mut inst = inst.clone();
            inst.args[0] = in_shared(inst.args[0])?;
            Some(conflicts.touch(at, &inst, Role::default()))
        };
        Vec::from_iter(positions(function).filter(|(_, inst)| is_wanted(inst.op)).filter_map(touch))
    };
    let loads = touches(|op| matches!(op, Op::Load(_)));

    let mut points = BTreeMap::new();
    for store in touches(|op| matches!(op, Op::Store(_))).iter().take(MOST_STORES) {
        // The last block before the store that all threads pass, or the side of its branch that leads to the store.
        let (id, _) = store.position;
        let Some(whole) = nest.dominators.of(id).find(|&above| !in_block.is_divergent(above)) else {
            continue;
        };
        let is_side = |&side: &BlockId| {
            nest.predecessors[side][..] == [whole] && !function.blocks[side].has(Op::is_barrier)
        };
        let home = nest.dominators.of(id).take_while(|&above| above != whole).find(is_side).unwrap_or(whole);
        let point = if home == id { store.position } else { (home, function.blocks[home].insts.len()) };
        let ahead = Flow::within(function, 0..function.blocks.len()).holding_at(point);
        let ahead = ahead.run_backward(function, nest, |at, inst, later| {
            at == point || later && !inst.op.is_barrier() && !points.contains_key(&at)
        });
        if conflicts.overtakes(store, loads.iter().filter(|load| ahead.before(load.position))) {
            points.insert(point, home != whole);
        }
    }
    points
}
