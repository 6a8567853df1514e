//! The few services of the operating system that the runtime needs, made safe.

use std::cell::Cell;
use std::env;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::path::PathBuf;
use std::ptr;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use corosensei::stack::{DefaultStack, Stack};
use rosehip_hal::{Error, Result};

/// Enough for a driver's compiler. Only the pages that get touched take memory.
const BIG_STACK_SIZE: usize = 32 << 20;

thread_local! {
    /// The top of the big stack while the thread is on it, and otherwise 0.
    static BIG_STACK_TOP: Cell<usize> = const { Cell::new(0) };
    static SPARE_STACK: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

/// Runs `work` on this thread but on a large stack, since the caller's may be a small coroutine's.
///
/// The thread keeps the stack, so later and nested calls cost a few nanoseconds. `work` must not run the user's
/// code. This fails only when no stack can be mapped.
#[inline(never)] // A coroutine may change threads between calls, so no caller may keep a thread-local's address.
pub fn on_big_stack<T>(work: impl FnOnce() -> T) -> Result<T> {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            BIG_STACK_TOP.set(0);
        }
    }

    if BIG_STACK_TOP.get() != 0 {
        return Ok(work());
    }
    let mut stack = match SPARE_STACK.try_with(Cell::take) {
        Ok(Some(stack)) => stack,
        _ => DefaultStack::new(BIG_STACK_SIZE).map_err(|_| Error::OutOfMemory)?,
    };
    BIG_STACK_TOP.set(stack.base().get());
    let _leave = Leave;
    let result = corosensei::on_stack(&mut stack, work);
    // Once the thread's destructors have run there is nowhere to keep it.
    let _ = SPARE_STACK.try_with(|spare| spare.set(Some(stack)));
    Ok(result)
}

/// The addresses of the stack of [`on_big_stack`], if this thread is on it.
pub fn big_stack_in_use() -> Option<Range<usize>> {
    Some(BIG_STACK_TOP.get()).filter(|&top| top != 0).map(|top| top - BIG_STACK_SIZE..top)
}

/// Makes driver calls from a destructor. If there is no memory for a stack to make them on, the object leaks.
pub fn in_drop(work: impl FnOnce()) {
    let _ = on_big_stack(work);
}

/// A set of signals that `fill` has made from the empty one.
fn signal_set(fill: impl FnOnce(&mut libc::sigset_t)) -> libc::sigset_t {
    // SAFETY: zeroes are the empty set.
    let mut set = unsafe { MaybeUninit::zeroed().assume_init() };
    fill(&mut set);
    set
}

/// Holds a thread's earlier signal mask, and puts it back when dropped.
struct Blocked(libc::sigset_t);

impl Blocked {
    fn new(signals: &libc::sigset_t) -> Self {
        // SAFETY: both sets are valid.
        Self(signal_set(|before| _ = unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, before) }))
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is the thread's earlier mask.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}

/// Runs `work` with the signals blocked that are sent to the whole process. Threads that it starts inherit
/// that, and so never take a signal that the host program expects on a thread of its own.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the set is valid, and so is each signal.
    let _blocked = Blocked::new(&signal_set(|set| unsafe {
        libc::sigfillset(set);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS] {
            libc::sigdelset(set, fault);
        }
    }));
    work()
}

/// Runs `work`, which writes files of ours or a driver's. A write past the process's limit on the size of files
/// then fails, where it would otherwise end the process with `SIGXFSZ`.
pub fn writing_files<T>(work: impl FnOnce() -> T) -> T {
    if limit(libc::RLIMIT_FSIZE).is_none() {
        return work();
    }
    // SAFETY: the set and the signal are valid.
    let signal = signal_set(|set| _ = unsafe { libc::sigaddset(set, libc::SIGXFSZ) });
    let (before, result) = (Blocked::new(&signal), work());
    // SAFETY: the sets are valid. A thread that had the signal blocked keeps whatever is pending.
    unsafe {
        if libc::sigismember(&before.0, libc::SIGXFSZ) == 0 {
            libc::sigtimedwait(&signal, ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
        }
    }
    result
}

/// The process's limit on a resource, such as `libc::RLIMIT_AS`, if it has one.
pub fn limit(resource: libc::__rlimit_resource_t) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
}

/// Addresses that are mapped count against some limit, even if they are never touched.
pub fn are_addresses_limited() -> bool {
    let is_strict = std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"));
    is_strict || limit(libc::RLIMIT_AS).or(limit(libc::RLIMIT_DATA)).is_some()
}

/// A thread with the usual 8 MiB stack. It inherits the signal mask of the one that starts it.
pub fn thread(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.into()).stack_size(8 << 20)
}

/// Starts a thread of the runtime's that takes none of the host's signals.
pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    with_signals_blocked(|| thread(name).spawn(work))
}

static FORKED: AtomicBool = AtomicBool::new(false);

/// From now on, [`is_forked_child`] is true in any child of this process. Call it before taking a lock to start up.
pub fn watch_for_fork() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    static WATCH: Once = Once::new();
    // SAFETY: the handler only stores to an atomic, and the library is never unmapped.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
}

/// This process was forked after [`watch_for_fork`]. The drivers' threads are gone and any lock may be held for
/// good, so no object may be used or dropped.
#[inline]
pub fn is_forked_child() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// Has `exit` call `handler`, before the handlers that are older. One that is added during the exit runs too.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler takes nothing, and the library is never unmapped.
    unsafe { libc::atexit(handler) };
}

/// Writes to C's `stdout` and flushes it, so that the text keeps its place among the program's own.
pub fn write_stdout(bytes: &[u8]) {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
    }
    // SAFETY: the C library keeps `stdout` valid and locks it; `bytes` is readable.
    unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout);
        libc::fflush(stdout);
    }
}

pub fn page_size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The folder for all that rosehip remembers between runs. It may not exist yet.
pub fn cache_directory() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("rosehip"))
}

/// The file that is mapped at `address`. The loader would give a relative path as it was given, though the process may
/// since have changed its folder.
pub fn file_mapped_at(address: usize) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        range.contains(&address).then(|| std::ffi::OsStr::from_bytes(path).into())
    })
}
