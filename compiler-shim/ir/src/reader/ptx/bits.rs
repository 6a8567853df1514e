//! Logic, shifts, and the instructions that count, find and rearrange bits.

use rosehip_ptx::Type as Ptx;

use super::Lowering;
use crate::ir::{Builder, Compare, Intrinsic, Library, Op, Type, Value};

/// A shift by any `I32` amount. PTX shifts all the bits out where the IR leaves the result open.
fn shift_left(b: &Builder, value: Value, amount: Value) -> Value {
    let ty = b.type_of(value);
    let last = i64::from(ty.bits()) - 1;
    b.select(b.ule(amount, last), b.shl(value, b.and(b.cast(amount, ty), last)), 0)
}

fn shift_right(b: &Builder, value: Value, amount: Value, signed: bool) -> Value {
    let ty = b.type_of(value);
    let last = i64::from(ty.bits()) - 1;
    let within = b.cast(b.min(Compare::ULt, amount, Value::i32(last)), ty);
    if signed { b.ashr(value, within) } else { b.select(b.ule(amount, last), b.lshr(value, within), 0) }
}

fn low_bits(b: &Builder, ty: Type, count: Value) -> Value {
    b.not(shift_left(b, Value::bits(ty, u64::MAX), count))
}

/// The bits of `chosen` where `mask` is set, and of `other` elsewhere.
pub fn merge(b: &Builder, mask: Value, chosen: Value, other: Value) -> Value {
    b.xor(other, b.and(mask, b.xor(chosen, other)))
}

/// The low `length` bits of a value, extended.
fn extend(b: &Builder, value: Value, length: Value, signed: bool) -> Value {
    let ty = b.type_of(value);
    let mask = low_bits(b, ty, length);
    if !signed {
        return b.and(value, mask);
    }
    let sign = b.and(value, b.xor(mask, b.lshr(mask, 1)));
    b.select(b.eq(sign, 0), b.and(value, mask), b.or(value, b.not(mask)))
}

/// The function of `inputs` with this truth table, whose index has the first input as its highest bit.
fn look_up(b: &Builder, table: u32, inputs: &[Value]) -> Value {
    let Some((&input, rest)) = inputs.split_first() else { return Value::i32(-i64::from(table & 1)) };
    let half = 1 << rest.len();
    let all = (1 << half) - 1;
    let of = |table| look_up(b, table, rest);
    match (table & all, table >> half & all) {
        (clear, set) if clear == set => of(set),
        (0, set) if set == all => input,
        (clear, 0) if clear == all => b.not(input),
        (0, set) => b.and(input, of(set)),
        (clear, set) if set == all => b.or(input, of(clear)),
        (clear, set) if clear ^ set == all => b.xor(input, of(clear)),
        (clear, set) => merge(b, input, of(set), of(clear)),
    }
}

impl Lowering<'_> {
    pub(super) fn bitwise(&self) -> Option<Value> {
        let (b, inst, ty) = (self.b, self.inst, *self.inst.types.first()?);
        let (source, word) = (|index| self.source(index, ty), |index| self.source(index, Ptx::U32));
        // As in the hardware, only the forms of 32 bits ignore all but an operand's low byte.
        let byte = |index| if ty.bits == 32 { b.and(word(index), 0xff) } else { word(index) };
        let amount = |index| if inst.has("wrap") { b.and(word(index), 31) } else { word(index) };
        let count = |function, value| b.cast(b.library(function, &[value]), Type::I32);
        Some(match inst.name() {
            "and" => b.and(source(1), source(2)),
            "or" => b.or(source(1), source(2)),
            "xor" => b.xor(source(1), source(2)),
            "not" => b.not(source(1)),
            "cnot" => b.cast(b.eq(source(1), 0), Type::int(ty.bits)),
            "lop3" => look_up(b, self.immediate(4) as u32, &self.sources::<3>()),
            "shl" => shift_left(b, source(1), word(2)),
            "shr" => shift_right(b, source(1), word(2), ty.is_signed()),
            "shf" => {
                let [low, high, shift] = self.sources();
                let (funnel, whole) =
                    if inst.has("l") { (Intrinsic::FunnelLeft, low) } else { (Intrinsic::FunnelRight, high) };
                let wrapped = b.emit(Op::Intrinsic(funnel), Type::I32, &[high, low, shift]);
                if inst.has("wrap") { wrapped } else { b.select(b.ult(shift, 32), wrapped, whole) }
            }
            "popc" => count(Library::popcount, source(1)),
            "clz" => count(Library::clz, source(1)),
            "brev" => b.emit(Op::Intrinsic(Intrinsic::BitReverse), Type::int(ty.bits), &[source(1)]),
            "bfind" => {
                let (x, last) = (source(1), i64::from(ty.bits) - 1);
                let x = if ty.is_signed() { b.xor(x, b.ashr(x, last)) } else { x };
                let zeros = count(Library::clz, x);
                if inst.has("shiftamt") {
                    b.select(b.ne(x, 0), zeros, -1)
                } else {
                    b.sub(Value::i32(last), zeros)
                }
            }
            "fns" => self.nth_set_bit(),
            "bfe" => extend(b, shift_right(b, source(1), byte(2), ty.is_signed()), byte(3), ty.is_signed()),
            "bfi" => {
                let mask = shift_left(b, low_bits(b, Type::int(ty.bits), byte(4)), byte(3));
                merge(b, mask, shift_left(b, source(1), byte(3)), source(2))
            }
            "szext" => extend(b, source(1), amount(2), ty.is_signed()),
            "bmsk" => shift_left(b, low_bits(b, Type::I32, amount(2)), amount(1)),
            "prmt" => self.permute(),
            _ => return None,
        })
    }

    /// The place of the `offset`th set bit from `base` on, upwards or downwards by its sign, or -1.
    fn nth_set_bit(&self) -> Value {
        let (b, [mask, base, offset]) = (self.b, self.sources());
        let is_down = b.slt(offset, 0);
        let reversed = b.emit(Op::Intrinsic(Intrinsic::BitReverse), Type::I32, &[mask]);
        let mirror = |place| b.select(is_down, b.xor(place, 31), place);
        let start = mirror(base);
        let ahead = shift_right(b, b.select(is_down, reversed, mask), start, false);
        let ahead = b.select(b.eq(offset, 0), b.and(ahead, 1), ahead);
        let rank = b.max(Compare::ULt, b.select(is_down, b.neg(offset), offset), Value::i32(1));
        let count_below =
            |place| b.library(Library::popcount, &[b.and(ahead, low_bits(b, Type::I32, place))]);
        let distance = [16, 8, 4, 2, 1].into_iter().fold(Value::i32(0), |distance, step| {
            let further = b.add(distance, step);
            b.select(b.ult(count_below(further), rank), further, distance)
        });
        b.select(b.ule(rank, count_below(Value::i32(32))), mirror(b.add(start, distance)), -1)
    }

    fn permute(&self) -> Value {
        let (b, [low, high, selector]) = (self.b, self.sources());
        let pick = |low, high, selector| {
            b.emit(Op::Intrinsic(Intrinsic::BytePerm), Type::I32, &[low, high, selector])
        };
        // Each mode has four selectors, of which the operand's low two bits choose one.
        let modes = [
            ("f4e", 0x6543_5432_4321_3210),
            ("b4e", 0x0123_7012_6701_5670),
            ("rc8", 0x3333_2222_1111_0000),
            ("ecl", 0x3333_3222_3211_3210),
            ("ecr", 0x3210_2210_1110_0000),
            ("rc16", 0x3232_1010_3232_1010),
        ];
        if let Some(selectors) = self.inst.choose(modes) {
            let start = b.cast(b.shl(b.and(selector, 3), 4), Type::I64);
            return pick(low, high, b.cast(b.lshr(Value::i64(selectors), start), Type::I32));
        }
        let bytes = pick(low, high, selector);
        if selector.constant().is_some_and(|selector| selector & 0x8888 == 0) {
            return bytes;
        }
        // A selector's fourth bit asks for its byte's sign in all eight bits.
        let signs = b.mul(b.and(b.lshr(bytes, 7), 0x0101_0101), 0xff);
        merge(b, pick(Value::i32(0xff00), Value::i32(0), b.and(b.lshr(selector, 3), 0x1111)), signs, bytes)
    }
}
