//! The video instructions, which work on bytes and halves of words with no overflow in between.

use rosehip_ptx::Type as Ptx;

use super::Lowering;
use super::bits::merge;
use super::integers::saturate;
use super::operands::{field, pack, resize};
use crate::ir::{Compare, Type, Value, low_bits};

impl Lowering<'_> {
    pub(super) fn video(&self) -> Option<Value> {
        let name = self.inst.name().strip_prefix('v').filter(|_| self.inst.name() != "vote")?;
        Some(match name.split_at(name.len() - 1) {
            (name, "2") => self.video_of_elements(name, 2),
            (name, "4") => self.video_of_elements(name, 4),
            _ => self.video_of_one(name),
        })
    }

    /// The types of the result and the two sources. A comparison names only its sources'.
    fn video_types(&self) -> [Ptx; 3] {
        match self.inst.types[..] {
            [result, x, y] => [result, x, y],
            _ => [Ptx::U32, self.ty(), self.inst.types[1]],
        }
    }

    /// Clamps to the result's range in `bits`, if the opcode asks.
    fn clamped(&self, value: Value, bits: u32) -> Value {
        if self.inst.has("sat") { saturate(self.b, value, true, Ptx { bits, ..self.ty() }) } else { value }
    }

    fn video_operation(&self, name: &str, x: Value, y: Value) -> Value {
        let b = self.b;
        let amount =
            || if self.inst.has("wrap") { b.and(y, 31) } else { b.min(Compare::ULt, y, Value::i64(32)) };
        match name {
            "add" => b.add(x, y),
            "sub" => b.sub(x, y),
            "absdiff" => b.sub(b.max(Compare::SLt, x, y), b.min(Compare::SLt, x, y)),
            "min" => b.min(Compare::SLt, x, y),
            "max" => b.max(Compare::SLt, x, y),
            "avrg" => {
                let sum = b.add(x, y);
                b.ashr(b.select(b.slt(sum, 0), sum, b.add(sum, 1)), 1)
            }
            // The hardware keeps 34 bits of the result, the highest as its sign.
            "shl" => field(b, b.shl(x, amount()), 0, 34, true),
            "shr" => b.ashr(x, amount()),
            _ => b.cast(self.compare_integers(x, y, true), b.type_of(x)),
        }
    }

    /// The first bit and the width of the part that an operand selects.
    fn selected(&self, index: usize) -> (u32, u32) {
        let selector = self.inst.operands[index].terms[0].selector.as_ref();
        selector.map_or((0, 32), |selector| (selector.parts[0] * selector.bits, selector.bits))
    }

    fn video_of_one(&self, name: &str) -> Value {
        let (b, inst, types) = (self.b, self.inst, self.video_types());
        let [x, y] = [1, 2].map(|index| {
            let (start, bits) = self.selected(index);
            field(b, b.cast(self.source(index, Ptx::U32), Type::I64), start, bits, types[index].is_signed())
        });
        let other = self.optional(3, Ptx::U32).unwrap_or(Value::i32(0));
        if name == "mad" {
            let base = resize(b, other, types[1].is_signed() || types[2].is_signed(), Type::I64);
            let sum = b.add(b.add(b.mul(x, y), base), i64::from(inst.has("po")));
            return b.cast(b.lshr(sum, inst.choose([("shr7", 7), ("shr15", 15)]).unwrap_or(0)), Type::I32);
        }
        let (start, bits) = self.selected(0);
        let mut result = self.clamped(self.video_operation(name, x, y), bits);
        if let Some(second) = ["add", "min", "max"].into_iter().find(|second| inst.has(second)) {
            result = self.video_operation(second, result, resize(b, other, types[0].is_signed(), Type::I64));
        }
        let mask = Value::bits(Type::I32, low_bits(bits) << start);
        merge(b, mask, b.shl(b.cast(result, Type::I32), i64::from(start)), other)
    }

    fn video_of_elements(&self, name: &str, count: u32) -> Value {
        let (b, types, bits, [x, y, other]) = (self.b, self.video_types(), 32 / count, self.sources());
        let both = pack(b, &[x, y], Type::I64);
        let parts = |index: usize| {
            self.inst.operands[index].terms[0].selector.as_ref().map(|selector| &selector.parts)
        };
        let wanted = (0..count).filter(|element| parts(0).is_none_or(|parts| parts.contains(element)));
        wanted.fold(other, |all, element| {
            let [x, y] = [1, 2].map(|index| {
                let usual = element + count * (index as u32 - 1);
                let part = parts(index).map_or(usual, |parts| parts[element as usize]);
                b.cast(field(b, both, part * bits, bits, types[index].is_signed()), Type::I32)
            });
            let (result, start) = (self.clamped(self.video_operation(name, x, y), bits), element * bits);
            match self.inst.has("add") {
                true => b.add(all, result),
                false => merge(
                    b,
                    Value::bits(Type::I32, low_bits(bits) << start),
                    b.shl(result, i64::from(start)),
                    all,
                ),
            }
        })
    }
}
