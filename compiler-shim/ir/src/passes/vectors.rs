//! Joins the loads or stores of neighbouring scalars into short vectors, where the first is aligned for the whole.

use super::Job;
use crate::analysis::low_bits::LowBits;
use crate::analysis::places::Places;
use crate::ir::*;
use crate::{Language, Processor, VECTOR_BYTES};

/// How many accesses after one are searched for its neighbours, and how many instructions.
const WINDOW: (usize, usize) = (48, 512);

pub fn run(job: &mut Job) {
    // A CPU driver's vectors run across threads. But there too, a `volatile` vector is one access.
    let only_volatile = job.target.processor == Processor::Cpu && job.warps() != crate::Warps::Vector;
    // Other drivers have an optimiser, which does more with scalars.
    let is_last_chance = job.target.language == Language::Ptx;
    if is_last_chance {
        raise_alignments(job);
    }
    let function = job.kernel_mut();
    let places = Places::new(function);
    for id in 0..function.blocks.len() {
        let mut insts: Vec<_> =
            std::mem::take(&mut function.blocks[id].insts).into_iter().map(Some).collect();
        for first in 0..insts.len() {
            let Some(inst) = &insts[first] else { continue };
            let Some((access, ty)) = scalar_access(function, inst) else { continue };
            let is_private = function.type_of(inst.args[0]) == Type::Pointer(Space::Private);
            let fits = |&count: &u32| {
                (4..=access.align.min(VECTOR_BYTES)).contains(&(count * ty.size()))
                    && (access.volatile || !only_volatile)
                    && (is_last_chance || count <= 4 && !is_private)
            };
            let mut counts = [16, 8, 4, 2].into_iter().filter(fits);
            if let Some(members) =
                counts.find_map(|count| neighbours(function, &places, &insts[first..], count as usize))
            {
                join(&mut insts[first..], &members);
            }
        }
        function.blocks[id].insts = insts.into_iter().flatten().collect();
    }
}

/// Gives each access the alignment that its address is seen to have.
fn raise_alignments(job: &mut Job) {
    let low_bits = LowBits::of_addresses(job.kernel(), &job.launch.aligned);
    for inst in job.kernel_mut().blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let Op::Load(access) | Op::Store(access) = &mut inst.op
            && !access.volatile
        {
            access.align =
                access.align.max(1 << low_bits.of(inst.args[0]).trailing_zeros().min(VECTOR_BYTES.ilog2()));
        }
    }
}

fn scalar_access(function: &Function, inst: &Inst) -> Option<(Access, Type)> {
    match (inst.op, &inst.args[..], &inst.results[..]) {
        (Op::Load(access), _, &[result]) => Some((access, function.type_of(result))),
        (Op::Store(access), &[_, value], _) => Some((access, function.type_of(value))),
        _ => None,
    }
}

/// The indexes of the accesses to the `count` scalars from that of the first on, if all can move to one place.
fn neighbours(
    function: &Function,
    places: &Places,
    insts: &[Option<Inst>],
    count: usize,
) -> Option<Vec<usize>> {
    let first = insts[0].as_ref()?;
    let ((access, ty), mut whole) = (scalar_access(function, first)?, places.of(function, first)?);
    whole.size *= count as u32;
    let mut members = vec![None; count];
    let later =
        insts.iter().enumerate().take(WINDOW.1).filter_map(|(index, inst)| Some((index, inst.as_ref()?)));
    for (index, inst) in later.filter(|(_, inst)| !inst.op.is_pure()).take(WINDOW.0) {
        let Some(place) = places.of(function, inst) else { break };
        let is_alike = scalar_access(function, inst).is_some_and(|(other, its_type)| {
            (its_type, other.volatile, inst.results.len()) == (ty, access.volatile, first.results.len())
        });
        // The upper half's address may have been worked out far from here, so that it no longer shows its base.
        let is_upper_half =
            index > 0 && scalar_access(function, inst).is_some_and(|(other, _)| other.continues);
        let size = u64::from(ty.size());
        let distance = if is_upper_half { size } else { place.distance.wrapping_sub(whole.distance) as u64 };
        let is_member = is_alike && (is_upper_half || place.base == whole.base) && distance % size == 0;
        match (members.get_mut((distance / size) as usize).filter(|_| is_member), inst.op) {
            (Some(member @ None), _) => *member = Some(index),
            // Plain loads may pass each other, and plain accesses whatever they share no byte with.
            _ if !inst.op.has_effects() && !first.op.has_effects() => {}
            (_, Op::Load(other) | Op::Store(other))
                if !other.volatile && !access.volatile && !places.may_overlap(whole, place) => {}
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
