//! Modules, and libraries, which are the same thing by another name.

use super::function::name_of;
use crate::{code_object, find};
use rosehip_abi::*;
use rosehip_core::code::{MODULES, Module, Source};
use rosehip_core::{Result, ensure, valid};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

pub use hipModuleLoadData as hipModuleLoadFatBinary;

pub fn find_module(id: usize) -> Result<Arc<Module>> {
    MODULES.get(id).ok_or(hipErrorInvalidHandle)
}

fn load(module: Ptr<hipModule_t>, source: Source) -> Result {
    module.required()?.set(hipModule_t(Module::load(&find::context()?, source)?))
}

/// A file name that the caller passed.
pub(super) fn path(name: &Ptr<u8>) -> Result<&std::path::Path> {
    Ok(std::ffi::OsStr::from_bytes(name.c_str()?.to_bytes()).as_ref())
}

pub fn hipModuleLoad(module: Ptr<hipModule_t>, name: Ptr<u8>) -> Result {
    let path = module.required().and(path(&name))?;
    valid(!path.as_os_str().is_empty())?;
    let file = path.metadata().or(Err(hipErrorFileNotFound))?;
    ensure(file.is_file() && file.len() <= rosehip_bundle::MAX_SIZE, hipErrorInvalidImage)?;
    load(module, code_object::from_file(std::fs::read(path).or(Err(hipErrorFileNotFound))?))
}

pub fn hipModuleLoadData(module: Ptr<hipModule_t>, image: usize) -> Result {
    valid(image != 0)?;
    load(module, code_object::in_memory(image))
}

pub fn hipModuleLoadDataEx(
    module: Ptr<hipModule_t>,
    image: usize,
    count: u32,
    options: Ptr<hipJitOption>,
    values: Ptr<usize>,
) -> Result {
    // ROCm takes any options, and so programs pass a count without a list.
    let _unreadable = super::link::clear_outputs(count, options, values);
    hipModuleLoadData(module, image)
}

pub fn hipModuleUnload(module: hipModule_t) -> Result {
    ensure(module.0 != 0, hipErrorInvalidHandle)?;
    Module::unload(module.0)
}

pub fn hipModuleGetFunction(function: Ptr<hipFunction_t>, module: hipModule_t, name: Ptr<u8>) -> Result {
    valid(!function.is_null() && !name.c_str()?.is_empty())?;
    function.set(hipFunction_t(find_module(module.0)?.function(name.c_str()?)?.key))
}

pub fn hipModuleGetFunctionCount(count: Ptr<u32>, module: hipModule_t) -> Result {
    count.set(find_module(module.0)?.kernel_count() as u32)
}

pub fn hipModuleGetGlobal(
    address: Ptr<usize>,
    size: Ptr<usize>,
    module: hipModule_t,
    name: Ptr<u8>,
) -> Result {
    valid(!(name.c_str()?.is_empty() || address.is_null() && size.is_null()))?;
    let symbol = find_module(module.0)?.symbol(name.c_str()?);
    let (allocation, offset, bytes) = symbol.locate(&find::context()?)?.ok_or(hipErrorNotFound)?;
    address.set_optional(allocation.address as usize + offset);
    size.set_optional(bytes);
    Ok(())
}

/// The calls that load a library, whose options are ignored.
macro_rules! library_loaders {
    ($($name:ident $source:ty, $load:ident;)*) => {$(
        pub fn $name(
            library: Ptr<hipLibrary_t>,
            source: $source,
            _jit_options: Ptr<Ptr<hipJitOption>>,
            _jit_values: Ptr<usize>,
            _jit_count: u32,
            _options: Ptr<Ptr<hipLibraryOption>>,
            _values: Ptr<usize>,
            _count: u32,
        ) -> Result {
            $load(find::typed(library.address()), source)
        }
    )*};
}

library_loaders! {
    hipLibraryLoadData usize, hipModuleLoadData;
    hipLibraryLoadFromFile Ptr<u8>, hipModuleLoad;
}

pub fn hipLibraryUnload(library: hipLibrary_t) -> Result {
    Module::unload(library.0).or(Err(hipErrorInvalidValue))
}

pub fn hipLibraryGetKernel(kernel: Ptr<hipKernel_t>, library: hipLibrary_t, name: Ptr<u8>) -> Result {
    hipModuleGetFunction(find::typed(kernel.address()), hipModule_t(library.0), name)
}

pub fn hipLibraryGetKernelCount(count: Ptr<u32>, library: hipLibrary_t) -> Result {
    hipModuleGetFunctionCount(count, hipModule_t(library.0))
}

pub fn hipLibraryGetGlobal(
    address: Ptr<usize>,
    size: Ptr<usize>,
    library: hipLibrary_t,
    name: Ptr<u8>,
) -> Result {
    hipModuleGetGlobal(address, size, hipModule_t(library.0), name)
}

pub fn hipKernelGetFunction(function: Ptr<hipFunction_t>, kernel: hipKernel_t) -> Result {
    function.set(hipFunction_t(find::module_function(hipFunction_t(kernel.0))?.key))
}

pub fn hipKernelGetName(name: Ptr<Ptr<u8>>, kernel: hipKernel_t) -> Result {
    name.set(name_of(kernel.0).required()?)
}
