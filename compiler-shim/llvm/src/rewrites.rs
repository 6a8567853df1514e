//! Changes to clang's LLVM IR before it is optimised. Each has a file in `tests/rewrites`.

use std::collections::BTreeMap;

use crate::api::{Convention, Linkage, Module, Opcode, Session, Slot, Value, ValueKind};
use crate::{Unit, convention, format_1};

/// With a number appended, a device variable that points to something whose symbol is wanted.
pub const NAME_MARKER: &str = "__rosehip_name_";
/// A kernel's attribute, whose value is the number of its architecture.
pub const ARCHITECTURE: &str = "rosehip-architecture";
/// The scope of fences that hold back the optimiser, and are dropped once that has run.
pub const OPTIMIZER_SCOPE: &str = "optimizer";

/// Repairs what would mislead the optimiser or the linker, and returns the marked symbols.
pub fn after_front_end(session: &Session, module: Module, unit: &Unit) -> BTreeMap<usize, String> {
    // It may be a temporary path, and the output is to be the same each time.
    module.forget_source_name();
    mark_kernels(module, unit.architecture);
    convention::pass_objects_in_place(module);
    convention::return_through_memory(session, module);
    inline_carries(module);
    join_static_variables(module);
    restore_textures(module);
    restore_scopes(module);
    bound_geometry(module);
    fence_barriers(session, module);
    if unit.is_cuda {
        count_printed_arguments(module);
    }
    if unit.is_code_object && !unit.is_relocatable {
        export_static_variables(module);
    }
    take_markers(module)
}

/// Gives each kernel SPIR-V's convention, and its architecture.
pub fn mark_kernels(module: Module, architecture: Option<u32>) {
    for kernel in module.functions().into_iter().filter(|one| one.convention() == Convention::PtxKernel) {
        kernel.set_convention(Convention::SpirKernel);
        if let Some(number) = architecture {
            kernel.set(ARCHITECTURE, &number.to_string());
        }
    }
}

/// PTX's carry passes from one `asm` to the next only within a function.
pub fn inline_carries(module: Module) {
    let has_carry = |(template, _): (String, String)| {
        [".cc", "addc", "subc", "madc"].iter().any(|one| template.contains(one))
    };
    let calls = module.instructions().into_iter().filter(|one| one.is(Opcode::Call));
    let holders =
        calls.filter(|call| call.assembly().is_some_and(has_carry)).map(|call| call.block().function());
    for function in holders.filter(|function| !function.is_kernel()) {
        function.remove_attribute(Slot::Function, "noinline");
        function.add_flag(Slot::Function, "alwaysinline");
    }
}

/// Under `-fgpu-rdc` clang renames a static variable once the host uses it, and leaves the device code before
/// that point with the old name.
pub fn join_static_variables(module: Module) {
    let names: Vec<_> = module.variables().into_iter().map(Value::name).collect();
    for name in names {
        if let Some((old, _)) = name.split_once(".static.")
            && let (Some(old), Some(new)) = (module.symbol(old), module.symbol(&name))
        {
            old.replace_with(new.cast_to(old.ty()));
            old.delete_variable();
        }
    }
}

/// Clang's NVPTX target makes a texture reference a 64-bit handle. Its variable gets the size of the
/// `textureReference` that the runtime binds, and starts with its own address, which serves as the handle.
pub fn restore_textures(module: Module) {
    const REFERENCE_WORDS: usize = 11;
    let long = module.context().int(64);
    for note in module.named_metadata(c"nvvm.annotations") {
        if note.operand_count() == 3 && note.operand(1).string() == "texture" {
            let variable = note.operand(0).retype(long.array(REFERENCE_WORDS as u64));
            let mut words = [long.constant(0, false); REFERENCE_WORDS];
            words[0] = variable.cast_to(long);
            variable.set_initializer(long.array_of(&words));
        }
    }
    let Some(handle_of) = module.symbol("llvm.nvvm.texsurf.handle.internal.p1") else { return };
    for call in handle_of.calls() {
        call.replace_with(call.operand(0).cast_to(long));
        call.erase();
    }
    handle_of.delete_function();
}

/// Clang's NVPTX target drops the scopes of atomics and fences. So `scopes.h` adds the call of a marker to each
/// scope, which makes clang switch over all scopes, and here each case gets the one that its number means.
pub fn restore_scopes(module: Module) {
    const MARKERS: [(&str, [&str; 7]); 2] = [
        ("__rosehip_hip_scope", ["", "singlethread", "subgroup", "workgroup", "device", "", "device"]),
        ("__rosehip_clang_scope", ["", "device", "workgroup", "subgroup", "singlethread", "device", ""]),
    ];
    for (marker, scopes) in MARKERS {
        let Some(marker) = module.symbol(marker) else { continue };
        for call in marker.calls() {
            let switches =
                call.users().into_iter().flat_map(Value::users).filter(|user| user.is(Opcode::Switch));
            for switch in switches {
                for case in 1..switch.successor_count() {
                    let scope = switch.case_value(case).bits().and_then(|number| scopes.get(number as usize));
                    let atomics = switch.successor(case).instructions().filter(|one| one.is_atomic());
                    atomics.for_each(|atomic| atomic.set_scope(module.context().scope(scope.unwrap_or(&""))));
                }
            }
            call.replace_with(call.ty().constant(0, false));
            call.erase();
        }
        marker.delete_function();
    }
}

/// Tells the optimiser the range of each built-in variable, as a GPU's own target would.
pub fn bound_geometry(module: Module) {
    const RANGES: [(&str, u64, u64); 4] = [
        ("thread_idx", 0, 1024),
        ("block_dim", 1, 1025),
        ("block_idx", 0, (1 << 31) - 1),
        ("grid_dim", 1, 1 << 31),
    ];
    for (variable, least, end) in RANGES {
        let imports = ["x", "y", "z"].map(|axis| module.symbol(&format!("__rosehip_{variable}_{axis}")));
        imports.into_iter().flatten().for_each(|import| import.set_result_range(least, end));
    }
}

/// To the optimiser no call touches what a `restrict` pointer points to, but at a barrier other threads do.
pub fn fence_barriers(session: &Session, module: Module) {
    let is_barrier = |call: &Value| match call.assembly() {
        Some((template, _)) => ["bar.", "barrier"].iter().any(|word| template.contains(word)),
        None => {
            let name = call.callee().name();
            ["llvm.nvvm.barrier", "__rosehip_barrier", "__rosehip_warp_sync"]
                .iter()
                .any(|one| name.starts_with(one))
        }
    };
    let scope = module.context().scope(OPTIMIZER_SCOPE);
    for call in module.instructions().into_iter().filter(|one| one.is(Opcode::Call)).filter(is_barrier) {
        [call].into_iter().chain(call.next()).for_each(|place| session.before(place).fence(scope));
    }
}

/// Makes `printf` return what it does in CUDA: the number of its arguments after the format.
pub fn count_printed_arguments(module: Module) {
    for call in module.symbol("printf").iter().flat_map(|printf| printf.calls()) {
        call.replace_with(call.ty().constant(call.arguments().len().saturating_sub(1) as u64, false));
    }
}

/// The host can ask a code object for a `static` variable of its file by the plain name. Clang gives a `__constant__`
/// one as it gives a `const` table, which must stay open to folding, so that is exported only if it has no values.
pub fn export_static_variables(module: Module) {
    for variable in module.variables().into_iter().filter(|one| one.is_local() && !one.is_shared()) {
        let mangled = variable.name();
        let name =
            mangled.strip_prefix("_ZL").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let Some(name) = name.filter(|name| mangled == format!("_ZL{}{name}", name.len())) else { continue };
        let is_table =
            variable.is_read_only() && variable.initializer().is_some_and(|value| !value.is_zero());
        if !is_table && module.symbol(name).is_none() {
            variable.rename(name);
            variable.set_linkage(Linkage::External);
            variable.set_externally_initialized(true);
        }
    }
}

/// The symbol that each [`NAME_MARKER`] points to. Those of kernels are removed, since a kernel stays anyway.
/// The host may write a variable that it has asked for.
pub fn take_markers(module: Module) -> BTreeMap<usize, String> {
    let mut marked = BTreeMap::new();
    for marker in module.variables() {
        let number = marker.name().strip_prefix(NAME_MARKER).and_then(|number| number.parse().ok());
        let Some((number, mut symbol)) = number.zip(marker.initializer()) else { continue };
        while symbol.kind() == ValueKind::Expression {
            symbol = symbol.operand(0);
        }
        if matches!(symbol.kind(), ValueKind::Function | ValueKind::Variable) {
            marked.insert(number, symbol.name());
        }
        if symbol.kind() == ValueKind::Variable {
            symbol.set_externally_initialized(true);
        } else if symbol.kind() == ValueKind::Function && marker.users().is_empty() {
            marker.delete_variable();
        }
    }
    marked
}

/// Once no more code can be linked in, only kernels need to be visible.
pub fn internalize(module: Module) {
    for function in module.functions() {
        if !function.is_declaration() && !function.is_kernel() && !format_1::is_bridged(module, function) {
            function.relink(Linkage::Internal);
        }
    }
}
