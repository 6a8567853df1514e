//! Each thread's own state. It has no thread-local destructor, so the program's destructors and exit handlers can
//! use it; what it owns is released by a pthread key, whose turn comes after theirs.

use crate::recent::Recent;
use rosehip_abi::*;
use rosehip_core::code::Kernel;
use rosehip_core::stream::Stream;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct State {
    pub device: Cell<i32>,
    /// The latest failure that was not read yet.
    pub last_error: Cell<hipError_t>,
    /// The outcome of the latest call.
    pub last_status: Cell<hipError_t>,
    /// An `_spt` call is running.
    pub per_thread_default: Cell<bool>,
    /// It has called a runtime API since it last chose a context of CUDA's driver API.
    pub uses_runtime: Cell<bool>,
    /// The next launch is that of a `<<<...>>>`.
    pub is_configured: Cell<bool>,
    owned: RefCell<Option<Owned>>,
}

#[derive(Default)]
pub struct Owned {
    pub configurations: Vec<Configuration>,
    /// The handle of its own stream on each device.
    pub streams: Vec<usize>,
    /// The devices of the contexts below the current one.
    pub contexts: Vec<i32>,
    /// The stack of the contexts of CUDA's driver API, with the current one on top.
    pub cuda_contexts: Vec<cuda::CUcontext>,
    /// What `cudaStreamGetCaptureInfo` lends to its caller.
    pub edge_data: Vec<cuda::cudaGraphEdgeData>,
    pub ranges: crate::cuda::Pushed,
    pub recent_kernels: Recent<Kernel>,
    pub recent_streams: Recent<Stream>,
}

/// The `<<<...>>>` of a launch whose arguments are being worked out.
pub struct Configuration {
    pub grid: dim3,
    pub block: dim3,
    pub shared: usize,
    pub stream: hipStream_t,
    /// From `hipSetupArgument`.
    pub arguments: Vec<u8>,
}

thread_local! {
    static STATE: ManuallyDrop<State> = const {
        ManuallyDrop::new(State {
            device: Cell::new(0),
            last_error: Cell::new(hipSuccess),
            last_status: Cell::new(hipSuccess),
            per_thread_default: Cell::new(false),
            uses_runtime: Cell::new(false),
            is_configured: Cell::new(false),
            owned: RefCell::new(None),
        })
    };
}

static RUNTIME_IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Some thread has called HIP, or CUDA's runtime API.
pub fn runtime_is_in_use() -> bool {
    RUNTIME_IS_IN_USE.load(Ordering::Relaxed)
}

pub fn is_failure(status: hipError_t) -> bool {
    status != hipSuccess && status != hipErrorNotReady
}

impl State {
    /// Records the outcome of a call of a runtime API.
    pub fn note(&self, status: hipError_t) {
        if !self.uses_runtime.replace(true) {
            RUNTIME_IS_IN_USE.store(true, Ordering::Relaxed);
        }
        self.last_status.set(status);
        if is_failure(status) {
            self.last_error.set(status);
        }
    }
}

#[inline]
pub fn with<T>(action: impl FnOnce(&State) -> T) -> T {
    STATE.with(|state| action(state))
}

#[inline]
pub fn owned<T>(action: impl FnOnce(&mut Owned) -> T) -> T {
    with(|state| action(state.owned.borrow_mut().get_or_insert_with(release_at_thread_exit)))
}

#[cold]
fn release_at_thread_exit() -> Owned {
    extern "C" fn release(_: *mut c_void) {
        let owned = with(|state| state.owned.take()).filter(|_| !rosehip_host::os::is_forked_child());
        crate::entry::value(|| {
            owned.into_iter().flat_map(|owned| owned.streams).for_each(|id| _ = Stream::destroy(id))
        });
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and the library is never unmapped.
        (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key exists. Any value but null arms its destructor.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
    Owned::default()
}
