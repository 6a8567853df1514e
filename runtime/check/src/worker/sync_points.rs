//! Barriers, `_sync` operations and fences: the order that they give, and whether the right threads reach them.

use rosehip_ir::check::{Event, Exchange};
use rosehip_ir::ir::low_bits;

use super::findings::Spot;
use super::{Call, Worker, lanes_of};
use crate::report::Kind;

/// Where the lanes of one warp stand. Each set of lanes is a mask.
#[derive(Clone, Default)]
struct Warp {
    /// The lanes that the block has.
    existing: u64,
    at_barrier: u64,
    /// The lanes that a barrier has opened without, and those that have gone on to code after the last barrier.
    absent: u64,
    past_barriers: u64,
    past_line: u32,
    /// The lanes that have entered a `_sync` operation and not left it. Unless they `agree`, each one's mask is in `masks`.
    entered: u64,
    agree: bool,
    masks: Vec<u64>,
    /// The lanes that such an operation has named and gone on without, and where that was.
    missed: u64,
    missed_at: Spot,
}

pub struct Meetings {
    warps: Vec<Warp>,
    /// The site of the barrier at which threads wait, with the first of those.
    waiting: Option<(usize, Spot)>,
    /// The last barrier that has opened without some threads.
    skipped: Spot,
}

impl Meetings {
    pub fn new(threads: usize, lanes: usize) -> Self {
        let warp = |first: usize| Warp {
            existing: low_bits((threads - first).min(lanes) as u32),
            ..Warp::default()
        };
        Self {
            warps: (0..threads).step_by(lanes).map(warp).collect(),
            waiting: None,
            skipped: Spot::default(),
        }
    }

    pub fn start_block(&mut self) {
        self.waiting = None;
        for warp in &mut self.warps {
            (warp.at_barrier, warp.absent, warp.past_barriers, warp.entered, warp.missed) =
                Default::default();
        }
    }
}

impl Worker {
    /// `repeats` has the lanes whose mask is that of the lane before.
    #[inline(never)]
    pub(super) fn sync_point(&mut self, exchange: &mut Exchange, call: Call, event: Event, repeats: u64) {
        let first = call.active.trailing_zeros() as usize % 64;
        match event {
            Event::Start if call.warp == 0 => {
                let words = exchange.operands.as_chunks().0;
                self.start_block([0, 1, 2].map(|axis| u32::from_le_bytes(words[axis]).into()));
            }
            Event::Fence { reaches_other_blocks } => self.order.fence(reaches_other_blocks),
            Event::BarrierEntry => self.enter_barrier(call, self.spot(call, first)),
            Event::BarrierExit if self.meetings.warps[call.warp].at_barrier & call.active != 0 => {
                self.open_barrier()
            }
            Event::Rejoin => {
                let warp = &mut self.meetings.warps[call.warp];
                (warp.past_barriers, warp.past_line) = (warp.past_barriers | call.active, call.line);
                if let Some(lane) = lanes_of(warp.absent & call.active).next() {
                    self.report_skipped_barrier(self.spot(call, lane));
                }
            }
            Event::SyncEntry => self.enter_sync(exchange, call, (repeats | 1) & call.active == call.active),
            Event::SyncExit => self.leave_sync(exchange, call),
            Event::PartialShuffle => {
                for lane in lanes_of(call.active) {
                    let source = exchange.addresses[lane] % self.lanes as u64;
                    let is_absent = call.active >> source & 1 == 0;
                    exchange.result_taints[lane] =
                        if is_absent { self.taint_of_shuffle(call, lane, source) } else { 0 };
                }
            }
            Event::Start | Event::BarrierExit | Event::Access(_) => {}
        }
    }

    fn enter_barrier(&mut self, call: Call, spot: Spot) {
        let warp = &mut self.meetings.warps[call.warp];
        warp.at_barrier |= call.active;
        if warp.missed & call.active != 0 {
            let (sync, lane) = (warp.missed_at, (warp.missed & call.active).trailing_zeros());
            warp.missed &= !call.active;
            self.report_lane_at_barrier(sync, self.spot(call, lane as usize));
        }
        let (site, first) = *self.meetings.waiting.get_or_insert((call.site, spot));
        if site != call.site && !self.launch().grid.kernel.checks.has_unaligned_barriers {
            let message = "threads of one block wait at different barriers";
            self.report_meeting(
                Kind::Barrier,
                message.into(),
                &[("reached", spot), ("another is reached", first)],
            );
        }
    }

    fn open_barrier(&mut self) {
        self.order.barrier();
        let waiting = self.meetings.waiting.take().map(|waiting| waiting.1).unwrap_or_default();
        for number in 0..self.meetings.warps.len() {
            let warp = &mut self.meetings.warps[number];
            let absent = warp.existing & !std::mem::take(&mut warp.at_barrier);
            if absent != 0 {
                warp.absent |= absent;
                let gone = lanes_of(std::mem::take(&mut warp.past_barriers) & absent).next();
                let spot = gone.map(|lane| Spot { thread: number * self.lanes + lane, line: warp.past_line });
                self.meetings.skipped = waiting;
                spot.into_iter().for_each(|spot| self.report_skipped_barrier(spot));
            }
        }
    }

    fn report_skipped_barrier(&mut self, gone: Spot) {
        let message = "only some threads of a block reach a barrier, and the others go on past it";
        self.report_meeting(
            Kind::Barrier,
            message.into(),
            &[("reached", self.meetings.skipped), ("passed", gone)],
        );
    }

    fn report_lane_at_barrier(&mut self, sync: Spot, barrier: Spot) {
        let message = "the mask of a `_sync` operation names a lane that waits at a barrier instead";
        self.report_meeting(
            Kind::SyncMask,
            message.into(),
            &[("called", sync), ("the barrier is reached", barrier)],
        );
    }

    fn enter_sync(&mut self, exchange: &Exchange, call: Call, have_one_mask: bool) {
        let warp = &mut self.meetings.warps[call.warp];
        if have_one_mask
            && call.active == warp.existing
            && exchange.addresses[0] & warp.existing == warp.existing
        {
            return (warp.entered, warp.agree) = (call.active, true);
        }
        (warp.entered, warp.agree) = (warp.entered | call.active, false);
        warp.masks.resize(self.lanes, 0);
        lanes_of(call.active).for_each(|lane| warp.masks[lane] = exchange.addresses[lane] & warp.existing);
        if let Some(lane) = lanes_of(call.active).find(|&lane| warp.masks[lane] >> lane & 1 == 0) {
            let mask = exchange.addresses[lane];
            let message =
                format!("lane {lane} calls a `_sync` operation whose mask {mask:#x} does not name it");
            self.report_meeting(Kind::SyncMask, message, &[("called", self.spot(call, lane))]);
        }
    }

    /// The first lane to leave does so for all that it has met.
    fn leave_sync(&mut self, exchange: &Exchange, call: Call) {
        while let Some(lane) = lanes_of(self.meetings.warps[call.warp].entered & call.active).next() {
            let (spot, warp) = (self.spot(call, lane), &mut self.meetings.warps[call.warp]);
            if warp.agree {
                warp.entered = 0;
                return self.order.meet_in_warp(call.warp);
            }
            let named = warp.masks[lane];
            let met: u64 = lanes_of(warp.entered)
                .filter(|&other| warp.masks[other] == named)
                .map(|other| 1 << other)
                .sum();
            let (missing, at_barrier) = (named & !met, warp.at_barrier);
            let disagreeing = lanes_of(missing & warp.entered & call.active).next();
            warp.entered &= !met;
            if missing != 0 {
                (warp.missed, warp.missed_at) = (warp.missed | missing & !call.active & !at_barrier, spot);
            }
            let first = call.warp * self.lanes;
            match met == warp.existing {
                true => self.order.meet_in_warp(call.warp),
                false => {
                    self.order.meet(lanes_of(met).map(|lane| first + lane), self.launch().grid.threads())
                }
            }
            if let Some(other) = disagreeing {
                let [own, its] = [lane, other].map(|lane| exchange.addresses[lane]);
                let message =
                    format!("a `_sync` operation's mask {own:#x} names lane {other}, which passes {its:#x}");
                self.report_meeting(
                    Kind::SyncMask,
                    message,
                    &[("called", spot), ("called", self.spot(call, other))],
                );
            }
            if let Some((other, (_, barrier))) =
                lanes_of(missing & at_barrier).next().zip(self.meetings.waiting)
            {
                self.report_lane_at_barrier(spot, Spot { thread: first + other, ..barrier });
            }
        }
    }
}
