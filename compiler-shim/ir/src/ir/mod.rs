//! The IR: basic blocks of scalar instructions over mutable registers.
//!
//! It is not in SSA form, so a pass may split or join blocks with no repair work; the driver's compiler
//! rebuilds SSA. Pointers address bytes. They are all generic until `passes::spaces` narrows them.

mod builder;
mod op;

use smallvec::SmallVec;

pub use builder::{Builder, Operand, Outcome};
pub use op::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    /// Only a call has more than one.
    pub results: SmallVec<[Reg; 1]>,
    pub args: Values,
}

impl Inst {
    pub fn copy(to: Reg, value: Value) -> Self {
        Self { op: Op::Copy, results: [to].into(), args: [value].into_iter().collect() }
    }

    pub fn result(&self) -> Option<Reg> {
        self.results.first().copied()
    }

    pub fn used_regs(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(|arg| arg.reg())
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(BlockId),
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
    pub fn targets(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(target) => [*target].into_iter().collect(),
            Self::Branch(_, targets) => (*targets).into(),
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return(_) | Self::Exit => SmallVec::new(),
        }
    }

    pub fn retarget(&mut self, mut map: impl FnMut(BlockId) -> BlockId) {
        match self {
            Self::Jump(target) => *target = map(*target),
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
            Self::Return(values) => values,
            Self::Jump(_) | Self::Exit => &[],
        }
    }

    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Branch(value, _) | Self::Switch { value, .. } => std::slice::from_mut(value),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Exit => &mut [],
        }
    }

    pub fn used_regs(&self) -> impl Iterator<Item = Reg> {
        self.args().iter().filter_map(|arg| arg.reg())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
}

impl Block {
    pub fn has(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.insts.iter().any(|inst| wanted(inst.op))
    }
}

/// A piece of private or shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Debug, Default)]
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

    /// Instructions and terminators in all.
    pub fn size(&self) -> u64 {
        self.blocks.iter().map(|block| block.insts.len() as u64 + 1).sum()
    }

    pub fn predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            block.terminator.targets().into_iter().for_each(|target| predecessors[target].push(id));
        }
        predecessors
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
#[derive(Debug, Default)]
pub struct Program {
    /// What [`Op::Call`] indexes. The kernel is the first.
    pub functions: Vec<Function>,
    /// What [`Object::Shared`] indexes.
    pub shared: Vec<Allocation>,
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

/// A lowered kernel, ready for a writer: one function with no calls, its blocks in dominance order.
#[derive(Debug)]
pub struct Kernel {
    pub function: Function,
    /// One for each of the function's parameters.
    pub passing: Vec<Passing>,
    pub shared: Vec<Allocation>,
    pub block_size: Option<[u32; 3]>,
}
