//! The imports that work across the active lanes of a wave.

use super::super::arithmetic::Component;
use super::super::lanes::{Lanes, Span};
use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::Type::{Bool, I32, I64};
use crate::ir::{Builder, Compare, Library, Value, Values};

/// The active lanes of the wave.
pub fn wave(b: &Builder) -> Lanes<'_> {
    Lanes { b, span: Span::Wave, mask: None }
}

impl FunctionReader<'_> {
    pub(super) fn wave_import(&mut self, call: Call) -> Result<Option<Values>> {
        let (b, wave) = (self.b, wave(self.b));
        Ok(Some(one(match *call.words {
            ["amdgcn", "wavefrontsize"] => wave.count(),
            ["ockl", "lane", "u32"] => wave.own(),
            ["ockl", "activelane", "u32"] => bits_below(wave, wave.members()),
            ["amdgcn", "mbcnt", half] => {
                let [mask, base] = self.operands(call, [I32, I32])?;
                b.add(
                    base,
                    match (half, mask == Value::i32(-1)) {
                        ("lo", true) => b.min(Compare::ULt, wave.own(), Value::i32(32)),
                        _ => bits_below(wave, b.shl(b.cast(mask, I64), if half == "lo" { 0 } else { 32 })),
                    },
                )
            }
            ["amdgcn", "wave", "barrier"] => {
                wave.sync();
                return Ok(Some(Values::new()));
            }
            ["amdgcn", "ballot", _] => wave.ballot(self.operands(call, [Bool])?[0]),
            ["ockl", "wfany", "i32"] => b.ne(wave.ballot(self.operands(call, [Bool])?[0]), 0),
            ["ockl", "wfall", "i32"] => b.eq(wave.ballot(b.not(self.operands(call, [Bool])?[0])), 0),
            ["amdgcn", "ds", "bpermute"] => {
                let [address, value] = self.operands(call, [I32, I32])?;
                wave.read(value, b.lshr(address, 2))
            }
            ["amdgcn", "inverse", "ballot", _] => wave.is_in(self.operands(call, [I64])?[0], wave.own()),
            ["amdgcn", kind @ ("icmp" | "fcmp"), ..] => {
                let rows = self.rows(call.operands)?;
                let Some(&[x, y, code]) = rows.first().map(Vec::as_slice) else { return Ok(None) };
                let Some(code) = code.value.constant() else { return Ok(None) };
                wave.ballot(if kind == "icmp" {
                    self.test_integers(x, y, code)
                } else {
                    self.test_floats(x, y, code)
                })
            }
            ["amdgcn", "wave", "reduce", name, ..] => {
                let [value] = self.operands(call, [self.scalar(call.ty)?.ty()])?;
                let (op, signed) = (name.trim_start_matches(['u', 'f']), !name.starts_with('u'));
                if b.type_of(value).size() < 4 || b.type_of(value).is_pointer() {
                    return Ok(None);
                }
                match wave.reduce(value, |x, y| combine(b, op, signed, x, y)) {
                    sum if name == "sub" => b.neg(sum),
                    sum if name == "fsub" => b.fneg(sum),
                    total => total,
                }
            }
            ["amdgcn", "ds", "permute"] => {
                let [address, value] = self.operands(call, [I32, I32])?;
                send(wave, value, b.lshr(address, 2))
            }
            ["amdgcn", "ds", "swizzle"] => {
                let [value, pattern] = self.operands(call, [I32, I32])?;
                let Some(source) = pattern.constant().and_then(|bits| swizzle(b, bits as i64)) else {
                    return Ok(None);
                };
                wave.read(value, source)
            }
            ["amdgcn", "readlane", ..] | ["amdgcn", "wave", "shuffle", ..] => {
                let [_, source] = self.operands(call, [I32, I32])?;
                return Ok(Some(
                    self.values(call.operands[0])?
                        .into_iter()
                        .map(|value| wave.read(value, source))
                        .collect(),
                ));
            }
            ["amdgcn", "readfirstlane", ..] => {
                let (members, values) =
                    (wave.members(), self.all_values(call.operands.get(..1).unwrap_or_default())?);
                return Ok(Some(values.into_iter().map(|value| wave.first(members, value)).collect()));
            }
            ["ockl", "wfred", op @ ("add" | "min" | "max" | "and" | "or" | "xor"), ty] if ty != "f16" => {
                let [value] = self.operands(call, [self.scalar(call.ty)?.ty()])?;
                if b.type_of(value).size() < 4 || b.type_of(value).is_pointer() {
                    return Ok(None);
                }
                wave.reduce(value, |x, y| combine(b, op, ty.starts_with('i'), x, y))
            }
            _ => return Ok(None),
        })))
    }

    /// By LLVM's code: 32 and 33 for equal and unequal, then `>`, `>=`, `<` and `<=`, first unsigned and then signed.
    fn test_integers(&self, x: Component, y: Component, code: u64) -> Value {
        let (b, signed) = (self.b, code >= 38);
        let [x, y] = [x, y].map(|operand| self.int(operand, 64, signed));
        let less = |x, y| if signed { b.slt(x, y) } else { b.ult(x, y) };
        match code {
            32 => b.eq(x, y),
            34 | 38 => less(y, x),
            35 | 39 => b.not(less(x, y)),
            36 | 40 => less(x, y),
            37 | 41 => b.not(less(y, x)),
            _ => b.ne(x, y),
        }
    }

    /// By LLVM's code, whose bits accept equal, greater, less and unordered numbers.
    fn test_floats(&self, x: Component, y: Component, code: u64) -> Value {
        let (b, [x, y]) = (self.b, [x, y].map(|operand| self.float(operand, x.scalar)));
        let outcomes = [b.feq(x, y), b.flt(y, x), b.flt(x, y), b.or(self.is_nan(x), self.is_nan(y))];
        (0..4).filter(|bit| code >> bit & 1 == 1).fold(Value::FALSE, |any, bit| b.or(any, outcomes[bit]))
    }
}

/// How many of the lanes in `mask` are below this one.
fn bits_below(wave: Lanes, mask: Value) -> Value {
    let b = wave.b;
    b.cast(
        b.library(Library::popcount, &[b.and(mask, b.not(b.shl(Value::i64(-1), b.cast(wave.own(), I64))))]),
        I32,
    )
}

/// Gives `value` to the lane `target`. A lane gets that of its highest sender, or 0.
fn send(wave: Lanes, value: Value, target: Value) -> Value {
    let b = wave.b;
    let target = b.and(target, b.sub(wave.count(), 1));
    let senders = (0..6).fold(wave.members(), |senders, place| {
        let is_set = |number| b.ne(b.and(number, 1 << place), 0);
        let with_bit = wave.ballot(is_set(target));
        b.and(senders, b.select(is_set(wave.own()), with_bit, b.not(with_bit)))
    });
    let highest = b.sub(Value::i32(63), b.cast(b.library(Library::clz, &[b.or(senders, 1)]), I32));
    b.select(b.ne(senders, 0), wave.read(value, highest), 0)
}

/// The lane that a swizzle reads, among its own 32: by three masks, within a group of four, or by a rotation.
fn swizzle(b: &Builder, pattern: i64) -> Option<Value> {
    let lane = wave(b).own();
    match pattern {
        0..0x8000 => Some(b.xor(b.or(b.and(lane, pattern & 31 | 32), pattern >> 5 & 31), pattern >> 10)),
        0x8000..0xc000 => {
            let choice = b.lshr(Value::i32(pattern), b.shl(b.and(lane, 3), 1));
            Some(b.or(b.and(lane, !3), b.and(choice, 3)))
        }
        // A rotation, to the right if bit 10 is set, that leaves the masked bits of the lane's number alone.
        0xc000..0xe000 => {
            let (count, kept) = (pattern >> 5 & 31, pattern & 31 | 32);
            let turned = b.add(lane, if pattern & 0x400 == 0 { count } else { -count });
            Some(b.or(b.and(lane, kept), b.and(turned, !kept & 31)))
        }
        _ => None,
    }
}

fn combine(b: &Builder, op: &str, signed: bool, x: Value, y: Value) -> Value {
    let (ty, less) = (b.type_of(x), if signed { Compare::SLt } else { Compare::ULt });
    match (op, ty.is_float()) {
        ("min", true) => b.library(Library::fmin, &[x, y]),
        ("max", true) => b.library(Library::fmax, &[x, y]),
        (_, true) => b.fadd(x, y),
        ("min", _) => b.min(less, x, y),
        ("max", _) => b.max(less, x, y),
        ("and", _) => b.and(x, y),
        ("or", _) => b.or(x, y),
        ("xor", _) => b.xor(x, y),
        _ => b.add(x, y),
    }
}
