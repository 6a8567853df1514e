//! Tells the checker where a warp starts, and of each barrier, `_sync` operation and fence.

use super::Table;
use crate::analysis::nest::Nest;
use crate::analysis::reach::{Flow, Position};
use crate::check::{Checks, Event};
use crate::ir::*;
use crate::passes::Job;

pub fn run(job: &mut Job) {
    let Some(lane_order) = job.launch.checks else { return };
    let has_unaligned_barriers = job.program.has_unaligned_barriers;
    let (lanes, function) = (job.program.lanes, &mut job.program.functions[0]);
    let checks = Checks {
        lanes,
        lane_order,
        polls: function.has(|op| op == Op::Yield),
        has_unaligned_barriers,
        ..Checks::default()
    };
    let mut table = Table { checks, user_privates: function.privates.len() as u32, ..Table::default() };
    let start = table.site(Event::Start, Location::default(), true);

    for (id, index) in rejoins(function) {
        let insts = &mut function.blocks[id].insts;
        let op = table.site(Event::Rejoin, insts[index].location, true);
        insts.insert(index, Inst { location: insts[index].location, ..Inst::new(op, &[], &[]) });
    }
    function.rewrite(|b, inst| {
        let mut tell = |event, args: &[Value]| b.effect(table.site(event, inst.location, true), args);
        let ([entry, exit], mask) = match inst.op {
            Op::Barrier | Op::BarrierCount => ([Event::BarrierEntry, Event::BarrierExit], None),
            Op::Warp { masked: true, .. } => {
                ([Event::SyncEntry, Event::SyncExit], inst.args.last().map(|&mask| b.cast(mask, Type::I64)))
            }
            Op::Fence(scope) => {
                tell(Event::Fence { reaches_other_blocks: scope != Scope::Block }, &[]);
                return Outcome::Keep;
            }
            _ => return Outcome::Keep,
        };
        tell(entry, mask.as_slice());
        b.push(inst.clone());
        tell(exit, mask.as_slice());
        Outcome::Remove
    });

    let body = function.open_entry();
    function.build(|b| {
        let ([x, y, z], clean) = (b.geometry(Geometry::BlockIdx), Value::Const(Type::I8, 0));
        b.effect(start, &[Value::i64(0), clean, clean, x, y, z, Value::i32(0)]);
        b.jump(body);
    });
    job.checks = Some(table);
}

/// The first accesses of the blocks that follow a barrier, and that threads may also reach around it.
///
/// A thread that returns early runs none of them. But the optimiser may have joined its last steps with those of the
/// others, so what follows a join at which values meet does not count.
fn rejoins(function: &Function) -> Vec<Position> {
    if !function.has(Op::is_barrier) {
        return Vec::new();
    }
    let nest = Nest::new(function);
    let before_barrier = Flow::backward(function, &nest, |_, inst, later| later || inst.op.is_barrier());
    let has_barrier_ahead = before_barrier.at_starts();
    let latest_barriers = latest_barriers(function);
    let first_access = |(id, block): (BlockId, &Block)| {
        let index = block
            .insts
            .iter()
            .position(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..)))?;
        let latest = latest_barriers[id]?;
        let merges_values =
            |join: BlockId| !function.blocks[join].parameters.is_empty() && nest.headed_by(join).is_none();
        let may_skip = !nest.dominators.dominates(latest, id)
            && !nest
                .dominators
                .of(id)
                .take_while(|&above| above > latest || !has_barrier_ahead[above])
                .any(merges_values);
        // The way out of a loop that has several may be an early return.
        let own_way = nest.dominators.of(id).take_while(|&above| !has_barrier_ahead[above]).last()?;
        let is_one_of_several = match nest.predecessors[own_way][..] {
            [from] => nest.loop_of[from].is_some_and(|index| nest.loops[index].exits(function).count() > 1),
            _ => false,
        };
        (may_skip && !is_one_of_several).then_some((id, index))
    };
    function.blocks.iter().enumerate().filter_map(first_access).collect()
}

/// For each block, the last in program order that has a barrier and leads to it.
fn latest_barriers(function: &Function) -> Vec<Option<BlockId>> {
    let mut latest = vec![None; function.blocks.len()];
    for barrier in (0..latest.len()).rev().filter(|&id| function.blocks[id].has(Op::is_barrier)) {
        let mut pending = function.blocks[barrier].terminator.targets().to_vec();
        while let Some(id) = pending.pop() {
            if latest[id].is_none() {
                latest[id] = Some(barrier);
                pending.extend(function.blocks[id].terminator.targets());
            }
        }
    }
    latest
}
