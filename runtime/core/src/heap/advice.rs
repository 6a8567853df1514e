//! Advice on managed memory. It is kept here for queries.

use super::Allocation;
use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hint {
    ReadMostly,
    PreferredLocation,
    LastPrefetch,
    CoarseGrain,
    AccessedBy(i32),
    /// Copies and fills without `Async` wait for their work on this memory, instead of only queueing it.
    Synchronous,
}

/// The hints on one slab, by address.
#[derive(Default)]
pub(super) struct Hints(FxHashMap<Hint, RangeMap<u64, i32>>);

impl Hints {
    pub fn clear(&mut self, range: Range<u64>) {
        self.0.values_mut().for_each(|values| values.remove(range.clone()));
    }
}

impl Allocation {
    /// The whole pages that hold a range of at least one byte, as far as they lie in this allocation.
    fn pages(&self, range: Range<u64>) -> Range<u64> {
        let page = rosehip_host::os::page_size() as u64;
        let end = (range.end - self.address).next_multiple_of(page).min(self.size as u64);
        range.start - (range.start - self.address) % page..self.address + end
    }

    pub fn set_hint(&self, hint: Hint, range: Range<u64>, value: Option<i32>) {
        let mut slots = self.slab.slots.lock();
        let values = slots.hints.0.entry(hint).or_default();
        match value {
            Some(value) => values.insert(self.pages(range), value),
            None => values.remove(self.pages(range)),
        }
    }

    pub fn has_synchronous_operations(&self) -> bool {
        self.hint(Hint::Synchronous, self.range()).is_some()
    }

    /// The value of a hint, if it is the same over the whole range.
    pub fn hint(&self, hint: Hint, range: Range<u64>) -> Option<i32> {
        let slots = self.slab.slots.lock();
        let (covered, &value) = slots.hints.0.get(&hint)?.get_key_value(&range.start)?;
        (covered.end >= range.end).then_some(value)
    }
}
