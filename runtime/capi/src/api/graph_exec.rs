//! Executable graphs.

use super::graph::find_graph;
use crate::find;
use rosehip_abi::*;
use rosehip_core::graph::{EXECS, Exec, UpdateFailure};
use rosehip_core::{Result, valid};
use std::sync::Arc;

pub(super) fn find_exec(handle: hipGraphExec_t) -> Result<Arc<Exec>> {
    EXECS.get(handle.0).ok_or(hipErrorInvalidValue)
}

pub fn hipGraphInstantiate(
    exec: Ptr<hipGraphExec_t>,
    graph: hipGraph_t,
    node: Ptr<hipGraphNode_t>,
    log: Ptr<u8>,
    log_size: usize,
) -> Result {
    node.set_optional(hipGraphNode_t(0));
    if log_size > 0 {
        log.set_optional(0);
    }
    hipGraphInstantiateWithFlags(exec, graph, 0)
}

fn instantiate(exec: Ptr<hipGraphExec_t>, graph: hipGraph_t, flags: u64, also_allowed: u32) -> Result {
    let allowed =
        hipGraphInstantiateFlagAutoFreeOnLaunch.0 | hipGraphInstantiateFlagUseNodePriority.0 | also_allowed;
    valid(flags & !u64::from(allowed) == 0)?;
    exec.required()?.set(hipGraphExec_t(Exec::instantiate(&*find_graph(graph)?, flags)?))
}

pub fn hipGraphInstantiateWithFlags(exec: Ptr<hipGraphExec_t>, graph: hipGraph_t, flags: u64) -> Result {
    instantiate(exec, graph, flags, 0)
}

pub fn hipGraphInstantiateWithParams(
    exec: Ptr<hipGraphExec_t>,
    graph: hipGraph_t,
    parameters: Ptr<hipGraphInstantiateParams>,
) -> Result {
    let given = parameters.get()?;
    let outcome = instantiate(exec, graph, given.flags, hipGraphInstantiateFlagUpload.0);
    let result_out = outcome.map_or(hipGraphInstantiateError, |()| hipGraphInstantiateSuccess);
    parameters
        .set(hipGraphInstantiateParams { result_out, errNode_out: hipGraphNode_t(0), ..given })
        .and(outcome)
}

pub fn hipGraphExecDestroy(exec: hipGraphExec_t) -> Result {
    valid(EXECS.remove(exec.0).is_some())
}

pub fn hipGraphExecGetFlags(exec: hipGraphExec_t, flags: Ptr<u64>) -> Result {
    flags.set(find_exec(exec)?.flags)
}

pub fn hipGraphLaunch(exec: hipGraphExec_t, stream: hipStream_t) -> Result {
    find_exec(exec)?.launch(&find::stream(stream)?)
}

/// Its kernels were built when their nodes were made, so nothing is left to do.
pub fn hipGraphUpload(exec: hipGraphExec_t, stream: hipStream_t) -> Result {
    find_exec(exec).and(find::stream(stream)).map(drop)
}

pub fn hipGraphExecUpdate(
    exec: hipGraphExec_t,
    graph: hipGraph_t,
    node: Ptr<hipGraphNode_t>,
    result: Ptr<hipGraphExecUpdateResult>,
) -> Result {
    node.required().and(result.required())?;
    let outcome = find_exec(exec)?.update(&*find_graph(graph)?);
    let UpdateFailure(cause, at) = outcome.err().unwrap_or(UpdateFailure(hipGraphExecUpdateSuccess, 0));
    node.set(hipGraphNode_t(at)).and(result.set(cause))?;
    rosehip_core::ensure(cause == hipGraphExecUpdateSuccess, hipErrorGraphExecUpdateFailure)
}

pub fn hipGraphNodeGetEnabled(exec: hipGraphExec_t, node: hipGraphNode_t, enabled: Ptr<u32>) -> Result {
    enabled.set(find_exec(exec)?.is_enabled(node.0)?.into())
}

pub fn hipGraphNodeSetEnabled(exec: hipGraphExec_t, node: hipGraphNode_t, enabled: u32) -> Result {
    find_exec(exec)?.set_enabled(node.0, enabled != 0)
}
