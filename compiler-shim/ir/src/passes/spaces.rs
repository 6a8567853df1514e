//! Gives each pointer the narrowest address space that holds all its values.
//!
//! Pointers in memory, and pointers as integers, are always generic addresses. A global address is its own.

use super::Job;
use crate::analysis::origins::Origins;
use crate::faults::Fault;
use crate::ir::{Builder, Convert, Op, Outcome, POINTER, Reg, Space, Type, Value};
use crate::{Processor, canonical};

pub fn assign(job: &mut Job) {
    let (function, target) = (&mut job.program.functions[0], job.target);
    canonical::leave_ssa(function);
    let origins = Origins::new(function);
    for (reg, ty) in (0..).map(Reg).zip(&mut function.types).filter(|(_, ty)| ty.is_pointer()) {
        *ty = Type::Pointer(origins.space(reg.into()));
    }
    function.rewrite(|b, inst| {
        for arg in &mut inst.args {
            if let Value::Const(ty @ Type::Pointer(_), _) = arg {
                *ty = Type::Pointer(Space::Global);
            }
        }
        let pointer_result = inst.result().map(|result| b.type_of(result)).filter(|ty| ty.is_pointer());
        match (inst.op, pointer_result) {
            (Op::Copy, Some(ty)) => inst.args[0] = widen(b, inst.args[0], ty),
            (Op::Select, Some(ty)) => inst.args[1..].iter_mut().for_each(|arg| *arg = widen(b, *arg, ty)),
            (Op::Offset, Some(ty)) => inst.args[0] = widen(b, inst.args[0], ty),
            (Op::Address(object), Some(ty)) if ty != Type::Pointer(object.space()) => {
                return Outcome::Replace(widen(b, b.emit(inst.op, Type::Pointer(object.space()), &[]), ty));
            }
            (Op::Load(_), Some(ty)) => {
                return Outcome::Replace(b.cast(b.emit(inst.op, Type::I64, &inst.args), ty));
            }
            (Op::Store(_), _) if b.type_of(inst.args[1]).is_pointer() => {
                inst.args[1] = b.cast(as_address(b, inst.args[1]), Type::I64);
            }
            (Op::Convert(Convert::PointerToInt), _) => inst.args[0] = as_address(b, inst.args[0]),
            (Op::Atomic(..), _)
                if matches!(b.type_of(inst.args[0]), Type::Pointer(Space::Private) | POINTER) =>
            {
                inst.args[0] = widen(b, inst.args[0], POINTER);
                // A CPU's spaces are all one.
                if target.processor == Processor::Cpu && target.has_fault(Fault::GenericAtomics) {
                    inst.args[0] = b.cast(inst.args[0], Type::Pointer(Space::Global));
                }
            }
            _ => {}
        }
        Outcome::Keep
    });
}

fn widen(b: &Builder, pointer: Value, ty: Type) -> Value {
    match pointer {
        Value::Const(_, address) => Value::Const(ty, address),
        _ if ty == POINTER => b.convert(Convert::ToGeneric, pointer, ty),
        _ if b.type_of(pointer) == ty => pointer,
        // Only a pointer that nothing sets can be in another narrow space.
        _ => Value::Const(ty, 0),
    }
}

fn as_address(b: &Builder, pointer: Value) -> Value {
    if b.type_of(pointer) == Type::Pointer(Space::Global) { pointer } else { widen(b, pointer, POINTER) }
}
