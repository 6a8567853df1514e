//! Graphs: the calls whose structs differ from HIP's, and those that tell of edges' data.
//!
//! Every edge is a full dependency, which is what a zeroed `cudaGraphEdgeData` says.

use super::convert::Convert;
use crate::api;
use crate::find::{lend, result_of, typed};
use rosehip_abi::cuda::*;
use rosehip_abi::*;
use rosehip_core::{Result, ensure};
use std::iter::repeat_n;

type Nodes = Ptr<hipGraphNode_t>;

/// The three kinds of `cudaGraphNodeParams` that the two APIs lay out each in their own way.
trait NodeParameters {
    type Kernel: Copy + Convert<hipKernelNodeParams>;

    fn copy(address: usize) -> Result<hipMemcpyNodeParams>;
}

impl NodeParameters for cudaGraphNodeParams {
    type Kernel = cudaKernelNodeParams;

    fn copy(address: usize) -> Result<hipMemcpyNodeParams> {
        typed(address).get()
    }
}

impl NodeParameters for CUgraphNodeParams {
    type Kernel = CUDA_KERNEL_NODE_PARAMS;

    fn copy(address: usize) -> Result<hipMemcpyNodeParams> {
        let given = typed::<CUDA_MEMCPY_NODE_PARAMS>(address).get()?.copyParams;
        Ok(hipMemcpyNodeParams { copyParams: api::runtime_form(&given.convert()?)?, ..Default::default() })
    }
}

/// Calls `function` with a node's parameters in HIP's form.
fn with_parameters<T: Copy + NodeParameters>(
    given: Ptr<T>,
    function: impl FnOnce(Ptr<hipGraphNodeParams>) -> Result,
) -> Result {
    let as_given = typed::<hipGraphNodeParams>(given.address());
    let (mut converted, it) =
        (as_given.get()?, given.address() + std::mem::offset_of!(hipGraphNodeParams, u));
    match converted.r#type {
        cudaGraphNodeTypeKernel => converted.u.kernel = typed::<T::Kernel>(it).get()?.convert()?,
        cudaGraphNodeTypeMemcpy => converted.u.memcpy = T::copy(it)?,
        cudaGraphNodeTypeMemset => converted.u.memset = typed::<cudaMemsetParams>(it).get()?.convert()?,
        cudaGraphNodeTypeGraph => {
            let ownership = typed::<cudaChildGraphNodeParams>(it).get()?.ownership;
            ensure(ownership == cudaGraphChildGraphOwnershipClone, hipErrorNotSupported)?
        }
        cudaGraphNodeTypeConditional | CU_GRAPH_NODE_TYPE_BATCH_MEM_OP => return Err(hipErrorNotSupported),
        // The rest are laid out as in HIP, and an allocation's address is stored in them.
        _ => return function(as_given),
    }
    lend(converted, function).map(drop)
}

macro_rules! node_calls {
    ($($parameters:ty: $add:ident $set:ident $set_in_exec:ident;)*) => {$(
        pub fn $add(node: Nodes, graph: hipGraph_t, after: Nodes, count: usize, given: Ptr<$parameters>) -> Result {
            with_parameters(given, |it| api::hipGraphAddNode(node, graph, after, count, it))
        }

        pub fn $set(node: hipGraphNode_t, given: Ptr<$parameters>) -> Result {
            with_parameters(given, |it| api::hipGraphNodeSetParams(node, it))
        }

        pub fn $set_in_exec(exec: hipGraphExec_t, node: hipGraphNode_t, given: Ptr<$parameters>) -> Result {
            with_parameters(given, |it| api::hipGraphExecNodeSetParams(exec, node, it))
        }
    )*};
}

node_calls! {
    cudaGraphNodeParams: cudaGraphAddNode cudaGraphNodeSetParams cudaGraphExecNodeSetParams;
    CUgraphNodeParams: cuGraphAddNode cuGraphNodeSetParams cuGraphExecNodeSetParams;
}

pub fn cudaGraphInstantiateWithParams(
    exec: Ptr<hipGraphExec_t>,
    graph: hipGraph_t,
    parameters: Ptr<cudaGraphInstantiateParams>,
) -> Result {
    let mut outcome = Ok(());
    let after = lend(parameters.get()?.convert()?, |it| {
        outcome = api::hipGraphInstantiateWithParams(exec, graph, it);
        Ok(())
    })?;
    parameters.set(after.convert()?).and(outcome)
}

pub fn cudaGraphExecUpdate(
    exec: hipGraphExec_t,
    graph: hipGraph_t,
    info: Ptr<cudaGraphExecUpdateResultInfo>,
) -> Result {
    info.set(cudaGraphExecUpdateResultInfo { result: cudaGraphExecUpdateError, ..Default::default() })?;
    let node = info.address() + std::mem::offset_of!(cudaGraphExecUpdateResultInfo, errorNode);
    api::hipGraphExecUpdate(exec, graph, typed(node), typed(info.address()))
}

/// Runs a query that fills `nodes`, and gives the data of as many edges.
fn with_edge_data(
    nodes: Nodes,
    data: Ptr<cudaGraphEdgeData>,
    count: Ptr<usize>,
    query: impl FnOnce() -> Result,
) -> Result {
    rosehip_core::valid(data.is_null() || !nodes.is_null())?;
    query()?;
    if data.is_null() { Ok(()) } else { data.set_all(repeat_n(Default::default(), count.get()?)) }
}

pub fn cudaGraphGetEdges_v2(
    graph: hipGraph_t,
    from: Nodes,
    to: Nodes,
    data: Ptr<cudaGraphEdgeData>,
    count: Ptr<usize>,
) -> Result {
    with_edge_data(from, data, count, || api::hipGraphGetEdges(graph, from, to, count))
}

pub fn cudaGraphNodeGetDependencies_v2(
    node: hipGraphNode_t,
    nodes: Nodes,
    data: Ptr<cudaGraphEdgeData>,
    count: Ptr<usize>,
) -> Result {
    with_edge_data(nodes, data, count, || api::hipGraphNodeGetDependencies(node, nodes, count))
}

pub fn cudaGraphNodeGetDependentNodes_v2(
    node: hipGraphNode_t,
    nodes: Nodes,
    data: Ptr<cudaGraphEdgeData>,
    count: Ptr<usize>,
) -> Result {
    with_edge_data(nodes, data, count, || api::hipGraphNodeGetDependentNodes(node, nodes, count))
}

pub fn cudaStreamGetCaptureInfo_v3(
    stream: hipStream_t,
    status: Ptr<hipStreamCaptureStatus>,
    id: Ptr<u64>,
    graph: Ptr<hipGraph_t>,
    dependencies: Ptr<Nodes>,
    data: Ptr<Ptr<cudaGraphEdgeData>>,
    count: Ptr<usize>,
) -> Result {
    let edges =
        result_of(|edges| api::hipStreamGetCaptureInfo_v2(stream, status, id, graph, dependencies, edges))?;
    count.set_optional(edges);
    // The caller reads the list after this call, and gives it back to none.
    data.set_optional(crate::thread::owned(|owned| {
        owned.edge_data.resize(edges.max(owned.edge_data.len()), Default::default());
        typed(if edges == 0 { 0 } else { owned.edge_data.as_ptr() as usize })
    }));
    Ok(())
}
