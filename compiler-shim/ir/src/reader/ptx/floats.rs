//! Float arithmetic of every width.

use rosehip_ptx::{Kind, Type as Ptx};

use super::super::arithmetic::Component;
use super::super::types::Scalar;
use super::Lowering;
use super::operands::{pack, register_type, unpack};
use crate::ir::{
    Arithmetic, Intrinsic, Library, Narrow, Op, Operand, Rounding, Type, Value, Values, low_bits,
};

/// The kind of a type's elements.
pub fn scalar(ty: Ptx) -> Scalar {
    match (ty.kind, ty.bits) {
        (Kind::BFloat, _) => Scalar::Narrow(Narrow::BFloat),
        (Kind::Float, 16) => Scalar::Narrow(Narrow::Half),
        (Kind::Float | Kind::TensorFloat, 32) => Scalar::F32,
        (Kind::Float, _) => Scalar::F64,
        (_, bits) => Scalar::Int(bits),
    }
}

/// The bits of some numbers of a float type. `magnitude` masks all but the sign.
pub struct Format {
    pub least_normal: i64,
    pub one: i64,
    pub infinity: i64,
    pub magnitude: i64,
}

impl Format {
    pub fn of(ty: Ptx) -> Self {
        let fraction_bits = match scalar(ty) {
            Scalar::Narrow(Narrow::BFloat) => 7,
            Scalar::Narrow(Narrow::Half) => 10,
            Scalar::F32 => 23,
            _ => 52,
        };
        let (least_normal, magnitude) = (1 << fraction_bits, low_bits(ty.bits - 1) as i64);
        let infinity = magnitude & -least_normal;
        Self { least_normal, one: infinity >> 1 & infinity, infinity, magnitude }
    }
}

impl Lowering<'_> {
    pub(super) fn float(&self) -> Option<Value> {
        let (b, inst, ty) = (self.b, self.inst, *self.inst.types.first().filter(|ty| ty.is_float())?);
        let arithmetic = match inst.name() {
            "add" => Some(Arithmetic::Add),
            "sub" => Some(Arithmetic::Sub),
            "mul" => Some(Arithmetic::Mul),
            "fma" | "mad" => Some(Arithmetic::Fma),
            "div" | "rcp" => Some(Arithmetic::Div),
            "sqrt" => Some(Arithmetic::Sqrt),
            "abs" | "neg" | "min" | "max" | "copysign" | "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => {
                None
            }
            "testp" => return Some(self.test(self.source(1, ty))),
            _ => return None,
        };
        let mut args: Values = (1..inst.operands.len()).map(|index| self.flushed(index, ty)).collect();
        if inst.name() == "rcp" {
            args.insert(0, 1.0.of_type(register_type(ty)));
        }
        let result = match arithmetic.filter(|_| !inst.has("approx")) {
            Some(op) => {
                let intrinsic = match scalar(ty) {
                    Scalar::Narrow(format) => Intrinsic::Narrow(op, format),
                    _ => Intrinsic::Rounded(op, self.rounding()),
                };
                b.emit(Op::Intrinsic(intrinsic), register_type(ty), &args)
            }
            None => self.each_element(ty, &args, |elements| self.function(elements)),
        };
        Some(self.each_element(ty, &[result], |elements| self.finish(elements[0], ty)))
    }

    pub(super) fn rounding(&self) -> Rounding {
        let directions = [("rz", Rounding::Zero), ("rp", Rounding::Up), ("rm", Rounding::Down)];
        self.inst.choose(directions).unwrap_or(Rounding::Nearest)
    }

    /// Applies `operation` to the values, or to each half of them if they are pairs.
    fn each_element(&self, ty: Ptx, values: &[Value], operation: impl Fn(&[Value]) -> Value) -> Value {
        if !ty.is_pair {
            return operation(values);
        }
        let half =
            |index: usize| -> Values { values.iter().map(|&pair| unpack(self.b, pair, 2)[index]).collect() };
        pack(self.b, &[operation(&half(0)), operation(&half(1))], Type::I32)
    }

    /// One element as an `F32` or an `F64`.
    pub(super) fn widen(&self, value: Value, ty: Ptx) -> Value {
        self.reader.float(Component { value, scalar: scalar(ty) }, scalar(ty))
    }

    /// A source, with zero for a subnormal number if the opcode says `ftz`.
    pub(super) fn flushed(&self, index: usize, ty: Ptx) -> Value {
        self.each_element(ty, &[self.source(index, ty)], |elements| self.flush(elements[0], ty))
    }

    fn flush(&self, value: Value, ty: Ptx) -> Value {
        // In a conversion it concerns only an `f32` that does not become a half.
        let is_exempt =
            self.inst.name() == "cvt" && (ty.bits != 32 || self.ty() == Ptx::new(Kind::Float, 16));
        if !self.inst.has("ftz") || is_exempt {
            return value;
        }
        let (b, format) = (self.b, Format::of(ty));
        let bits = b.cast(value, Type::int(ty.bits));
        let flushed = b.select(b.eq(b.and(bits, format.infinity), 0), b.and(bits, !format.magnitude), bits);
        b.cast(flushed, b.type_of(value))
    }

    /// Does to one element of a result what `ftz`, `sat`, `satfinite` and `relu` ask.
    pub(super) fn finish(&self, value: Value, ty: Ptx) -> Value {
        let (b, inst, format, value) = (self.b, self.inst, Format::of(ty), self.flush(value, ty));
        if !["sat", "satfinite", "relu"].iter().any(|modifier| inst.has(modifier)) {
            return value;
        }
        let mut bits = b.cast(value, Type::int(ty.bits));
        let (magnitude, constant) =
            (b.and(bits, format.magnitude), |bits: i64| bits.of_type(Type::int(ty.bits)));
        if inst.has("satfinite") {
            bits = b.select(b.eq(magnitude, format.infinity), b.sub(bits, 1), bits);
        }
        if inst.has("relu") {
            let positive = b.select(b.slt(bits, 0), constant(0), bits);
            bits = b.select(b.ule(magnitude, format.infinity), positive, format.magnitude);
        }
        if inst.has("sat") {
            // Negative numbers and NaNs lie above infinity, as unsigned integers.
            let bounded = b.select(b.ult(bits, format.one), bits, format.one);
            bits = b.select(b.ule(bits, format.infinity), bounded, 0);
        }
        b.cast(bits, b.type_of(value))
    }

    /// An instruction that has no rounding direction, on one element of each source.
    fn function(&self, args: &[Value]) -> Value {
        let (b, inst, ty) = (self.b, self.inst, self.ty());
        let (held, magnitude) = (b.type_of(args[0]), Format::of(ty).magnitude);
        let floats: Values = args.iter().map(|&arg| self.widen(arg, ty)).collect();
        let is_quick = ty.bits != 64;
        let function = match inst.name() {
            "abs" if held.is_float() => Library::fabs,
            "abs" => return b.and(args[0], magnitude),
            "neg" if held.is_float() => return b.fneg(args[0]),
            "neg" => return b.xor(args[0], !magnitude),
            "copysign" => return b.library(Library::copysign, &[args[1], args[0]]),
            "min" | "max" => return self.extreme(args, &floats),
            "div" | "rcp" if is_quick => Library::native_divide,
            "div" | "rcp" => return b.fdiv(args[0], args[1]),
            "sqrt" => Library::native_sqrt,
            "rsqrt" if is_quick => Library::native_rsqrt,
            "rsqrt" => Library::rsqrt,
            "sin" => Library::native_sin,
            "cos" => Library::native_cos,
            "lg2" => Library::native_log2,
            "ex2" => Library::native_exp2,
            _ => Library::tanh,
        };
        self.reader.round_to(b.library(function, &floats), scalar(ty))
    }

    /// The lesser or greater number, with -0 below +0. A NaN loses, unless the opcode says `NaN`.
    fn extreme(&self, args: &[Value], floats: &[Value]) -> Value {
        let (b, ty, [x, y]) = (self.b, self.ty(), [floats[0], floats[1]]);
        let (is_min, bits) =
            (self.inst.name() == "min", |index: usize| b.cast(args[index], Type::int(ty.bits)));
        let (x_wins, tie) = if is_min {
            (b.flt(x, y), b.or(bits(0), bits(1)))
        } else {
            (b.flt(y, x), b.and(bits(0), bits(1)))
        };
        let (x_is_nan, y_is_nan) = (b.fne(x, x), b.fne(y, y));
        let number = b.select(b.feq(x, y), tie, b.select(b.or(x_wins, y_is_nan), bits(0), bits(1)));
        let is_nan = if self.inst.has("NaN") { b.or(x_is_nan, y_is_nan) } else { b.and(x_is_nan, y_is_nan) };
        b.cast(b.select(b.not(is_nan), number, Format::of(ty).magnitude), b.type_of(args[0]))
    }

    fn test(&self, value: Value) -> Value {
        let (b, format) = (self.b, Format::of(self.ty()));
        let magnitude = b.and(b.cast(value, Type::int(self.ty().bits)), format.magnitude);
        let is_finite = b.ult(magnitude, format.infinity);
        let is_subnormal = b.ult(b.sub(magnitude, 1), format.least_normal - 1);
        let tests = [
            ("infinite", b.eq(magnitude, format.infinity)),
            ("number", b.ule(magnitude, format.infinity)),
            ("notanumber", b.not(b.ule(magnitude, format.infinity))),
            // PTX counts zero as normal.
            ("normal", b.and(is_finite, b.not(is_subnormal))),
            ("subnormal", is_subnormal),
        ];
        self.inst.choose(tests).unwrap_or(is_finite)
    }
}
