//! Writes calls: of functions, of LLVM's intrinsics, and of inline assembly.

use spirv::{Capability, Op, OpenclStd100Op as Library, StorageClass};

use super::arithmetic::check_floats;
use super::function::FunctionWriter;
use super::words::{Id, string};
use super::{Result, unsupported};
use crate::api::{TypeKind, Value, ValueKind};

/// Intrinsics that say nothing about results.
#[rustfmt::skip]
const HINTS: [&str; 12] = [
    "assume", "dbg.", "donothing", "experimental.noalias.", "fake.use", "invariant.", "lifetime.", "prefetch",
    "sideeffect", "stackrestore", "stacksave", "var.annotation",
];
/// Intrinsics that return their first operand.
#[rustfmt::skip]
const IDENTITIES: [&str; 7] = [
    "annotation", "arithmetic.fence", "canonicalize", "expect", "launder.invariant", "ptr.annotation",
    "strip.invariant",
];
/// Intrinsics that SPIR-V has nothing like. They become imports, which the kernel compiler lowers.
#[rustfmt::skip]
const IMPORTED: [&str; 10] = [
    "frexp", "is.fpclass", "maximum", "memset.p", "memset.inline", "minimum", "modf", "ptrmask", "readcyclecounter",
    "sincos.",
];

/// The function of `OpenCL.std` that does what an intrinsic does.
fn library_function(intrinsic: &str) -> Option<Library> {
    Some(match intrinsic {
        "acos" => Library::acos,
        "asin" => Library::asin,
        "atan" => Library::atan,
        "atan2" => Library::atan2,
        "ceil" => Library::ceil,
        "copysign" => Library::copysign,
        "cos" => Library::cos,
        "cosh" => Library::cosh,
        "exp" => Library::exp,
        "exp10" => Library::exp10,
        "exp2" => Library::exp2,
        "fabs" => Library::fabs,
        "floor" => Library::floor,
        "fma" => Library::fma,
        "fmuladd" => Library::mad,
        "ldexp" => Library::ldexp,
        "log" => Library::log,
        "log10" => Library::log10,
        "log2" => Library::log2,
        "maxnum" | "maximumnum" => Library::fmax,
        "minnum" | "minimumnum" => Library::fmin,
        "nearbyint" | "rint" | "roundeven" | "lrint" | "llrint" => Library::rint,
        "pow" => Library::pow,
        "powi" => Library::pown,
        "round" | "lround" | "llround" => Library::round,
        "sin" => Library::sin,
        "sinh" => Library::sinh,
        "sqrt" => Library::sqrt,
        "tan" => Library::tan,
        "tanh" => Library::tanh,
        "trunc" => Library::trunc,
        _ => return None,
    })
}

impl FunctionWriter<'_, '_> {
    pub fn library(&mut self, function: Library, ty: Id, operands: &[Id]) -> Id {
        let set = self.module.out.intern(Op::ExtInstImport, None, &string("OpenCL.std"));
        self.emit(Op::ExtInst, ty, &[&[set, function as u32], operands].concat())
    }

    /// `signature` is the result's type, then the parameters'.
    pub fn call_import(&mut self, name: &str, signature: &[Id], arguments: &[Id]) -> Id {
        let import = self.module.import(name, signature);
        self.emit(Op::FunctionCall, signature[0], &[&[import], arguments].concat())
    }

    /// The types of a call's result and arguments, and those arguments.
    fn typed_arguments(&mut self, call: Value) -> Result<(Vec<Id>, Vec<Id>)> {
        let types = [call].into_iter().chain(call.arguments()).map(|value| self.module.ty(value.ty()));
        Ok((types.collect::<Result<_>>()?, self.all(call.arguments())?))
    }

    pub fn call(&mut self, call: Value, ty: Id) -> Result<Id> {
        if let Some((template, constraints)) = call.assembly() {
            return self.assembly(call, &template, &constraints);
        }
        let mut callee = call.callee();
        while callee.kind() == ValueKind::Alias {
            callee = callee.operand(0);
        }
        let is_direct = callee.kind() == ValueKind::Function;
        let name = if is_direct && callee.is_declaration() { callee.name() } else { String::new() };
        if let Some(intrinsic) = name.strip_prefix("llvm.") {
            return self.intrinsic(call, intrinsic, ty);
        }
        let (signature, mut arguments) = self.typed_arguments(call)?;
        if name == "printf" {
            self.module.out.extend_with("SPV_EXT_relaxed_printf_string_address_space");
            return Ok(self.library(Library::printf, ty, &arguments));
        }
        if call.call_type().is_variadic() {
            return Err(unsupported("a function with a `...` parameter"));
        }

        for (index, argument) in (0..).zip(&mut arguments) {
            if let Some((size, align)) = self.copied(call, index) {
                let (copy, size) = (self.allocate(size, align), self.module.out.number(64, size.into()));
                self.copy(copy, *argument, size, align);
                *argument = copy;
            }
        }
        let (op, target) = match is_direct {
            true => (Op::FunctionCall, self.module.function(callee, &signature)?),
            false => (Op::FunctionPointerCallINTEL, self.function_pointer(callee, &signature)?),
        };
        Ok(self.emit(op, ty, &[vec![target], arguments].concat()))
    }

    fn function_pointer(&mut self, callee: Value, signature: &[Id]) -> Result<Id> {
        let out = &mut self.module.out;
        out.require(Capability::FunctionPointersINTEL, Some("SPV_INTEL_function_pointers"));
        let function = out.intern(Op::TypeFunction, None, signature);
        let (ty, pointer) = (out.pointer_to(StorageClass::CodeSectionINTEL, function), self.value(callee)?);
        let address = self.as_integer(pointer, callee.ty());
        Ok(self.emit(Op::ConvertUToPtr, ty, &[address]))
    }

    fn intrinsic(&mut self, call: Value, name: &str, ty: Id) -> Result<Id> {
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if is_among(&HINTS) {
            return Ok(if call.users().is_empty() {
                0
            } else {
                self.module.out.intern(Op::Undef, Some(ty), &[])
            });
        }
        if is_among(&IDENTITIES) {
            return self.value(call.operand(0));
        }
        check_floats(call)?;
        let ((signature, arguments), words) =
            (self.typed_arguments(call)?, name.split('.').collect::<Vec<_>>());
        if let Some(function) = library_function(words[0]) {
            let result = self.library(function, signature[1], &arguments);
            return Ok(match call.ty().kind() {
                TypeKind::Integer => self.emit(Op::ConvertFToS, ty, &[result]),
                _ => self.allow_fast_math(call, result),
            });
        }
        match words[..] {
            ["trap" | "debugtrap" | "ubsantrap"] => {
                return Ok(self.call_import("__rosehip_trap", &[ty], &[]));
            }
            // Clang's own `__syncthreads`.
            ["nvvm", "barrier", "cta", "sync", "aligned", "all"] if call.operand(0).bits() == Some(0) => {
                return Ok(self.call_import("__rosehip_barrier", &[ty], &[]));
            }
            ["memcpy" | "memmove", ..] => {
                let [to, from] = [0, 1].map(|index| call.stated_alignment(index).unwrap_or(1));
                if call.operand(2).bits() != Some(0) {
                    self.copy(arguments[0], arguments[1], arguments[2], to.min(from));
                }
                return Ok(0);
            }
            // The alignment follows LLVM's own operands.
            ["memset", ..] if is_among(&IMPORTED) => {
                let align = self.module.out.number(32, call.stated_alignment(0).unwrap_or(1).into());
                let (word, name) =
                    (self.module.out.int(32), format!("spirv.llvm_{}_aligned", words.join("_")));
                return Ok(self.call_import(
                    &name,
                    &[signature, vec![word]].concat(),
                    &[arguments, vec![align]].concat(),
                ));
            }
            _ if is_among(&IMPORTED)
                || matches!(words[..], ["fptosi" | "fptoui", "sat", "i32" | "i64", _]) =>
            {
                return Ok(self.call_import(
                    &format!("spirv.llvm_{}", words.join("_")),
                    &signature,
                    &arguments,
                ));
            }
            _ => {}
        }
        let bits = |value: Value| (value.ty().kind() == TypeKind::Integer).then(|| value.ty().int_bits());
        (call.arguments().first().copied().and_then(bits))
            .and_then(|from| self.integer_intrinsic(&words, from, bits(call).unwrap_or(from), &arguments))
            .ok_or_else(|| unsupported(&format!("the built-in `llvm.{name}`")))
    }

    fn assembly(&mut self, call: Value, template: &str, constraints: &str) -> Result<Id> {
        let (signature, arguments) = self.typed_arguments(call)?;
        if template.trim().is_empty() {
            return self.empty_assembly(call, constraints, &arguments);
        }
        let inputs = call.arguments();
        rosehip_ptx::parse(template, constraints, |index| inputs.get(index)?.signed())?;
        let out = &mut self.module.out;
        out.require(Capability::AsmINTEL, Some("SPV_INTEL_inline_assembly"));
        let (ty, target) = (
            out.intern(Op::TypeFunction, None, &signature),
            out.intern(Op::AsmTargetINTEL, None, &string("nvptx64")),
        );
        let operands = [vec![ty, target], string(template), string(constraints)].concat();
        let assembly = out.intern(Op::AsmINTEL, Some(signature[0]), &operands);
        Ok(self.emit(Op::AsmCallINTEL, signature[0], &[vec![assembly], arguments].concat()))
    }

    /// It only held back the optimiser, which has run. Each output is the input that is tied to it.
    fn empty_assembly(&mut self, call: Value, constraints: &str, arguments: &[Id]) -> Result<Id> {
        let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.starts_with("=*");
        let inputs: Vec<_> = constraints.split(',').filter(|constraint| !is_result(constraint)).collect();
        let results = constraints.split(',').enumerate().filter(|(_, constraint)| is_result(constraint));
        let mut values = Vec::new();
        for (index, (number, _)) in (0..).zip(results) {
            let ty =
                self.module.ty(if call.ty().is_aggregate() { call.ty().member(index) } else { call.ty() })?;
            let tied = inputs.iter().position(|input| input.parse() == Ok(number));
            values.push(
                tied.map_or_else(|| self.module.out.intern(Op::Undef, Some(ty), &[]), |at| arguments[at]),
            );
        }
        let ty = self.module.ty(call.ty())?;
        Ok(if call.ty().is_aggregate() {
            self.emit(Op::CompositeConstruct, ty, &values)
        } else {
            values.pop().unwrap_or(0)
        })
    }
}
