//! Floats of either width as Rust expressions, and sums of two floats for twice the digits.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::Native;
use crate::ir::{Builder, Compare, Convert, Library, Operand, Type, Value};

/// Coefficients for `float` and for `double`, lowest power first.
pub struct Polynomial {
    pub single: &'static [f64],
    pub double: &'static [f64],
}

/// A float value, with all that is needed to compute on it. No operation is fused unless it says so.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub b: &'a Builder,
    pub native: &'a Native<'a>,
    pub value: Value,
}

impl Operand for Real<'_> {
    fn of_type(self, _: Type) -> Value {
        self.value
    }
}

macro_rules! operators {
    ($($trait:ident $name:ident $method:ident),*) => {$(
        impl<T: Operand> $trait<T> for Real<'_> {
            type Output = Self;
            fn $name(self, other: T) -> Self {
                self.with(self.b.$method(self.value, other))
            }
        }
        impl<'a> $trait<Real<'a>> for f64 {
            type Output = Real<'a>;
            fn $name(self, other: Real<'a>) -> Real<'a> {
                other.with(self).$name(other)
            }
        }
    )*};
}
operators!(Add add fadd, Sub sub fsub, Mul mul fmul, Div div fdiv);

impl Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.with(self.b.fneg(self.value))
    }
}

impl<'a> Real<'a> {
    pub fn ty(self) -> Type {
        self.b.type_of(self.value)
    }

    pub fn is_single(self) -> bool {
        self.ty() == Type::F32
    }

    /// The first for `float`, the second for `double`.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        if self.is_single() { single } else { double }
    }

    /// The bits of the significand, with the hidden one.
    pub fn digits(self) -> i64 {
        self.by_width(24, 53)
    }

    pub fn max_exponent(self) -> i64 {
        self.by_width(127, 1023)
    }

    /// Another value, or a literal of this one's type.
    pub fn with(self, value: impl Operand) -> Self {
        Self { value: value.of_type(self.ty()), ..self }
    }

    /// A constant that is given as a sum of two doubles.
    pub fn constant(self, [high, low]: [f64; 2]) -> Pair<'a> {
        let rounded = self.by_width(f64::from(high as f32), high);
        Pair { high: self.with(rounded), low: self.with(high - rounded + low) }
    }

    pub fn convert(self, ty: Type) -> Self {
        self.with(self.b.convert(Convert::Float, self.value, ty))
    }

    /// A signed integer as a float of this one's type.
    pub fn with_int(self, integer: Value) -> Self {
        self.with(self.b.convert(Convert::IntToFloat { signed: true }, integer, self.ty()))
    }

    pub fn bits(self) -> Value {
        self.b.cast(self.value, Type::int(self.ty().bits()))
    }

    pub fn with_bits(self, bits: Value) -> Self {
        self.with(self.b.cast(bits, self.ty()))
    }

    pub fn has(self, function: Library) -> bool {
        (self.native.has)(function, self.ty())
    }

    /// The target's own function of this and `others`, or else ours.
    pub fn call(self, function: Library, others: &[Value]) -> Self {
        let args = [&[self.value], others].concat();
        let ours = super::replacement(self.b, self.native, function, &args);
        self.with(ours.unwrap_or_else(|| self.b.library(function, &args)))
    }

    pub fn fma(self, factor: impl Operand, addend: impl Operand) -> Self {
        self.call(Library::fma, &[self.with(factor).value, self.with(addend).value])
    }

    pub fn abs(self) -> Self {
        self.call(Library::fabs, &[])
    }

    pub fn sqrt(self) -> Self {
        self.call(Library::sqrt, &[])
    }

    pub fn trunc(self) -> Self {
        self.call(Library::trunc, &[])
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.call(Library::copysign, &[sign.value])
    }

    pub fn lt(self, other: impl Operand) -> Value {
        self.b.flt(self.value, other)
    }

    pub fn le(self, other: impl Operand) -> Value {
        self.b.compare(Compare::FloatLe, self.value, other)
    }

    pub fn gt(self, other: impl Operand) -> Value {
        self.with(other).lt(self)
    }

    pub fn equals(self, other: impl Operand) -> Value {
        self.b.feq(self.value, other)
    }

    pub fn is_nan(self) -> Value {
        self.b.fne(self.value, self)
    }

    pub fn sign_bit(self) -> Value {
        self.b.slt(self.bits(), 0)
    }

    /// This value, except where `condition` holds.
    pub fn unless(self, condition: Value, instead: impl Operand) -> Self {
        self.with(self.b.select(condition, self.with(instead).value, self))
    }

    /// As [`Self::unless`], but behind a branch.
    pub fn unless_rarely(self, condition: Value, instead: impl FnOnce() -> Self) -> Self {
        let result = self.b.variable(self.value);
        self.b.when(condition, || self.b.set(result, instead()));
        self.with(result)
    }

    pub fn negated_if(self, condition: Value) -> Self {
        self.unless(condition, -self)
    }

    /// A NaN stays one.
    pub fn at_most(self, limit: f64) -> Self {
        self.unless(self.gt(limit), limit)
    }

    pub fn at_least(self, limit: f64) -> Self {
        self.unless(self.lt(limit), limit)
    }

    pub fn polynomial(self, polynomial: &Polynomial) -> Self {
        let terms = self.by_width(polynomial.single, polynomial.double).iter().rev();
        terms.map(|&term| self.with(term)).reduce(|sum, term| sum.fma(self, term)).unwrap_or(self.with(0))
    }

    /// The whole number nearest to this times `factor`, as a float and as an `I32`. It must be below 2^22 for
    /// `float`. For `double` it must be below 2^51, and the integer has its low bits.
    pub fn nearest_whole(self, factor: f64) -> (Self, Value) {
        // Adding this leaves the whole number in the low bits.
        let shift = self.with(1.5 * power_of_two(self.digits() - 1));
        let shifted = self.fma(factor, shift);
        (shifted - shift, self.b.cast(self.b.sub(shifted.bits(), shift.bits()), Type::I32))
    }

    /// 2 to an `I32` power within the normal range, in this value's type.
    pub fn two_to(self, power: Value) -> Self {
        let biased = self.b.cast(self.b.add(power, self.max_exponent()), Type::int(self.ty().bits()));
        self.with_bits(self.b.shl(biased, self.digits() - 1))
    }

    /// This value, which is near 1, times 2 to a power within twice the normal range.
    pub fn scaled(self, power: Value) -> Self {
        if self.has(Library::ldexp) {
            return self.call(Library::ldexp, &[power]);
        }
        let half = self.b.ashr(power, 1);
        self * self.two_to(half) * self.two_to(self.b.sub(power, half))
    }

    /// A positive finite value as a significand from `lowest` to twice that, and an `I32` exponent.
    pub fn split(self, lowest: f64) -> (Self, Value) {
        let (b, places) = (self.b, self.digits() - 1);
        let subnormal = self.lt(power_of_two(1 - self.max_exponent()));
        let bits = self.unless(subnormal, self * power_of_two(self.digits())).bits();
        let exponent = b.ashr(b.sub(bits, self.with(lowest).bits()), places);
        let significand = self.with_bits(b.sub(bits, b.shl(exponent, places)));
        (significand, b.sub(b.cast(exponent, Type::I32), b.select(subnormal, Value::i32(self.digits()), 0)))
    }

    /// The exact sum.
    pub fn plus(self, other: impl Operand) -> Pair<'a> {
        let other = self.with(other);
        let high = self + other;
        let from_other = high - self;
        Pair { high, low: (self - (high - from_other)) + (other - from_other) }
    }

    /// The exact sum with a value that is no larger.
    pub fn plus_smaller(self, other: Self) -> Pair<'a> {
        let high = self + other;
        Pair { high, low: (self - high) + other }
    }

    /// The exact product.
    pub fn times(self, other: Self) -> Pair<'a> {
        let high = self * other;
        Pair { high, low: self.fma(other, -high) }
    }

    pub fn pair(self) -> Pair<'a> {
        Pair { high: self, low: self.with(0) }
    }
}

pub fn power_of_two(power: i64) -> f64 {
    2_f64.powi(power as i32)
}

/// The unevaluated sum of a float and a much smaller one.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Real<'a>,
    pub low: Real<'a>,
}

impl<'a> Pair<'a> {
    pub fn rounded(self) -> Real<'a> {
        self.high + self.low
    }

    /// The same sum, with the low part below the high part's last digit.
    pub fn normalized(self) -> Self {
        self.high.plus_smaller(self.low)
    }

    pub fn unless(self, condition: Value, instead: Self) -> Self {
        Self { high: self.high.unless(condition, instead.high), low: self.low.unless(condition, instead.low) }
    }

    /// Multiplies by a power of two.
    pub fn scaled(self, factor: impl Operand + Copy) -> Self {
        Self { high: self.high * factor, low: self.low * factor }
    }

    /// Adds to the low part alone.
    pub fn nudged(self, amount: Real<'a>) -> Self {
        Self { low: self.low + amount, ..self }
    }

    pub fn plus(self, other: impl Operand) -> Self {
        self.high.plus(other).nudged(self.low)
    }

    pub fn times(self, other: Real<'a>) -> Self {
        let product = self.high.times(other);
        Self { low: self.low.fma(other, product.low), ..product }
    }

    pub fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        Self { high, low: ((-high).fma(high, self.high) + self.low) / (high + high) }
    }
}

impl Add for Pair<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.plus(other.high).nudged(other.low)
    }
}

impl Sub for Pair<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + Self { high: -other.high, low: -other.low }
    }
}

impl Mul for Pair<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let product = self.times(other.high);
        Self { low: self.high.fma(other.low, product.low), ..product }
    }
}

impl Div for Pair<'_> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let inverse = 1.0 / other.high;
        let high = self.high * inverse;
        let rest = (-high).fma(other.low, (-high).fma(other.high, self.high) + self.low);
        Self { high, low: rest * inverse }
    }
}
