//! The passes for `rosehip check`, which give the sites of [`crate::check`] their calls.
//!
//! [`sync_points`] runs while barriers are still as the source has them. [`accesses`] runs after the model of a warp,
//! whose analyses need to see loads and stores.

pub mod accesses;
mod excuses;
pub mod sync_points;
mod taints;

use rustc_hash::FxHashMap;

use super::Job;
use crate::check::{Checks, Event, Local, Site};
use crate::ir::{Location, Op};

/// What the passes have found so far.
#[derive(Default)]
pub struct Table {
    checks: Checks,
    line_numbers: FxHashMap<Location, u32>,
    /// The private allocations from here on are the compiler's own.
    user_privates: u32,
}

impl Table {
    /// The operation for a new site. `uniform`: lanes that pass the same address get the same results.
    fn site(&mut self, event: Event, location: Location, uniform: bool) -> Op {
        let next = self.line_numbers.len() as u32 + 1;
        let line = if location.line == 0 { 0 } else { *self.line_numbers.entry(location).or_insert(next) };
        self.checks.sites.push(Site { event, line });
        Op::Check { site: self.checks.sites.len() as u32 - 1, uniform }
    }
}

/// Puts the table in the interface, with the sizes of the memory that the checker holds for the kernel.
pub fn describe(job: &mut Job) {
    let Some(Table { mut checks, line_numbers, .. }) = job.checks.take() else { return };
    checks.lines = vec![Default::default(); line_numbers.len() + 1];
    for (Location { file, line }, number) in line_numbers {
        let name = job.program.files.get(file as usize).cloned().unwrap_or_default();
        checks.lines[number as usize] = (name, line);
    }
    let grow = |total: &mut u32, size: u64| *total = total.saturating_add(size.min(u32::MAX.into()) as u32);
    for local in &checks.locals {
        match *local {
            Local::Shared { size, .. } => grow(&mut job.interface.static_shared, size),
            Local::Private { size } => grow(&mut job.interface.private_size, size),
            Local::DynamicShared | Local::Parameter { .. } => {}
        }
    }
    job.interface.checks = Some(Box::new(checks));
}
