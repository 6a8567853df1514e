//! The handler for `SIGSEGV` with which Intel's driver brings shared memory back to the host.

use std::ffi::{c_int, c_void};
use std::mem;
use std::sync::OnceLock;

use crate::memory;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

static REPLACED: OnceLock<libc::sigaction> = OnceLock::new();

pub fn install_handler() {
    // SAFETY: zeroes are a valid action, and the handler has the type that its flag says.
    REPLACED.get_or_init(|| unsafe {
        let mut replaced = mem::zeroed();
        let ours = libc::sigaction {
            sa_sigaction: on_fault as Handler as usize,
            sa_flags: libc::SA_SIGINFO,
            ..replaced
        };
        libc::sigaction(libc::SIGSEGV, &ours, &mut replaced);
        replaced
    });
}

unsafe extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let replaced = REPLACED.get().expect("the handler is installed");
    // SAFETY: the kernel passes a valid description, and a handler has the type that its flags say.
    unsafe {
        if memory::move_to_host((*info).si_addr().addr()) {
        } else if replaced.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Handler>(replaced.sa_sigaction)(signal, info, context);
        } else {
            libc::sigaction(signal, replaced, std::ptr::null_mut());
        }
    }
}
