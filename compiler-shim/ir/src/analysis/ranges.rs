//! The least and the greatest value of each integer, as signed numbers.

use super::counters::Counter;
use super::definitions::Definitions;
use super::nest::Nest;
use crate::Specialization;
use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// Every value of a type.
    pub fn whole(ty: Type) -> Self {
        Self::new(-1 << (ty.bits() - 1), (1 << (ty.bits() - 1)) - 1)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The same bits of a `ty` as unsigned numbers.
    pub fn unsigned(self, ty: Type) -> Self {
        if self.low >= 0 { self } else { Self::new(0, low_bits(ty.bits()).into()) }
    }

    /// The results of an operation on two `ty`, before they wrap around.
    pub fn of_operation(op: IntOp, left: Self, right: Self, ty: Type) -> Option<Self> {
        let is_shift = 0 <= right.low && right.high < ty.bits().into();
        let corners = |combine: fn(i128, i128) -> i128| {
            let results = [left.low, left.high].map(|x| [right.low, right.high].map(|y| combine(x, y)));
            results.into_iter().flatten().map(|result| Self::new(result, result)).reduce(Self::union)
        };
        let unsigned = left.unsigned(ty);
        Some(match op {
            IntOp::Add => corners(|x, y| x + y)?,
            IntOp::Sub => corners(|x, y| x - y)?,
            IntOp::Mul => corners(|x, y| x * y)?,
            IntOp::Shl if is_shift => corners(|x, y| x << y)?,
            IntOp::AShr if is_shift => corners(|x, y| x >> y)?,
            IntOp::LShr if is_shift => Self::new(unsigned.low >> right.high, unsigned.high >> right.low),
            IntOp::SDiv if right.low > 0 => corners(|x, y| x / y)?,
            IntOp::UDiv if right.low > 0 => Self::new(unsigned.low / right.high, unsigned.high / right.low),
            IntOp::URem if right.low > 0 => Self::new(0, unsigned.high.min(right.high - 1)),
            IntOp::SRem if right.low > 0 => {
                Self::new(left.low.clamp(1 - right.high, 0), left.high.clamp(0, right.high - 1))
            }
            IntOp::And => Self::new(0, unsigned.high.min(right.unsigned(ty).high)),
            IntOp::Or | IntOp::Xor if left.low >= 0 && right.low >= 0 => {
                let low = if op == IntOp::Or { left.low.max(right.low) } else { 0 };
                Self::new(low, left.high + right.high)
            }
            _ => return None,
        })
    }
}

pub struct Ranges(Vec<Range>);

impl Ranges {
    /// Within a launch, in which each block does the work of `blocks_in_one`.
    pub fn in_launch(function: &Function, launch: &Specialization, blocks_in_one: u32) -> Self {
        Self::new(function, |index, axis| match (index, usize::from(axis)) {
            (Geometry::ThreadIdx, axis) => Some(launch.block.map_or(1024, |block| block[axis])),
            (Geometry::BlockIdx, 0) => launch.grid.map(|grid| grid[0].div_ceil(blocks_in_one)),
            (Geometry::BlockIdx, axis) => launch.grid.map(|grid| grid[axis]),
            _ => None,
        })
    }

    /// `sizes` has the number of values of each thread or block index.
    pub fn new(function: &Function, sizes: impl Fn(Geometry, u8) -> Option<u32>) -> Self {
        let (nest, definitions) = (Nest::new(function), Definitions::new(function));
        let mut ranges = Self(function.types.iter().map(|&ty| Range::whole(ty)).collect());
        for (id, block) in function.blocks.iter().enumerate() {
            match nest.headed_by(id).map(|each| Counter::of(each, function, &nest, &definitions)) {
                Some(Some(counter)) => {
                    let start = ranges.of(definitions.incoming(counter.reg)[0]);
                    ranges.narrow(counter.reg, ranges.of_counter(counter, start));
                }
                Some(None) => {}
                None => block.parameters.iter().for_each(|&reg| {
                    let incoming = definitions.incoming(reg).iter().map(|&value| ranges.of(value));
                    ranges.narrow(reg, incoming.reduce(Range::union));
                }),
            }
            for inst in &block.insts {
                let &[result] = &inst.results[..] else { continue };
                let (ty, operand) = (function.type_of(result), |index: usize| ranges.of(inst.args[index]));
                let range = match inst.op {
                    Op::Geometry(index, axis) => {
                        sizes(index, axis).map(|size| Range::new(0, i128::from(size) - 1))
                    }
                    Op::Copy | Op::Convert(Convert::SignExtend) => Some(operand(0)),
                    Op::Convert(Convert::Resize) if function.type_of(inst.args[0]).size() > ty.size() => {
                        Some(operand(0))
                    }
                    Op::Convert(Convert::Resize) => Some(operand(0).unsigned(function.type_of(inst.args[0]))),
                    Op::Select => Some(operand(1).union(operand(2))),
                    Op::Int(op) | Op::NoWrap(op) => Range::of_operation(op, operand(0), operand(1), ty),
                    _ => None,
                };
                ranges.narrow(result, range);
            }
        }
        ranges
    }

    /// A range that does not fit the register's type says nothing, since its values wrap around.
    fn narrow(&mut self, reg: Reg, range: Option<Range>) {
        let known = &mut self.0[reg.index()];
        *known = range.filter(|range| range.is_within(*known)).unwrap_or(*known);
    }

    fn of_counter(&self, counter: Counter, start: Range) -> Option<Range> {
        let (bound, whole) = (self.of(counter.bound), self.0[counter.reg.index()]);
        if counter.order == Some(Compare::ULt) && (start.low < 0 || bound.low < 0) {
            return None;
        }
        let allowed = Range { low: if counter.order == Some(Compare::ULt) { 0 } else { whole.low }, ..whole };
        // A counter that goes down is taken as its mirror image.
        let mirror =
            |range: Range| if counter.descends { Range::new(-range.high, -range.low) } else { range };
        let [start, step, bound, allowed] = [start, self.of(counter.step), bound, allowed].map(mirror);
        let is_fixed = |range: Range| range.low == range.high;
        let meets_bound = start.high < bound.low
            && (step.high == 1
                || [start, step, bound].into_iter().all(is_fixed)
                    && (bound.low - start.low).checked_rem(step.low) == Some(0));
        let last = match counter.order {
            Some(_) => bound.high,
            None if meets_bound => bound.high - step.low,
            None => return None,
        };
        let high = start.high.max(if counter.tests_next { last } else { last + step.high });
        // Neither it nor a next value that is tested may wrap around.
        let furthest = high + if counter.tests_next { step.high } else { 0 };
        (step.low > 0 && furthest <= allowed.high).then(|| mirror(Range::new(start.low, high)))
    }

    /// Of a value that is no integer, it means nothing.
    pub fn of(&self, value: Value) -> Range {
        match value {
            Value::Reg(reg) => self.0[reg.index()],
            Value::Const(ty, bits) => {
                let number = sign_extend(bits, ty.bits()).into();
                Range::new(number, number)
            }
        }
    }
}
