//! The functions that a kernel's code may call.

use std::sync::LazyLock;
use std::time::Instant;

use rosehip_ir::cpu;

use crate::job;

/// The address of each of these functions of the C library, by its name. Only kernels call them.
macro_rules! c_functions {
    ($wanted:expr; $($name:ident)*) => {{
        unsafe extern "C" { $(fn $name();)* }
        match $wanted {
            $(stringify!($name) => Some($name as *const () as usize),)*
            _ => None,
        }
    }};
}

pub fn address(name: &str) -> Option<usize> {
    match name {
        cpu::GIVE_WAY => Some(job::give_way as *const () as usize),
        cpu::NANOSECONDS => Some(nanoseconds as *const () as usize),
        "memcpy" => Some(libc::memcpy as *const () as usize),
        "memmove" => Some(libc::memmove as *const () as usize),
        "memset" => Some(libc::memset as *const () as usize),
        // The first eight are for huge angles, and the others for processors that lack the instruction.
        _ => {
            c_functions!(name; sin sinf cos cosf tan tanf sincos sincosf fma fmaf floor floorf ceil ceilf trunc truncf rint rintf
                                fmin fminf fmax fmaxf ldexp ldexpf)
        }
    }
}

/// The one clock of kernels and markers.
pub extern "C" fn nanoseconds() -> u64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as u64 + 1
}
