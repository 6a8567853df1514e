//! User objects: the program's resources, destroyed when neither it nor a graph or a launch refers to them.

use super::Graph;
use crate::destructors::{self, Destructor};
use crate::lock::{Mutex, rank};
use crate::{Result, new_id, valid};
use rosehip_abi::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, Weak};

/// Each live object, with the references that the program itself holds.
static OBJECTS: Mutex<rank::UserObjects, FxHashMap<usize, Entry>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

struct Entry {
    object: Weak<UserObject>,
    held: References,
}

pub struct UserObject {
    id: usize,
    destructor: Destructor,
}

/// Counts of references to objects.
#[derive(Clone, Default)]
pub(super) struct References(FxHashMap<usize, (Arc<UserObject>, u64)>);

impl References {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, object: &Arc<UserObject>, count: u32) {
        self.0.entry(object.id).or_insert((object.clone(), 0)).1 += u64::from(count);
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.values().for_each(|(object, _)| self.add(object, 1));
    }

    fn count(&self, object: &UserObject) -> u64 {
        self.0.get(&object.id).map_or(0, |entry| entry.1)
    }

    /// As on ROCm, releasing more than are held does nothing. The caller holds the object, so it is not dropped here.
    fn release(&mut self, object: &UserObject, count: u64) {
        match self.count(object).checked_sub(count) {
            Some(0) => _ = self.0.remove(&object.id),
            Some(left) => _ = self.0.entry(object.id).and_modify(|entry| entry.1 = left),
            None => {}
        }
    }
}

impl UserObject {
    pub fn create(destructor: extern "C" fn(usize), data: usize, count: u32) -> usize {
        let object = Arc::new(Self { id: new_id(), destructor: (destructor, data) });
        let mut held = References::default();
        held.add(&object, count);
        OBJECTS.lock().insert(object.id, Entry { object: Arc::downgrade(&object), held });
        object.id
    }

    pub fn find(id: usize) -> Result<Arc<Self>> {
        OBJECTS.lock().get(&id).and_then(|entry| entry.object.upgrade()).ok_or(hipErrorInvalidValue)
    }

    fn with_held(&self, action: impl FnOnce(&mut References)) {
        OBJECTS.lock().entry(self.id).and_modify(|entry| action(&mut entry.held));
    }

    pub fn retain(self: &Arc<Self>, count: u32) {
        self.with_held(|held| held.add(self, count));
    }

    pub fn release(&self, count: u32) {
        self.with_held(|held| held.release(self, count.into()));
    }
}

impl Drop for UserObject {
    fn drop(&mut self) {
        OBJECTS.lock().remove(&self.id);
        destructors::put_off(self.destructor);
    }
}

impl Graph {
    /// With `moved`, the references are taken from the program's own.
    pub fn retain(&self, object: &Arc<UserObject>, count: u32, moved: bool) -> Result {
        valid(count > 0)?;
        self.body.lock().references.add(object, count);
        if moved {
            object.with_held(|held| held.release(object, held.count(object).min(count.into())));
        }
        Ok(())
    }

    pub fn release(&self, object: &UserObject, count: u32) -> Result {
        valid(count > 0).map(|()| self.body.lock().references.release(object, count.into()))
    }
}
