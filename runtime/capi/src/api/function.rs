//! A kernel's attributes and occupancy.

use crate::find;
use rosehip_abi::*;
use rosehip_core::code::{Attributes, Function, Kernel, registry};
use rosehip_core::{Result, valid};
use std::sync::Arc;
use std::sync::atomic::Ordering;

fn kernel(function: &Arc<Function>) -> Result<Arc<Kernel>> {
    find::context()?.kernel(function)
}

fn attributes(function: &Arc<Function>) -> Result<hipFuncAttributes> {
    let kernel = kernel(function)?;
    let (interface, device) = (kernel.interface(), &kernel.context.device.properties);
    let architecture = function.image.architecture()?;
    let chosen = Some(function.max_dynamic_shared.load(Ordering::Relaxed)).filter(|&size| size >= 0);
    Ok(hipFuncAttributes {
        binaryVersion: architecture.capability() as i32,
        ptxVersion: architecture.ptx_version() as i32,
        localSizeBytes: interface.private_size.max(kernel.info().private_size) as usize,
        sharedSizeBytes: interface.static_shared as usize,
        maxDynamicSharedSizeBytes: chosen.unwrap_or(kernel.dynamic_shared_limit().unwrap_or(0) as i32),
        maxThreadsPerBlock: kernel.thread_limit() as i32,
        // Where the driver does not tell, as many as let the largest block run.
        numRegs: kernel
            .registers()
            .map_or(device.regsPerBlock / device.maxThreadsPerBlock, |count| count as i32),
        preferredShmemCarveout: function.shared_carveout.load(Ordering::Relaxed),
        ..Default::default()
    })
}

pub fn hipFuncGetAttributes(out: Ptr<hipFuncAttributes>, function: usize) -> Result {
    out.required()?.set(attributes(&find::function(function)?)?)
}

pub fn hipFuncGetAttribute(
    value: Ptr<i32>,
    attribute: hipFunction_attribute,
    function: hipFunction_t,
) -> Result {
    let all = attributes(&value.required().and(find::module_function(function))?)?;
    value.set(match attribute {
        HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => all.maxThreadsPerBlock,
        HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => all.sharedSizeBytes as i32,
        HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => all.constSizeBytes as i32,
        HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => all.localSizeBytes as i32,
        HIP_FUNC_ATTRIBUTE_NUM_REGS => all.numRegs,
        HIP_FUNC_ATTRIBUTE_PTX_VERSION => all.ptxVersion,
        HIP_FUNC_ATTRIBUTE_BINARY_VERSION => all.binaryVersion,
        HIP_FUNC_ATTRIBUTE_CACHE_MODE_CA => all.cacheModeCA,
        HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => all.maxDynamicSharedSizeBytes,
        HIP_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => all.preferredShmemCarveout,
        _ => return Err(hipErrorInvalidValue),
    })
}

pub fn hipFuncSetAttribute(function: usize, attribute: hipFuncAttribute, value: i32) -> Result {
    let function = find::function(function)?;
    let (setting, allowed) = match attribute {
        hipFuncAttributeMaxDynamicSharedMemorySize => {
            (&function.max_dynamic_shared, 0..=kernel(&function)?.dynamic_shared_limit().unwrap_or(0) as i32)
        }
        hipFuncAttributePreferredSharedMemoryCarveout => (&function.shared_carveout, -1..=100),
        _ => return Err(hipErrorInvalidValue),
    };
    valid(allowed.contains(&value)).map(|()| setting.store(value, Ordering::Relaxed))
}

/// A preference that no driver takes.
pub fn hipFuncSetCacheConfig(function: usize, config: hipFuncCache_t) -> Result {
    find::function(function).and(valid(config.is_valid()))
}

/// Likewise.
pub fn hipFuncSetSharedMemConfig(function: usize, config: hipSharedMemConfig) -> Result {
    find::function(function).and(valid(config.is_valid()))
}

pub fn hipGetFuncBySymbol(handle: Ptr<hipFunction_t>, function: usize) -> Result {
    handle.required()?.set(hipFunction_t(find::function(function)?.key))
}

/// The name lasts as long as the kernel is loaded.
pub(super) fn name_of(key: usize) -> Ptr<u8> {
    let function = (!rosehip_host::os::is_forked_child()).then(|| registry::function(key)).flatten();
    find::typed(function.map_or(0, |function| function.name.as_ptr() as usize))
}

pub fn hipKernelNameRef(function: hipFunction_t) -> Ptr<u8> {
    name_of(function.0)
}

pub fn hipKernelNameRefByPtr(function: usize, _stream: hipStream_t) -> Ptr<u8> {
    name_of(function)
}

fn active_blocks(
    blocks: Ptr<i32>,
    function: Result<Arc<Function>>,
    threads: i32,
    shared: usize,
    flags: u32,
) -> Result {
    valid(!blocks.is_null() && flags <= hipOccupancyDisableCachingOverride)?;
    let function = function?;
    valid(threads > 0)?;
    blocks.set(kernel(&function)?.blocks_per_multiprocessor(threads as u32, shared) as i32)
}

fn best_block(
    grid: Ptr<i32>,
    block: Ptr<i32>,
    function: Result<Arc<Function>>,
    shared: usize,
    limit: i32,
    flags: u32,
) -> Result {
    valid(!grid.is_null() && !block.is_null() && limit >= 0 && flags <= hipOccupancyDisableCachingOverride)?;
    let kernel = kernel(&function?)?;
    let device = &kernel.context.device.properties;
    let threads = (kernel.thread_limit() as i32).min(if limit == 0 { i32::MAX } else { limit });
    grid.set(kernel.blocks_per_multiprocessor(threads as u32, shared) as i32 * device.multiProcessorCount)?;
    block.set(threads)
}

/// The occupancy calls for each way of naming a kernel.
macro_rules! occupancy {
    ($($blocks:ident $blocks_with_flags:ident $best:ident $handle:ty, $find:path;)*) => {$(
        pub fn $blocks(blocks: Ptr<i32>, function: $handle, threads: i32, shared: usize) -> Result {
            active_blocks(blocks, $find(function), threads, shared, 0)
        }

        pub fn $blocks_with_flags(blocks: Ptr<i32>, function: $handle, threads: i32, shared: usize, flags: u32) -> Result {
            active_blocks(blocks, $find(function), threads, shared, flags)
        }

        pub fn $best(grid: Ptr<i32>, block: Ptr<i32>, function: $handle, shared: usize, limit: i32) -> Result {
            best_block(grid, block, $find(function), shared, limit, 0)
        }
    )*};
}

occupancy! {
    hipOccupancyMaxActiveBlocksPerMultiprocessor hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    hipOccupancyMaxPotentialBlockSize usize, find::function;
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
    hipModuleOccupancyMaxPotentialBlockSize hipFunction_t, find::module_function;
}

pub fn hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
    grid: Ptr<i32>,
    block: Ptr<i32>,
    function: hipFunction_t,
    shared: usize,
    limit: i32,
    flags: u32,
) -> Result {
    best_block(grid, block, find::module_function(function), shared, limit, flags)
}

/// How many bytes of a launch attribute's value mean something.
fn attribute_size(id: hipLaunchAttributeID) -> Result<usize> {
    match id {
        hipLaunchAttributeAccessPolicyWindow => Ok(size_of::<hipAccessPolicyWindow>()),
        hipLaunchAttributeMemSyncDomainMap => Ok(size_of::<hipLaunchMemSyncDomainMap>()),
        _ => valid(id.is_valid() && id != hipLaunchAttributeMax).map(|()| size_of::<i32>()),
    }
}

pub(super) fn get_launch_attribute(
    all: &Attributes,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    find::typed::<u8>(value.address())
        .set_all(all.get(&id).unwrap_or(&[0; 64])[..attribute_size(id)?].iter().copied())
}

pub(super) fn set_launch_attribute(
    all: &mut Attributes,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    let mut bytes = [0; 64];
    find::typed::<u8>(value.address()).copy_to(&mut bytes[..attribute_size(id)?])?;
    if id == hipLaunchAttributeAccessPolicyWindow {
        // No device has a cache that could hold a window.
        let window = find::typed::<hipAccessPolicyWindow>(value.address()).get()?;
        valid(
            window.num_bytes == 0
                && (0.0..=1.0).contains(&window.hitRatio)
                && window.missProp != hipAccessPropertyPersisting,
        )?;
    }
    all.insert(id, bytes);
    Ok(())
}
