//! HIP's status codes as results.

use rosehip_abi::{hipError_t, hipErrorInvalidValue};

pub type Result<T = (), E = hipError_t> = std::result::Result<T, E>;

/// Fails with `error` unless `condition` holds.
pub fn ensure(condition: bool, error: hipError_t) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Fails with `hipErrorInvalidValue` unless `condition` holds.
pub fn valid(condition: bool) -> Result {
    ensure(condition, hipErrorInvalidValue)
}

/// Tells the user on standard error what an error code cannot.
pub fn report(message: impl std::fmt::Display) {
    use std::io::Write;
    let _nowhere_to_say = std::io::stderr().write_all(format!("rosehip: {message}\n").as_bytes());
}
