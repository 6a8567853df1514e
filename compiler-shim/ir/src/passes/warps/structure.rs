//! Structurization: any control flow as nested `if (c) { }` and `do { } while (c)`, with the blocks in program order.
//!
//! An edge sets its target's flag, and a block runs if its flag is set. The blocks anchored at one nest within it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Warps;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Nest, Part};
use crate::ir::*;
use crate::passes::Job;

#[derive(Clone)]
pub enum Step {
    /// Blocks that are entered at the first, and the one of them at which they end, which has no terminator yet.
    Code(Range<BlockId>, BlockId),
    SyncPoint(Inst),
    /// With the flag, and the number that the guarded block had.
    If(Reg, BlockId),
    EndIf,
    /// With the number that its header had.
    Loop(BlockId),
    While(Reg),
}

/// Leaves only those two kinds of branch, where a warp is a vector.
pub fn run(job: &mut Job) {
    if job.warps() != Warps::Vector {
        return;
    }
    let function = job.kernel_mut();
    let steps = steps(function, |_| false);
    function.build(|b| {
        let mut open = Vec::new();
        steps.into_iter().for_each(|step| emit(b, step, &mut open));
        b.terminate(Terminator::Exit);
    });
}

/// Appends a step as ordinary control flow. `open` holds the end of each open `If` and the start of each `Loop`.
pub fn emit(b: &Builder, step: Step, open: &mut Vec<BlockId>) {
    match step {
        Step::Code(blocks, last) => {
            b.jump(blocks.start);
            b.move_to(last);
        }
        Step::SyncPoint(inst) => b.push(inst),
        Step::If(flag, _) => {
            let targets @ [body, after] = [b.new_block(), b.new_block()];
            b.terminate(Terminator::Branch(flag.into(), targets));
            b.move_to(body);
            open.push(after);
        }
        Step::EndIf => {
            let after = open.pop().expect("steps nest");
            b.jump(after);
            b.move_to(after);
        }
        Step::Loop(_) => {
            b.go_on();
            open.push(b.current_block());
        }
        Step::While(flag) => {
            let after = b.new_block();
            b.terminate(Terminator::Branch(flag.into(), [open.pop().expect("steps nest"), after]));
            b.move_to(after);
        }
    }
}

/// Takes the function apart into steps, and leaves its entry block empty for them to be put after.
///
/// No thread needs what a register holds before the first step that sets it, even in a later round of a loop.
/// Where `may_keep` allows, a nested range of blocks stays as it is, within one step.
pub fn steps(function: &mut Function, may_keep: impl Fn(Range<BlockId>) -> bool) -> Vec<Step> {
    let (nest, count) = (Nest::new(function), function.blocks.len());
    let always = nest.post_dominates_anchor(function, |_| true);
    let (mut ends, mut children) = (Vec::from_iter(1..=count), vec![Vec::new(); count]);
    for (id, anchor) in nest.anchors.iter().enumerate().skip(1).rev() {
        ends[anchor.block] = ends[anchor.block].max(ends[id]);
        children[anchor.block].push(id);
    }
    let stale = stale_at_headers(function, &nest);
    let blocks = std::mem::replace(&mut function.blocks, vec![Block::default()]);

    function.build(|b| {
        let arrivals = blocks
            .iter()
            .map(|block| block.parameters.iter().map(|&reg| b.new_reg(b.type_of(reg))).collect());
        let flags = (0..count).map(|_| b.new_reg(Type::Bool)).collect();
        let mut s = Structurer {
            b,
            nest: &nest,
            blocks: &blocks,
            flags,
            arrivals: arrivals.collect(),
            merged: vec![false; count],
            steps: Vec::new(),
            first: 0,
        };
        s.start_code();
        let (mut closers, mut id) = (Vec::<(BlockId, Step)>::new(), 0);
        loop {
            while let Some((_, closer)) = closers.pop_if(|closer| closer.0 <= id) {
                s.push(closer);
            }
            if id == count {
                s.end_code();
                return s.steps;
            }
            if s.merged[id] {
                id += 1;
                continue;
            }
            if !always[id] {
                s.push(Step::If(s.flags[id], id));
                closers.push((ends[id], Step::EndIf));
            }
            let anchored =
                |part| children[id].iter().copied().filter(move |&child| s.nest.anchors[child].part == part);
            let (after_loop, after_block) =
                (Vec::from_iter(anchored(Part::Loop)), Vec::from_iter(anchored(Part::Terminator)));
            s.reset(&after_loop);
            let loop_end = nest.headed_by(id).map(|each| each.latch + 1);
            if let Some(end) = [Some(ends[id]), loop_end].into_iter().flatten().find(|&end| may_keep(id..end))
            {
                s.keep(id..end);
                id = end;
                continue;
            }
            if let Some(end) = loop_end {
                stale[&id].0.iter().for_each(|&reg| b.forget(reg));
                s.push(Step::Loop(id));
                closers.push((end, Step::While(s.flags[id])));
            }
            if loop_end.is_some() {
                let (regs, exits) = &stale[&id];
                regs.iter().for_each(|&reg| b.forget(reg));
                s.reset(exits);
            }
            s.receive(id);
            if loop_end.is_some() {
                s.reset(&[id]);
            }
            for inst in blocks[id].insts.iter().cloned() {
                if inst.op.is_sync_point() { s.push(Step::SyncPoint(inst)) } else { b.push(inst) }
            }
            s.reset(&after_block);
            s.leave(id);
            id += 1;
        }
    })
}

/// By each loop's header, the registers that are used after the loop, and the targets of its exits.
///
/// What a round set in these is of no use in the next, and saying so keeps them from being carried round.
fn stale_at_headers(function: &Function, nest: &Nest) -> FxHashMap<BlockId, (Vec<Reg>, Vec<BlockId>)> {
    let definitions = Definitions::new(function);
    let exits = |each: &crate::analysis::nest::Loop| each.exits(function).map(|(_, to)| to).collect();
    let mut stale: FxHashMap<_, _> =
        nest.loops.iter().map(|each| (each.header, (Vec::new(), exits(each)))).collect();
    for (id, block) in function.blocks.iter().enumerate() {
        for reg in block.used_regs() {
            let home = definitions.block(reg);
            let left =
                nest.loops_around(home).map(|index| nest.loops[index]).take_while(|each| !each.contains(id));
            left.for_each(|each| stale.entry(each.header).or_default().0.push(reg));
        }
    }
    stale
}

struct Structurer<'a> {
    b: &'a Builder,
    nest: &'a Nest,
    blocks: &'a [Block],
    /// For each block, whether the thread is on its way there. For a header, that means another round.
    flags: Vec<Reg>,
    /// For each block, the registers in which its parameters arrive.
    arrivals: Vec<Vec<Reg>>,
    /// The empty blocks whose jump was made part of the branch before them.
    merged: Vec<bool>,
    steps: Vec<Step>,
    /// The first block of the code that is being added to.
    first: BlockId,
}

impl Structurer<'_> {
    fn start_code(&mut self) {
        self.first = self.b.new_block();
        self.b.move_to(self.first);
    }

    fn end_code(&mut self) {
        let end = self.b.edit(|function| function.blocks.len());
        self.steps.push(Step::Code(self.first..end, self.b.current_block()));
    }

    fn push(&mut self, step: Step) {
        self.end_code();
        self.steps.push(step);
        self.start_code();
    }

    fn reset(&self, ids: &[BlockId]) {
        for &id in ids {
            self.b.set(self.flags[id], Value::FALSE);
            self.arrivals[id].iter().for_each(|&reg| self.b.forget(reg));
        }
    }

    fn receive(&self, id: BlockId) {
        self.blocks[id]
            .parameters
            .iter()
            .zip(&self.arrivals[id])
            .for_each(|(&parameter, &reg)| self.b.set(parameter, reg));
    }

    fn send(&self, to: BlockId, values: &[Value]) {
        self.arrivals[to].iter().zip(values).for_each(|(&reg, &value)| self.b.set(reg, value));
    }

    /// Sets the flags of the targets of `id`.
    fn leave(&mut self, id: BlockId) {
        let b = self.b;
        let mut ways = std::collections::BTreeMap::new();
        match &self.blocks[id].terminator {
            Terminator::Jump(to, values) => {
                self.send(*to, values);
                b.set(self.flags[*to], Value::TRUE);
            }
            &Terminator::Branch(condition, [yes, no]) => {
                ways.extend([(yes, condition), (no, b.not(condition))])
            }
            Terminator::Switch { value, cases, default } => {
                let mut none = Value::TRUE;
                for &(case, to) in cases.iter().filter(|case| case.1 != *default) {
                    let matches = b.eq(*value, case as i64);
                    ways.entry(to)
                        .and_modify(|earlier| *earlier = b.or(*earlier, matches))
                        .or_insert(matches);
                    none = b.and(b.not(matches), none);
                }
                ways.insert(*default, none);
            }
            Terminator::Return(_) | Terminator::Exit => {}
        }
        let mut sent = rustc_hash::FxHashSet::default();
        for (mut to, condition) in ways {
            // A thread that goes another way sets the same registers again before it reads them.
            if let Terminator::Jump(next, values) = &self.blocks[to].terminator
                && self.blocks[to].insts.is_empty()
                && self.nest.loop_of[to] == self.nest.loop_of[id]
                && (*next <= id || self.nest.headed_by(*next).is_none())
                && sent.insert(*next)
            {
                self.send(*next, values);
                (self.merged[to], to) = (true, *next);
            }
            b.set(self.flags[to], condition);
        }
    }

    /// Appends a range of blocks with its own control flow. The edges that leave it set flags, and end it.
    fn keep(&mut self, range: Range<BlockId>) {
        let b = self.b;
        let (copies, end) = (Vec::from_iter(range.clone().map(|_| b.new_block())), b.new_block());
        b.jump(copies[0]);
        for (id, &copy) in range.clone().zip(&copies) {
            b.move_to(copy);
            self.receive(id);
            self.blocks[id].insts.iter().for_each(|inst| b.push(inst.clone()));
            let mut terminator = match &self.blocks[id].terminator {
                Terminator::Jump(to, values) => {
                    self.send(*to, values);
                    Terminator::jump(*to)
                }
                Terminator::Return(_) | Terminator::Exit => {
                    b.jump(end);
                    continue;
                }
                choice => choice.clone(),
            };
            terminator.retarget(|to| {
                if range.contains(&to) {
                    return copies[to - range.start];
                }
                b.move_to(b.new_block());
                b.set(self.flags[to], Value::TRUE);
                b.jump(end);
                b.current_block()
            });
            b.move_to(copy);
            b.terminate(terminator);
        }
        b.move_to(end);
    }
}
