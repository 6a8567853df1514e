//! Reads SPIR-V into the IR, one kernel at a time.
//!
//! Producers' slips are accepted where the meaning is plain: each operand is cast to the type that its
//! instruction needs, so the IR is well typed whatever the module says.

mod amd;
mod arithmetic;
mod calls;
mod composites;
mod constants;
mod data;
mod function;
mod imports;
mod index;
mod lanes;
mod library;
mod llvm_intrinsics;
mod memory;
mod ptx;
mod types;
mod wide_ints;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use crate::ir::{Allocation, NATIVE_PTX_SINCE, Program, Symbols};
use crate::{Error, Parameter, ParameterKind, Result, Signature, limits, runtime_functions};
use data::Layout;
use index::{Index, Instruction};
use types::{Shape, Types};

type Id = u32;

fn malformed(why: impl Into<String>) -> Error {
    Error::Malformed(why.into())
}

/// An indexed module.
pub struct Source {
    pub index: Index,
    types: Types,
    pub layout: Layout,
    /// The functions whose address is taken.
    pointed_to: Vec<Id>,
    /// The values that we give to specialisation constants, by their `SpecId`.
    answers: FxHashMap<u32, bool>,
}

impl Source {
    /// With `gaps`, each variable is followed by bytes that belong to none.
    pub fn new(bytes: &[u8], gaps: bool) -> Result<Self> {
        let index = Index::new(bytes)?;
        let types = Types::new(&index)?;
        let layout = Layout::new(&index, &types, gaps)?;
        let mut pointed_to = Vec::new();
        for inst in index.declarations() {
            let inst = inst?;
            if inst.op == Op::ConstantFunctionPointerINTEL {
                pointed_to.push(inst.operand(0)?);
            }
        }
        pointed_to.sort_unstable();
        pointed_to.dedup();
        let source = Self { index, types, layout, pointed_to, answers: FxHashMap::default() };
        Ok(Self { answers: source.answer_questions()?, ..source })
    }

    fn type_of(&self, id: Id) -> Result<Id> {
        Ok(self.index.definition(id)?.ty)
    }

    fn function(&self, id: Id) -> Result<Instruction<'_>> {
        Some(self.index.definition(id)?)
            .filter(|inst| inst.op == Op::Function)
            .ok_or_else(|| malformed(format!("%{id} is not a function")))
    }

    fn kernel(&self, name: &str) -> Result<Instruction<'_>> {
        self.function(*self.index.kernels.get(name).ok_or_else(|| Error::NoSuchKernel(name.into()))?)
    }

    fn parameters<'m>(&'m self, function: Instruction<'m>) -> impl Iterator<Item = Instruction<'m>> {
        self.index.following(function, Op::FunctionParameter)
    }

    fn kernel_parameter(&self, parameter: Instruction) -> Result<(ParameterKind, Allocation)> {
        let info = self.types.get(parameter.ty)?;
        let whole = Allocation { size: info.size, align: info.align };
        Ok(match info.shape {
            Shape::Pointer(_) if self.index.decorations(parameter.id).by_value => {
                (ParameterKind::Aggregate, data::allocation(&self.index, &self.types, parameter)?)
            }
            Shape::Pointer(_) => (ParameterKind::Pointer, whole),
            Shape::Scalar(_) => (ParameterKind::Scalar, whole),
            _ => (ParameterKind::Aggregate, whole),
        })
    }

    pub fn signature(&self, kernel: &str) -> Result<Signature> {
        let kernel = self.kernel(kernel)?;
        let mut signature = Signature {
            launch_bound: self.index.decorations(kernel.id).launch_bound,
            ..Signature::default()
        };
        for parameter in self.parameters(kernel) {
            let (kind, Allocation { size, align }) = self.kernel_parameter(parameter)?;
            let offset = signature.size.next_multiple_of(align);
            limits::ARGUMENT_BYTES.check(u64::from(offset) + size)?;
            signature.parameters.push(Parameter { offset, size: size as u32, kind });
            signature.size = offset + size as u32;
        }
        Ok(signature)
    }

    /// Reads a kernel and the functions that it can reach.
    pub fn read(&self, kernel: &str, native: Native) -> Result<Program> {
        let (signature, id) = (self.signature(kernel)?, self.kernel(kernel)?.id);
        let mut reached =
            Reached { lanes: self.index.decorations(id).lanes.unwrap_or(32), native, ..Reached::default() };
        reached.function(Callee::Kernel(id));
        let mut functions = Vec::new();
        while let Some(&callee) = reached.callees.get(functions.len()) {
            functions.push(match callee {
                Callee::Kernel(id) => function::read(self, &mut reached, id, true)?,
                Callee::Defined(id) => function::read(self, &mut reached, id, false)?,
                Callee::Print => runtime_functions::print(),
                Callee::PrintedLength => crate::printed_length::function(),
                Callee::AssertFail => runtime_functions::assert_fail(reached.function(Callee::Print)),
            });
        }
        ptx::clear_named_barriers(&mut functions[0], &reached);
        let mut shared = vec![String::new(); reached.shared.len()];
        for (&variable, &number) in &reached.shared_numbers {
            shared[number as usize] = self.index.name(variable).into();
        }
        Ok(Program {
            symbols: Symbols { kernel: kernel.into(), shared },
            functions,
            shared: reached.shared,
            signature,
            lanes: reached.lanes,
            has_unaligned_barriers: reached.has_unaligned_barriers,
            files: reached.files,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Kernel(Id),
    Defined(Id),
    Print,
    PrintedLength,
    AssertFail,
}

/// Which of NVIDIA's instructions the writer has, so that they need no expansion.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Native {
    #[default]
    Nothing,
    /// `ldmatrix`, and `mma` of all but doubles.
    Matrices,
    /// Those of this compute capability.
    Ptx { sm: u32 },
}

/// What a kernel has been found to use so far, numbered as the [`Program`] will hold it.
#[derive(Default)]
struct Reached {
    callees: Vec<Callee>,
    callee_numbers: FxHashMap<Callee, usize>,
    shared: Vec<Allocation>,
    shared_numbers: FxHashMap<Id, u32>,
    files: Vec<String>,
    file_numbers: FxHashMap<Id, u32>,
    /// The wave size that the kernel was built for.
    lanes: u32,
    has_unaligned_barriers: bool,
    native: Native,
    /// Scalars read so far, which bounds the time and memory that reading takes.
    work: u64,
}

impl Reached {
    fn has_native_ptx(&self) -> bool {
        matches!(self.native, Native::Ptx { sm } if sm >= NATIVE_PTX_SINCE) && self.lanes == 32
    }

    /// Whether an instruction of [`crate::ir::NATIVE_PTX`] stays as it is.
    fn keeps(&self, opcode: &str) -> bool {
        let is_matrix =
            opcode.starts_with("ldmatrix") || opcode.starts_with("mma") && !opcode.ends_with("f64");
        self.has_native_ptx() || self.native == Native::Matrices && self.lanes == 32 && is_matrix
    }

    fn function(&mut self, callee: Callee) -> usize {
        *self.callee_numbers.entry(callee).or_insert_with(|| {
            self.callees.push(callee);
            self.callees.len() - 1
        })
    }

    fn shared(&mut self, variable: Id, allocation: Allocation) -> u32 {
        *self.shared_numbers.entry(variable).or_insert_with(|| {
            self.shared.push(allocation);
            self.shared.len() as u32 - 1
        })
    }

    fn file(&mut self, name: Instruction) -> u32 {
        *self.file_numbers.entry(name.id).or_insert_with(|| {
            self.files.push(name.string(0));
            self.files.len() as u32 - 1
        })
    }

    fn charge(&mut self, scalars: usize) -> Result<()> {
        self.work += scalars as u64;
        limits::INSTRUCTIONS.check(self.work / 4)
    }
}
