//! The little that the driver needs to know of a SPIR-V module.

use std::collections::HashMap;

use crate::device::SPIRV_VERSION;

/// The kinds of parameter.
pub const GLOBAL: u8 = b'g';
pub const LOCAL: u8 = b'l';
pub const VALUE: u8 = b'v';

const HEADER_SIZE: usize = 5;
const ID_BOUND: usize = 3;

const ENTRY_POINT: u32 = 15;
const TYPE_POINTER: u32 = 32;
const FUNCTION: u32 = 54;
const PARAMETER: u32 = 55;
const GENERIC_CAST_TO_POINTER: u32 = 122;
const ATOMIC_LOAD: u32 = 227;
const ATOMIC_STORE: u32 = 228;
const ATOMIC_XOR: u32 = 242;

const WORKGROUP: u32 = 4;
const CROSS_WORKGROUP: u32 = 5;
const GENERIC: u32 = 8;

pub struct Module(Vec<u32>);

impl Module {
    pub fn new(bytes: &[u8]) -> Self {
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        require!((words[1] >> 16, words[1] >> 8 & 0xff) <= SPIRV_VERSION, "SPIR-V that is too new");
        Self(words)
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
        for instruction in self.instructions() {
            match instruction {
                (ENTRY_POINT, &[_, id, ..]) => entry = id,
                (TYPE_POINTER, &[id, WORKGROUP, _]) => _ = pointers.insert(id, LOCAL),
                (TYPE_POINTER, &[id, CROSS_WORKGROUP, _]) => _ = pointers.insert(id, GLOBAL),
                (FUNCTION, &[_, id, ..]) => function = id,
                (PARAMETER, [ty, _]) if function == entry => kinds.push(*pointers.get(ty).unwrap_or(&VALUE)),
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
        // The global counterpart of each generic type, and of the type of each generic value.
        let (mut of_types, mut of_values) = (HashMap::new(), HashMap::new());
        for (opcode, operands) in self.instructions() {
            let mut operands = operands.to_vec();
            let pointer = if opcode == ATOMIC_STORE { 0 } else { 2 };
            if (ATOMIC_LOAD..=ATOMIC_XOR).contains(&opcode)
                && let Some((&ty, id)) = of_values.get(&operands[pointer]).zip(next_id.next())
            {
                emit(GENERIC_CAST_TO_POINTER, &[ty, id, operands[pointer]]);
                operands[pointer] = id;
            }
            emit(opcode, &operands);
            match (opcode, &operands[..]) {
                (TYPE_POINTER, &[generic, GENERIC, pointee]) => {
                    let global = next_id.next().expect("ids are few");
                    of_types.insert(generic, global);
                    emit(TYPE_POINTER, &[global, CROSS_WORKGROUP, pointee]);
                }
                (_, &[ty, id, ..]) => of_values.extend(of_types.get(&ty).map(|&global| (id, global))),
                _ => {}
            }
        }
        out[ID_BOUND] = next_id.start;
        out.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}
