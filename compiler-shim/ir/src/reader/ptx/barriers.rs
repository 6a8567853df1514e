//! The barriers of a block: the whole block's, the named ones for some of its warps, and those in memory.
//!
//! The last two are a word of shared memory that threads poll. Its highest bit is the phase, which changes when all
//! have arrived, and the other bits count arrivals.

use rosehip_ptx::{Instruction, Type as Ptx};

use super::super::function::one;
use super::super::{Id, Reached};
use super::Lowering;
use crate::ir::{Allocation, AtomicOp, Builder, Function, Object, Op, Scope, Type, Value, Values};

const PHASE: i64 = 1 << 31;
/// PTX has 16. Cooperative groups use the rest, for tiles of several warps.
const NAMED_BARRIERS: i64 = 64;
/// Stands for their memory among the variables, since no SPIR-V result has this id.
const NAMED_BARRIERS_ID: Id = Id::MAX;

/// Whether it is a barrier with a count of threads.
pub fn is_named(inst: &Instruction) -> bool {
    matches!(inst.name(), "bar" | "barrier") && inst.operands.len() == 2
}

pub fn reserve_named_barriers(reached: &mut Reached) {
    reached.shared(NAMED_BARRIERS_ID, Allocation { size: 4 * NAMED_BARRIERS as u64, align: 4 });
}

fn named_barrier(b: &Builder, reached: &Reached, number: Value) -> Value {
    b.element(b.address(Object::Shared(reached.shared_numbers[&NAMED_BARRIERS_ID])), Type::I32, number)
}

/// Makes a kernel that has named barriers start by clearing them.
pub fn clear_named_barriers(kernel: &mut Function, reached: &Reached) {
    if reached.shared_numbers.contains_key(&NAMED_BARRIERS_ID) {
        let body = kernel.open_entry();
        kernel.build(|b| {
            b.when(b.eq(b.thread_number(), 0), || {
                (0..NAMED_BARRIERS)
                    .for_each(|at| b.store(named_barrier(b, reached, Value::i32(at)), Value::i32(0)));
            });
            b.effect(Op::Barrier, &[]);
            b.jump(body);
        });
    }
}

fn add(b: &Builder, word: Value, amount: Value) -> Value {
    b.atomic(AtomicOp::Add, Scope::Block, word, &[amount])
}

fn load(b: &Builder, word: Value) -> Value {
    b.emit(Op::Atomic(AtomicOp::Load, Scope::Block), Type::I32, &[word])
}

fn fence(b: &Builder) {
    b.effect(Op::Fence(Scope::Block), &[]);
}

/// Whether the barrier has left the phase that it had in `state`.
fn has_passed(b: &Builder, word: Value, state: Value) -> Value {
    b.slt(b.xor(load(b, word), state), 0)
}

impl Lowering<'_> {
    pub(super) fn barrier(&self) -> Option<Values> {
        let (b, inst) = (self.b, self.inst);
        match inst.name() {
            "bar" if inst.has("warp") => return None,
            "bar" | "barrier" if inst.has("red") => {
                let (test, is_all) = (self.source(2, Ptx::PRED), inst.has("and"));
                let count = b.emit(Op::BarrierCount, Type::I32, &[if is_all { b.not(test) } else { test }]);
                return Some(one(inst
                    .choose([("and", b.eq(count, 0)), ("or", b.ne(count, 0))])
                    .unwrap_or(count)));
            }
            _ if is_named(inst) => self.meet(),
            "bar" | "barrier" => b.effect(Op::Barrier, &[]),
            "mbarrier" => return Some(self.memory_barrier()),
            // Without `noinc` it expects one more arrival and makes it, which changes nothing.
            "cp" if inst.has("noinc") => _ = self.arrive(self.pointer(0), Value::i32(1)),
            _ => return None,
        }
        Some(Values::new())
    }

    /// A named barrier counts upwards. It counts whole warps, so the block's last thread also arrives for the lanes that
    /// its warp lacks.
    fn meet(&self) {
        let (b, expected) = (self.b, self.source(1, Ptx::U32));
        let word = named_barrier(b, self.reader.reached, b.and(self.source(0, Ptx::U32), NAMED_BARRIERS - 1));
        let threads = b.thread_count();
        let weight =
            b.add(b.select(b.eq(b.add(b.thread_number(), 1), threads), b.and(b.neg(threads), 31), 0), 1);
        fence(b);
        let state = add(b, word, weight);
        b.when(b.eq(b.add(b.and(state, !PHASE), weight), expected), || {
            fence(b);
            add(b, word, b.sub(Value::i32(PHASE), expected));
        });
        if self.inst.has("sync") {
            b.do_while(|| b.not(has_passed(b, word, state)));
            fence(b);
        }
    }

    /// An `mbarrier` counts downwards, from the number in the word after it.
    fn memory_barrier(&self) -> Values {
        let (b, inst) = (self.b, self.inst);
        if inst.has("init") {
            let (word, expected) = (self.pointer(0), self.source(1, Ptx::U32));
            b.store(word, expected);
            b.store(b.offset(word, 4), expected);
        }
        if inst.has("init") || inst.has("inval") {
            return Values::new();
        }
        one(if inst.has("pending_count") {
            b.and(self.source(1, Ptx::U32), !PHASE)
        } else if inst.has("test_wait") {
            let state = self.source(2, Ptx::U32);
            let passed =
                has_passed(b, self.pointer(1), if inst.has("parity") { b.shl(state, 31) } else { state });
            fence(b);
            passed
        } else {
            let (word, count) = (self.pointer(1), self.optional(2, Ptx::U32).unwrap_or(Value::i32(1)));
            if inst.has("arrive_drop") {
                add(b, b.offset(word, 4), b.neg(count));
            }
            self.arrive(word, count)
        })
    }

    /// Returns the state before.
    fn arrive(&self, word: Value, count: Value) -> Value {
        let b = self.b;
        fence(b);
        let state = add(b, word, b.neg(count));
        b.when(b.eq(b.and(state, !PHASE), count), || {
            fence(b);
            add(b, word, b.add(load(b, b.offset(word, 4)), PHASE));
        });
        state
    }
}
