//! Reads the imports of `amdgcnspirv`, the portable form that ROCm's compiler emits.
//!
//! Such a module is not optimised, and it calls three families of functions that AMD's loader would supply:
//! LLVM's intrinsics, the kernel library (`__ockl_*`) and the maths library (`__ocml_*`). Our own headers reach AMD's
//! intrinsics as `__rosehip_amdgcn_*`.

mod blocks;
mod dpp;
mod features;
mod instructions;
mod integers;
mod llvm;
mod maths;
mod print;
mod waves;

use super::function::{FunctionReader, one};
use super::{Id, imports, malformed};
use crate::ir::{AtomicOp, Scope, Type, Value, Values};
use crate::{Error, Result};

/// ROCm's headers define this with calls that print, then trap. Ours gives `hipErrorAssert`.
pub const ASSERT_FAIL: &str = "__assert_fail";

/// The length that AMD's producers give an array that has none.
pub const NO_LENGTH: u64 = u32::MAX as u64;

/// One call of an import.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// The words of its name, with the family first: `llvm`, `amdgcn`, `ockl` or `ocml`.
    words: &'a [&'a str],
    operands: &'a [Id],
    /// The result's type.
    ty: Id,
}

/// The words of an import's name. LLVM's own back end spells `llvm.a.b` as `spirv.llvm_a_b`.
fn words(name: &str) -> Option<Vec<&str>> {
    let words: Vec<_> = name.split(['_', '.']).collect();
    match words[..] {
        ["spirv", "llvm", "amdgcn", ..] | ["", "", "ockl" | "ocml" | "translate", ..] => {
            Some(words[2..].into())
        }
        ["", "", "rosehip", "amdgcn", ..] => Some(words[3..].into()),
        ["spirv", "llvm", ..] | ["llvm", "amdgcn", ..] => Some(words[1..].into()),
        ["llvm", _, ..] => Some(words),
        _ => None,
    }
}

impl FunctionReader<'_> {
    /// Reads a call of `name`, which returns a `ty`, if it is of one of AMD's families.
    pub fn amd_import(&mut self, name: &str, operands: &[Id], ty: Id) -> Result<Option<Values>> {
        if name == ASSERT_FAIL {
            return self.import(imports::ASSERT_FAIL, operands);
        }
        let Some(words) = words(name) else { return Ok(None) };
        let call = Call { words: &words, operands, ty };
        let families = [
            Self::block_import,
            Self::wave_import,
            Self::dpp_import,
            Self::packed_import,
            Self::print_import,
            Self::integer_import,
            Self::maths_call,
            Self::llvm_import,
            Self::wrapping_atomic,
        ];
        for family in families {
            if let Some(values) = family(self, call)? {
                return Ok(Some(values));
            }
        }
        Err(Error::Unsupported(format!("the import `{name}`")))
    }

    /// Reads the call as one of our own import `__rosehip_{name}`.
    fn own_import(&mut self, name: &str, operands: &[Id]) -> Result<Option<Values>> {
        self.import(&format!("{}{name}", imports::PREFIX), operands)
    }

    /// The first operands of a call, as these types.
    fn operands<const N: usize>(&mut self, call: Call, types: [Type; N]) -> Result<[Value; N]> {
        let ids = call.operands.first_chunk::<N>();
        let ids = ids.ok_or_else(|| malformed(format!("{} lacks an argument", call.words.join("_"))))?;
        let mut values = [Value::FALSE; N];
        for index in 0..N {
            values[index] = self.value(ids[index], types[index])?;
        }
        Ok(values)
    }

    /// `atomicInc` and `atomicDec`, which HIP gives relaxed order.
    fn wrapping_atomic(&mut self, call: Call) -> Result<Option<Values>> {
        let (["translate", "spirv", "atomic", op, "wrap", _, "i32"], &[pointer, _, _, limit]) =
            (call.words, call.operands)
        else {
            return Ok(None);
        };
        let op = if *op == "uinc" { AtomicOp::WrappingIncrement } else { AtomicOp::WrappingDecrement };
        let (pointer, limit) = (self.pointer(pointer)?, self.value(limit, Type::I32)?);
        Ok(Some(one(self.b.atomic(op, Scope::System, pointer, &[limit]))))
    }
}
