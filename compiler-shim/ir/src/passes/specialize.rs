//! Finds what a launch could tell the compiler about a kernel, and folds in what one has told it.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::origins::Origins;
use crate::ir::{Function, Geometry, Object, Op, Outcome, Space, Value, WarpOp};
use crate::{Opportunities, PointerUse, Specialization};

/// Whether threads may pass data to one another through memory.
pub fn communicates(function: &Function) -> bool {
    function.insts().any(|inst| match inst.op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        op => matches!(op, Op::Barrier | Op::BarrierCount | Op::Fence(_) | Op::Warp { op: WarpOp::Sync, .. }),
    })
}

pub fn opportunities(function: &Function) -> Opportunities {
    let origins = Origins::new(function);
    let (mut integers, mut pointers) = (BTreeSet::new(), BTreeMap::new());
    // Whether global memory is read, or written, through pointers that may come from anywhere.
    let (mut reads_anywhere, mut writes_anywhere) = (false, false);
    for inst in function.insts() {
        let (writes, plain) = match inst.op {
            Op::Argument(index) if !function.type_of(inst.results[0]).is_float() => {
                integers.insert(index);
                continue;
            }
            Op::Load(access) => (false, !access.volatile),
            Op::Store(access) => (true, !access.volatile),
            Op::Atomic(..) => (true, false),
            _ => continue,
        };
        match origins.of(inst.args[0]).object() {
            Some(Object::Pointee { index, .. }) => {
                let usage =
                    pointers.entry(index).or_insert(PointerUse { index, written: false, may_restrict: true });
                usage.written |= writes;
                usage.may_restrict &= plain;
            }
            None if matches!(origins.space(inst.args[0]), Space::Global | Space::Generic) => {
                reads_anywhere = true;
                writes_anywhere |= writes;
            }
            _ => {}
        }
    }
    let writes_are_watched = reads_anywhere || communicates(function);
    for usage in pointers.values_mut() {
        usage.may_restrict &= !(writes_anywhere || usage.written && writes_are_watched);
    }
    Opportunities { integers: integers.into_iter().collect(), pointers: pointers.into_values().collect() }
}

pub fn apply(function: &mut Function, launch: &Specialization) {
    function.rewrite(|b, inst| {
        let size = |sizes: Option<[u32; 3]>, axis: u8| sizes.map(|sizes| u64::from(sizes[usize::from(axis)]));
        let known = match &mut inst.op {
            Op::Geometry(Geometry::BlockDim, axis) => size(launch.block, *axis),
            Op::Geometry(Geometry::GridDim, axis) => size(launch.grid, *axis),
            Op::Geometry(Geometry::ThreadIdx, axis) => (size(launch.block, *axis) == Some(1)).then_some(0),
            Op::Geometry(Geometry::BlockIdx, axis) => (size(launch.grid, *axis) == Some(1)).then_some(0),
            Op::Argument(index) => {
                launch.integers.iter().find(|known| known.0 == *index).map(|known| known.1)
            }
            Op::Address(Object::Pointee { index, restrict }) => {
                *restrict |= launch.restrict.contains(index);
                None
            }
            _ => None,
        };
        known.map_or(Outcome::Keep, |bits| Outcome::Replace(Value::bits(b.type_of(inst.results[0]), bits)))
    });
}

/// Forgets the `__restrict__` that the source gave to pointers.
pub fn drop_restrict(function: &mut Function, keep_read_only: bool) {
    let usages = Origins::new(function).usages(function);
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let Op::Address(object) = &mut inst.op else { continue };
        let read_only = usages.get(object).is_none_or(|usage| !usage.written && !usage.escapes);
        if let Object::Pointee { restrict, .. } = object {
            *restrict &= keep_read_only && read_only;
        }
    }
}
