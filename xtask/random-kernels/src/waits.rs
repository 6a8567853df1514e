//! The statements in which threads wait for one another through memory: locks and flags.

use rosehip_ir::ir::*;

use crate::generator::{Generator, Place, VOLATILE};
use crate::memory::{FLAG_ROWS, Shared, flag, shared, work};

// The arrays of global memory that have a fixed use.
const LOCKS_ROW: i64 = 0;
const TOTALS_ROW: i64 = 1;
pub const STEPS_ROW: i64 = 2;

/// The index of a sum in [`Shared::Words`], which the locks come before and the flags after.
pub const SHARED_TOTAL: i64 = 24;

pub const KINDS_OF_LOCK: i64 = 6;

struct Lock {
    kind: i64,
    word: Value,
    scope: Scope,
}

impl Generator<'_> {
    /// Each kind has its own words, and so has each of the two uses.
    fn lock(&self, for_warps: bool, is_shared: bool) -> Lock {
        let kind = if is_shared { self.shared_lock } else { self.below(KINDS_OF_LOCK) };
        let index = Value::i32(2 * (kind + KINDS_OF_LOCK * i64::from(for_warps)));
        match is_shared {
            true => Lock { kind, word: shared(self.b, Shared::Words, index), scope: Scope::Block },
            false => Lock { kind, word: work(self.b, LOCKS_ROW, index), scope: Scope::Device },
        }
    }

    /// Makes one attempt, and returns whether it failed.
    fn attempt(&self, &Lock { kind, word, scope }: &Lock, ticket: Value) -> Value {
        let (b, [zero, one]) = (self.b, [0, 1].map(Value::i32));
        let atomic = |op, operands: &[Value]| b.atomic(op, scope, word, operands);
        match kind {
            0 => b.ne(atomic(AtomicOp::CompareExchange, &[zero, b.add(self.thread, 1)]), 0),
            1 => b.ne(b.and(atomic(AtomicOp::Or, &[one]), 1), 0),
            2 => b.ne(atomic(AtomicOp::Exchange, &[one]), 0),
            3 => {
                let is_taken = b.variable(b.ne(b.load_with(Type::I32, word, VOLATILE), 0));
                b.when(b.not(is_taken), || {
                    b.set(is_taken, b.ne(atomic(AtomicOp::CompareExchange, &[zero, one]), 0))
                });
                is_taken.into()
            }
            4 => b.ne(atomic(AtomicOp::Add, &[zero]), ticket),
            _ => b.ne(b.load_with(Type::I32, word, VOLATILE), ticket),
        }
    }

    fn ticket(&self, lock: &Lock) -> Value {
        let (b, one) = (self.b, Value::i32(1));
        if lock.kind < 4 { one } else { b.atomic(AtomicOp::Add, lock.scope, b.offset(lock.word, 4), &[one]) }
    }

    fn acquire(&self, lock: &Lock) {
        let ticket = self.ticket(lock);
        self.b.do_while(|| self.attempt(lock, ticket));
        self.b.effect(Op::Fence(lock.scope), &[]);
    }

    fn release(&self, &Lock { kind, word, scope }: &Lock) {
        let (op, operand) = if kind < 4 { (AtomicOp::Exchange, 0) } else { (AtomicOp::Add, 1) };
        self.b.effect(Op::Fence(scope), &[]);
        self.b.atomic(op, scope, word, &[Value::i32(operand)]);
    }

    fn add_to(&self, word: Value, value: Value) {
        let b = self.b;
        b.store_with(word, b.add(b.load_with(Type::I32, word, VOLATILE), value), VOLATILE);
    }

    /// The word that a lock guards, or a warp's words.
    fn guarded(&self, lock: &Lock, for_warps: bool) -> Value {
        let b = self.b;
        let first = Value::i32(if for_warps { 64 + 32 * lock.kind } else { lock.kind });
        work(b, TOTALS_ROW, if for_warps { b.add(first, b.and(self.lane(), 31)) } else { first })
    }

    /// Every few threads add to a sum under a lock.
    pub fn lane_lock(&self, place: &Place) {
        let (b, is_shared) = (self.b, self.below(2) == 0);
        let lock = self.lock(false, is_shared);
        let total = if is_shared {
            shared(b, Shared::Words, Value::i32(SHARED_TOTAL))
        } else {
            self.guarded(&lock, false)
        };
        let value = self.any_value(place);
        b.when(b.eq(self.remainder(self.thread, 5 + self.below(8)), 1), || {
            if self.below(4) != 0 {
                self.acquire(&lock);
                self.add_to(total, value);
                return self.release(&lock);
            }
            // The form that also works where a warp has one program counter.
            let ticket = self.ticket(&lock);
            b.do_while(|| {
                let failed = Value::from(b.variable(self.attempt(&lock, ticket)));
                b.when(b.not(failed), || {
                    b.effect(Op::Fence(lock.scope), &[]);
                    self.add_to(total, value);
                    self.release(&lock);
                });
                failed
            });
        });
    }

    /// The first lane takes a lock, under which its whole warp works.
    pub fn warp_lock(&self, place: &Place) {
        let (b, lock) = (self.b, self.lock(true, false));
        let (value, is_first) = (self.any_value(place), b.eq(self.lane(), 0));
        b.when(is_first, || self.acquire(&lock));
        self.warp(place, WarpOp::Sync, &[]);
        b.when(b.ult(self.lane(), 32), || self.add_to(self.guarded(&lock, true), value));
        b.effect(Op::Fence(lock.scope), &[]);
        self.warp(place, WarpOp::Sync, &[]);
        b.when(is_first, || self.release(&lock));
    }

    fn wait_for(&self, flag: Value) -> Value {
        let (b, is_atomic) = (self.b, self.below(2) == 0);
        let seen = b.new_reg(Type::I32);
        b.do_while(|| {
            let read = || b.atomic(AtomicOp::Add, Scope::Device, flag, &[Value::i32(0)]);
            b.set(seen, if is_atomic { read() } else { b.load_with(Type::I32, flag, VOLATILE) });
            b.eq(seen, 0)
        });
        b.variable(seen).into()
    }

    pub fn flags(&self, place: &Place) {
        let (b, row) = (self.b, self.rows.replace(self.rows.get() + 1));
        let signal = |flag, value| b.store_with(flag, b.or(value, 1), VOLATILE);
        match self.below(3) {
            _ if row >= FLAG_ROWS => {}
            // As the rows of a solver, each thread waits for an earlier one, perhaps of an earlier block.
            0 => {
                b.when(b.ne(self.in_grid, 0), || {
                    self.mix(self.wait_for(flag(b, row, self.remainder(self.any_value(place), self.in_grid))))
                });
                signal(flag(b, row, self.in_grid), self.any_value(place));
            }
            // One thread waits for any other, which sets the flag only further down, or has a third pass it on.
            1 => {
                let mut awaited = shared(b, Shared::Words, Value::i32(SHARED_TOTAL + 1 + row));
                let waiter = self.below(self.threads);
                b.when(b.eq(self.thread, waiter), || self.mix(self.wait_for(awaited)));
                let setter = (waiter + 1 + self.below(self.threads - 1)) % self.threads;
                let relay = (waiter + setter + self.lanes) % self.threads;
                if relay % 2 == 0 && relay != waiter && relay != setter {
                    let request = flag(b, row, b.sub(self.in_grid, self.thread));
                    b.when(b.eq(self.thread, relay), || signal(awaited, self.wait_for(request)));
                    awaited = request;
                }
                b.when(b.eq(self.thread, setter), || signal(awaited, self.any_value(place)));
            }
            // The first lane of each warp waits for the next warp, and tells the other lanes.
            _ => {
                let seen = b.variable(Value::i32(0));
                let (is_first, has_next) =
                    (b.eq(self.lane(), 0), b.ult(b.add(self.thread, self.lanes), self.threads));
                b.when(b.and(is_first, has_next), || {
                    b.set(seen, self.wait_for(flag(b, row, b.add(self.in_grid, self.lanes))))
                });
                self.mix(self.warp(
                    place,
                    WarpOp::Shuffle(Shuffle::Index),
                    &[seen.into(), Value::i32(0), Value::i32(self.lanes)],
                ));
                b.when(is_first, || signal(flag(b, row, self.in_grid), self.any_value(place)));
            }
        }
    }
}
