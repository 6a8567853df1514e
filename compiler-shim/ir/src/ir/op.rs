//! The IR's operations.

pub use rspirv::spirv::OpenclStd100Op as Library;
use serde::{Deserialize, Serialize};

use super::{NATIVE_PTX, Space};
use crate::Hidden;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Op {
    /// Only within a pass: canonical form has none.
    Copy,
    /// What a register holds before anything sets it. Any value will do.
    Undefined,
    /// `condition, if_true, if_false`.
    Select,
    Int(IntOp),
    /// An addition, subtraction, multiplication or left shift that does not overflow as a signed number.
    NoWrap(IntOp),
    Float(FloatOp, Freedom),
    Compare(Compare),
    /// To the result's type.
    Convert(Convert),
    /// An OpenCL built-in that takes and returns scalars.
    Library(Library),
    Intrinsic(Intrinsic),
    /// A built-in variable's x, y or z, as `I32`.
    Geometry(Geometry, u8),
    /// The kernel's scalar parameter with this index.
    Argument(u32),
    Address(Object),
    /// `pointer, bytes`.
    Offset,
    /// `pointer`. With several results, of one type, it loads them as one short vector.
    Load(Access),
    /// `pointer, value`, or several values as one short vector.
    Store(Access),
    /// `to, from, bytes`. The ranges may overlap.
    MoveMemory {
        align: u32,
    },
    /// `to, byte, bytes`.
    FillMemory {
        align: u32,
    },
    /// `pointer`, then its operands. It is relaxed: fences give the order.
    Atomic(AtomicOp, Scope),
    Fence(Scope),
    Barrier,
    /// A barrier that returns how many threads passed a true `Bool`.
    BarrierCount,
    /// With `masked`, the last argument names the lanes that take part. Otherwise the active lanes do.
    Warp {
        op: WarpOp,
        masked: bool,
    },
    /// Lets the block's other warps run, and waits for none of them.
    Yield,
    Call(usize),
    /// A call of the checker, for a [`crate::check::Site`]. With `uniform`, one address gives all lanes the same results.
    Check {
        site: u32,
        uniform: bool,
    },
}

/// The [`Op::Argument`] that stands for a [`crate::Slot::BlockSize`].
pub const BLOCK_SIZE_ARGUMENT: u32 = u32::MAX;

impl Op {
    /// Whether the instruction matters even if nothing reads its result.
    pub fn has_effects(self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Store(_) | Self::MoveMemory { .. } | Self::FillMemory { .. } => true,
            Self::Atomic(..) | Self::Fence(_) | Self::Call(_) | Self::Check { .. } => true,
            Self::Intrinsic(Intrinsic::Clock | Intrinsic::WallClock) => true,
            Self::Intrinsic(Intrinsic::Ptx(form)) => !NATIVE_PTX
                .get(usize::from(form))
                .is_some_and(|opcode| matches!(&opcode[..4], "min." | "max." | "dp4a")),
            _ => self.is_sync_point(),
        }
    }

    /// Whether its results depend on its arguments alone, so that it may move or be shared.
    pub fn is_pure(self) -> bool {
        !self.has_effects() && !matches!(self, Self::Load(_) | Self::Intrinsic(Intrinsic::ActiveMask))
    }

    /// Whether other threads may have to run before this one goes on.
    pub fn is_sync_point(self) -> bool {
        self.is_barrier() || matches!(self, Self::Warp { .. } | Self::Yield)
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::BarrierCount)
    }
}

/// Both operands have the result's type. `And`, `Or` and `Xor` also take `Bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Neg,
}

/// How far a float operation may stray from its own correctly rounded result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub enum Freedom {
    Exact,
    /// It may fuse with a neighbour.
    Contract,
}

/// `FloatNe` is true for a NaN; the other float comparisons are false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Compare {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FloatEq,
    FloatNe,
    FloatLt,
    FloatLe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Convert {
    /// Zero-extends or truncates an integer.
    Resize,
    SignExtend,
    /// Between an integer and a float of one size.
    Bits,
    Float,
    IntToFloat {
        signed: bool,
    },
    /// Truncates and saturates; a NaN gives 0.
    FloatToInt {
        signed: bool,
    },
    PointerToInt,
    IntToPointer,
    ToGeneric,
}

/// An operation that some devices have as an instruction, and that is expanded for the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Intrinsic {
    Rounded(Arithmetic, Rounding),
    /// Arithmetic on the bits of one 16-bit float (`I16`) or a pair (`I32`).
    Narrow(Arithmetic, Narrow),
    /// From `F32` or `F64`, to nearest even.
    ToNarrow(Narrow),
    HalfToFloat,
    BytePerm,
    BitReverse,
    /// `high, low, shift`: the upper half of the pair after a left shift modulo the width.
    FunnelLeft,
    /// The lower half of the pair after a right shift.
    FunnelRight,
    /// Whether a pointer points into shared or private memory.
    InSpace(Space),
    /// The pointer into shared memory whose generic address has these low 32 bits.
    SharedPointer,
    /// The instruction with this index in [`NATIVE_PTX`]. Only a program that is read for a writer with it has one.
    Ptx(u8),
    LaneId,
    /// The lanes of a warp, which the pass `wave_size` fills in.
    WaveSize,
    /// The lanes that the hardware is running together.
    ActiveMask,
    Clock,
    WallClock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Fma,
}

impl Arithmetic {
    pub fn operand_count(self) -> usize {
        match self {
            Self::Sqrt => 1,
            Self::Fma => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Narrow {
    Half,
    BFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Geometry {
    ThreadIdx,
    BlockIdx,
    BlockDim,
    GridDim,
}

/// Memory whose address a kernel starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
pub enum Object {
    Private(u32),
    Shared(u32),
    DynamicShared,
    /// Shared memory for emulated warps and barriers.
    Scratch,
    /// What the kernel's pointer parameter with this index points to.
    Pointee {
        index: u32,
        restrict: bool,
    },
    /// The kernel's by-value parameter with this index.
    Aggregate(u32),
    Hidden(Hidden),
    /// [`Hidden::Variables`], for the variables that kernels only read.
    Constants,
}

impl Object {
    pub fn space(self) -> Space {
        match self {
            Self::Private(_) | Self::Aggregate(_) => Space::Private,
            Self::Shared(_) | Self::DynamicShared | Self::Scratch => Space::Shared,
            Self::Pointee { .. } | Self::Hidden(_) | Self::Constants => Space::Global,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Access {
    pub align: u32,
    pub volatile: bool,
    /// It is the upper half of the access just before it, and other threads must see both halves or neither.
    pub continues: bool,
}

impl Access {
    pub fn aligned(align: u32) -> Self {
        Self { align, volatile: false, continues: false }
    }

    pub const fn volatile(align: u32) -> Self {
        Self { align, volatile: true, continues: false }
    }

    /// The same access, `offset` bytes further on.
    pub fn at(self, offset: u64) -> Self {
        Self { align: 1 << (offset | u64::from(self.align)).trailing_zeros(), ..self }
    }
}

/// All but `Store` return the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    /// `pointer, expected, desired`.
    CompareExchange,
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    FloatAdd,
    FloatMin,
    FloatMax,
    WrappingIncrement,
    WrappingDecrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Scope {
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum WarpOp {
    /// `value, lane, width`, all `I32`.
    Shuffle(Shuffle),
    /// Takes a `Bool`.
    Ballot,
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Xor,
}
