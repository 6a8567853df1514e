//! User objects: the program's resources, destroyed when neither it nor a graph or a launch refers to them.

use super::Graph;
use crate::{Result, new_id, valid};
use parking_lot::Mutex;
use rosehip_abi::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, Weak};

/// Each live object, with the references that the program itself holds.
static OBJECTS: Mutex<FxHashMap<usize, Entry>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

struct Entry {
    object: Weak<UserObject>,
    held: References,
}

pub struct UserObject {
    id: usize,
    destructor: extern "C" fn(usize),
    data: usize,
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

    /// Releases up to `count`. The caller holds the object, so its destructor does not run here.
    fn release(&mut self, object: &UserObject, count: u32) {
        let left = self.0.get_mut(&object.id).map(|entry| {
            entry.1 = entry.1.saturating_sub(count.into());
            entry.1
        });
        if left == Some(0) {
            self.0.remove(&object.id);
        }
    }
}

impl UserObject {
    pub fn create(destructor: extern "C" fn(usize), data: usize, count: u32) -> usize {
        let object = Arc::new(Self { id: new_id(), destructor, data });
        let mut held = References::default();
        held.add(&object, count);
        OBJECTS.lock().insert(object.id, Entry { object: Arc::downgrade(&object), held });
        object.id
    }

    pub fn find(id: usize) -> Result<Arc<Self>> {
        OBJECTS.lock().get(&id).and_then(|entry| entry.object.upgrade()).ok_or(hipErrorInvalidValue)
    }

    pub fn retain(self: &Arc<Self>, count: u32) {
        OBJECTS.lock().entry(self.id).and_modify(|entry| entry.held.add(self, count));
    }

    pub fn release(&self, count: u32) {
        OBJECTS.lock().entry(self.id).and_modify(|entry| entry.held.release(self, count));
    }
}

impl Drop for UserObject {
    fn drop(&mut self) {
        OBJECTS.lock().remove(&self.id);
        (self.destructor)(self.data);
    }
}

impl Graph {
    /// With `moved`, the references are taken from the program's own.
    pub fn retain(&self, object: &Arc<UserObject>, count: u32, moved: bool) -> Result {
        valid(count > 0)?;
        self.body.lock().references.add(object, count);
        if moved {
            object.release(count);
        }
        Ok(())
    }

    pub fn release(&self, object: &UserObject, count: u32) -> Result {
        valid(count > 0).map(|()| self.body.lock().references.release(object, count))
    }
}
