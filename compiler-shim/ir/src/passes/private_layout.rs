//! Lays out private memory for a warp that is a vector. Afterwards [`Object::Private`] is the whole warp's.
//!
//! The lanes' copies are interleaved where every access is known, so that one index gives consecutive addresses.
//! Otherwise they follow one another.

use std::collections::BTreeMap;

use super::Job;
use crate::Warps;
use crate::analysis::origins::Origins;
use crate::ir::{Access, Intrinsic, Object, Op, Outcome, Type, Value};

pub fn run(job: &mut Job) {
    if job.warps() != Warps::Vector || job.kernel().privates.is_empty() {
        return;
    }
    let (lanes, function) = (i64::from(job.program.lanes), &mut job.program.functions[0]);
    let origins = Origins::new(function);

    // The bytes that a lane keeps together: the most that every access is a multiple of.
    let followed = origins
        .usages(function)
        .into_iter()
        .filter(|(object, usage)| matches!(object, Object::Private(_)) && !usage.escapes);
    let mut units: BTreeMap<_, u32> = followed.map(|(object, _)| (object, 8)).collect();
    let object_of = |pointer: Value| origins.of(pointer).object();
    for inst in function.insts() {
        if let Op::Load(access) | Op::Store(access) = inst.op
            && let Some(unit) = object_of(inst.args[0]).and_then(|object| units.get_mut(&object))
        {
            let value = inst.result().map_or_else(|| inst.args[1], Value::from);
            *unit = access.align.min(function.type_of(value).size()).min(*unit);
        }
    }
    let unit_of = |pointer| units.get(&object_of(pointer)?).copied();

    let privates = function.privates.clone();
    function.rewrite(|b, inst| {
        let piece = |unit: u32, index: u32| b.offset(inst.args[0], i64::from(unit * index) * lanes);
        match (inst.op, inst.args.first().and_then(|&first| unit_of(first))) {
            (Op::Address(object @ Object::Private(index)), _) => {
                let private = privates[index as usize];
                let step = units
                    .get(&object)
                    .map_or(private.size.max(1).next_multiple_of(private.align.into()), |&unit| unit.into());
                let lane = b.cast(b.emit(Op::Intrinsic(Intrinsic::LaneId), Type::I32, &[]), Type::I64);
                Outcome::Replace(b.offset(b.address(object), b.mul(lane, step as i64)))
            }
            (Op::Offset, Some(_)) => Outcome::Replace(b.offset(inst.args[0], b.mul(inst.args[1], lanes))),
            (Op::Load(access), Some(unit)) if b.type_of(inst.results[0]).size() > unit => {
                let ty = b.type_of(inst.results[0]);
                let whole =
                    (0..ty.size() / unit).fold(Value::Const(Type::int(ty.bits()), 0), |whole, index| {
                        let part = b.load_with(
                            Type::int(8 * unit),
                            piece(unit, index),
                            Access { align: unit, ..access },
                        );
                        b.or(whole, b.shl(b.cast(part, Type::int(ty.bits())), i64::from(8 * unit * index)))
                    });
                Outcome::Replace(b.cast(whole, ty))
            }
            (Op::Store(access), Some(unit)) if b.type_of(inst.args[1]).size() > unit => {
                let ty = b.type_of(inst.args[1]);
                let whole = b.cast(inst.args[1], Type::int(ty.bits()));
                for index in 0..ty.size() / unit {
                    let part = b.cast(b.lshr(whole, i64::from(8 * unit * index)), Type::int(8 * unit));
                    b.store_with(piece(unit, index), part, Access { align: unit, ..access });
                }
                Outcome::Remove
            }
            _ => Outcome::Keep,
        }
    });
}
