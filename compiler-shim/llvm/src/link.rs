//! Links relocatable modules.

use std::collections::HashSet;

use crate::api::{Linkage, Module, Session, Value};
use crate::{Messages, demangle, format_1};

fn read(session: &Session, bitcode: &[u8]) -> Result<Module, Messages> {
    let module = session.parse(bitcode)?;
    format_1::upgrade(module);
    Ok(module)
}

pub fn objects(session: &Session, objects: &[Vec<u8>]) -> Result<Module, Messages> {
    let whole = session.parse(b"")?;
    objects.iter().try_for_each(|object| session.link(whole, read(session, object)?))?;
    Ok(whole)
}

/// Whether other modules can take `symbol` from its own.
fn is_exported(symbol: &Value) -> bool {
    let is_defined = !symbol.is_declaration() && symbol.linkage() != Linkage::AvailableExternally;
    is_defined && !symbol.is_local() && !symbol.name().starts_with("llvm.")
}

/// Of two definitions of a name, the earlier wins.
pub fn add_archive_members(session: &Session, whole: Module, members: &[Vec<u8>]) -> Result<(), Messages> {
    members.iter().try_for_each(|member| {
        let member = read(session, member)?;
        let is_known = |symbol: &Value| whole.symbol(&symbol.name()).is_some_and(|known| is_exported(&known));
        let repeated = member.symbols().into_iter().filter(is_exported).filter(is_known);
        repeated.for_each(|symbol| symbol.relink(Linkage::LinkOnce));
        session.link(whole, member)
    })
}

/// Copies the functions that `whole` lacks. A copy of a variable would silently be another variable.
pub fn add_shared_libraries(session: &Session, whole: Module, libraries: &[Vec<u8>]) -> Result<(), Messages> {
    let library = session.parse(b"")?;
    add_archive_members(session, library, libraries)?;
    let keep_alive = library.variables().into_iter().filter(|variable| variable.name().starts_with("llvm."));
    keep_alive.for_each(Value::delete_variable);
    // The linker takes a symbol of this kind only if something needs it.
    library.symbols().into_iter().filter(is_exported).for_each(|symbol| symbol.relink(Linkage::LinkOnce));

    let state = || {
        let changes = |variable: &Value| !variable.is_read_only() || variable.is_externally_initialized();
        let defined = whole.variables().into_iter().filter(|one| !one.is_declaration() && !one.is_shared());
        defined.filter(changes).map(Value::name).collect::<HashSet<_>>()
    };
    let before = state();
    session.link(whole, library)?;
    match state().difference(&before).min() {
        Some(name) => Err(format!(
            "error: the device variable `{}` belongs to a shared library, and device code outside that library \
             cannot use it; link the library statically, or pass the variable's address\n",
            demangle(name)
        )),
        None => Ok(()),
    }
}
