//! Consecutive steps of a graph that a driver records, and then replays as one command with parallel branches.

use super::Command;
use super::plan::{Step, StepList};
use crate::Result;
use crate::code::{PreparedLaunch, StreamArgument};
use crate::stream::Stream;
use crate::transfer::{Fill, Transfer};
use rosehip_hal::{self as hal, Recording};
use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;

/// A chain of fewer commands gains nothing from being recorded.
const SHORTEST_CHAIN: usize = 4;
/// While a kernel may yet get a variant, this many launches of the graph in a row are plain, and so can time it.
const TUNING_RUNS: u64 = 8;

pub(super) struct Batch {
    pub steps: Range<usize>,
    /// Of `nodes`. It is made when they come for the second time, so a graph that runs once pays nothing.
    recording: Option<Box<dyn Recording>>,
    nodes: Vec<Node>,
    stream_arguments: Vec<StreamArgument>,
    /// The steps, or the best builds of their kernels, may differ from `nodes`.
    is_stale: bool,
    is_tuning: bool,
    /// The driver could not record `nodes`.
    is_refused: bool,
    runs: u64,
}

#[derive(Clone)]
struct Node {
    work: Work,
    after: StepList,
}

#[derive(Clone)]
enum Work {
    Empty,
    Launch(PreparedLaunch),
    Copy(Arc<Transfer>),
    Fill(Arc<Fill>),
}

impl Work {
    fn of(step: &Step) -> Self {
        match &step.command {
            Some(Command::Launch(launch)) => Self::Launch(launch.prepare()),
            Some(Command::Copy(transfer)) => Self::Copy(transfer.clone()),
            Some(Command::Fill(fill)) => Self::Fill(fill.clone()),
            _ => Self::Empty,
        }
    }

    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, Self::Empty) => true,
            (Self::Launch(one), Self::Launch(other)) => one == other,
            (Self::Copy(one), Self::Copy(other)) => Arc::ptr_eq(one, other),
            (Self::Fill(one), Self::Fill(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }

    fn command(&self, stream: &Stream) -> Option<hal::Command<'_>> {
        match self {
            Self::Empty => Some(hal::Command::Empty),
            Self::Launch(launch) => Some(hal::Command::Launch(launch.command())),
            Self::Copy(transfer) => transfer.recordable(&stream.context),
            Self::Fill(fill) => fill.recordable(&stream.context),
        }
    }
}

fn is_recordable(step: &Step, stream: &Stream) -> bool {
    let takes_transfers = stream.context.info().capabilities.records_transfers;
    match &step.command {
        None | Some(Command::Empty) => true,
        Some(Command::Launch(launch)) => launch.is_recordable(stream),
        Some(Command::Copy(transfer)) => takes_transfers && transfer.recordable(&stream.context).is_some(),
        Some(Command::Fill(fill)) => takes_transfers && fill.recordable(&stream.context).is_some(),
        Some(_) => false,
    }
}

fn is_worth_recording(steps: &[Step], start: usize) -> bool {
    let commands = steps.iter().filter(|step| !matches!(step.command, None | Some(Command::Empty))).count();
    let has_branches =
        (start as u32..).zip(&steps[1..]).any(|(previous, step)| !step.after.contains(&previous));
    commands >= if has_branches { 2 } else { SHORTEST_CHAIN }
}

impl Batch {
    /// The batches among `steps`, in order. Those of `earlier` that cover the same steps keep their recordings.
    pub fn find_all(steps: &[Step], stream: &Stream, earlier: Vec<Self>) -> Vec<Self> {
        // A trace gives each command its own time.
        if !stream.context.info().capabilities.records_launches || rosehip_trace::is_on() {
            return Vec::new();
        }
        let (mut batches, mut earlier, mut start) = (Vec::new(), earlier.into_iter().peekable(), 0);
        for run in steps.split(|step| !is_recordable(step, stream)) {
            let range = start..start + run.len();
            if !run.is_empty() && is_worth_recording(run, start) {
                while earlier.next_if(|batch| batch.steps.start < start).is_some() {}
                let batch = earlier.next_if(|batch| batch.steps == range).unwrap_or_else(|| Self::new(range));
                batches.push(Self { is_stale: true, ..batch });
            }
            start += run.len() + 1;
        }
        batches
    }

    fn new(steps: Range<usize>) -> Self {
        Self {
            steps,
            recording: None,
            nodes: Vec::new(),
            stream_arguments: Vec::new(),
            is_stale: true,
            is_tuning: false,
            is_refused: false,
            runs: 0,
        }
    }

    /// Queues its steps as one command. If it returns `false`, the caller is to queue them one by one.
    pub fn replay(&mut self, all_steps: &[Step], stream: &Arc<Stream>) -> Result<bool> {
        let replayed = self.try_replay(all_steps, stream);
        self.is_stale = replayed != Ok(true) && !self.is_refused;
        self.runs += 1;
        replayed
    }

    /// The plain launches for tuning come at the start, and then ever more rarely.
    fn is_tuning_turn(&self) -> bool {
        let turn_start = if self.runs < 4 * TUNING_RUNS { 0 } else { 1 << self.runs.ilog2() };
        self.is_tuning && self.runs - turn_start < TUNING_RUNS
    }

    fn try_replay(&mut self, all_steps: &[Step], stream: &Arc<Stream>) -> Result<bool> {
        let mut fresh = self.is_stale.then(|| self.describe(all_steps));
        if self.is_tuning_turn() || self.is_refused && fresh.is_none() {
            return Ok(false);
        }
        stream.enqueue(|queue, state| {
            if fresh.is_none() && !PreparedLaunch::reuse(stream, &self.stream_arguments)? {
                fresh = Some(self.nodes.clone());
            }
            if let Some(mut nodes) = fresh {
                let mut used = Vec::new();
                for node in &mut nodes {
                    if let Work::Launch(launch) = &mut node.work {
                        launch.fill(stream, queue, state, &mut used)?;
                    }
                }
                self.stream_arguments = used;
                if !self.adopt(nodes, stream) {
                    return Ok(false);
                }
            }
            if self.recording.is_none() {
                self.recording = self.record(stream);
                self.is_refused = self.recording.is_none();
            }
            let Some(recording) = &mut self.recording else { return Ok(false) };
            stream.context.status(queue.replay(&mut **recording)).map(|()| true)
        })
    }

    /// The steps before the batch are queued before it, so edges from them are left out.
    fn describe(&mut self, all_steps: &[Step]) -> Vec<Node> {
        let start = self.steps.start as u32;
        let node = |step: &Step| Node {
            work: Work::of(step),
            after: step.after.iter().filter_map(|earlier| earlier.checked_sub(start)).collect(),
        };
        let nodes: Vec<_> = all_steps[self.steps.clone()].iter().map(node).collect();
        self.is_tuning = nodes.iter().any(|node| matches!(&node.work, Work::Launch(it) if it.is_tuning));
        nodes
    }

    /// Takes `nodes` as its own. Returns whether they are the old ones, or the recording has followed the change.
    fn adopt(&mut self, nodes: Vec<Node>, stream: &Stream) -> bool {
        let old = std::mem::replace(&mut self.nodes, nodes);
        let mut update = |(index, (old, new)): (usize, (&Node, &Node))| {
            let is_alike = old.after == new.after && discriminant(&old.work) == discriminant(&new.work);
            let mut tell_driver = || self.recording.as_mut()?.update(index, &new.work.command(stream)?).ok();
            is_alike && (old.work.is_same(&new.work) || tell_driver().is_some())
        };
        let is_current =
            old.len() == self.nodes.len() && old.iter().zip(&self.nodes).enumerate().all(&mut update);
        if !is_current {
            (self.recording, self.is_refused) = (None, false);
        }
        is_current
    }

    fn record(&self, stream: &Stream) -> Option<Box<dyn Recording>> {
        let nodes = self
            .nodes
            .iter()
            .map(|node| Some(hal::Node { command: node.work.command(stream)?, after: &node.after }));
        stream.context.driver.record(&nodes.collect::<Option<Vec<_>>>()?).ok()
    }
}
