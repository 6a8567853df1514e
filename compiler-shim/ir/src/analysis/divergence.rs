//! Which values are uniform among a group of threads, and which blocks the whole group runs together.
//!
//! Threads part at a branch on a varying value, and rejoin as soon as their paths meet again.

use super::definitions::Definitions;
use super::nest::{Anchor, Nest, Part};
use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Block,
    /// With the block's size, more is known to be uniform: `threadIdx.y` or `threadIdx.x / 32`, say.
    Warp {
        lanes: u32,
        block: Option<[u32; 3]>,
    },
}

/// A value's bits, as far as they are known.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Bits {
    /// Those that may differ between threads that compute it together.
    varying: u64,
    /// How many of the lowest are zero.
    zeros: u32,
}

const VARYING: Bits = Bits { varying: u64::MAX, zeros: 0 };

impl Bits {
    /// How many low bits hold all that vary.
    fn span(self) -> u32 {
        u64::BITS - self.varying.leading_zeros()
    }

    /// Whether it is uniform, and a multiple of a power of two that is above all that varies in `other`.
    fn is_aligned_over(self, other: Self) -> bool {
        self.varying == 0 && self.zeros >= other.span()
    }
}

#[derive(Clone)]
pub struct Divergence<'a> {
    function: &'a Function,
    nest: &'a Nest,
    group: Group,
    homes: Vec<BlockId>,
    bits: Vec<Bits>,
    /// For each block, the innermost anchor at which threads have parted and not all rejoined.
    parted_at: Vec<Option<Anchor>>,
    /// For each block, whether threads that passed its anchor together may come to it by different edges, or not all.
    mixes: Vec<bool>,
    /// For each loop, whether threads that enter it together may leave it in different rounds.
    loops: Vec<bool>,
}

impl<'a> Divergence<'a> {
    pub fn new(function: &'a Function, nest: &'a Nest, group: Group) -> Self {
        Self::assuming(function, nest, group, []).among(&vec![true; function.blocks.len()])
    }

    /// A start for [`Self::among`], in which these registers vary whatever they are computed from.
    pub fn assuming(
        function: &'a Function,
        nest: &'a Nest,
        group: Group,
        varying: impl IntoIterator<Item = Reg>,
    ) -> Self {
        let (mut homes, mut bits) =
            (vec![0; function.types.len()], vec![Bits::default(); function.types.len()]);
        for (id, block) in function.blocks.iter().enumerate() {
            block.defined_regs().for_each(|reg| homes[reg.index()] = id);
        }
        varying.into_iter().for_each(|reg| bits[reg.index()] = VARYING);
        Self {
            function,
            nest,
            group,
            homes,
            bits,
            parted_at: Vec::new(),
            mixes: Vec::new(),
            loops: vec![false; nest.loops.len()],
        }
    }

    /// Among the threads that keep to the blocks that `count`. What varies already still does.
    pub fn among(mut self, count: &[bool]) -> Self {
        let (function, nest) = (self.function, self.nest);
        let definitions = Definitions::new(function);
        let always = nest.post_dominates_anchor(function, |id| count[id]);
        (self.parted_at, self.mixes) = (vec![None; count.len()], vec![false; count.len()]);
        let (mut left_apart, mut id) = (vec![false; nest.loops.len()], 0);
        while let Some(block) = function.blocks.get(id) {
            self.enter(id, always[id], count, &left_apart);
            self.receive(id, &definitions);
            for inst in &block.insts {
                let bits = self.of_result(inst, id);
                for reg in &inst.results {
                    let known = &mut self.bits[reg.index()];
                    *known = Bits {
                        varying: (known.varying | bits.varying) & low_bits(function.type_of(*reg).bits()),
                        ..bits
                    };
                }
            }
            // A loop is gone over again for as long as its latch or its exits show more to vary.
            if let Some(index) = nest.loop_of[id].filter(|&index| nest.loops[index].latch == id) {
                let each = nest.loops[index];
                let inside = Some(Anchor { block: each.header, part: Part::Terminator });
                let apart =
                    each.exits(function).any(|(from, to)| count[to] && self.parted_on(from, count) >= inside);
                self.loops[index] |= apart;
                let is_news = apart && !std::mem::replace(&mut left_apart[index], true);
                if self.receive(each.header, &definitions) || is_news {
                    id = each.header;
                    continue;
                }
            }
            id += 1;
        }
        self
    }

    /// Whether threads that run `block` together may hold different values in `value`.
    pub fn varies_in(&self, value: impl Into<Value>, block: BlockId) -> bool {
        self.bits_in(value.into(), block).varying != 0
    }

    /// The same, where it is set. After a loop that [`Self::is_left_apart`], a uniform value of the loop's varies too.
    pub fn varies(&self, reg: Reg) -> bool {
        self.bits[reg.index()].varying != 0
    }

    /// How many of the lowest bits of `value` are known to be zero.
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.bits_in(value, 0).zeros
    }

    /// Whether some of the group may run `block` while others do not.
    pub fn is_divergent(&self, block: BlockId) -> bool {
        self.parted_at[block].is_some()
    }

    /// The innermost place where the threads that run `block` have parted from others.
    pub fn parted_at(&self, block: BlockId) -> Option<Anchor> {
        self.parted_at[block]
    }

    /// Whether threads that had parted may meet in `block`.
    pub fn is_divergent_join(&self, block: BlockId) -> bool {
        self.mixes[block]
    }

    /// Whether threads that enter the loop with this index together may leave it in different rounds.
    pub fn is_left_apart(&self, index: usize) -> bool {
        self.loops[index]
    }

    /// Whether threads that run `block` together may leave it different ways.
    pub fn branches_apart(&self, block: BlockId) -> bool {
        let terminator = &self.function.blocks[block].terminator;
        terminator.targets().len() > 1 && self.varies_in(terminator.args()[0], block)
    }

    fn bits_in(&self, value: Value, block: BlockId) -> Bits {
        let reg = match value {
            Value::Const(_, bits) => return Bits { varying: 0, zeros: bits.trailing_zeros() },
            Value::Reg(reg) => reg,
        };
        let around = self.nest.loops_around(self.homes[reg.index()]);
        let mut left = around.take_while(|&index| !self.nest.loops[index].contains(block));
        let bits = self.bits[reg.index()];
        if left.any(|index| self.loops[index]) { Bits { varying: u64::MAX, ..bits } } else { bits }
    }

    /// Where the threads that take an edge from `block` have parted.
    fn parted_on(&self, block: BlockId, count: &[bool]) -> Option<Anchor> {
        let ways =
            || self.function.blocks[block].terminator.targets().into_iter().filter(|&to| count[to]).count();
        if self.branches_apart(block) && ways() > 1 {
            Some(Anchor { block, part: Part::Terminator })
        } else {
            self.parted_at[block]
        }
    }

    fn enter(&mut self, id: BlockId, post_dominates_anchor: bool, count: &[bool], left_apart: &[bool]) {
        let (nest, anchor) = (self.nest, self.nest.anchors[id]);
        if id == 0 || !count[id] {
            return;
        }
        if let Some((each, index)) = nest.headed_by(id).zip(nest.loop_of[id]) {
            let rounds = left_apart[index].then_some(Anchor { block: id, part: Part::Loop });
            self.parted_at[id] = rounds.or(self.parted_at[each.preheader]);
            return;
        }
        let before = nest.headed_by(anchor.block).filter(|_| anchor.part == Part::Loop);
        self.mixes[id] =
            nest.predecessors[id].iter().any(|&from| self.parted_on(from, count) >= Some(anchor));
        self.parted_at[id] = match self.mixes[id] && !post_dominates_anchor {
            true => Some(anchor),
            false => self.parted_at[before.map_or(anchor.block, |each| each.preheader)],
        };
    }

    /// Updates the parameters of `block`, and returns whether more of them varies.
    fn receive(&mut self, id: BlockId, definitions: &Definitions) -> bool {
        let mut changed = false;
        for &parameter in &self.function.blocks[id].parameters {
            let passed = definitions.incoming(parameter).iter().zip(&self.nest.predecessors[id]);
            let defined = passed.filter(|(value, _)| !definitions.is_undefined(**value));
            let varying = match defined.clone().next() {
                Some((first, _)) if self.mixes[id] && defined.clone().any(|(value, _)| value != first) => {
                    u64::MAX
                }
                _ => defined.fold(0, |all, (&value, &from)| all | self.bits_in(value, from).varying),
            };
            let known = &mut self.bits[parameter.index()].varying;
            if varying & !*known != 0 {
                // Giving up on the second change keeps the rounds few.
                (*known, changed) = (if *known == 0 { varying } else { u64::MAX }, true);
            }
        }
        changed
    }

    fn of_result(&self, inst: &Inst, block: BlockId) -> Bits {
        let operand = |position: usize| self.bits_in(inst.args[position], block);
        let uniform_if = |uniform: bool| if uniform { Bits::default() } else { VARYING };
        let from_operands =
            || uniform_if((0..inst.args.len()).all(|position| operand(position).varying == 0));
        let lanes = if let Group::Warp { lanes, .. } = self.group { Some(u64::from(lanes)) } else { None };
        match inst.op {
            Op::Geometry(Geometry::ThreadIdx, axis) => self.thread_index(axis.into()),
            Op::Int(op) | Op::NoWrap(op) => {
                arithmetic(op, operand(0), operand(1), inst.args[1].constant()).unwrap_or_else(from_operands)
            }
            Op::Convert(Convert::Resize) => operand(0),
            Op::Convert(Convert::SignExtend)
                if operand(0).span() < self.function.type_of(inst.args[0]).bits() =>
            {
                operand(0)
            }
            Op::Compare(compare) if is_decided_above(compare, &inst.args, [operand(0), operand(1)]) => {
                Bits::default()
            }
            // A warp reads a word once. The warps of a block read it at different times.
            Op::Load(Access { volatile: true, .. }) | Op::Atomic(AtomicOp::Load, _) if lanes.is_none() => {
                VARYING
            }
            Op::Atomic(AtomicOp::Load, _) => from_operands(),
            Op::BarrierCount => Bits::default(),
            Op::Warp { op: WarpOp::Ballot, masked } => {
                uniform_if(lanes.is_some() && (!masked || operand(1).varying == 0))
            }
            Op::Warp { op: WarpOp::Shuffle(Shuffle::Index), .. } => {
                let is_whole = |(lanes, width): (u64, u64)| width % lanes == 0;
                uniform_if(
                    operand(1).varying == 0 && lanes.zip(inst.args[2].constant()).is_some_and(is_whole),
                )
            }
            Op::Address(Object::Private(_))
            | Op::Atomic(..)
            | Op::Warp { .. }
            | Op::Call(_)
            | Op::Check { .. } => VARYING,
            Op::Intrinsic(Intrinsic::LaneId) => Bits { varying: lanes.unwrap_or(64) - 1, zeros: 0 },
            Op::Load(_) => from_operands(),
            op if op.is_pure() => from_operands(),
            _ => VARYING,
        }
    }

    fn thread_index(&self, axis: usize) -> Bits {
        let Group::Warp { lanes, block: Some(sizes) } = self.group else { return VARYING };
        let below: u32 = sizes[..axis].iter().product();
        let is_last = sizes[axis + 1..].iter().all(|&size| size == 1);
        match lanes % below {
            _ if below.is_multiple_of(lanes) => Bits::default(),
            // A warp then holds an aligned run of this index.
            0 if is_last || sizes[axis].is_multiple_of(lanes / below) => {
                Bits { varying: (lanes / below - 1).into(), zeros: 0 }
            }
            _ => VARYING,
        }
    }
}

fn arithmetic(op: IntOp, x: Bits, y: Bits, constant: Option<u64>) -> Option<Bits> {
    let (either, fewest) = (x.varying | y.varying, x.zeros.min(y.zeros));
    let spread = if either == 0 { 0 } else { u64::MAX };
    let (varying, zeros) = match (op, constant) {
        (IntOp::And, _) => (either & constant.unwrap_or(u64::MAX), x.zeros.max(y.zeros)),
        (IntOp::Or | IntOp::Xor, _) => (either, fewest),
        // No carry comes out of the bits that vary.
        (IntOp::Add, _) if x.is_aligned_over(y) || y.is_aligned_over(x) => (either, fewest),
        (IntOp::Add | IntOp::Sub, _) => (spread, fewest),
        (IntOp::Mul, _) => (spread, (x.zeros + y.zeros).min(64)),
        (IntOp::Shl, Some(shift @ 0..32)) => (x.varying << shift, (x.zeros + shift as u32).min(64)),
        (IntOp::LShr, Some(shift @ 0..32)) => (x.varying >> shift, 0),
        (IntOp::AShr, Some(shift @ 0..32)) if x.span() < 8 => (x.varying >> shift, 0),
        (IntOp::UDiv, _) if y.is_aligned_over(x) => (0, 0),
        _ => return None,
    };
    Some(Bits { varying, zeros })
}

/// Whether a comparison with a uniform bound comes out the same whatever the other operand's varying bits are.
fn is_decided_above(compare: Compare, args: &[Value], [x, y]: [Bits; 2]) -> bool {
    let next = |position: usize| {
        args[position].constant().map_or(VARYING, |bits| Bits { varying: 0, zeros: bits.trailing_ones() })
    };
    let fits = |bound: Bits, other: Bits| other.span() < 8 && bound.is_aligned_over(other);
    match compare {
        Compare::ULt | Compare::SLt => fits(y, x) || fits(next(0), y),
        Compare::ULe | Compare::SLe => fits(x, y) || fits(next(1), x),
        _ => false,
    }
}
