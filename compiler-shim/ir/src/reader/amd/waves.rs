//! The imports that work across the active lanes of a wave.

use super::{Call, FunctionReader, one};
use crate::Result;
use crate::ir::Type::{Bool, I32, I64};
use crate::ir::{Builder, Compare, Intrinsic, Library, Op, Shuffle, Value, Values, WarpOp};

const LANES: i64 = 32;

impl FunctionReader<'_> {
    pub(super) fn wave_import(&mut self, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        Ok(Some(one(match *call.words {
            ["amdgcn", "wavefrontsize"] => Value::i32(LANES),
            ["ockl", "lane", "u32"] => lane(b),
            ["ockl", "activelane", "u32"] => bits_below(b, ballot(b, Value::TRUE)),
            ["amdgcn", "mbcnt", half] => {
                let [mask, base] = self.operands(call, [I32, I32])?;
                if half == "lo" { b.add(base, bits_below(b, mask)) } else { base }
            }
            ["amdgcn", "wave", "barrier"] => {
                b.effect(Op::Warp { op: WarpOp::Sync, masked: false }, &[]);
                return Ok(Some(Values::new()));
            }
            ["amdgcn", "ballot", _] => ballot(b, self.operands(call, [Bool])?[0]),
            ["ockl", "wfany", "i32"] => b.ne(ballot(b, self.operands(call, [Bool])?[0]), 0),
            ["ockl", "wfall", "i32"] => b.eq(ballot(b, b.not(self.operands(call, [Bool])?[0])), 0),
            ["amdgcn", "ds", "bpermute"] => {
                let [address, value] = self.operands(call, [I32, I32])?;
                read_lane(b, value, b.lshr(address, 2))
            }
            ["amdgcn", "ds", "permute"] => {
                let [address, value] = self.operands(call, [I32, I32])?;
                send(b, value, b.lshr(address, 2))
            }
            ["amdgcn", "ds", "swizzle"] => {
                let [value, pattern] = self.operands(call, [I32, I32])?;
                let Some(source) = pattern.constant().and_then(|bits| swizzle(b, bits as i64)) else {
                    return Ok(None);
                };
                read_lane(b, value, source)
            }
            ["amdgcn", name @ ("readlane" | "readfirstlane"), ..] => {
                let source = match name {
                    "readlane" => self.operands(call, [I32, I32])?[1],
                    _ => b.trailing_zeros(ballot(b, Value::TRUE)),
                };
                let values = self.all_values(call.operands.get(..1).unwrap_or_default())?;
                return Ok(Some(values.into_iter().map(|value| read_lane(b, value, source)).collect()));
            }
            ["ockl", "wfred", op @ ("add" | "min" | "max" | "and" | "or" | "xor"), ty] if ty != "f16" => {
                let [value] = self.operands(call, [self.scalar(call.ty)?.ty()])?;
                if b.type_of(value).size() < 4 || b.type_of(value).is_pointer() {
                    return Ok(None);
                }
                reduce(b, value, |x, y| combine(b, op, ty.starts_with('i'), x, y))
            }
            _ => return Ok(None),
        })))
    }
}

fn lane(b: &Builder) -> Value {
    b.emit(Op::Intrinsic(Intrinsic::LaneId), I32, &[])
}

fn ballot(b: &Builder, predicate: Value) -> Value {
    b.emit(Op::Warp { op: WarpOp::Ballot, masked: false }, I32, &[predicate])
}

/// How many of the lanes in `mask` are below this one.
fn bits_below(b: &Builder, mask: Value) -> Value {
    match mask == Value::i32(-1) {
        true => lane(b),
        false => b.library(Library::popcount, &[b.and(mask, b.not(b.shl(Value::i32(-1), lane(b))))]),
    }
}

/// The `value`, of any type, that the lane `source` modulo the wave's size passes.
fn read_lane(b: &Builder, value: Value, source: Value) -> Value {
    let op = Op::Warp { op: WarpOp::Shuffle(Shuffle::Index), masked: false };
    let word = |word: Value| b.emit(op, I32, &[b.cast(word, I32), source, Value::i32(LANES)]);
    let ty = b.type_of(value);
    if ty.size() < 8 {
        return b.cast(word(value), ty);
    }
    let bits = b.cast(value, I64);
    b.cast(b.or(b.cast(word(bits), I64), b.shl(b.cast(word(b.lshr(bits, 32)), I64), 32)), ty)
}

/// Gives `value` to the lane `target`. A lane gets that of its highest sender, or 0.
fn send(b: &Builder, value: Value, target: Value) -> Value {
    let senders = (0..5).fold(ballot(b, Value::TRUE), |senders, place| {
        let is_set = |number| b.ne(b.and(number, 1 << place), 0);
        let with_bit = ballot(b, is_set(target));
        b.and(senders, b.select(is_set(lane(b)), with_bit, b.not(with_bit)))
    });
    let highest = b.sub(Value::i32(31), b.library(Library::clz, &[b.or(senders, 1)]));
    b.select(b.ne(senders, 0), read_lane(b, value, highest), 0)
}

/// The lane that a swizzle reads: by three masks, or within a group of four.
fn swizzle(b: &Builder, pattern: i64) -> Option<Value> {
    let lane = lane(b);
    match pattern {
        ..0x8000 => Some(b.xor(b.or(b.and(lane, pattern), pattern >> 5), pattern >> 10)),
        0x8000..0xc000 => {
            let choice = b.lshr(Value::i32(pattern), b.shl(b.and(lane, 3), 1));
            Some(b.or(b.and(lane, !3), b.and(choice, 3)))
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

/// Each lane takes in the next active lane that it does not cover yet, which doubles its span each round.
fn reduce(b: &Builder, mut value: Value, combine: impl Fn(Value, Value) -> Value) -> Value {
    let (active, lane) = (ballot(b, Value::TRUE), lane(b));
    let mut next = b.trailing_zeros(b.and(active, b.shl(Value::i32(-2), lane)));
    for _ in 0..LANES.ilog2() {
        let has_next = b.ult(next, LANES);
        let source = b.select(has_next, next, lane);
        value = b.select(has_next, combine(value, read_lane(b, value, source)), value);
        next = read_lane(b, next, source);
    }
    read_lane(b, value, b.trailing_zeros(active))
}
