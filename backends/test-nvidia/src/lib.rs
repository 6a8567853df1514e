//! A stand-in for NVIDIA's driver, with as many GPUs as `TEST_NVIDIA_DEVICES` says.
//!
//! It aborts on what the real one might let pass: a call outside its object's context, a stale handle, a command on
//! memory that is not there, and a context that ends before its children. The host faults on its device memory.
//! Each stream is a thread, and kernels are interpreted.

#![allow(non_snake_case)]

/// Defines functions of the driver. A body's value is the status, or what goes to the parameter before `=>`.
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(=> $result:ty)? $body:block)*) => {$(
        exports!(@one $name($($parameter: $ty),*) $($result)?, $body);
    )*};
    (@one $name:ident($($parameter:ident: $ty:ty),*), $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $ty),*) -> i32 {
            crate::run::<()>(|| $body).err().unwrap_or(0)
        }
    };
    (@one $name:ident($($parameter:ident: $ty:ty),*) $result:ty, $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(result: &mut $result, $($parameter: $ty),*) -> i32 {
            crate::run::<$result>(|| $body).map(|value| *result = value).err().unwrap_or(0)
        }
    };
}

mod device;
mod graph;
mod kernel;
mod memory;
mod ptx;
mod stream;
mod transfer;

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rosehip_nvidia::sys::{Handle, status};

/// The error is the driver's code. A broken rule is a panic, which aborts at the edge of the library.
type Status<T = ()> = Result<T, i32>;

/// Gives the `?` and `return` in a body a function of their own.
fn run<T>(body: impl FnOnce() -> Status<T>) -> Status<T> {
    body()
}

fn valid(condition: bool) -> Status {
    if condition { Ok(()) } else { Err(status::INVALID_VALUE) }
}

/// An object, and the device in whose context it was made.
type Entry = (Arc<dyn Any + Send + Sync>, usize);

static OBJECTS: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

fn add(object: impl Any + Send + Sync) -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    let handle = NEXT.fetch_add(1, Ordering::Relaxed);
    OBJECTS.lock().unwrap().insert(handle, (Arc::new(object), device::current()));
    Handle(handle)
}

fn find<T: Any + Send + Sync>(handle: Handle) -> Arc<T> {
    let entry = OBJECTS.lock().unwrap().get(&handle.0).cloned();
    let (object, device) = entry.unwrap_or_else(|| panic!("a stale handle for a {}", type_name::<T>()));
    assert_eq!(device, device::current(), "a {} of another context", type_name::<T>());
    object.downcast().unwrap_or_else(|_| panic!("a handle that is no {}", type_name::<T>()))
}

fn remove<T: Any + Send + Sync>(handle: Handle) -> Status {
    let _dropped_unlocked = find::<T>(handle);
    OBJECTS.lock().unwrap().remove(&handle.0);
    Ok(())
}

/// How many objects and allocations a device has.
fn children_of(device: usize) -> usize {
    let objects = OBJECTS.lock().unwrap().values().filter(|entry| entry.1 == device).count();
    objects + memory::allocations_of(device)
}
