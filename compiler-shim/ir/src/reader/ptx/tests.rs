//! Every form that the parser takes is lowered.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{AddressingModel, ExecutionModel, FunctionControl, MemoryModel, Op};

use super::super::{Native, Source};
use crate::{Error, Result};

/// Reads a kernel whose one statement has a result and an argument of `bits`.
fn read(template: &str, bits: u32) -> Result<()> {
    let mut b = Builder::new();
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, int) = (b.type_void(), b.type_int(bits, 0));
    let (signature, assembly, result) = (b.type_function(void, [int]), b.id(), b.id());
    let operands = vec![Operand::IdRef(signature), Operand::IdRef(0), template.into(), "=r,r".into()];
    b.insert_types_global_values(
        InsertPoint::End,
        Instruction::new(Op::AsmINTEL, Some(int), Some(assembly), operands),
    );
    let kernel = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    let operands = [assembly, b.function_parameter(int).unwrap()].map(Operand::IdRef).into();
    b.begin_block(None).unwrap();
    b.insert_into_block(
        InsertPoint::End,
        Instruction::new(Op::AsmCallINTEL, Some(int), Some(result), operands),
    )
    .unwrap();
    b.ret().unwrap();
    b.end_function().unwrap();
    b.entry_point(ExecutionModel::Kernel, kernel, "kernel", []);
    let bytes: Vec<_> = b.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect();
    Source::new(&bytes, false)?
        .read("kernel", if bits == 64 { Native::Ptx { sm: 90 } } else { Native::Nothing })
        .map(drop)
}

#[test]
fn every_form_is_lowered() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4000 {
        let (guard, bits) = (["", "@%1", "@!%1"][random.usize(..3)], 16 << random.u32(..3));
        let text =
            format!("add.cc.u32 _, 1, 1; L: {guard} {}", rosehip_ptx::example(|count| random.usize(..count)));
        assert_eq!(read(&text, bits), Ok(()), "{text}");
    }
}

#[test]
fn what_only_the_whole_function_shows_is_refused() {
    for (text, cause) in [("{ .reg .b32 t; } mov.b32 %0, t;", "`t`"), ("addc.u32 %0, 0, 0;", "carry")] {
        assert!(matches!(read(text, 32), Err(Error::Assembly(message)) if message.contains(cause)), "{text}");
    }
}
