//! Replaces generic pointers with tagged integers, for a driver that has no generic address space.
//!
//! It runs after `spaces`, on the pointers that could not be narrowed. A global address is its own generic address, and
//! the other spaces add a tag in the top two bits. An access branches on the tag, but only for the spaces from which
//! the kernel ever makes a generic pointer.

use super::{Job, atomics};
use crate::ir::{AtomicOp, Builder, Convert, Inst, Op, Outcome, POINTER, Space, Terminator, Type, Value};

const TAG_SHIFT: i64 = 62;

fn tag(space: Space) -> i64 {
    match space {
        Space::Shared => 1,
        Space::Private => 2,
        Space::Global | Space::Generic => 0,
    }
}

pub fn run(job: &mut Job) {
    if job.target.generic_pointers {
        return;
    }
    let function = job.kernel_mut();
    let is_widened = |space: &Space| {
        let widens = |inst: &Inst| inst.op == Op::Convert(Convert::ToGeneric);
        function.insts().any(|inst| widens(inst) && function.type_of(inst.args[0]) == Type::Pointer(*space))
    };
    let tagged: Vec<_> = [Space::Shared, Space::Private].into_iter().filter(is_widened).collect();
    let types = function.types.clone();
    function.types.iter_mut().filter(|ty| **ty == POINTER).for_each(|ty| *ty = Type::I64);
    function.rewrite(|b, inst| {
        let type_of = |value: Value| value.reg().map_or_else(|| b.type_of(value), |reg| types[reg.index()]);
        let from = inst.args.first().map(|&arg| type_of(arg));
        let makes_generic = inst.result().is_some_and(|result| types[result.index()] == POINTER);
        inst.args.iter_mut().for_each(retype_constant);
        match (inst.op, from) {
            (Op::Convert(Convert::ToGeneric), Some(Type::Pointer(space))) => {
                Outcome::Replace(b.add(b.cast(inst.args[0], Type::I64), tag(space) << TAG_SHIFT))
            }
            (Op::Convert(Convert::IntToPointer), _) if makes_generic => Outcome::Replace(inst.args[0]),
            (Op::Convert(Convert::PointerToInt), Some(POINTER)) => Outcome::Replace(inst.args[0]),
            (Op::Offset, Some(POINTER)) => Outcome::Replace(b.add(inst.args[0], inst.args[1])),
            (Op::Load(_) | Op::Store(_) | Op::Atomic(..), Some(POINTER)) => {
                dispatch(b, inst, &tagged);
                Outcome::Remove
            }
            _ => Outcome::Keep,
        }
    });
    function.blocks.iter_mut().flat_map(|block| block.terminator.args_mut()).for_each(retype_constant);
}

fn retype_constant(value: &mut Value) {
    if let Value::Const(ty @ POINTER, _) = value {
        *ty = Type::I64;
    }
}

/// Makes the access in whichever of the `tagged` spaces its address is, or else in global memory.
fn dispatch(b: &Builder, inst: &Inst, tagged: &[Space]) {
    let Some((&space, others)) = tagged.split_first() else { return access(b, inst, Space::Global) };
    let (targets @ [inside, outside], after) = ([b.new_block(), b.new_block()], b.new_block());
    b.terminate(Terminator::Branch(b.eq(b.lshr(inst.args[0], TAG_SHIFT), tag(space)), targets));
    b.move_to(inside);
    access(b, inst, space);
    b.jump(after);
    b.move_to(outside);
    dispatch(b, inst, others);
    b.jump(after);
    b.move_to(after);
}

fn access(b: &Builder, inst: &Inst, space: Space) {
    let address =
        if space == Space::Global { inst.args[0] } else { b.sub(inst.args[0], tag(space) << TAG_SHIFT) };
    let pointer = b.cast(address, Type::Pointer(space));
    match (inst.op, space) {
        // No other thread can reach private memory, and drivers have no atomics for it.
        (Op::Atomic(op, _), Space::Private) => {
            let ty = inst.result().map_or_else(|| b.type_of(inst.args[1]), |result| b.type_of(result));
            let old = b.load(ty, pointer);
            if op != AtomicOp::Load {
                b.store(pointer, atomics::updated(b, op, old, &inst.args[1..]));
            }
            inst.results.iter().for_each(|&result| b.set(result, old));
        }
        _ => {
            let mut narrowed = inst.clone();
            narrowed.args[0] = pointer;
            b.push(narrowed);
        }
    }
}
