//! The code objects, kernels and variables that programs and their libraries register.
//!
//! A compiler unregisters a code object from an exit handler, before the destructors of older objects run, and the
//! same call also announces `dlclose`. So unregistering only retires it: it goes when it is known to be unmapped.

use super::image::Source;
use super::{Function, Image, Symbol, ahead};
use crate::device;
use crate::lock::{Mutex, RwLock, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::ffi::CStr;
use std::sync::Arc;

/// The objects that share one key, oldest first.
type Claimants<T> = SmallVec<[Arc<T>; 1]>;

/// Objects by the program's key for them. Several code objects may bring the same key; the first one serves.
struct Keyed<T>(RwLock<rank::Registry, FxHashMap<usize, Claimants<T>>>);

impl<T> Keyed<T> {
    const fn new() -> Self {
        Self(RwLock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    fn add(&self, key: usize, object: Arc<T>) {
        self.0.write().entry(key).or_default().push(object);
    }

    fn get(&self, key: usize) -> Option<Arc<T>> {
        self.0.read().get(&key)?.first().cloned()
    }

    fn remove(&self, key: usize, chosen: impl Fn(&T) -> bool) {
        let mut table = self.0.write();
        let Some(objects) = table.get_mut(&key) else { return };
        objects.retain(|object| !chosen(object));
        if objects.is_empty() {
            table.remove(&key);
        }
    }
}

static FUNCTIONS: Keyed<Function> = Keyed::new();
static SYMBOLS: Keyed<Symbol> = Keyed::new();
static BINARIES: Mutex<rank::Binaries, FxHashMap<usize, Binary>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static RETIRED: Mutex<rank::Leaf, Vec<Retired>> = Mutex::new(Vec::new());

struct Binary {
    image: Arc<Image>,
    /// An address inside the program or library that holds it.
    anchor: usize,
    keys: Vec<usize>,
    /// Its kernels, until [`functions_once`] has been asked for them.
    functions: Vec<Arc<Function>>,
}

struct Retired {
    id: usize,
    anchor: usize,
    holder: Option<u64>,
}

/// Identifies the loaded program or library that holds an address.
pub type FindHolder = fn(usize) -> Option<u64>;

/// Returns the code object's handle. Nothing of it is read yet.
pub fn register(source: Source, anchor: usize, find_holder: FindHolder) -> usize {
    device::before_each_opening(ahead::start_all);
    let retired = std::mem::take(&mut *RETIRED.lock());
    if !retired.is_empty() {
        // A retired code object is gone if its address now belongs to another library, or if its own library is
        // registering again, and so must have been closed and reopened.
        let opening = find_holder(anchor);
        let (gone, kept): (Vec<_>, _) = retired
            .into_iter()
            .partition(|old| old.holder == opening || old.holder != find_holder(old.anchor));
        RETIRED.lock().extend(kept);
        gone.into_iter().filter_map(|old| remove(old.id)).for_each(|image| image.unload());
    }
    add(Image::new(source), anchor)
}

pub fn unregister(id: usize, find_holder: FindHolder) {
    let Some((image, anchor)) = BINARIES.lock().get(&id).map(|it| (it.image.clone(), it.anchor)) else {
        return;
    };
    image.stop_reading_ahead();
    let holder = find_holder(anchor);
    RETIRED.lock().push(Retired { id, anchor, holder });
}

pub(super) fn add(image: Arc<Image>, anchor: usize) -> usize {
    let id = image.id;
    BINARIES.lock().insert(id, Binary { image, anchor, keys: Vec::new(), functions: Vec::new() });
    id
}

pub(super) fn remove(id: usize) -> Option<Arc<Image>> {
    let binary = BINARIES.lock().remove(&id)?;
    for key in binary.keys {
        FUNCTIONS.remove(key, |function| function.image.id == id);
        SYMBOLS.remove(key, |symbol| symbol.image.id == id);
    }
    Some(binary.image)
}

pub fn image(id: usize) -> Option<Arc<Image>> {
    Some(BINARIES.lock().get(&id)?.image.clone())
}

/// The handles of all code objects, the newest first.
pub(super) fn newest_images() -> Vec<usize> {
    let mut ids: Vec<_> = BINARIES.lock().keys().copied().collect();
    ids.sort_unstable_by(|older, newer| newer.cmp(older));
    ids
}

/// The kernels that the program has registered for a code object, if `accept` takes their number. Only the first
/// call gets them.
pub(super) fn functions_once(id: usize, accept: impl FnOnce(usize) -> bool) -> Option<Vec<Arc<Function>>> {
    let functions = std::mem::take(&mut BINARIES.lock().get_mut(&id)?.functions);
    (!functions.is_empty() && accept(functions.len())).then_some(functions)
}

/// Registers a kernel under `key`, or else under its own id.
pub fn add_function(binary: usize, key: Option<usize>, name: &CStr) -> Option<Arc<Function>> {
    let mut binaries = BINARIES.lock();
    let binary = binaries.get_mut(&binary)?;
    let function = Arc::new(Function::new(binary.image.clone(), name.into(), key));
    binary.keys.push(function.key);
    binary.functions.extend(key.map(|_| function.clone()));
    FUNCTIONS.add(function.key, function.clone());
    Some(function)
}

pub fn add_symbol(binary: usize, key: usize, name: &str) {
    if let Some(binary) = BINARIES.lock().get_mut(&binary) {
        binary.keys.push(key);
        SYMBOLS.add(key, Arc::new(Symbol { image: binary.image.clone(), name: name.into() }));
    }
}

/// A kernel by its address in the program, or by its `hipFunction_t`.
pub fn function(key: usize) -> Option<Arc<Function>> {
    FUNCTIONS.get(key)
}

pub fn symbol(key: usize) -> Option<Arc<Symbol>> {
    SYMBOLS.get(key)
}
