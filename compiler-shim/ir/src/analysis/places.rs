//! The bytes that an access touches, and whether two accesses may share any.

use super::origins::Origins;
use crate::ir::*;

/// Bytes at a constant distance from a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub base: Value,
    pub distance: i64,
    pub size: u32,
}

pub struct Places {
    origins: Origins,
    /// The base and the distance of each pointer that has one.
    offsets: Vec<Option<(Value, i64)>>,
}

impl Places {
    pub fn new(function: &Function) -> Self {
        let mut places = Self { origins: Origins::new(function), offsets: vec![None; function.types.len()] };
        for inst in function.insts() {
            if let (Op::Offset, &[pointer, Value::Const(_, bytes)]) = (inst.op, &inst.args[..]) {
                let (base, distance) = places.split(pointer);
                places.offsets[inst.results[0].index()] = Some((base, distance.wrapping_add(bytes as i64)));
            }
        }
        places
    }

    fn split(&self, pointer: Value) -> (Value, i64) {
        pointer.reg().and_then(|reg| self.offsets[reg.index()]).unwrap_or((pointer, 0))
    }

    /// Of a load, a store or an atomic.
    pub fn of(&self, function: &Function, inst: &Inst) -> Option<Place> {
        let size = match inst.op {
            Op::Load(_) | Op::Atomic(..) if !inst.results.is_empty() => {
                inst.results.iter().map(|&result| function.type_of(result).size()).sum()
            }
            Op::Store(_) | Op::Atomic(..) => {
                inst.args[1..].iter().map(|&arg| function.type_of(arg).size()).sum()
            }
            _ => return None,
        };
        let (base, distance) = self.split(inst.args[0]);
        Some(Place { base, distance, size })
    }

    /// No other thread can reach it.
    pub fn is_private(&self, place: Place) -> bool {
        self.origins.space(place.base) == Space::Private
    }

    /// Both are seen with the same values in their bases.
    pub fn may_overlap(&self, one: Place, other: Place) -> bool {
        if one.base == other.base {
            let overlapping = 1 - i64::from(other.size)..one.size.into();
            return overlapping.contains(&other.distance.wrapping_sub(one.distance));
        }
        let spaces = [one, other].map(|each| self.origins.space(each.base));
        let is_apart = |object| {
            matches!(
                object,
                Object::Private(_)
                    | Object::Shared(_)
                    | Object::Constants
                    | Object::Pointee { restrict: true, .. }
            )
        };
        match [one, other].map(|each| self.origins.of(each.base).object()) {
            _ if spaces[0] != spaces[1] && !spaces.contains(&Space::Generic) => false,
            [Some(one), Some(other)] => one == other || !(is_apart(one) || is_apart(other)),
            _ => true,
        }
    }
}
