//! A thread's cache of the objects behind the handles that it used last. Finding an object here takes no lock, and keeps nothing alive.

use crate::thread::{self, Owned};
use rosehip_core::Result;
use std::sync::{Arc, Weak};

const SLOTS: usize = 32;

pub struct Recent<T>(Box<[(usize, Weak<T>); SLOTS]>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Box::default())
    }
}

/// The object that `key` named last time if it `still_serves`, or else the one from `look_up`.
#[inline]
pub fn find<T>(
    table: impl Fn(&mut Owned) -> &mut Recent<T>,
    key: usize,
    still_serves: impl FnOnce(&Arc<T>) -> bool,
    look_up: impl FnOnce() -> Result<Arc<T>>,
) -> Result<Arc<T>> {
    // Kernels' addresses lie 8 bytes apart, and handles 16.
    let slot = ((key >> 3) ^ (key >> 8)) % SLOTS;
    let known = thread::owned(|owned| Some(&table(owned).0[slot]).filter(|it| it.0 == key)?.1.upgrade());
    known.filter(still_serves).map_or_else(
        || {
            look_up()
                .inspect(|found| thread::owned(|owned| table(owned).0[slot] = (key, Arc::downgrade(found))))
        },
        Ok,
    )
}
