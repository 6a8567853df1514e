//! Constant propagation: folds what is known, with the branches that depend on it, and applies simple identities.

use crate::analysis::nest::Nest;
use crate::canonical::leave_ssa;
use crate::ir::*;

pub fn run(function: &mut Function) {
    let nest = function.has(sees_active_lanes).then(|| Nest::new(function));
    let can_run = fold(function);
    nest.inspect(|nest| keep_in_loops(function, nest, &can_run));
}

fn sees_active_lanes(op: Op) -> bool {
    matches!(op, Op::Warp { masked: false, .. })
}

/// A block that no longer leads to the next round would stand after its loop, where the lanes of all rounds run it
/// together. If it could tell, it gets an edge to the latch that is never taken.
fn keep_in_loops(function: &mut Function, nest: &Nest, can_run: &[bool]) {
    let mut stranded = Vec::new();
    for each in nest.loops.iter().rev().filter(|each| can_run[each.latch]) {
        let (mut goes_round, mut pending) = (rustc_hash::FxHashSet::default(), vec![each.latch]);
        while let Some(id) = pending.pop() {
            if goes_round.insert(id) && id != each.header {
                let leads_here = |&&from: &&BlockId| function.blocks[from].terminator.targets().contains(&id);
                pending.extend(nest.predecessors[id].iter().filter(leads_here));
            }
        }
        let can_tell = |&id: &BlockId| can_run[id] && function.blocks[id].has(sees_active_lanes);
        stranded.extend(
            each.blocks().filter(|id| !goes_round.contains(id)).filter(can_tell).map(|id| (id, each.latch)),
        );
    }
    if stranded.is_empty() {
        return;
    }
    leave_ssa(function);
    for (id, latch) in stranded {
        let never = Terminator::Branch(Value::TRUE, [function.blocks.len(), latch]);
        let terminator = std::mem::replace(&mut function.blocks[id].terminator, never);
        function.blocks.push(Block { terminator, ..Block::default() });
    }
}

/// Returns for each block whether it can still run.
fn fold(function: &mut Function) -> Vec<bool> {
    let mut folder = Folder {
        known: vec![None; function.types.len()],
        made_by: vec![None; function.types.len()],
        types: function.types.clone(),
    };
    // For each block that can run, what its parameters are given if every jump so far agrees.
    let mut arrivals: Vec<Option<Vec<Option<Value>>>> = vec![None; function.blocks.len()];
    arrivals[0] = Some(Vec::new());
    let predecessors = function.predecessors();
    let mut can_run = vec![false; function.blocks.len()];
    for (id, block) in function.blocks.iter_mut().enumerate() {
        let Some(arrived) = arrivals[id].take() else { continue };
        can_run[id] = true;
        if predecessors[id].last() < Some(&id) {
            block.parameters.iter().zip(arrived).for_each(|(reg, value)| folder.known[reg.index()] = value);
        }
        block.insts.iter_mut().for_each(|inst| folder.fold(inst));
        block.terminator.args_mut().iter_mut().for_each(|arg| *arg = folder.resolve(*arg));
        fold_choice(&mut block.terminator);
        let passed = if let Terminator::Jump(_, values) = &block.terminator { &values[..] } else { &[] };
        for to in block.terminator.targets() {
            let agreed = arrivals[to].get_or_insert_with(|| passed.iter().copied().map(Some).collect());
            agreed
                .iter_mut()
                .zip(passed)
                .for_each(|(agreed, value)| *agreed = agreed.filter(|agreed| agreed == value));
        }
    }
    can_run
}

fn fold_choice(terminator: &mut Terminator) {
    *terminator = Terminator::jump(match &*terminator {
        Terminator::Branch(Value::Const(_, bits), targets) => targets[usize::from(*bits == 0)],
        Terminator::Switch { value: Value::Const(_, bits), cases, default } => {
            cases.iter().find(|case| case.0 == *bits).map_or(*default, |case| case.1)
        }
        _ => return,
    });
}

struct Folder {
    /// The value that each register has turned out to equal.
    known: Vec<Option<Value>>,
    /// The operation and the arguments that compute each register.
    made_by: Vec<Option<(Op, Values)>>,
    types: Vec<Type>,
}

impl Folder {
    fn resolve(&self, value: Value) -> Value {
        value.reg().and_then(|reg| self.known[reg.index()]).unwrap_or(value)
    }

    fn source(&self, value: Value) -> Option<(Op, &[Value])> {
        self.made_by[value.reg()?.index()].as_ref().map(|(op, args)| (*op, &args[..]))
    }

    fn type_of(&self, value: Value) -> Type {
        match value {
            Value::Reg(reg) => self.types[reg.index()],
            Value::Const(ty, _) => ty,
        }
    }

    fn fold(&mut self, inst: &mut Inst) {
        inst.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
        let (&[result], true) = (&inst.results[..], inst.op.is_pure()) else { return };
        let ty = self.types[result.index()];
        // Devices differ in the bits of a NaN.
        let is_portable = |&bits: &u64| {
            !ty.is_float() || inst.op == Op::Convert(Convert::Bits) || !float_value(ty, bits).is_nan()
        };
        let constant =
            evaluate(inst.op, ty, &inst.args).filter(is_portable).map(|bits| Value::Const(ty, bits));
        self.normalize(inst, ty);
        self.known[result.index()] = constant.or_else(|| self.identity(inst, ty));
        self.made_by[result.index()] = Some((inst.op, inst.args.clone()));
    }

    /// Puts an instruction in the cheapest of its equal forms, with any constant last.
    fn normalize(&self, inst: &mut Inst, ty: Type) {
        use IntOp::*;
        let commutes = matches!(
            inst.op,
            Op::Int(Add | Mul | And | Or | Xor)
                | Op::NoWrap(Add | Mul)
                | Op::Compare(Compare::Eq | Compare::Ne)
        );
        if commutes && inst.args[0].constant().is_some() {
            inst.args.swap(0, 1);
        }
        match (inst.op, &inst.args[..]) {
            (Op::Int(UDiv), &[_, Value::Const(_, divisor)]) if divisor.is_power_of_two() => {
                (inst.op, inst.args[1]) = (Op::Int(LShr), Value::Const(ty, divisor.ilog2().into()))
            }
            (Op::Int(URem), &[_, Value::Const(_, divisor)]) if divisor.is_power_of_two() => {
                (inst.op, inst.args[1]) = (Op::Int(And), Value::Const(ty, divisor - 1))
            }
            (Op::Offset, &[pointer, Value::Const(_, more)]) => {
                if let Some((Op::Offset, &[base, Value::Const(_, start)])) = self.source(pointer) {
                    inst.args = [base, Value::Const(Type::I64, start.wrapping_add(more))][..].into();
                }
            }
            _ => {}
        }
    }

    /// A value that the result always equals.
    fn identity(&self, inst: &Inst, ty: Type) -> Option<Value> {
        use IntOp::*;
        let ones = low_bits(ty.bits());
        match (inst.op, &inst.args[..]) {
            (Op::Int(op) | Op::NoWrap(op), &[x, y]) => match (op, y.constant()) {
                (Add | Sub | Or | Xor | Shl | LShr | AShr, Some(0)) | (Mul | SDiv, Some(1)) => Some(x),
                (Mul | And, Some(0)) => Some(y),
                (And, Some(mask)) if mask == ones => Some(x),
                (Or, Some(mask)) if mask == ones => Some(y),
                (And | Or, _) if x == y => Some(x),
                (Xor, _) => self
                    .source(x)
                    .filter(|&(op, args)| op == Op::Int(Xor) && args[1] == y)
                    .map(|(_, args)| args[0]),
                _ => None,
            },
            (Op::Offset, &[pointer, Value::Const(_, 0)]) => Some(pointer),
            (Op::Select, &[Value::Const(_, holds), x, y]) => Some(if holds != 0 { x } else { y }),
            (Op::Select, &[condition, Value::TRUE, Value::FALSE]) => Some(condition),
            (Op::Select, &[_, x, y]) if x == y => Some(x),
            (Op::Select, &[condition, x, y]) => {
                let (op, compared) = self.source(condition)?;
                (op == Op::Compare(Compare::Eq) && (compared == [x, y] || compared == [y, x])).then_some(y)
            }
            (Op::Compare(Compare::Ne), &[x, Value::Const(_, 0)]) => match self.source(x)? {
                (Op::Select, &[condition, Value::Const(_, 1..), Value::Const(_, 0)]) => Some(condition),
                _ => None,
            },
            (Op::Compare(Compare::FloatLt), &[Value::Const(ty, bits), _])
                if float_value(ty, bits) == f64::INFINITY =>
            {
                Some(Value::FALSE)
            }
            (Op::Convert(outer), &[x]) => {
                let (Op::Convert(inner), &[original]) = self.source(x)? else { return None };
                let undoes = match (inner, outer) {
                    (Convert::Resize | Convert::SignExtend, Convert::Resize) => {
                        self.type_of(x).size() >= ty.size()
                    }
                    pair => matches!(
                        pair,
                        (Convert::Bits, Convert::Bits) | (Convert::PointerToInt, Convert::IntToPointer)
                    ),
                };
                (undoes && self.type_of(original) == ty).then_some(original)
            }
            _ => None,
        }
    }
}
