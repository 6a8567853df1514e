//! Which blocks all the threads of a thread block run together.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::ir::{BlockId, Function, Geometry, Intrinsic, Object, Op, Reg};

/// For each block, whether some threads may run it when others do not.
pub fn divergent_blocks(function: &Function) -> Vec<bool> {
    let readers = function.readers();
    let mut branches_on = vec![Vec::new(); function.types.len()];
    for (id, block) in function.blocks.iter().enumerate() {
        block.terminator.used_regs().for_each(|reg| branches_on[reg.index()].push(id));
    }
    let joins = Joins::new(function);

    // For a divergent block, the furthest join that is known to lie beyond it.
    let mut diverged_until: Vec<Option<BlockId>> = vec![None; function.blocks.len()];
    let mut varies = vec![false; function.types.len()];
    let mut pending: Vec<Reg> =
        function.insts().filter(|inst| varies_by_itself(inst.op)).filter_map(|inst| inst.result()).collect();
    while let Some(reg) = pending.pop() {
        if std::mem::replace(&mut varies[reg.index()], true) {
            continue;
        }
        let dependents = readers[reg.index()].iter().filter(|reader| reader.1.op != Op::BarrierCount);
        pending.extend(dependents.filter_map(|reader| reader.1.result()));
        for &branch in &branches_on[reg.index()] {
            let join = joins.after[branch];
            let mut region = function.blocks[branch].terminator.targets().into_vec();
            while let Some(block) = region.pop() {
                if block == join || block == function.blocks.len() {
                    continue;
                }
                match diverged_until[block] {
                    Some(known) if joins.depth[known] <= joins.depth[join] => continue,
                    Some(known) => region.push(known),
                    None => {
                        pending.extend(function.blocks[block].insts.iter().filter_map(|inst| inst.result()));
                        region.extend(function.blocks[block].terminator.targets());
                    }
                }
                diverged_until[block] = Some(join);
            }
        }
    }
    diverged_until.iter().map(Option::is_some).collect()
}

fn varies_by_itself(op: Op) -> bool {
    match op {
        Op::Load(access) => access.volatile,
        Op::Geometry(Geometry::ThreadIdx, _)
        | Op::Address(Object::Private(_))
        | Op::Atomic(..)
        | Op::Warp { .. } => true,
        Op::Intrinsic(
            Intrinsic::LaneId | Intrinsic::ActiveMask | Intrinsic::Clock | Intrinsic::WallClock,
        ) => true,
        _ => false,
    }
}

/// The post-dominator tree. Its root, one past the last block, is the end of the kernel.
struct Joins {
    /// The first block that every path from this one reaches.
    after: Vec<BlockId>,
    depth: Vec<usize>,
}

impl Joins {
    fn new(function: &Function) -> Self {
        let end = function.blocks.len();
        let mut edges = Vec::new();
        for (id, block) in function.blocks.iter().enumerate() {
            let targets = block.terminator.targets();
            edges.extend(
                targets.iter().chain(targets.is_empty().then_some(&end)).map(|&to| (to as u32, id as u32)),
            );
        }
        edges.push((end as u32, end as u32));
        let tree = simple_fast(&DiGraph::<(), ()>::from_edges(edges), NodeIndex::new(end));
        let after: Vec<_> = (0..end)
            .map(|id| tree.immediate_dominator(NodeIndex::new(id)).map_or(end, NodeIndex::index))
            .collect();

        let mut children = vec![Vec::new(); end + 1];
        after.iter().enumerate().for_each(|(id, &parent)| children[parent].push(id));
        let (mut depth, mut pending) = (vec![0; end + 1], vec![end]);
        while let Some(parent) = pending.pop() {
            children[parent].iter().for_each(|&child| depth[child] = depth[parent] + 1);
            pending.extend(&children[parent]);
        }
        Self { after, depth }
    }
}
