//! Graphs as a whole, their edges, and user objects.

use super::module::path;
use crate::find;
use rosehip_abi::*;
use rosehip_core::graph::{self, GRAPHS, Graph, UserObject};
use rosehip_core::{Result, valid};
use std::sync::Arc;

pub(super) fn find_graph(handle: hipGraph_t) -> Result<Arc<Graph>> {
    GRAPHS.get(handle.0).ok_or(hipErrorInvalidValue)
}

/// Reading stops at the first handle that is no node, so a count that is too large does little harm.
pub(super) fn node_list(list: Ptr<hipGraphNode_t>, count: usize) -> Result<Vec<usize>> {
    (0..count)
        .map(|index| list.element(index).get().and_then(|node| graph::graph_of(node.0).map(|_| node.0)))
        .collect()
}

/// With a null list this stores the count. Otherwise it fills the list, with nulls after the last node.
fn set_nodes(list: Ptr<hipGraphNode_t>, count: Ptr<usize>, nodes: impl IntoIterator<Item = usize>) -> Result {
    let nodes: Vec<_> = nodes.into_iter().map(hipGraphNode_t).collect();
    if list.is_null() {
        return count.set(nodes.len());
    }
    let room = count.get()?;
    list.set_all(nodes.iter().copied().chain(std::iter::repeat(hipGraphNode_t(0))).take(room))?;
    count.set(room.min(nodes.len()))
}

pub fn hipGraphCreate(graph: Ptr<hipGraph_t>, flags: u32) -> Result {
    valid(flags == 0)?;
    graph.required()?.set(hipGraph_t(Graph::create(find::current_device()?).id))
}

pub fn hipGraphDestroy(graph: hipGraph_t) -> Result {
    Graph::destroy(graph.0)
}

pub fn hipGraphClone(clone: Ptr<hipGraph_t>, original: hipGraph_t) -> Result {
    clone.required()?.set(hipGraph_t(find_graph(original)?.duplicate()?.id))
}

pub fn hipGraphNodeFindInClone(
    node: Ptr<hipGraphNode_t>,
    original: hipGraphNode_t,
    clone: hipGraph_t,
) -> Result {
    node.set(hipGraphNode_t(find_graph(clone)?.clone_of(original.0)?))
}

pub fn hipGraphDestroyNode(node: hipGraphNode_t) -> Result {
    graph::graph_of(node.0)?.remove(node.0)
}

fn set_edges(
    graph: hipGraph_t,
    from: Ptr<hipGraphNode_t>,
    to: Ptr<hipGraphNode_t>,
    count: usize,
    present: bool,
) -> Result {
    let edges: Vec<_> = node_list(from, count)?.into_iter().zip(node_list(to, count)?).collect();
    find_graph(graph)?.set_edges(&edges, present)
}

pub fn hipGraphAddDependencies(
    graph: hipGraph_t,
    from: Ptr<hipGraphNode_t>,
    to: Ptr<hipGraphNode_t>,
    count: usize,
) -> Result {
    set_edges(graph, from, to, count, true)
}

pub fn hipGraphRemoveDependencies(
    graph: hipGraph_t,
    from: Ptr<hipGraphNode_t>,
    to: Ptr<hipGraphNode_t>,
    count: usize,
) -> Result {
    set_edges(graph, from, to, count, false)
}

pub fn hipGraphGetNodes(graph: hipGraph_t, nodes: Ptr<hipGraphNode_t>, count: Ptr<usize>) -> Result {
    set_nodes(nodes, count, find_graph(graph)?.nodes(false))
}

pub fn hipGraphGetRootNodes(graph: hipGraph_t, nodes: Ptr<hipGraphNode_t>, count: Ptr<usize>) -> Result {
    set_nodes(nodes, count, find_graph(graph)?.nodes(true))
}

pub fn hipGraphGetEdges(
    graph: hipGraph_t,
    from: Ptr<hipGraphNode_t>,
    to: Ptr<hipGraphNode_t>,
    count: Ptr<usize>,
) -> Result {
    valid(from.is_null() == to.is_null())?;
    let (edges, room) = (find_graph(graph)?.edges(), count.get()?);
    set_nodes(from, count, edges.iter().map(|edge| edge.0))?;
    count.set(room)?;
    set_nodes(to, count, edges.iter().map(|edge| edge.1))
}

pub fn hipGraphNodeGetDependencies(
    node: hipGraphNode_t,
    nodes: Ptr<hipGraphNode_t>,
    count: Ptr<usize>,
) -> Result {
    set_nodes(nodes, count, graph::graph_of(node.0)?.dependencies(node.0)?)
}

pub fn hipGraphNodeGetDependentNodes(
    node: hipGraphNode_t,
    nodes: Ptr<hipGraphNode_t>,
    count: Ptr<usize>,
) -> Result {
    set_nodes(nodes, count, graph::graph_of(node.0)?.dependents(node.0)?)
}

pub fn hipGraphNodeGetType(node: hipGraphNode_t, kind: Ptr<hipGraphNodeType>) -> Result {
    kind.set(graph::content_of(node.0)?.command.node_type())
}

pub fn hipGraphDebugDotPrint(graph: hipGraph_t, name: Ptr<u8>, flags: u32) -> Result {
    std::fs::write(path(&name)?, find_graph(graph)?.to_dot(flags != 0)).or(Err(hipErrorOperatingSystem))
}

pub fn hipUserObjectCreate(
    object: Ptr<hipUserObject_t>,
    data: usize,
    destructor: hipHostFn_t,
    count: u32,
    flags: u32,
) -> Result {
    valid(count > 0 && flags == hipUserObjectNoDestructorSync.0)?;
    object.required()?.set(hipUserObject_t(UserObject::create(
        destructor.ok_or(hipErrorInvalidValue)?,
        data,
        count,
    )))
}

pub fn hipUserObjectRetain(object: hipUserObject_t, count: u32) -> Result {
    valid(count > 0)?;
    UserObject::find(object.0).map(|object| object.retain(count))
}

pub fn hipUserObjectRelease(object: hipUserObject_t, count: u32) -> Result {
    valid(count > 0 && object.0 != 0)?;
    // Programs for ROCm also release the references that they moved to a graph, when the object may be gone.
    UserObject::find(object.0).map(|object| object.release(count)).or(Ok(()))
}

pub fn hipGraphRetainUserObject(
    graph: hipGraph_t,
    object: hipUserObject_t,
    count: u32,
    flags: u32,
) -> Result {
    valid(flags <= hipGraphUserObjectMove.0)?;
    find_graph(graph)?.retain(&UserObject::find(object.0)?, count, flags == hipGraphUserObjectMove.0)
}

pub fn hipGraphReleaseUserObject(graph: hipGraph_t, object: hipUserObject_t, count: u32) -> Result {
    find_graph(graph)?.release(&*UserObject::find(object.0)?, count)
}

pub fn hipDeviceGetGraphMemAttribute(
    ordinal: i32,
    attribute: hipGraphMemAttributeType,
    value: usize,
) -> Result {
    let memory = *find::device(ordinal)?.graph_memory.lock();
    find::typed(value).set(match attribute {
        hipGraphMemAttrUsedMemCurrent | hipGraphMemAttrReservedMemCurrent => memory.current,
        hipGraphMemAttrUsedMemHigh => memory.used_high,
        hipGraphMemAttrReservedMemHigh => memory.reserved_high,
        _ => return Err(hipErrorInvalidValue),
    })
}

pub fn hipDeviceSetGraphMemAttribute(
    ordinal: i32,
    attribute: hipGraphMemAttributeType,
    value: usize,
) -> Result {
    let memory = &mut *find::device(ordinal)?.graph_memory.lock();
    let mark = match attribute {
        hipGraphMemAttrUsedMemHigh => &mut memory.used_high,
        hipGraphMemAttrReservedMemHigh => &mut memory.reserved_high,
        _ => return Err(hipErrorInvalidValue),
    };
    valid(find::typed::<u64>(value).get()? == 0).map(|()| *mark = memory.current)
}

pub fn hipDeviceGraphMemTrim(ordinal: i32) -> Result {
    find::device(ordinal)?.open_context().inspect(|context| context.release_spare_memory());
    Ok(())
}
