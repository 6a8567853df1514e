//! Pure instructions, on scalars and vectors alike.

use std::mem::offset_of;

use super::Writer;
use super::shapes::axis_layout;
use super::text::{BOOL, Element, I32, I64, Operand, Ty};
use crate::cpu::Row;
use crate::ir::{
    Compare, Convert, FloatOp, Geometry, IntOp, Intrinsic, Library, Narrow, Object, Op, low_bits,
};

const DOUBLE: Ty = Ty { element: Element::Double, count: None };
pub const HALF: Ty = Ty { element: Element::Half, count: None };

fn real(ty: Ty, value: f64) -> Operand {
    ty.constant(if ty.element == Element::Float { (value as f32).to_bits().into() } else { value.to_bits() })
}

impl Writer<'_> {
    /// `lane` is the number of the lane, or a vector of them, for the instructions that have no operand.
    pub fn compute(&self, op: Op, ty: Ty, args: &[Operand], lane: Operand) -> Operand {
        let t = &self.t;
        match (op, args) {
            (Op::Copy, &[x]) => x,
            (Op::Select, &[condition, yes, no]) => t.select(condition, yes, no),
            (Op::Offset, &[pointer, bytes]) => t.add(pointer, bytes),
            (Op::Int(op) | Op::NoWrap(op), &[x, y]) => self.integer(op, x, y),
            (Op::Float(FloatOp::Neg, _), &[x]) => t.pure(ty, format!("fneg {x}")),
            (Op::Float(op, _), &[x, y]) => t.binary(&format!("f{op:?}").to_lowercase(), x, y),
            (Op::Compare(compare), &[x, y]) => t.compare(predicate(compare), x, y),
            (Op::Convert(convert), &[x]) => self.convert(convert, x, ty),
            (Op::Library(function), _) => self.library(function, ty, args),
            (Op::Intrinsic(Intrinsic::LaneId), _) => lane,
            (Op::Intrinsic(intrinsic), _) => self.intrinsic(intrinsic, ty, args),
            (Op::Geometry(geometry, axis), _) => self.geometry(geometry, axis, lane),
            (Op::Address(Object::Shared(index)), _) => {
                self.workspace_address(self.shared_offsets[index as usize])
            }
            (Op::Address(Object::Private(index)), _) => {
                let start = self.workspace_address(self.private_offsets.borrow()[index as usize]);
                let size = self.private_size(self.kernel.function.privates[index as usize]);
                t.add(
                    start,
                    if self.plan.suspends {
                        t.mul(t.resize(self.warp.get(), I64, false), size as i64)
                    } else {
                        I64.constant(0)
                    },
                )
            }
            _ => unreachable!("the passes leave no {op:?}"),
        }
    }

    fn geometry(&self, geometry: Geometry, axis: u8, lane: Operand) -> Operand {
        let t = &self.t;
        match (geometry, axis) {
            (Geometry::ThreadIdx, _) => {
                let (stride, size) = axis_layout(self.block, axis);
                let steps = t.binary("udiv", self.thread_number(lane), stride as i64);
                size.map_or(steps, |size| t.binary("urem", steps, size as i64))
            }
            (Geometry::BlockIdx, 0) if self.plan.blocks_together > 1 => {
                t.add(self.block_x.get(), t.binary("udiv", self.warp.get(), i64::from(self.warps)))
            }
            (Geometry::BlockIdx, 0) => self.block_x.get(),
            (Geometry::BlockIdx, _) => self.row_field(offset_of!(Row, first), axis),
            (Geometry::BlockDim, _) => I32.constant(self.block[usize::from(axis)].into()),
            (Geometry::GridDim, _) => self.row_field(offset_of!(Row, grid), axis),
        }
    }

    fn integer(&self, op: IntOp, x: Operand, y: Operand) -> Operand {
        let (t, name) = (&self.t, format!("{op:?}").to_lowercase());
        match op {
            IntOp::Shl | IntOp::LShr | IntOp::AShr
                if y.constant().is_none_or(|shift| shift >= x.ty.bits().into()) =>
            {
                t.freeze(t.binary(&name, x, y))
            }
            IntOp::UDiv | IntOp::URem | IntOp::SDiv | IntOp::SRem => self.divide(op, x, y),
            _ => t.binary(&name, x, y),
        }
    }

    /// Dividing by zero gives all ones, as on a GPU, and the one signed overflow wraps.
    fn divide(&self, op: IntOp, x: Operand, y: Operand) -> Operand {
        let (t, name, ty) = (&self.t, format!("{op:?}").to_lowercase(), x.ty);
        let (is_signed, is_quotient) =
            (matches!(op, IntOp::SDiv | IntOp::SRem), matches!(op, IntOp::UDiv | IntOp::SDiv));
        let is_harmless =
            y.constant().filter(|&divisor| divisor != 0 && !(is_signed && divisor == low_bits(ty.bits())));
        // LLVM multiplies in place of a constant divisor, but no vector instruction does that for 64 bits.
        if is_harmless
            .is_some_and(|divisor| ty.count.is_none() || ty.bits() < 64 || divisor.is_power_of_two())
        {
            return t.binary(&name, x, y);
        }
        let by_zero = t.compare("icmp eq", y, 0);
        let result = if ty.count.is_none() {
            let by_minus_one = if is_signed { t.compare("icmp eq", y, -1) } else { BOOL.constant(0) };
            let divisor = t.select(t.binary("or", by_zero, by_minus_one), ty.constant(1), y);
            t.binary(&name, t.select(by_minus_one, t.binary("sub", ty.constant(0), x), x), divisor)
        } else {
            let size =
                |value| if is_signed { t.intrinsic(ty, "abs", &[value, BOOL.constant(0)]) } else { value };
            let mut quotient = self.unsigned_quotient(size(x), size(y));
            if is_signed {
                quotient = t.select(
                    t.compare("icmp slt", t.binary("xor", x, y), 0),
                    t.binary("sub", ty.constant(0), quotient),
                    quotient,
                );
            }
            if is_quotient { quotient } else { t.binary("sub", x, t.mul(quotient, y)) }
        };
        t.select(by_zero, ty.constant(u64::MAX), result)
    }

    /// Vectors divide by way of doubles. A uniform divisor's inverse is left for LLVM to take out of loops.
    fn unsigned_quotient(&self, x: Operand, y: Operand) -> Operand {
        let (t, ty, wide) = (&self.t, x.ty, x.ty.of(DOUBLE));
        let to_real = |value| t.cast("uitofp", value, wide);
        let whole = |value| t.freeze(t.cast("fptoui", value, ty));
        if ty.bits() <= 32 {
            // Half a unit more keeps a whole quotient from rounding down, and is too little to carry any other.
            let inverse = t.binary("fdiv", real(wide, 1.0), to_real(y));
            return whole(t.binary("fmul", t.binary("fadd", to_real(x), real(wide, 0.5)), inverse));
        }
        // With this slightly small inverse no estimate is too large. The first is short by under 2^18, the second by 1.
        let inverse = t.binary("fdiv", real(wide, 1.0 - 2_f64.powi(-48)), to_real(y));
        let rest = |quotient| t.binary("sub", x, t.mul(quotient, y));
        let first = whole(t.binary("fmul", to_real(x), inverse));
        let second = t.add(first, whole(t.binary("fmul", to_real(rest(first)), inverse)));
        t.add(second, t.resize(t.compare("icmp uge", rest(second), y), I64, false))
    }

    fn convert(&self, convert: Convert, x: Operand, ty: Ty) -> Operand {
        let t = &self.t;
        match convert {
            Convert::Bits => t.cast("bitcast", x, ty),
            Convert::Float => t.cast(if ty.bits() > x.ty.bits() { "fpext" } else { "fptrunc" }, x, ty),
            Convert::IntToFloat { signed } => t.cast(if signed { "sitofp" } else { "uitofp" }, x, ty),
            // LLVM's saturating conversions take a vector apart.
            Convert::FloatToInt { signed } => {
                let bits = ty.bits() - u32::from(signed);
                let limit = 2_f64.powi(bits as i32);
                let lowest = real(x.ty, if signed { -limit } else { 0.0 });
                let above = t.select(t.compare("fcmp ogt", x, lowest), x, lowest);
                let whole = t.freeze(t.cast(if signed { "fptosi" } else { "fptoui" }, above, ty));
                let whole =
                    t.select(t.compare("fcmp oge", x, real(x.ty, limit)), ty.constant(low_bits(bits)), whole);
                if signed { t.select(t.compare("fcmp ord", x, x), whole, 0) } else { whole }
            }
            _ => t.resize(x, ty.scalar(), convert == Convert::SignExtend),
        }
    }

    fn library(&self, function: Library, ty: Ty, args: &[Operand]) -> Operand {
        use Library::*;
        let (t, is_old) = (&self.t, self.vector_bits < 256);
        let name = match function {
            fma if is_old && ty.element == Element::Float => return self.fma_by_doubles(args),
            // These are calls of the C library.
            sin | cos | tan | fma | floor | ceil | trunc | rint
                if ty.count.is_some() && (is_old || matches!(function, sin | cos | tan)) =>
            {
                let each = || self.each_lane(args, |args| vec![self.library(function, ty.scalar(), args)])[0];
                return if matches!(function, sin | cos | tan) {
                    each()
                } else {
                    self.with_mask(ty.of(BOOL).constant(1), each)
                };
            }
            s_mul_hi | u_mul_hi => return self.high_product(args[0], args[1], function == s_mul_hi),
            clz => return t.intrinsic(ty, "ctlz", &[args[0], BOOL.constant(0)]),
            fmin => "minnum",
            fmax => "maxnum",
            popcount => "ctpop",
            s_add_sat => "sadd.sat",
            u_add_sat => "uadd.sat",
            s_sub_sat => "ssub.sat",
            u_sub_sat => "usub.sat",
            _ => &format!("{function:?}"),
        };
        t.intrinsic(ty, name, args)
    }

    /// The product is exact. The sum is rounded to odd, after which rounding it again does no harm.
    fn fma_by_doubles(&self, args: &[Operand]) -> Operand {
        let (t, ty) = (&self.t, args[0].ty);
        let [x, y, z] = [0, 1, 2].map(|index| t.cast("fpext", args[index], ty.of(DOUBLE)));
        let minus = |left, right| t.binary("fsub", left, right);
        let product = t.binary("fmul", x, y);
        let sum = t.binary("fadd", product, z);
        let from_z = minus(sum, product);
        let error = t.binary("fadd", minus(product, minus(sum, from_z)), minus(z, from_z));
        let [bits, error_bits] = [sum, error].map(|value| t.cast("bitcast", value, ty.of(I64)));
        let odd =
            t.binary("or", t.binary("sub", bits, t.binary("lshr", t.binary("xor", bits, error_bits), 63)), 1);
        let rounded = t.select(t.compare("fcmp one", error, 0), t.cast("bitcast", odd, sum.ty), sum);
        t.cast("fptrunc", rounded, ty)
    }

    fn high_product(&self, x: Operand, y: Operand, signed: bool) -> Operand {
        let (t, bits) = (&self.t, x.ty.bits());
        if bits < 64 || x.ty.count.is_none() {
            let wide = |value| {
                t.pure(
                    x.ty.of(Ty::int(2 * bits)),
                    format!(
                        "{} {value} to {}",
                        if signed { "sext" } else { "zext" },
                        x.ty.of(Ty::int(2 * bits))
                    ),
                )
            };
            return t.resize(
                t.binary("lshr", t.mul(wide(x), wide(y)), i64::from(bits)),
                x.ty.scalar(),
                false,
            );
        }
        let (low, high) = (|value| t.and(value, 0xffff_ffff), |value| t.binary("lshr", value, 32));
        let middle = t.add(t.mul(high(x), low(y)), high(t.mul(low(x), low(y))));
        let carry = high(t.add(t.mul(low(x), high(y)), low(middle)));
        let unsigned = t.add(t.add(t.mul(high(x), high(y)), high(middle)), carry);
        let excess = |negative, other| t.and(t.binary("ashr", negative, 63), other);
        if signed { t.binary("sub", unsigned, t.add(excess(x, y), excess(y, x))) } else { unsigned }
    }

    fn intrinsic(&self, intrinsic: Intrinsic, ty: Ty, args: &[Operand]) -> Operand {
        let t = &self.t;
        match intrinsic {
            Intrinsic::HalfToFloat => t.cast("fpext", t.cast("bitcast", args[0], ty.of(HALF)), ty),
            Intrinsic::ToNarrow(Narrow::Half) => {
                t.cast("bitcast", t.cast("fptrunc", args[0], ty.of(HALF)), ty)
            }
            Intrinsic::BitReverse => t.intrinsic(ty, "bitreverse", args),
            Intrinsic::FunnelLeft => t.intrinsic(ty, "fshl", args),
            Intrinsic::FunnelRight => t.intrinsic(ty, "fshr", args),
            _ => unreachable!("the passes leave no {intrinsic:?}"),
        }
    }
}

fn predicate(compare: Compare) -> &'static str {
    match compare {
        Compare::Eq => "icmp eq",
        Compare::Ne => "icmp ne",
        Compare::ULt => "icmp ult",
        Compare::ULe => "icmp ule",
        Compare::SLt => "icmp slt",
        Compare::SLe => "icmp sle",
        Compare::FloatEq => "fcmp oeq",
        Compare::FloatNe => "fcmp une",
        Compare::FloatLt => "fcmp olt",
        Compare::FloatLe => "fcmp ole",
    }
}
