//! Leaves the program's loads, stores and atomics to the checker, and gives it the shared and private memory to hold.

use std::collections::BTreeMap;

use super::excuses;
use super::taints::{CLEAN, Taints};
use crate::analysis::origins::Origins;
use crate::check::{self, Action, Base, Event, LaneOrder, Local, Strength};
use crate::ir::*;
use crate::passes::{Job, vectors};
use crate::{Result, canonical, limits};

pub fn run(job: &mut Job) -> Result<()> {
    let Some(mut table) = job.checks.take() else { return Ok(()) };
    // A GPU moves a short vector in one access, which must be aligned as a whole.
    vectors::run(job);
    canonical::restore(job.kernel_mut())?;
    let origins = Origins::new(job.kernel());
    let mut addresses = BTreeMap::new();
    for (object, local) in locals(job, &origins, table.user_privates)? {
        addresses.insert(object, check::local_address(table.checks.locals.len()));
        table.checks.locals.push(local);
    }
    let is_checked = |pointer: Value| match origins.of(pointer).object() {
        Some(object) if object.space() != Space::Global => addresses.contains_key(&object),
        _ => true,
    };

    // The scheduler's barriers are not the program's.
    let unrivalled =
        if job.is_scheduled { Default::default() } else { excuses::unrivalled(job.kernel(), &origins) };
    let Program { functions, signature, lanes, .. } = &mut job.program;
    let (function, all_lanes) = (&mut functions[0], low_bits(*lanes) as i64);
    let (guesses, speculated) = (excuses::first_guesses(function), excuses::speculated(function, &origins));
    let is_among =
        |regs: &rustc_hash::FxHashSet<Reg>, inst: &Inst| inst.result().is_some_and(|reg| regs.contains(&reg));
    let is_independent = table.checks.lane_order == LaneOrder::Independent;
    let is_shuffle = |op| matches!(op, Op::Warp { op: WarpOp::Shuffle(_), .. });
    let mut taints = Taints::new(function, |inst| match inst.op {
        _ if is_among(&speculated, inst) => true,
        Op::Load(_) | Op::Atomic(..) => {
            is_checked(inst.args[0]) && origins.space(inst.args[0]) != Space::Global
        }
        op => is_independent && is_shuffle(op),
    });
    function.rewrite(|b, inst| {
        let (action, access) = match inst.op {
            Op::Address(object) if addresses.contains_key(&object) => {
                return Outcome::Replace(Value::Const(POINTER, addresses[&object]));
            }
            Op::Load(access) if is_checked(inst.args[0]) => (Action::Load, Some(access)),
            Op::Store(access) if is_checked(inst.args[0]) => (Action::Store, Some(access)),
            Op::Atomic(AtomicOp::Load, _) if is_checked(inst.args[0]) => (Action::Load, None),
            Op::Atomic(AtomicOp::Store, _) if is_checked(inst.args[0]) => (Action::Store, None),
            Op::Atomic(op, _) if is_checked(inst.args[0]) => (Action::Update(op), None),
            op => {
                let mut taint = taints.of_result(b, inst);
                if is_independent && is_shuffle(op) {
                    let active = b.emit(Op::Intrinsic(Intrinsic::ActiveMask), Type::int(*lanes), &[]);
                    let absent = b.variable(CLEAN);
                    b.when(b.ne(active, all_lanes), || {
                        let site = table.site(Event::PartialShuffle, inst.location, false);
                        b.set(absent, b.emit(site, Type::I8, &[b.cast(inst.args[1], Type::I64)]));
                    });
                    taint = Taints::join(b, taint, absent.into());
                }
                taints.set(b, &inst.results, taint);
                return Outcome::Keep;
            }
        };

        let (pointer, operands) = (inst.args[0], &inst.args[1..]);
        let ty = b.type_of(inst.result().map_or_else(|| operands[0], Value::from));
        let size =
            ty.size() * if action == Action::Store { operands.len() } else { inst.results.len() } as u32;
        let strength = match access {
            _ if is_among(&guesses, inst) => Strength::Strong,
            _ if is_among(&speculated, inst) && !is_among(&unrivalled, inst) => Strength::Speculative,
            Some(Access { volatile: false, .. }) => Strength::Weak,
            Some(_) if !table.checks.polls => Strength::StrongOutsideShared,
            _ => Strength::Strong,
        };
        let given = [taints.of(pointer), taints.common(b, operands)];
        let event = Event::Access(check::Access {
            action,
            size: size as u8,
            align: access.map_or(size, |access| access.align.min(size)) as u8,
            strength,
            has_taints: given != [CLEAN; 2],
            base: match origins.of(pointer).object() {
                Some(Object::Pointee { index, .. }) => {
                    Base::Parameter(signature.parameters[index as usize].offset)
                }
                Some(Object::Hidden(crate::Hidden::Variables) | Object::Constants) => Base::Variables,
                None if matches!(origins.space(pointer), Space::Global | Space::Generic) => Base::Unknown,
                _ => Base::Other,
            },
            is_unrivalled: is_among(&unrivalled, inst),
        });
        let is_of_all = matches!(origins.space(pointer), Space::Global | Space::Shared);
        let op = table.site(event, inst.location, action == Action::Load && is_of_all);
        let bits = if ty.is_pointer() { Type::I64 } else { ty };
        let mut args = vec![b.cast(pointer, Type::I64), given[0], given[1]];
        args.extend(operands.iter().map(|&operand| b.cast(operand, bits)));
        let types = inst.result().map(|_| Type::I8).into_iter().chain(inst.results.iter().map(|_| bits));
        let results: Vec<_> = types.map(|ty| b.new_reg(ty)).collect();
        b.push(Inst::new(op, &results, &args));
        if let Some((&taint, values)) = results.split_first() {
            inst.results.iter().zip(values).for_each(|(&result, &value)| b.set(result, b.cast(value, ty)));
            taints.set(b, &inst.results, taint.into());
        }
        Outcome::Remove
    });
    job.checks = Some(table);
    Ok(())
}

/// The objects that the checker is to hold. The compiler's own memory, and parameters that are only read at fixed places
/// inside them, stay with the kernel.
fn locals(job: &Job, origins: &Origins, user_privates: u32) -> Result<Vec<(Object, Local)>> {
    let (program, function, mut locals) = (&job.program, job.kernel(), Vec::new());
    let mut totals = [0, 0];
    for (object, usage) in origins.usages(function) {
        let local = match object {
            Object::Shared(index) => {
                let symbol = program.symbols.shared.get(index as usize).cloned().unwrap_or_default();
                let size = program.shared[index as usize].size;
                totals[0] += size;
                Local::Shared { symbol, size }
            }
            Object::DynamicShared => Local::DynamicShared,
            Object::Private(index) if index < user_privates => {
                let size = function.privates[index as usize].size;
                totals[1] += size;
                Local::Private { size }
            }
            Object::Aggregate(index) => {
                let crate::Parameter { offset, size, .. } = program.signature.parameters[index as usize];
                let is_inside = |&(start, ty): &(Option<i64>, Type)| {
                    start.is_some_and(|start| (0..=i64::from(size) - i64::from(ty.size())).contains(&start))
                };
                if !usage.escapes && usage.accesses.iter().all(is_inside) {
                    continue;
                }
                Local::Parameter { offset, size }
            }
            _ => continue,
        };
        locals.push((object, local));
    }
    limits::SHARED_BYTES.check(totals[0]).and(limits::PRIVATE_BYTES.check(totals[1])).map(|()| locals)
}
