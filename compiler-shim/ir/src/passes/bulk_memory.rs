//! Expands copies and fills of memory into loads and stores.

use crate::analysis::origins::{Origin, Origins};
use crate::ir::{Access, Builder, Function, Object, Op, Outcome, Type, Value};

/// More pieces than this make a loop.
const MOST_UNROLLED: u64 = 64;

pub fn expand(function: &mut Function) {
    let origins = Origins::new(function);
    let privates = function.privates.clone();
    // Other producers do not say how a fill is aligned.
    let known_align = |pointer| match origins.of(pointer) {
        Origin::Object(Object::Private(index), Some(offset)) => {
            Access::aligned(privates[index as usize].align).at(offset as u64).align
        }
        _ => 1,
    };
    function.rewrite(|b, inst| {
        match (inst.op, &inst.args[..]) {
            (Op::MoveMemory { align }, &[to, from, size]) => {
                let objects = origins.of(to).object().zip(origins.of(from).object());
                let apart =
                    objects.is_some_and(|(to, from)| to != from && to.space() == crate::ir::Space::Private);
                copy(b, to, from, size, align, apart);
            }
            (Op::FillMemory { align }, &[to, byte, size]) => {
                fill(b, to, byte, size, align.max(known_align(to)))
            }
            _ => return Outcome::Keep,
        }
        Outcome::Remove
    });
}

/// Copies `size` bytes. Unless the ranges are known to be `apart`, they may overlap.
pub fn copy(b: &Builder, to: Value, from: Value, size: Value, align: u32, apart: bool) {
    if let Some(pieces) = pieces(size, align) {
        let load =
            |&(offset, ty, access): &(i64, Type, Access)| b.load_with(ty, b.offset(from, offset), access);
        let values: Vec<_> = pieces.iter().map(load).collect();
        pieces
            .into_iter()
            .zip(values)
            .for_each(|((offset, _, access), value)| b.store_with(b.offset(to, offset), value, access));
        return;
    }
    let (ty, count) = elements(b, size, align);
    let backwards = (!apart).then(|| b.ult(b.sub(b.cast(to, Type::I64), b.cast(from, Type::I64)), size));
    b.repeat(count, |index| {
        let index =
            backwards.map_or(index, |backwards| b.select(backwards, b.add(count, b.not(index)), index));
        b.store(b.element(to, ty, index), b.load(ty, b.element(from, ty, index)));
    });
}

fn fill(b: &Builder, to: Value, byte: Value, size: Value, align: u32) {
    let repeated = |ty| b.mul(b.cast(byte, ty), 0x0101_0101_0101_0101);
    if let Some(pieces) = pieces(size, align) {
        pieces
            .into_iter()
            .for_each(|(offset, ty, access)| b.store_with(b.offset(to, offset), repeated(ty), access));
        return;
    }
    let (ty, count) = elements(b, size, align);
    b.repeat(count, |index| b.store(b.element(to, ty, index), repeated(ty)));
}

/// The widest aligned pieces of a small, fixed range.
fn pieces(size: Value, align: u32) -> Option<Vec<(i64, Type, Access)>> {
    let widest = u64::from(align.min(8));
    let size = size.constant().filter(|size| size / widest <= MOST_UNROLLED)?;
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < size {
        let width = widest.min(1 << (size - offset).ilog2());
        pieces.push((offset as i64, Type::int(8 * width as u32), Access::aligned(align).at(offset)));
        offset += width;
    }
    Some(pieces)
}

/// The range as an array of the widest aligned integers.
fn elements(b: &Builder, size: Value, align: u32) -> (Type, Value) {
    let width = Access::aligned(align.min(8)).at(size.constant().unwrap_or(1)).align;
    (Type::int(8 * width), b.lshr(size, i64::from(width.ilog2())))
}
