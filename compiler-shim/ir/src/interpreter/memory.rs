//! The memory that one block sees. Each allocation has addresses of its own, so an overrun reaches no other.

use super::{GLOBAL, Launch};
use crate::ir::{Object, Program};
use crate::{Hidden, MAX_SCRATCH_PER_THREAD, scratch_size};

/// What memory holds before it is written.
const GARBAGE: u8 = 0xa5;

pub struct Memory<'a> {
    program: &'a Program,
    launch: &'a Launch,
    global: &'a mut [u8],
    /// The arguments, the dynamic shared and the scratch memory, the shared arrays, and each thread's private ones.
    regions: Vec<Vec<u8>>,
    /// Counts the stores that changed anything that another thread could see.
    pub version: u64,
}

const FIRST_SHARED: usize = 3;

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch, global: &'a mut [u8]) -> Self {
        let threads = launch.block.iter().product();
        let privates = (0..threads).flat_map(|_| &program.functions[0].privates);
        let arrays = program.shared.iter().chain(privates).map(|each| each.size as usize);
        let sizes = [launch.dynamic_shared as usize, scratch_size(MAX_SCRATCH_PER_THREAD, threads)]
            .into_iter()
            .chain(arrays);
        let regions =
            [launch.arguments.clone()].into_iter().chain(sizes.map(|size| vec![GARBAGE; size])).collect();
        Self { program, launch, global, regions, version: 0 }
    }

    fn first_private(&self) -> usize {
        FIRST_SHARED + self.program.shared.len()
    }

    pub fn argument(&self, index: u32) -> u64 {
        start(0) + u64::from(self.program.signature.parameters[index as usize].offset)
    }

    pub fn address(&mut self, object: Object, thread: usize) -> Option<u64> {
        let hidden = |wanted| self.launch.hidden.iter().find(|each| each.0 == wanted).map(|each| each.1);
        Some(match object {
            Object::Aggregate(index) => self.argument(index),
            Object::Pointee { index, .. } => self.load(self.argument(index), 8)?,
            Object::DynamicShared => start(1),
            Object::Scratch => start(2),
            Object::Shared(index) => start(FIRST_SHARED + index as usize),
            Object::Private(index) => start(
                self.first_private() + thread * self.program.functions[0].privates.len() + index as usize,
            ),
            Object::Hidden(Hidden::Arguments) => start(0),
            Object::Hidden(wanted) => hidden(wanted)?,
            Object::Constants => hidden(Hidden::Variables)?,
        })
    }

    fn bytes(&mut self, address: u64, size: u32) -> Option<&mut [u8]> {
        let region = match (address / GLOBAL) as usize {
            1 => &mut *self.global,
            number => self.regions.get_mut(number.checked_sub(2)?)?,
        };
        region.get_mut((address % GLOBAL) as usize..)?.get_mut(..size as usize)
    }

    pub fn load(&mut self, address: u64, size: u32) -> Option<u64> {
        let mut word = [0; 8];
        word[..size as usize].copy_from_slice(self.bytes(address, size)?);
        Some(u64::from_le_bytes(word))
    }

    pub fn store(&mut self, address: u64, size: u32, value: u64) -> Option<()> {
        self.version +=
            u64::from(self.load(address, size)? != value && address < start(self.first_private()));
        self.bytes(address, size)?.copy_from_slice(&value.to_le_bytes()[..size as usize]);
        Some(())
    }
}

fn start(region: usize) -> u64 {
    GLOBAL * (region as u64 + 2)
}
