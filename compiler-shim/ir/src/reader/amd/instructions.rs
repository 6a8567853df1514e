//! AMD's instructions on bytes and packed numbers, and its small float instructions.

use super::super::arithmetic::Component;
use super::super::types::Scalar;
use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::Type::{Bool, F32, I16, I32, I64};
use crate::ir::{Builder, Compare, Convert, Library, Narrow, Operand, Rounding, Value, Values};

const HALF: Scalar = Scalar::Narrow(Narrow::Half);

impl FunctionReader<'_> {
    pub(super) fn packed_import(&mut self, call: Call) -> Result<Option<Values>> {
        let (b, ["amdgcn", name @ ..]) = (self.b, call.words) else { return Ok(None) };
        Ok(Some(one(match *name {
            ["perm"] => {
                let [high, low, selectors] = self.operands(call, [I32; 3])?;
                let bytes = b.or(b.cast(low, I64), b.shl(b.cast(high, I64), 32));
                each_byte(b, |start| permuted_byte(b, bytes, self.field(selectors, start, 8, false)))
            }
            ["lerp"] => {
                let [x, y, round] = self.operands(call, [I32; 3])?;
                let byte = |word, start| self.field(word, start, 8, false);
                each_byte(b, |at| {
                    b.lshr(b.add(b.add(byte(x, at), byte(y, at)), self.field(round, at, 1, false)), 1)
                })
            }
            ["sad" | "msad", .., ty @ ("u8" | "u16")] => {
                let ([x, y, base], width) = (self.operands(call, [I32; 3])?, if ty == "u8" { 8 } else { 16 });
                let sum = (0..32 / width).fold(Value::i32(0), |sum, index| {
                    let [x, y] = [x, y].map(|word| self.field(word, index * width, width, false));
                    let difference = b.sub(b.max(Compare::ULt, x, y), b.min(Compare::ULt, x, y));
                    // The masked form skips the bytes whose reference is zero.
                    b.add(
                        sum,
                        if name[0] == "msad" { b.select(b.ne(y, 0), difference, 0) } else { difference },
                    )
                });
                b.add(base, b.shl(sum, if name[1] == "hi" { 16 } else { 0 }))
            }
            [kind @ ("ubfe" | "sbfe"), "i32"] => {
                let [word, start, width] = self.operands(call, [I32; 3])?;
                let shift = |word, by| {
                    if kind == "sbfe" { b.ashr(word, b.and(by, 31)) } else { b.lshr(word, b.and(by, 31)) }
                };
                let spare = b.and(b.neg(width), 31);
                b.select(b.ne(spare, 0), shift(b.shl(shift(word, start), spare), spare), 0)
            }
            ["cvt", "pk", "u8", "f32"] => {
                let [x, place, word] = self.operands(call, [F32, I32, I32])?;
                let (byte, start) = (rounded(b, x, 0.0, 255.0, 1.0), b.shl(b.and(place, 3), 3));
                b.or(b.and(word, b.not(b.shl(Value::i32(0xff), start))), b.shl(byte, start))
            }
            ["cvt", "off", "f32", "i4"] => {
                let [word] = self.operands(call, [I32])?;
                b.fmul(
                    b.convert(Convert::IntToFloat { signed: true }, self.field(word, 0, 4, true), F32),
                    0.0625,
                )
            }
            ["cvt", ref kind @ ..] => return self.pack_pair(call, kind),
            ["fdot2"] => {
                let (args, ty) = (self.all_values(call.operands)?, Scalar::F32);
                let &[x0, x1, y0, y1, base, clamps] = &args[..] else { return Ok(None) };
                let [x0, x1, y0, y1] =
                    [x0, x1, y0, y1].map(|value| self.float(Component { value, scalar: HALF }, ty));
                let sum =
                    b.library(Library::fma, &[x1, y1, b.library(Library::fma, &[x0, y0, b.cast(base, F32)])]);
                b.select(b.cast(clamps, Bool), clamp(b, sum, 0.0, 1.0), sum)
            }
            _ => return Ok(None),
        })))
    }

    /// Converts two numbers to 16 bits each.
    fn pack_pair(&mut self, call: Call, kind: &[&str]) -> Result<Option<Values>> {
        let (b, pair) = (self.b, self.operands(call, [I32; 2])?);
        let convert = |word| {
            let value = b.cast(word, F32);
            let number = match kind {
                ["pkrtz"] => self.convert_toward(
                    Rounding::Zero,
                    Component { value, scalar: Scalar::F32 },
                    false,
                    HALF,
                )?,
                ["pknorm", "i16"] => rounded(b, value, -1.0, 1.0, 32767.0),
                ["pknorm", "u16"] => rounded(b, value, 0.0, 1.0, 65535.0),
                ["pk", "i16"] => {
                    b.max(Compare::SLt, b.min(Compare::SLt, word, Value::i32(0x7fff)), Value::i32(-0x8000))
                }
                ["pk", "u16"] => b.min(Compare::ULt, word, Value::i32(0xffff)),
                _ => return None,
            };
            Some(b.cast(number, I16))
        };
        Ok(pair.into_iter().map(convert).collect())
    }

    /// An instruction that takes a float apart or picks among floats.
    pub(super) fn float_instruction(&self, name: &[&str], row: &[Component]) -> Option<Value> {
        let (b, scalar) = (self.b, row[0].scalar);
        let floats = || row.iter().map(|&operand| self.float(operand, scalar)).collect::<Values>();
        Some(match (name, row) {
            (["class", ..], &[x, classes]) => self.is_of_class(x, b.cast(classes.value, I32)),
            (["frexp", "mant", ..], [_]) => self.float_intrinsic("frexp", row)?[0],
            (["frexp", "exp", ..], [_]) => self.float_intrinsic("frexp", row)?[1],
            (["fract", ..], [_]) => {
                let (x, ty) = (floats()[0], crate::ir::Type::int(scalar.bits()));
                let rest = b.cast(self.round_to(b.fsub(x, b.library(Library::floor, &[x])), scalar), ty);
                // For a tiny negative number, the difference rounds to 1.
                let one = b.cast(self.round_to(1.0.of_type(b.type_of(x)), scalar), ty);
                b.select(b.eq(rest, one), b.sub(one, 1), rest)
            }
            (["fmed3", ..], [_, _, _]) => {
                let (args, min) = (floats(), |x, y| b.library(Library::fmin, &[x, y]));
                let (low, high) = (min(args[0], args[1]), b.library(Library::fmax, &args[..2]));
                let has_nan = args.iter().fold(Value::FALSE, |any, &arg| b.or(any, self.is_nan(arg)));
                let median = b.library(Library::fmax, &[low, min(high, args[2])]);
                self.round_to(b.select(has_nan, min(low, args[2]), median), scalar)
            }
            _ => return None,
        })
    }
}

/// A word of the bytes that `byte` gives for each first bit.
fn each_byte(b: &Builder, byte: impl Fn(i64) -> Value) -> Value {
    [8, 16, 24].into_iter().fold(byte(0), |word, start| b.or(word, b.shl(byte(start), start)))
}

/// Selectors 0 to 7 take a byte, 8 to 11 the sign of a half, 12 gives 0, and the rest 0xff.
fn permuted_byte(b: &Builder, bytes: Value, selector: Value) -> Value {
    let from = |start| b.cast(b.lshr(bytes, b.cast(b.and(start, 63), I64)), I32);
    let is_set = b.select(
        b.ult(selector, 12),
        b.ne(b.and(from(b.add(b.shl(selector, 4), 15)), 1), 0),
        b.ne(selector, 12),
    );
    b.select(b.ult(selector, 8), b.and(from(b.shl(selector, 3)), 0xff), b.select(is_set, Value::i32(0xff), 0))
}

fn clamp(b: &Builder, x: Value, low: f64, high: f64) -> Value {
    b.library(Library::fmin, &[b.library(Library::fmax, &[x, low.of_type(F32)]), high.of_type(F32)])
}

/// The nearest integer to a clamped and scaled `float`, or 0 for a NaN.
fn rounded(b: &Builder, x: Value, low: f64, high: f64, scale: f64) -> Value {
    let scaled = b.fmul(clamp(b, b.select(b.feq(x, x), x, 0), low, high), scale);
    b.convert(Convert::FloatToInt { signed: true }, b.library(Library::rint, &[scaled]), I32)
}
