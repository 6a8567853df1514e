//! What is true of one launch, and whether that is what a variant assumes.

use crate::code::{Arguments, Shape};
use crate::heap::is_lone_start;
use rosehip_ir::{Interface, Specialization, VECTOR_BYTES};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub interface: &'a Interface,
    pub shape: Shape,
    pub arguments: Arguments<'a>,
}

impl Facts<'_> {
    fn value(&self, index: u32) -> Option<u64> {
        let parameter = self.interface.signature.parameters.get(index as usize)?;
        let mut bytes = [0; 8];
        self.arguments.read(index as usize, parameter, bytes.get_mut(..parameter.size as usize)?).ok()?;
        Some(u64::from_le_bytes(bytes))
    }

    /// The address in each of the kernel's pointers, where the kernel can only mean the allocation that starts there.
    ///
    /// Any other address may be an end pointer, or be offset from another allocation. Null may be the base for
    /// offsets that are whole addresses.
    fn starts(&self) -> SmallVec<[Option<u64>; 8]> {
        let pointers = self.interface.opportunities.pointers.iter();
        pointers.map(|pointer| self.value(pointer.index).filter(|&address| is_lone_start(address))).collect()
    }

    /// Whether the pointer parameter `index` is `restrict`, given the [`Self::starts`] of this launch.
    fn is_restrict(&self, index: u32, starts: &[Option<u64>]) -> bool {
        let all = || self.interface.opportunities.pointers.iter().zip(starts);
        all().find(|(pointer, _)| pointer.index == index).is_some_and(|(pointer, start)| {
            let mut rivals =
                all().filter(|(other, _)| other.index != index && (other.written || pointer.written));
            pointer.may_restrict
                && start.is_some()
                && rivals.all(|(_, other)| other.is_some() && other != start)
        })
    }

    /// Takes out of `pointers` those that are not `restrict` in this launch.
    fn keep_restrict(&self, pointers: &mut Vec<u32>) {
        if !pointers.is_empty() {
            let starts = self.starts();
            pointers.retain(|&index| self.is_restrict(index, &starts));
        }
    }

    fn is_aligned(&self, index: u32) -> bool {
        self.value(index).is_some_and(|address| address.is_multiple_of(VECTOR_BYTES.into()))
    }

    /// All that is true of this launch.
    pub fn all(&self) -> Specialization {
        let integers = self.interface.opportunities.integers.iter();
        let pointers = self.interface.opportunities.pointers.iter().filter(|pointer| pointer.may_restrict);
        let mut restrict = pointers.map(|pointer| pointer.index).collect();
        self.keep_restrict(&mut restrict);
        Specialization {
            block: Some(self.shape.block),
            grid: Some(self.shape.grid),
            integers: integers.filter_map(|&index| Some((index, self.value(index)?))).collect(),
            restrict,
            aligned: (self.interface.opportunities.pointers.iter().map(|pointer| pointer.index))
                .filter(|&index| self.is_aligned(index))
                .collect(),
            ..Specialization::default()
        }
    }

    /// Takes out of `assumed`, which is for this block size, all that is not true here.
    pub fn narrow(&self, assumed: &mut Specialization) {
        assumed.grid.take_if(|grid| *grid != self.shape.grid);
        assumed.integers.retain(|&(index, value)| self.value(index) == Some(value));
        assumed.aligned.retain(|&index| self.is_aligned(index));
        self.keep_restrict(&mut assumed.restrict);
    }

    pub fn have_numbers_of(&self, assumed: &Specialization) -> bool {
        assumed.block == Some(self.shape.block)
            && assumed.grid.is_none_or(|grid| grid == self.shape.grid)
            && assumed.integers.iter().all(|&(index, value)| self.value(index) == Some(value))
            && assumed.aligned.iter().all(|&index| self.is_aligned(index))
    }

    pub fn have_pointers_of(&self, assumed: &Specialization) -> bool {
        assumed.restrict.is_empty() || {
            let starts = self.starts();
            assumed.restrict.iter().all(|&index| self.is_restrict(index, &starts))
        }
    }
}
