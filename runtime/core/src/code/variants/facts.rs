//! What is true of one launch, and whether that is what a variant assumes.

use crate::code::{Arguments, Shape};
use crate::memory::{self, Owner};
use rosehip_ir::{Interface, Specialization};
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

    /// The pointer parameters that are `restrict` in this launch.
    fn restrict(&self) -> SmallVec<[u32; 16]> {
        let pointers = &self.interface.opportunities.pointers;
        if !pointers.iter().any(|pointer| pointer.may_restrict) {
            return SmallVec::new();
        }
        let starts: SmallVec<[_; 16]> = pointers
            .iter()
            .map(|pointer| self.value(pointer.index).filter(|&address| is_plain_start(address)))
            .collect();
        let all = || pointers.iter().zip(&starts);
        let proven = all().filter(|&(pointer, start)| {
            let mut rivals =
                all().filter(|(other, _)| other.index != pointer.index && (other.written || pointer.written));
            pointer.may_restrict
                && start.is_some()
                && rivals.all(|(_, other)| other.is_some() && other != start)
        });
        proven.map(|(pointer, _)| pointer.index).collect()
    }

    pub fn all(&self) -> Specialization {
        let integers = self.interface.opportunities.integers.iter();
        Specialization {
            block: Some(self.shape.block),
            grid: Some(self.shape.grid),
            integers: integers.filter_map(|&index| Some((index, self.value(index)?))).collect(),
            restrict: self.restrict().into_vec(),
            ..Specialization::default()
        }
    }

    /// Takes out of `assumed`, which is for this block size, all that is not true here.
    pub fn narrow(&self, assumed: &mut Specialization) {
        let restrict = self.restrict();
        assumed.grid.take_if(|grid| *grid != self.shape.grid);
        assumed.integers.retain(|&(index, value)| self.value(index) == Some(value));
        assumed.restrict.retain(|index| restrict.contains(index));
    }

    pub fn have_numbers_of(&self, assumed: &Specialization) -> bool {
        assumed.block == Some(self.shape.block)
            && assumed.grid.is_none_or(|grid| grid == self.shape.grid)
            && assumed.integers.iter().all(|&(index, value)| self.value(index) == Some(value))
    }

    pub fn have_pointers_of(&self, assumed: &Specialization) -> bool {
        let restrict = if assumed.restrict.is_empty() { SmallVec::new() } else { self.restrict() };
        assumed.restrict.iter().all(|index| restrict.contains(index))
    }
}

/// Whether a kernel that is given `address` can only mean the one allocation that starts there.
///
/// Any other address may be an end pointer, or be offset from another allocation. Null may be the base for
/// offsets that are whole addresses.
fn is_plain_start(address: u64) -> bool {
    let is_start = |found: memory::Allocation| {
        found.address == address && matches!(found.owner, Owner::User | Owner::Pool(_))
    };
    memory::find(address).is_some_and(is_start) && memory::find(address - 1).is_none()
}
