//! The calls that give a stream work. It is done, or becomes a node of the graph that the stream is capturing.

use super::{Command, Graph, GraphMemory};
use crate::code::{Arguments, Kernel, Launch, Shape};
use crate::memory::{self, Pool};
use crate::stream::{CaptureTarget, Stream};
use crate::transfer::{Completion, Fill, Transfer};
use crate::{Result, valid};
use rosehip_abi::*;
use std::any::Any;
use std::sync::Arc;

fn as_graph(target: Arc<dyn CaptureTarget>) -> Result<Arc<Graph>> {
    (target as Arc<dyn Any + Send + Sync>).downcast().or(Err(hipErrorIllegalState))
}

impl Stream {
    /// Starts to capture into a new graph, or into `target` after some of its nodes.
    pub fn begin_capture(
        self: &Arc<Self>,
        mode: hipStreamCaptureMode,
        target: Option<(Arc<Graph>, Vec<usize>)>,
    ) -> Result {
        match target {
            Some((graph, frontier)) => self.open_capture(mode, || graph, false, frontier),
            None => self.open_capture(mode, || Graph::create(self.context.device), true, Vec::new()),
        }
    }

    pub fn end_capture(&self) -> Result<Arc<Graph>> {
        as_graph(self.close_capture()?)
    }

    pub(super) fn captured_graph(&self) -> Result<Arc<Graph>> {
        as_graph(self.capture_target()?)
    }

    pub fn submit(self: &Arc<Self>, command: Command) -> Result {
        if !self.is_capturing() {
            return command.run(self);
        }
        self.capture_node(|graph, dependencies| as_graph(graph)?.add(command, dependencies))
    }

    /// `hipFreeAsync`. It never waits.
    pub fn free(self: &Arc<Self>, address: u64) -> Result {
        let allocation = memory::find_to_free(address)?;
        match allocation.graph_memory() {
            Some(memory) => self.submit(Command::Free(memory)),
            None => valid(!self.is_capturing()).and_then(|()| self.free_in_order(&allocation)),
        }
    }
}

impl Pool {
    /// `hipMallocFromPoolAsync`.
    pub fn allocate(self: &Arc<Self>, size: usize, stream: &Arc<Stream>) -> Result<u64> {
        self.context.check()?;
        if size == 0 {
            return Ok(0);
        }
        if !stream.is_capturing() {
            return self.allocate_in_order(size, stream);
        }
        let memory = GraphMemory::new(&self.context, size, Vec::new())?;
        stream.submit(Command::Allocate(memory.clone())).map(|()| memory.address())
    }
}

impl Kernel {
    /// Does one of the launch calls. The kernel is of the stream's context.
    #[inline]
    pub fn launch(self: &Arc<Self>, stream: &Arc<Stream>, shape: Shape, arguments: Arguments) -> Result {
        if !stream.is_capturing() {
            return self.launch_now(stream, shape, arguments);
        }
        stream.submit(Command::Launch(Launch::new(self.clone(), shape, arguments)?))
    }
}

impl Transfer {
    /// Does one of the `hipMemcpy` calls.
    pub fn submit(self, stream: &Arc<Stream>, completion: Completion) -> Result {
        if self.extent.is_empty() {
            return Ok(());
        }
        if !stream.is_capturing() {
            return self.perform(stream, completion);
        }
        if completion == Completion::Sync {
            stream.forbid_if_capturing()?;
        }
        stream.submit(Command::Copy(Arc::new(self)))
    }
}

impl Fill {
    /// Does one of the `hipMemset` calls.
    pub fn submit(self, stream: &Arc<Stream>, completion: Completion) -> Result {
        if !stream.is_capturing() {
            return self.perform(stream, completion);
        }
        stream.submit(Command::Fill(Arc::new(self)))
    }
}
