//! A floating-point number taken apart into integers, and put together again with correct rounding.

use crate::ir::{Builder, Library, Type, Value};

/// The bit at which a normal [`Parts::significand`] has its leading one.
pub const LEAD: i64 = 62;

/// Every format's exponent is held with the bias of a `double`.
pub const BIAS: i64 = 1023;

/// The exponent that zero is given. It stays below all others when another is added to it.
const ZERO_EXPONENT: i64 = -8192;

/// A binary format of IEEE 754. Its numbers are handled as their bits, zero-extended to `I64`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub fraction_bits: i64,
    exponent_bits: i64,
}

pub const SINGLE: Format = Format { fraction_bits: 23, exponent_bits: 8 };
pub const DOUBLE: Format = Format { fraction_bits: 52, exponent_bits: 11 };

impl Format {
    pub fn sign(self) -> i64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    pub fn infinity(self) -> i64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    pub fn nan(self) -> Value {
        Value::i64(self.infinity() | 1 << (self.fraction_bits - 1))
    }

    /// What its exponent field lacks of [`BIAS`].
    fn rebias(self) -> i64 {
        BIAS - ((1 << (self.exponent_bits - 1)) - 1)
    }
}

/// The bits of a number.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub b: &'a Builder,
    pub format: Format,
    pub bits: Value,
}

impl Number<'_> {
    /// The sign bit, in its place.
    pub fn sign(self) -> Value {
        self.b.and(self.bits, self.format.sign())
    }

    pub fn is_negative(self) -> Value {
        self.b.ne(self.sign(), 0)
    }

    pub fn magnitude(self) -> Value {
        self.b.and(self.bits, !self.format.sign())
    }

    pub fn is_zero(self) -> Value {
        self.b.eq(self.magnitude(), 0)
    }

    pub fn is_finite(self) -> Value {
        self.b.ult(self.magnitude(), self.format.infinity())
    }

    pub fn is_nan(self) -> Value {
        self.b.ult(Value::i64(self.format.infinity()), self.magnitude())
    }

    /// The exponent field, as `I32`.
    pub fn exponent_field(self) -> Value {
        self.b.cast(self.b.lshr(self.magnitude(), self.format.fraction_bits), Type::I32)
    }

    /// The parts of a finite number. Those of a subnormal one, or zero, are not normal.
    pub fn raw_parts(self) -> Parts {
        let (b, digits, field) = (self.b, self.format.fraction_bits, self.exponent_field());
        let (fraction, is_subnormal) = (b.and(self.bits, (1 << digits) - 1), b.eq(field, 0));
        Parts {
            exponent: b.add(b.select(is_subnormal, Value::i32(1), field), self.format.rebias()),
            significand: b.shl(b.select(is_subnormal, fraction, b.or(fraction, 1 << digits)), LEAD - digits),
        }
    }

    /// The normal parts of a finite number.
    pub fn parts(self) -> Parts {
        self.raw_parts().normal(self.b)
    }
}

/// The magnitude `significand * 2^(exponent - BIAS - LEAD)`.
#[derive(Clone, Copy)]
pub struct Parts {
    /// An `I32`.
    pub exponent: Value,
    /// An `I64` below 2^63. Its lowest bit is sticky: it is set if any bit below it would be.
    pub significand: Value,
}

impl Parts {
    /// The same magnitude with its leading one at [`LEAD`].
    pub fn normal(self, b: &Builder) -> Self {
        let shift = b.sub(b.library(Library::clz, &[self.significand]), 63 - LEAD);
        let exponent = b.sub(self.exponent, b.cast(shift, Type::I32));
        Self {
            exponent: b.select(b.ne(self.significand, 0), exponent, ZERO_EXPONENT),
            significand: b.shl(self.significand, shift),
        }
    }

    /// The bits of the nearest magnitude in `format`, or of the even one of two.
    pub fn round(self, b: &Builder, format: Format) -> Value {
        let Self { exponent, significand } = self.normal(b);
        // The leading one, or a carry out of the fraction, adds to the exponent field.
        let field = b.sub(exponent, format.rebias() + 1);
        let is_subnormal = b.slt(field, 0);
        let significand = shift_right_sticky(b, significand, b.select(is_subnormal, b.neg(field), 0));
        let dropped = LEAD - format.fraction_bits;
        let nearly_half = b.add(b.and(b.lshr(significand, dropped), 1), (1 << (dropped - 1)) - 1);
        let digits = b.lshr(b.add(significand, nearly_half), dropped);
        let high =
            b.shl(b.cast(b.select(is_subnormal, Value::i32(0), field), Type::I64), format.fraction_bits);
        let fits = b.slt(field, (1 << format.exponent_bits) - 2);
        b.select(fits, b.add(high, digits), format.infinity())
    }
}

/// 1 if any bit of `value` is set, and otherwise 0.
pub fn sticky(b: &Builder, value: Value) -> Value {
    b.cast(b.ne(value, 0), Type::I64)
}

/// Shifts a value below 2^63 by any `I32` count that is not negative.
pub fn shift_right_sticky(b: &Builder, value: Value, count: Value) -> Value {
    let count = b.cast(b.select(b.slt(count, 63), count, 63), Type::I64);
    let kept = b.lshr(value, count);
    b.or(kept, sticky(b, b.xor(b.shl(kept, count), value)))
}
