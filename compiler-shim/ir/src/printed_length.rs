//! What `printf` returns in HIP: the number of characters that the host will print. Only a kernel that uses the
//! result has this function.

use crate::ir::{
    Allocation, Builder, Compare, Function, IntOp, Op, POINTER, Reg, Terminator, Type, Value, Values,
};
use crate::log::MAX_FIELD;

/// No `f64` has more significant decimal digits.
const MOST_DIGITS: u64 = 767;

/// `printed_length(format, arguments, count)`. What is no conversion, or has no argument, is printed as it stands.
pub fn function() -> Function {
    let builder = Builder::start();
    let b = &builder;
    let [format, arguments, count] = [POINTER, POINTER, Type::I64].map(|ty| Value::from(b.parameter(ty)));
    let parser = Parser { b, cursor: b.variable(format), arguments, count, taken: b.variable(int(0)) };
    let total = b.variable(int(0));
    while_(
        b,
        || b.ne(parser.peek(), 0),
        || {
            let (is_percent, length) = (parser.is_at(b"%"), b.variable(int(1)));
            parser.advance(Value::TRUE);
            b.when(is_percent, || b.when(b.not(parser.skip(b"%")), || parser.conversion(length)));
            b.set(total, b.add(total, length));
        },
    );
    b.terminate(Terminator::Return(Values::from_iter([b.cast(total, Type::I32)])));
    builder.finish()
}

fn int(value: i64) -> Value {
    Value::i64(value)
}

fn while_(b: &Builder, condition: impl Fn() -> Value, body: impl FnOnce()) {
    b.when(condition(), || {
        b.do_while(|| {
            body();
            condition()
        });
    });
}

fn one_if(b: &Builder, condition: Value) -> Value {
    b.select(condition, int(1), 0)
}

fn at_least(b: &Builder, value: impl Into<Value>, least: Value) -> Value {
    b.max(Compare::SLt, value.into(), least)
}

fn magnitude(b: &Builder, value: Value) -> Value {
    b.select(b.slt(value, 0), b.neg(value), value)
}

/// Zero has none.
fn digit_count(b: &Builder, number: Value, base: Value) -> Value {
    let (rest, count) = (b.variable(number), b.variable(int(0)));
    while_(
        b,
        || b.ne(rest, 0),
        || {
            b.set(rest, b.binary(Op::Int(IntOp::UDiv), rest.into(), base));
            b.set(count, b.add(count, 1));
        },
    );
    count.into()
}

struct Parser<'a> {
    b: &'a Builder,
    cursor: Reg,
    /// They are followed by a spare one.
    arguments: Value,
    count: Value,
    taken: Reg,
}

impl Parser<'_> {
    fn peek(&self) -> Value {
        self.b.cast(self.b.load(Type::I8, self.cursor.into()), Type::I64)
    }

    fn is_at(&self, set: &[u8]) -> Value {
        let (b, byte) = (self.b, self.peek());
        set.iter().fold(Value::FALSE, |any, &member| b.or(any, b.eq(byte, i64::from(member))))
    }

    fn advance(&self, condition: Value) {
        self.b.set(self.cursor, self.b.offset(self.cursor, one_if(self.b, condition)));
    }

    fn skip(&self, set: &[u8]) -> Value {
        let found = self.is_at(set);
        self.advance(found);
        found
    }

    /// Runs `visit` at each of the next bytes that are in `set`.
    fn take(&self, set: &[u8], visit: impl FnOnce()) {
        while_(
            self.b,
            || self.is_at(set),
            || {
                visit();
                self.advance(Value::TRUE);
            },
        );
    }

    fn argument(&self) -> Value {
        let b = self.b;
        let argument = b.load(Type::I64, b.element(self.arguments, Type::I64, self.taken));
        b.set(self.taken, b.add(self.taken, one_if(b, b.ult(self.taken, self.count))));
        argument
    }

    fn number(&self) -> Value {
        let (b, number, is_star) = (self.b, self.b.variable(int(0)), self.skip(b"*"));
        let cut = |value| b.min(Compare::SLt, at_least(b, value, int(-MAX_FIELD)), int(MAX_FIELD));
        b.when(is_star, || b.set(number, cut(b.ashr(b.shl(self.argument(), 32), 32))));
        b.when(b.not(is_star), || {
            self.take(b"0123456789", || b.set(number, cut(b.add(b.mul(number, 10), b.and(self.peek(), 15)))));
        });
        number.into()
    }

    /// Reads what follows a `%`, and sets `length` if it is a conversion.
    fn conversion(&self, length: Reg) {
        let (b, start) = (self.b, self.b.variable(self.cursor));
        let (signed, alternate) = (b.variable(Value::FALSE), b.variable(Value::FALSE));
        self.take(b"-+ #0'", || {
            b.set(signed, b.or(signed, self.is_at(b"+ ")));
            b.set(alternate, b.or(alternate, self.is_at(b"#")));
        });
        let (width, precision, bits) =
            (magnitude(b, self.number()), b.variable(int(-1)), b.variable(int(32)));
        b.when(self.skip(b"."), || b.set(precision, self.number()));
        self.take(b"hlLqjzt", || {
            b.set(bits, b.select(self.is_at(b"h"), at_least(b, b.lshr(bits, 1), int(8)), 64))
        });

        let converts = b.and(self.is_at(b"diouxXaAeEfFgGcpsn"), b.ult(self.taken, self.count));
        b.when(converts, || {
            let (signed, alternate, precision) = (signed.into(), alternate.into(), precision.into());
            let field = Field { b, parser: self, argument: self.argument(), signed, alternate, precision };
            b.when(self.is_at(b"diouxX"), || b.set(length, field.integer(b.sub(int(64), bits))));
            b.when(self.is_at(b"aAeEfFgG"), || b.set(length, field.float()));
            b.when(self.is_at(b"p"), || b.set(length, field.pointer()));
            b.when(self.is_at(b"s"), || b.set(length, field.string()));
            b.set(length, b.select(self.is_at(b"n"), int(0), at_least(b, length, width)));
        });
        b.set(self.cursor, b.select(converts, b.offset(self.cursor, 1), start));
    }
}

/// One conversion. The parser is at its letter.
struct Field<'a> {
    b: &'a Builder,
    parser: &'a Parser<'a>,
    argument: Value,
    /// It has the flag `+` or the space.
    signed: Value,
    /// It has the flag `#`.
    alternate: Value,
    /// Negative if there is none.
    precision: Value,
}

impl Field<'_> {
    fn precision_or(&self, default: Value) -> Value {
        self.b.select(self.b.slt(self.precision, 0), default, self.precision)
    }

    fn integer(&self, unused_bits: Value) -> Value {
        let (b, is) = (self.b, |letters: &[u8]| self.parser.is_at(letters));
        let raised = b.shl(self.argument, unused_bits);
        let number =
            b.select(is(b"di"), magnitude(b, b.ashr(raised, unused_bits)), b.lshr(raised, unused_bits));
        let needed = digit_count(b, number, b.select(is(b"o"), int(8), b.select(is(b"xX"), int(16), 10)));
        let leading_zero = one_if(b, b.and(self.alternate, is(b"o")));
        let digits = at_least(b, b.add(needed, leading_zero), self.precision_or(int(1)));
        let sign = one_if(b, b.and(is(b"di"), b.or(self.signed, b.slt(raised, 0))));
        let prefix = b.select(b.and(b.and(self.alternate, is(b"xX")), b.ne(number, 0)), int(2), 0);
        b.add(digits, b.add(sign, prefix))
    }

    fn pointer(&self) -> Value {
        let b = self.b;
        let digits = at_least(b, digit_count(b, self.argument, int(16)), self.precision);
        let length = b.add(digits, b.add(one_if(b, self.signed), 2));
        b.select(b.eq(self.argument, 0), int("(nil)".len() as i64), length)
    }

    fn string(&self) -> Value {
        let (b, length) = (self.b, self.b.variable(int(0)));
        let limit = b.variable(b.select(b.eq(self.argument, 0), int(0), self.precision));
        while_(
            b,
            || b.ult(length, limit),
            || {
                let ends = b.eq(b.load(Type::I8, b.offset(b.cast(self.argument, POINTER), length)), 0);
                b.set_if(ends, limit, 0);
                b.set(length, b.add(length, one_if(b, b.not(ends))));
            },
        );
        length.into()
    }

    fn float(&self) -> Value {
        let b = self.b;
        let (exponent, fraction) =
            (b.and(b.lshr(self.argument, 52), 0x7ff), b.and(self.argument, (1 << 52) - 1));
        let (is_finite, is_hexadecimal) = (b.ne(exponent, 0x7ff), self.parser.is_at(b"aA"));
        let mantissa = b.select(b.eq(exponent, 0), fraction, b.or(fraction, 1 << 52));
        let power = b.select(b.eq(mantissa, 0), int(0), b.sub(at_least(b, exponent, int(1)), 1023));
        let length = b.variable(int("inf".len() as i64));
        b.when(b.and(is_finite, is_hexadecimal), || {
            let exact = b.sub(int(13), b.lshr(b.trailing_zeros(b.or(fraction, 1 << 52)), 2));
            let power_digits = at_least(b, digit_count(b, magnitude(b, power), int(10)), int(1));
            b.set(
                length,
                b.add(b.add(self.point(self.precision_or(exact)), power_digits), "0x1p+".len() as i64),
            );
        });
        b.when(b.and(is_finite, b.not(is_hexadecimal)), || {
            b.set(length, self.decimal(&Decimal::new(b, mantissa, b.sub(power, 52))));
        });
        b.add(length, one_if(b, b.or(self.signed, b.slt(self.argument, 0))))
    }

    /// The point and the digits after it.
    fn point(&self, digits: Value) -> Value {
        self.b.add(digits, one_if(self.b, self.b.or(self.alternate, self.b.ne(digits, 0))))
    }

    fn decimal(&self, number: &Decimal) -> Value {
        let (b, precision) = (self.b, self.precision_or(int(6)));
        let (is_fixed, is_general) = (self.parser.is_at(b"fF"), self.parser.is_at(b"gG"));
        let before_point = b.select(is_fixed, b.add(number.exponent, 1), 1);
        let kept = b.select(is_general, at_least(b, precision, int(1)), b.add(before_point, precision));
        let (exponent, significant) = number.rounded(kept);
        let in_range = b.and(b.slt(int(-5), exponent), b.slt(exponent, kept));
        let is_fixed = b.or(is_fixed, b.and(is_general, in_range));
        let after_first = b.sub(b.select(self.alternate, kept, significant), 1);
        let shown = at_least(b, b.sub(after_first, b.select(is_fixed, exponent, 0)), int(0));
        let scientific = b.add(one_if(b, b.slt(int(99), magnitude(b, exponent))), "1e+00".len() as i64);
        let rest = b.select(is_fixed, b.add(at_least(b, exponent, int(0)), 1), scientific);
        b.add(self.point(b.select(is_general, shown, precision)), rest)
    }
}

/// The exact decimal digits of a number, lowest first.
struct Decimal<'a> {
    b: &'a Builder,
    digits: Value,
    count: Value,
    /// The highest digit's power of ten.
    exponent: Value,
}

impl<'a> Decimal<'a> {
    /// Of `mantissa` times two to the `power`. Halving is multiplying by five and moving the point.
    fn new(b: &'a Builder, mantissa: Value, power: Value) -> Self {
        let (digits, count) = (b.private(Allocation { size: MOST_DIGITS, align: 1 }), b.variable(int(0)));
        let (carry, factor) = (b.variable(mantissa), b.select(b.slt(power, 0), int(5), 2));
        let put = |index: Value| {
            b.store(
                b.offset(digits, index),
                b.cast(b.binary(Op::Int(IntOp::URem), carry.into(), 10), Type::I8),
            );
            b.set(carry, b.binary(Op::Int(IntOp::UDiv), carry.into(), 10));
        };
        // The first round only writes out the mantissa.
        b.repeat(b.add(magnitude(b, power), 1), |_| {
            b.repeat(count.into(), |index| {
                let digit = b.cast(b.load(Type::I8, b.offset(digits, index)), Type::I64);
                b.set(carry, b.add(carry, b.mul(digit, factor)));
                put(index);
            });
            while_(
                b,
                || b.ne(carry, 0),
                || {
                    put(count.into());
                    b.set(count, b.add(count, 1));
                },
            );
        });
        let exponent = b.add(b.sub(count, 1), b.min(Compare::SLt, power, int(0)));
        Self { b, digits, count: count.into(), exponent: b.select(b.eq(count, 0), int(0), exponent) }
    }

    /// The first place from `start` on whose digit is not `digit`, or else the end.
    fn skip(&self, start: Value, digit: Value) -> Value {
        let (b, place) = (self.b, self.b.variable(start));
        let goes_on = || b.and(b.slt(place, self.count), b.eq(self.digit(place.into()), digit));
        while_(b, goes_on, || b.set(place, b.add(place, 1)));
        place.into()
    }

    fn digit(&self, place: Value) -> Value {
        let (b, digit) = (self.b, self.b.variable(int(0)));
        let read = || b.set(digit, b.cast(b.load(Type::I8, b.offset(self.digits, place)), Type::I64));
        b.when(b.ult(place, self.count), read);
        digit.into()
    }

    /// The exponent, and the number of digits without trailing zeros, once it is rounded to even at `kept` digits.
    fn rounded(&self, kept: Value) -> (Value, Value) {
        let b = self.b;
        let last = at_least(b, b.sub(self.count, kept), int(0));
        let next = b.sub(last, 1);
        let past_half = b.or(b.slt(self.skip(int(0), int(0)), next), b.ne(b.and(self.digit(last), 1), 0));
        let goes_up = b.slt(int(5), b.add(self.digit(next), one_if(b, past_half)));
        let significant = b.sub(self.count, self.skip(last, b.select(goes_up, int(9), 0)));
        let overflows = b.and(goes_up, b.slt(significant, 1));
        (b.add(self.exponent, one_if(b, overflows)), at_least(b, significant, int(1)))
    }
}
