//! What a driver gets in place of the C library calls that would change the whole process.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};
use std::mem::{self, MaybeUninit};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{arch, ptr};

use rosehip_host::os;

use crate::elf::Object;
use crate::{Dlopen, Library, REAL_DLOPEN, file_name, is_pocl, lending, paging, settings};

/// CPU drivers keep private arrays on a worker's stack.
const WORKER_STACK_SIZE: usize = 64 << 20;
/// PoCL keeps those of a whole block there. This has room for the most threads with the largest arrays.
const POCL_STACK_SIZE: usize = 640 << 20;

/// The smallest stack that a thread of PoCL's was given, or `usize::MAX`.
static SMALLEST_POCL_STACK: AtomicUsize = AtomicUsize::new(usize::MAX);

type Destructor = unsafe extern "C" fn(*mut c_void);

unsafe extern "C" {
    fn __cxa_atexit(destructor: Destructor, object: *mut c_void, owner: *mut c_void) -> c_int;
    fn __cxa_thread_atexit_impl(destructor: Destructor, object: *mut c_void, owner: *mut c_void) -> c_int;
}

pub fn symbols() -> Vec<(&'static CStr, usize)> {
    let hooks = [
        (c"__cxa_atexit", hold_exit_handler as *const ()),
        (c"__cxa_thread_atexit", defer_thread_destructor as _),
        (c"__cxa_thread_atexit_impl", defer_thread_destructor as _),
        (c"sigaction", keep_signal_action as _),
        (c"signal", keep_signal_handler as _),
        (c"sigaltstack", keep_signal_stack as _),
        (c"pthread_create", create_quiet_thread as _),
        (c"pthread_getattr_np", stack_in_use as _),
        (c"dlopen", open_isolated as _),
        (c"rand", own_random as _),
        (c"random", own_random as _),
        (c"srand", own_seed as _),
        (c"srandom", own_seed as _),
        (c"strtok", own_token as _),
        (c"getenv", safe_setting as _),
    ];
    hooks.map(|(name, hook)| (name, hook as usize)).into()
}

/// The host's `rand` sequence stays its own, so that a seeded program gets the same numbers in every run.
extern "C" fn own_random() -> c_long {
    fastrand::i32(0..).into()
}

extern "C" fn own_seed(seed: c_uint) {
    fastrand::seed(seed.into());
}

/// The host may be in the middle of a `strtok` loop of its own.
unsafe extern "C" fn own_token(text: *mut c_char, separators: *const c_char) -> *mut c_char {
    thread_local! {
        static REST: Cell<*mut c_char> = const { Cell::new(ptr::null_mut()) };
    }
    // SAFETY: the caller keeps to `strtok`'s contract, and the cell is this thread's.
    REST.with(|rest| unsafe { libc::strtok_r(text, separators, rest.as_ptr()) })
}

unsafe extern "C" fn safe_setting(name: *const c_char) -> *const c_char {
    // SAFETY: the caller keeps to `getenv`'s contract.
    unsafe {
        settings::replacement(CStr::from_ptr(name))
            .map_or_else(|| libc::getenv(name).cast_const(), CStr::as_ptr)
    }
}

/// The addresses of all isolated objects.
static ISOLATED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

/// The exit handlers that drivers have registered since the last load ended, with their arguments.
static HELD: Mutex<Vec<(Destructor, usize)>> = Mutex::new(Vec::new());

thread_local! {
    static LOADING: Cell<bool> = const { Cell::new(false) };
}

pub fn while_loading<T>(load: impl FnOnce() -> T) -> T {
    let outer = LOADING.replace(true);
    let result = load();
    LOADING.set(outer);
    result
}

pub fn adopt(object: Range<usize>) {
    ISOLATED.lock().unwrap_or_else(PoisonError::into_inner).push(object);
}

pub fn is_isolated(address: usize) -> bool {
    ISOLATED.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|span| span.contains(&address))
}

/// A C++ runtime that a driver brought in may later call these hooks on the host's behalf.
fn belongs_to_driver(address: usize) -> bool {
    LOADING.get() || is_isolated(address)
}

/// A driver's exit handlers never run: the host's own handlers, and its other threads, may still need the driver.
extern "C" fn hold_exit_handler(destructor: Destructor, object: *mut c_void, _owner: *mut c_void) -> c_int {
    if LOADING.get() {
        HELD.lock().unwrap_or_else(PoisonError::into_inner).push((destructor, object.expose_provenance()));
    }
    0
}

/// Lets one kind of held handler run after all. `std::cout` is flushed when the last `std::ios_base::Init` of the
/// process is destroyed, so holding a driver's would lose the host's output.
pub fn release_stream_flushes(shim: Library) {
    let Some(flush) = shim.symbol(c"_ZNSt8ios_base4InitD1Ev") else { return };
    let held = mem::take(&mut *HELD.lock().unwrap_or_else(PoisonError::into_inner));
    for (destructor, object) in
        held.into_iter().filter(|&(destructor, _)| destructor as usize == flush.addr().get())
    {
        // SAFETY: the driver asked for this very call, and stays loaded.
        unsafe { __cxa_atexit(destructor, ptr::with_exposed_provenance_mut(object), ptr::null_mut()) };
    }
}

/// Moves a driver's `thread_local` destructor to a thread key. Those run after all of the host's `thread_local`
/// destructors, and not at all in the thread that calls `exit`.
unsafe extern "C" fn defer_thread_destructor(
    destructor: Destructor,
    object: *mut c_void,
    owner: *mut c_void,
) -> c_int {
    struct Deferred {
        destructor: Destructor,
        object: *mut c_void,
        older: *mut c_void,
    }
    unsafe extern "C" fn run(mut list: *mut c_void) {
        while !list.is_null() {
            // SAFETY: the key holds a list of boxes, whose destructors are due on this thread.
            unsafe {
                let deferred = Box::from_raw(list.cast::<Deferred>());
                (deferred.destructor)(deferred.object);
                list = deferred.older;
            }
        }
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `run` matches what the key will hold.
        (unsafe { libc::pthread_key_create(&mut key, Some(run)) } == 0).then_some(key)
    });

    // SAFETY: the key is valid, and the arguments are the caller's own.
    unsafe {
        match KEY.filter(|_| belongs_to_driver(owner.addr())) {
            Some(key) => {
                let deferred =
                    Box::new(Deferred { destructor, object, older: libc::pthread_getspecific(key) });
                libc::pthread_setspecific(key, Box::into_raw(deferred).cast())
            }
            None => __cxa_thread_atexit_impl(destructor, object, owner),
        }
    }
}

/// Leaves the host's action in place.
unsafe extern "C" fn keep_signal_action(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: both are null or the caller's own.
    unsafe {
        if signal != libc::SIGSEGV {
            return libc::sigaction(signal, ptr::null(), old);
        }
        let replaced = paging::exchange(new.as_ref());
        old.as_mut().into_iter().for_each(|old| *old = replaced);
    }
    0
}

extern "C" fn keep_signal_handler(signal: c_int, _new: libc::sighandler_t) -> libc::sighandler_t {
    let mut old = MaybeUninit::<libc::sigaction>::uninit();
    // SAFETY: a successful call fills `old`.
    unsafe {
        match libc::sigaction(signal, ptr::null(), old.as_mut_ptr()) {
            0 => old.assume_init().sa_sigaction,
            _ => libc::SIG_ERR,
        }
    }
}

unsafe extern "C" fn keep_signal_stack(_new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    // SAFETY: `old` is the caller's own.
    unsafe { libc::sigaltstack(ptr::null(), old) }
}

/// Reports the stack that the driver was called on. AMD's aborts if it finds itself outside its thread's stack.
unsafe extern "C" fn stack_in_use(thread: libc::pthread_t, attributes: *mut libc::pthread_attr_t) -> c_int {
    // SAFETY: the arguments are the caller's own, and the first call initialises the attributes.
    unsafe {
        let status = libc::pthread_getattr_np(thread, attributes);
        match os::big_stack_in_use().filter(|_| status == 0 && thread == libc::pthread_self()) {
            Some(stack) => libc::pthread_attr_setstack(attributes, stack.start as *mut c_void, stack.len()),
            None => status,
        }
    }
}

/// Starts a driver's thread so that it takes none of the host's signals, on a large stack unless it chose one.
unsafe extern "C" fn create_quiet_thread(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    start: extern "C" fn(*mut c_void) -> *mut c_void,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: all but the attributes are the caller's own arguments, and those are valid or null.
    let create = |attributes| unsafe { libc::pthread_create(thread, attributes, start, argument) };
    if !belongs_to_driver(start as usize) {
        return create(attributes);
    }
    let create_with_stack = |size| {
        let mut large = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised before use, and destroyed after it.
        unsafe {
            libc::pthread_attr_init(large.as_mut_ptr()) == 0 && {
                libc::pthread_attr_setstacksize(large.as_mut_ptr(), size);
                let status = create(large.as_ptr());
                libc::pthread_attr_destroy(large.as_mut_ptr());
                status == 0
            }
        }
    };
    os::with_signals_blocked(|| {
        if !attributes.is_null() {
            return create(attributes);
        }
        let for_pocl = Object::containing(start as usize).is_some_and(|object| is_pocl(object.name()));
        let largest = (for_pocl && !os::are_addresses_limited()).then_some(POCL_STACK_SIZE);
        let size = largest.into_iter().chain([WORKER_STACK_SIZE]).find(|&size| create_with_stack(size));
        if for_pocl {
            SMALLEST_POCL_STACK.fetch_min(size.unwrap_or_else(default_stack_size), Ordering::Relaxed);
        }
        if size.is_some() { 0 } else { create(attributes) }
    })
}

fn default_stack_size() -> usize {
    let (mut attributes, mut size) = (MaybeUninit::uninit(), 0);
    // SAFETY: the attributes are initialised before use, and destroyed after it.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    size
}

/// The least stack that a running thread of PoCL's has.
pub fn pocl_stack_size() -> usize {
    Some(SMALLEST_POCL_STACK.load(Ordering::Relaxed))
        .filter(|&size| size != usize::MAX)
        .unwrap_or_else(default_stack_size)
}

/// Isolates the libraries that a driver opens in turn. It ends with a jump to the real `dlopen`, which goes by its
/// return address to find the caller's search path.
#[unsafe(naked)]
unsafe extern "C" fn open_isolated(name: *const c_char, flags: c_int) -> *mut c_void {
    arch::naked_asm!(
        "mov rdx, [rsp]",
        "push rdi",
        "push rsi",
        "push rdx",
        "call {prepare}",
        "pop rdx",
        "pop rsi",
        "pop rdi",
        "jmp rax",
        prepare = sym prepare_open,
    )
}

unsafe extern "C" fn prepare_open(name: *const c_char, flags: c_int, caller: usize) -> Dlopen {
    if !name.is_null() && flags & libc::RTLD_NOLOAD == 0 {
        // SAFETY: the driver passed a C string.
        let name = unsafe { CStr::from_ptr(name) };
        // A shim is for good, so the kernels that a CPU driver opens and closes get none.
        if file_name(name).starts_with(b"lib") {
            let opener = Object::containing(caller);
            // SAFETY: the driver is about to open this library itself.
            unsafe { crate::preload_isolated(name, flags & (libc::RTLD_LAZY | libc::RTLD_NOW), opener) };
        } else if lending::is_offered() && Object::containing(caller).is_some_and(|it| is_pocl(it.name())) {
            return lending::dlopen;
        }
    }
    *REAL_DLOPEN
}
