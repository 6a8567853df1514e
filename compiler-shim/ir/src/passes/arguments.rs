//! Decides the parameters that the driver sees: only those that the kernel uses, then the hidden ones.

use std::collections::BTreeMap;

use super::{Job, bulk_memory};
use crate::analysis::origins::Origins;
use crate::ir::{Access, Allocation, Builder, Convert, Object, Op, Outcome, Passing, Space, Type, Value};
use crate::{Hidden, Interface, Parameter, Result, Slot, Target, limits};

const GLOBAL: Type = Type::Pointer(Space::Global);

/// The widest integers that a by-value parameter can be read as. It may be read where it lies in the argument block.
fn element_size(parameter: Parameter) -> u32 {
    Access::aligned(8).at(parameter.size.into()).at(parameter.offset.into()).align
}

/// Gives each thread its own copy of the by-value parameters that it may change.
pub fn copy_changed_aggregates(job: &mut Job) {
    let (function, signature) = (&mut job.program.functions[0], &job.program.signature);
    if !function.has(|op| matches!(op, Op::Address(Object::Aggregate(_)))) {
        return;
    }
    let origins = Origins::new(function);
    let usages = origins.usages(function);
    let start = function.open_entry();
    let mut copies = BTreeMap::new();
    function.build(|b| {
        for (&object, _) in usages.iter().filter(|(_, usage)| usage.written || usage.escapes) {
            let Object::Aggregate(index) = object else { continue };
            let parameter = signature.parameters[index as usize];
            let size = u64::from(parameter.size);
            let copy = Object::Private(
                b.new_private(Allocation { size, align: Access::aligned(256).at(size).align }),
            );
            bulk_memory::copy(
                b,
                b.address(copy),
                b.address(object),
                Value::i64(size as i64),
                element_size(parameter),
                true,
            );
            copies.insert(object, copy);
        }
        b.jump(start);
    });
    for inst in function.blocks[1..=start].iter_mut().flat_map(|block| &mut block.insts) {
        match &mut inst.op {
            Op::Address(object) => *object = copies.get(object).copied().unwrap_or(*object),
            Op::Load(access) => {
                if let Some(Object::Aggregate(index)) = origins.of(inst.args[0]).object() {
                    access.align = access.align.min(element_size(signature.parameters[index as usize]));
                }
            }
            _ => {}
        }
    }
}

/// Reads by-value parameters from device memory, if the driver has no room for them: Intel's GPUs take 2 KiB.
pub fn spill_aggregates(job: &mut Job) {
    /// Room for the hidden arguments and for local memory.
    const ADDED: u32 = 64;
    let (function, signature) = (&mut job.program.functions[0], &job.program.signature);
    if job.launch.argument_space.is_some_and(|space| signature.size + ADDED > space) {
        function.rewrite(|b, inst| match inst.op {
            Op::Address(Object::Aggregate(index)) => {
                let offset = Value::i64(signature.parameters[index as usize].offset.into());
                Outcome::Replace(b.offset(b.address(Object::Hidden(Hidden::Arguments)), offset))
            }
            _ => Outcome::Keep,
        });
    }
}

struct Binder<'a> {
    target: &'a Target,
    interface: &'a mut Interface,
    passing: &'a mut Vec<Passing>,
    scratch_per_thread: u32,
}

impl Binder<'_> {
    fn parameter(&mut self, b: &Builder, slot: Slot, ty: Type, passing: Passing) -> Value {
        self.interface.slots.push(slot);
        self.passing.push(passing);
        b.parameter(ty).into()
    }

    fn global(&mut self, b: &Builder, offset: u32, restrict: bool) -> Value {
        let passing = if restrict { Passing::Restrict } else { Passing::Plain };
        if self.target.pointer_arguments {
            return self.parameter(b, Slot::Pointer { offset }, GLOBAL, passing);
        }
        b.cast(self.parameter(b, Slot::Value { offset, size: 8 }, Type::I64, Passing::Plain), GLOBAL)
    }

    fn hidden(&mut self, b: &Builder, hidden: Hidden, restrict: bool) -> Value {
        let interface = &mut *self.interface;
        let offset =
            interface.hidden.iter().find(|known| known.0 == hidden).map(|known| known.1).unwrap_or_else(
                || {
                    let offset = interface.argument_bytes.next_multiple_of(8);
                    interface.hidden.push((hidden, offset));
                    interface.argument_bytes = offset + 8;
                    offset
                },
            );
        if hidden == Hidden::DynamicSharedBytes {
            return b
                .cast(self.parameter(b, Slot::Value { offset, size: 8 }, Type::I64, Passing::Plain), GLOBAL);
        }
        self.global(b, offset, restrict)
    }

    fn object(&mut self, b: &Builder, object: Object) -> Option<Value> {
        let (ty, parameters) = (Type::Pointer(object.space()), &self.interface.signature.parameters);
        Some(match object {
            Object::Private(_) | Object::Shared(_) => return None,
            Object::DynamicShared => self.parameter(b, Slot::DynamicShared, ty, Passing::Plain),
            Object::Scratch => self.parameter(
                b,
                Slot::Scratch { bytes_per_thread: self.scratch_per_thread },
                ty,
                Passing::Plain,
            ),
            Object::Pointee { index, restrict } => {
                self.global(b, parameters[index as usize].offset, restrict)
            }
            Object::Aggregate(index) => {
                let parameter @ Parameter { offset, size, .. } = parameters[index as usize];
                if size == 0 {
                    return Some(Value::Const(ty, 0));
                }
                let element = element_size(parameter);
                let passing = Passing::Struct { element: Type::int(8 * element), count: size / element };
                self.parameter(b, Slot::Value { offset, size }, ty, passing)
            }
            Object::Hidden(hidden) => self.hidden(b, hidden, false),
            Object::Constants => self.hidden(b, Hidden::Variables, true),
        })
    }
}

/// Turns the kernel's arguments into parameters, and drops the private and shared memory that it does not use.
pub fn bind(job: &mut Job) -> Result<()> {
    let (function, shared) = (&mut job.program.functions[0], &mut job.program.shared);
    let is_address = |arg: &Value| matches!(arg, Value::Const(Type::Pointer(_), 1..));
    job.interface.indirect_access = function.has(|op| op == Op::Convert(Convert::IntToPointer))
        || function.blocks.iter_mut().any(|block| block.args_mut().any(|arg| is_address(arg)));
    job.interface.argument_bytes = job.interface.signature.size;
    let (interface, passing) = (&mut job.interface, &mut job.passing);
    let mut binder =
        Binder { target: job.target, interface, passing, scratch_per_thread: job.scratch_per_thread };

    let (mut scalars, mut objects) = (BTreeMap::new(), BTreeMap::new());
    for inst in function.insts() {
        match inst.op {
            Op::Argument(index) => {
                _ = scalars.insert(index, Value::Const(function.type_of(inst.results[0]), 0))
            }
            Op::Address(object) => _ = objects.insert(object, None),
            _ => {}
        }
    }
    let body = std::mem::take(&mut function.blocks[0].insts);
    function.build(|b| {
        for (&index, value) in &mut scalars {
            let slot = match binder.interface.signature.parameters.get(index as usize) {
                Some(&Parameter { offset, size, .. }) => Slot::Value { offset, size },
                None => Slot::BlockSize,
            };
            *value = binder.parameter(b, slot, b.type_of(*value), Passing::Plain);
        }
        objects.iter_mut().for_each(|(&object, value)| *value = binder.object(b, object));
    });
    function.blocks[0].insts.extend(body);

    let all_privates = std::mem::take(&mut function.privates);
    let (mut renumbered, mut used_shared) = (BTreeMap::new(), Vec::new());
    for &object in objects.keys() {
        let (kept, allocation, renumber): (_, _, fn(u32) -> Object) = match object {
            Object::Private(index) => (&mut function.privates, all_privates[index as usize], Object::Private),
            // Aligned arrays let a GPU read 16 bytes at a time.
            Object::Shared(index) => (
                &mut used_shared,
                Allocation { align: shared[index as usize].align.max(16), ..shared[index as usize] },
                Object::Shared,
            ),
            _ => continue,
        };
        renumbered.insert(object, renumber(kept.len() as u32));
        kept.push(Allocation { size: allocation.size.max(1), ..allocation });
    }
    function.rewrite(|_, inst| match &mut inst.op {
        Op::Argument(index) => Outcome::Replace(scalars[index]),
        Op::Address(object) => objects[object].map_or_else(
            || {
                *object = renumbered[object];
                Outcome::Keep
            },
            Outcome::Replace,
        ),
        _ => Outcome::Keep,
    });

    let total = |allocations: &[Allocation], limit: limits::Limit| {
        let size = allocations.iter().fold(0_u64, |end, next| {
            (end.next_multiple_of(next.align.into()) + next.size).min(limit.most + 1)
        });
        limit.check(size).map(|()| size as u32)
    };
    binder.interface.private_size = total(&function.privates, limits::PRIVATE_BYTES)?;
    binder.interface.static_shared = total(&used_shared, limits::SHARED_BYTES)?;
    *shared = used_shared;
    Ok(())
}
