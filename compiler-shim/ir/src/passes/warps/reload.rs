//! Loads from shared memory where the source does, after a branch in which other lanes store.
//!
//! For `if (first) word = x; use(word);` an optimiser that sees one thread moves the load to the side with no store,
//! and there it would run in no set order with that store.

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::origins::{Origin, Origins};
use crate::canonical::leave_ssa;
use crate::ir::*;

pub fn run(function: &mut Function) {
    if !function.has(|op| matches!(op, Op::Address(object) if object.space() == Space::Shared)) {
        return;
    }
    let (nest, definitions, origins) =
        (Nest::new(function), Definitions::new(function), Origins::new(function));
    // The access by which a block leaves `value` in shared memory, or finds it there.
    let last_access = |(&value, &from): (&Value, &BlockId)| {
        for inst in function.blocks[from].insts.iter().rev() {
            match (inst.op, &inst.args[..]) {
                (Op::Load(access), &[address]) if value == inst.results[0].into() => {
                    return Some((address, access, false));
                }
                (Op::Store(access), &[address, stored]) if stored == value => {
                    return Some((address, access, true));
                }
                _ if inst.op.has_effects() => break,
                _ => {}
            }
        }
        None
    };
    let mut reloads = Vec::new();
    for (id, block) in function.blocks.iter().enumerate().filter(|&(id, _)| nest.headed_by(id).is_none()) {
        for &parameter in &block.parameters {
            let sides = definitions.incoming(parameter).iter().zip(&nest.predecessors[id]);
            let Some(sides) = sides.map(last_access).collect::<Option<Vec<_>>>() else { continue };
            let (address, access, stores) = sides[0];
            let is_fixed = matches!(origins.of(address), Origin::Object(_, Some(_)));
            let is_same = |side: &(Value, Access, bool)| {
                !side.1.volatile
                    && if is_fixed { origins.of(side.0) == origins.of(address) } else { side.0 == address }
            };
            if origins.space(address) == Space::Shared
                && sides.iter().all(is_same)
                && sides.iter().any(|side| side.2 != stores)
            {
                let loaded = definitions.incoming(parameter).iter().zip(&sides).find(|(_, side)| !side.2);
                let location =
                    loaded.and_then(|(&value, _)| definitions.inst(value)).map(|load| load.location);
                reloads.push((
                    id,
                    parameter,
                    address,
                    origins.of(address),
                    access,
                    location.unwrap_or_default(),
                ));
            }
        }
    }
    if reloads.is_empty() {
        return;
    }
    leave_ssa(function);
    for (id, parameter, address, origin, access, location) in reloads {
        function.rewrite_blocks([id], |b, inst| {
            if inst.result() != Some(parameter) {
                return Outcome::Keep;
            }
            b.locate(location);
            let address = match origin {
                Origin::Object(object, Some(offset)) => b.offset(b.address(object), offset),
                _ => address,
            };
            Outcome::Replace(b.load_with(b.type_of(parameter), address, access))
        });
    }
}
