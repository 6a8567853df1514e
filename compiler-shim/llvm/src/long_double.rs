//! Where device code computes with `long double`, that type is `double`. The host must then never see one.

use crate::api::{Module, Opcode, Session, Value, ValueKind};
use crate::{Messages, message, optimize};

/// Refuses a `long double` that is a kernel's argument, or is anywhere but in a local variable or a constant.
/// The module is not optimised, and has clang's types for alias analysis.
pub fn stays_in_threads(session: &Session, module: Module) -> Result<(), Messages> {
    session.run(module, optimize::PLAIN, "globaldce");
    let is_long_double = |access: &Value| {
        access.metadata("tbaa").is_some_and(|tag| tag.operand(1).operand(0).string() == "long double")
    };
    let crosses = |access: &Value| {
        let is_store = access.is(Opcode::Store);
        let mut memory = access.operand(is_store.into());
        while memory.is(Opcode::GetElementPtr) || memory.is(Opcode::AddrSpaceCast) {
            memory = memory.operand(0);
        }
        match memory.kind() {
            ValueKind::Variable => !memory.is_read_only() || memory.is_externally_initialized(),
            _ if memory.is(Opcode::Alloca) => {
                is_store
                    && access.operand(0).kind() == ValueKind::Argument
                    && access.block().function().is_kernel()
            }
            _ => true,
        }
    };
    let accesses =
        module.instructions().into_iter().filter(|one| one.is(Opcode::Load) || one.is(Opcode::Store));
    match accesses.filter(is_long_double).find(crosses) {
        Some(access) => Err(message(access, CROSSES)),
        None => Ok(()),
    }
}

pub const CROSSES: &str = "device code cannot use a `long double` that the host may see, since it has another format there; use `double`";
