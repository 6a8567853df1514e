//! Stream-ordered pools. A block that is freed on a stream can be reused there at once, on a stream that has waited
//! for that point, and anywhere once the stream has passed it.

use super::{Allocation, MemoryKind, Owner};
use crate::heap::{self, Block};
use crate::lock::{Mutex, rank};
use crate::stream::{Point, Stream};
use crate::{Context, Handles, Result, ensure, new_id, valid};
use rosehip_abi::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

pub static POOLS: Handles<Pool> = Handles::new();

/// From this size on, the driver is asked whether a freed block's stream is done with it. A smaller block is reused
/// on other streams only once the program has waited for that.
const SMALLEST_WATCHED: usize = 1 << 20;

pub struct Pool {
    pub id: usize,
    pub context: Arc<Context>,
    /// Its allocations may be exported to other processes.
    pub shareable: bool,
    /// The most bytes that it may hand out, or 0.
    max_size: u64,
    state: Mutex<rank::Pool, State>,
}

#[derive(Default)]
struct State {
    /// Freed blocks by size, oldest first.
    spare: FxHashMap<usize, VecDeque<Spare>>,
    used: u64,
    used_high: u64,
    reserved: u64,
    reserved_high: u64,
    release_threshold: u64,
    /// Which of HIP's three reuse policies the program has turned off.
    policies_off: [bool; 3],
    /// Access by other devices, by ordinal.
    access: FxHashMap<i32, hipMemAccessFlags>,
    destroyed: bool,
}

struct Spare {
    block: Block,
    /// The stream that it was freed on, and how many commands must have completed there.
    after: Option<(Arc<Stream>, u64)>,
    watched: Option<Point>,
}

impl State {
    fn allows(&self, policy: hipMemPoolAttr) -> bool {
        !self.policies_off[policy.0 as usize - 1]
    }
}

impl Spare {
    fn is_unused(&self) -> bool {
        self.after.as_ref().is_none_or(|(stream, sequence)| stream.has_completed(*sequence))
    }
}

/// A context's pools.
#[derive(Default)]
pub(super) struct Pools {
    list: Mutex<rank::Pools, List>,
    /// Some pool may hold more than its threshold.
    untrimmed: AtomicBool,
}

#[derive(Default)]
struct List {
    all: Vec<Weak<Pool>>,
    default: Option<Arc<Pool>>,
    chosen: Option<Arc<Pool>>,
    /// Destroyed pools whose spare blocks streams may still be using.
    draining: Vec<Arc<Pool>>,
}

impl Pools {
    fn all(&self) -> Vec<Arc<Pool>> {
        self.list.lock().all.iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn hold_spare_memory(&self) -> bool {
        self.all().iter().any(|pool| !pool.state.lock().spare.is_empty())
    }

    /// Trims each pool to its threshold, or to nothing.
    pub fn trim(&self, fully: bool) {
        if !fully && !self.untrimmed.load(Ordering::Relaxed) {
            return;
        }
        self.untrimmed.store(false, Ordering::Relaxed);
        for pool in self.all() {
            let threshold = if fully { 0 } else { pool.state.lock().release_threshold };
            pool.trim_to(threshold);
        }
        self.list.lock().draining.retain(|pool| !pool.state.lock().spare.is_empty());
    }
}

impl Context {
    pub(super) fn pools(&self) -> &Pools {
        self.part()
    }

    fn add_pool(self: &Arc<Self>, list: &mut List, max_size: u64, shareable: bool) -> Result<Arc<Pool>> {
        self.check()?;
        let pool = Arc::new(Pool {
            id: new_id(),
            context: self.clone(),
            shareable,
            max_size,
            state: Mutex::default(),
        });
        self.after_each_wait(|context| context.pools().trim(false));
        list.all.retain(|pool| pool.strong_count() > 0);
        list.all.push(Arc::downgrade(&pool));
        POOLS.insert(pool.id, pool.clone());
        Ok(pool)
    }

    pub fn create_pool(self: &Arc<Self>, max_size: u64, shareable: bool) -> Result<Arc<Pool>> {
        self.add_pool(&mut self.pools().list.lock(), max_size, shareable)
    }

    pub fn default_pool(self: &Arc<Self>) -> Result<Arc<Pool>> {
        let mut list = self.pools().list.lock();
        let pool = list.default.clone().map_or_else(|| self.add_pool(&mut list, 0, false), Ok)?;
        Ok(list.default.get_or_insert(pool).clone())
    }

    pub fn current_pool(self: &Arc<Self>) -> Result<Arc<Pool>> {
        let list = self.pools().list.lock();
        let known = list.chosen.as_ref().or(list.default.as_ref()).cloned();
        drop(list);
        known.map_or_else(|| self.default_pool(), Ok)
    }

    pub(super) fn close_pools(self: &Arc<Self>) {
        self.pools().trim(true);
        let _dropped_unlocked = std::mem::take(&mut *self.pools().list.lock());
        POOLS.remove_if(|pool| Arc::ptr_eq(&pool.context, self));
    }
}

impl Pool {
    pub fn make_current(self: &Arc<Self>) {
        self.context.pools().list.lock().chosen = Some(self.clone());
    }

    /// Destroys the pool. Its live allocations stay valid.
    pub fn destroy(self: &Arc<Self>) -> Result {
        let mut list = self.context.pools().list.lock();
        valid(
            list.default.as_ref().is_none_or(|default| default.id != self.id)
                && POOLS.remove(self.id).is_some(),
        )?;
        list.chosen.take_if(|chosen| chosen.id == self.id);
        list.draining.push(self.clone());
        drop(list);
        let mut state = self.state.lock();
        (state.destroyed, state.release_threshold) = (true, 0);
        drop(state);
        self.context.pools().untrimmed.store(true, Ordering::Relaxed);
        self.context.pools().trim(false);
        Ok(())
    }

    /// Allocates at least one byte for the work that `stream` gets from now on.
    pub(crate) fn allocate_in_order(self: &Arc<Self>, size: usize, stream: &Arc<Stream>) -> Result<u64> {
        let block_bytes = heap::block_bytes(size).ok_or(hipErrorOutOfMemory)?;
        if block_bytes >= SMALLEST_WATCHED {
            self.notice_progress(block_bytes, stream);
        }
        let mut state = self.state.lock();
        ensure(
            self.max_size == 0 || state.used.saturating_add(size as u64) <= self.max_size,
            hipErrorOutOfMemory,
        )?;
        let follows_events = state.allows(hipMemPoolReuseFollowEventDependencies);
        let is_ordered = |(other, sequence): &(Arc<Stream>, u64)| {
            other.id == stream.id || follows_events && stream.has_followed(other, *sequence)
        };
        let usable = |spare: &mut Spare| spare.after.as_ref().is_some_and(is_ordered) || spare.is_unused();
        let spares = state.spare.get_mut(&block_bytes);
        let block = match spares
            .and_then(|spares| spares.pop_back_if(usable).or_else(|| spares.pop_front_if(usable)))
        {
            Some(spare) => spare.block,
            None => {
                drop(state);
                // A block that is not asked for to its last byte comes without a gap, which the pool would have to count.
                // The checker gives exactly what is asked for.
                let asked = if rosehip_hal::checker::installed().is_some() { size } else { block_bytes - 1 };
                let block = self.context.reserve_or_reclaim(MemoryKind::Device, asked)?;
                state = self.state.lock();
                state.reserved += block.size() as u64;
                state.reserved_high = state.reserved_high.max(state.reserved);
                block
            }
        };
        state.used += size as u64;
        state.used_high = state.used_high.max(state.used);
        drop(state);
        Ok(block.publish(size, 0, Owner::Pool(self.clone())).address)
    }

    /// Asks the driver whether another stream is done with the oldest spare block of this size.
    fn notice_progress(&self, block_bytes: usize, stream: &Stream) {
        let state = self.state.lock();
        let is_elsewhere = |spare: &&Spare| spare.after.as_ref().is_some_and(|after| after.0.id != stream.id);
        let point = (state.spare.get(&block_bytes).and_then(VecDeque::front).filter(is_elsewhere))
            .filter(|spare| state.allows(hipMemPoolReuseAllowOpportunistic) && !spare.is_unused())
            .and_then(|spare| spare.watched.clone());
        drop(state);
        let _left_to_the_next_wait = point.map(|point| point.is_complete());
    }

    pub(super) fn take_back(
        self: &Arc<Self>,
        allocation: &Allocation,
        after: Option<(Arc<Stream>, u64)>,
    ) -> Result {
        let block = allocation.withdraw().ok_or(hipErrorInvalidValue)?;
        let watched =
            after.as_ref().filter(|_| block.size() >= SMALLEST_WATCHED).and_then(|after| after.0.mark().ok());
        let mut state = self.state.lock();
        state.used -= allocation.size as u64;
        if after.is_none() && state.reserved > state.release_threshold
            || rosehip_hal::checker::installed().is_some()
        {
            state.reserved -= block.size() as u64;
            drop(state);
            after.inspect(|(stream, _)| stream.hold(block));
            return Ok(());
        }
        state.spare.entry(block.size()).or_default().push_back(Spare { block, after, watched });
        let destroyed = state.destroyed;
        drop(state);
        if destroyed {
            self.context.pools().list.lock().draining.push(self.clone());
        }
        self.context.pools().untrimmed.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Releases unused blocks while at least `bytes` would stay reserved.
    pub fn trim_to(&self, bytes: u64) {
        let state = &mut *self.state.lock();
        let mut still_in_use = false;
        state.spare.retain(|&size, spares| {
            spares.retain_mut(|spare| {
                if !spare.is_unused() {
                    still_in_use = true;
                    return true;
                }
                (spare.after, spare.watched) = (None, None);
                let kept = state.reserved - (size as u64) < bytes;
                state.reserved -= if kept { 0 } else { size as u64 };
                kept
            });
            !spares.is_empty()
        });
        self.context.pools().untrimmed.fetch_or(still_in_use, Ordering::Relaxed);
    }

    pub fn attribute(&self, attribute: hipMemPoolAttr) -> Result<u64> {
        let state = self.state.lock();
        Ok(match attribute {
            hipMemPoolAttrReleaseThreshold => state.release_threshold,
            hipMemPoolAttrReservedMemCurrent => state.reserved,
            hipMemPoolAttrReservedMemHigh => state.reserved_high,
            hipMemPoolAttrUsedMemCurrent => state.used,
            hipMemPoolAttrUsedMemHigh => state.used_high,
            hipMemPoolAttr(1..=3) => state.allows(attribute).into(),
            _ => return Err(hipErrorInvalidValue),
        })
    }

    pub fn set_attribute(&self, attribute: hipMemPoolAttr, value: u64) -> Result {
        let state = &mut *self.state.lock();
        match (attribute, value) {
            (hipMemPoolAttrReleaseThreshold, _) => state.release_threshold = value,
            (hipMemPoolAttrReservedMemHigh, 0) => state.reserved_high = state.reserved,
            (hipMemPoolAttrUsedMemHigh, 0) => state.used_high = state.used,
            (hipMemPoolAttr(policy @ 1..=3), _) => state.policies_off[policy as usize - 1] = value == 0,
            _ => return Err(hipErrorInvalidValue),
        }
        self.context.pools().untrimmed.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub fn access(&self, device: &crate::Device) -> hipMemAccessFlags {
        if device.ordinal == self.context.device.ordinal {
            return hipMemAccessFlagsProtReadWrite;
        }
        self.state.lock().access.get(&device.ordinal).copied().unwrap_or(hipMemAccessFlagsProtNone)
    }

    pub fn set_access(&self, device: &crate::Device, flags: hipMemAccessFlags) -> Result {
        if device.ordinal == self.context.device.ordinal {
            return ensure(flags == hipMemAccessFlagsProtReadWrite, hipErrorInvalidDevice);
        }
        ensure(
            flags == hipMemAccessFlagsProtNone || device.can_access(self.context.device),
            hipErrorInvalidDevice,
        )?;
        self.context.lent_to_peers.store(true, Ordering::Relaxed);
        self.state.lock().access.insert(device.ordinal, flags);
        Ok(())
    }
}

impl Stream {
    /// Frees memory after the work so far, without waiting for that.
    pub(crate) fn free_in_order(self: &Arc<Self>, allocation: &Allocation) -> Result {
        match &allocation.owner {
            Owner::Pool(_) if let Some(pool) = allocation.pool() => {
                pool.take_back(allocation, self.position()?.map(|sequence| (self.clone(), sequence)))
            }
            Owner::Imported => super::ipc::close_memory(allocation.address),
            Owner::User if allocation.kind() == MemoryKind::Device => {
                self.position()?;
                self.hold(allocation.withdraw().ok_or(hipErrorInvalidValue)?);
                Ok(())
            }
            _ => Err(hipErrorInvalidValue),
        }
    }
}
