//! Tables from C handles to objects.

use crate::lock::{RwLock, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A number that no other object has had, that is larger than all before it, and that is no user address.
pub fn new_id() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1 << 48);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

/// The live objects of one kind. A handle that is stale, or of another kind, finds nothing.
pub struct Handles<T>(RwLock<rank::Leaf, FxHashMap<usize, Arc<T>>>);

impl<T> Default for Handles<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    pub fn insert(&self, id: usize, object: Arc<T>) {
        let _replaced = self.0.write().insert(id, object);
    }

    pub fn get(&self, id: usize) -> Option<Arc<T>> {
        self.0.read().get(&id).cloned()
    }

    pub fn any(&self, chosen: impl Fn(&T) -> bool) -> bool {
        self.0.read().values().any(|object| chosen(object))
    }

    pub fn remove(&self, id: usize) -> Option<Arc<T>> {
        self.0.write().remove(&id)
    }

    /// Removes the chosen objects. They are dropped by the caller, outside the table's lock.
    pub fn remove_if(&self, chosen: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        self.0.write().extract_if(|_, object| chosen(object)).map(|entry| entry.1).collect()
    }
}
