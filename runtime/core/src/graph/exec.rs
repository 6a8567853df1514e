//! Executable graphs: the commands of a graph and its children in one order, checked and built once.

use super::user_object::References;
use super::{Graph, MAX_DEPTH};
use crate::code::Launch;
use crate::stream::Stream;
use crate::transfer::Region;
use crate::{Command, Device, Handles, Result, ensure, new_id, valid};
use parking_lot::Mutex;
use rosehip_abi::*;
use rosehip_hal::Recording;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Weak};

pub static EXECS: Handles<Exec> = Handles::new();

pub struct Exec {
    pub flags: u64,
    pub(super) device: &'static Device,
    state: Mutex<State>,
}

struct State {
    plan: Plan,
    /// Each node's step, once one is asked for.
    steps_of_nodes: OnceCell<FxHashMap<usize, usize>>,
    /// Where it was last launched. Its launches run one after another.
    latest: Weak<Stream>,
    /// What the driver keeps of each batch of launches, by its first node.
    recordings: FxHashMap<usize, Recording>,
}

#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    references: Vec<References>,
}

struct Step {
    node: usize,
    /// A child graph's own steps follow it.
    command: Command,
    /// How many steps back each of its dependencies is.
    dependencies: SmallVec<[usize; 2]>,
    /// For a child graph, how many steps are its own.
    nested: usize,
    enabled: bool,
}

impl Step {
    /// Its launch, if that may go to the driver together with its neighbours'.
    fn batched(&self, stream: &Stream) -> Option<&Launch> {
        match &self.command {
            Command::Launch(launch) if self.enabled && launch.joins_batches(stream) => Some(launch),
            _ => None,
        }
    }
}

/// Why an executable graph cannot take another graph's parameters, and at which node, if any.
pub struct UpdateFailure(pub hipGraphExecUpdateResult, pub usize);

impl Plan {
    fn of(graph: &Graph) -> Result<Self> {
        let mut plan = Self::default();
        plan.append(graph, 0).map(|()| plan)
    }

    /// Appends the nodes so that each follows its dependencies, and older ones come first. A cycle is an error.
    fn append(&mut self, graph: &Graph, depth: u32) -> Result {
        valid(depth <= MAX_DEPTH)?;
        let body = graph.body.lock();
        self.references.extend(Some(body.references.clone()).filter(|references| !references.is_empty()));
        let (ids, nodes): (Vec<usize>, Vec<_>) = body.nodes.iter().unzip();
        let rank_of = |id: &usize| ids.partition_point(|other| other < id);
        let mut waiting: Vec<_> = nodes.iter().map(|node| node.dependencies.len()).collect();
        self.steps.reserve(nodes.len());
        let mut ready: BinaryHeap<_> =
            (0..nodes.len()).filter(|&rank| waiting[rank] == 0).map(Reverse).collect();
        let mut positions = vec![None; nodes.len()];
        while let Some(Reverse(rank)) = ready.pop() {
            let (id, node, position) = (ids[rank], nodes[rank], self.steps.len());
            positions[rank] = Some(position);
            let dependencies =
                node.dependencies.iter().filter_map(|id| Some(position - positions[rank_of(id)]?)).collect();
            let command = node.content.command.clone();
            self.steps.push(Step { node: id, command, dependencies, nested: 0, enabled: true });
            if let Command::Graph(child) = &node.content.command {
                self.append(child, depth + 1)?;
                self.steps[position].nested = self.steps.len() - position - 1;
            }
            for next in node.dependents.iter().map(rank_of) {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(Reverse(next)));
            }
        }
        valid(positions.iter().all(Option::is_some))
    }
}

/// Checks that `new` may replace `old` in an executable graph.
fn check_replacement(old: &Command, new: &Command) -> Result<(), hipGraphExecUpdateResult> {
    let device = |region: &Region| region.owner().map(|context| context.device.ordinal);
    match (old, new) {
        _ if old.node_type() != new.node_type() => Err(hipGraphExecUpdateErrorNodeTypeChanged),
        (Command::Launch(old), Command::Launch(new))
            if !Arc::ptr_eq(&old.kernel.context, &new.kernel.context) =>
        {
            Err(hipGraphExecUpdateErrorUnsupportedFunctionChange)
        }
        (Command::Copy(old), Command::Copy(new))
            if (device(&old.to), device(&old.from)) != (device(&new.to), device(&new.from)) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        (Command::Fill(old), Command::Fill(new))
            if device(&old.to).zip(device(&new.to)).is_some_and(|(old, new)| old != new) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        // A fill of several rows may change only its address and value.
        (Command::Fill(old), Command::Fill(new))
            if old.extent.height > 1 && (old.extent, old.element_size) != (new.extent, new.element_size) =>
        {
            Err(hipGraphExecUpdateErrorParametersChanged)
        }
        _ => Ok(()),
    }
}

/// Gives `steps` the commands of `new`, if the two have one shape.
fn update(steps: &mut [Step], new: Vec<Step>) -> Result<(), UpdateFailure> {
    if steps.len() != new.len() {
        return Err(UpdateFailure(hipGraphExecUpdateErrorTopologyChanged, 0));
    }
    for (old, new) in steps.iter().zip(&new) {
        check_replacement(&old.command, &new.command).map_err(|cause| UpdateFailure(cause, new.node))?;
        if (&old.dependencies, old.nested) != (&new.dependencies, new.nested) {
            return Err(UpdateFailure(hipGraphExecUpdateErrorTopologyChanged, new.node));
        }
    }
    steps.iter_mut().zip(new).for_each(|(old, new)| old.command = new.command);
    Ok(())
}

impl State {
    fn position(&self, node: usize) -> Result<usize> {
        super::graph_of(node)?;
        let index = || self.plan.steps.iter().map(|step| step.node).zip(0..).collect();
        self.steps_of_nodes.get_or_init(index).get(&node).copied().ok_or(hipErrorInvalidValue)
    }

    /// The step of a node of a type that can be turned off.
    fn switchable(&mut self, node: usize) -> Result<&mut Step> {
        let position = self.position(node)?;
        let step = &mut self.plan.steps[position];
        valid(matches!(step.command, Command::Launch(_) | Command::Copy(_) | Command::Fill(_))).map(|()| step)
    }
}

impl Exec {
    /// Returns the handle of a new executable graph.
    pub fn instantiate(graph: &Graph, flags: u64) -> Result<usize> {
        let (id, plan) = (new_id(), Plan::of(graph)?);
        let mut body = graph.body.lock();
        ensure(EXECS.get(body.exec).is_none() || !body.has_memory_nodes(), hipErrorNotSupported)?;
        body.exec = id;
        let steps_of_nodes = OnceCell::new();
        let state =
            Mutex::new(State { plan, steps_of_nodes, latest: Weak::new(), recordings: FxHashMap::default() });
        EXECS.insert(id, Arc::new(Self { flags, device: graph.device, state }));
        Ok(id)
    }

    /// Queues its commands, or adds them to the graph that the stream is capturing.
    pub fn launch(&self, stream: &Arc<Stream>) -> Result {
        let mut state = self.state.lock();
        let capturing = stream.is_capturing();
        if !capturing {
            stream.check_usable()?;
            state.latest.upgrade().map_or(Ok(()), |other| stream.follow(&other))?;
            state.latest = Arc::downgrade(stream);
        }
        let auto_free = self.flags & u64::from(hipGraphInstantiateFlagAutoFreeOnLaunch.0) != 0;
        let run = |step: &Step| match &step.command {
            _ if !step.enabled => Ok(()),
            Command::Graph(_) => Ok(()),
            command if capturing => stream.submit(command.clone()),
            Command::Allocate(memory) if auto_free => {
                memory.free().or(Ok(())).and_then(|()| memory.allocate())
            }
            command => command.run(stream),
        };
        let State { plan, recordings, .. } = &mut *state;
        let joins = |step: &Step| !capturing && step.batched(stream).is_some();
        let outcome =
            plan.steps.chunk_by(|first, second| joins(first) && joins(second)).try_for_each(|steps| {
                if steps.len() < Launch::SMALLEST_BATCH {
                    return steps.iter().try_for_each(run);
                }
                let launches: Vec<_> = steps.iter().filter_map(|step| step.batched(stream)).collect();
                Launch::run_batch(&launches, stream, recordings.entry(steps[0].node).or_default())
            });
        if !state.plan.references.is_empty() {
            stream.hold(state.plan.references.clone());
        }
        outcome
    }

    pub fn set_command(&self, node: usize, command: Command) -> Result {
        let child = if let Command::Graph(child) = &command { Some(Plan::of(child)?) } else { None };
        let mut state = self.state.lock();
        let position = state.position(node)?;
        let (step, rest) = state.plan.steps[position..].split_first_mut().ok_or(hipErrorInvalidValue)?;
        check_replacement(&step.command, &command).map_err(|_| hipErrorInvalidValue)?;
        match child {
            Some(child) => {
                update(&mut rest[..step.nested], child.steps).map_err(|_| hipErrorInvalidValue)?;
                state.plan.references.extend(child.references);
            }
            None => step.command = command.in_place_of(&step.command)?,
        }
        Ok(())
    }

    pub fn is_enabled(&self, node: usize) -> Result<bool> {
        Ok(self.state.lock().switchable(node)?.enabled)
    }

    pub fn set_enabled(&self, node: usize, enabled: bool) -> Result {
        self.state.lock().switchable(node)?.enabled = enabled;
        Ok(())
    }

    pub fn update(&self, graph: &Graph) -> Result<(), UpdateFailure> {
        let Plan { steps, references } =
            Plan::of(graph).map_err(|_| UpdateFailure(hipGraphExecUpdateError, 0))?;
        let mut state = self.state.lock();
        update(&mut state.plan.steps, steps)?;
        let released = std::mem::replace(&mut state.plan.references, references);
        drop(state);
        drop(released);
        Ok(())
    }
}
