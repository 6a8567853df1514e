//! The passes that LLVM runs for us.

use std::ffi::CStr;

use crate::api::{Module, Opcode, Session, Type, TypeKind};

/// A target whose branches diverge. For any other, LLVM copies code into the arms of a branch on the lane, and a warp's
/// lanes then never meet again.
const DIVERGENT: &CStr = c"nvptx64";
/// A target that keeps no instruction for a back end of its own.
pub const PLAIN: &CStr = c"spirv64";

pub fn optimize(session: &Session, module: Module, level: u8) {
    // A device has no C library whose functions the optimiser could call.
    for function in module.functions().into_iter().filter(|function| !function.is_declaration()) {
        function.set("no-builtins", "");
    }
    match level {
        0 => {
            session.run(module, DIVERGENT, "always-inline,function(sroa,instsimplify,simplifycfg),globaldce")
        }
        _ => session.run(module, DIVERGENT, &format!("default<O{level}>")),
    }
}

/// Leaves no symbol without a name, no arithmetic on vectors, and no division or conversion of an integer of more than 64 bits.
pub fn lower(session: &Session, module: Module) {
    session.run(
        module,
        PLAIN,
        "function(lower-constant-intrinsics,expand-reductions,scalarizer),name-anon-globals",
    );
    let is_wide = |ty: Type| ty.kind() == TypeKind::Integer && ty.int_bits() > 64;
    let mut expands = false;
    for instruction in module.instructions() {
        match instruction.opcode() {
            Some(Opcode::UDiv | Opcode::SDiv | Opcode::URem | Opcode::SRem) if is_wide(instruction.ty()) => {
                // The pass would leave a division by a power of two to a back end.
                instruction.set_operand(1, session.before(instruction).freeze(instruction.operand(1)));
                expands = true;
            }
            Some(Opcode::FPToUI | Opcode::FPToSI | Opcode::UIToFP | Opcode::SIToFP) => {
                expands |= is_wide(instruction.ty()) || is_wide(instruction.operand(0).ty());
            }
            _ => {}
        }
    }
    if expands {
        session.run(module, PLAIN, "require<libcall-lowering-info>,function(expand-ir-insts<O1>)");
    }
}
