//! The accesses that are plainly right, made for a run of lanes at once.
//!
//! Each attempt first looks at the cells, and changes nothing unless all is well. Its loops are written so that they
//! become vector instructions.

use std::slice;

use rosehip_ir::check::{Access, Action, Exchange, Strength};

use super::order::View;
use super::{Call, Worker, lanes_of};
use crate::cells::{
    self, BYTES, Cell, FLAGS, HIGH_WORD, LOW_WORD, ONE_THREAD, PAIR, SILENT, THREAD, WRITTEN,
};
use crate::storage::{Kind, Window};

/// How many lanes after `lane` are in `mask` with no gap.
#[inline(always)]
fn lanes_after(mask: u64, lane: usize) -> usize {
    (mask >> lane >> 1).trailing_ones() as usize
}

impl Worker {
    #[inline(always)]
    pub(super) fn access(
        &mut self,
        exchange: &mut Exchange,
        call: Call,
        access: Access,
        neighbours: [u64; 2],
    ) {
        let [follows, repeats] = neighbours.map(|mask| mask & call.active & !1);
        exchange.result_taints = [0; 64];
        let taint = |lane: usize| exchange.address_taints[lane] | exchange.operand_taints[lane];
        let is_tainted = access.has_taints
            && (0..self.lanes.min(64)).fold(0, |any, lane| any | taint(lane)) != 0
            && lanes_of(call.active).any(|lane| taint(lane) != 0);
        macro_rules! by_size {
            ($($size:literal)*) => {
                match (access.action, access.size) {
                    $((Action::Load, $size) => self.runs::<$size, false>(exchange, call, access, follows, repeats),
                      (Action::Store, $size) => self.runs::<$size, true>(exchange, call, access, follows, repeats),)*
                    _ => self.carefully(exchange, call, access, call.active, repeats),
                }
            };
        }
        if is_tainted || access.strength == Strength::Strong {
            return self.carefully(exchange, call, access, call.active, repeats);
        }
        by_size!(1 2 4 8 16);
    }

    /// Takes the lanes in runs: of consecutive addresses, of one address, or of one lane.
    #[inline(always)]
    fn runs<const SIZE: usize, const WRITES: bool>(
        &mut self,
        exchange: &mut Exchange,
        call: Call,
        access: Access,
        follows: u64,
        repeats: u64,
    ) {
        let (mut pending, mut doubtful) = (call.active, 0);
        while pending != 0 {
            let address = exchange.addresses[pending.trailing_zeros() as usize % 64];
            let window = self.window(call.site, access, address, SIZE as u64).unwrap_or_default();
            let mut lanes =
                Lanes::<SIZE, WRITES> { exchange, window, view: View::default(), align: access.align.into() };
            let (first_thread, neighbours) = (call.warp * self.lanes, [follows, repeats]);
            let left = match (window.kind, access.strength) {
                (Kind::Plain, Strength::Weak | Strength::Speculative) if window.size != 0 => {
                    lanes.without_cells::<false>(&mut pending, neighbours, 0)
                }
                (Kind::Shared, _) if !WRITES && access.is_unrivalled => {
                    lanes.without_cells::<true>(&mut pending, neighbours, 0)
                }
                (Kind::Private, _) => lanes.without_cells::<true>(&mut pending, [0; 2], first_thread),
                (Kind::Shared, Strength::Weak | Strength::StrongOutsideShared) => {
                    lanes.view = self.order.view(true, call.warp, first_thread, call.line);
                    lanes.with_cells::<true>(&mut pending, follows, repeats)
                }
                (Kind::Global, Strength::Weak) => {
                    lanes.view = self.order.view(false, call.warp, first_thread, call.line);
                    lanes.with_cells::<false>(&mut pending, follows, repeats)
                }
                _ => std::mem::take(&mut pending),
            };
            doubtful |= left;
        }
        if doubtful != 0 {
            self.carefully(exchange, call, access, doubtful, repeats);
        }
    }
}

/// Lanes that each move `SIZE` bytes of one array. The window holds the bytes of the first that is pending.
struct Lanes<'a, const SIZE: usize, const WRITES: bool> {
    exchange: &'a mut Exchange,
    window: Window,
    view: View,
    align: u64,
}

impl<const SIZE: usize, const WRITES: bool> Lanes<'_, SIZE, WRITES> {
    /// The bytes of a word that one lane touches, if it starts there.
    const OWN_BYTES: Cell = if SIZE < 4 { (1 << SIZE) - 1 } else { BYTES };
    /// The flags of a read of eight bytes by a run of lanes. Of narrow lanes, only the first is remembered.
    const READ: Cell = match SIZE {
        ..4 => LOW_WORD | Self::OWN_BYTES,
        4 => LOW_WORD | HIGH_WORD | PAIR | BYTES,
        _ => LOW_WORD | HIGH_WORD | BYTES,
    };

    #[inline(always)]
    fn values(&mut self, lane: usize) -> *mut u8 {
        let all = if WRITES { &mut self.exchange.operands } else { &mut self.exchange.results };
        all.as_mut_ptr().wrapping_add(lane % 64 * SIZE)
    }

    /// The next of the pending lanes with its address, unless that is in another array.
    #[inline(always)]
    fn next(&self, pending: u64) -> Option<(usize, u64)> {
        let lane = pending.trailing_zeros() as usize % 64;
        let address = self.exchange.addresses[lane];
        (pending != 0 && self.window.holds(address, SIZE as u64)).then_some((lane, address))
    }

    #[inline(always)]
    fn is_aligned(&self, address: u64) -> bool {
        address & (self.align - 1) == 0
    }

    /// # Safety
    /// The window holds these bytes, and the lanes from `lane` have so many.
    #[inline(always)]
    unsafe fn transfer(&mut self, lane: usize, address: u64, size: usize) {
        let (values, memory) = (self.values(lane), self.window.byte(address));
        let (to, from) = if WRITES { (memory, values) } else { (values, memory) };
        // SAFETY: by the caller's word.
        unsafe { to.copy_from_nonoverlapping(from, size) }
    }

    /// Gives the value that `lane` has loaded to the `count` lanes from `first`.
    #[inline(always)]
    fn broadcast(&mut self, lane: usize, first: usize, count: usize) {
        let values = self.exchange.results.as_chunks_mut::<SIZE>().0;
        let value = values[lane];
        // With a fixed length, the loop is unrolled.
        match count {
            32 => values[first..][..32].fill(value),
            16 => values[first..][..16].fill(value),
            _ => values[first..][..count].fill(value),
        }
    }

    /// Moves `size` bytes in a row for the lanes from `lane`, unless some that are to be read are tainted.
    ///
    /// # Safety
    /// As for [`Self::transfer`], and the memory has taints if `TAINTS`.
    #[inline(always)]
    unsafe fn transfer_clean<const TAINTS: bool>(&mut self, lane: usize, address: u64, size: usize) -> bool {
        // SAFETY: by the caller's word.
        unsafe {
            if TAINTS {
                let taints = slice::from_raw_parts_mut(self.window.taint(address), size);
                if WRITES {
                    taints.fill(0);
                } else if size == SIZE && *taints != [0; SIZE]
                    || size != SIZE && taints.iter().fold(0, |any, taint| any | taint) != 0
                {
                    return false;
                }
            }
            self.transfer(lane, address, size);
        }
        true
    }

    /// Takes the lanes in its array from `pending`, and returns those that need a careful look. It is for accesses that
    /// cannot race.
    #[inline(always)]
    fn without_cells<const TAINTS: bool>(
        &mut self,
        pending: &mut u64,
        [follows, repeats]: [u64; 2],
        first_thread: usize,
    ) -> u64 {
        /// Unless so many lanes are in runs, it is quicker to take each alone.
        const FEWEST_IN_RUNS: u32 = 24;
        let (mut doubtful, repeats) = (0, if WRITES { 0 } else { repeats });
        while let Some((lane, address)) =
            self.next(*pending).filter(|_| (follows | repeats).count_ones() >= FEWEST_IN_RUNS)
        {
            let (following, repeating) =
                (lanes_after(follows & *pending, lane), lanes_after(repeats & *pending, lane));
            let count = 1 + following.max(repeating);
            let is_inside =
                self.is_aligned(address) && self.window.holds(address, ((following + 1) * SIZE) as u64);
            // SAFETY: the window holds the bytes of the run.
            let is_done = is_inside
                && unsafe {
                    match following + 1 {
                        32 => self.transfer_clean::<TAINTS>(lane, address, 32 * SIZE),
                        16 => self.transfer_clean::<TAINTS>(lane, address, 16 * SIZE),
                        1 => self.transfer_clean::<TAINTS>(lane, address, SIZE),
                        _ => self.transfer_clean::<TAINTS>(lane, address, count * SIZE),
                    }
                };
            if repeating > 0 {
                self.broadcast(lane, lane, count);
            }
            let lanes = u64::MAX >> (64 - count) << lane;
            *pending &= !lanes;
            doubtful |= if is_done { 0 } else { lanes };
        }
        while let Some((lane, address)) = self.next(*pending) {
            *pending &= *pending - 1;
            let own = address + if TAINTS { (first_thread + lane) as u64 * self.window.stride } else { 0 };
            // SAFETY: `next` has checked the bounds, and each thread has a copy of private memory.
            if !(self.is_aligned(address) && unsafe { self.transfer_clean::<TAINTS>(lane, own, SIZE) }) {
                doubtful |= 1 << lane;
            }
        }
        doubtful
    }

    /// The same for accesses that may race.
    #[inline(always)]
    fn with_cells<const SHARED: bool>(&mut self, pending: &mut u64, follows: u64, repeats: u64) -> u64 {
        let mut doubtful = 0;
        while let Some((lane, address)) = self.next(*pending) {
            let (following, repeating) =
                (lanes_after(follows & *pending, lane), lanes_after(repeats & *pending, lane));
            let whole = if address % 8 == 0 { (following + 1) * SIZE / 8 * 8 } else { 0 };
            // SAFETY: the window holds the bytes of the lane, or is seen to hold those of the run.
            let (count, is_done) = unsafe {
                if whole == 32 * SIZE && self.window.holds(address, whole as u64) {
                    // With a fixed length, the loops are unrolled.
                    (32, self.run::<SHARED>(lane, address, 32 * SIZE))
                } else if whole == 16 * SIZE && self.window.holds(address, whole as u64) {
                    (16, self.run::<SHARED>(lane, address, 16 * SIZE))
                } else if whole > SIZE && self.window.holds(address, whole as u64) {
                    (whole / SIZE, self.run::<SHARED>(lane, address, whole))
                } else if repeating > 0 {
                    (repeating + 1, self.repeat::<SHARED>(lane, address, repeating))
                } else {
                    (1, self.single::<SHARED>(lane, address, true))
                }
            };
            let lanes = u64::MAX >> (64 - count) << lane;
            *pending &= !lanes;
            doubtful |= if is_done { 0 } else { lanes };
        }
        doubtful
    }

    /// For a lane and `more` after it at the same address.
    ///
    /// # Safety
    /// The window holds their bytes, and has cells.
    #[inline(always)]
    unsafe fn repeat<const SHARED: bool>(&mut self, lane: usize, address: u64, more: usize) -> bool {
        // SAFETY: by the caller's word, and the exchange has room for each lane.
        unsafe {
            // Whatever comes before two lanes of a warp comes before all of them. The last is remembered, because the
            // first is the likeliest to write next.
            let (own, write) = (self.view.own + lane as u64 * ONE_THREAD, *self.window.write_cell(address));
            if WRITES
                || !self.view.is_before(write, own, 0)
                || !self.single::<SHARED>(lane + more, address, false)
            {
                return false;
            }
        }
        self.broadcast(lane + more, lane, more + 1);
        true
    }

    /// For one lane. If it `is_scattered`, an earlier lane of the same access may have had the same address.
    ///
    /// # Safety
    /// The window holds its bytes, and has cells.
    #[inline(always)]
    unsafe fn single<const SHARED: bool>(&mut self, lane: usize, address: u64, is_scattered: bool) -> bool {
        let (window, view, own) = (self.window, self.view, self.view.own + lane as u64 * ONE_THREAD);
        // SAFETY: by the caller's word.
        unsafe {
            let (write, bytes) = (*window.write_cell(address), Self::OWN_BYTES << (address % 4));
            let is_of_other_lane = (write ^ own) & !(THREAD | FLAGS) == 0 && (write ^ own) & THREAD != 0;
            if !address.is_multiple_of(SIZE.min(8) as u64)
                || WRITES && is_scattered && is_of_other_lane && write & bytes != 0
            {
                return false;
            } else if SIZE >= 8 {
                return self.run::<SHARED>(lane, address, SIZE);
            }
            let taints = window.taint(address).cast::<[u8; SIZE]>();
            let is_written =
                if SHARED { *taints == [0; SIZE] } else { !write & window.must_be_written & bytes << 4 == 0 };
            let (read, is_in_order) =
                (*window.read_cell(address), write & bytes == 0 || view.is_before(write, own, 0));
            if WRITES {
                let allows = |read| {
                    cells::read_of_word(read, address)
                        .is_none_or(|read| read & bytes == 0 || view.is_before(read, own, 0))
                };
                // Another thread may be writing the word's other bytes, and what it notes must not be lost.
                let is_alone = SHARED || SIZE == 4 || !write & window.must_be_written == 0;
                if !(is_in_order
                    && is_alone
                    && allows(read)
                    && (!SHARED || allows(*window.latest_read_cell(address))))
                {
                    return false;
                }
                let is_silent = is_written
                    && *window.byte(address).cast::<[u8; SIZE]>() == *self.values(lane).cast::<[u8; SIZE]>();
                self.transfer(lane, address, SIZE);
                *window.write_cell(address) = own | WRITTEN | bytes | if is_silent { SILENT } else { 0 };
                if SHARED {
                    *taints = [0; SIZE];
                }
            } else {
                if !(is_in_order && is_written) {
                    return false;
                }
                self.transfer(lane, address, SIZE);
                super::careful::note_read(
                    &window,
                    &view,
                    address,
                    own | cells::word_flag(address) | bytes,
                    SHARED,
                );
            }
        }
        true
    }

    /// For the lanes from `lane` that move `size` bytes in a row. That and the address are multiples of 8.
    ///
    /// # Safety
    /// The window holds those bytes, and has cells.
    #[inline(always)]
    unsafe fn run<const SHARED: bool>(&mut self, lane: usize, address: u64, size: usize) -> bool {
        let (window, view, first) = (self.window, self.view, self.view.own + lane as u64 * ONE_THREAD);
        let at_word = |word: usize| first + (4 * word / SIZE) as u64 * ONE_THREAD;
        // SAFETY: by the caller's word. Only shared memory has taints and latest reads.
        let (writes, reads, latest, taints) = unsafe {
            let shared_size = if SHARED { size } else { 0 };
            let or_none =
                |pointer: *mut u8| if SHARED { pointer } else { std::ptr::dangling_mut::<u64>().cast() };
            (
                slice::from_raw_parts_mut(window.write_cell(address), size / 4),
                slice::from_raw_parts_mut(window.read_cell(address), size / 8),
                slice::from_raw_parts_mut(
                    or_none(window.latest_read_cell(address).cast()).cast::<Cell>(),
                    shared_size / 8,
                ),
                slice::from_raw_parts_mut(or_none(window.taint(address)).cast::<u32>(), shared_size / 4),
            )
        };
        // Narrow lanes share a word, so there the first lane's own access does not speak for the others.
        let alike = if SIZE < 4 { BYTES } else { 0 };
        let mut is_well = self.is_aligned(address);
        for (word, &write) in writes.iter().enumerate() {
            let is_written = WRITES | (!write & window.must_be_written == 0);
            is_well &= view.is_before(write, at_word(word) | Self::OWN_BYTES, alike) & is_written;
        }
        if WRITES {
            for cells in [&*reads, &*latest] {
                for (pair, &read) in cells.iter().enumerate() {
                    is_well &= view.is_before(read, at_word(2 * pair) | Self::READ, FLAGS);
                }
            }
        } else {
            is_well &= taints.iter().fold(0, |any, taint| any | taint) == 0;
        }
        if !is_well {
            return false;
        }

        if WRITES {
            // SAFETY: both hold that many bytes.
            let [old, new] = [window.byte(address), self.values(lane)]
                .map(|start| unsafe { slice::from_raw_parts(start.cast::<[u8; 4]>(), size / 4) });
            for (word, write) in writes.iter_mut().enumerate() {
                let is_written =
                    if SHARED { taints[word] == 0 } else { !*write & window.must_be_written == 0 };
                let is_silent = is_written & (u32::from_ne_bytes(old[word]) == u32::from_ne_bytes(new[word]));
                *write = at_word(word) | WRITTEN | Self::OWN_BYTES | if is_silent { SILENT } else { 0 };
            }
            taints.fill(0);
        } else {
            let mut changes = 0;
            let kept = |pair: usize, read: Cell| view.kept_read(read, at_word(2 * pair) | Self::READ);
            // Cells that stay as they are need not be taken from other cores.
            if !SHARED {
                reads.iter().enumerate().for_each(|(pair, &read)| changes |= kept(pair, read) ^ read);
            }
            if SHARED || changes != 0 {
                reads.iter_mut().enumerate().for_each(|(pair, read)| *read = kept(pair, *read));
            }
            latest.iter_mut().enumerate().for_each(|(pair, read)| *read = at_word(2 * pair) | Self::READ);
        }
        // SAFETY: by the caller's word.
        unsafe { self.transfer(lane, address, size) };
        true
    }
}
