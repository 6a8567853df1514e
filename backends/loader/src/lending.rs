//! Lets PoCL's threads use the dynamic loader while a thread of the program holds its lock.
//!
//! A plug-in's constructors and destructors run under that lock. PoCL opens each kernel as a library on a thread of
//! its own, so a constructor that waits for a launch would wait for ever. Instead the launching thread makes those
//! calls on PoCL's behalf, until the kernel has started or the lock turns out to be free.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::{self, MaybeUninit};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rosehip_host::os;

use crate::REAL_DLOPEN;

/// `dlopen`, `dlsym`, `dladdr` or `dlclose`: each takes at most two words, and returns one.
type LoaderFunction = unsafe extern "C" fn(usize, usize) -> usize;

const POLL_INTERVAL: Duration = Duration::from_millis(1);

enum Call {
    None,
    Asked(LoaderFunction, [usize; 2]),
    Running,
    Done(usize),
}

struct State {
    lenders: usize,
    call: Call,
}

// Channels are of no use here: their thread-local state needs the loader's lock.
static STATE: Mutex<State> = Mutex::new(State { lenders: 0, call: Call::None });
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static IS_LENDER: Cell<bool> = const { Cell::new(false) };
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While it lives, PoCL's calls to the loader wait for the thread that made it.
pub struct Lender {
    lock_is_free: Arc<AtomicBool>,
}

impl Lender {
    /// To be called before a launch for which PoCL may have to open a kernel.
    pub fn start() -> Self {
        let lock_is_free = Arc::new(AtomicBool::new(false));
        let answer = lock_is_free.clone();
        // Nothing tells who holds the lock, but another thread gets it only if this one does not hold it.
        let try_lock = move || {
            // SAFETY: the call only fills in the description.
            unsafe { libc::dladdr((&raw const STATE).cast(), MaybeUninit::uninit().as_mut_ptr()) };
            answer.store(true, Ordering::Release);
            CHANGED.notify_all();
        };
        if os::spawn("rosehip-loader", try_lock).is_err() {
            lock_is_free.store(true, Ordering::Release);
        }
        IS_LENDER.set(true);
        state().lenders += 1;
        Self { lock_is_free }
    }

    /// Makes PoCL's calls for as long as it may need that.
    pub fn serve_until(self, has_started: impl Fn() -> bool) {
        while !self.lock_is_free.load(Ordering::Acquire) && !has_started() {
            let mut guard = state();
            let Call::Asked(function, [first, second]) = guard.call else {
                drop(CHANGED.wait_timeout(guard, POLL_INTERVAL));
                continue;
            };
            guard.call = Call::Running;
            drop(guard);
            // SAFETY: this is the call that PoCL's thread was about to make, and that thread waits for it.
            let result = unsafe { function(first, second) };
            state().call = Call::Done(result);
            CHANGED.notify_all();
        }
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        state().lenders -= 1;
        IS_LENDER.set(false);
        CHANGED.notify_all();
    }
}

/// Another thread offers to make this one's calls.
pub fn is_offered() -> bool {
    !IS_LENDER.get() && state().lenders > 0
}

/// Has a lender make a call, or makes it here if there is none.
unsafe fn borrow(function: *const (), arguments: [usize; 2]) -> usize {
    // SAFETY: on x86-64 each of the four may be called so.
    let function = unsafe { mem::transmute::<*const (), LoaderFunction>(function) };
    let wait_while = |guard, condition: fn(&mut State) -> bool| {
        CHANGED.wait_while(guard, condition).unwrap_or_else(PoisonError::into_inner)
    };
    if is_offered() {
        let mut guard = wait_while(state(), |state| !matches!(state.call, Call::None));
        guard.call = Call::Asked(function, arguments);
        CHANGED.notify_all();
        guard = wait_while(guard, |state| state.lenders > 0 && !matches!(state.call, Call::Done(_)));
        let call = mem::replace(&mut guard.call, Call::None);
        CHANGED.notify_all();
        if let Call::Done(result) = call {
            return result;
        }
    }
    // SAFETY: the arguments are the caller's own.
    unsafe { function(arguments[0], arguments[1]) }
}

/// The hooks for PoCL, besides [`dlopen`].
pub fn symbols() -> [(&'static CStr, usize); 3] {
    unsafe extern "C" fn dlsym(library: usize, name: usize) -> usize {
        // SAFETY: the arguments are the caller's own.
        unsafe { borrow(libc::dlsym as _, [library, name]) }
    }
    unsafe extern "C" fn dladdr(address: usize, description: usize) -> usize {
        // SAFETY: the arguments are the caller's own.
        unsafe { borrow(libc::dladdr as _, [address, description]) }
    }
    unsafe extern "C" fn dlclose(library: usize) -> usize {
        // SAFETY: the argument is the caller's own.
        unsafe { borrow(libc::dlclose as _, [library, 0]) }
    }
    [(c"dlsym", dlsym as *const ()), (c"dladdr", dladdr as _), (c"dlclose", dlclose as _)]
        .map(|(name, hook)| (name, hook as usize))
}

/// For a kernel, which PoCL names by its path and not through a search.
pub unsafe extern "C" fn dlopen(path: *const libc::c_char, flags: libc::c_int) -> *mut c_void {
    // SAFETY: the arguments are the caller's own.
    unsafe { borrow(*REAL_DLOPEN as _, [path as usize, flags as usize]) as *mut c_void }
}
