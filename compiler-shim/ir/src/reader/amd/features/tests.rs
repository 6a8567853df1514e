//! A module as ROCm's newest compiler writes it: with questions about the GPU, and with untyped pointers.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::*;

use crate::reader::{Native, Source};
use crate::{Result, ir};

/// Reads a kernel that calls `import` only if `question` holds, and stores what it gives in an array's third word.
fn read(question: &str, import: &str) -> Result<ir::Program> {
    let mut b = Builder::new();
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, bool, byte, word) = (b.type_void(), b.type_bool(), b.type_int(8, 0), b.type_int(32, 0));
    let text = format!("is.gfx942 0\0{question} 1\0");
    let characters: Vec<_> = text.bytes().map(|each| b.constant_bit32(byte, each.into())).collect();
    let [length, two] = [characters.len() as u32, 2].map(|number| b.constant_bit32(word, number));
    let (string, words) = (b.type_array(byte, length), b.type_array(word, length));
    let value = b.constant_composite(string, characters);
    let mut declare = |op, ty, operands| {
        let id = b.id();
        b.insert_types_global_values(InsertPoint::End, Instruction::new(op, ty, Some(id), operands));
        id
    };
    let class = || Operand::StorageClass(StorageClass::CrossWorkgroup);
    let pointer = declare(Op::TypeUntypedPointerKHR, None, vec![class()]);
    let list = declare(
        Op::UntypedVariableKHR,
        Some(pointer),
        vec![class(), Operand::IdRef(string), Operand::IdRef(value)],
    );
    let array = declare(Op::UntypedVariableKHR, Some(pointer), vec![class(), Operand::IdRef(words)]);
    let answer = b.spec_constant_false(bool);
    b.name(list, super::QUESTIONS);
    b.decorate(answer, Decoration::SpecId, [1u32.into()]);

    let (gives_word, gives_nothing) = (b.type_function(word, []), b.type_function(void, []));
    let callee = b.begin_function(word, None, FunctionControl::NONE, gives_word).unwrap();
    b.name(callee, import);
    b.end_function().unwrap();
    let kernel = b.begin_function(void, None, FunctionControl::NONE, gives_nothing).unwrap();
    let (guarded, end, place) = (b.id(), b.id(), b.id());
    let entry = b.begin_block(None).unwrap();
    b.branch_conditional(answer, guarded, end, []).unwrap();
    b.begin_block(Some(guarded)).unwrap();
    let result = b.function_call(word, None, callee, []).unwrap();
    b.branch(end).unwrap();
    b.begin_block(Some(end)).unwrap();
    let stored = b.phi(word, None, [(two, entry), (result, guarded)]).unwrap();
    let chain = Instruction::new(
        Op::UntypedAccessChainKHR,
        Some(pointer),
        Some(place),
        [words, array, two].map(Operand::IdRef).into(),
    );
    b.insert_into_block(InsertPoint::End, chain).unwrap();
    b.store(place, stored, None, []).unwrap();
    b.ret().unwrap();
    b.end_function().unwrap();
    b.entry_point(ExecutionModel::Kernel, kernel, "kernel", []);
    let bytes: Vec<_> = b.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect();
    Source::new(&bytes, false)?.read("kernel", Native::Nothing)
}

#[test]
fn a_built_in_is_called_if_a_gfx1030_has_it() {
    for question in ["has.", "has.dpp,gfx12-insts|gfx10-insts", "is.gfx1030"] {
        let kernel = &read(question, "llvm.amdgcn.wavefrontsize").unwrap().functions[0];
        assert!(kernel.has(|op| op == ir::Op::Intrinsic(ir::Intrinsic::WaveSize)), "{question}");
        assert!(kernel.insts().any(|inst| inst.op == ir::Op::Offset && inst.args[1] == ir::Value::i64(8)));
    }
}

#[test]
fn what_it_lacks_is_not_even_read() {
    for question in ["has.mai-insts", "has.dpp,wavefrontsize64", "is.gfx90a"] {
        assert!(read(question, "llvm.amdgcn.mfma").is_ok(), "{question}");
    }
    assert!(read("has.dpp", "llvm.amdgcn.mfma").is_err());
}
