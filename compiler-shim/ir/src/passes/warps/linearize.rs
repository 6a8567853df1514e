//! Linearization: all threads of a group pass every sync point together, under an explicit mask.
//!
//! A branch around sync points becomes a predicate, and the code between them runs where it holds. A loop with sync
//! points goes round while any thread is still in it. The group is the warp for the sync points that
//! the hardware's warps can pass alone, and the block for the others.

use rustc_hash::FxHashSet;

use super::structure::{self, Step};
use super::{Lanes, operations, plan};
use crate::Warps;
use crate::analysis::divergence::{Divergence, Group};
use crate::analysis::nest::Nest;
use crate::faults::Fault;
use crate::ir::*;
use crate::passes::Job;

pub fn run(job: &mut Job) {
    let (function, warps) = (job.kernel(), job.warps());
    if warps == Warps::Vector || !function.has(Op::is_sync_point) {
        return;
    }
    let (nest, count) = (&Nest::new(function), function.blocks.len());
    let no_branches = job.target.has_fault(Fault::BarriersInBranches);
    if warps == Warps::Hardware && !plan::needs_explicit_masks(job, nest) {
        return;
    }
    let mut has_sync_points =
        Vec::from_iter(function.blocks.iter().map(|block| block.has(Op::is_sync_point)));
    // Where lanes overtake and the scheduler was not needed, the hardware runs them as they are written.
    if warps == Warps::Hardware && !job.is_scheduled {
        plan::overtaking(job, nest)
            .into_iter()
            .for_each(|region| has_sync_points[region.blocks()].fill(false));
    }
    let has_sub_groups = job.has_sub_groups();
    let reach = |op| match op {
        _ if warps == Warps::Hardware => Reach::Warp,
        Op::Warp { .. } if has_sub_groups => Reach::Warp,
        _ => Reach::Block,
    };
    let has = |block: &Block, wanted| block.has(|op| op.is_sync_point() && reach(op) == wanted);
    let divergent = [Reach::Warp, Reach::Block].map(|each| {
        let divergence = match each {
            _ if !function.blocks.iter().any(|block| has(block, each)) => return vec![false; count],
            Reach::Warp => Divergence::new(function, nest, job.warp_group()),
            Reach::Block => {
                let adds_barriers =
                    function.has(|op| op.is_sync_point() && !op.is_barrier() && reach(op) == each);
                let racing = if adds_barriers { plan::racing_loads(function) } else { Vec::new() };
                Divergence::assuming(function, nest, Group::Block, racing).among(&vec![true; count])
            }
        };
        (0..count).map(|id| divergence.is_divergent(id)).collect()
    });
    let is_split = |id: BlockId| {
        [Reach::Warp, Reach::Block]
            .into_iter()
            .any(|each| divergent[each as usize][id] && has(&function.blocks[id], each))
    };
    let on_every_path = nest.on_every_path(function);
    let with_sync_points: Vec<_> = (0..count).filter(|&id| has_sync_points[id]).collect();
    if !with_sync_points.iter().any(|&id| is_split(id) || no_branches && !on_every_path[id]) {
        return;
    }

    let lanes = Lanes(job.program.lanes);
    let function = job.kernel_mut();
    let has_none = |blocks: std::ops::Range<BlockId>| {
        with_sync_points
            .get(with_sync_points.partition_point(|&id| id < blocks.start))
            .is_none_or(|&id| id >= blocks.end)
    };
    let steps = structure::steps(function, has_none);
    function.build(|b| {
        let votes = b.variable(Value::i32(0));
        let mut linearizer = Linearizer {
            b,
            lanes,
            no_branches,
            divergent,
            votes,
            scopes: Vec::new(),
            open: Vec::new(),
            guard: None,
            already_set: FxHashSet::default(),
        };
        let reaches = reaches(&steps, reach);
        steps.into_iter().zip(reaches).for_each(|(step, reach)| linearizer.add(step, reach));
        linearizer.end_guard();
        b.terminate(Terminator::Exit);
    });
}

/// The group that must pass a sync point together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Warp,
    Block,
}

/// For each step that is a sync point, or opens or closes a construct that has some, their widest reach.
fn reaches(steps: &[Step], reach: impl Fn(Op) -> Reach) -> Vec<Option<Reach>> {
    let (mut reaches, mut open) = (vec![None; steps.len()], Vec::new());
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Code(..) => {}
            Step::SyncPoint(inst) => reaches[index] = Some(reach(inst.op)),
            Step::If(..) | Step::Loop(_) => open.push(index),
            Step::EndIf | Step::While(_) => reaches[index] = reaches[open.pop().expect("steps nest")],
        }
        if let Some(&start) = open.last() {
            reaches[start] = reaches[start].max(reaches[index]);
        }
    }
    reaches
}

/// An open construct that has sync points.
struct Construct {
    /// Whether this thread is in it. There is none if all threads are.
    active: Option<Reg>,
    /// A branch that the whole group takes alike leads into it.
    is_branch: bool,
    is_divergent: bool,
}

struct Linearizer<'a> {
    b: &'a Builder,
    lanes: Lanes,
    /// Even a branch that all threads take alike must not lead round a barrier.
    no_branches: bool,
    /// By [`Reach`], for each of the old blocks, whether only some of the group may run it.
    divergent: [Vec<bool>; 2],
    votes: Reg,
    scopes: Vec<Construct>,
    open: Vec<BlockId>,
    /// If the code that is being added runs only in the active threads, the block before it.
    guard: Option<BlockId>,
    already_set: FxHashSet<Reg>,
}

impl Linearizer<'_> {
    fn active(&self) -> Option<Reg> {
        self.scopes.last().and_then(|scope| scope.active)
    }

    fn emit(&mut self, step: Step) {
        structure::emit(self.b, step, &mut self.open);
    }

    fn end_guard(&mut self) {
        if self.guard.take().is_some() {
            self.emit(Step::EndIf);
        }
    }

    fn add(&mut self, step: Step, reach: Option<Reach>) {
        let (b, active) = (self.b, self.active());
        let Some(reach) = reach else {
            let blocks = if let Step::Code(blocks, _) = &step { blocks.clone() } else { 0..0 };
            let is_empty =
                blocks.len() == 1 && b.edit(|function| function.blocks[blocks.start].insts.is_empty());
            if let Some(active) = active.filter(|_| self.guard.is_none() && !is_empty) {
                self.guard = Some(b.current_block());
                self.emit(Step::If(active, 0));
            }
            // Otherwise what the other threads hold in these would have to be kept, round every loop.
            b.edit(|function| {
                let set = function.blocks[blocks].iter().flat_map(Block::defined_regs);
                let fresh: Vec<_> = set.filter(|&reg| self.already_set.insert(reg)).collect();
                if let Some(before) = self.guard {
                    function.blocks[before]
                        .insts
                        .extend(fresh.iter().map(|&reg| Inst::new(Op::Undefined, &[reg], &[])));
                }
            });
            return self.emit(step);
        };
        self.end_guard();
        let divergent = &self.divergent[reach as usize];
        let narrowed =
            |flag: Reg| b.variable(active.map_or(flag.into(), |active| b.select(active, flag, Value::FALSE)));
        match step {
            Step::SyncPoint(inst) => self.sync_point(inst),
            Step::If(_, id) if active.is_none() && !divergent[id] && !self.no_branches => {
                self.scopes.push(Construct { active, is_branch: true, is_divergent: false });
                self.emit(step);
            }
            Step::If(flag, id) => {
                // A block's vote costs a barrier, so there nothing is skipped.
                let (active, is_branch) = (narrowed(flag), reach == Reach::Warp);
                self.scopes.push(Construct { active: Some(active), is_branch, is_divergent: divergent[id] });
                if is_branch {
                    self.emit(Step::If(self.any(active, reach), id));
                }
            }
            Step::Loop(id) => {
                let is_divergent = divergent[id];
                let active = (is_divergent || active.is_some())
                    .then(|| b.variable(active.map_or(Value::TRUE, Value::Reg)));
                self.scopes.push(Construct { active, is_branch: true, is_divergent });
                self.emit(step);
            }
            Step::While(flag) => {
                let (scope, again) = (self.scopes.pop().expect("steps nest"), narrowed(flag));
                active.into_iter().for_each(|active| b.set(active, again));
                self.emit(Step::While(if scope.is_divergent { self.any(again, reach) } else { again }));
            }
            _ => {
                if self.scopes.pop().expect("steps nest").is_branch {
                    self.emit(step);
                }
            }
        }
    }

    /// Whether `flag` is set in any thread of the group.
    fn any(&self, flag: Reg, reach: Reach) -> Reg {
        let b = self.b;
        b.variable(match reach {
            Reach::Warp => b.ne(
                b.emit(
                    Op::Warp { op: WarpOp::Ballot, masked: false },
                    self.lanes.mask_type(),
                    &[flag.into()],
                ),
                0,
            ),
            Reach::Block => operations::any_in_block(b, self.votes, flag.into()),
        })
    }

    /// Threads that are not active take part with zeros, and keep their registers.
    fn sync_point(&self, mut inst: Inst) {
        let b = self.b;
        b.locate(inst.location);
        let Some(active) = self.active() else { return b.push(inst) };
        let mut named = None;
        if let Op::Warp { op, masked: true } = inst.op {
            (inst.op, named) =
                (Op::Warp { op, masked: false }, inst.args.pop().filter(|_| op == WarpOp::Ballot));
        }
        let Some(result) = inst.result() else { return b.push(inst) };
        inst.args[0] = b.select(active, inst.args[0], 0);
        let value = b.emit(inst.op, b.type_of(result), &inst.args);
        let value = named.map_or(value, |mask| b.and(value, mask));
        b.set(
            result,
            if self.already_set.contains(&result) { b.select(active, value, result) } else { value },
        );
    }
}
