//! Answers questions about a pointer's space, and turns PTX's 32-bit shared addresses back into pointers.
//!
//! Where a pointer's origin does not tell, it is compared with each object whose address may have got that far. That
//! also works on a CPU, whose spaces are all one.

use super::Job;
use crate::Hidden;
use crate::analysis::origins::Origins;
use crate::ir::*;

pub fn run(job: &mut Job) {
    let (function, shared) = (&mut job.program.functions[0], &job.program.shared);
    if !function.has(|op| matches!(op, Op::Intrinsic(Intrinsic::InSpace(_) | Intrinsic::SharedPointer))) {
        return;
    }
    let (origins, privates) = (Origins::new(function), function.privates.clone());
    let usages = origins.usages(function);
    let escaped = |space| {
        usages.iter().filter(move |each| each.1.escapes && each.0.space() == space).map(|each| *each.0)
    };
    let size = |b: &Builder, object| match object {
        Object::Private(index) => Value::i64(privates[index as usize].size as i64),
        Object::Shared(index) => Value::i64(shared[index as usize].size as i64),
        Object::DynamicShared => b.cast(b.address(Object::Hidden(Hidden::DynamicSharedBytes)), Type::I64),
        _ => Value::i64(0),
    };
    function.rewrite(|b, inst| match inst.op {
        Op::Intrinsic(Intrinsic::InSpace(space)) => Outcome::Replace(match origins.space(inst.args[0]) {
            Space::Generic => escaped(space).fold(Value::FALSE, |any, object| {
                let (start, end) = (b.address(object), b.offset(b.address(object), size(b, object)));
                let [pointer, start, end] = [inst.args[0], start, end].map(|each| b.cast(each, Type::I64));
                b.or(any, b.and(b.ule(start, pointer), b.ult(pointer, end)))
            }),
            known => Value::bits(Type::Bool, (known == space).into()),
        }),
        Op::Intrinsic(Intrinsic::SharedPointer) => {
            // The dynamic part comes last among the objects, and as the last resort it needs no size.
            let mut objects = escaped(Space::Shared).rev();
            let within = |object| {
                let distance = b.sub(inst.args[0], b.cast(b.address(object), Type::I32));
                (
                    b.cast(distance, Type::I64),
                    b.offset(b.address(object), b.convert(Convert::SignExtend, distance, Type::I64)),
                )
            };
            let last = within(objects.next().unwrap_or(Object::DynamicShared)).1;
            Outcome::Replace(objects.fold(last, |other, object| {
                let (distance, pointer) = within(object);
                b.select(b.ult(distance, size(b, object)), pointer, other)
            }))
        }
        _ => Outcome::Keep,
    });
}
