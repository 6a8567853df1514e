//! Passes the thread's index through memory, where a driver with [`Fault::EndlessRecomputing`] might never finish.

use super::Job;
use crate::Processor;
use crate::analysis::nest::Nest;
use crate::faults::Fault;
use crate::ir::{Access, Allocation, Geometry, Op, Outcome, Type};

/// With fewer barriers in branches it has always finished, and hiding the index makes a kernel slower.
const FEWEST_BARRIERS: usize = 24;

pub fn run(job: &mut Job) {
    if job.target.processor != Processor::Cpu || !job.target.has_fault(Fault::EndlessRecomputing) {
        return;
    }
    let function = job.kernel_mut();
    let on_every_path = Nest::new(function).on_every_path(function);
    let in_branches = function
        .blocks
        .iter()
        .zip(on_every_path)
        .filter(|(_, always)| !always)
        .flat_map(|(block, _)| &block.insts);
    if in_branches.filter(|inst| inst.op.is_barrier()).count() < FEWEST_BARRIERS {
        return;
    }
    function.rewrite(|b, inst| {
        let Op::Geometry(Geometry::ThreadIdx, _) = inst.op else { return Outcome::Keep };
        let (word, access) =
            (b.private(Allocation { size: 4, align: 4 }), Access { align: 4, volatile: true });
        b.store_with(word, b.emit(inst.op, Type::I32, &[]), access);
        Outcome::Replace(b.load_with(Type::I32, word, access))
    });
}
