//! One lane's access, with every check. It is made only if its address is good.

use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::*, compiler_fence};

use rosehip_hal::support::lock;
use rosehip_ir::check::{Access, Action, Exchange, Strength, WIDEST};
use rosehip_ir::interpreter::updated;
use rosehip_ir::ir::{AtomicOp, Type, low_bits};

use super::findings::Spot;
use super::locals::UNWRITTEN;
use super::order::View;
use super::{Call, Worker};
use crate::allocations;
use crate::cells::{
    self, BYTES, Cell, FLAGS, HIGH_WORD, LOW_WORD, ONE_THREAD, PAIR, SILENT, STRONG, THREAD, WRITTEN,
};
use crate::report::{self, key_of};
use crate::storage::{Kind, Window};
use crate::wording;

#[repr(align(64))]
struct Stripe(Mutex<()>);

/// Held around a strong write to global memory, so that its cell is that of the write which came last.
static STRIPES: [Stripe; 256] = [const { Stripe(Mutex::new(())) }; 256];

/// One lane's access, inside its array.
#[derive(Clone, Copy)]
struct Touch {
    call: Call,
    access: Access,
    lane: usize,
    address: u64,
    window: Window,
    view: View,
    is_strong: bool,
}

impl Touch {
    fn own(&self) -> Cell {
        self.view.own + self.lane as u64 * ONE_THREAD
    }

    fn size(&self) -> usize {
        self.access.size.into()
    }

    fn is_shared(&self) -> bool {
        self.window.kind == Kind::Shared
    }

    fn has_cells(&self) -> bool {
        matches!(self.window.kind, Kind::Global | Kind::Shared)
    }

    /// The address as [`super::order::Order::release`] takes it.
    fn place(&self) -> Option<u64> {
        (!self.is_shared()).then_some(self.address)
    }

    /// Where its bytes are among those of all threads.
    fn position(&self) -> u64 {
        self.address + cells::thread(self.own()) as u64 * self.window.stride
    }

    fn set_taints(&self, taint: u8) {
        for byte in 0..self.taints().len() as u64 {
            // SAFETY: it has so many taints, which only this thread uses.
            unsafe { *self.window.taint(self.position() + byte) = taint };
        }
    }

    fn taints(&self) -> &[u8] {
        if !matches!(self.window.kind, Kind::Shared | Kind::Private) {
            return &[];
        }
        // SAFETY: the window holds the bytes, and such memory has taints that only this thread uses.
        unsafe { std::slice::from_raw_parts(self.window.taint(self.position()), self.size()) }
    }

    /// Each of its words, with its bytes there and the cell of the last write.
    fn writes(&self) -> impl Iterator<Item = (u64, Cell, &AtomicU64)> {
        let words = cells::words(self.address, if self.has_cells() { self.size() as u64 } else { 0 });
        // SAFETY: the window holds the bytes, and has cells.
        words
            .filter(|_| self.has_cells())
            .map(|(word, bytes)| (word, bytes, unsafe { AtomicU64::from_ptr(self.window.write_cell(word)) }))
    }

    /// Whether all its bytes, and whether any, are known to hold what the program meant.
    fn is_written(&self) -> [bool; 2] {
        if self.window.must_be_written == 0 {
            let taints = self.taints();
            return [taints.iter().all(|&taint| taint == 0), taints.is_empty() || taints.contains(&0)];
        }
        let written = |(_, bytes, cell): (_, Cell, &AtomicU64)| (cell.load(Relaxed) >> 4 & bytes, bytes);
        self.writes()
            .map(written)
            .fold([true, false], |[all, any], (found, bytes)| [all && found == bytes, any || found != 0])
    }

    /// Each size is one instruction, so that other threads see all of a strong access or none.
    fn copy(&self, to: *mut u8, from: *const u8) {
        macro_rules! by_size {
            ($($size:literal: $ty:ty),*) => {
                match self.size() {
                    // SAFETY: one side is its bytes in the window, and the other has room for the widest access.
                    $($size => unsafe { to.cast::<$ty>().write_unaligned(from.cast::<$ty>().read_unaligned()) },)*
                    _ => unreachable!("the size of an access is a power of two"),
                }
            };
        }
        compiler_fence(SeqCst);
        by_size!(1: u8, 2: u16, 4: u32, 8: u64, 16: std::arch::x86_64::__m128i);
        compiler_fence(SeqCst);
    }

    fn load(&self) -> [u8; WIDEST] {
        let mut bytes = [0; WIDEST];
        self.copy(bytes.as_mut_ptr(), self.window.byte(self.position()));
        bytes
    }

    /// Stores `new` if the memory still holds `old`.
    fn exchange(&self, old: u64, new: u64) -> bool {
        let place = self.window.byte(self.position());
        macro_rules! by_size {
            ($($size:literal: $ty:ty),*) => {
                match self.size() {
                    // SAFETY: the window holds the bytes, and an atomic's are aligned.
                    $($size => unsafe { <$ty>::from_ptr(place.cast()) }.compare_exchange(old as _, new as _, SeqCst, SeqCst).is_ok(),)*
                    _ => unreachable!("no atomic is wider"),
                }
            };
        }
        by_size!(1: AtomicU8, 2: AtomicU16, 4: AtomicU32, 8: AtomicU64)
    }
}

/// Remembers a read of one word, which `own` describes.
///
/// # Safety
/// The window holds `address`, and has cells.
#[inline(always)]
pub unsafe fn note_read(window: &Window, view: &View, address: u64, own: Cell, is_shared: bool) {
    // One cell can tell of both words if one thread, or two in a row, read them alike.
    let merged = |earlier: Cell| match (earlier ^ own) & !(LOW_WORD | HIGH_WORD) {
        0 => Some(earlier | own),
        _ if earlier & (PAIR | HIGH_WORD) == 0 && (earlier + ONE_THREAD) ^ own == LOW_WORD | HIGH_WORD => {
            Some(earlier | HIGH_WORD | PAIR).filter(|_| own & HIGH_WORD != 0)
        }
        _ => None,
    };
    // SAFETY: by the caller's word.
    unsafe {
        let earlier = *window.read_cell(address);
        let kept = merged(earlier).unwrap_or_else(|| view.kept_read(earlier, own));
        if kept != earlier {
            *window.read_cell(address) = kept;
        }
        if is_shared {
            *window.latest_read_cell(address) = merged(*window.latest_read_cell(address)).unwrap_or(own);
        }
    }
}

/// The operand with this index, of at most eight bytes. It comes with whatever follows it in its high bits.
#[inline(always)]
fn operand(exchange: &Exchange, index: usize, size: usize) -> u64 {
    exchange.operands[index * size..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
}

impl Worker {
    /// Takes the `pending` lanes one by one, or together where they have one address.
    #[inline(never)]
    pub(super) fn carefully(
        &mut self,
        exchange: &mut Exchange,
        call: Call,
        access: Access,
        mut pending: u64,
        repeats: u64,
    ) {
        let size = usize::from(access.size);
        while pending != 0 {
            let lane = pending.trailing_zeros() as usize;
            let touch = self.touch(exchange, call, access, lane);
            let is_own = touch.is_none_or(|touch| touch.window.kind == Kind::Private);
            let last =
                lane + if is_own { 0 } else { ((repeats & pending) >> lane >> 1).trailing_ones() as usize };
            pending &= !(u64::MAX >> (63 - last));
            match (touch, access.action) {
                (None, _) => exchange.results[lane * size..][..size].fill(0),
                (Some(touch), Action::Load) => self.load(exchange, touch, lane..=last),
                (Some(touch), Action::Store) => self.store(exchange, touch, lane..=last),
                (Some(touch), Action::Update(op)) => self.update(exchange, touch, lane..=last, op),
            }
        }
    }

    /// `None` after a report that the address is bad.
    fn touch(&mut self, exchange: &Exchange, call: Call, access: Access, lane: usize) -> Option<Touch> {
        let (address, spot) = (exchange.addresses[lane], self.spot(call, lane));
        let window = self.window(call.site, access, address, access.size.into());
        if access.has_taints && exchange.address_taints[lane] != 0 {
            self.report_taint(exchange.address_taints[lane], "used in an address", spot);
        }
        let Some(window) = window else {
            self.report_bad_address(spot, access, address);
            return None;
        };
        if !address.is_multiple_of(access.align.into()) {
            self.report_misaligned(spot, access, address);
            return None;
        }
        let is_shared = window.kind == Kind::Shared;
        let is_strong = access.strength == Strength::Strong
            || access.strength == Strength::StrongOutsideShared && !is_shared;
        let view = self.order.view(is_shared, call.warp, call.warp * self.lanes, call.line);
        Some(Touch { call, access, lane, address, window, view, is_strong })
    }

    /// The taint of what the lane reads. A read of unwritten global memory is reported at once.
    fn taint_found(&mut self, touch: &Touch) -> u8 {
        let Touch { call, lane, access, address, .. } = *touch;
        match touch.taints().iter().min() {
            Some(&UNWRITTEN) => return self.taint_of_read(call, lane, access, address),
            Some(&taint) => return taint,
            // A struct's padding may be part of the access.
            None if !touch.is_written()[1] => self.report_unwritten(self.spot(call, lane), access, address),
            None => {}
        }
        0
    }

    /// Stores the taint of what a lane writes, or reports it if it leaves the block.
    fn pass_taint_on(&mut self, exchange: &Exchange, touch: &Touch, lane: usize) -> u8 {
        let taint = if touch.access.has_taints { exchange.operand_taints[lane] } else { 0 };
        if taint != 0 && touch.taints().is_empty() {
            self.report_taint(taint, "passed on to global memory", self.spot(touch.call, lane));
        }
        taint
    }

    fn load(&mut self, exchange: &mut Exchange, touch: Touch, lanes: RangeInclusive<usize>) {
        let (value, size) = (touch.load(), touch.size());
        if touch.is_strong {
            self.acquire(&touch);
        }
        let ends = [*lanes.end(), *lanes.start()];
        let has_raced = ends.map(|lane| self.compare_read(exchange, &Touch { lane, ..touch })) != [false; 2];
        let is_put_off = has_raced && touch.access.strength == Strength::Speculative;
        // One mistake gets one report.
        let taint = if has_raced { 0 } else { self.taint_found(&touch) };
        for lane in lanes {
            let races = is_put_off && self.compare_read(exchange, &Touch { lane, ..touch });
            exchange.results[lane * size..][..size].copy_from_slice(&value[..size]);
            exchange.result_taints[lane] = if races { self.taint_of_race(touch.call) } else { taint };
        }
    }

    fn store(&mut self, exchange: &mut Exchange, touch: Touch, lanes: RangeInclusive<usize>) {
        let value = |lane: usize| &exchange.operands[lane * touch.size()..][..touch.size()];
        let _in_turn = self.release(&touch);
        for lane in lanes.clone() {
            let (touch, taint) = (Touch { lane, ..touch }, self.pass_taint_on(exchange, &touch, lane));
            if lane == *lanes.start() || lane == *lanes.end() || value(lane) != value(lane - 1) {
                let is_silent = touch.is_written()[0] && touch.load()[..touch.size()] == *value(lane);
                self.compare_write(exchange, &touch, is_silent);
                touch.copy(touch.window.byte(touch.position()), value(lane).as_ptr());
                touch.set_taints(taint);
            }
        }
    }

    fn update(&mut self, exchange: &mut Exchange, touch: Touch, lanes: RangeInclusive<usize>, op: AtomicOp) {
        let (touch, size) = (Touch { lane: *lanes.end(), ..touch }, touch.size());
        let ty = match op {
            AtomicOp::FloatAdd | AtomicOp::FloatMin | AtomicOp::FloatMax => [Type::F32, Type::F64][size / 8],
            _ => Type::int(8 * size as u32),
        };
        let count = 1 + usize::from(op == AtomicOp::CompareExchange);
        let _in_turn = self.release(&touch);
        let found = if op == AtomicOp::Exchange { 0 } else { self.taint_found(&touch) };
        let taint = lanes
            .clone()
            .filter(|_| touch.access.has_taints)
            .map(|lane| self.pass_taint_on(exchange, &touch, lane))
            .fold(found, u8::max);
        let mut is_noted = false;
        loop {
            let old = u64::from_le_bytes(touch.load().as_chunks().0[0]);
            let new = lanes.clone().fold(old, |value, lane| {
                let operand =
                    |index: usize| operand(exchange, lane * count + index, size) & low_bits(ty.bits());
                let next = updated(op, ty, value, operand(0), operand(count - 1)) & low_bits(ty.bits());
                // The lanes go upwards, so what spills over is overwritten or belongs to none.
                exchange.results[lane * size..][..8].copy_from_slice(&value.to_le_bytes());
                exchange.result_taints[lane] = found;
                next
            });
            if !std::mem::replace(&mut is_noted, true) {
                self.acquire(&touch);
                self.compare_write(exchange, &touch, new == old && touch.is_written()[0]);
            }
            if touch.taints().is_empty() {
                if touch.exchange(old, new) {
                    return;
                }
            } else {
                touch.copy(touch.window.byte(touch.position()), new.to_le_bytes().as_ptr());
                return touch.set_taints(taint);
            }
        }
    }

    fn acquire(&mut self, touch: &Touch) {
        if let Some(releases) = self.launch().releases.get() {
            self.order.acquire(releases, touch.call.warp, touch.place());
        }
    }

    /// What comes before a write, if that is strong. Returns the lock to hold during it.
    fn release(&mut self, touch: &Touch) -> Option<impl Sized + use<>> {
        let launch = Some(self.launch()).filter(|_| touch.is_strong && touch.window.kind != Kind::Private)?;
        if let Some(releases) = launch.releases.get() {
            self.order.release(releases, self.block, touch.call.warp, touch.place());
        }
        let address = touch.place()?;
        if self.order.has_wide_fence() && !allocations::is_device_address(address) && touch.has_cells() {
            launch.running().command.signals.store(true, Relaxed);
        }
        Some(lock(&STRIPES[(address / 64) as usize % STRIPES.len()].0))
    }

    /// Returns whether it races.
    fn compare_read(&mut self, exchange: &Exchange, touch: &Touch) -> bool {
        let mut has_raced = false;
        for (word, bytes, cell) in touch.writes() {
            let write = cell.load(Relaxed);
            if !has_raced
                && write & bytes != 0
                && write & SILENT == 0
                && !(touch.is_strong && write & STRONG != 0)
            {
                has_raced = self.compare(exchange, touch, write, [false, true]);
            }
            if !touch.is_strong && touch.access.strength != Strength::Speculative {
                let own = touch.own() | cells::word_flag(word) | bytes;
                // SAFETY: the word has a cell for writes, and so for reads.
                unsafe { note_read(&touch.window, &touch.view, word, own, touch.is_shared()) };
            }
        }
        has_raced
    }

    fn compare_write(&mut self, exchange: &Exchange, touch: &Touch, is_silent: bool) {
        let own = touch.own() | if is_silent { SILENT } else { 0 } | if touch.is_strong { STRONG } else { 0 };
        let mut is_settled = is_silent;
        for (word, bytes, cell) in touch.writes() {
            let write = cell.load(Relaxed);
            if !is_settled && write & bytes != 0 && !(touch.is_strong && write & STRONG != 0) {
                is_settled = self.compare(exchange, touch, write, [true, true]);
            }
            let reads = [
                Some(touch.window.read_cell(word)),
                touch.is_shared().then(|| touch.window.latest_read_cell(word)),
            ];
            // SAFETY: the word has a cell for writes, and so for reads.
            let reads = reads.into_iter().flatten().map(|read| unsafe { *read });
            for read in reads.filter_map(|read| cells::read_of_word(read, word)) {
                is_settled =
                    is_settled || read & bytes != 0 && self.compare(exchange, touch, read, [true, false]);
            }
            match bytes == BYTES || touch.window.must_be_written == 0 {
                true => cell.store(own | WRITTEN | bytes, Relaxed),
                false => _ = cell.update(Relaxed, Relaxed, |old| own | old & WRITTEN | bytes << 4 | bytes),
            }
        }
    }

    /// Reports a race with the access in `earlier` unless the two are in order, and returns whether it has.
    #[inline(always)]
    fn compare(&mut self, exchange: &Exchange, touch: &Touch, earlier: Cell, writes: [bool; 2]) -> bool {
        // Lockstep does not order the lanes of one instruction.
        let is_simultaneous = writes == [true; 2] && (earlier ^ touch.own()) & !(THREAD | FLAGS) == 0 && {
            let other = cells::thread(earlier) % self.lanes;
            self.order.are_in_one_warp(earlier, touch.own())
                && other < touch.lane
                && touch.call.active >> other & 1 != 0
                && exchange.addresses[other] == touch.address
        };
        (is_simultaneous || !touch.view.is_before(earlier, touch.own(), 0))
            && self.judge(touch, earlier, writes, is_simultaneous)
    }

    #[inline(never)]
    fn judge(&mut self, touch: &Touch, earlier: Cell, writes: [bool; 2], is_simultaneous: bool) -> bool {
        let (launch, own, warp) = (self.launch(), touch.own(), touch.call.warp);
        let (running, tick) = (launch.running(), cells::tick(earlier));
        let (why, block) = if touch.view.is_of_this_block(earlier) {
            match self.order.are_in_one_warp(earlier, own) {
                _ if is_simultaneous => {
                    ("lanes of one warp store different values there at once", self.block)
                }
                _ if self.order.is_before_in_block(touch.is_shared(), warp, earlier, own) => return false,
                true => ("the lanes of a warp need `__syncwarp` between them under CUDA", self.block),
                false => ("no barrier comes between them", self.block),
            }
        } else if running.command.ticks.contains(&tick) {
            let block = (tick - running.command.ticks.start) / launch.grid.ticks_per_block;
            if launch
                .releases
                .get()
                .is_some_and(|all| self.order.is_before_in_launch(all, block, warp, earlier))
            {
                return false;
            }
            ("they are in different blocks, and no fence and atomic order them", block)
        } else {
            let Some(rival) = running.rival(earlier, &mut self.recent_rival).cloned() else { return false };
            let mut places = [running.command.place(own), rival.place(earlier)];
            places.sort_unstable();
            let other = || rival.step(wording::action(writes[1]), earlier);
            let key = key_of((report::Kind::StreamRace, places));
            self.report_race(key, report::Kind::StreamRace, touch, writes, wording::UNORDERED_STREAMS, other);
            return true;
        };
        let Spot { thread, line } = Spot { thread: cells::thread(earlier), line: cells::line(earlier) };
        let key = self.key(
            report::Kind::Race,
            (line.min(touch.call.line), line.max(touch.call.line), touch.is_shared()),
        );
        let other = || launch.grid.step(wording::action(writes[1]), block, thread, line);
        self.report_race(key, report::Kind::Race, touch, writes, why, other);
        true
    }

    fn report_race(
        &mut self,
        key: report::Key,
        kind: report::Kind,
        touch: &Touch,
        writes: [bool; 2],
        why: &str,
        other: impl FnOnce() -> report::Step,
    ) {
        let describe = |worker: &Self| {
            let steps =
                [worker.step(wording::action(writes[0]), worker.spot(touch.call, touch.lane)), other()];
            worker.finding_at(kind, touch.address, |place| wording::race(writes, place, why), steps)
        };
        match touch.access.strength {
            Strength::Speculative => self.put_race_off(touch.call, touch.lane, key, describe),
            _ => self.report(key, describe),
        }
    }
}
