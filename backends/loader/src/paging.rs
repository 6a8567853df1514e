//! Drivers that move memory between the host and a GPU from a handler for `SIGSEGV`, as Intel's do.
//!
//! Such a driver installs its handler when it starts, and passes other faults on to the handler that it replaced.
//! Here that chain is only noted, and ends in [`pass_to_host`]. It is installed if a program comes to need it.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The handler that a driver asked for last, or 0.
static DRIVERS_HANDLER: AtomicUsize = AtomicUsize::new(0);

/// What the host had when the drivers' handler was installed.
static HOSTS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

fn action(handler: usize) -> libc::sigaction {
    // SAFETY: zeroes are an empty mask and no flags.
    libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_SIGINFO, ..unsafe { mem::zeroed() } }
}

/// A driver's `sigaction` for `SIGSEGV`. Returns the action that it is told it has replaced.
pub fn exchange(new: Option<&libc::sigaction>) -> libc::sigaction {
    // A handler that reports crashes, such as LLVM's, has other flags.
    let old = match new.filter(|new| new.sa_flags == libc::SA_SIGINFO) {
        Some(new) => DRIVERS_HANDLER.swap(new.sa_sigaction, Ordering::AcqRel),
        None => DRIVERS_HANDLER.load(Ordering::Acquire),
    };
    action(if old == 0 { pass_to_host as Handler as usize } else { old })
}

/// Installs the drivers' handler for `SIGSEGV`, once. Faults that are not theirs still reach the host's.
pub fn let_drivers_page() {
    static INSTALLED: Once = Once::new();
    let handler = DRIVERS_HANDLER.load(Ordering::Acquire);
    if handler != 0 {
        // SAFETY: both actions are valid, and the driver's code stays loaded.
        INSTALLED.call_once(|| unsafe {
            let mut hosts = action(0);
            libc::sigaction(libc::SIGSEGV, ptr::null(), &mut hosts);
            HOSTS_ACTION.get_or_init(|| hosts);
            libc::sigaction(libc::SIGSEGV, &action(handler), ptr::null_mut());
        });
    }
}

unsafe extern "C" fn pass_to_host(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(hosts) = HOSTS_ACTION.get() else { return };
    // SAFETY: the host's handler has the type that its flags say.
    unsafe {
        let is_default = matches!(hosts.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN);
        if is_default || hosts.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        if is_default {
            libc::raise(signal);
        } else if hosts.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Handler>(hosts.sa_sigaction)(signal, info, context);
        } else {
            mem::transmute::<usize, unsafe extern "C" fn(c_int)>(hosts.sa_sigaction)(signal);
        }
    }
}
