//! Gives each access whose address is a constant away from an earlier one's that address and the constant.
//!
//! The constant then costs nothing, and later passes see which accesses are adjacent and which are apart.

use rustc_hash::FxHashMap;

use crate::analysis::nest::Nest;
use crate::analysis::origins::Origins;
use crate::analysis::sums::{Sum, Sums, Terms};
use crate::ir::*;

/// An instruction holds a smaller offset than this.
const FURTHEST: u64 = 1 << 23;

pub fn run(function: &mut Function) {
    let (nest, origins) = (Nest::new(function), Origins::new(function));
    let (exact, wrapping) = (Sums::new(function, false), Sums::new(function, true));
    // By the terms of its address, an earlier access's block, pointer and constant.
    let mut earlier = FxHashMap::<Terms, (BlockId, Value, i64)>::default();
    function.rewrite(|b, inst| {
        let (Op::Load(_) | Op::Store(_) | Op::Atomic(..)) = inst.op else { return Outcome::Keep };
        let (id, pointer) = (b.current_block(), inst.args[0]);
        // Two places in shared memory are too near each other to differ only above 32 bits.
        let is_shared = origins.space(pointer) == Space::Shared;
        let Sum { constant, terms } = if is_shared { &wrapping } else { &exact }.of(pointer);
        let known = earlier.entry(terms).or_insert((id, pointer, constant));
        let (home, base, distance) = (known.0, known.1, constant.wrapping_sub(known.2));
        let distance = if is_shared { (distance as i32).into() } else { distance };
        if nest.is_in_scope(home, id) && distance.unsigned_abs() < FURTHEST {
            inst.args[0] = b.offset(base, distance);
        } else {
            *known = (id, pointer, constant);
        }
        Outcome::Keep
    });
}
