//! The specification's rules on lifetimes, coarse-grain SVM and flushing.
//!
//! It goes by what is *sure* to have happened, never by what did: each queue, each event and the host have a
//! vector clock. So a verdict does not depend on timing.

use std::collections::{BTreeMap, HashMap};

/// The rule that was broken, if any.
pub type Checked<T = ()> = Result<T, &'static str>;

/// A handle or an address.
pub type Id = usize;

/// A command: its queue's serial number, and its place there from 1.
pub type Stamp = (usize, u64);

/// The last command of each queue that is sure to be complete.
#[derive(Clone, Default)]
pub struct Clock(BTreeMap<usize, u64>);

impl Clock {
    fn include(&mut self, (queue, place): Stamp) {
        let known = self.0.entry(queue).or_default();
        *known = place.max(*known);
    }

    fn covers(&self, (queue, place): Stamp) -> bool {
        self.0.get(&queue).is_some_and(|&known| known >= place)
    }

    fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.0.iter().map(|(&queue, &place)| (queue, place))
    }

    fn join(&mut self, other: &Self) {
        other.stamps().for_each(|stamp| self.include(stamp));
    }
}

#[derive(Default)]
struct Queue {
    serial: usize,
    commands: u64,
    /// What its next command comes after, apart from what the host has waited for.
    past: Clock,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Coarse-grain SVM.
    Coarse,
    /// The pinned memory of some cards.
    WithoutAtomics,
}

struct Allocation {
    size: usize,
    kind: Kind,
    is_mapped: bool,
    /// The latest map or unmap.
    transition: Option<Stamp>,
    uses: Clock,
}

#[derive(Default)]
pub struct Kernel {
    /// The pointer arguments, by index.
    pub pointers: BTreeMap<u32, Id>,
    /// The value arguments, as words, by index.
    pub values: BTreeMap<u32, Vec<Id>>,
    pub declared: Vec<Id>,
    /// The indices of the pointer arguments through which it uses atomics.
    atomic: Vec<u32>,
}

#[derive(Default)]
pub struct Ledger {
    objects: HashMap<Id, &'static str>,
    queues: HashMap<Id, Queue>,
    serials: usize,
    /// Each command's event: the command, and all that it comes after.
    events: HashMap<Id, (Stamp, Clock)>,
    kernels: HashMap<Id, Kernel>,
    /// The `atomic` of each program's kernel.
    programs: HashMap<Id, Vec<u32>>,
    allocations: BTreeMap<Id, Allocation>,
    flushed: Clock,
    /// What the host has waited for.
    host: Clock,
    pub transitions: u64,
}

fn require(holds: bool, rule: &'static str) -> Checked {
    holds.then_some(()).ok_or(rule)
}

impl Ledger {
    pub fn live(&self) -> impl Iterator<Item = &'static str> {
        self.objects.values().copied().chain(self.allocations.keys().map(|_| "allocation"))
    }

    pub fn create(&mut self, kind: &'static str, id: Id) {
        self.objects.insert(id, kind);
        if kind == "queue" {
            self.serials += 1;
            self.queues.insert(id, Queue { serial: self.serials, ..Queue::default() });
        }
    }

    pub fn check(&self, kind: &'static str, id: Id) -> Checked {
        require(self.objects.get(&id) == Some(&kind), "a handle that is not alive, or of the wrong type")
    }

    pub fn release(&mut self, kind: &'static str, id: Id) -> Checked {
        self.check(kind, id)?;
        match kind {
            "queue" => self.flush(id).map(|_| _ = self.queues.remove(&id))?,
            "context" => {
                let is_last = self.objects.values().filter(|&&other| other == "context").count() == 1;
                require(!is_last || self.live().count() == 1, "a context released before its children")?;
            }
            _ => _ = (self.events.remove(&id), self.kernels.remove(&id), self.programs.remove(&id)),
        }
        self.objects.remove(&id);
        Ok(())
    }

    pub fn kernel(&mut self, id: Id) -> Checked<&mut Kernel> {
        self.check("kernel", id).map(|()| self.kernels.entry(id).or_default())
    }

    pub fn note_program(&mut self, program: Id, atomic: Vec<u32>) {
        self.programs.insert(program, atomic);
    }

    pub fn note_kernel(&mut self, kernel: Id, program: Id) {
        let atomic = self.programs.get(&program).cloned().unwrap_or_default();
        self.kernels.insert(kernel, Kernel { atomic, ..Kernel::default() });
    }

    /// Flushes a queue, and returns all that is complete once it is finished.
    pub fn flush(&mut self, queue: Id) -> Checked<Clock> {
        let queue = self.queues.get(&queue).ok_or("a queue that is not alive")?;
        self.flushed.include((queue.serial, queue.commands));
        Ok(queue.past.clone())
    }

    /// All that is complete once `event` is. Whoever is not on its queue may wait for it only after a flush.
    pub fn await_event(&self, event: Id, on_queue: Option<usize>) -> Checked<Clock> {
        self.check("event", event)?;
        let Some((stamp, past)) = self.events.get(&event) else { return Ok(Clock::default()) };
        require(
            on_queue == Some(stamp.0) || self.flushed.covers(*stamp),
            "a wait for a queue that is not flushed",
        )?;
        Ok(past.clone())
    }

    pub fn host_waited(&mut self, past: &Clock) {
        self.host.join(past);
    }

    /// Adds a command to a queue.
    pub fn enqueue(&mut self, queue: Id, waits: &[Id], event: Option<Id>) -> Checked<Command<'_>> {
        let serial = self.queues.get(&queue).ok_or("a queue that is not alive")?.serial;
        let awaited: Checked<Vec<_>> =
            waits.iter().map(|&event| self.await_event(event, Some(serial))).collect();
        let state = self.queues.entry(queue).or_default();
        awaited?.iter().for_each(|past| state.past.join(past));
        state.commands += 1;
        let stamp = (serial, state.commands);
        state.past.include(stamp);
        if let Some(event) = event {
            self.objects.insert(event, "event");
            self.events.insert(event, (stamp, state.past.clone()));
        }
        Ok(Command { ledger: self, queue, stamp })
    }

    pub fn allocate(&mut self, address: Id, size: usize, kind: Kind) {
        let allocation =
            Allocation { size, kind, is_mapped: false, transition: None, uses: Clock::default() };
        self.allocations.insert(address, allocation);
    }

    pub fn free(&mut self, address: Id) -> Checked {
        let allocation = self.allocations.remove(&address).ok_or("a free of what is not an allocation")?;
        require(!allocation.is_mapped, "a free of mapped memory")?;
        let is_idle =
            allocation.uses.stamps().chain(allocation.transition).all(|stamp| self.host.covers(stamp));
        require(is_idle, "a free of memory in use")
    }

    /// The start and the end of the allocation that `address` points into.
    pub fn find(&self, address: Id) -> Option<(Id, Id)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        Some((start, start + allocation.size)).filter(|&(_, end)| address < end)
    }

    pub fn host_may_touch(&self, address: Id) -> bool {
        self.find(address).map(|(start, _)| &self.allocations[&start]).is_none_or(|allocation| {
            allocation.kind != Kind::Coarse
                || allocation.is_mapped && allocation.transition.is_some_and(|map| self.host.covers(map))
        })
    }
}

/// A command that was just enqueued, to which effects are added.
pub struct Command<'a> {
    pub ledger: &'a mut Ledger,
    queue: Id,
    stamp: Stamp,
}

impl Command<'_> {
    fn follows(&self, earlier: Stamp) -> bool {
        self.ledger.host.covers(earlier) || self.ledger.queues[&self.queue].past.covers(earlier)
    }

    fn check_unmapped(&self, start: Id) -> Checked {
        let allocation = &self.ledger.allocations[&start];
        require(!allocation.is_mapped, "a command uses mapped memory")?;
        require(
            allocation.transition.is_none_or(|unmap| self.follows(unmap)),
            "a command races with an unmap",
        )
    }

    /// The command reads or writes the allocation at `address`, if there is one.
    pub fn touch(&mut self, address: Id) -> Checked {
        let Some((start, _)) = self.ledger.find(address) else { return Ok(()) };
        self.check_unmapped(start)?;
        self.ledger.allocations.entry(start).and_modify(|allocation| allocation.uses.include(self.stamp));
        Ok(())
    }

    /// The command runs a kernel, which follows the addresses in `followed`.
    pub fn launch(&mut self, kernel: Id, followed: &[Id]) -> Checked {
        let kernel = self.ledger.kernel(kernel)?;
        let (pointers, declared): (Vec<_>, _) =
            (kernel.pointers.values().copied().collect(), kernel.declared.clone());
        let atomic: Vec<_> =
            kernel.atomic.iter().filter_map(|index| kernel.pointers.get(index)).copied().collect();
        let start_of = |&address: &Id| self.ledger.find(address).map(|(start, _)| start);
        require(
            declared.iter().all(|address| start_of(address).is_some()),
            "a declaration of what is freed",
        )?;
        let known: Vec<_> = pointers.iter().chain(&declared).filter_map(start_of).collect();
        let is_known = |start| known.contains(&start);
        require(
            followed.iter().filter_map(start_of).all(is_known),
            "an indirect pointer that is not declared",
        )?;
        // An argument that lies a little before an allocation is taken to be for that one.
        let strays = pointers.iter().filter(|pointer| start_of(pointer).is_none());
        let mut meant =
            strays.filter_map(|&it| self.ledger.allocations.range(it..it.saturating_add(4096)).next());
        require(meant.all(|(&start, _)| is_known(start)), "an argument outside memory that is not declared")?;
        let takes_atomics = |start| self.ledger.allocations[&start].kind != Kind::WithoutAtomics;
        require(atomic.iter().filter_map(start_of).all(takes_atomics), "an atomic on pinned memory")?;
        known.into_iter().try_for_each(|address| self.touch(address))
    }

    /// The command maps the allocation at `address`, or unmaps it.
    pub fn set_mapped(&mut self, address: Id, is_mapped: bool) -> Checked {
        let (start, _) = self.ledger.find(address).ok_or("a map or unmap of what is not an allocation")?;
        let allocation = &self.ledger.allocations[&start];
        require(
            allocation.is_mapped != is_mapped,
            if is_mapped { "a double map" } else { "a double unmap" },
        )?;
        let is_ordered =
            allocation.uses.stamps().chain(allocation.transition).all(|stamp| self.follows(stamp));
        require(is_ordered, "a map or unmap races with another queue")?;
        self.ledger.transitions += 1;
        self.ledger.allocations.entry(start).and_modify(|allocation| {
            (allocation.is_mapped, allocation.transition) = (is_mapped, Some(self.stamp));
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Id = 1;
    const SECOND: Id = 2;
    const KERNEL: Id = 3;
    const EVENT: Id = 4;
    const MEMORY: Id = 0x1000;

    fn broken_rule(steps: impl FnOnce(&mut Ledger) -> Checked) -> Option<&'static str> {
        let mut ledger = Ledger::default();
        [("context", 9), ("queue", FIRST), ("queue", SECOND), ("kernel", KERNEL)]
            .into_iter()
            .for_each(|(kind, id)| ledger.create(kind, id));
        ledger.allocate(MEMORY, 64, Kind::Coarse);
        steps(&mut ledger).err()
    }

    fn on(ledger: &mut Ledger, queue: Id) -> Command<'_> {
        ledger.enqueue(queue, &[], None).unwrap()
    }

    #[test]
    fn each_mistake_is_caught() {
        type Steps = fn(&mut Ledger) -> Checked;
        let cases: [(&str, Steps); 11] = [
            ("a double map", |ledger| (0..2).try_for_each(|_| on(ledger, FIRST).set_mapped(MEMORY, true))),
            ("a double unmap", |ledger| on(ledger, FIRST).set_mapped(MEMORY, false)),
            ("a command uses mapped memory", |ledger| {
                ledger.kernel(KERNEL)?.pointers.insert(0, MEMORY + 8);
                on(ledger, FIRST).set_mapped(MEMORY, true)?;
                on(ledger, FIRST).launch(KERNEL, &[])
            }),
            ("a command races with an unmap", |ledger| {
                [true, false]
                    .into_iter()
                    .try_for_each(|mapped| on(ledger, FIRST).set_mapped(MEMORY, mapped))?;
                on(ledger, SECOND).touch(MEMORY)
            }),
            ("a map or unmap races with another queue", |ledger| {
                on(ledger, FIRST).touch(MEMORY)?;
                on(ledger, SECOND).set_mapped(MEMORY, true)
            }),
            ("a free of memory in use", |ledger| {
                on(ledger, FIRST).touch(MEMORY).and_then(|()| ledger.free(MEMORY))
            }),
            ("an indirect pointer that is not declared", |ledger| {
                on(ledger, FIRST).launch(KERNEL, &[MEMORY])
            }),
            ("an argument outside memory that is not declared", |ledger| {
                ledger.kernel(KERNEL)?.pointers.insert(0, MEMORY - 4);
                on(ledger, FIRST).launch(KERNEL, &[])
            }),
            ("a declaration of what is freed", |ledger| {
                ledger.kernel(KERNEL)?.declared.push(MEMORY);
                ledger.free(MEMORY).and_then(|()| on(ledger, FIRST).launch(KERNEL, &[]))
            }),
            ("a wait for a queue that is not flushed", |ledger| {
                ledger.enqueue(FIRST, &[], Some(EVENT))?;
                ledger.enqueue(SECOND, &[EVENT], None).map(drop)
            }),
            ("a context released before its children", |ledger| ledger.release("context", 9)),
        ];
        for (rule, steps) in cases {
            assert_eq!(broken_rule(steps), Some(rule));
        }
    }

    #[test]
    fn a_proper_hand_over_passes() {
        let steps = |ledger: &mut Ledger| {
            ledger.kernel(KERNEL)?.declared.push(MEMORY);
            ledger.enqueue(FIRST, &[], Some(EVENT))?.launch(KERNEL, &[MEMORY + 8])?;
            ledger.flush(FIRST)?;
            ledger.enqueue(SECOND, &[EVENT], None)?.set_mapped(MEMORY, true)?;
            assert!(!ledger.host_may_touch(MEMORY));
            for is_unmapped in [false, true] {
                let past = ledger.flush(SECOND)?;
                ledger.host_waited(&past);
                assert_eq!(ledger.host_may_touch(MEMORY), !is_unmapped);
                if is_unmapped { ledger.free(MEMORY) } else { on(ledger, SECOND).set_mapped(MEMORY, false) }?;
            }
            Ok(())
        };
        assert_eq!(broken_rule(steps), None);
    }
}
