//! The little that a test driver needs to know of a SPIR-V module. The Level Zero one includes this file too.

use std::collections::{HashMap, HashSet};
use std::env;

use crate::cards::{Card, Maker};

/// The kinds of parameter.
pub const GLOBAL: u8 = b'g';
/// A global pointer through which the kernel uses atomics.
pub const ATOMIC: u8 = b'a';
pub const LOCAL: u8 = b'l';
pub const VALUE: u8 = b'v';

const HEADER_SIZE: usize = 5;
const VERSION: usize = 1;
const ID_BOUND: usize = 3;

const ENTRY_POINT: u32 = 15;
const CAPABILITY: u32 = 17;
const TYPE_INT: u32 = 21;
const TYPE_FLOAT: u32 = 22;
const TYPE_VECTOR: u32 = 23;
const TYPE_POINTER: u32 = 32;
const CONSTANT: u32 = 43;
const FUNCTION: u32 = 54;
const PARAMETER: u32 = 55;
const VARIABLE: u32 = 59;
const LOAD: u32 = 61;
const STORE: u32 = 62;
const DECORATE: u32 = 71;
const COMPOSITE_CONSTRUCT: u32 = 80;
const COMPOSITE_EXTRACT: u32 = 81;
const CONVERT_FLOAT_TO_UNSIGNED: u32 = 109;
const CONVERT_FLOAT_TO_SIGNED: u32 = 110;
const GENERIC_CAST_TO_POINTER: u32 = 122;
const CONTROL_BARRIER: u32 = 224;
const MEMORY_BARRIER: u32 = 225;
const ATOMIC_LOAD: u32 = 227;
const ATOMIC_STORE: u32 = 228;
const ATOMIC_ADD: u32 = 234;
const ATOMIC_OR: u32 = 241;
const ATOMIC_XOR: u32 = 242;
const GROUP_ADD: u32 = 264;
/// Access chains, copies, casts and additions.
const ADDRESS_ARITHMETIC: [u32; 11] = [65, 66, 67, 70, 83, 117, 120, 121, 122, 124, 128];

const VOLATILE: u32 = 1;
const NONTEMPORAL: u32 = 4;

const CROSS_DEVICE: u32 = 0;
const SUB_GROUP: u32 = 3;
const REDUCE: u32 = 0;
const SATURATED: u32 = 28;

const FLOAT64: u32 = 10;
const GENERIC_POINTER: u32 = 38;

const WORKGROUP: u32 = 4;
const CROSS_WORKGROUP: u32 = 5;
const GENERIC: u32 = 8;

/// Which operand of an atomic instruction is its pointer.
fn atomic_pointer(opcode: u32) -> usize {
    if opcode == ATOMIC_STORE { 0 } else { 2 }
}

/// The newest SPIR-V 1.x that the device takes. 1.2 is the oldest that the back ends accept.
pub fn minor_version(card: Option<&Card>) -> u32 {
    if card.is_some() { 3 } else { 2 }
}

pub struct Module(Vec<u32>);

impl Module {
    pub fn new(bytes: &[u8]) -> Self {
        Self(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    /// Says what the device lacks for it.
    pub fn check(&self, card: Option<&Card>) -> Result<(), &'static str> {
        let needs = |capability| self.instructions().any(|it| it == (CAPABILITY, &[capability]));
        if self.0[VERSION] > (1 << 16) + (minor_version(card) << 8) {
            Err("SPIR-V that is too new")
        } else if card.is_some_and(|card| !card.has_doubles) && needs(FLOAT64) {
            Err("a kernel with doubles")
        } else if card.is_some_and(|card| card.maker == Maker::Mesa) && needs(GENERIC_POINTER) {
            Err("a kernel with generic pointers")
        } else if card.is_some_and(|card| card.maker == Maker::Mesa) && self.has_scope(CROSS_DEVICE) {
            Err("a fence or an atomic across devices")
        } else if card.is_some_and(|card| card.maker == Maker::Intel) && self.has_cached_volatile() {
            Err("a volatile access that the card would serve from its first cache")
        } else {
            Ok(())
        }
    }

    fn has_scope(&self, scope: u32) -> bool {
        let mut constants = HashSet::new();
        self.instructions().any(|instruction| match instruction {
            (CONSTANT, &[_, id, value]) if value == scope => !constants.insert(id),
            (MEMORY_BARRIER, [scope, _]) => constants.contains(scope),
            (opcode @ ATOMIC_LOAD..=ATOMIC_XOR, operands) => {
                constants.contains(&operands[atomic_pointer(opcode) + 1])
            }
            _ => false,
        })
    }

    fn has_cached_volatile(&self) -> bool {
        // The types of pointers that may be to global memory, and the values of those types.
        let mut global = HashSet::new();
        self.instructions().any(|instruction| match instruction {
            (TYPE_POINTER, &[id, CROSS_WORKGROUP | GENERIC, _]) => !global.insert(id),
            (LOAD, &[_, _, pointer, marks, ..]) | (STORE, &[pointer, _, marks, ..]) => {
                global.contains(&pointer) && marks & (VOLATILE | NONTEMPORAL) == VOLATILE
            }
            (opcode, &[ty, id, ..]) if opcode != STORE && global.contains(&ty) => {
                global.insert(id);
                false
            }
            _ => false,
        })
    }

    /// The opcode and the operands of each instruction.
    fn instructions(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut rest = &self.0[HEADER_SIZE..];
        std::iter::from_fn(move || {
            let words = rest.split_off(..(rest.first()? >> 16) as usize)?;
            Some((words[0] & 0xffff, &words[1..]))
        })
    }

    /// The kind of each parameter of the entry point.
    pub fn parameters(&self) -> Vec<u8> {
        let (mut entry, mut function, mut pointers, mut kinds) = (0, 0, HashMap::new(), Vec::new());
        // The parameter that each address, or the address in each variable, comes from.
        let (mut origins, mut variables) = (HashMap::new(), HashSet::new());
        for (opcode, operands) in self.instructions() {
            let mut derive = |id, from| origins.extend(origins.get(&from).map(|&index: &usize| (id, index)));
            match (opcode, operands) {
                (ENTRY_POINT, &[_, id, ..]) => entry = id,
                (TYPE_POINTER, &[id, WORKGROUP, _]) => _ = pointers.insert(id, LOCAL),
                (TYPE_POINTER, &[id, CROSS_WORKGROUP, _]) => _ = pointers.insert(id, GLOBAL),
                (FUNCTION, &[_, id, ..]) => function = id,
                (PARAMETER, &[ty, id]) if function == entry => {
                    origins.insert(id, kinds.len());
                    kinds.push(*pointers.get(&ty).unwrap_or(&VALUE));
                }
                (VARIABLE, &[_, id, ..]) => _ = variables.insert(id),
                (STORE, &[variable, value, ..]) if variables.contains(&variable) => derive(variable, value),
                (LOAD, &[_, id, variable, ..]) if variables.contains(&variable) => derive(id, variable),
                (_, &[_, id, from, ..]) if ADDRESS_ARITHMETIC.contains(&opcode) => derive(id, from),
                (ATOMIC_LOAD..=ATOMIC_XOR, _) => {
                    let origin = origins.get(&operands[atomic_pointer(opcode)]);
                    if let Some(kind @ &mut GLOBAL) = origin.map(|&index| &mut kinds[index]) {
                        *kind = ATOMIC;
                    }
                }
                _ => {}
            }
        }
        kinds
    }

    /// The module for the CPU driver, which has no atomics on generic pointers. Its spaces are all one, though.
    pub fn for_cpu(&self) -> Vec<u8> {
        let (mut out, mut next_id) = (self.0[..HEADER_SIZE].to_vec(), self.0[ID_BOUND]..);
        let mut emit = |opcode: u32, operands: &[u32]| {
            out.extend([(operands.len() as u32 + 1) << 16 | opcode].iter().chain(operands));
        };
        let breaks_atomics = env::var("TEST_DRIVER_BREAK").is_ok_and(|feature| feature == "atomics");
        let sub_group_scopes: HashMap<_, _> = (self.instructions())
            .filter_map(|it| if let (CONSTANT, &[ty, id, SUB_GROUP]) = it { Some((id, ty)) } else { None })
            .collect();
        // The global counterpart of each generic type, and of the type of each generic value.
        let (mut of_types, mut of_values) = (HashMap::new(), HashMap::new());
        // The type of a pair of each number type and of each number, and the pair for each saturated result.
        let [mut pairs_of_types, mut pairs_of_values, mut saturated] = [(); 3].map(|()| HashMap::new());
        for (opcode, operands) in self.instructions() {
            let mut operands = operands.to_vec();
            // A CPU's stores that pass its caches lose their order.
            if let (LOAD, [_, _, _, marks, ..]) | (STORE, [_, _, marks, ..]) = (opcode, &mut operands[..]) {
                *marks &= !NONTEMPORAL;
            }
            // The CPU driver takes a sub-group's barrier for a work-group's. A sum that nothing reads keeps its lanes
            // in step instead.
            if let (CONTROL_BARRIER, &[scope, ..]) = (opcode, &operands[..])
                && let Some((&ty, id)) = sub_group_scopes.get(&scope).zip(next_id.next())
            {
                emit(GROUP_ADD, &[ty, id, scope, REDUCE, scope]);
                emit(MEMORY_BARRIER, &operands[1..]);
                continue;
            }
            // Its library cannot saturate 32 lanes at once, but it converts pairs lane by lane.
            match (opcode, &mut operands[..]) {
                (DECORATE, [target, SATURATED]) => {
                    let pair = next_id.next().expect("ids are few");
                    saturated.insert(std::mem::replace(target, pair), pair);
                }
                (CONVERT_FLOAT_TO_UNSIGNED | CONVERT_FLOAT_TO_SIGNED, &mut [ty, id, from]) => {
                    let floats = next_id.next().expect("ids are few");
                    emit(COMPOSITE_CONSTRUCT, &[pairs_of_values[&from], floats, from, from]);
                    emit(opcode, &[pairs_of_types[&ty], saturated[&id], floats]);
                    emit(COMPOSITE_EXTRACT, &[ty, id, saturated[&id], 0]);
                    pairs_of_values.insert(id, pairs_of_types[&ty]);
                    continue;
                }
                _ => {}
            }
            let pointer = atomic_pointer(opcode);
            if (ATOMIC_LOAD..=ATOMIC_XOR).contains(&opcode)
                && let Some((&ty, id)) = of_values.get(&operands[pointer]).zip(next_id.next())
            {
                emit(GENERIC_CAST_TO_POINTER, &[ty, id, operands[pointer]]);
                operands[pointer] = id;
            }
            emit(if opcode == ATOMIC_ADD && breaks_atomics { ATOMIC_OR } else { opcode }, &operands);
            match (opcode, &operands[..]) {
                (TYPE_POINTER, &[generic, GENERIC, pointee]) => {
                    let global = next_id.next().expect("ids are few");
                    of_types.insert(generic, global);
                    emit(TYPE_POINTER, &[global, CROSS_WORKGROUP, pointee]);
                }
                (TYPE_INT | TYPE_FLOAT, &[number, ..]) => {
                    let pair = next_id.next().expect("ids are few");
                    pairs_of_types.insert(number, pair);
                    emit(TYPE_VECTOR, &[pair, number, 2]);
                }
                (_, &[ty, id, ..]) => {
                    of_values.extend(of_types.get(&ty).map(|&global| (id, global)));
                    pairs_of_values.extend(pairs_of_types.get(&ty).map(|&pair| (id, pair)));
                }
                _ => {}
            }
        }
        out[ID_BOUND] = next_id.start;
        out.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
