//! The launches, copies and fills that may still be out of order with others, and the ticks that they were given.
//!
//! Order is what the program has asked for, not what happened: a command follows those before it in its queue, those
//! that its queue has waited for, and those that the host had waited for when it was submitted.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Arc, LazyLock, Mutex};

use rosehip_hal::support::lock;

use crate::allocations;
use crate::cells::{self, Cell, TICKS};
use crate::launch::Grid;
use crate::report::{Key, Step, key_of};
use crate::stack::Stack;

/// Past these, the oldest commands are forgotten, and their accesses count as in order with all others.
const MOST_COMMANDS: usize = 1 << 14;
const MOST_QUEUES: usize = 1 << 10;

static HISTORY: LazyLock<Mutex<History>> = LazyLock::new(Mutex::default);
static STREAMS: AtomicU64 = AtomicU64::new(0);
static HAS_HIDDEN_ORDER: AtomicBool = AtomicBool::new(false);

/// A vector clock: for each queue, the number of its last command that is known to have ended.
#[derive(Clone, Default)]
pub struct Clock(BTreeMap<u64, u64>);

impl Clock {
    pub fn join(&mut self, other: &Self) {
        for (&queue, &number) in &other.0 {
            let known = self.0.entry(queue).or_default();
            *known = number.max(*known);
        }
    }

    fn follows(&self, command: &Command) -> bool {
        self.0.get(&command.queue).is_some_and(|&number| number >= command.number)
    }
}

pub enum Work {
    Launch(Grid),
    /// With "a copy" or "a fill".
    Transfer(&'static str, Stack),
}

pub struct Command {
    queue: u64,
    number: u64,
    /// It is empty if there were none left.
    pub ticks: Range<u64>,
    pub work: Work,
    /// It may wait for other streams through memory, or they for it, which orders them in ways that are not followed.
    pub signals: AtomicBool,
}

#[derive(Default)]
struct History {
    /// Each queue's commands that have started, in order.
    queues: BTreeMap<u64, VecDeque<Arc<Command>>>,
    host: Arc<Clock>,
    started: u64,
    last_tick: u64,
    /// The commands that have been submitted and have not ended, and those of them that have started.
    pending: usize,
    running: usize,
}

/// A command between its submission and its end.
pub struct Ticket {
    host: Arc<Clock>,
    pub submitted: u64,
}

/// A command between its start and its end.
pub struct Running {
    pub command: Arc<Command>,
    /// Every cell below this is of an access that came before it.
    pub horizon: Cell,
    clock: Clock,
    pub ticket: Ticket,
}

/// A number that grows with each call, which puts the host's calls in order.
pub fn host_time() -> u64 {
    static TIME: AtomicU64 = AtomicU64::new(1);
    TIME.fetch_add(1, SeqCst)
}

pub fn note_stream() {
    STREAMS.fetch_add(1, Relaxed);
}

/// From now on, streams may be in an order that no clock shows, and so have no rivals.
pub fn note_hidden_order() {
    HAS_HIDDEN_ORDER.store(true, Relaxed);
}

/// While this holds, every command is in order with all others, and leaves only the cells that it needs itself.
pub fn has_one_stream() -> bool {
    STREAMS.load(Relaxed) <= 1
}

pub fn submit() -> Ticket {
    let mut history = lock(&HISTORY);
    history.pending += 1;
    Ticket { host: history.host.clone(), submitted: host_time() }
}

pub fn is_idle() -> bool {
    lock(&HISTORY).pending == 0
}

/// The host has waited for all that `clock` follows.
pub fn note_wait(clock: &Clock) {
    let History { queues, host, pending, .. } = &mut *lock(&HISTORY);
    let host = Arc::make_mut(host);
    host.join(clock);
    if *pending == 0 {
        queues.retain(|_, commands| {
            commands.drain(..commands.partition_point(|command| host.follows(command)));
            !commands.is_empty()
        });
    }
    host.0.retain(|queue, _| queues.contains_key(queue));
}

/// A clock that follows every command that has started.
pub fn everything() -> Clock {
    let history = lock(&HISTORY);
    Clock(history.queues.keys().map(|&queue| (queue, history.started)).collect())
}

impl Ticket {
    /// Starts the command in its turn on `queue`, whose `clock` it advances.
    pub fn start(self, queue: u64, clock: &mut Clock, work: Work) -> Running {
        let mut history = lock(&HISTORY);
        let (wanted, signals) = match &work {
            Work::Launch(grid) => {
                (grid.blocks().saturating_mul(grid.ticks_per_block), grid.kernel.checks.polls)
            }
            Work::Transfer(..) => (1, false),
        };
        if history.running == 0 && history.last_tick.saturating_add(wanted) > TICKS / 2 {
            allocations::all().iter().filter_map(|each| each.storage()).for_each(|each| each.forget_ticks());
            (history.last_tick, history.queues) = Default::default();
        }
        let first = history.last_tick + 1;
        let ticks = if wanted < TICKS - first { first..first + wanted } else { 0..0 };
        history.last_tick += ticks.end - ticks.start;
        history.started += 1;
        history.running += 1;

        clock.join(&self.host);
        clock.0.retain(|queue, _| history.queues.contains_key(queue));
        clock.0.insert(queue, history.started);
        let first_unordered = |commands: &VecDeque<Arc<Command>>| {
            Some(commands.get(commands.partition_point(|command| clock.follows(command)))?.ticks.start)
        };
        let horizon = history.queues.values().filter_map(first_unordered).fold(first, u64::min);
        let command =
            Arc::new(Command { queue, number: history.started, ticks, work, signals: signals.into() });
        if command.ticks.is_empty() {
            return Running { command, horizon: Cell::MAX, clock: Clock::default(), ticket: self };
        }
        let commands = history.queues.entry(queue).or_default();
        commands.push_back(command.clone());
        if commands.len() > MOST_COMMANDS {
            commands.pop_front();
        }
        if history.queues.len() > MOST_QUEUES {
            history.queues.pop_first();
        }
        Running { command, horizon: cells::at_tick(horizon), clock: clock.clone(), ticket: self }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&HISTORY).pending -= 1;
    }
}

/// The latest answer of [`Running::rival`], which usually holds for the next cell too.
#[derive(Default)]
pub struct Recent(Range<u64>, Option<Arc<Command>>);

impl Running {
    /// The other command that made the access in `cell`, if nothing orders the two.
    pub fn rival<'r>(&self, cell: Cell, recent: &'r mut Recent) -> Option<&'r Arc<Command>> {
        let tick = cells::tick(cell);
        if !recent.0.contains(&tick) {
            let history = lock(&HISTORY);
            let owner = history.queues.values().find_map(|commands| {
                let next = commands.get(commands.partition_point(|command| command.ticks.end <= tick));
                next.filter(|command| command.ticks.contains(&tick))
            });
            let ticks = owner.map_or(tick..tick + 1, |command| command.ticks.clone());
            *recent = Recent(ticks, owner.filter(|command| !self.clock.follows(command)).cloned());
        }
        let may_be_ordered = self.command.signals.load(Relaxed) || HAS_HIDDEN_ORDER.load(Relaxed);
        recent.1.as_ref().filter(|rival| !rival.signals.load(Relaxed) && !may_be_ordered)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        lock(&HISTORY).running -= 1;
    }
}

impl Command {
    /// Who made the access in `cell`, which is one of its own.
    pub fn step(&self, action: &str, cell: Cell) -> Step {
        match &self.work {
            Work::Launch(grid) => {
                let block = (cells::tick(cell) - self.ticks.start) / grid.ticks_per_block;
                grid.step(action, block, cells::thread(cell), cells::line(cell))
            }
            Work::Transfer(what, stack) => stack.step(&format!("{action} by {what}")),
        }
    }

    /// The same for accesses from the same place in the program.
    pub fn place(&self, cell: Cell) -> Key {
        match &self.work {
            Work::Launch(grid) => key_of((grid.kernel.identity, cells::line(cell))),
            Work::Transfer(_, stack) => key_of(stack.addresses()),
        }
    }
}
