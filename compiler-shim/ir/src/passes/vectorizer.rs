//! The kernels that a driver with [`Fault::FragileVectorizer`] must not vectorise.

use super::Job;
use crate::analysis::nest::Nest;
use crate::faults::Fault;

/// With fewer barriers in branches its build has always ended.
const FEWEST_BARRIERS: usize = 24;

pub fn must_stay_off(job: &Job) -> bool {
    let function = job.kernel();
    let barriers_in_branches = || {
        let blocks = function.blocks.iter().zip(Nest::new(function).on_every_path(function));
        blocks
            .filter(|(_, always)| !always)
            .flat_map(|(block, _)| &block.insts)
            .filter(|inst| inst.op.is_barrier())
            .count()
    };
    job.target.has_fault(Fault::FragileVectorizer)
        && !job.has_sub_groups()
        && (job.is_scheduled || barriers_in_branches() >= FEWEST_BARRIERS)
}
