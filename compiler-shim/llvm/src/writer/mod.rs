//! Writes optimised LLVM IR as SPIR-V, and names what no device can run.
//!
//! Every pointer is a generic pointer to bytes, so memory has exactly LLVM's layout. Integers keep their widths.

mod arithmetic;
mod calls;
mod constants;
mod function;
mod integers;
mod memory;
mod variables;
mod words;

use std::collections::BTreeSet;

use rosehip_architecture::{Architecture, MODULE_RECORD};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, LinkageType, Op};
use words::{Id, Output, string};

use crate::api::{Layout, Module, Type, TypeKind, Value};
use crate::rewrites::ARCHITECTURE;
use crate::{Messages, demangle, format_1, message};

/// A kernel's attribute, whose value is the most threads in its block.
pub const LAUNCH_BOUND: &str = "nvvm.maxntid";
const WIDEST_INTEGER: u32 = 128;

/// What is wrong with the instruction or variable being written.
type Fault = String;
type Result<T> = std::result::Result<T, Fault>;

fn unsupported(what: &str) -> Fault {
    format!("{what} is not supported in device code")
}

struct Writer<'a> {
    module: Module,
    layout: Layout,
    out: Output,
    is_required: &'a dyn Fn(&str) -> bool,
    types: FxHashMap<Type, Id>,
    /// The functions that have a body, and the variables that are declared so far.
    symbols: FxHashMap<Value, Id>,
    imports: FxHashMap<(String, Id), Id>,
    messages: BTreeSet<String>,
}

/// The module must define each symbol that it uses and that `is_required`.
pub fn write(module: Module, is_required: &dyn Fn(&str) -> bool) -> std::result::Result<Vec<u8>, Messages> {
    let (out, types, symbols, imports, messages) = Default::default();
    let mut writer =
        Writer { module, layout: module.layout(), out, is_required, types, symbols, imports, messages };
    let functions: Vec<_> = module.functions().into_iter().filter(|one| !one.is_declaration()).collect();
    for &function in &functions {
        let id = writer.out.id();
        writer.out.names.push(Op::Name, &[&[id], &string(&function.name())]);
        writer.symbols.insert(function, id);
    }
    writer.variables();
    for &function in &functions {
        if let Err(fault) = function::write(&mut writer, function) {
            writer.messages.insert(message(function, &fault));
        }
    }
    writer.entry_points(functions.into_iter().filter(|function| function.is_kernel()));
    if !writer.messages.is_empty() {
        return Err(writer.messages.into_iter().collect());
    }
    writer.out.assemble().ok_or_else(|| "error: a name, a switch or a value is too long for SPIR-V\n".into())
}

impl Writer<'_> {
    fn entry_points(&mut self, kernels: impl Iterator<Item = Value>) {
        let (out, mut newest) = (&mut self.out, None);
        for kernel in kernels {
            let id = self.symbols[&kernel];
            out.entry_points
                .push(Op::EntryPoint, &[&[ExecutionModel::Kernel as u32, id], &string(&kernel.name())]);
            let number = |key| kernel.setting(key)?.parse::<u32>().ok();
            if let Some(threads) = number(LAUNCH_BOUND) {
                out.require(Capability::KernelAttributesINTEL, Some("SPV_INTEL_kernel_attributes"));
                out.modes.push(
                    Op::ExecutionMode,
                    &[&[id, ExecutionMode::MaxWorkgroupSizeINTEL as u32, threads, 1, 1]],
                );
            }
            if number(ARCHITECTURE)
                .and_then(Architecture::from_number)
                .is_some_and(|one| one.wave_size() == 64)
            {
                out.require(Capability::SubgroupDispatch, None);
                out.modes.push(Op::ExecutionMode, &[&[id, ExecutionMode::SubgroupSize as u32, 64]]);
            }
            newest = newest.max(number(ARCHITECTURE));
        }
        if let Some(number) = newest {
            out.records.push(Op::ModuleProcessed, &[&string(&format!("{MODULE_RECORD}{number}"))]);
        }
    }

    fn ty(&mut self, ty: Type) -> Result<Id> {
        if let Some(&id) = self.types.get(&ty) {
            return Ok(id);
        }
        let mut float = |operands: &[u32], capability, extension| {
            self.out.require(capability, extension);
            self.out.intern(Op::TypeFloat, None, operands)
        };
        let id = match ty.kind() {
            TypeKind::Half => float(&[16], Capability::Float16, None),
            TypeKind::BFloat => float(&[16, 0], Capability::BFloat16TypeKHR, Some("SPV_KHR_bfloat16")),
            TypeKind::Float => float(&[32], Capability::Kernel, None),
            TypeKind::Double => float(&[64], Capability::Float64, None),
            TypeKind::Void => self.out.void(),
            // The host's `long double` can be copied, but not computed with.
            TypeKind::X87 => self.out.int(80),
            TypeKind::Integer if ty.int_bits() <= WIDEST_INTEGER => self.out.int(ty.int_bits()),
            TypeKind::Integer => return Err(unsupported("an integer of more than 128 bits")),
            TypeKind::Pointer => self.out.pointer(),
            TypeKind::Vector if is_vector(ty) => {
                let (element, count) = (self.ty(ty.element())?, ty.member_count() as u32);
                if count > 4 {
                    self.out.require(Capability::Vector16, None);
                }
                self.out.intern(Op::TypeVector, None, &[element, count])
            }
            TypeKind::Vector | TypeKind::Array => {
                let element = self.ty(ty.element())?;
                self.out.array(element, ty.member_count())
            }
            TypeKind::Struct => {
                let members = (0..ty.member_count()).map(|index| self.ty(ty.member(index)));
                let members = members.collect::<Result<Vec<_>>>()?;
                self.out.intern(Op::TypeStruct, None, &members)
            }
            _ => return Err(unsupported("a value of this type")),
        };
        self.types.insert(ty, id);
        Ok(id)
    }

    /// A function that the kernel compiler supplies. `signature` is the result's type, then the parameters'.
    fn import(&mut self, name: &str, signature: &[Id]) -> Id {
        let out = &mut self.out;
        let ty = out.intern(Op::TypeFunction, None, signature);
        *self.imports.entry((name.into(), ty)).or_insert_with(|| {
            let id = out.id();
            out.decorate(
                id,
                Decoration::LinkageAttributes,
                &[string(name), vec![LinkageType::Import as u32]].concat(),
            );
            out.imports.push(Op::Function, &[&[signature[0], id, FunctionControl::NONE.bits(), ty]]);
            for &parameter in &signature[1..] {
                let id = out.id();
                out.imports.push(Op::FunctionParameter, &[&[parameter, id]]);
            }
            out.imports.push(Op::FunctionEnd, &[]);
            id
        })
    }

    /// The module's own function, or else an import with this signature.
    fn function(&mut self, function: Value, signature: &[Id]) -> Result<Id> {
        if let Some(&id) = self.symbols.get(&format_1::behind_bridge(self.module, function)) {
            return Ok(id);
        }
        let name = function.name();
        let is_supplied = ["__rosehip_", "__ockl_", "__ocml_"].iter().any(|prefix| name.starts_with(prefix))
            || ["__cxa_pure_virtual", "__cxa_deleted_virtual"].contains(&name.as_str());
        if !is_supplied {
            self.allow_missing(&name)?;
        }
        Ok(self.import(&name, signature))
    }

    fn allow_missing(&self, symbol: &str) -> Result<()> {
        match (self.is_required)(symbol) {
            true => Err(format!(
                "`{}` is not defined in device code; to define it in another file, compile both with -fgpu-rdc",
                demangle(symbol)
            )),
            false => Ok(()),
        }
    }
}

/// Whether `ty` is a vector that SPIR-V has too. Any other is written as an array.
fn is_vector(ty: Type) -> bool {
    let is_plain = |element: Type| match element.kind() {
        TypeKind::Integer => matches!(element.int_bits(), 8 | 16 | 32 | 64),
        kind => matches!(kind, TypeKind::Half | TypeKind::BFloat | TypeKind::Float | TypeKind::Double),
    };
    ty.kind() == TypeKind::Vector && matches!(ty.member_count(), 2..=4 | 8 | 16) && is_plain(ty.element())
}

/// Whether `ty` is written as a struct or an array.
fn is_composite(ty: Type) -> bool {
    ty.is_aggregate() || ty.kind() == TypeKind::Vector && !is_vector(ty)
}
