//! Kernel launches.

use crate::thread::{self, Configuration};
use crate::{find, recent, unnoticed};
use rosehip_abi::*;
use rosehip_core::code::{Arguments, Function, Shape, registry};
use rosehip_core::{Result, ensure, valid};
use std::sync::Arc;

/// The most bytes of arguments that are taken in a buffer.
const MAX_ARGUMENTS: usize = 1 << 20;

pub(super) fn shape(grid: dim3, block: dim3, dynamic_shared: usize) -> Shape {
    Shape {
        grid: [grid.x, grid.y, grid.z],
        block: [block.x, block.y, block.z],
        dynamic_shared,
        cooperative: false,
    }
}

fn pointers<'a>(list: Ptr<usize>) -> Arguments<'a> {
    Arguments::Pointers(find::typed(list.address()))
}

/// Calls `action` with the arguments, which come as a list of pointers or as a buffer named in `extra`.
pub(super) fn with_arguments<T>(
    list: Ptr<usize>,
    extra: Ptr<usize>,
    action: impl FnOnce(Arguments) -> Result<T>,
) -> Result<T> {
    if extra.is_null() {
        return action(pointers(list));
    }
    valid(list.is_null())?;
    let (mut buffer, mut size, mut entry) = (0, None, extra);
    // CUDA ends the list with null.
    while !matches!(entry.get()?, HIP_LAUNCH_PARAM_END | 0) {
        match entry.get()? {
            HIP_LAUNCH_PARAM_BUFFER_POINTER => buffer = entry.element(1).get()?,
            HIP_LAUNCH_PARAM_BUFFER_SIZE => size = Some(find::typed::<usize>(entry.element(1).get()?).get()?),
            _ => return Err(hipErrorInvalidValue),
        }
        entry = entry.element(2);
    }
    let size = size
        .filter(|&size| size <= MAX_ARGUMENTS && (size == 0 || buffer != 0))
        .ok_or(hipErrorInvalidValue)?;
    action(Arguments::Packed(&if size == 0 {
        Vec::new()
    } else {
        find::pointer(buffer).range(size).to_vec()
    }))
}

/// Launches the kernel that is registered under `key`. `unknown` is the error if there is none.
fn launch(
    key: usize,
    unknown: hipError_t,
    shape: Shape,
    arguments: Arguments,
    stream: hipStream_t,
) -> Result {
    let is_configured = thread::with(|state| state.is_configured.take());
    let function = || registry::function(key).ok_or(unknown);
    // A bad kernel is reported ahead of a bad stream.
    let stream = find::stream(stream).map_err(|error| function().err().unwrap_or(error))?;
    let build = || {
        let function = function()?;
        shape.check(stream.context.device)?;
        let kernel = stream.context.kernel(&function);
        kernel.and_then(|kernel| kernel.build_for_shape(shape).map(|()| kernel)).inspect_err(|&error| {
            if is_configured {
                unnoticed::keep(error);
            }
        })
    };
    recent::find(|owned| &mut owned.recent_kernels, key, |it| it.is_current_in(&stream.context), build)?
        .launch(&stream, shape, arguments)
}

/// The module calls report a bad shape as a bad value.
fn launch_in_module(
    function: hipFunction_t,
    shape: Shape,
    list: Ptr<usize>,
    extra: Ptr<usize>,
    stream: hipStream_t,
) -> Result {
    with_arguments(list, extra, |arguments| {
        launch(function.0, hipErrorInvalidHandle, shape, arguments, stream)
    })
    .map_err(|error| if error == hipErrorInvalidConfiguration { hipErrorInvalidValue } else { error })
}

/// Records the events that are not null around a launch. The kernel is built first, so that they do not time that.
fn between(
    function: &Arc<Function>,
    shape: Shape,
    start: hipEvent_t,
    stop: hipEvent_t,
    stream: hipStream_t,
    launch: impl FnOnce() -> Result,
) -> Result {
    let optional = |event: hipEvent_t| {
        (event.0 != 0).then(|| find::event(event).or(Err(hipErrorInvalidValue))).transpose()
    };
    let (start, stop, stream) = (optional(start)?, optional(stop)?, find::stream(stream)?);
    let kernel = stream.context.kernel(function)?;
    // Each kind of launch has its own error for a bad shape.
    if shape.check(stream.context.device).is_ok() {
        kernel.build_for_shape(shape)?;
    }
    start.map_or(Ok(()), |event| event.record(&stream))?;
    launch()?;
    stop.map_or(Ok(()), |event| event.record(&stream))
}

fn is_cooperative(attributes: Ptr<hipLaunchAttribute>, count: u32) -> Result<bool> {
    // SAFETY: both forms of the value are plain bytes.
    let is_set = |attribute: &hipLaunchAttribute| unsafe { attribute.u.val.cooperative } != 0;
    Ok(attributes
        .to_vec(count as usize)?
        .iter()
        .any(|it| it.id == hipLaunchAttributeCooperative && is_set(it)))
}

pub fn __hipPushCallConfiguration(grid: dim3, block: dim3, shared: usize, stream: usize) -> Result {
    hipConfigureCall(grid, block, shared, hipStream_t(stream))
}

pub fn hipConfigureCall(grid: dim3, block: dim3, shared: usize, stream: hipStream_t) -> Result {
    thread::owned(|owned| {
        owned.configurations.push(Configuration { grid, block, shared, stream, arguments: Vec::new() })
    });
    Ok(())
}

fn pop_configuration() -> Result<Configuration> {
    let configuration = thread::owned(|owned| owned.configurations.pop());
    thread::with(|state| state.is_configured.set(configuration.is_some()));
    configuration.ok_or(hipErrorMissingConfiguration)
}

pub fn __hipPopCallConfiguration(
    grid: Ptr<dim3>,
    block: Ptr<dim3>,
    shared: Ptr<usize>,
    stream: Ptr<hipStream_t>,
) -> Result {
    // The caller launches whatever this returns, so without a configuration it gets one that is refused.
    grid.set(dim3::default()).and(stream.set(hipStream_t(0)))?;
    let it = pop_configuration()?;
    grid.set(it.grid).and(block.set(it.block)).and(shared.set(it.shared)).and(stream.set(it.stream))
}

pub fn hipSetupArgument(argument: usize, size: usize, offset: usize) -> Result {
    let end = offset.checked_add(size).filter(|&end| end <= MAX_ARGUMENTS).ok_or(hipErrorInvalidValue)?;
    thread::owned(|owned| {
        let bytes = &mut owned.configurations.last_mut().ok_or(hipErrorMissingConfiguration)?.arguments;
        bytes.resize(end.max(bytes.len()), 0);
        find::typed::<u8>(argument).copy_to(&mut bytes[offset..end])
    })
}

pub fn hipLaunchByPtr(function: usize) -> Result {
    let it = pop_configuration().map_err(|error| find::function(function).err().unwrap_or(error))?;
    launch(
        function,
        hipErrorInvalidDeviceFunction,
        shape(it.grid, it.block, it.shared),
        Arguments::Packed(&it.arguments),
        it.stream,
    )
}

pub fn hipLaunchKernel(
    function: usize,
    grid: dim3,
    block: dim3,
    list: Ptr<usize>,
    shared: usize,
    stream: hipStream_t,
) -> Result {
    launch(function, hipErrorInvalidDeviceFunction, shape(grid, block, shared), pointers(list), stream)
}

pub fn hipLaunchCooperativeKernel(
    function: usize,
    grid: dim3,
    block: dim3,
    list: Ptr<usize>,
    shared: u32,
    stream: hipStream_t,
) -> Result {
    let shape = Shape { cooperative: true, ..shape(grid, block, shared as usize) };
    launch(function, hipErrorInvalidDeviceFunction, shape, pointers(list), stream)
}

pub fn hipLaunchKernelExC(config: Ptr<hipLaunchConfig_t>, function: usize, list: Ptr<usize>) -> Result {
    let it = config.get()?;
    let cooperative = is_cooperative(it.attrs, it.numAttrs)?;
    let shape = Shape { cooperative, ..shape(it.gridDim, it.blockDim, it.dynamicSmemBytes) };
    launch(function, hipErrorInvalidDeviceFunction, shape, pointers(list), it.stream)
}

pub fn hipExtLaunchKernel(
    function: usize,
    grid: dim3,
    block: dim3,
    list: Ptr<usize>,
    shared: usize,
    stream: hipStream_t,
    start: hipEvent_t,
    stop: hipEvent_t,
    _any_order: i32,
) -> Result {
    between(&find::function(function)?, shape(grid, block, shared), start, stop, stream, || {
        hipLaunchKernel(function, grid, block, list, shared, stream)
    })
}

/// The entries of a launch on several devices.
fn one_for_each_device<T: Copy>(list: Ptr<T>, count: usize, flags: u32) -> Result<Vec<T>> {
    const FLAGS: u32 = hipCooperativeLaunchMultiDeviceNoPreSync | hipCooperativeLaunchMultiDeviceNoPostSync;
    valid((1..=find::devices()?.len()).contains(&count) && flags & !FLAGS == 0)?;
    list.to_vec(count)
}

/// No barrier spans devices, so a cooperative launch can have only one entry.
fn only_entry<T: Copy>(list: Ptr<T>, count: usize, flags: u32) -> Result<T> {
    let entries = one_for_each_device(list, count, flags)?;
    ensure(entries.len() == 1, hipErrorNotSupported).map(|()| entries[0])
}

pub fn hipLaunchCooperativeKernelMultiDevice(list: Ptr<hipLaunchParams>, count: i32, flags: u32) -> Result {
    let it = only_entry(list, count as usize, flags)?;
    let shape = Shape { cooperative: true, ..shape(it.gridDim, it.blockDim, it.sharedMem) };
    launch(it.func, hipErrorInvalidDeviceFunction, shape, pointers(it.args), it.stream)
}

pub fn hipModuleLaunchCooperativeKernelMultiDevice(
    list: Ptr<hipFunctionLaunchParams>,
    count: u32,
    flags: u32,
) -> Result {
    let it = only_entry(list, count as usize, flags)?;
    let shape = Shape {
        grid: [it.gridDimX, it.gridDimY, it.gridDimZ],
        block: [it.blockDimX, it.blockDimY, it.blockDimZ],
        dynamic_shared: it.sharedMemBytes as usize,
        cooperative: true,
    };
    launch_in_module(it.function, shape, it.kernelParams, Ptr::default(), it.hStream)
}

pub fn hipExtLaunchMultiKernelMultiDevice(list: Ptr<hipLaunchParams>, count: i32, flags: u32) -> Result {
    let launches = one_for_each_device(list, count as usize, flags)?;
    let streams = launches.iter().map(|it| find::stream(it.stream)).collect::<Result<Vec<_>>>()?;
    let devices: std::collections::HashSet<_> =
        streams.iter().map(|stream| stream.context.device.ordinal).collect();
    valid(devices.len() == streams.len())?;
    let join_unless = |flag| {
        let pairs = streams.iter().flat_map(|stream| streams.iter().map(move |other| (stream, other)));
        pairs.filter(|_| flags & flag == 0).try_for_each(|(stream, other)| stream.follow(other))
    };
    join_unless(hipCooperativeLaunchMultiDeviceNoPreSync)?;
    launches.iter().try_for_each(|it| {
        hipLaunchKernel(it.func, it.gridDim, it.blockDim, it.args, it.sharedMem, it.stream)
    })?;
    join_unless(hipCooperativeLaunchMultiDeviceNoPostSync)
}

pub fn hipModuleLaunchKernel(
    function: hipFunction_t,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared: u32,
    stream: hipStream_t,
    list: Ptr<usize>,
    extra: Ptr<usize>,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    launch_in_module(
        function,
        Shape { grid, block, dynamic_shared: shared as usize, cooperative: false },
        list,
        extra,
        stream,
    )
}

pub fn hipModuleLaunchCooperativeKernel(
    function: hipFunction_t,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared: u32,
    stream: hipStream_t,
    list: Ptr<usize>,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let shape = Shape { grid, block, dynamic_shared: shared as usize, cooperative: true };
    launch_in_module(function, shape, list, Ptr::default(), stream)
}

pub fn hipDrvLaunchKernelEx(
    config: Ptr<HIP_LAUNCH_CONFIG>,
    function: hipFunction_t,
    list: Ptr<usize>,
    extra: Ptr<usize>,
) -> Result {
    let it = config.get()?;
    let shape = Shape {
        grid: [it.gridDimX, it.gridDimY, it.gridDimZ],
        block: [it.blockDimX, it.blockDimY, it.blockDimZ],
        dynamic_shared: it.sharedMemBytes as usize,
        cooperative: is_cooperative(it.attrs, it.numAttrs)?,
    };
    launch_in_module(function, shape, list, extra, it.hStream)
}

/// Its sizes count threads. A last block that is only partly filled is not supported.
pub fn hipExtModuleLaunchKernel(
    function: hipFunction_t,
    threads_x: u32,
    threads_y: u32,
    threads_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared: usize,
    stream: hipStream_t,
    list: Ptr<usize>,
    extra: Ptr<usize>,
    start: hipEvent_t,
    stop: hipEvent_t,
    _any_order: u32,
) -> Result {
    let found = find::module_function(function)?;
    let (threads, asked) = ([threads_x, threads_y, threads_z], [block_x, block_y, block_z]);
    let as_asked = Shape { grid: [1; 3], block: asked, dynamic_shared, cooperative: false };
    valid(!threads.contains(&0) && as_asked.check(find::current_device()?).is_ok())?;
    let block = [0, 1, 2].map(|axis| asked[axis].min(threads[axis]));
    ensure((0..3).all(|axis| threads[axis].is_multiple_of(block[axis])), hipErrorNotSupported)?;
    let shape = Shape { grid: [0, 1, 2].map(|axis| threads[axis] / block[axis]), block, ..as_asked };
    between(&found, shape, start, stop, stream, || launch_in_module(function, shape, list, extra, stream))
}

pub fn hipHccModuleLaunchKernel(
    function: hipFunction_t,
    threads_x: u32,
    threads_y: u32,
    threads_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared: usize,
    stream: hipStream_t,
    list: Ptr<usize>,
    extra: Ptr<usize>,
    start: hipEvent_t,
    stop: hipEvent_t,
) -> Result {
    hipExtModuleLaunchKernel(
        function, threads_x, threads_y, threads_z, block_x, block_y, block_z, shared, stream, list, extra,
        start, stop, 0,
    )
}
