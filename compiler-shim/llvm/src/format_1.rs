//! Relocatable code of release 0.1, which clang compiled for its `spirv64` target.
//!
//! Its generic pointers have another address space. The writer gives all pointers one type, so only the optimiser must
//! not see calls that mix the two.

use crate::api::{Convention, Module, Opcode, Value, ValueKind};
use crate::writer::LAUNCH_BOUND;

/// Before a function's name, it makes a declaration that the writer takes for that function.
pub const BRIDGE: &str = "rosehip.bridge.";

/// Gives such a module today's calling convention and launch bounds.
pub fn upgrade(module: Module) {
    // The lists that keep symbols alive have another type, so they cannot be joined with today's.
    for list in ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.symbol(name)) {
        if list.ty().address_space() != 0 {
            list.rename(&format!("{}.format_1", list.name()));
        }
    }
    for function in module.functions() {
        if function.convention() == Convention::SpirFunction {
            function.set_convention(Convention::C);
        }
        if let Some(threads) =
            function.metadata("max_work_group_size").and_then(|node| node.operand(0).bits())
        {
            function.set(LAUNCH_BOUND, &threads.to_string());
        }
    }
    for call in module.instructions().into_iter().filter(|one| one.is(Opcode::Call)) {
        if call.call_convention() == Convention::SpirFunction {
            call.set_call_convention(Convention::C);
        }
    }
}

/// Hides the callee from each call that has another type than it.
pub fn bridge_calls(module: Module) {
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        for call in function.calls().into_iter().filter(|call| call.call_type() != function.content_type()) {
            let bridge = module.declare(&format!("{BRIDGE}{}", function.name()), call.call_type());
            call.set_operand(call.operand_count() - 1, bridge);
        }
    }
}

pub fn is_bridged(module: Module, function: Value) -> bool {
    module.symbol(&format!("{BRIDGE}{}", function.name())).is_some()
}

/// The function that a bridge stands for, or else `function` itself.
pub fn behind_bridge(module: Module, function: Value) -> Value {
    let target = function.name().strip_prefix(BRIDGE).and_then(|name| module.symbol(name));
    target.filter(|target| target.kind() == ValueKind::Function).unwrap_or(function)
}
