//! Folds in what a launch has told the compiler about a kernel.

use std::collections::BTreeSet;

use super::{Job, ranges};
use crate::Language;
use crate::ir::{Geometry, Object, Op, Outcome, Value};

pub fn run(job: &mut Job) {
    let (function, launch) = (&mut job.program.functions[0], job.launch);
    // Only `rare_operands` gains much from a known float.
    let (mut integers, takes_floats) = (BTreeSet::new(), job.target.language == Language::Ptx);
    function.rewrite(|b, inst| {
        match &mut inst.op {
            Op::Argument(index) if takes_floats || !b.type_of(inst.results[0]).is_float() => {
                integers.insert(*index);
                if let Some(&(_, bits)) = launch.integers.iter().find(|known| known.0 == *index) {
                    return Outcome::Replace(Value::bits(b.type_of(inst.results[0]), bits));
                }
            }
            Op::Address(Object::Pointee { index, restrict }) => *restrict |= launch.restrict.contains(index),
            _ => {}
        }
        Outcome::Keep
    });
    job.interface.opportunities.integers = integers.into_iter().collect();
    fold_geometry(job);
    ranges::fold(&mut job.program.functions[0], |index, axis| match index {
        Geometry::ThreadIdx => launch.block.map(|sizes| sizes[usize::from(axis)]),
        Geometry::BlockIdx => launch.grid.map(|sizes| sizes[usize::from(axis)]),
        _ => None,
    });
}

/// Replaces the sizes that are known, and the indexes along which they are 1.
pub fn fold_geometry(job: &mut Job) {
    let launch = job.launch;
    job.kernel_mut().rewrite(|_, inst| {
        let Op::Geometry(geometry, axis) = inst.op else { return Outcome::Keep };
        let size = |sizes: Option<[u32; 3]>| sizes.map(|sizes| i64::from(sizes[usize::from(axis)]));
        let known = match geometry {
            Geometry::BlockDim => size(launch.block),
            Geometry::GridDim => size(launch.grid),
            Geometry::ThreadIdx => (size(launch.block) == Some(1)).then_some(0),
            Geometry::BlockIdx => (size(launch.grid) == Some(1)).then_some(0),
        };
        known.map_or(Outcome::Keep, |size| Outcome::Replace(Value::i32(size)))
    });
}
