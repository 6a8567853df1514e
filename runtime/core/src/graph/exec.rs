//! Executable graphs.

use super::Graph;
use super::plan::{Plan, UpdateFailure};
use super::user_object::References;
use crate::code::Launch;
use crate::lock::{Mutex, rank};
use crate::stream::Stream;
use crate::{Command, Device, Handles, Result, ensure, new_id};
use rosehip_abi::*;
use rosehip_hal::Recording;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Weak};

pub static EXECS: Handles<Exec> = Handles::new();

pub struct Exec {
    pub flags: u64,
    pub(super) device: &'static Device,
    state: Mutex<rank::GraphLaunch, State>,
}

struct State {
    plan: Plan,
    /// Each launch holds them too.
    references: Arc<References>,
    /// Where it was last launched. Its launches run one after another.
    latest: Weak<Stream>,
    /// What the driver keeps of each batch of launches, by its first node.
    recordings: FxHashMap<usize, Recording>,
}

/// The command's launch, if that may go to the driver together with its neighbours'.
fn batched<'a>(command: &'a Command, stream: &Stream) -> Option<&'a Launch> {
    match command {
        Command::Launch(launch) if launch.joins_batches(stream) => Some(launch),
        _ => None,
    }
}

impl Exec {
    /// Returns the handle of a new executable graph.
    pub fn instantiate(graph: &Graph, flags: u64) -> Result<usize> {
        let mut references = References::default();
        let (id, plan) = (new_id(), Plan::of(graph, &mut references)?);
        let mut body = graph.body.lock();
        ensure(!body.table.has_memory_nodes || EXECS.get(body.exec).is_none(), hipErrorNotSupported)?;
        body.exec = id;
        let (references, recordings) = (Arc::new(references), FxHashMap::default());
        let state = Mutex::new(State { plan, references, latest: Weak::new(), recordings });
        EXECS.insert(id, Arc::new(Self { flags, device: graph.device, state }));
        Ok(id)
    }

    /// Queues its commands, or adds them to the graph that the stream is capturing.
    pub fn launch(&self, stream: &Arc<Stream>) -> Result {
        let State { plan, references, latest, recordings } = &mut *self.state.lock();
        let mut steps = Vec::new();
        plan.list(&mut steps);
        if stream.is_capturing() {
            stream.captured_graph()?.body.lock().references.merge(references);
            return steps.iter().try_for_each(|step| stream.submit(step.1.clone()));
        }
        stream.check_usable()?;
        latest.upgrade().map_or(Ok(()), |other| stream.follow(&other))?;
        *latest = Arc::downgrade(stream);
        let auto_free = self.flags & u64::from(hipGraphInstantiateFlagAutoFreeOnLaunch.0) != 0;
        let run = |command: &Command| match command {
            Command::Allocate(memory) if auto_free => {
                memory.free().or(Ok(())).and_then(|()| memory.allocate())
            }
            command => command.run(stream),
        };
        let joins = |command| batched(command, stream).is_some();
        let outcome =
            steps.chunk_by(|first, second| joins(first.1) && joins(second.1)).try_for_each(|steps| {
                if steps.len() < Launch::SMALLEST_BATCH {
                    return steps.iter().try_for_each(|step| run(step.1));
                }
                let launches: Vec<_> = steps.iter().filter_map(|step| batched(step.1, stream)).collect();
                Launch::run_batch(&launches, stream, recordings.entry(steps[0].0).or_default())
            });
        if !references.is_empty() {
            stream.hold(references.clone());
        }
        outcome
    }

    pub fn set_command(&self, node: usize, command: Command) -> Result {
        let Command::Graph(child) = &command else {
            return self.state.lock().plan.set_command(node, command);
        };
        let mut references = References::default();
        let child = Plan::of(child, &mut references)?;
        let mut state = self.state.lock();
        state.plan.set_child(node, &child).map(|()| Arc::make_mut(&mut state.references).merge(&references))
    }

    pub fn is_enabled(&self, node: usize) -> Result<bool> {
        self.state.lock().plan.is_enabled(node)
    }

    pub fn set_enabled(&self, node: usize, enabled: bool) -> Result {
        self.state.lock().plan.set_enabled(node, enabled)
    }

    pub fn update(&self, graph: &Graph) -> Result<(), UpdateFailure> {
        let mut references = References::default();
        let plan = Plan::of(graph, &mut references).or(Err(UpdateFailure(hipGraphExecUpdateError, 0)))?;
        let mut state = self.state.lock();
        state.plan.update(&plan).map(|()| state.references = Arc::new(references))
    }
}
