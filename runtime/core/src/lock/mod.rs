//! `parking_lot`'s locks, each with a [`rank`]. A debug build panics when one is taken out of order, whether or not
//! that would deadlock this time. A release build checks nothing.

pub mod rank;

use rank::{NAMES, Rank};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

thread_local! {
    /// How many locks of each rank this thread holds.
    static HELD: [Cell<u32>; NAMES.len()] = const { [const { Cell::new(0) }; NAMES.len()] };
}

/// Counts one lock as held until it is dropped.
struct Held(#[cfg(debug_assertions)] usize);

impl Held {
    /// For a lock that the thread is about to wait for.
    #[inline]
    #[track_caller]
    fn in_order<R: Rank>() -> Self {
        if cfg!(debug_assertions)
            && let Some(held) = HELD.with(|held| held.iter().rposition(|count| count.get() > 0))
        {
            let is_in_order = held < R::PLACE || held == R::PLACE && R::NESTS;
            assert!(is_in_order, "the lock {} is taken while {} is held", NAMES[R::PLACE], NAMES[held]);
        }
        Self::new(R::PLACE)
    }

    #[inline]
    fn new(place: usize) -> Self {
        if cfg!(debug_assertions) {
            HELD.with(|held| held[place].update(|count| count + 1));
        }
        Self(
            #[cfg(debug_assertions)]
            place,
        )
    }
}

#[cfg(debug_assertions)]
impl Drop for Held {
    fn drop(&mut self) {
        HELD.with(|held| held[self.0].update(|count| count - 1));
    }
}

pub struct Guard<G> {
    inner: G,
    _held: Held,
}

pub type MutexGuard<'a, T> = Guard<parking_lot::MutexGuard<'a, T>>;
pub type ReadGuard<'a, T> = Guard<parking_lot::RwLockReadGuard<'a, T>>;

impl<G: Deref> Deref for Guard<G> {
    type Target = G::Target;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl<G: DerefMut> DerefMut for Guard<G> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}

pub struct Mutex<R, T>(parking_lot::Mutex<T>, PhantomData<R>);

impl<R: Rank, T> Mutex<R, T> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        Guard { _held: Held::in_order::<R>(), inner: self.0.lock() }
    }

    /// It never waits, so it may go against the order.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock().map(|inner| Guard { inner, _held: Held::new(R::PLACE) })
    }

    /// It gives up after `limit`, so it too may go against the order.
    pub fn try_lock_for(&self, limit: Duration) -> Option<MutexGuard<'_, T>> {
        self.0.try_lock_for(limit).map(|inner| Guard { inner, _held: Held::new(R::PLACE) })
    }
}

impl<R: Rank, T: Default> Default for Mutex<R, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub struct RwLock<R, T>(parking_lot::RwLock<T>, PhantomData<R>);

impl<R: Rank, T> RwLock<R, T> {
    pub const fn new(value: T) -> Self {
        Self(parking_lot::RwLock::new(value), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn read(&self) -> ReadGuard<'_, T> {
        Guard {
            _held: Held::in_order::<R>(),
            inner: if R::NESTS { self.0.read_recursive() } else { self.0.read() },
        }
    }

    #[track_caller]
    pub fn write(&self) -> Guard<parking_lot::RwLockWriteGuard<'_, T>> {
        Guard { _held: Held::in_order::<R>(), inner: self.0.write() }
    }
}

impl<R: Rank, T: Default> Default for RwLock<R, T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

#[derive(Default)]
pub struct Condvar(parking_lot::Condvar);

impl Condvar {
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<T>, condition: impl FnMut(&mut T) -> bool) {
        self.0.wait_while(&mut guard.inner, condition);
    }

    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<T>,
        condition: impl FnMut(&mut T) -> bool,
        limit: Duration,
    ) {
        self.0.wait_while_for(&mut guard.inner, condition, limit);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    fn locks_may_be_taken_in_order_and_released_in_any() {
        let (graphs, heap) = (<[Mutex<rank::Graph, ()>; 2]>::default(), Mutex::<rank::Heap, ()>::default());
        let (parent, child, inner) = (graphs[0].lock(), graphs[1].lock(), heap.lock());
        drop(parent);
        assert!(graphs[0].try_lock().is_some());
        drop((inner, child));
        assert!(HELD.with(|held| held.iter().all(|count| count.get() == 0)));
    }

    #[test]
    #[should_panic = "the lock Pool is taken while Heap is held"]
    fn the_wrong_order_is_caught() {
        let (heap, pool) = (Mutex::<rank::Heap, ()>::default(), RwLock::<rank::Pool, ()>::default());
        let _both = (heap.lock(), pool.read());
    }

    #[test]
    #[should_panic = "the lock Leaf is taken while Leaf is held"]
    fn two_of_one_rank_are_caught() {
        let locks = <[Mutex<rank::Leaf, ()>; 2]>::default();
        let _both = (locks[0].lock(), locks[1].lock());
    }
}
