//! Advice and prefetches, for drivers that move managed memory.

use super::{Allocation, Hint};
use crate::stream::Stream;
use crate::{Result, device};
use rosehip_hal::{self as hal, Advice, Place};
use std::ops::Range;
use std::sync::Arc;

/// The device with this number, or `None` for the host's.
fn processor(ordinal: i32) -> Option<&'static dyn hal::Device> {
    Some(&*device::all().get(usize::try_from(ordinal).ok()?)?.driver)
}

impl Allocation {
    /// The driver's name for `range`, if the driver moves it.
    fn migrating(&self, range: &Range<u64>) -> Option<(Place<'_>, usize)> {
        let place = self.place((range.start - self.address) as usize)?;
        self.context()
            .info()
            .capabilities
            .migrates_managed_memory
            .then_some((place, (range.end - range.start) as usize))
    }

    /// Gives a hint a value, or takes it away, and tells the driver.
    pub fn advise(&self, hint: Hint, range: Range<u64>, value: Option<i32>) -> Result {
        self.set_hint(hint, range.clone(), value);
        let Some((Place::Memory(memory, offset), size)) = self.migrating(&range) else { return Ok(()) };
        let advice = match hint {
            Hint::ReadMostly => Advice::ReadMostly,
            Hint::PreferredLocation => Advice::PreferredLocation(value.and_then(processor)),
            Hint::AccessedBy(ordinal) => Advice::AccessedBy(processor(ordinal)),
            _ => return Ok(()),
        };
        self.context().status(memory.advise(offset, size, advice, value.is_some()))
    }

    /// Has `stream` move a range to the device or the host with this number.
    pub fn prefetch(&self, range: Range<u64>, ordinal: i32, stream: &Arc<Stream>) -> Result {
        self.set_hint(Hint::LastPrefetch, range.clone(), Some(ordinal));
        match self.migrating(&range) {
            Some((place, size)) if stream.context.reaches(self) && !stream.is_capturing() => stream
                .enqueue(|queue, _| stream.context.status(queue.prefetch(place, size, processor(ordinal)))),
            _ => Ok(()),
        }
    }
}
