//! Fixed patterns in which a wave's lanes pass values: DPP and `permlane`. A row is 16 lanes, and a bank is 4 of a row.

use super::waves::wave;
use super::{Call, FunctionReader};
use crate::Result;
use crate::ir::Type::{Bool, I32, I64};
use crate::ir::{Builder, Value, Values};

/// Which lane each one reads.
struct Pattern {
    source: Value,
    /// That lane exists.
    is_valid: Value,
    /// The reader takes part. If not, it keeps its old value.
    is_enabled: Value,
    /// The reader gets zero, and not its old value, if its source is missing or inactive.
    fills_with_zero: Value,
}

impl FunctionReader<'_> {
    pub(super) fn dpp_import(&mut self, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        // All but the `mov` forms take an old value before the one that moves.
        let moved = match *call.words {
            ["amdgcn", "mov", "dpp" | "dpp8", ..] => 0,
            ["amdgcn", "update", "dpp", ..] | ["amdgcn", "permlane16" | "permlanex16", ..] => 1,
            _ => return Ok(None),
        };
        let Some((values, controls)) = call.operands.split_at_checked(moved + 1) else { return Ok(None) };
        let (controls, lane) = (Call { operands: controls, ..call }, wave(b).own());
        let always = |source, fills_with_zero| Pattern {
            source,
            is_valid: Value::TRUE,
            is_enabled: Value::TRUE,
            fills_with_zero,
        };
        let pattern = match call.words[1..] {
            [_, "dpp8", ..] => {
                let [selectors] = self.operands(controls, [I32])?;
                always(
                    b.or(b.and(lane, !7), b.and(b.lshr(selectors, b.mul(b.and(lane, 7), 3)), 7)),
                    Value::TRUE,
                )
            }
            [_, "dpp", ..] => {
                let [control, rows, banks, fills_with_zero] =
                    self.operands(controls, [I32, I32, I32, Bool])?;
                let Some((source, is_valid)) =
                    control.constant().and_then(|bits| dpp_source(b, lane, bits as i64))
                else {
                    return Ok(None);
                };
                let enabled = b.and(b.lshr(rows, b.lshr(lane, 4)), b.lshr(banks, b.and(b.lshr(lane, 2), 3)));
                Pattern { source, is_valid, is_enabled: b.ne(b.and(enabled, 1), 0), fills_with_zero }
            }
            _ => {
                let [low, high, _, fills_with_zero] = self.operands(controls, [I64, I64, Bool, Bool])?;
                let selector = b.lshr(b.or(low, b.shl(high, 32)), b.cast(b.shl(b.and(lane, 15), 2), I64));
                let row = b.xor(b.and(lane, !15), if call.words[1] == "permlanex16" { 16 } else { 0 });
                always(b.or(row, b.and(b.cast(selector, I32), 15)), fills_with_zero)
            }
        };
        let (old, new) = (self.values(values[0])?, self.values(values[moved])?);
        Ok(Some(pattern.apply(b, &old, &new)))
    }
}

impl Pattern {
    fn apply(&self, b: &Builder, old: &[Value], new: &[Value]) -> Values {
        let wave = wave(b);
        let source = b.and(self.source, b.sub(wave.count(), 1));
        let is_active = wave.is_in(wave.members(), source);
        let is_read = b.and(self.is_enabled, b.and(self.is_valid, is_active));
        let is_zero = b.and(self.is_enabled, self.fills_with_zero);
        let pass = |(&old, &new)| {
            let ty = b.type_of(new);
            b.select(is_read, wave.read(new, source), b.select(is_zero, Value::Const(ty, 0), b.cast(old, ty)))
        };
        old.iter().zip(new).map(pass).collect()
    }
}

/// The lane that a DPP control names, and whether it exists.
fn dpp_source(b: &Builder, lane: Value, control: i64) -> Option<(Value, Value)> {
    let (count, row, place) = (control & 15, b.and(lane, !15), b.and(lane, 15));
    let in_row = |place| (b.or(row, b.and(place, 15)), Value::TRUE);
    Some(match control {
        0..=0xff => {
            in_row(b.or(b.and(lane, 12), b.and(b.lshr(Value::i32(control), b.shl(b.and(lane, 3), 1)), 3)))
        }
        // Within a row: shifts towards lane 0 and away from it, and a rotation.
        0x101..=0x10f => (b.add(lane, count), b.ult(place, 16 - count)),
        0x111..=0x11f => (b.sub(lane, count), b.not(b.ult(place, count))),
        0x121..=0x12f => in_row(b.sub(lane, count)),
        // The whole wave, by one lane: a shift and a rotation each way.
        0x130 => (b.add(lane, 1), b.ne(lane, b.sub(wave(b).count(), 1))),
        0x134 => (b.add(lane, 1), Value::TRUE),
        0x138 => (b.sub(lane, 1), b.ne(lane, 0)),
        0x13c => (b.sub(lane, 1), Value::TRUE),
        // Mirrors of a row and of its halves.
        0x140 => in_row(b.xor(lane, 15)),
        0x141 => in_row(b.xor(lane, 7)),
        // Broadcasts of each row's last lane to the next row, and of lane 31 to the upper half.
        0x142 => (b.sub(row, 1), b.ne(row, 0)),
        0x143 => (Value::i32(31), b.not(b.ult(lane, 32))),
        0x150..0x160 => in_row(Value::i32(count)),
        0x160..0x170 => in_row(b.xor(lane, count)),
        _ => return None,
    })
}
