//! The calls that a compiler emits to announce a program's device code. None of them fails: a fault shows when the
//! code is used.

use crate::{code_object, find};
use rosehip_abi::*;
use rosehip_core::code::registry;
use rosehip_core::{Result, report};
use rosehip_host::os::is_forked_child;

/// A name to register, unless the registry's locks may have been held across a fork.
fn usable(name: &Ptr<u8>) -> Option<&std::ffi::CStr> {
    name.c_str().ok().filter(|_| !is_forked_child())
}

pub fn __hipRegisterFatBinary(wrapper: usize) -> usize {
    if is_forked_child() {
        0
    } else {
        registry::register(code_object::in_memory(wrapper), wrapper, code_object::holder)
    }
}

pub fn __hipUnregisterFatBinary(binary: usize) {
    if !is_forked_child() {
        registry::unregister(binary, code_object::holder);
    }
}

pub fn __hipRegisterFunction(
    binary: usize,
    key: usize,
    _host_name: Ptr<u8>,
    name: Ptr<u8>,
    _thread_limit: u32,
    _thread_id: usize,
    _block_id: usize,
    _block: Ptr<dim3>,
    _grid: Ptr<dim3>,
    _warp_size: Ptr<i32>,
) {
    usable(&name).and_then(|name| registry::add_function(binary, Some(key), name));
}

pub fn __hipRegisterVar(
    binary: usize,
    shadow: usize,
    _host_name: Ptr<u8>,
    name: Ptr<u8>,
    _external: i32,
    _size: usize,
    _constant: i32,
    _global: i32,
) {
    if let Some(name) = usable(&name) {
        registry::add_symbol(binary, shadow, &name.to_string_lossy());
    }
}

pub fn __hipRegisterManagedVar(
    binary: usize,
    slot: Ptr<usize>,
    initial: usize,
    name: Ptr<u8>,
    size: usize,
    _align: u32,
) {
    let name = usable(&name).map(|name| name.to_string_lossy());
    let allocate = |name: &str| -> Result<usize> {
        let image = registry::image(binary).ok_or(hipErrorInvalidHandle)?;
        // Another code object may have brought the same variable.
        let shared = registry::symbol(slot.address());
        let initial = find::pointer(initial).range(size).to_vec();
        let address = image.add_managed(&find::context()?, name, size, &initial, shared.as_deref())? as usize;
        [slot.address(), address].into_iter().for_each(|key| registry::add_symbol(binary, key, name));
        Ok(address)
    };
    let address = name.and_then(|name| match allocate(&name) {
        Err(hipErrorNoDevice) => None,
        outcome => {
            outcome.inspect_err(|error| report(format_args!("cannot allocate `{name}`: {error:?}"))).ok()
        }
    });
    // Without a device, the host can still use the variable where its initial value lies.
    slot.set_optional(address.unwrap_or(initial));
}
