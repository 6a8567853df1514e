//! Hides which array a pointer to shared memory points into, from a driver with [`Fault::LostSharedPointers`].

use super::Job;
use crate::faults::Fault;
use crate::ir::{Convert, Geometry, Object, Op, Outcome, Type};

pub fn run(job: &mut Job) {
    if !job.target.has_fault(Fault::LostSharedPointers) || !job.kernel().has(Op::is_barrier) {
        return;
    }
    job.kernel_mut().rewrite(|b, inst| {
        let Op::Address(Object::Shared(_)) = inst.op else { return Outcome::Keep };
        let ty = b.type_of(inst.results[0]);
        // No grid is this deep, which the driver does not know.
        let zero = b.cast(b.lshr(b.geometry(Geometry::GridDim)[2], 31), Type::I64);
        let address = b.convert(Convert::PointerToInt, b.emit(inst.op, ty, &[]), Type::I64);
        Outcome::Replace(b.convert(Convert::IntToPointer, b.add(address, zero), ty))
    });
}
