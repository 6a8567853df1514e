//! Repairs the calling convention of clang's NVPTX target, which does not keep C++'s meaning.

use crate::api::{Module, Opcode, Session, Slot, Type, Value};

/// The calls of functions, and not of intrinsics or assembly.
fn calls(module: Module) -> impl Iterator<Item = Value> {
    let is_of_function = |call: &Value| call.assembly().is_none() && !is_built_in(call.callee());
    module.instructions().into_iter().filter(|one| one.is(Opcode::Call)).filter(is_of_function)
}

fn is_built_in(callee: Value) -> bool {
    ["llvm.", "__rosehip_"].iter().any(|prefix| callee.name().starts_with(prefix))
}

/// The callee would get a copy of the bits of an argument that the caller has constructed and will destroy. It gets
/// that object itself, which C++ always makes for the call.
pub fn pass_objects_in_place(module: Module) {
    for function in module.functions().into_iter().filter(|function| !function.is_kernel()) {
        (0..function.parameters().count() as u32)
            .for_each(|at| function.remove_attribute(Slot::Parameter(at), "byval"));
    }
    for call in calls(module) {
        (0..call.arguments().len() as u32).for_each(|at| call.remove_attribute(Slot::Parameter(at), "byval"));
    }
}

/// A struct that is returned as a value loses its padding, where a union may hold data, and a large one makes huge code.
/// So it is returned through a new first parameter.
pub fn return_through_memory(session: &Session, module: Module) {
    let layout = module.layout();
    let applies = |signature: Type| signature.result().is_aggregate() && !signature.is_variadic();
    for call in calls(module).filter(|call| applies(call.call_type())).collect::<Vec<_>>() {
        receive(session, module, call);
    }
    for old in module.functions().into_iter().filter(|one| applies(one.content_type()) && !is_built_in(*one))
    {
        let new = module.add_function(signature_for(module, old.parameters()));
        copy_attributes(old, new, old.parameters().count());
        new.add_flag(Slot::Parameter(0), "noalias");
        old.parameters().zip(new.parameters().skip(1)).for_each(|(old, new)| old.replace_with(new));
        old.move_function_to(new);
        let returns = new.blocks().map(|block| block.terminator()).filter(|last| last.is(Opcode::Ret));
        for exit in returns.collect::<Vec<_>>() {
            let (value, result) = (exit.operand(0), new.parameters().next().expect("it was just added"));
            if value.is(Opcode::Load) && value.users().len() == 1 {
                let (to, from) =
                    ((result, layout.alignment(value.ty())), (value.operand(0), value.alignment()));
                session.before(value).copy(to, from, layout.size(value.ty()));
                session.before(exit).leave();
                [exit, value].into_iter().for_each(Value::erase);
            } else {
                session.before(exit).store(value, result);
                session.before(exit).leave();
                exit.erase();
            }
        }
    }
}

fn signature_for(module: Module, parameters: impl Iterator<Item = Value>) -> Type {
    let types: Vec<_> = [module.context().pointer(0)].into_iter().chain(parameters.map(Value::ty)).collect();
    module.context().void().function(&types)
}

/// From a function or a call to its new form, which writes memory whatever the old one promised.
fn copy_attributes(old: Value, new: Value, parameters: usize) {
    old.copy_attributes(Slot::Function, new, Slot::Function);
    ["memory", "speculatable"].into_iter().for_each(|promise| new.remove_attribute(Slot::Function, promise));
    (0..parameters as u32)
        .for_each(|at| old.copy_attributes(Slot::Parameter(at), new, Slot::Parameter(at + 1)));
}

/// Clang stores a call's result a member at a time.
fn receive(session: &Session, module: Module, call: Value) {
    let (ty, layout, arguments) = (call.ty(), module.layout(), call.arguments());
    let entry = call.block().function().blocks().flat_map(|block| block.instructions()).next();
    let result = session.before(entry.unwrap_or(call)).allocate(ty);
    let signature = signature_for(module, arguments.iter().copied());
    let new = session.before(call).call(signature, call.callee(), &[&[result], &arguments[..]].concat());
    copy_attributes(call, new, arguments.len());

    let read = |part: Value, offset: u64| {
        let address = if offset == 0 { result } else { session.before(part).offset(result, offset) };
        let align = 1 << (u64::from(result.alignment()) | offset).trailing_zeros();
        for store in
            part.users().into_iter().filter(|user| user.is(Opcode::Store) && part.ty().is_aggregate())
        {
            let size = layout.size(part.ty());
            session.before(store).copy((store.operand(1), store.alignment()), (address, align), size);
            store.erase();
        }
        if !part.users().is_empty() {
            part.replace_with(session.before(part).load(part.ty(), address, align));
        }
        part.erase();
    };
    for member in call.users().into_iter().filter(|user| user.is(Opcode::ExtractValue)) {
        if let [index] = member.indices()[..] {
            read(member, layout.offset(ty, index.into()));
        }
    }
    read(call, 0);
}
