//! From clang's LLVM IR to portable SPIR-V: rewrites, linking, LLVM's optimiser, and our own writer.
//!
//! [`Job::run`] loads LLVM's library, so it runs only in the compiler's own process. A job can be sent there.

mod api;
mod constructors;
mod convention;
mod format_1;
mod link;
mod long_double;
mod optimize;
mod rewrites;
mod writer;

use std::collections::{BTreeMap, HashSet};

pub use api::load;
use api::{Module, Session, Value};
pub use long_double::CROSSES as LONG_DOUBLE_CROSSES;
pub use rewrites::NAME_MARKER;
use serde::{Deserialize, Serialize};

/// A compiler's error lines.
pub type Messages = String;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub input: Input,
    /// 0 to 3.
    pub optimization: u8,
    /// Whether [`Product::listing`] is wanted.
    pub lists: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Input {
    Unit(Unit),
    Link(Linked),
    /// A unit whose `long double` is `double`, unlike the host's. It is only checked.
    NarrowLongDouble(Vec<u8>),
    /// The host's bitcode, and two of its constructors that are to change places.
    SwapConstructors(Vec<u8>, [String; 2]),
}

/// What clang's front end made of one source file.
#[derive(Default, Serialize, Deserialize)]
pub struct Unit {
    /// Bitcode or text.
    pub module: Vec<u8>,
    pub is_cuda: bool,
    /// The architecture's number.
    pub architecture: Option<u32>,
    /// Whether the product is bitcode for a later link.
    pub is_relocatable: bool,
    /// Whether there is no host code, so that the host finds symbols by their names.
    pub is_code_object: bool,
}

/// Relocatable modules, by where a symbol's definition is taken from.
#[derive(Default, Serialize, Deserialize)]
pub struct Linked {
    /// Linked in full.
    pub objects: Vec<Vec<u8>>,
    /// Linked in full, but the first definition of a name wins.
    pub archive_members: Vec<Vec<u8>>,
    /// Supply only the functions that are still missing.
    pub shared_libraries: Vec<Vec<u8>>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Product {
    /// Empty for a relocatable unit.
    pub spirv: Vec<u8>,
    /// Of a relocatable unit, of the host's code, or of a link's objects and archive members as one.
    pub bitcode: Vec<u8>,
    /// The symbols that the source's [`NAME_MARKER`] variables point to, by their numbers.
    pub marked_symbols: BTreeMap<usize, String>,
    /// The names and sizes of the variables that a unit defines for the host.
    pub variables: Vec<(String, u64)>,
    /// The LLVM IR from which the SPIR-V was written.
    pub listing: String,
}

impl Job {
    /// [`load`] has succeeded.
    pub fn run(&self) -> Result<Product, Messages> {
        let (session, mut product) = (Session::new(), Product::default());
        match &self.input {
            Input::Unit(unit) => {
                let module = session.parse(&unit.module)?;
                product.marked_symbols = rewrites::after_front_end(&session, module, unit);
                product.variables = exported_variables(module);
                if unit.is_relocatable {
                    optimize::optimize(&session, module, self.optimization.min(1));
                    product.bitcode = module.bitcode();
                    // It is written only to find its faults, while their lines can still be named.
                    self.write(&session, module, &|_| false, &mut product)?;
                } else {
                    product.spirv = self.finish(&session, module, &|_| true, &mut product)?;
                }
            }
            Input::NarrowLongDouble(module) => {
                let module = session.parse(module)?;
                rewrites::mark_kernels(module, None);
                long_double::stays_in_threads(&session, module)?;
            }
            Input::SwapConstructors(module, names) => {
                let module = session.parse_as_it_is(module)?;
                constructors::swap(module, names);
                product.bitcode = module.bitcode();
            }
            Input::Link(modules) => {
                let module = link::objects(&session, &modules.objects)?;
                // An archive member that the program does not use may lack a symbol.
                let undefined = module.symbols().into_iter().filter(|symbol| symbol.is_declaration());
                let required: HashSet<_> = undefined.map(Value::name).collect();
                link::add_archive_members(&session, module, &modules.archive_members)?;
                product.bitcode = module.bitcode();
                link::add_shared_libraries(&session, module, &modules.shared_libraries)?;
                format_1::bridge_calls(module);
                product.spirv =
                    self.finish(&session, module, &|name| required.contains(name), &mut product)?;
            }
        }
        Ok(product)
    }

    fn finish(
        &self,
        session: &Session,
        module: Module,
        is_required: &dyn Fn(&str) -> bool,
        product: &mut Product,
    ) -> Result<Vec<u8>, Messages> {
        rewrites::internalize(module);
        optimize::optimize(session, module, self.optimization);
        self.write(session, module, is_required, product)
    }

    fn write(
        &self,
        session: &Session,
        module: Module,
        is_required: &dyn Fn(&str) -> bool,
        product: &mut Product,
    ) -> Result<Vec<u8>, Messages> {
        optimize::lower(session, module);
        if self.lists {
            product.listing = module.text();
        }
        writer::write(module, is_required)
    }
}

fn exported_variables(module: Module) -> Vec<(String, u64)> {
    let is_exported = |variable: &Value| {
        let is_internal =
            ["llvm.", "__hip_cuid_", "__rosehip_"].iter().any(|it| variable.name().starts_with(it));
        !(is_internal || variable.is_declaration() || variable.is_local() || variable.is_shared())
    };
    let variables = module.variables().into_iter().filter(is_exported);
    variables.map(|variable| (variable.name(), module.layout().size(variable.content_type()))).collect()
}

/// An error line about an instruction or a variable.
fn message(culprit: Value, fault: &str) -> Messages {
    let place = match culprit.kind() {
        api::ValueKind::Instruction => match culprit.place() {
            Some(place) => format!("{}:{}:{}", place.file, place.line, place.column.max(1)),
            None => format!("in `{}`", demangle(&culprit.block().function().name())),
        },
        _ => format!("in `{}`", demangle(&culprit.name())),
    };
    format!("{place}: error: {fault}\n")
}

/// A symbol's name as the source spells it.
fn demangle(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle(&Default::default()).ok()).unwrap_or_else(|| symbol.into())
}

#[cfg(test)]
mod tests;
