//! Stream capture.

use super::graph::{find_graph, node_list};
use crate::find;
use rosehip_abi::*;
use rosehip_core::stream::exchange_capture_mode;
use rosehip_core::{Result, valid};

pub fn hipStreamBeginCapture(stream: hipStream_t, mode: hipStreamCaptureMode) -> Result {
    valid(mode.is_valid())?;
    find::stream(stream)?.begin_capture(mode, None)
}

pub fn hipStreamBeginCaptureToGraph(
    stream: hipStream_t,
    graph: hipGraph_t,
    dependencies: Ptr<hipGraphNode_t>,
    _edge_data: Ptr<hipGraphEdgeData>,
    count: usize,
    mode: hipStreamCaptureMode,
) -> Result {
    valid(mode.is_valid())?;
    find::stream(stream)?.begin_capture(mode, Some((find_graph(graph)?, node_list(dependencies, count)?)))
}

pub fn hipStreamEndCapture(stream: hipStream_t, graph: Ptr<hipGraph_t>) -> Result {
    graph.set(hipGraph_t(0))?;
    graph.set(hipGraph_t(find::stream(stream)?.end_capture()?.id))
}

pub fn hipStreamIsCapturing(stream: hipStream_t, status: Ptr<hipStreamCaptureStatus>) -> Result {
    hipStreamGetCaptureInfo(stream, status, Ptr::default())
}

pub fn hipStreamGetCaptureInfo(
    stream: hipStream_t,
    status: Ptr<hipStreamCaptureStatus>,
    id: Ptr<u64>,
) -> Result {
    hipStreamGetCaptureInfo_v2(stream, status, id, Ptr::default(), Ptr::default(), Ptr::default())
}

pub fn hipStreamGetCaptureInfo_v2(
    stream: hipStream_t,
    status: Ptr<hipStreamCaptureStatus>,
    id: Ptr<u64>,
    graph: Ptr<hipGraph_t>,
    dependencies: Ptr<Ptr<hipGraphNode_t>>,
    count: Ptr<usize>,
) -> Result {
    let Some(info) = status.required().and(find::stream(stream))?.capture_info()? else {
        return status.set(hipStreamCaptureStatusNone);
    };
    id.set_optional(info.id as u64);
    graph.set_optional(hipGraph_t(info.graph));
    dependencies.set_optional(find::typed(if info.frontier.1 == 0 { 0 } else { info.frontier.0 }));
    count.set_optional(info.frontier.1);
    status.set(info.status)
}

pub fn hipStreamUpdateCaptureDependencies(
    stream: hipStream_t,
    nodes: Ptr<hipGraphNode_t>,
    count: usize,
    flags: u32,
) -> Result {
    valid(flags <= hipStreamSetCaptureDependencies.0)?;
    let replace = flags == hipStreamSetCaptureDependencies.0;
    find::stream(stream)?.update_capture_dependencies(&node_list(nodes, count)?, replace)
}

pub fn hipThreadExchangeStreamCaptureMode(mode: Ptr<hipStreamCaptureMode>) -> Result {
    valid(mode.get()?.is_valid())?;
    mode.set(exchange_capture_mode(mode.get()?))
}
