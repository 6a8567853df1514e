//! Kernels and modules, and the attributes of launches.

use super::convert::{input, output};
use crate::api;
use crate::find::{self, typed};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::code::MODULES;
use rosehip_core::{Result, ensure, valid};

pub fn cudaFuncGetParamInfo(function: usize, index: usize, offset: Ptr<usize>, size: Ptr<usize>) -> Result {
    let kernel = find::context()?.kernel(&find::function(function)?)?;
    let parameter = kernel.interface().signature.parameters.get(index).ok_or(hipErrorInvalidValue)?;
    size.set_optional(parameter.size as usize);
    offset.set(parameter.offset as usize)
}

pub fn cuFuncLoad(function: hipFunction_t) -> Result {
    find::context()?.kernel(&find::module_function(function)?).map(drop)
}

/// A kernel that is part of the program has no module.
pub fn cuFuncGetModule(module: Ptr<hipModule_t>, function: hipFunction_t) -> Result {
    let id = find::module_function(function)?.image.id;
    ensure(MODULES.get(id).is_some(), hipErrorNotFound)?;
    module.set(hipModule_t(id))
}

pub fn cuLibraryGetModule(module: Ptr<hipModule_t>, library: hipModule_t) -> Result {
    api::find_module(library.0).and_then(|_| module.set(library))
}

pub fn cuModuleEnumerateFunctions(functions: Ptr<hipFunction_t>, room: u32, module: hipModule_t) -> Result {
    let all = api::find_module(module.0)?.functions()?;
    functions.required()?.set_all(all.iter().take(room as usize).map(|function| hipFunction_t(function.key)))
}

/// A kernel is built at its first launch.
pub fn cuModuleGetLoadingMode(mode: Ptr<CUmoduleLoadingMode>) -> Result {
    mode.set(CU_MODULE_LAZY_LOADING)
}

pub fn cudaOccupancyAvailableDynamicSMemPerBlock(
    size: Ptr<usize>,
    function: usize,
    blocks: i32,
    threads: i32,
) -> Result {
    valid(blocks > 0 && threads > 0)?;
    let kernel = find::context()?.kernel(&find::function(function)?)?;
    let fits = |shared| kernel.blocks_per_multiprocessor(threads as u32, shared) as i32 >= blocks;
    let (mut most, mut too_much) = (0, kernel.dynamic_shared_limit().unwrap_or(0) as usize + 1);
    while too_much - most > 1 {
        let middle = most.midpoint(too_much);
        *if fits(middle) { &mut most } else { &mut too_much } = middle;
    }
    size.set(most)
}

/// Finds the largest block, in whole warps, whose shared memory fits.
pub fn cuOccupancyMaxPotentialBlockSizeWithFlags(
    grid: Ptr<i32>,
    block: Ptr<i32>,
    function: hipFunction_t,
    shared_for: CUoccupancyB2DSize,
    shared: usize,
    limit: i32,
    flags: u32,
) -> Result {
    const WARP: i32 = 32;
    let best = |shared, limit| {
        api::hipModuleOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, shared, limit, flags)
    };
    let Some(shared_for) = shared_for else { return best(shared, limit) };
    let mut threads = best(0, limit).and_then(|()| block.get())?;
    while threads > 0 && best(shared_for(threads), threads).and_then(|()| grid.get())? == 0 {
        threads = (threads - 1) / WARP * WARP;
    }
    Ok(())
}

/// Acts on the attributes of a launch that HIP lacks. The others are hints, or allow an overlap that we do without.
fn with_attributes(
    attributes: Ptr<hipLaunchAttribute>,
    count: u32,
    stream: hipStream_t,
    launch: impl FnOnce() -> Result,
) -> Result {
    let mut events = Vec::new();
    for index in 0..count as usize {
        let attribute = attributes.element(index);
        let value = attribute.address() + std::mem::offset_of!(hipLaunchAttribute, u);
        match attribute.get()?.id {
            cudaLaunchAttributeClusterDimension => ensure(
                typed::<[u32; 3]>(value).get()?.iter().all(|&blocks| blocks <= 1),
                hipErrorNotSupported,
            )?,
            cudaLaunchAttributeProgrammaticEvent | cudaLaunchAttributeLaunchCompletionEvent => {
                events.push(find::event(typed(value).get()?)?)
            }
            _ => {}
        }
    }
    launch()?;
    events.iter().try_for_each(|event| event.record(&find::stream(stream)?))
}

pub fn cudaLaunchKernelExC(config: Ptr<hipLaunchConfig_t>, function: usize, arguments: Ptr<usize>) -> Result {
    let it = config.get()?;
    with_attributes(it.attrs, it.numAttrs, it.stream, || api::hipLaunchKernelExC(config, function, arguments))
}

pub fn cuLaunchKernelEx(
    config: Ptr<HIP_LAUNCH_CONFIG>,
    function: hipFunction_t,
    arguments: Ptr<usize>,
    extra: Ptr<usize>,
) -> Result {
    let it = config.get()?;
    with_attributes(it.attrs, it.numAttrs, it.hStream, || {
        api::hipDrvLaunchKernelEx(config, function, arguments, extra)
    })
}

type Value = Ptr<hipLaunchAttributeValue>;

/// The calls that get and set an object's attribute. Only an access policy window is laid out otherwise than in HIP.
macro_rules! attribute_calls {
    ($($handle:ty: $get:ident = $hip_get:ident, $set:ident = $hip_set:ident;)*) => {$(
        pub fn $get(object: $handle, id: hipLaunchAttributeID, value: Value) -> Result {
            if id != hipLaunchAttributeAccessPolicyWindow {
                return api::$hip_get(object, id, value);
            }
            output(typed::<cudaAccessPolicyWindow>(value.address()), |window: Ptr<hipAccessPolicyWindow>| {
                api::$hip_get(object, id, typed(window.address()))
            })
        }

        pub fn $set(object: $handle, id: hipLaunchAttributeID, value: Value) -> Result {
            if id != hipLaunchAttributeAccessPolicyWindow {
                return api::$hip_set(object, id, value);
            }
            input(typed::<cudaAccessPolicyWindow>(value.address()), |window: Ptr<hipAccessPolicyWindow>| {
                api::$hip_set(object, id, typed(window.address()))
            })
        }
    )*};
}

attribute_calls! {
    hipStream_t: cudaStreamGetAttribute = hipStreamGetAttribute, cudaStreamSetAttribute = hipStreamSetAttribute;
    hipGraphNode_t: cudaGraphKernelNodeGetAttribute = hipGraphKernelNodeGetAttribute,
        cudaGraphKernelNodeSetAttribute = hipGraphKernelNodeSetAttribute;
}
