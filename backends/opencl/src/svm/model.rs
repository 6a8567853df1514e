//! Checks the tracker under every interleaving of two threads with up to three preemptions, against a driver that
//! knows what happens before what.

use std::collections::BTreeSet;
use std::sync::Arc;

use loom::sync::Mutex;
use loom::thread;
use rosehip_hal::Result;

use super::{Commands, Tracker, Uses};

const FIRST: u64 = 0x1000;
const SECOND: u64 = 0x2000;
const SIZE: usize = 0x100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Map(u64),
    Unmap(u64),
    Use(u64),
    Nothing,
}

/// The commands that are sure to have run by some point, by their place in the log.
type Past = BTreeSet<usize>;

#[derive(Default)]
struct Driver {
    log: Vec<Action>,
    queues: [Past; 3],
    /// What the host has waited for, and so happens before all later commands.
    awaited: Past,
}

#[derive(Clone)]
struct Queue {
    id: usize,
    driver: Arc<Mutex<Driver>>,
}

#[derive(Clone)]
struct Event {
    past: Past,
    driver: Arc<Mutex<Driver>>,
}

impl Queue {
    /// Fails unless the action finds its block in the right state, whatever the timing of the queues.
    fn enqueue(&self, action: Action) -> Result<Event> {
        let driver = &mut *self.driver.lock().unwrap();
        let past = &mut driver.queues[self.id];
        past.extend(&driver.awaited);
        if let Action::Map(block) | Action::Unmap(block) | Action::Use(block) = action {
            let mut is_mapped = true;
            for (index, &earlier) in driver.log.iter().enumerate() {
                let conflicts = match earlier {
                    Action::Map(other) | Action::Unmap(other) if other == block => {
                        is_mapped = earlier == Action::Map(block);
                        true
                    }
                    _ => earlier == Action::Use(block) && action != earlier,
                };
                assert!(!conflicts || past.contains(&index), "{action:?} races with {earlier:?}");
            }
            assert_eq!(is_mapped, action == Action::Unmap(block), "{action:?} after {:?}", driver.log);
        }
        past.insert(driver.log.len());
        driver.log.push(action);
        Ok(Event { past: past.clone(), driver: self.driver.clone() })
    }
}

impl Commands for Queue {
    type Event = Event;

    fn id(&self) -> usize {
        self.id
    }

    fn map(&self, address: u64, _size: usize) -> Result<Event> {
        self.enqueue(Action::Map(address))
    }

    fn unmap(&self, address: u64) -> Result<Event> {
        self.enqueue(Action::Unmap(address))
    }

    fn marker(&self) -> Result<Event> {
        self.enqueue(Action::Nothing)
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        self.driver.lock().unwrap().queues[self.id].extend(&event.past);
        Ok(())
    }

    fn block_on(event: &Event) -> Result<()> {
        event.driver.lock().unwrap().awaited.extend(&event.past);
        Ok(())
    }
}

#[derive(Clone)]
struct Machine {
    tracker: Arc<Tracker<Queue>>,
    driver: Arc<Mutex<Driver>>,
}

impl Machine {
    fn new() -> Self {
        let machine = Self { tracker: Arc::default(), driver: Arc::default() };
        [FIRST, SECOND].into_iter().for_each(|block| machine.tracker.insert(block, SIZE));
        machine
    }

    fn queue(&self, id: usize) -> Queue {
        Queue { id, driver: self.driver.clone() }
    }

    /// Launches a kernel that touches `block`, and returns its place in the log.
    fn launch(&self, queue: usize, block: u64, indirect: bool) -> usize {
        let (queue, mut place) = (self.queue(queue), 0);
        let uses = if indirect { Uses::All } else { Uses::These([block + 8, 0].into_iter()) };
        let enqueue = || queue.enqueue(Action::Use(block)).map(|event| place = *event.past.last().unwrap());
        self.tracker.submit(&queue, uses, enqueue).unwrap();
        place
    }

    /// Launches and synchronises. By then the block must have gone back to the host.
    fn round(&self, queue: usize, block: u64, indirect: bool) {
        let launch = self.launch(queue, block, indirect);
        self.tracker.release(&self.queue(queue)).unwrap();
        let past = self.queue(queue).marker().unwrap().past;
        let log = self.log();
        assert!(past.range(launch..).any(|&index| log[index] == Action::Map(block)), "not returned: {log:?}");
    }

    fn log(&self) -> Vec<Action> {
        self.driver.lock().unwrap().log.clone()
    }

    fn is_mapped(&self, block: u64) -> bool {
        let count = |action| self.log().into_iter().filter(|&other| other == action).count();
        count(Action::Map(block)) == count(Action::Unmap(block))
    }
}

fn race(first: fn(&Machine), second: fn(&Machine), after: fn(&Machine)) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let machine = Machine::new();
        let other = machine.clone();
        let thread = thread::spawn(move || second(&other));
        first(&machine);
        thread.join().unwrap();
        after(&machine);
    });
}

fn all_returned(machine: &Machine) {
    assert!(machine.is_mapped(FIRST) && machine.is_mapped(SECOND));
}

#[test]
fn threads_share_a_block_on_one_queue() {
    let rounds = |machine: &Machine| (0..2).for_each(|_| machine.round(0, FIRST, false));
    race(rounds, rounds, all_returned);
}

#[test]
fn threads_share_a_block_on_two_queues() {
    race(
        |machine| (0..2).for_each(|_| machine.round(0, FIRST, false)),
        |machine| (0..2).for_each(|_| machine.round(1, FIRST, false)),
        all_returned,
    );
}

#[test]
fn a_kernel_that_follows_pointers_takes_blocks_back() {
    race(
        |machine| {
            machine.launch(0, FIRST, true);
            machine.round(0, SECOND, true);
        },
        |machine| (0..2).for_each(|_| machine.round(1, SECOND, false)),
        all_returned,
    );
}

#[test]
fn a_block_is_freed_while_a_kernel_holds_all() {
    race(
        |machine| (0..2).for_each(|_| machine.round(0, FIRST, true)),
        |machine| machine.tracker.remove(&machine.queue(2), SECOND).unwrap(),
        |machine| assert!(machine.is_mapped(FIRST) && !machine.is_mapped(SECOND)),
    );
}

#[test]
fn a_retired_queue_returns_its_blocks() {
    race(
        |machine| {
            machine.launch(0, FIRST, true);
            machine.tracker.retire(&machine.queue(0));
        },
        |machine| machine.round(1, FIRST, false),
        all_returned,
    );
}

#[test]
fn a_launch_leaves_other_blocks_alone_and_repeats_no_unmap() {
    loom::model(|| {
        let machine = Machine::new();
        (0..2).for_each(|_| _ = machine.launch(0, FIRST, false));
        assert_eq!(machine.log(), [Action::Unmap(FIRST), Action::Use(FIRST), Action::Use(FIRST)]);
    });
}
