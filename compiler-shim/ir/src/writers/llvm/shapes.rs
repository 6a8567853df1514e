//! How each value changes from lane to lane.
//!
//! What follows a known pattern is computed on scalars, and as an address gives plain loads in place of gathers.

use std::rc::Rc;

use super::tree::{Node, Tree};
use crate::ir::evaluate;
use crate::ir::{
    Compare, Convert, Geometry, Inst, IntOp, Intrinsic, Op, Reg, Type, Value, WarpOp, low_bits, sign_extend,
};

/// A warp is cut into at most this many runs, since each takes its own scalar instructions.
const MOST_RUNS: usize = 4;

/// A lane's value is its run's base plus the lane's offset, modulo the type's size. Only the bases are unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// How many runs of consecutive lanes there are. A row of a narrow block is one.
    pub runs: usize,
    /// This many low bits of each base are zero. With all of them, the value is constant.
    zeros: u32,
    /// One for each lane, or one for all.
    offsets: Rc<[u64]>,
    bits: u32,
}

impl Pattern {
    fn unknown(ty: Type, runs: usize, zeros: u32) -> Self {
        Self { runs, zeros: zeros.min(ty.bits()), offsets: [0].into(), bits: ty.bits() }
    }

    fn constant(ty: Type, value: u64) -> Self {
        Self { runs: 1, zeros: ty.bits(), offsets: [value].into(), bits: ty.bits() }
    }

    pub fn offset(&self, lane: usize) -> u64 {
        self.offsets[lane.min(self.offsets.len() - 1)]
    }

    /// How much more a lane has than the first of its run.
    pub fn step(&self, lane: usize, lanes: usize) -> i64 {
        let first = lane - lane % (lanes / self.runs);
        sign_extend(self.offset(lane).wrapping_sub(self.offset(first)), self.bits)
    }

    pub fn is_constant(&self) -> bool {
        self.zeros == self.bits
    }

    pub fn is_uniform(&self) -> bool {
        self.runs == 1 && self.offsets.len() == 1
    }

    /// The zero bits at the bottom of every lane's value.
    fn trailing_zeros(&self) -> u32 {
        self.offsets.iter().fold(self.zeros, |zeros, offset| zeros.min(offset.trailing_zeros()))
    }
}

/// The shape of each register. It has no [`Pattern`] if it is varying.
pub struct Shapes {
    known: Vec<Knowledge>,
    lanes: usize,
    block: [u32; 3],
}

#[derive(Clone, PartialEq, Eq)]
enum Knowledge {
    /// Nothing has set it so far, so any value will do.
    Undefined,
    Pattern(Pattern),
    Varying,
}

impl Shapes {
    pub fn new(tree: &Tree, parameters: &[Reg], lanes: usize, block: [u32; 3]) -> Self {
        let mut shapes = Self { known: vec![Knowledge::Undefined; tree.types.len()], lanes, block };
        for &reg in parameters {
            shapes.known[reg.index()] = Knowledge::Pattern(Pattern::unknown(tree.type_of(reg), 1, 0));
        }
        while shapes.visit(tree, &tree.nodes) {}
        shapes
    }

    pub fn of(&self, value: impl Into<Value>, ty: Type) -> Option<Pattern> {
        match self.knowledge(value.into()) {
            Knowledge::Undefined => Some(Pattern::constant(ty, 0)),
            Knowledge::Pattern(pattern) => Some(pattern),
            Knowledge::Varying => None,
        }
    }

    pub fn is_uniform(&self, value: impl Into<Value>) -> bool {
        self.of(value, Type::Bool).is_some_and(|pattern| pattern.is_uniform())
    }

    /// How many runs of consecutive `threadIdx.x` a warp has, if it has a few.
    pub fn rows(&self) -> usize {
        self.thread_index(0).map_or(1, |pattern| {
            self.finest(&[&pattern], |lane| pattern.offset(lane).wrapping_sub(lane as u64)).unwrap_or(1)
        })
    }

    fn knowledge(&self, value: Value) -> Knowledge {
        match value {
            Value::Reg(reg) => self.known[reg.index()].clone(),
            Value::Const(ty, bits) => Knowledge::Pattern(Pattern::constant(ty, bits)),
        }
    }

    /// Returns whether what is known of a loop's registers has changed.
    fn visit(&mut self, tree: &Tree, nodes: &[Node]) -> bool {
        let mut has_changed = false;
        for node in nodes {
            match node {
                Node::Inst(inst) => {
                    let Some(result) = inst.result().filter(|_| inst.op != Op::Undefined) else { continue };
                    let knowledge = self.checked(tree.type_of(result), self.result(tree, inst));
                    inst.results.iter().for_each(|reg| self.known[reg.index()] = knowledge.clone());
                }
                Node::Guard(guard) => {
                    has_changed |= self.visit(tree, &guard.body);
                    let is_uniform = self.is_uniform(guard.condition.value);
                    for merge in &guard.merges {
                        self.known[merge.reg.index()] =
                            match [merge.inside, merge.outside].map(|value| self.knowledge(value)) {
                                [one, other] if is_uniform => self.meet(tree.type_of(merge.reg), one, other),
                                [only, _]
                                    if merge.inside == merge.outside || tree.is_undefined(merge.outside) =>
                                {
                                    only
                                }
                                [_, only] if tree.is_undefined(merge.inside) => only,
                                _ => Knowledge::Varying,
                            };
                    }
                }
                Node::Loop(repeat) => {
                    repeat.merges.iter().for_each(|merge| _ = self.widen(tree, merge.reg, merge.outside));
                    has_changed |= self.visit(tree, &repeat.body);
                    repeat
                        .merges
                        .iter()
                        .for_each(|merge| has_changed |= self.widen(tree, merge.reg, merge.inside));
                    let is_uniform = self.is_uniform(repeat.condition.value);
                    for &(result, inner) in &repeat.results {
                        self.known[result.index()] =
                            if is_uniform { self.knowledge(inner.into()) } else { Knowledge::Varying };
                    }
                }
            }
        }
        has_changed
    }

    fn widen(&mut self, tree: &Tree, reg: Reg, value: Value) -> bool {
        let met = self.meet(tree.type_of(reg), self.knowledge(reg.into()), self.knowledge(value));
        std::mem::replace(&mut self.known[reg.index()], met.clone()) != met
    }

    /// Only integers have patterns that are not uniform, apart from constant masks.
    fn checked(&self, ty: Type, pattern: Option<Pattern>) -> Knowledge {
        let is_useful = |pattern: &Pattern| match ty {
            Type::Bool => pattern.is_uniform() || pattern.is_constant(),
            _ => pattern.is_uniform() || !ty.is_float(),
        };
        pattern.filter(is_useful).map_or(Knowledge::Varying, Knowledge::Pattern)
    }

    fn meet(&self, ty: Type, one: Knowledge, other: Knowledge) -> Knowledge {
        match (one, other) {
            (Knowledge::Undefined, known) | (known, Knowledge::Undefined) => known,
            (Knowledge::Pattern(one), Knowledge::Pattern(other)) => {
                self.checked(ty, self.either(&one, &other))
            }
            _ => Knowledge::Varying,
        }
    }

    /// A pattern for a value that all lanes take from one of these.
    fn either(&self, one: &Pattern, other: &Pattern) -> Option<Pattern> {
        let gap = |lane| one.offset(lane).wrapping_sub(other.offset(lane)) & low_bits(one.bits);
        let zeros = self
            .span(&[one, other])
            .fold(one.zeros.min(other.zeros), |zeros, lane| zeros.min(gap(lane).trailing_zeros()));
        Some(Pattern { runs: self.finest(&[one, other], gap)?, zeros, ..one.clone() })
    }

    /// The lanes that can differ in these patterns' offsets.
    fn span(&self, patterns: &[&Pattern]) -> std::ops::Range<usize> {
        0..patterns.iter().map(|pattern| pattern.offsets.len()).max().unwrap_or(1)
    }

    /// The fewest runs, and no fewer than the patterns have, within each of which `key` does not change.
    fn finest(&self, patterns: &[&Pattern], key: impl Fn(usize) -> u64) -> Option<usize> {
        let least = patterns.iter().map(|pattern| pattern.runs).max().unwrap_or(1);
        let mut choices =
            std::iter::successors(Some(least), |runs| Some(2 * runs)).take_while(|&runs| runs <= MOST_RUNS);
        choices
            .find(|runs| self.span(patterns).all(|lane| key(lane) == key(lane - lane % (self.lanes / runs))))
    }

    fn build(
        &self,
        ty: Type,
        runs: usize,
        zeros: u32,
        from: &[&Pattern],
        offset: impl Fn(usize) -> u64,
    ) -> Pattern {
        let mut offsets: Vec<_> = self.span(from).map(|lane| offset(lane) & low_bits(ty.bits())).collect();
        if offsets.iter().all(|&other| other == offsets[0]) {
            offsets.truncate(1);
        }
        let zeros = zeros.min(ty.bits());
        Pattern {
            runs: if zeros == ty.bits() { 1 } else { runs },
            zeros,
            offsets: offsets.into(),
            bits: ty.bits(),
        }
    }

    /// The runs within which the patterns' bits from `low` up are the same in all lanes. The offsets tell those below.
    fn high_bits_agree(&self, patterns: &[&Pattern], low: u32) -> Option<usize> {
        let runs = patterns
            .iter()
            .map(|&pattern| self.finest(&[pattern], |lane| pattern.offset(lane).unbounded_shr(low)));
        runs.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Whether sign- or zero-extending the value keeps the steps between the lanes of each run.
    pub fn never_wraps(&self, pattern: &Pattern) -> bool {
        self.high_bits_agree(&[pattern], pattern.zeros.min(pattern.bits - 1)) == Some(pattern.runs)
    }

    fn thread_index(&self, axis: u8) -> Option<Pattern> {
        let threads = self.block.iter().product::<u32>() as usize;
        let index =
            |warp: usize, lane: usize| thread_index(self.block, axis, (warp * self.lanes + lane) as u64);
        let first = Pattern {
            offsets: (0..self.lanes).map(|lane| index(0, lane)).collect(),
            ..Pattern::constant(Type::I32, 0)
        };
        let first = self.build(Type::I32, 1, 32, &[&first], |lane| first.offset(lane));
        (1..threads.div_ceil(self.lanes)).try_fold(first, |so_far, warp| {
            let offsets = (0..self.lanes).map(|lane| index(warp, lane)).collect();
            self.either(&so_far, &Pattern { offsets, ..Pattern::constant(Type::I32, 0) })
        })
    }

    fn result(&self, tree: &Tree, inst: &Inst) -> Option<Pattern> {
        let ty = tree.type_of(inst.results[0]);
        let uniform = |holds: bool| holds.then(|| Pattern::unknown(ty, 1, 0));
        match inst.op {
            Op::Geometry(Geometry::ThreadIdx, axis) => self.thread_index(axis),
            Op::Geometry(Geometry::BlockDim, axis) => {
                Some(Pattern::constant(ty, self.block[usize::from(axis)].into()))
            }
            Op::Intrinsic(Intrinsic::LaneId) => {
                Some(Pattern { offsets: (0..self.lanes as u64).collect(), ..Pattern::constant(ty, 0) })
            }
            Op::Load(_) | Op::Atomic(crate::ir::AtomicOp::Load, _) => uniform(self.is_uniform(inst.args[0])),
            Op::Warp { op: WarpOp::Shuffle(_), .. } => {
                uniform(inst.args[..2].iter().any(|&arg| self.is_uniform(arg)))
            }
            Op::Atomic(..) | Op::Check { uniform: false, .. } | Op::Intrinsic(Intrinsic::Ptx(_)) => None,
            Op::Check { .. } => uniform(self.is_uniform(inst.args[0])),
            op if !op.is_pure() => uniform(true),
            op => {
                let args = inst
                    .args
                    .iter()
                    .map(|&arg| self.of(arg, tree.type_of(arg)))
                    .collect::<Option<Vec<_>>>()?;
                let args: Vec<_> = args.iter().collect();
                let types: Vec<_> = inst.args.iter().map(|&arg| tree.type_of(arg)).collect();
                self.folded(op, ty, &types, &args).or_else(|| self.integer(op, ty, &args)).or_else(|| {
                    let runs = self.high_bits_agree(&args, 0).or(args.is_empty().then_some(1))?;
                    let zeros = match op {
                        Op::Int(IntOp::Mul) | Op::NoWrap(IntOp::Mul) => {
                            args[0].trailing_zeros() + args[1].trailing_zeros()
                        }
                        Op::Int(IntOp::Shl) | Op::NoWrap(IntOp::Shl) => args[0].trailing_zeros(),
                        _ => 0,
                    };
                    Some(Pattern::unknown(ty, runs, zeros))
                })
            }
        }
    }

    fn folded(&self, op: Op, ty: Type, types: &[Type], args: &[&Pattern]) -> Option<Pattern> {
        (!args.is_empty() && args.iter().all(|arg| arg.is_constant())).then_some(())?;
        let in_lane = |lane| {
            let values: Vec<_> =
                args.iter().zip(types).map(|(arg, &ty)| Value::Const(ty, arg.offset(lane))).collect();
            if op == Op::Select {
                values[if args[0].offset(lane) != 0 { 1 } else { 2 }].constant()
            } else {
                evaluate(op, ty, &values)
            }
        };
        let values = self.span(args).map(in_lane).collect::<Option<Vec<_>>>()?;
        Some(self.build(ty, 1, ty.bits(), args, |lane| values[lane]))
    }

    /// The operations that keep a pattern.
    fn integer(&self, op: Op, ty: Type, args: &[&Pattern]) -> Option<Pattern> {
        let literal =
            |pattern: &Pattern| (pattern.is_constant() && pattern.is_uniform()).then(|| pattern.offset(0));
        let scaled = |x: &Pattern, factor: u64| {
            self.build(ty, x.runs, x.zeros + factor.trailing_zeros(), &[x], |lane| {
                x.offset(lane).wrapping_mul(factor)
            })
        };
        let low = |x: &Pattern, lane: usize, zeros: u32| x.offset(lane) & !u64::MAX.unbounded_shl(zeros);
        let op = match op {
            Op::NoWrap(op) => Op::Int(op),
            Op::Offset => Op::Int(IntOp::Add),
            op => op,
        };
        Some(match (op, args) {
            (Op::Int(op @ (IntOp::Add | IntOp::Sub)), &[x, y]) => {
                let combine = if op == IntOp::Add { u64::wrapping_add } else { u64::wrapping_sub };
                self.build(ty, x.runs.max(y.runs), x.zeros.min(y.zeros), args, |lane| {
                    combine(x.offset(lane), y.offset(lane))
                })
            }
            (Op::Int(IntOp::Mul), &[x, y]) => {
                literal(y).map(|factor| scaled(x, factor)).or_else(|| Some(scaled(y, literal(x)?)))?
            }
            (Op::Int(IntOp::Shl), &[x, y]) => {
                scaled(x, 1 << literal(y).filter(|&shift| shift < ty.bits().into())?)
            }
            (Op::Int(IntOp::Xor), &[x, y]) if literal(y) == Some(low_bits(ty.bits())) => {
                self.build(ty, x.runs, x.zeros, args, |lane| !x.offset(lane))
            }
            (Op::Int(IntOp::And), &[x, y])
                if literal(y).is_some_and(|mask| mask.unbounded_shr(x.zeros) == 0) =>
            {
                self.build(ty, 1, ty.bits(), args, |lane| x.offset(lane) & y.offset(0))
            }
            (Op::Int(op @ (IntOp::And | IntOp::Or | IntOp::Xor)), &[x, y]) => {
                let zeros = x.zeros.min(y.zeros);
                let bitwise = |x: u64, y: u64| match op {
                    IntOp::And => x & y,
                    IntOp::Or => x | y,
                    _ => x ^ y,
                };
                let cleared = if op == IntOp::And { x.trailing_zeros().max(y.trailing_zeros()) } else { 0 };
                let offset = |lane| bitwise(low(x, lane, zeros), low(y, lane, zeros));
                self.build(ty, self.high_bits_agree(args, zeros)?, zeros.max(cleared), args, offset)
            }
            (Op::Int(IntOp::LShr | IntOp::AShr), &[x, y]) => {
                let (shift, zeros) =
                    (literal(y).filter(|&shift| shift < ty.bits().into())? as u32, x.zeros.min(x.bits - 1));
                let runs = self.high_bits_agree(&[x], zeros)?;
                self.build(ty, runs, zeros.saturating_sub(shift), args, |lane| low(x, lane, zeros) >> shift)
            }
            (Op::Convert(Convert::Resize | Convert::SignExtend), &[x]) if ty.bits() > x.bits => {
                let zeros = x.zeros.min(x.bits - 1);
                self.build(ty, self.high_bits_agree(args, zeros)?, zeros, args, |lane| low(x, lane, zeros))
            }
            (
                Op::Convert(
                    Convert::Resize | Convert::PointerToInt | Convert::IntToPointer | Convert::ToGeneric,
                ),
                &[x],
            ) => self.build(ty, x.runs, x.zeros, args, |lane| x.offset(lane)),
            (Op::Select, &[condition, x, y]) if condition.is_uniform() => self.either(x, y)?,
            // Where the high bits are equal the low ones decide, and they may decide alike in every lane.
            (
                Op::Compare(
                    compare @ (Compare::Eq
                    | Compare::Ne
                    | Compare::ULt
                    | Compare::ULe
                    | Compare::SLt
                    | Compare::SLe),
                ),
                &[x, y],
            ) => {
                let zeros = x.zeros.min(y.zeros).min(x.bits - 1);
                let decision = |lane| match (compare, low(x, lane, zeros), low(y, lane, zeros)) {
                    (Compare::Eq | Compare::Ne, x, y) => x == y,
                    (Compare::ULt | Compare::SLt, x, y) => x < y,
                    (_, x, y) => x <= y,
                };
                let runs =
                    self.finest(args, |lane| decision(lane).into())?.max(self.high_bits_agree(args, zeros)?);
                Pattern::unknown(ty, runs, 0)
            }
            _ => return None,
        })
    }
}

/// How many threads one step along `axis` passes, and the size at which the index starts again, if it ever does.
pub fn axis_layout(block: [u32; 3], axis: u8) -> (u64, Option<u64>) {
    let (before, rest) = block.split_at(axis.into());
    let is_outermost = rest[0] > 1 && rest[1..].iter().all(|&side| side == 1);
    (before.iter().product::<u32>().into(), (!is_outermost).then_some(rest[0].into()))
}

fn thread_index(block: [u32; 3], axis: u8, thread: u64) -> u64 {
    let (stride, size) = axis_layout(block, axis);
    size.map_or(thread / stride, |size| thread / stride % size)
}
