//! The integer imports of the kernel library, and AMD's instructions on bits.

use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::Type::{Bool, I32, I64};
use crate::ir::{Compare, Intrinsic, Library, Op, Value, Values};

impl FunctionReader<'_> {
    pub(super) fn integer_import(&mut self, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        Ok(Some(one(match *call.words {
            ["ockl", "mul", "hi", ty] => return self.own_import(&format!("mul_hi_{ty}"), call.operands),
            ["ockl", "clz", _] => return self.each_int(Library::clz, call, 1),
            ["ockl", "ctz", _] => return self.each_int(Library::ctz, call, 1),
            ["ockl", "popcount", _] => return self.each_int(Library::popcount, call, 1),
            ["ockl", "mul24", ty] => {
                let [x, y] =
                    self.operands(call, [I32; 2])?.map(|value| self.field(value, 0, 24, ty == "i32"));
                b.mul(x, y)
            }
            ["ockl", "sadd", "u32"] => {
                let [x, y, base] = self.operands(call, [I32; 3])?;
                b.add(b.sub(b.max(Compare::ULt, x, y), b.min(Compare::ULt, x, y)), base)
            }
            ["ockl" | "amdgcn", name @ ("sdot2" | "sdot4" | "sdot8" | "udot2" | "udot4" | "udot8")] => {
                return self.dot(call, i64::from(name.as_bytes()[4] - b'0'), name.starts_with('s'));
            }
            ["amdgcn", "alignbyte"] => {
                let [high, low, bytes] = self.operands(call, [I32; 3])?;
                b.emit(Op::Intrinsic(Intrinsic::FunnelRight), I32, &[high, low, b.shl(bytes, 3)])
            }
            _ => return Ok(None),
        })))
    }

    /// An integer function of OpenCL's on each component of the first `count` operands.
    pub(super) fn each_int(&mut self, function: Library, call: Call, count: usize) -> Result<Option<Values>> {
        let rows = self.rows(call.operands.get(..count).unwrap_or_default())?;
        Ok(rows.iter().map(|row| self.int_function(function, row, row[0].scalar.bits())).collect())
    }

    /// The `width` bits of a word from bit `start`.
    pub(super) fn field(&self, word: Value, start: i64, width: i64, signed: bool) -> Value {
        let top = self.b.shl(word, 32 - start - width);
        if signed { self.b.ashr(top, 32 - width) } else { self.b.lshr(top, 32 - width) }
    }

    /// `x, y, base, saturate`: adds to `base` the products of the `count` equal fields of two words.
    fn dot(&mut self, call: Call, count: i64, signed: bool) -> Result<Option<Values>> {
        let (b, &[x, y, base, saturate]) = (self.b, call.operands) else { return Ok(None) };
        // The words may come as vectors.
        let mut pack = |id| -> Result<Value> {
            let parts = self.values(id)?.into_iter().rev();
            Ok(parts.fold(Value::i32(0), |word, part| {
                b.or(b.shl(word, i64::from(b.type_of(part).bits() % 32)), b.cast(part, I32))
            }))
        };
        let (x, y, base, saturate) = (pack(x)?, pack(y)?, pack(base)?, self.value(saturate, Bool)?);
        let wide = |value| if signed { self.signed(value, 32, I64) } else { b.cast(value, I64) };
        let sum = (0..count).fold(wide(base), |sum, index| {
            let [x, y] = [x, y].map(|word| wide(self.field(word, index * 32 / count, 32 / count, signed)));
            b.add(sum, b.mul(x, y))
        });
        let [least, most] = if signed { [i32::MIN.into(), i32::MAX.into()] } else { [0, u32::MAX.into()] };
        let clamped = b.max(Compare::SLt, b.min(Compare::SLt, sum, Value::i64(most)), Value::i64(least));
        Ok(Some(one(b.select(saturate, clamped, sum))))
    }
}
