//! Handles, and the rules that hold for all of them.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rosehip_level_zero_sys::ze_handle_t;

use crate::{LOST, lock, violation};

pub const DRIVER: ze_handle_t = ze_handle_t(8);
pub const DEVICE: ze_handle_t = ze_handle_t(16);

/// An object, and the name of its type.
type Entry = (Arc<dyn Any + Send + Sync>, &'static str);

static OBJECTS: Mutex<BTreeMap<ze_handle_t, Entry>> = Mutex::new(BTreeMap::new());

/// No handle is used twice, so a stale one is always noticed.
static NEXT_HANDLE: AtomicUsize = AtomicUsize::new(24);

#[derive(Default)]
pub struct Life {
    parent: Option<Arc<Life>>,
    children: AtomicUsize,
    /// The commands that use it and have not completed.
    commands: AtomicUsize,
    is_destroyed: AtomicBool,
}

impl Life {
    /// Whether two objects are of one context.
    pub fn is_related(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        Arc::ptr_eq(self.root(), other.root())
    }

    fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, Self::root)
    }

    pub fn is_in_use(&self) -> bool {
        self.commands.load(SeqCst) > 0 && !LOST.load(SeqCst)
    }
}

/// A command's claim on an object.
pub struct Use(Arc<Life>);

impl Use {
    pub fn of(life: &Arc<Life>) -> Self {
        require!(!life.is_destroyed.load(SeqCst), "a command uses an object that is gone");
        life.commands.fetch_add(1, SeqCst);
        Self(life.clone())
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.commands.fetch_sub(1, SeqCst);
    }
}

pub struct Object<T> {
    pub handle: ze_handle_t,
    pub life: Arc<Life>,
    value: T,
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Object<Mutex<T>> {
    /// For the calls that two threads must not make on one object at once.
    pub fn exclusively(&self) -> std::sync::MutexGuard<'_, T> {
        self.try_lock()
            .unwrap_or_else(|_| violation(format_args!("two threads use one {}", type_name::<T>())))
    }
}

pub fn add<T: Send + Sync + 'static>(parent: Option<&Arc<Life>>, value: T) -> Arc<Object<T>> {
    parent.inspect(|parent| _ = parent.children.fetch_add(1, SeqCst));
    let life = Arc::new(Life { parent: parent.cloned(), ..Life::default() });
    let object = Arc::new(Object { handle: ze_handle_t(NEXT_HANDLE.fetch_add(8, SeqCst)), life, value });
    lock(&OBJECTS).insert(object.handle, (object.clone(), type_name::<T>()));
    object
}

pub fn get<T: Send + Sync + 'static>(handle: ze_handle_t) -> Arc<Object<T>> {
    let object = lock(&OBJECTS).get(&handle).cloned().and_then(|(object, _)| object.downcast().ok());
    object.unwrap_or_else(|| violation(format_args!("{handle:?} is no live {}", type_name::<T>())))
}

pub fn destroy<T: Send + Sync + 'static>(handle: ze_handle_t) -> Arc<Object<T>> {
    let object = get::<T>(handle);
    let life = &object.life;
    require!(life.children.load(SeqCst) == 0, "a {} is destroyed before its children", type_name::<T>());
    require!(!life.is_in_use(), "a {} is destroyed while a command uses it", type_name::<T>());
    life.is_destroyed.store(true, SeqCst);
    life.parent.iter().for_each(|parent| _ = parent.children.fetch_sub(1, SeqCst));
    lock(&OBJECTS).remove(&handle);
    object
}

pub fn kinds() -> Vec<&'static str> {
    lock(&OBJECTS).values().map(|&(_, kind)| kind).collect()
}

/// A structure that the caller passed, once its type is checked.
///
/// # Safety
/// It is one that starts with `stype`.
pub unsafe fn typed<'a, T: Default>(structure: *const T) -> &'a mut T {
    // SAFETY: passed on to the caller. Nothing writes to those that the interface calls constant.
    unsafe {
        let stype = |structure: *const T| *structure.cast::<u32>();
        require!(stype(structure) == stype(&T::default()), "a {} has another type", type_name::<T>());
        &mut *structure.cast_mut()
    }
}

/// Answers a query for a count, or for at most that many items.
///
/// # Safety
/// `out` is null, or has room for `count` items.
pub unsafe fn answer<T: Copy>(items: &[T], count: *mut u32, out: *mut T) {
    // SAFETY: passed on to the caller.
    unsafe {
        if *count == 0 || out.is_null() {
            return *count = items.len() as u32;
        }
        *count = (*count).min(items.len() as u32);
        out.copy_from(items.as_ptr(), *count as usize);
    }
}
