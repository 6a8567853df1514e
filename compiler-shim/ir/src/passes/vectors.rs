//! Joins the loads or stores of neighbouring scalars into short vectors, where the first is aligned for the whole.

use rustc_hash::FxHashMap;

use super::Job;
use crate::Processor;
use crate::ir::*;

/// How many instructions after an access are searched for its neighbours.
const WINDOW: usize = 64;

/// The pointer, and the constant offset from it, of each address that has one.
type Offsets = FxHashMap<Value, (Value, u64)>;

pub fn run(job: &mut Job) {
    // A CPU driver's vectors run across threads. But there too, a `volatile` vector is one access.
    let only_volatile = job.target.processor == Processor::Cpu && job.warps() != crate::Warps::Vector;
    let function = job.kernel_mut();
    let mut offsets = Offsets::default();
    for inst in function.insts() {
        if let (Op::Offset, &[pointer, Value::Const(_, bytes)]) = (inst.op, &inst.args[..]) {
            let (base, start) = place(&offsets, pointer);
            offsets.insert(inst.results[0].into(), (base, start.wrapping_add(bytes)));
        }
    }
    for id in 0..function.blocks.len() {
        let mut insts: Vec<_> =
            std::mem::take(&mut function.blocks[id].insts).into_iter().map(Some).collect();
        for first in 0..insts.len() {
            let Some((access, ty)) = insts[first].as_ref().and_then(|inst| scalar_access(function, inst))
            else {
                continue;
            };
            let fits = |count: &u32| {
                (4..=access.align.min(16)).contains(&(count * ty.size()))
                    && (access.volatile || !only_volatile)
            };
            let mut counts = [4, 2].into_iter().filter(fits);
            if let Some(members) =
                counts.find_map(|count| neighbours(function, &offsets, &insts[first..], count as usize))
            {
                join(&mut insts[first..], &members);
            }
        }
        function.blocks[id].insts = insts.into_iter().flatten().collect();
    }
}

fn place(offsets: &Offsets, pointer: Value) -> (Value, u64) {
    offsets.get(&pointer).copied().unwrap_or((pointer, 0))
}

fn scalar_access(function: &Function, inst: &Inst) -> Option<(Access, Type)> {
    let in_memory = |pointer: Value| function.type_of(pointer) != Type::Pointer(Space::Private);
    match (inst.op, &inst.args[..], &inst.results[..]) {
        (Op::Load(access), &[pointer], &[result]) if in_memory(pointer) => {
            Some((access, function.type_of(result)))
        }
        (Op::Store(access), &[pointer, value], _) if in_memory(pointer) => {
            Some((access, function.type_of(value)))
        }
        _ => None,
    }
}

/// The indexes of the accesses to the `count` scalars from that of the first on, if all can move to one place.
fn neighbours(
    function: &Function,
    offsets: &Offsets,
    insts: &[Option<Inst>],
    count: usize,
) -> Option<Vec<usize>> {
    let first = insts[0].as_ref()?;
    let ((access, ty), (base, start)) = (scalar_access(function, first)?, place(offsets, first.args[0]));
    let mut members = vec![None; count];
    for (index, inst) in
        insts.iter().enumerate().take(WINDOW).filter_map(|(index, inst)| Some((index, inst.as_ref()?)))
    {
        let is_alike = |&(other, its_type): &(Access, Type)| {
            (its_type, other.volatile, inst.results.len()) == (ty, access.volatile, first.results.len())
        };
        let (size, alike) = (u64::from(ty.size()), scalar_access(function, inst).filter(is_alike));
        // The upper half's address may have been worked out far from here, so that it no longer shows its base.
        let upper_half = (base, start.wrapping_add(size));
        let distance = alike
            .map(
                |(other, _)| {
                    if other.continues && index > 0 { upper_half } else { place(offsets, inst.args[0]) }
                },
            )
            .filter(|place| place.0 == base)
            .map(|place| place.1.wrapping_sub(start));
        match distance
            .filter(|distance| distance % size == 0)
            .and_then(|distance| members.get_mut((distance / size) as usize))
        {
            Some(member @ None) => *member = Some(index),
            // A plain load may pass another.
            _ if inst.op.is_pure() || !inst.op.has_effects() && !first.op.has_effects() => {}
            _ => break,
        }
    }
    members.into_iter().collect()
}

/// Loads are made where the first was, and stores where the last was.
fn join(insts: &mut [Option<Inst>], members: &[usize]) {
    let mut parts = members.iter().filter_map(|&index| insts[index].take());
    let mut whole = parts.next().expect("the first is a member");
    for part in parts {
        whole.results.extend(part.results);
        whole.args.extend_from_slice(&part.args[1..]);
    }
    let place = if whole.results.is_empty() { members.iter().copied().fold(0, usize::max) } else { 0 };
    insts[place] = Some(whole);
}
