//! Executable graphs.

use super::Graph;
use super::batch::Batch;
use super::fuser::Fuser;
use super::plan::{Plan, Step, UpdateFailure};
use super::user_object::References;
use crate::lock::{Mutex, rank};
use crate::stream::Stream;
use crate::{Command, Context, Device, Handles, Result, ensure, new_id};
use rosehip_abi::*;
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
    schedule: Schedule,
}

/// The plan as the latest launch queued it.
#[derive(Default)]
struct Schedule {
    batches: Vec<Batch>,
    steps: Vec<Step>,
    fuser: Fuser,
    /// The context of that launch's stream.
    context: Weak<Context>,
    /// The plan has not changed since.
    is_current: bool,
}

impl Schedule {
    fn refresh(&mut self, plan: &Plan, stream: &Stream) {
        if self.context.as_ptr() != Arc::as_ptr(&stream.context) {
            *self = Self { context: Arc::downgrade(&stream.context), ..Self::default() };
        }
        let steps = if std::mem::replace(&mut self.is_current, true) {
            self.fuser.advance(&self.steps, stream)
        } else {
            self.fuser.restart();
            Some(plan.steps())
        };
        if let Some(steps) = steps {
            self.steps = steps;
            self.batches = Batch::find_all(&self.steps, stream, std::mem::take(&mut self.batches));
        }
    }

    /// Queues the batches, and has `run` queue each other command.
    fn queue(&mut self, stream: &Arc<Stream>, run: impl Fn(&Command) -> Result) -> Result {
        let run_all =
            |steps: &[Step]| steps.iter().filter_map(|step| step.command.as_ref()).try_for_each(&run);
        let mut next = 0;
        for batch in &mut self.batches {
            run_all(&self.steps[next..batch.steps.start])?;
            next = if batch.replay(&self.steps, stream)? { batch.steps.end } else { batch.steps.start };
        }
        run_all(&self.steps[next..])
    }
}

impl State {
    fn plan_to_change(&mut self) -> &mut Plan {
        self.schedule.is_current = false;
        &mut self.plan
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
        let (references, schedule) = (Arc::new(references), Schedule::default());
        let state = Mutex::new(State { plan, references, latest: Weak::new(), schedule });
        EXECS.insert(id, Arc::new(Self { flags, device: graph.device, state }));
        Ok(id)
    }

    /// Queues its commands, or adds them to the graph that the stream is capturing.
    pub fn launch(&self, stream: &Arc<Stream>) -> Result {
        let State { plan, references, latest, schedule } = &mut *self.state.lock();
        if stream.is_capturing() {
            stream.captured_graph()?.body.lock().references.merge(references);
            return plan
                .steps()
                .into_iter()
                .filter_map(|step| step.command)
                .try_for_each(|it| stream.submit(it));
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
        schedule.refresh(plan, stream);
        let outcome = schedule.queue(stream, run);
        if !references.is_empty() {
            stream.hold(references.clone());
        }
        outcome
    }

    pub fn set_command(&self, node: usize, command: Command) -> Result {
        let Command::Graph(child) = &command else {
            return self.state.lock().plan_to_change().set_command(node, command);
        };
        let mut references = References::default();
        let child = Plan::of(child, &mut references)?;
        let mut state = self.state.lock();
        state
            .plan_to_change()
            .set_child(node, &child)
            .map(|()| Arc::make_mut(&mut state.references).merge(&references))
    }

    pub fn is_enabled(&self, node: usize) -> Result<bool> {
        self.state.lock().plan.is_enabled(node)
    }

    pub fn set_enabled(&self, node: usize, enabled: bool) -> Result {
        self.state.lock().plan_to_change().set_enabled(node, enabled)
    }

    pub fn update(&self, graph: &Graph) -> Result<(), UpdateFailure> {
        let mut references = References::default();
        let plan = Plan::of(graph, &mut references).or(Err(UpdateFailure(hipGraphExecUpdateError, 0)))?;
        let mut state = self.state.lock();
        state.plan_to_change().update(&plan).map(|()| state.references = Arc::new(references))
    }
}
