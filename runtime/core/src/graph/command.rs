//! What a stream can be told to do. A stream runs a command, a capture records it, and a graph's node holds it.

use crate::code::{Launch, Shape};
use crate::graph::{Graph, GraphMemory};
use crate::stream::Stream;
use crate::transfer::{Fill, Region, Transfer};
use crate::{Event, Result};
use rosehip_abi::*;
use rosehip_hal::EngineWork;
use std::sync::Arc;

#[derive(Clone)]
pub enum Command {
    Empty,
    Launch(Arc<Launch>),
    Copy(Arc<Transfer>),
    Fill(Arc<Fill>),
    Call(HostFunction),
    /// A program sees its node as a host function's.
    Engine(Arc<dyn EngineWork>),
    Record(Arc<Event>),
    Wait(Arc<Event>),
    WaitValue(Arc<ValueWait>),
    Allocate(Arc<GraphMemory>),
    Free(Arc<GraphMemory>),
    /// A child graph. Instantiation puts its commands in its place.
    Graph(Arc<Graph>),
}

/// The user's function, to be run in stream order.
#[derive(Clone, Copy)]
pub enum HostFunction {
    /// Skipped after a failure.
    Plain { function: extern "C" fn(usize), data: usize },
    /// Told of a failure.
    Callback { function: extern "C" fn(hipStream_t, hipError_t, usize), stream: hipStream_t, data: usize },
}

#[derive(Clone, Copy)]
pub enum Comparison {
    AtLeast,
    Equal,
    AnyBit,
    NorBit,
}

/// Holds a stream until a word of 4 or 8 bytes passes a test.
pub struct ValueWait {
    pub word: Region,
    pub value: u64,
    pub mask: u64,
    pub comparison: Comparison,
}

impl ValueWait {
    fn is_met(&self) -> Result<bool> {
        let (mut bytes, size) = ([0; 8], self.word.span());
        self.word.read(&mut bytes[..size])?;
        let mask = self.mask & (u64::MAX >> (64 - 8 * size));
        let word = u64::from_le_bytes(bytes) & mask;
        Ok(match self.comparison {
            Comparison::AtLeast => word >= self.value,
            Comparison::Equal => word == self.value,
            Comparison::AnyBit => word & self.value != 0,
            Comparison::NorBit => !(word | self.value) & mask != 0,
        })
    }
}

impl Command {
    /// Queues the command. It does not wait for it, and reads host memory only when the command runs.
    pub(crate) fn run(&self, stream: &Arc<Stream>) -> Result {
        match self {
            Self::Empty | Self::Graph(_) => Ok(()),
            Self::Launch(launch) => launch.run(stream),
            Self::Copy(transfer) => transfer.run(stream),
            Self::Fill(fill) => fill.run(stream),
            &Self::Call(function) => stream.run_on_host(move |status| match function {
                HostFunction::Plain { function, data } => status.map(|()| function(data)),
                HostFunction::Callback { function, stream, data } => {
                    function(stream, status.err().unwrap_or(hipSuccess), data);
                    Ok(())
                }
            }),
            Self::Engine(work) => stream.run_engine(work.clone()),
            Self::Record(event) => event.run_record(stream),
            Self::Wait(event) => event.run_wait(stream),
            Self::WaitValue(wait) => {
                rosehip_hal::checker::installed().inspect(|checker| checker.stream_polls());
                let (wait, context) = (wait.clone(), stream.context.clone());
                stream.run_on_host(move |status| status.and_then(|()| context.poll_until(|| wait.is_met())))
            }
            Self::Allocate(memory) => memory.allocate(),
            Self::Free(memory) => memory.free(),
        }
    }

    /// The command as new parameters for a node. Being cooperative is an attribute of the node, so it stays.
    pub(crate) fn in_place_of(self, old: &Self) -> Result<Self> {
        match (self, old) {
            (Self::Launch(new), Self::Launch(old)) if old.shape.cooperative => {
                new.reshaped(Shape { cooperative: true, ..new.shape }).map(Self::Launch)
            }
            (new, _) => Ok(new),
        }
    }

    pub fn node_type(&self) -> hipGraphNodeType {
        match self {
            Self::Empty => hipGraphNodeTypeEmpty,
            Self::Launch(_) => hipGraphNodeTypeKernel,
            Self::Copy(_) => hipGraphNodeTypeMemcpy,
            Self::Fill(_) => hipGraphNodeTypeMemset,
            Self::Call(_) | Self::Engine(_) => hipGraphNodeTypeHost,
            Self::Record(_) => hipGraphNodeTypeEventRecord,
            Self::Wait(_) => hipGraphNodeTypeWaitEvent,
            Self::WaitValue(_) => hipGraphNodeTypeBatchMemOp,
            Self::Allocate(_) => hipGraphNodeTypeMemAlloc,
            Self::Free(_) => hipGraphNodeTypeMemFree,
            Self::Graph(_) => hipGraphNodeTypeGraph,
        }
    }
}
