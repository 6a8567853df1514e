//! Lays out private memory for a warp that is a vector. Afterwards [`Object::Private`] is the whole warp's.
//!
//! The lanes' copies are interleaved where every access is known, so that one index gives consecutive addresses.
//! Otherwise they follow one another.

use std::collections::BTreeMap;

use super::Job;
use crate::Warps;
use crate::analysis::origins::Origins;
use crate::ir::{Access, Builder, Function, Intrinsic, Object, Op, Outcome, Type, Value};

pub fn run(job: &mut Job) {
    if job.warps() != Warps::Vector || job.kernel().privates.is_empty() {
        return;
    }
    let (lanes, function) = (i64::from(job.program.lanes), &mut job.program.functions[0]);
    let origins = Origins::new(function);
    let units = choose_units(function, &origins);
    for (private, index) in function.privates.iter_mut().zip(0..) {
        private.align = private.align.max(units.get(&Object::Private(index)).copied().unwrap_or(1));
    }
    let layout_of = |pointer| {
        let object = origins.of(pointer).object()?;
        Some(Interleaved { object, unit: *units.get(&object)?, lanes })
    };

    let privates = function.privates.clone();
    function.rewrite(|b, inst| match (inst.op, inst.args.first().and_then(|&first| layout_of(first))) {
        (Op::Address(object @ Object::Private(index)), _) => {
            let private = privates[index as usize];
            let whole = private.size.max(1).next_multiple_of(private.align.into());
            Outcome::Replace(lane_start(b, object, units.get(&object).map_or(whole, |&unit| unit.into())))
        }
        (Op::Offset, Some(_)) => Outcome::Replace(b.offset(inst.args[0], b.mul(inst.args[1], lanes))),
        (Op::Load(access), Some(layout)) => {
            let ty = b.type_of(inst.results[0]);
            let parts = layout.pieces(b, inst.args[0], ty, access).map(|(pointer, shift, part, access)| {
                let value = b.load_with(part, pointer, access);
                if part == ty { value } else { b.shl(b.cast(value, Type::int(ty.bits())), shift) }
            });
            Outcome::Replace(b.cast(parts.reduce(|whole, part| b.or(whole, part)).expect("there is one"), ty))
        }
        (Op::Store(access), Some(layout)) => {
            let (value, ty) = (inst.args[1], b.type_of(inst.args[1]));
            for (pointer, shift, part, access) in layout.pieces(b, inst.args[0], ty, access) {
                let bits = || b.cast(b.lshr(b.cast(value, Type::int(ty.bits())), shift), part);
                b.store_with(pointer, if part == ty { value } else { bits() }, access);
            }
            Outcome::Remove
        }
        _ => Outcome::Keep,
    });
}

/// For each object that can be interleaved, the bytes that a lane keeps together: the size of most of its accesses.
fn choose_units(function: &Function, origins: &Origins) -> BTreeMap<Object, u32> {
    let usages = origins.usages(function).into_iter();
    let followed = usages.filter(|(object, usage)| matches!(object, Object::Private(_)) && !usage.escapes);
    let mut counts: BTreeMap<_, _> = followed.map(|(object, _)| (object, [0_u32; 4])).collect();
    for inst in function.insts() {
        if let Op::Load(access) | Op::Store(access) = inst.op
            && let Some(counts) = origins.of(inst.args[0]).object().and_then(|object| counts.get_mut(&object))
        {
            let value = inst.result().map_or_else(|| inst.args[1], Value::from);
            counts[access.align.min(function.type_of(value).size()).ilog2() as usize] += 1;
        }
    }
    let most_used = |counts: [u32; 4]| 1 << (0..4).rev().max_by_key(|&size| counts[size]).unwrap_or(0);
    counts.into_iter().map(|(object, counts)| (object, most_used(counts))).collect()
}

fn lane_start(b: &Builder, object: Object, step: u64) -> Value {
    let lane = b.cast(b.emit(Op::Intrinsic(Intrinsic::LaneId), Type::I32, &[]), Type::I64);
    b.offset(b.address(object), b.mul(lane, step as i64))
}

/// A pointer into it is the lane's start, plus `lanes` times the offset in the lane's own copy.
#[derive(Clone, Copy)]
struct Interleaved {
    object: Object,
    unit: u32,
    lanes: i64,
}

impl Interleaved {
    /// The parts of a value that each lie within one unit: where each is, its lowest bit, its type and its access.
    fn pieces(
        self,
        b: &Builder,
        pointer: Value,
        ty: Type,
        access: Access,
    ) -> impl Iterator<Item = (Value, i64, Type, Access)> {
        let size = ty.size().min(access.align).min(self.unit);
        (0..i64::from(ty.size())).step_by(size as usize).map(move |offset| {
            let mut pointer = if offset == 0 { pointer } else { b.offset(pointer, offset * self.lanes) };
            if access.align < self.unit {
                let start = lane_start(b, self.object, self.unit.into());
                let distance = b.sub(b.cast(pointer, Type::I64), b.cast(start, Type::I64));
                let in_unit =
                    b.and(b.lshr(distance, i64::from(self.lanes.ilog2())), i64::from(self.unit - 1));
                pointer = b.offset(pointer, b.mul(in_unit, 1 - self.lanes));
            }
            let part = if size == ty.size() { ty } else { Type::int(8 * size) };
            (pointer, 8 * offset, part, Access { align: size, ..access })
        })
    }
}
