//! Turns what a worker has found into reports, and remembers where undefined values came from.

use rosehip_ir::check::{self, Access, Action};

use super::locals::UNWRITTEN;
use super::{Call, Worker};
use crate::allocations;
use crate::report::{self, Finding, Key, Kind, Step, key_of};
use crate::wording::{self, Described};

/// A thread of the block that is running, at a line.
#[derive(Clone, Copy, Default)]
pub struct Spot {
    pub thread: usize,
    pub line: u32,
}

/// Where an undefined value was made.
#[derive(Clone)]
struct Origin {
    site: usize,
    block: u64,
    spot: Spot,
    cause: Cause,
}

#[derive(Clone)]
enum Cause {
    Read { address: u64, access: Access },
    Shuffle { source: u64 },
    Race(Key, Finding),
}

/// What each taint stands for, from 1: the first undefined value that its site made in its latest block.
#[derive(Default)]
pub struct Origins(Vec<Origin>);

/// Such as "a read of 4 bytes".
pub fn what(access: Access) -> String {
    let name = match access.action {
        Action::Load => "a read",
        Action::Store => "a write",
        Action::Update(_) => "an atomic update",
    };
    format!("{name} of {}", wording::bytes(access.size.into()))
}

impl Worker {
    pub(super) fn spot(&self, call: Call, lane: usize) -> Spot {
        Spot { thread: call.warp * self.lanes + lane, line: call.line }
    }

    pub(super) fn step(&self, action: &str, spot: Spot) -> Step {
        self.launch().grid.step(action, self.block, spot.thread, spot.line)
    }

    /// A key for findings at these lines of this kernel.
    pub(super) fn key(&self, kind: Kind, lines: impl std::hash::Hash) -> Key {
        key_of((self.launch().grid.kernel.identity, kind, lines))
    }

    pub(super) fn report(&mut self, key: Key, describe: impl FnOnce(&Self) -> Finding) {
        match self.repeats.get_mut(&key) {
            Some(times) => *times += 1,
            None => {
                report::found(key, || describe(self));
                self.repeats.insert(key, 0);
            }
        }
    }

    pub(super) fn report_meeting(&mut self, kind: Kind, message: String, steps: &[(&str, Spot)]) {
        let mut lines: Vec<_> = steps.iter().map(|step| step.1.line).collect();
        lines.sort_unstable();
        self.report(self.key(kind, lines), |worker| {
            Finding::new(kind, message, steps.iter().map(|&(action, spot)| worker.step(action, spot)))
        });
    }

    /// The array at or near an address.
    pub(super) fn describe(&self, address: u64) -> Option<Described> {
        if let Some(number) = check::local_near(address) {
            let (local, window) =
                self.launch().grid.kernel.checks.locals.get(number).zip(self.locals.windows.get(number))?;
            return Some(Described::of_local(local, window.start..window.start + window.size));
        }
        let allocation = allocations::near(address)?;
        Some(Described::of_array(allocation.array_near(address), self.is_freed(&allocation)))
    }

    /// A finding whose message is made from the place of `address` in its array.
    pub(super) fn finding_at(
        &self,
        kind: Kind,
        address: u64,
        message: impl FnOnce(&str) -> String,
        steps: impl IntoIterator<Item = Step>,
    ) -> Finding {
        match self.describe(address) {
            Some(array) => {
                let message = message(&array.place(address));
                array.finding(kind, message, steps)
            }
            None => Finding::new(kind, message(&format!("address {address:#x}")), steps),
        }
    }

    /// The access is in no live array.
    pub(super) fn report_bad_address(&mut self, spot: Spot, access: Access, address: u64) {
        let is_write = access.action != Action::Load;
        self.report(self.key(Kind::OutOfBounds, (spot.line, access.base)), |worker| {
            let step = worker.step(wording::action(is_write), spot);
            // A huge index may end nearer to another allocation than to its own.
            let given = worker.launch().pointer_for(access.base);
            let own =
                given.and_then(|given| worker.describe(given).filter(|array| array.range.contains(&given)));
            match own.or_else(|| worker.describe(address)) {
                Some(array) => array.bad_access(&what(access), address, step),
                None => wording::stray_access(&what(access), given == Some(0), address, step),
            }
        });
    }

    pub(super) fn report_misaligned(&mut self, spot: Spot, access: Access, address: u64) {
        self.report(self.key(Kind::Misaligned, spot.line), |worker| {
            let message =
                |place: &str| format!("{} is not aligned to {}, at {place}", what(access), access.align);
            let step = worker.step(wording::action(access.action != Action::Load), spot);
            worker.finding_at(Kind::Misaligned, address, message, [step])
        });
    }

    fn unwritten(&self, access: Access, address: u64, steps: impl IntoIterator<Item = Step>) -> Finding {
        let message =
            |place: &str| format!("{} finds memory that was never written, at {place}", what(access));
        self.finding_at(Kind::Unwritten, address, message, steps)
    }

    pub(super) fn report_unwritten(&mut self, spot: Spot, access: Access, address: u64) {
        self.report(self.key(Kind::Unwritten, spot.line), |worker| {
            worker.unwritten(access, address, [worker.step("read", spot)])
        });
    }

    fn taint(&mut self, call: Call, lane: usize, cause: Cause) -> u8 {
        let (origin, origins) = (
            Origin { site: call.site, block: self.block, spot: self.spot(call, lane), cause },
            &mut self.origins.0,
        );
        let index = origins.iter().position(|known| known.site == call.site).unwrap_or(origins.len());
        match origins.get_mut(index) {
            Some(known) if known.block == origin.block => {}
            Some(known) => *known = origin,
            None if index + 1 < UNWRITTEN.into() => origins.push(origin),
            None => return 0,
        }
        index as u8 + 1
    }

    pub(super) fn taint_of_read(&mut self, call: Call, lane: usize, access: Access, address: u64) -> u8 {
        self.taint(call, lane, Cause::Read { address, access })
    }

    pub(super) fn taint_of_shuffle(&mut self, call: Call, lane: usize, source: u64) -> u8 {
        self.taint(call, lane, Cause::Shuffle { source })
    }

    /// Keeps a speculative load's race until its value comes to matter.
    pub(super) fn put_race_off(
        &mut self,
        call: Call,
        lane: usize,
        key: Key,
        describe: impl FnOnce(&Self) -> Finding,
    ) {
        if self.taint_of_race(call) == 0 {
            let race = Cause::Race(key, describe(self));
            self.origins
                .0
                .iter_mut()
                .filter(|known| known.site == call.site)
                .for_each(|known| known.cause = race.clone());
            self.taint(call, lane, race);
        }
    }

    /// 0 unless a race of this site has been put off.
    pub(super) fn taint_of_race(&self, call: Call) -> u8 {
        let is_race = |known: &Origin| known.site == call.site && matches!(known.cause, Cause::Race(..));
        self.origins.0.iter().position(is_race).map_or(0, |index| index as u8 + 1)
    }

    /// A value with this taint has come to matter.
    pub(super) fn report_taint(&mut self, taint: u8, action: &str, used: Spot) {
        let index = usize::from(taint) - 1;
        let Some(&Origin { block, spot, ref cause, .. }) = self.origins.0.get(index) else { return };
        let key = if let Cause::Race(key, _) = *cause { key } else { self.key(Kind::Unwritten, spot.line) };
        self.report(key, |worker| {
            let steps = |made| {
                [worker.launch().grid.step(made, block, spot.thread, spot.line), worker.step(action, used)]
            };
            match worker.origins.0[index].cause.clone() {
                Cause::Race(_, finding) => finding,
                Cause::Read { address, access } => worker.unwritten(access, address, steps("read")),
                Cause::Shuffle { source } => {
                    let message = format!("a shuffle reads lane {source}, which takes no part in it");
                    Finding::new(Kind::SyncMask, message, steps("called"))
                }
            }
        });
    }
}
