//! What a device and its driver can do, as far as code generation cares.

use serde::{Deserialize, Serialize};

use crate::Driver;
use crate::ir::{Arithmetic, Intrinsic, Library, Narrow, Rounding, Type};

/// The form in which a driver takes kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Language {
    /// SPIR-V 1.2 for the OpenCL and Level Zero environments.
    SpirV,
    /// OpenCL C 2.0, with generic pointers and C11 atomics.
    OpenClC2,
    /// OpenCL C 1.2, on a device whose address spaces are one flat space.
    OpenClC1Flat,
    /// PTX, for NVIDIA's own driver.
    Ptx,
    /// LLVM IR for an x86-64 processor whose vectors have 128, 256 or 512 bits.
    Llvm { vector_bits: u32 },
}

/// The kind of processor, which decides the instructions that are native.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Processor {
    Cpu,
    /// An NVIDIA GPU whose OpenCL C takes inline PTX. `sm` is 90 for compute capability 9.0.
    Nvidia {
        sm: u32,
    },
    OtherGpu,
}

/// What runs a kernel's warps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Warps {
    /// Threads that meet only at barriers, and pass values through shared memory.
    Emulated,
    /// Warps of 32 lanes, with operations that name their lanes. Barriers do not wait for threads that have ended, and
    /// a lane that polls memory lets the others run.
    Hardware,
    /// Sub-groups of this many lanes, with operations that all their lanes must reach together. A kernel with wider
    /// warps is emulated.
    SubGroups { lanes: u32 },
    /// A vector for each warp, which runs structured control flow under a mask.
    Vector,
}

/// The device that a kernel is translated for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub language: Language,
    pub processor: Processor,
    /// The back end can pass addresses as pointer arguments. Otherwise they travel as integers.
    pub pointer_arguments: bool,
    /// Kernels have the generic address space. Otherwise a pointer that may be in any space carries a tag.
    pub generic_pointers: bool,
    pub fp16: bool,
    pub fp64: bool,
    /// The driver can be told to round `float` division and square root correctly, and the back end does so.
    pub exact_divide_sqrt: bool,
    pub warps: Warps,
    pub driver: Driver,
}

/// Facts about a launch that a translation may rely on. The default relies on none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialization {
    /// The exact block size. A driver that knows it fits the kernel's registers to it.
    pub block: Option<[u32; 3]>,
    pub grid: Option<[u32; 3]>,
    /// The values of some of [`crate::Opportunities::integers`], by index.
    pub integers: Vec<(u32, u64)>,
    /// The pointer parameters that are [`crate::PointerUse::may_restrict`], and overlap no other as that requires.
    pub restrict: Vec<u32>,
    /// The pointer parameters that are multiples of [`VECTOR_BYTES`].
    pub aligned: Vec<u32>,
    /// Its blocks were seen to take little longer than starting them does. This changes no result.
    pub has_brief_blocks: bool,
    /// Bytes of each thread's stack for recursive calls, if not [`DEFAULT_STACK_SIZE`].
    pub stack_size: Option<u32>,
    /// Bytes that the driver takes for all arguments, if it has a limit.
    pub argument_space: Option<u32>,
    /// It is for [the checker](crate::check), on our CPU device.
    pub checks: Option<crate::check::LaneOrder>,
}

pub const DEFAULT_STACK_SIZE: u32 = 2048;

/// The most that one load or store moves. A module's variables must start at a multiple of it.
pub const VECTOR_BYTES: u32 = 16;

impl Target {
    /// An NVIDIA GPU under its own driver. `sm` is 90 for compute capability 9.0.
    pub fn nvidia(sm: u32) -> Self {
        Self {
            language: Language::Ptx,
            processor: Processor::Nvidia { sm },
            pointer_arguments: true,
            generic_pointers: true,
            fp16: true,
            fp64: true,
            exact_divide_sqrt: true,
            warps: Warps::Hardware,
            driver: Driver::Nvidia,
        }
    }

    /// Our CPU device. With vectors of 256 bits it must also have FMA and F16C.
    pub fn cpu(vector_bits: u32) -> Self {
        Self {
            language: Language::Llvm { vector_bits },
            processor: Processor::Cpu,
            pointer_arguments: true,
            generic_pointers: true,
            fp16: vector_bits >= 256,
            fp64: true,
            exact_divide_sqrt: true,
            warps: Warps::Vector,
            driver: Driver::Other,
        }
    }

    /// One of each kind, by name, for tests and tools.
    pub fn examples() -> Vec<(&'static str, Self)> {
        let target = |language, processor, warps, driver| Self {
            language,
            processor,
            pointer_arguments: true,
            generic_pointers: true,
            fp16: processor != Processor::Cpu,
            fp64: true,
            exact_divide_sqrt: true,
            warps,
            driver,
        };
        vec![
            ("cpu", Self::cpu(512)),
            ("intel-cpu", target(Language::SpirV, Processor::Cpu, Warps::Emulated, Driver::Intel)),
            ("intel-gpu", target(Language::SpirV, Processor::OtherGpu, Warps::Emulated, Driver::Intel)),
            ("pocl", target(Language::OpenClC1Flat, Processor::Cpu, Warps::Emulated, Driver::Pocl)),
            ("amd", target(Language::OpenClC2, Processor::OtherGpu, Warps::Emulated, Driver::Other)),
            (
                "intel-sub-groups",
                target(Language::SpirV, Processor::OtherGpu, Warps::SubGroups { lanes: 32 }, Driver::Intel),
            ),
            (
                "amd-waves",
                target(
                    Language::OpenClC2,
                    Processor::OtherGpu,
                    Warps::SubGroups { lanes: 64 },
                    Driver::Other,
                ),
            ),
            (
                "nvidia",
                target(Language::OpenClC2, Processor::Nvidia { sm: 90 }, Warps::Hardware, Driver::Nvidia),
            ),
            ("ptx", Self::nvidia(90)),
        ]
    }

    /// The one of those with this name.
    pub fn example(name: &str) -> Option<Self> {
        Self::examples().into_iter().find(|each| each.0 == name).map(|each| each.1)
    }

    /// Whether it has an instruction for `intrinsic` with a first operand of this type.
    pub(crate) fn has_instruction(&self, intrinsic: Intrinsic, operand: Type) -> bool {
        use Intrinsic::*;
        let Some(sm) = self.ptx() else {
            return match intrinsic {
                HalfToFloat => self.fp16,
                ToNarrow(self::Narrow::Half) => self.fp16 && operand == Type::F32,
                LaneId => self.warps != Warps::Emulated,
                ActiveMask => matches!(self.warps, Warps::Hardware | Warps::Vector),
                Clock | WallClock | BitReverse | FunnelLeft | FunnelRight => self.warps == Warps::Vector,
                _ => false,
            };
        };
        match intrinsic {
            Rounded(_, direction) => direction != Rounding::Nearest,
            Narrow(Arithmetic::Div | Arithmetic::Sqrt, _) => false,
            Narrow(_, format) => sm >= if format == self::Narrow::Half { 53 } else { 90 },
            ToNarrow(self::Narrow::BFloat) => operand == Type::F32 && sm >= 80,
            FunnelLeft | FunnelRight => operand == Type::I32,
            WaveSize | InSpace(_) | SharedPointer | Ptx(_) => false,
            BitReverse => operand.size() >= 4,
            ToNarrow(_) | HalfToFloat | BytePerm | LaneId | ActiveMask | Clock | WallClock => true,
        }
    }

    /// Whether PTX has an instruction for a maths function, within HIP's bounds, for operands of this type.
    pub(crate) fn ptx_has_function(function: Library, ty: Type) -> bool {
        use Library::*;
        match function {
            fma | fabs | fmin | fmax | copysign | floor | ceil | trunc | rint => true,
            sqrt | rsqrt | native_sqrt | native_rsqrt | native_divide => true,
            half_exp2 | half_log2 | half_sqrt | half_rsqrt | half_divide => ty == Type::F32,
            exp2 | native_exp2 | native_log2 | native_sin | native_cos => ty == Type::F32,
            _ => false,
        }
    }

    /// Its maths library is held only to OpenCL's bounds, which are looser than HIP's. NVIDIA's and AMD's own,
    /// which come with OpenCL C, are what HIP's bounds describe.
    pub(crate) fn has_loose_maths(&self) -> bool {
        self.processor == Processor::Cpu || self.language == Language::SpirV
    }

    /// The compute capability, if the device takes inline PTX.
    pub(crate) fn ptx(&self) -> Option<u32> {
        match self.processor {
            Processor::Nvidia { sm } if self.language != Language::SpirV => Some(sm),
            _ => None,
        }
    }
}
