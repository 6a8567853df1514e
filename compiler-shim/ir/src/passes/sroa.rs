//! Scalar replacement of aggregates: private memory that is only used at fixed offsets moves into registers.
//!
//! Drivers do this too, but too late for our own analyses, which cannot see through memory.

use std::collections::{BTreeMap, BTreeSet};

use super::Job;
use crate::analysis::origins::{Origin, Origins, Usage};
use crate::ir::{Builder, Function, Object, Op, Outcome, Reg, Type, Value, low_bits};
use crate::{Result, canonical};

/// Each round can uncover pointers that were kept in the memory it removed.
const MOST_ROUNDS: usize = 8;

/// The registers that stand for an object's bytes, by offset, each with its size.
type Pieces = BTreeMap<i64, (Reg, i64)>;

pub fn run(job: &mut Job) -> Result<()> {
    job.program.functions.iter_mut().try_for_each(promote)
}

pub fn promote(function: &mut Function) -> Result<()> {
    for _ in 0..MOST_ROUNDS {
        if !function.has(|op| matches!(op, Op::Address(Object::Private(_)))) {
            break;
        }
        let origins = Origins::new(function);
        let promoted: BTreeMap<Object, Pieces> = (origins.usages(function).into_iter())
            .filter_map(|(object, usage)| Some((object, cut(function, object, &usage)?)))
            .collect();
        if promoted.is_empty() {
            break;
        }
        function.rewrite(|b, inst| {
            let (Op::Load(_) | Op::Store(_)) = inst.op else { return Outcome::Keep };
            let Origin::Object(object, Some(offset)) = origins.of(inst.args[0]) else { return Outcome::Keep };
            match (promoted.get(&object), inst.result()) {
                (None, _) => Outcome::Keep,
                (Some(pieces), Some(result)) => Outcome::Replace(read(b, pieces, offset, b.type_of(result))),
                (Some(pieces), None) => {
                    write(b, pieces, offset, inst.args[1]);
                    Outcome::Remove
                }
            }
        });
        canonical::restore(function)?;
    }
    Ok(())
}

/// Cuts an object at both ends of every access, if it can live in registers.
fn cut(function: &mut Function, object: Object, usage: &Usage) -> Option<Pieces> {
    if !matches!(object, Object::Private(_)) || usage.escapes || usage.accesses.is_empty() {
        return None;
    }
    let mut whole = BTreeMap::new();
    for &(start, ty) in &usage.accesses {
        let known = whole.entry((start?, start?.checked_add(ty.size().into())?)).or_insert(ty);
        *known = ty.max(*known);
    }
    let cuts: BTreeSet<i64> = whole.keys().flat_map(|&(start, end)| [start, end]).collect();
    let spans = cuts.iter().zip(cuts.iter().skip(1)).filter(|&(&start, &end)| end.abs_diff(start) <= 8);
    let piece = |(&start, &end): (&i64, &i64)| {
        let ty = whole.get(&(start, end)).copied().unwrap_or(Type::int(8 * (end - start) as u32));
        (start, (function.new_reg(ty), end - start))
    };
    Some(spans.map(piece).collect())
}

fn covered(pieces: &Pieces, offset: i64, ty: Type) -> impl Iterator<Item = (i64, Reg, i64)> {
    pieces
        .range(offset..offset + i64::from(ty.size()))
        .map(move |(&start, &(reg, size))| (8 * (start - offset), reg, size))
}

fn read(b: &Builder, pieces: &Pieces, offset: i64, ty: Type) -> Value {
    let parts: Vec<_> = covered(pieces, offset, ty).collect();
    if let [(_, reg, _)] = parts[..] {
        return b.cast(reg, ty);
    }
    // Masking also keeps a piece that was never written from spoiling the others.
    let place = |(shift, reg, size): (i64, Reg, i64)| {
        b.shl(b.and(b.cast(reg, Type::I64), low_bits(8 * size as u32) as i64), shift)
    };
    b.cast(parts.into_iter().map(place).fold(Value::i64(0), |all, part| b.or(all, part)), ty)
}

fn write(b: &Builder, pieces: &Pieces, offset: i64, value: Value) {
    for (shift, reg, _) in covered(pieces, offset, b.type_of(value)) {
        let part = if shift == 0 { value } else { b.lshr(b.cast(value, Type::I64), shift) };
        b.set(reg, b.cast(part, b.type_of(reg)));
    }
}
