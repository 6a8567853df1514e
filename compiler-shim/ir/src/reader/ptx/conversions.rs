//! `cvt`: conversions among integers and floats.

use rosehip_ptx::{Kind, Type as Ptx};

use super::super::arithmetic::Component;
use super::super::types::Scalar;
use super::Lowering;
use super::floats::{Format, scalar};
use super::integers::saturate;
use super::operands::{pack, register_type, resize};
use crate::ir::{Convert, Library, Type, Value, low_bits};

impl Lowering<'_> {
    pub(super) fn conversion(&self) -> Option<Value> {
        let (b, inst) = (self.b, self.inst);
        let ("cvt", &[to, from, ..]) = (inst.name(), &inst.types[..]) else { return None };
        Some(match (from.is_float(), to.is_float()) {
            _ if inst.has("pack") => self.pack_saturated(to),
            (false, false) => {
                let mut value = self.source(1, from);
                if inst.has("sat") {
                    let wide = resize(b, value, from.is_signed(), Type::int(from.bits.max(to.bits)));
                    value = saturate(b, wide, from.is_signed(), to);
                }
                resize(b, value, from.is_signed(), register_type(to))
            }
            (true, false) => self.to_integer(self.whole(self.widen(self.flushed(1, from), from)), from, to),
            _ if to.kind == Kind::TensorFloat => {
                let (bits, infinity) = (self.source(1, Ptx::U32), Format::of(from).infinity);
                b.and(b.select(b.eq(b.and(bits, infinity), infinity), bits, b.add(bits, 0x1000)), !0x1fff)
            }
            // The first source goes to the upper half.
            _ if to.is_pair => pack(b, &[2, 1].map(|index| self.to_float(index, from, to)), Type::I32),
            _ => self.to_float(1, from, to),
        })
    }

    /// Rounds to a whole number, if the opcode asks.
    fn whole(&self, value: Value) -> Value {
        let functions = [
            ("rni", Library::rint),
            ("rzi", Library::trunc),
            ("rmi", Library::floor),
            ("rpi", Library::ceil),
        ];
        self.inst.choose(functions).map_or(value, |function| self.b.library(function, &[value]))
    }

    fn to_integer(&self, value: Value, from: Ptx, to: Ptx) -> Value {
        let (b, signed) = (self.b, to.is_signed());
        let mut integer = b.convert(Convert::FloatToInt { signed }, value, Type::int(to.bits.max(32)));
        if to.bits < 32 {
            integer = b.cast(saturate(b, integer, signed, to), register_type(to));
        }
        // Where either type has 64 bits, a NaN gives the highest bit and not 0.
        if from.bits.max(to.bits) == 64 {
            b.select(b.feq(value, value), integer, 1 << (to.bits - 1))
        } else {
            integer
        }
    }

    fn to_float(&self, index: usize, from: Ptx, to: Ptx) -> Value {
        let (b, reader) = (self.b, self.reader);
        let round = |value, source, result| {
            let rounded = reader.convert_toward(
                self.rounding(),
                Component { value, scalar: source },
                from.is_signed(),
                result,
            );
            b.cast(rounded.expect("floats and whole words are converted"), Scalar::ty(result))
        };
        // An integer goes to a half by way of a `float`, which holds all that do not overflow.
        let (value, source) = if from.is_float() {
            let value = self.whole(self.widen(self.flushed(index, from), from));
            (value, if from.bits == 64 { Scalar::F64 } else { Scalar::F32 })
        } else {
            let (bits, working) = (from.bits.max(32), if to.bits == 64 { Scalar::F64 } else { Scalar::F32 });
            let word = resize(b, self.source(index, from), from.is_signed(), Type::int(bits));
            (round(word, Scalar::Int(bits), working), working)
        };
        let is_narrowed = to.bits < source.bits();
        self.finish(
            if is_narrowed { round(value, source, scalar(to)) } else { reader.round_to(value, scalar(to)) },
            to,
        )
    }

    /// Shifts two saturated numbers into the third source, or into nothing.
    fn pack_saturated(&self, to: Ptx) -> Value {
        let b = self.b;
        [1, 2].into_iter().fold(self.optional(3, Ptx::U32).unwrap_or(Value::i32(0)), |packed, index| {
            let number = saturate(b, self.source(index, Ptx::U32), true, to);
            b.or(b.shl(packed, i64::from(to.bits)), b.and(number, low_bits(to.bits) as i64))
        })
    }
}
