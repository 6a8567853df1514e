//! Decides in which order a block's warps run.

use super::shapes::Shapes;
use super::tree::{self, Loop, Node, Tree};
use crate::ir::{Geometry, Inst, Op, Reg, Space, Type, Value};

/// When warps take turns at a loop, this many should, so that they walk a long stretch of memory.
const WARPS_TOGETHER: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// The block goes through the kernel once, and runs a loop over its warps for each stretch of straight code.
    Phases,
    /// Each warp goes its own way, and a scheduler resumes it where it has stopped.
    Coroutines,
}

pub struct Plan {
    pub schedule: Schedule,
    /// Warps take turns, so each needs memory of its own.
    pub suspends: bool,
    /// How many blocks run as if they were one.
    pub blocks_together: u32,
    /// For each register, whether it is the same for every thread of the block that gets to it.
    agreed: Vec<bool>,
}

impl Plan {
    /// Also marks the guards and loops that suspend a warp.
    pub fn new(tree: &Tree, shapes: &Shapes, warps: u32, has_block_state: bool) -> Self {
        let mut plan = Self {
            schedule: Schedule::Phases,
            suspends: false,
            blocks_together: 1,
            agreed: vec![true; tree.types.len()],
        };
        while plan.find_disagreement(tree, &tree.nodes) {}
        if tree::has_op(&tree.nodes, |op| op == Op::Yield) || !plan.barriers_are_shared(&tree.nodes, true) {
            plan.schedule = Schedule::Coroutines;
        }
        let is_independent = !has_block_state && !tree::has_op(&tree.nodes, |op| op.is_barrier());
        let takes_turns = |repeat: &Loop| {
            plan.schedule == Schedule::Phases
                && (warps > 1 || is_independent)
                && strides_over_grid(tree, shapes, repeat)
        };
        plan.suspends = mark(&tree.nodes, &takes_turns);
        if plan.suspends && is_independent && plan.schedule == Schedule::Phases {
            plan.blocks_together = WARPS_TOGETHER.div_ceil(warps);
        }
        plan
    }

    /// All the warps that run together take a branch on `value` alike.
    pub fn is_agreed(&self, value: Value) -> bool {
        self.blocks_together == 1 && value.reg().is_none_or(|reg| self.agreed[reg.index()])
    }

    /// Returns whether it has found more.
    fn find_disagreement(&mut self, tree: &Tree, nodes: &[Node]) -> bool {
        let mut has_changed = false;
        for node in nodes {
            has_changed |= self.find_disagreement(tree, node.body());
            let mut require = |reg: Reg, may_agree: bool, inputs: &[Value]| {
                if self.agreed[reg.index()]
                    && !(may_agree && inputs.iter().all(|&input| self.is_agreed(input)))
                {
                    (self.agreed[reg.index()], has_changed) = (false, true);
                }
            };
            match node {
                Node::Inst(inst) => {
                    let inputs = if inst.op == Op::BarrierCount { &[][..] } else { &inst.args };
                    inst.results.iter().for_each(|&reg| require(reg, keeps_agreement(tree, inst), inputs));
                }
                Node::Guard(guard) => {
                    for merge in &guard.merges {
                        let is_choice = !tree.is_undefined(merge.inside) && !tree.is_undefined(merge.outside);
                        let inputs = [merge.inside, merge.outside, guard.condition.value];
                        require(merge.reg, true, &inputs[..2 + usize::from(is_choice)]);
                    }
                }
                Node::Loop(repeat) => {
                    repeat
                        .merges
                        .iter()
                        .for_each(|merge| require(merge.reg, true, &[merge.inside, merge.outside]));
                    for &(result, inner) in &repeat.results {
                        require(result, true, &[inner.into(), repeat.condition.value]);
                    }
                }
            }
        }
        has_changed
    }

    /// Whether warps that pass a barrier by have nothing left to do. `is_last`: nothing with an effect follows the nodes.
    fn barriers_are_shared(&self, nodes: &[Node], mut is_last: bool) -> bool {
        nodes.iter().rev().all(|node| {
            let is_shared = match node {
                _ if !tree::has_op(node.body(), Op::is_barrier) => true,
                Node::Inst(_) => true,
                Node::Guard(guard) => {
                    (is_last || self.is_agreed(guard.condition.value))
                        && self.barriers_are_shared(&guard.body, is_last)
                }
                Node::Loop(repeat) => {
                    (is_last || self.is_agreed(repeat.condition.value))
                        && self.barriers_are_shared(&repeat.body, false)
                }
            };
            is_last &= !tree::has_op(std::slice::from_ref(node), Op::has_effects);
            is_shared
        })
    }
}

/// Whether the same operands give every thread the same result. Loads do, unless the program has a race.
fn keeps_agreement(tree: &Tree, inst: &Inst) -> bool {
    match inst.op {
        Op::Geometry(Geometry::ThreadIdx, _) | Op::Intrinsic(crate::ir::Intrinsic::LaneId) => false,
        Op::Address(object) => object.space() != Space::Private,
        Op::Load(access) => !access.volatile && tree.type_of(inst.args[0]) != Type::Pointer(Space::Generic),
        op => op.is_pure() || op == Op::BarrierCount,
    }
}

/// Returns whether a warp may be suspended among the nodes.
fn mark(nodes: &[Node], takes_turns: &impl Fn(&Loop) -> bool) -> bool {
    let marked = nodes.iter().map(|node| match node {
        Node::Inst(inst) => inst.op.is_barrier() || inst.op == Op::Yield,
        Node::Guard(guard) => {
            guard.suspends.set(mark(&guard.body, takes_turns));
            guard.suspends.get()
        }
        Node::Loop(repeat) => {
            repeat.suspends.set(mark(&repeat.body, takes_turns) || takes_turns(repeat));
            repeat.suspends.get()
        }
    });
    marked.filter(|&suspends| suspends).count() > 0
}

/// Whether a loop's index goes up by some multiple of the grid's size. One warp alone would then leap through memory.
fn strides_over_grid(tree: &Tree, shapes: &Shapes, repeat: &Loop) -> bool {
    fn has_grid_size(tree: &Tree, value: Value, depth: u32) -> bool {
        tree.definition(value).is_some_and(|inst| match inst.op {
            Op::Geometry(Geometry::GridDim, 0) => true,
            op => {
                op.is_pure() && depth > 0 && inst.args.iter().any(|&arg| has_grid_size(tree, arg, depth - 1))
            }
        })
    }
    let strides = repeat.merges.iter().any(|merge| {
        let is_index =
            shapes.of(merge.reg, tree.type_of(merge.reg)).is_none_or(|pattern| !pattern.is_uniform());
        let step = tree.definition(merge.inside).filter(|inst| inst.args.contains(&merge.reg.into()));
        is_index
            && !tree.type_of(merge.reg).is_float()
            && step.is_some()
            && has_grid_size(tree, merge.inside, 5)
    });
    strides && tree::has_op(&repeat.body, |op| matches!(op, Op::Load(_) | Op::Store(_) | Op::Check { .. }))
}
