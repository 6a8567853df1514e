//! The counter by which a loop ends.

use super::addresses::step;
use super::definitions::Definitions;
use super::nest::{Loop, Nest};
use crate::ir::*;

/// A round follows only if the counter, or its next value, passes a test against a bound that the loop does not change.
#[derive(Clone, Copy)]
pub struct Counter {
    pub reg: Reg,
    pub step: Value,
    /// It may be wider than the counter.
    pub bound: Value,
    /// `SLt` or `ULt` if it must not have passed the bound, and `None` if it must only differ from it.
    pub order: Option<Compare>,
    /// The test is of a counter that goes down.
    pub descends: bool,
    pub tests_next: bool,
    /// The block that tests it, and leads to the latch or out of the loop.
    pub test: BlockId,
}

impl Counter {
    pub fn of(each: &Loop, function: &Function, nest: &Nest, definitions: &Definitions) -> Option<Self> {
        let [test] = nest.predecessors[each.latch][..] else { return None };
        let Terminator::Branch(condition, [yes, _]) = function.blocks[test].terminator else { return None };
        let comparison = definitions.inst(condition)?;
        let (Op::Compare(compare), &[x, y]) = (comparison.op, &comparison.args[..]) else { return None };
        let (order, [lower, upper]) = match (compare, yes == each.latch) {
            (Compare::Ne, true) | (Compare::Eq, false) => (None, [x, y]),
            (Compare::SLt | Compare::SLe, goes_on) => {
                (Some(Compare::SLt), if goes_on { [x, y] } else { [y, x] })
            }
            (Compare::ULt | Compare::ULe, goes_on) => {
                (Some(Compare::ULt), if goes_on { [x, y] } else { [y, x] })
            }
            _ => return None,
        };
        let is_upper = each.contains(definitions.block(upper));
        let [tested, bound] = if is_upper { [upper, lower] } else { [lower, upper] };
        // An `int` may be extended to meet a `long`.
        let extension =
            order.map(|order| if order == Compare::SLt { Convert::SignExtend } else { Convert::Resize });
        let is_extension = |inst: &&Inst| {
            Some(inst.op) == extension.map(Op::Convert)
                && function.type_of(inst.args[0]) == Type::I32
                && function.type_of(tested) == Type::I64
        };
        let tested = definitions.inst(tested).filter(is_extension).map_or(tested, |inst| inst.args[0]);
        let is_tested =
            |&&reg: &&Reg| tested == reg.into() || definitions.incoming(reg).get(1) == Some(&tested);
        let &reg = function.blocks[each.header].parameters.iter().find(is_tested)?;
        let (step, tests_next) = (step(definitions, reg)?, tested != reg.into());
        let is_negative = matches!(step, Value::Const(ty, bits) if sign_extend(bits, ty.bits()) < 0);
        let descends = if order.is_some() { is_upper } else { is_negative };
        (matches!(function.type_of(reg), Type::I32 | Type::I64) && !each.contains(definitions.block(bound)))
            .then_some(Self { reg, step, bound, order, descends, tests_next, test })
    }
}
