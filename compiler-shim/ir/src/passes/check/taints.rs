//! Follows undefined values through a kernel's arithmetic, with a byte beside each register that may hold one.
//!
//! Correct kernels read unwritten shared and private memory all the time, as at the edge of a tile, and then drop the
//! value. So it counts only when it reaches global memory or an address.

use crate::ir::*;

pub const CLEAN: Value = Value::Const(Type::I8, 0);

/// The register that holds each register's taint, if it may have one.
pub struct Taints(Vec<Option<Reg>>);

/// Whether a result is made from the operands, and not from what other threads have.
fn passes_on(op: Op) -> bool {
    op.is_pure() || matches!(op, Op::Warp { op: WarpOp::Shuffle(_), .. })
}

impl Taints {
    /// Also gives the function's blocks the parameters in which taints meet.
    pub fn new(function: &mut Function, is_source: impl Fn(&Inst) -> bool) -> Self {
        let mut users = vec![Vec::new(); function.types.len()];
        for inst in function.insts().filter(|inst| passes_on(inst.op)) {
            inst.used_regs().for_each(|reg| users[reg.index()].extend(inst.result()));
        }
        for (parameter, value) in function.passed_values() {
            value.reg().into_iter().for_each(|reg| users[reg.index()].push(parameter));
        }
        let mut pending: Vec<_> =
            function.insts().filter(|inst| is_source(inst)).flat_map(|inst| inst.results.clone()).collect();
        let mut taints = Self(vec![None; users.len()]);
        while let Some(reg) = pending.pop() {
            if taints.0[reg.index()].is_none() {
                taints.0[reg.index()] = Some(function.new_reg(Type::I8));
                pending.extend(&users[reg.index()]);
            }
        }

        let parameters: Vec<_> = function.blocks.iter().map(|block| block.parameters.clone()).collect();
        for (block, own) in function.blocks.iter_mut().zip(&parameters) {
            block.parameters.extend(own.iter().filter_map(|reg| taints.0[reg.index()]));
            if let Terminator::Jump(target, values) = &mut block.terminator {
                let passed = parameters[*target].iter().zip(values.clone());
                let tainted = passed.filter(|(parameter, _)| taints.0[parameter.index()].is_some());
                values.extend(tainted.map(|(_, value)| taints.of(value)));
            }
        }
        taints
    }

    pub fn of(&self, value: Value) -> Value {
        value.reg().and_then(|reg| *self.0.get(reg.index())?).map_or(CLEAN, Value::from)
    }

    pub fn set(&mut self, b: &Builder, results: &[Reg], taint: Value) {
        results.iter().filter_map(|reg| self.0[reg.index()]).for_each(|reg| b.set(reg, taint));
    }

    pub fn join(b: &Builder, one: Value, other: Value) -> Value {
        match (one, other) {
            (CLEAN, only) | (only, CLEAN) => only,
            _ => b.max(Compare::ULt, one, other),
        }
    }

    /// A taint only if all the values have one, since a short vector may have a part that nobody uses.
    pub fn common(&self, b: &Builder, values: &[Value]) -> Value {
        let taints = values.iter().map(|&value| self.of(value));
        let both =
            |one, other| if one == CLEAN || other == CLEAN { CLEAN } else { b.min(Compare::ULt, one, other) };
        taints.reduce(both).unwrap_or(CLEAN)
    }

    /// The taint of what an instruction computes.
    pub fn of_result(&self, b: &Builder, inst: &Inst) -> Value {
        if !passes_on(inst.op) || inst.args.iter().all(|&arg| self.of(arg) == CLEAN) {
            return CLEAN;
        }
        // An operand counts unless the other one decides the result alone.
        let unless = |deciding: i64, one: Value, other: Value| match self.of(one) {
            CLEAN => CLEAN,
            taint => {
                let bits =
                    |value| if b.type_of(value) == Type::Bool { b.cast(value, Type::I8) } else { value };
                let deciding = if b.type_of(other) == Type::Bool { deciding & 1 } else { deciding };
                b.select(b.and(b.eq(bits(other), deciding), b.eq(self.of(other), 0)), CLEAN, taint)
            }
        };
        match (inst.op, &inst.args[..]) {
            (Op::Select, &[condition, yes, no]) => {
                Self::join(b, self.of(condition), b.select(condition, self.of(yes), self.of(no)))
            }
            (Op::Int(IntOp::And | IntOp::Mul) | Op::NoWrap(IntOp::Mul), &[x, y]) => {
                Self::join(b, unless(0, x, y), unless(0, y, x))
            }
            (Op::Int(IntOp::Or), &[x, y]) => Self::join(b, unless(-1, x, y), unless(-1, y, x)),
            (Op::Warp { .. }, &[value, ref rest @ ..]) => {
                let moved =
                    b.emit(inst.op, Type::I32, &[&[b.cast(self.of(value), Type::I32)], rest].concat());
                b.cast(moved, Type::I8)
            }
            _ => inst.args.iter().fold(CLEAN, |all, &arg| Self::join(b, all, self.of(arg))),
        }
    }
}
