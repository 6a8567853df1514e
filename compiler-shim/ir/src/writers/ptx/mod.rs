//! PTX: whole kernels for NVIDIA's own driver, and the instructions that its OpenCL C takes inline too.
//!
//! Those are spelt here for both. `%0` is the result, and the arguments follow.

mod arithmetic;
mod kernel;
mod memory;

pub use kernel::write;

use crate::ir::{
    Arithmetic, AtomicOp, Function, Geometry, Inst, Intrinsic, Narrow, Op, Rounding, Scope, Shuffle, Space,
    Type, WarpOp,
};

/// The instruction for `inst`, where OpenCL C has no exact or as fast a way to say it.
pub fn instruction(function: &Function, inst: &Inst, sm: u32) -> Option<String> {
    let type_of = |position: usize| inst.args.get(position).map(|&arg| function.type_of(arg));
    let result = inst.result().map(|result| function.type_of(result));

    Some(match inst.op {
        Op::Intrinsic(which) => intrinsic(which, type_of(0).or(result)?, sm)?,
        // OpenCL's own add an offset that is always 0, and tempt the compiler into 64-bit arithmetic.
        Op::Geometry(geometry @ (Geometry::BlockIdx | Geometry::GridDim), axis) => {
            let register = if geometry == Geometry::BlockIdx { "ctaid" } else { "nctaid" };
            format!("mov.u32 %0, %%{register}.{};", char::from(b'x' + axis))
        }
        Op::Atomic(op, scope) => atomic(op, scope, type_of(0)?, result?, sm)?,
        Op::Fence(Scope::Block) => "membar.cta;".into(),
        Op::Fence(Scope::Device) => "membar.gl;".into(),
        Op::Fence(Scope::System) => "membar.sys;".into(),
        Op::BarrierCount => "{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }".into(),
        Op::Warp { op: WarpOp::Ballot, .. } => {
            "{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }".into()
        }
        Op::Warp { op: WarpOp::Sync, .. } => "bar.warp.sync %0;".into(),
        Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
            // PTX takes the width as the bits that pick a segment, above the highest lane that may be read.
            let last = if mode == Shuffle::Up { 0 } else { 31 };
            let width =
                format!(".reg .b32 w; neg.s32 w, %3; and.b32 w, w, 31; mad.lo.s32 w, w, 256, {last};");
            let mode = match mode {
                Shuffle::Index => "idx",
                Shuffle::Up => "up",
                Shuffle::Down => "down",
                Shuffle::Xor => "bfly",
            };
            format!("{{ {width} shfl.sync.{mode}.b32 %0, %1, %2, w, %4; }}")
        }
        _ => return None,
    })
}

/// The instruction for an intrinsic whose first operand is an `operand`, if compute capability `sm` has one.
pub fn intrinsic(intrinsic: Intrinsic, operand: Type, sm: u32) -> Option<String> {
    let arithmetic = |op: Arithmetic, rounding: &str, ty: &str| {
        let operands = ["%0", "%1", "%2", "%3"][..=op.operand_count()].join(", ");
        format!("{}.{rounding}.{ty} {operands};", format!("{op:?}").to_lowercase())
    };
    let bits = operand.bits();
    Some(match (intrinsic, operand) {
        (Intrinsic::Rounded(op, direction), _) => {
            let rounding = match direction {
                Rounding::Nearest => return None,
                Rounding::Zero => "rz",
                Rounding::Up => "rp",
                Rounding::Down => "rm",
            };
            arithmetic(op, rounding, &format!("f{bits}"))
        }
        (Intrinsic::Narrow(op, Narrow::Half), Type::I16) if sm >= 53 => arithmetic(op, "rn", "f16"),
        (Intrinsic::Narrow(op, Narrow::Half), Type::I32) if sm >= 53 => arithmetic(op, "rn", "f16x2"),
        (Intrinsic::Narrow(op, Narrow::BFloat), Type::I16) if sm >= 90 => arithmetic(op, "rn", "bf16"),
        (Intrinsic::Narrow(op, Narrow::BFloat), Type::I32) if sm >= 90 => arithmetic(op, "rn", "bf16x2"),
        // The instruction for a pair runs at four times the rate of the one for a single value.
        (Intrinsic::ToNarrow(format), Type::F32) if sm >= 80 => {
            let pair = if format == Narrow::Half { "f16x2" } else { "bf16x2" };
            format!("{{ .reg .b32 w; cvt.rn.{pair}.f32 w, %1, %1; cvt.u16.u32 %0, w; }}")
        }
        (Intrinsic::ToNarrow(Narrow::Half), _) => format!("cvt.rn.f16.f{bits} %0, %1;"),
        (Intrinsic::HalfToFloat, _) => "cvt.f32.f16 %0, %1;".into(),
        // A selector's fourth bits would ask for sign bytes.
        (Intrinsic::BytePerm, _) => "{ .reg .b32 s; and.b32 s, %3, 0x7777; prmt.b32 %0, %1, %2, s; }".into(),
        (Intrinsic::BitReverse, _) => format!("brev.b{bits} %0, %1;"),
        (Intrinsic::FunnelLeft, Type::I32) => "shf.l.wrap.b32 %0, %2, %1, %3;".into(),
        (Intrinsic::FunnelRight, Type::I32) => "shf.r.wrap.b32 %0, %2, %1, %3;".into(),
        (Intrinsic::LaneId, _) => "mov.u32 %0, %%laneid;".into(),
        (Intrinsic::ActiveMask, _) => "activemask.b32 %0;".into(),
        (Intrinsic::Clock, _) => "mov.u64 %0, %%clock64;".into(),
        (Intrinsic::WallClock, _) => "mov.u64 %0, %%globaltimer;".into(),
        _ => return None,
    })
}

fn atomic(op: AtomicOp, scope: Scope, pointer: Type, ty: Type, sm: u32) -> Option<String> {
    let (name, kind) = match op {
        AtomicOp::Exchange => ("exch", 'b'),
        AtomicOp::CompareExchange => ("cas", 'b'),
        AtomicOp::Add => ("add", 'u'),
        AtomicOp::And => ("and", 'b'),
        AtomicOp::Or => ("or", 'b'),
        AtomicOp::Xor => ("xor", 'b'),
        AtomicOp::SMin => ("min", 's'),
        AtomicOp::SMax => ("max", 's'),
        AtomicOp::UMin => ("min", 'u'),
        AtomicOp::UMax => ("max", 'u'),
        AtomicOp::FloatAdd => ("add", 'f'),
        AtomicOp::WrappingIncrement => ("inc", 'u'),
        AtomicOp::WrappingDecrement => ("dec", 'u'),
        AtomicOp::Load | AtomicOp::Store | AtomicOp::FloatMin | AtomicOp::FloatMax => return None,
    };
    let scope = match scope {
        Scope::Block if sm >= 60 => ".cta",
        Scope::System if sm >= 60 => ".sys",
        _ => "",
    };
    let space = match pointer {
        Type::Pointer(Space::Global) => ".global",
        Type::Pointer(Space::Shared) => ".shared",
        _ => "",
    };
    let operands = if op == AtomicOp::CompareExchange { "%2, %3" } else { "%2" };
    Some(format!("atom{scope}{space}.{name}.{kind}{} %0, [%1], {operands};", ty.bits()))
}

/// The constraint letter for an operand in a register.
pub fn constraint(ty: Type) -> char {
    match ty {
        Type::I8 | Type::I16 => 'h',
        Type::Bool | Type::I32 => 'r',
        Type::I64 | Type::Pointer(_) => 'l',
        Type::F32 => 'f',
        Type::F64 => 'd',
    }
}
