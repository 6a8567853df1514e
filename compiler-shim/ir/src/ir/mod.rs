//! The IR: one thread's code, as basic blocks of instructions over registers.
//!
//! Between passes it is in SSA form, with block parameters: see [`crate::canonical`]. Within a pass, a register may be
//! set many times, like a variable. Pointers address bytes, and are all generic until the pass `spaces` narrows them.

mod builder;
mod evaluate;
mod native_ptx;
mod op;

use serde::Deserialize;
use smallvec::SmallVec;

use crate::Signature;
pub use builder::{Builder, Operand, Outcome};
pub use evaluate::{evaluate, float_bits, float_value};
pub use native_ptx::{NATIVE_PTX, NATIVE_PTX_SINCE};
pub use op::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub enum Space {
    Global,
    Shared,
    Private,
    Generic,
}

/// Sixteen-bit floats are held as their bits, in `I16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Pointer(Space),
}

pub const POINTER: Type = Type::Pointer(Space::Generic);

impl Type {
    /// The narrowest integer type that holds `bits`, up to 64.
    pub fn int(bits: u32) -> Self {
        match bits {
            0..=8 => Self::I8,
            9..=16 => Self::I16,
            17..=32 => Self::I32,
            _ => Self::I64,
        }
    }

    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Pointer(_) => 8,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Bool { 1 } else { 8 * self.size() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer(_))
    }
}

/// A value with its low `bits` set, for 1 to 64 bits.
pub fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

impl Reg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An index into [`Function::blocks`]. The entry is 0, and nothing jumps to it.
pub type BlockId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Reg(Reg),
    /// The bits of a constant, zero-extended.
    Const(Type, u64),
}

impl Value {
    pub const TRUE: Self = Self::Const(Type::Bool, 1);
    pub const FALSE: Self = Self::Const(Type::Bool, 0);

    pub fn bits(ty: Type, bits: u64) -> Self {
        Self::Const(ty, bits & low_bits(ty.bits()))
    }

    pub fn i32(value: i64) -> Self {
        Self::bits(Type::I32, value as u64)
    }

    pub fn i64(value: i64) -> Self {
        Self::Const(Type::I64, value as u64)
    }

    pub fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn constant(self) -> Option<u64> {
        if let Self::Const(_, bits) = self { Some(bits) } else { None }
    }
}

impl From<Reg> for Value {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

pub type Values = SmallVec<[Value; 3]>;

/// Where an instruction comes from in the source. Line 0 means that this is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Program::files`].
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub results: SmallVec<[Reg; 1]>,
    pub args: Values,
    pub location: Location,
}

impl Inst {
    pub fn new(op: Op, results: &[Reg], args: &[Value]) -> Self {
        Self { op, results: results.into(), args: args.into(), location: Location::default() }
    }

    pub fn copy(to: Reg, value: Value) -> Self {
        Self::new(Op::Copy, &[to], &[value])
    }

    pub fn result(&self) -> Option<Reg> {
        self.results.first().copied()
    }

    pub fn used_regs(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(|arg| arg.reg())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Terminator {
    /// With a value for each of the target's parameters. No other terminator leads to a block that has any.
    Jump(BlockId, Values),
    /// To the first block if the condition holds.
    Branch(Value, [BlockId; 2]),
    Switch {
        value: Value,
        cases: Vec<(u64, BlockId)>,
        default: BlockId,
    },
    Return(Values),
    /// Ends the thread, from any depth of calls.
    #[default]
    Exit,
}

impl Terminator {
    pub fn jump(target: BlockId) -> Self {
        Self::Jump(target, Values::new())
    }

    pub fn targets(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(target, _) => [*target].into_iter().collect(),
            Self::Branch(_, targets) => (*targets).into(),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return(_) | Self::Exit => SmallVec::new(),
        }
    }

    pub fn retarget(&mut self, mut map: impl FnMut(BlockId) -> BlockId) {
        match self {
            Self::Jump(target, _) => *target = map(*target),
            Self::Branch(_, targets) => *targets = targets.map(map),
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().for_each(|case| case.1 = map(case.1));
                *default = map(*default);
            }
            Self::Return(_) | Self::Exit => {}
        }
    }

    pub fn args(&self) -> &[Value] {
        match self {
            Self::Branch(value, _) | Self::Switch { value, .. } => std::slice::from_ref(value),
            Self::Jump(_, values) | Self::Return(values) => values,
            Self::Exit => &[],
        }
    }

    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Branch(value, _) | Self::Switch { value, .. } => std::slice::from_mut(value),
            Self::Jump(_, values) | Self::Return(values) => values,
            Self::Exit => &mut [],
        }
    }

    pub fn used_regs(&self) -> impl Iterator<Item = Reg> {
        self.args().iter().filter_map(|arg| arg.reg())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub parameters: Vec<Reg>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

impl Block {
    pub fn has(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.insts.iter().any(|inst| wanted(inst.op))
    }

    /// The registers that it sets.
    pub fn defined_regs(&self) -> impl Iterator<Item = Reg> {
        self.parameters.iter().chain(self.insts.iter().flat_map(|inst| &inst.results)).copied()
    }

    /// The registers that it reads.
    pub fn used_regs(&self) -> impl Iterator<Item = Reg> {
        self.insts.iter().flat_map(Inst::used_regs).chain(self.terminator.used_regs())
    }

    /// The arguments of its instructions and its terminator.
    pub fn args_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(self.terminator.args_mut())
    }

    /// Replaces each register that it sets or reads.
    pub fn rename(&mut self, mut rename: impl FnMut(Reg) -> Reg) {
        let results = self.insts.iter_mut().flat_map(|inst| &mut inst.results);
        self.parameters.iter_mut().chain(results).for_each(|reg| *reg = rename(*reg));
        self.args_mut().for_each(|arg| *arg = arg.reg().map_or(*arg, |reg| rename(reg).into()));
    }
}

/// A piece of private or shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Allocation {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub parameters: Vec<Reg>,
    pub blocks: Vec<Block>,
    /// The type of each register.
    pub types: Vec<Type>,
    /// What [`Object::Private`] indexes.
    pub privates: Vec<Allocation>,
}

impl Function {
    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        match value.into() {
            Value::Reg(reg) => self.types[reg.index()],
            Value::Const(ty, _) => ty,
        }
    }

    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.types.push(ty);
        Reg(self.types.len() as u32 - 1)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub fn has(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.insts().any(|inst| wanted(inst.op))
    }

    /// Instructions and terminators in all.
    pub fn size(&self) -> u64 {
        self.blocks.iter().map(|block| block.insts.len() as u64 + 1).sum()
    }

    /// For each block, those that lead to it, once each and in order.
    pub fn predecessors(&self) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut predecessors = vec![SmallVec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for target in block.terminator.targets() {
                if predecessors[target].last() != Some(&id) {
                    predecessors[target].push(id);
                }
            }
        }
        predecessors
    }

    /// Each block parameter with each value that a jump gives it.
    pub fn passed_values(&self) -> impl Iterator<Item = (Reg, Value)> {
        let jumps = self.blocks.iter().filter_map(|block| match &block.terminator {
            Terminator::Jump(target, values) => Some(self.blocks[*target].parameters.iter().zip(values)),
            _ => None,
        });
        jumps.flatten().map(|(&parameter, &value)| (parameter, value))
    }

    /// Keeps these blocks, in this order.
    pub fn reorder(&mut self, order: &[BlockId]) {
        let mut renumbered = vec![0; self.blocks.len()];
        order.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
        self.blocks = order.iter().map(|&old| std::mem::take(&mut self.blocks[old])).collect();
        self.blocks.iter_mut().for_each(|block| block.terminator.retarget(|old| renumbered[old]));
    }

    /// For each register, the instructions that set it.
    pub fn writers(&self) -> Vec<Vec<&Inst>> {
        let mut writers = vec![Vec::new(); self.types.len()];
        self.insts().for_each(|inst| inst.results.iter().for_each(|reg| writers[reg.index()].push(inst)));
        writers
    }

    /// For each register, the instructions that read it, with their blocks.
    pub fn readers(&self) -> Vec<Vec<(BlockId, &Inst)>> {
        let mut readers = vec![Vec::new(); self.types.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for inst in &block.insts {
                inst.used_regs().for_each(|reg| readers[reg.index()].push((id, inst)));
            }
        }
        readers
    }
}

/// A kernel with all that it reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// What [`Op::Call`] indexes. The kernel is the first, and after the pass `inline` the only one.
    pub functions: Vec<Function>,
    /// What [`Object::Shared`] indexes.
    pub shared: Vec<Allocation>,
    pub signature: Signature,
    /// The lanes of a warp: 32 or 64.
    pub lanes: u32,
    /// It has PTX's `barrier` without `.aligned`, at which threads may meet from different places.
    pub has_unaligned_barriers: bool,
    /// What [`Location::file`] indexes.
    pub files: Vec<String>,
    pub symbols: Symbols,
}

/// The names of a [`Program`]'s parts in its module, for reports and debuggers. They may be missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    pub kernel: String,
    /// For each of [`Program::shared`].
    pub shared: Vec<String>,
}

/// How the driver passes one of a [`Kernel`]'s parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As a value of the register's type.
    Plain,
    /// As a global pointer to memory that the kernel changes through no other pointer.
    Restrict,
    /// As a struct of `count` integers, to which the register points.
    Struct { element: Type, count: u32 },
}

/// A lowered kernel, ready for a writer: one function, in canonical form.
#[derive(Debug)]
pub struct Kernel {
    pub function: Function,
    /// What [`Op::Call`] indexes, from 1: functions of scalars alone, which only the pass `soft_float` makes.
    pub callees: Vec<Function>,
    /// One for each of the function's parameters.
    pub passing: Vec<Passing>,
    pub shared: Vec<Allocation>,
    /// The block's size in threads, if the kernel is only for one.
    pub block_size: Option<[u32; 3]>,
    pub lanes: u32,
    pub files: Vec<String>,
    /// Its name in its module, or nothing.
    pub symbol: String,
    /// The driver must not run several threads as one vector.
    pub stays_scalar: bool,
}
