//! Checks that a program is well typed, and in canonical form. Debug builds do so after every pass.

use crate::analysis::nest::Nest;
use crate::ir::*;

/// What is wrong, and where.
pub type Verdict = Result<(), String>;

/// The rules that hold even within a pass. A program that keeps them can be brought into canonical form.
pub fn types(program: &Program) -> Verdict {
    for (number, function) in program.functions.iter().enumerate() {
        for (id, block) in function.blocks.iter().enumerate() {
            let place = |what: String| format!("function {number}, b{id}: {what}");
            if let Some(inst) = block.insts.iter().find(|inst| !is_well_typed(program, function, inst)) {
                return Err(place(format!(
                    "wrong operands in `{}`",
                    crate::text::instruction(function, inst)
                )));
            }
            if !ends_well(function, &block.terminator) {
                return Err(place("wrong operands or targets in its terminator".into()));
            }
        }
    }
    Ok(())
}

/// Those rules, and the ones of [`crate::canonical`].
pub fn canonical(program: &Program) -> Verdict {
    types(program)?;
    let check = |(number, function)| form(function).map_err(|what| format!("function {number}, {what}"));
    program.functions.iter().enumerate().try_for_each(check)
}

fn form(function: &Function) -> Verdict {
    for (id, from) in function.predecessors().iter().enumerate().skip(1) {
        let jumps = |&each: &BlockId| matches!(function.blocks[each].terminator, Terminator::Jump(..));
        let broken = match from[..] {
            [] => "nothing leads to it",
            [first, ..] if first >= id => "it comes before all its predecessors",
            [_, _, ..] if !from.iter().all(jumps) => "a critical edge leads to it",
            [_, _, .., last] if last >= id => "it heads a loop, and has more than two predecessors",
            _ => continue,
        };
        return Err(format!("b{id}: {broken}"));
    }
    let nest = Nest::within_limits(function).map_err(|error| error.to_string())?;
    if let Some(each) = nest.loops.iter().find(|each| !nest.dominators.dominates(each.header, each.latch)) {
        return Err(format!("b{}: its loop has another entry", each.header));
    }
    if let Some((id, _)) = nest.program_order().into_iter().enumerate().find(|(id, wanted)| id != wanted) {
        return Err(format!("b{id}: it is out of program order"));
    }

    let mut homes = vec![None; function.types.len()];
    function.parameters.iter().for_each(|reg| homes[reg.index()] = Some(0));
    for (id, block) in function.blocks.iter().enumerate() {
        let start = (&[][..], &block.parameters[..]);
        let insts = block.insts.iter().map(|inst| (&inst.args[..], &inst.results[..]));
        for (args, results) in [start].into_iter().chain(insts).chain([(block.terminator.args(), &[][..])]) {
            let is_set =
                |reg: &Reg| homes[reg.index()].is_some_and(|home| nest.dominators.dominates(home, id));
            if let Some(reg) = args.iter().filter_map(|arg| arg.reg()).find(|reg| !is_set(reg)) {
                return Err(format!("b{id}: %{} is read where it may not be set", reg.0));
            }
            if let Some(reg) = results.iter().find(|reg| homes[reg.index()].replace(id).is_some()) {
                return Err(format!("b{id}: %{} is set twice", reg.0));
            }
        }
    }
    Ok(())
}

fn ends_well(function: &Function, terminator: &Terminator) -> bool {
    let args = types_of(function, terminator.args());
    let takes = |to: BlockId, args: &[Type]| {
        to != 0 && function.blocks.get(to).is_some_and(|block| types_of(function, &block.parameters) == args)
    };
    match terminator {
        Terminator::Jump(to, _) => takes(*to, &args),
        Terminator::Branch(..) if args != [Type::Bool] => false,
        Terminator::Switch { .. } if !is_int(args[0]) => false,
        _ => terminator.targets().into_iter().all(|to| takes(to, &[])),
    }
}

fn types_of(function: &Function, values: &[impl Into<Value> + Copy]) -> Vec<Type> {
    values.iter().map(|&value| function.type_of(value)).collect()
}

fn is_int(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

/// Whether these scalars can be loaded or stored in one access.
fn is_vector(types: &[Type]) -> bool {
    (matches!(types.len(), 1 | 2 | 4)
        || matches!(types.len(), 8 | 16) && types.len() * types[0].size() as usize <= 16)
        && types.iter().all(|&ty| ty == types[0] && ty != Type::Bool)
}

fn is_well_typed(program: &Program, function: &Function, inst: &Inst) -> bool {
    use Type::{Bool, I8, I32, I64, Pointer};
    let (args, results) = (types_of(function, &inst.args), types_of(function, &inst.results));
    let all = |types: &[Type], ty: Type| types.iter().all(|&each| each == ty);
    match (inst.op, &args[..], &results[..]) {
        (Op::Copy, [from], [to]) => from == to,
        (Op::Undefined, [], [_]) | (Op::Geometry(_, 0..3), [], [I32]) => true,
        (Op::Select, [Bool, choices @ ..], &[ty]) => choices == [ty, ty],
        (Op::Int(IntOp::And | IntOp::Or | IntOp::Xor), [Bool, Bool], [Bool]) => true,
        (Op::Int(_) | Op::NoWrap(_), [_, _], &[ty]) => is_int(ty) && all(&args, ty),
        (Op::Float(op, _), _, &[ty]) => {
            ty.is_float() && all(&args, ty) && args.len() == 1 + usize::from(op != FloatOp::Neg)
        }
        (Op::Compare(compare), &[x, y], [Bool]) => {
            let of_floats =
                matches!(compare, Compare::FloatEq | Compare::FloatNe | Compare::FloatLt | Compare::FloatLe);
            x == y && x.is_float() == of_floats
        }
        (Op::Convert(convert), &[from], &[to]) => converts(convert, from, to),
        (Op::Library(_), [_, ..], [_]) | (Op::Intrinsic(_) | Op::Check { .. }, _, _) => true,
        (Op::Argument(index), [], [_]) => {
            index == BLOCK_SIZE_ARGUMENT || (index as usize) < program.signature.parameters.len()
        }
        (Op::Address(object), [], [Pointer(_)]) => match object {
            Object::Private(index) => (index as usize) < function.privates.len(),
            Object::Shared(index) => (index as usize) < program.shared.len(),
            Object::Pointee { index, .. } | Object::Aggregate(index) => {
                (index as usize) < program.signature.parameters.len()
            }
            _ => true,
        },
        (Op::Offset, [from @ Pointer(_), I64], [to]) => from == to,
        (Op::Load(access), [Pointer(_)], values) | (Op::Store(access), [Pointer(_), values @ ..], []) => {
            is_vector(values) && access.align.is_power_of_two()
        }
        (Op::MoveMemory { align }, [Pointer(_), Pointer(_), I64], [])
        | (Op::FillMemory { align }, [Pointer(_), I8, I64], []) => align.is_power_of_two(),
        (Op::Atomic(AtomicOp::Store, _), [Pointer(_), _], []) => true,
        (Op::Atomic(op, _), [Pointer(_), operands @ ..], &[ty]) => {
            let count = usize::from(op != AtomicOp::Load) + usize::from(op == AtomicOp::CompareExchange);
            op != AtomicOp::Store && operands.len() == count && all(operands, ty)
        }
        (Op::Fence(_) | Op::Barrier | Op::Yield, [], []) | (Op::BarrierCount, [Bool], [I32]) => true,
        (Op::Warp { op, masked }, _, _) => {
            let operands = match args.split_last() {
                Some((I32 | I64, operands)) if masked => operands,
                _ if masked => return false,
                _ => &args,
            };
            matches!(
                (op, operands, &results[..]),
                (WarpOp::Shuffle(_), [I32, I32, I32], [I32])
                    | (WarpOp::Ballot, [Bool], [I32 | I64])
                    | (WarpOp::Sync, [], [])
            )
        }
        (Op::Call(callee), _, _) => {
            program.functions.get(callee).is_some_and(|callee| types_of(callee, &callee.parameters) == args)
        }
        _ => false,
    }
}

fn converts(convert: Convert, from: Type, to: Type) -> bool {
    match convert {
        Convert::Resize | Convert::SignExtend => is_int(from) && is_int(to),
        Convert::Bits => from.size() == to.size() && from.is_float() != to.is_float(),
        Convert::Float => from.is_float() && to.is_float(),
        Convert::IntToFloat { .. } => is_int(from) && to.is_float(),
        Convert::FloatToInt { .. } => from.is_float() && is_int(to),
        Convert::PointerToInt => from.is_pointer() && to == Type::I64,
        Convert::IntToPointer => from == Type::I64 && to.is_pointer(),
        Convert::ToGeneric => from.is_pointer() && to == POINTER,
    }
}
