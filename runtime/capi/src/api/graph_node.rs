//! Graph nodes. Each form of parameters becomes a node's [`Content`] in one function, which then serves to add a
//! node, to change one, and to change one of an executable graph.

use super::function::{get_launch_attribute, set_launch_attribute};
use super::graph::{find_graph, node_list};
use super::graph_exec::find_exec;
use super::strided::{BoxCopy, Side};
use super::{copy, fill, launch, pool};
use crate::find;
use rosehip_abi::*;
use rosehip_core::code::{Launch, Shape};
use rosehip_core::graph::{self, Content, GraphMemory};
use rosehip_core::memory;
use rosehip_core::transfer::{Region, Transfer};
use rosehip_core::{Command, HostFunction, Result, valid};
use std::sync::Arc;

pub use hipGraphAddMemFreeNode as hipDrvGraphAddMemFreeNode;

fn add(
    node: Ptr<hipGraphNode_t>,
    graph: hipGraph_t,
    after: Ptr<hipGraphNode_t>,
    count: usize,
    make: impl FnOnce() -> Result<Content>,
) -> Result {
    let (graph, dependencies) = (node.required().and(find_graph(graph))?, node_list(after, count)?);
    node.set(hipGraphNode_t(graph.add(make()?, &dependencies)?))
}

fn set(node: hipGraphNode_t, make: impl FnOnce() -> Result<Content>) -> Result {
    graph::graph_of(node.0)?.replace(node.0, make()?)
}

fn set_in_exec(exec: hipGraphExec_t, node: hipGraphNode_t, make: impl FnOnce() -> Result<Content>) -> Result {
    let invalid = |error| if error == hipErrorInvalidPitchValue { hipErrorInvalidValue } else { error };
    let (exec, new) = (find_exec(exec)?, make().map_err(invalid)?);
    // An instantiated copy keeps its direction.
    valid(content(node)?.given.zip(new.given).is_none_or(|(old, new)| old.kind == new.kind))?;
    exec.set_command(node.0, new.command)
}

fn content(node: hipGraphNode_t) -> Result<Content> {
    graph::content_of(node.0)
}

/// The calls that add, set, and set in an executable graph, with one list of parameters.
macro_rules! node_calls {
    ($($parameters:tt => $make:expr => { $($role:ident $name:ident)* })*) => {
        $($(node_calls!(@$role $name $parameters $make);)*)*
    };
    (@add $name:ident ($($parameter:ident: $type:ty),*) $make:expr) => {
        pub fn $name(node: Ptr<hipGraphNode_t>, graph: hipGraph_t, after: Ptr<hipGraphNode_t>, count: usize, $($parameter: $type),*) -> Result {
            add(node, graph, after, count, || $make)
        }
    };
    (@set $name:ident ($($parameter:ident: $type:ty),*) $make:expr) => {
        pub fn $name(node: hipGraphNode_t, $($parameter: $type),*) -> Result {
            set(node, || $make)
        }
    };
    (@exec $name:ident ($($parameter:ident: $type:ty),*) $make:expr) => {
        pub fn $name(exec: hipGraphExec_t, node: hipGraphNode_t, $($parameter: $type),*) -> Result {
            set_in_exec(exec, node, || $make)
        }
    };
}

node_calls! {
    () => Ok(Command::Empty.into()) => { add hipGraphAddEmptyNode }
    (it: Ptr<hipKernelNodeParams>) => kernel(it.get()?) => {
        add hipGraphAddKernelNode set hipGraphKernelNodeSetParams exec hipGraphExecKernelNodeSetParams
    }
    (it: Ptr<hipMemcpy3DParms>) => box_copy(it.get()?) => {
        add hipGraphAddMemcpyNode set hipGraphMemcpyNodeSetParams exec hipGraphExecMemcpyNodeSetParams
    }
    (it: Ptr<HIP_MEMCPY3D>) => driver_copy(it.get()?) => { set hipDrvGraphMemcpyNodeSetParams }
    (it: Ptr<HIP_MEMCPY3D>, _context: hipCtx_t) => driver_copy(it.get()?) => {
        add hipDrvGraphAddMemcpyNode exec hipDrvGraphExecMemcpyNodeSetParams
    }
    (to: usize, from: usize, size: usize, kind: hipMemcpyKind) => row_copy(copy::linear(to, from, size, kind)?, kind) => {
        add hipGraphAddMemcpyNode1D set hipGraphMemcpyNodeSetParams1D exec hipGraphExecMemcpyNodeSetParams1D
    }
    (symbol: usize, from: usize, size: usize, offset: usize, kind: hipMemcpyKind)
    => row_copy(copy::to_symbol(symbol, from, size, offset, kind)?, kind) => {
        add hipGraphAddMemcpyNodeToSymbol
        set hipGraphMemcpyNodeSetParamsToSymbol
        exec hipGraphExecMemcpyNodeSetParamsToSymbol
    }
    (to: usize, symbol: usize, size: usize, offset: usize, kind: hipMemcpyKind)
    => row_copy(copy::from_symbol(to, symbol, size, offset, kind)?, kind) => {
        add hipGraphAddMemcpyNodeFromSymbol
        set hipGraphMemcpyNodeSetParamsFromSymbol
        exec hipGraphExecMemcpyNodeSetParamsFromSymbol
    }
    (it: Ptr<hipMemsetParams>) => memset(it.get()?) => {
        add hipGraphAddMemsetNode set hipGraphMemsetNodeSetParams exec hipGraphExecMemsetNodeSetParams
    }
    (it: Ptr<hipMemsetParams>, _context: hipCtx_t) => memset(it.get()?) => {
        add hipDrvGraphAddMemsetNode exec hipDrvGraphExecMemsetNodeSetParams
    }
    (it: Ptr<hipHostNodeParams>) => host(it.get()?) => {
        add hipGraphAddHostNode set hipGraphHostNodeSetParams exec hipGraphExecHostNodeSetParams
    }
    (child: hipGraph_t) => Ok(Command::Graph(find_graph(child)?).into()) => {
        add hipGraphAddChildGraphNode exec hipGraphExecChildGraphNodeSetParams
    }
    (event: hipEvent_t) => on_event(Command::Record, event) => {
        add hipGraphAddEventRecordNode set hipGraphEventRecordNodeSetEvent exec hipGraphExecEventRecordNodeSetEvent
    }
    (event: hipEvent_t) => on_event(Command::Wait, event) => {
        add hipGraphAddEventWaitNode set hipGraphEventWaitNodeSetEvent exec hipGraphExecEventWaitNodeSetEvent
    }
    (it: Ptr<hipMemAllocNodeParams>) => allocate(it) => { add hipGraphAddMemAllocNode }
    (address: usize) => free(address) => { add hipGraphAddMemFreeNode }
    (it: Ptr<hipGraphNodeParams>) => any(it, true) => { add hipGraphAddNode }
    (it: Ptr<hipGraphNodeParams>) => any(it, false) => { set hipGraphNodeSetParams exec hipGraphExecNodeSetParams }
}

fn kernel(it: hipKernelNodeParams) -> Result<Content> {
    valid(it.func != 0)?;
    let kernel = find::context()?.kernel(&find::function(it.func)?)?;
    let shape = launch::shape(it.gridDim, it.blockDim, it.sharedMemBytes as usize);
    let launch =
        launch::with_arguments(it.kernelParams, it.extra, |arguments| Launch::new(kernel, shape, arguments))?;
    Ok(Command::Launch(launch).into())
}

fn box_copy(it: hipMemcpy3DParms) -> Result<Content> {
    let command = Command::Copy(Arc::new(BoxCopy::of_runtime(&it)?.transfer()?));
    Ok(Content { command, given: Some(Box::new(it)) })
}

fn driver_copy(it: HIP_MEMCPY3D) -> Result<Content> {
    let copy = BoxCopy::of_driver(&it)?;
    Ok(Content {
        command: Command::Copy(Arc::new(copy.transfer()?)),
        given: Some(Box::new(parameters_of(&copy))),
    })
}

/// The parameters with which the runtime API describes the same copy.
pub fn runtime_form(it: &HIP_MEMCPY3D) -> Result<hipMemcpy3DParms> {
    BoxCopy::of_driver(it).map(|copy| parameters_of(&copy))
}

fn row_copy(transfer: Transfer, kind: hipMemcpyKind) -> Result<Content> {
    let width = transfer.extent.width;
    valid(width > 0)?;
    let row =
        |side: &Region| hipPitchedPtr { ptr: side.address() as usize, pitch: width, xsize: width, ysize: 1 };
    let (dstPtr, srcPtr, extent) =
        (row(&transfer.to), row(&transfer.from), hipExtent { width, height: 1, depth: 1 });
    let given = Some(Box::new(hipMemcpy3DParms { dstPtr, srcPtr, extent, kind, ..Default::default() }));
    Ok(Content { command: Command::Copy(Arc::new(transfer)), given })
}

fn memset(it: hipMemsetParams) -> Result<Content> {
    valid(matches!(it.elementSize, 1 | 2 | 4) && it.width > 0 && it.height > 0)?;
    let extent = hipExtent { width: it.width, height: it.height, depth: 1 };
    let mut fill =
        fill::describe(Side::plane(it.dst, it.pitch).memory, it.value, it.elementSize as usize, extent)?;
    // One row needs no pitch, and a query returns the one that was given.
    fill.to.pitch.row = it.pitch;
    Ok(Command::Fill(Arc::new(fill)).into())
}

fn host(it: hipHostNodeParams) -> Result<Content> {
    Ok(Command::Call(HostFunction::Plain {
        function: it.r#fn.ok_or(hipErrorInvalidValue)?,
        data: it.userData,
    })
    .into())
}

fn on_event(command: fn(Arc<rosehip_core::Event>) -> Command, event: hipEvent_t) -> Result<Content> {
    Ok(command(find::event(event).or(Err(hipErrorInvalidValue))?).into())
}

fn allocate(parameters: Ptr<hipMemAllocNodeParams>) -> Result<Content> {
    let it = parameters.get()?;
    valid(it.bytesize > 0)?;
    let accesses = it.accessDescs.to_vec(it.accessDescCount)?;
    let memory = GraphMemory::new(&pool::pool_device(&it.poolProps)?.context()?, it.bytesize, accesses)?;
    parameters.set(hipMemAllocNodeParams { dptr: memory.address() as usize, ..it })?;
    Ok(Command::Allocate(memory).into())
}

fn free(address: usize) -> Result<Content> {
    let allocation =
        memory::find(address as u64).filter(|it| it.address == address as u64).ok_or(hipErrorInvalidValue)?;
    Ok(Command::Free(allocation.graph_memory().ok_or(hipErrorInvalidValue)?).into())
}

/// Memory nodes can only be `new`.
fn any(parameters: Ptr<hipGraphNodeParams>, new: bool) -> Result<Content> {
    let kind = parameters.get()?.r#type;
    let it = parameters.address() + std::mem::offset_of!(hipGraphNodeParams, u);
    match kind {
        hipGraphNodeTypeEmpty => Ok(Command::Empty.into()),
        hipGraphNodeTypeKernel => kernel(find::typed(it).get()?),
        hipGraphNodeTypeMemcpy => box_copy(find::typed::<hipMemcpyNodeParams>(it).get()?.copyParams),
        hipGraphNodeTypeMemset => memset(find::typed(it).get()?),
        hipGraphNodeTypeHost => host(find::typed(it).get()?),
        hipGraphNodeTypeGraph => Ok(Command::Graph(find_graph(find::typed(it).get()?)?).into()),
        hipGraphNodeTypeEventRecord => on_event(Command::Record, find::typed(it).get()?),
        hipGraphNodeTypeWaitEvent => on_event(Command::Wait, find::typed(it).get()?),
        hipGraphNodeTypeMemAlloc if new => allocate(find::typed(it)),
        hipGraphNodeTypeMemFree if new => free(find::typed(it).get()?),
        hipGraphNodeTypeExtSemaphoreSignal | hipGraphNodeTypeExtSemaphoreWait => Err(hipErrorNotSupported),
        _ => Err(hipErrorInvalidValue),
    }
}

/// The calls that return the parameters of a node whose command matches a pattern.
macro_rules! node_queries {
    ($($name:ident -> $type:ty: $pattern:pat => $value:expr;)*) => {$(
        pub fn $name(node: hipGraphNode_t, out: Ptr<$type>) -> Result {
            let $pattern = content(node)?.command else { return Err(hipErrorInvalidValue) };
            out.set($value)
        }
    )*};
}

node_queries! {
    hipGraphKernelNodeGetParams -> hipKernelNodeParams: Command::Launch(launch) => {
        let dimensions = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
        hipKernelNodeParams {
            func: launch.kernel.function.key,
            gridDim: dimensions(launch.shape.grid),
            blockDim: dimensions(launch.shape.block),
            sharedMemBytes: launch.shape.dynamic_shared as u32,
            kernelParams: find::typed(launch.argument_list()),
            extra: Ptr::default(),
        }
    };
    hipGraphMemsetNodeGetParams -> hipMemsetParams: Command::Fill(fill) => hipMemsetParams {
        dst: fill.to.address() as usize,
        elementSize: fill.element_size as u32,
        width: fill.extent.width / fill.element_size,
        height: fill.extent.height * fill.extent.depth,
        pitch: fill.to.pitch.row,
        value: u64::from_le_bytes(fill.value) as u32,
    };
    hipGraphHostNodeGetParams -> hipHostNodeParams: Command::Call(HostFunction::Plain { function, data })
        => hipHostNodeParams { r#fn: Some(function), userData: data };
    hipGraphChildGraphNodeGetGraph -> hipGraph_t: Command::Graph(child) => hipGraph_t(child.id);
    hipGraphEventRecordNodeGetEvent -> hipEvent_t: Command::Record(event) => hipEvent_t(event.id);
    hipGraphEventWaitNodeGetEvent -> hipEvent_t: Command::Wait(event) => hipEvent_t(event.id);
    hipGraphMemAllocNodeGetParams -> hipMemAllocNodeParams: Command::Allocate(memory) => {
        let allocation = memory::find(memory.address()).ok_or(hipErrorInvalidValue)?;
        let location = hipMemLocation { r#type: hipMemLocationTypeDevice, id: allocation.context().device.ordinal };
        let poolProps = hipMemPoolProps { allocType: hipMemAllocationTypePinned, location, ..Default::default() };
        let (accessDescs, accessDescCount) = (find::typed(memory.accesses.first().map_or(0, |first| &raw const *first as usize)), memory.accesses.len());
        hipMemAllocNodeParams { poolProps, accessDescs, accessDescCount, bytesize: allocation.size, dptr: allocation.address as usize }
    };
}

pub fn hipGraphMemFreeNodeGetParams(node: hipGraphNode_t, address: usize) -> Result {
    let Command::Free(memory) = content(node)?.command else { return Err(hipErrorInvalidValue) };
    find::typed(address).set(memory.address())
}

fn parameters_of(copy: &BoxCopy) -> hipMemcpy3DParms {
    let BoxCopy { to, from, extent, kind } = *copy;
    let (dstPtr, dstPos, srcPtr, srcPos) = (to.memory, to.position, from.memory, from.position);
    hipMemcpy3DParms { dstPtr, dstPos, srcPtr, srcPos, extent, kind, ..Default::default() }
}

/// A copy node's parameters, and whether it copies from and to device memory.
fn copy_parameters(node: hipGraphNode_t) -> Result<(hipMemcpy3DParms, [bool; 2])> {
    let Content { command: Command::Copy(copy), given } = content(node)? else {
        return Err(hipErrorInvalidValue);
    };
    let on_device = [copy.from.is_device_memory(), copy.to.is_device_memory()];
    let side = |region: &Region| {
        let (pitch, ysize) = (region.pitch.row, region.pitch.slice / region.pitch.row.max(1));
        let memory = hipPitchedPtr { ptr: region.address() as usize, pitch, xsize: copy.extent.width, ysize };
        Side { memory, position: hipPos::default() }
    };
    let extent = hipExtent { width: copy.extent.width, height: copy.extent.height, depth: copy.extent.depth };
    let kind = hipMemcpyKind(u32::from(on_device[0]) << 1 | u32::from(on_device[1]));
    let rebuilt = || parameters_of(&BoxCopy { to: side(&copy.to), from: side(&copy.from), extent, kind });
    Ok((given.map_or_else(rebuilt, |given| *given), on_device))
}

pub fn hipGraphMemcpyNodeGetParams(node: hipGraphNode_t, out: Ptr<hipMemcpy3DParms>) -> Result {
    out.set(copy_parameters(node)?.0)
}

pub fn hipDrvGraphMemcpyNodeGetParams(node: hipGraphNode_t, out: Ptr<HIP_MEMCPY3D>) -> Result {
    let (given, on_device) = copy_parameters(node)?;
    let BoxCopy { to, from, extent, .. } = BoxCopy::of_runtime(&given)?;
    let memory = |side: Side, on_device| {
        if on_device {
            (hipMemoryTypeDevice, 0, side.memory.ptr)
        } else {
            (hipMemoryTypeHost, side.memory.ptr, 0)
        }
    };
    let (srcMemoryType, srcHost, srcDevice) = memory(from, on_device[0]);
    let (dstMemoryType, dstHost, dstDevice) = memory(to, on_device[1]);
    out.set(HIP_MEMCPY3D {
        srcXInBytes: from.position.x,
        srcY: from.position.y,
        srcZ: from.position.z,
        srcMemoryType,
        srcHost,
        srcDevice,
        srcPitch: from.memory.pitch,
        srcHeight: from.memory.ysize,
        dstXInBytes: to.position.x,
        dstY: to.position.y,
        dstZ: to.position.z,
        dstMemoryType,
        dstHost,
        dstDevice,
        dstPitch: to.memory.pitch,
        dstHeight: to.memory.ysize,
        WidthInBytes: extent.width,
        Height: extent.height,
        Depth: extent.depth,
        ..Default::default()
    })
}

fn with_kernel_node<T>(
    node: hipGraphNode_t,
    action: impl FnOnce(&mut Arc<Launch>, &mut rosehip_core::code::Attributes) -> Result<T>,
) -> Result<T> {
    graph::with_node(node.0, |node| match &mut node.content.command {
        Command::Launch(launch) => action(launch, &mut node.attributes),
        _ => Err(hipErrorInvalidValue),
    })
}

fn set_cooperative(launch: &mut Arc<Launch>, cooperative: bool) -> Result {
    launch.reshaped(Shape { cooperative, ..launch.shape }).map(|reshaped| *launch = reshaped)
}

pub fn hipGraphKernelNodeGetAttribute(
    node: hipGraphNode_t,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    with_kernel_node(node, |launch, attributes| match id {
        hipLaunchAttributeCooperative if !attributes.contains_key(&id) => {
            find::typed(value.address()).set(i32::from(launch.shape.cooperative))
        }
        _ => get_launch_attribute(attributes, id, value),
    })
}

pub fn hipGraphKernelNodeSetAttribute(
    node: hipGraphNode_t,
    id: hipLaunchAttributeID,
    value: Ptr<hipLaunchAttributeValue>,
) -> Result {
    with_kernel_node(node, |launch, attributes| {
        if id == hipLaunchAttributeCooperative {
            set_cooperative(launch, find::typed::<i32>(value.address()).get()? != 0)?;
        }
        set_launch_attribute(attributes, id, value)
    })
}

pub fn hipGraphKernelNodeCopyAttributes(from: hipGraphNode_t, to: hipGraphNode_t) -> Result {
    let (cooperative, copied) =
        with_kernel_node(from, |launch, attributes| Ok((launch.shape.cooperative, attributes.clone())))?;
    with_kernel_node(to, |launch, attributes| {
        set_cooperative(launch, cooperative).map(|()| *attributes = copied)
    })
}
