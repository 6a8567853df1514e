//! Which lanes of a warp go on after a round of the scheduler, and with what results.
//!
//! 1. A lane that has yielded goes again.
//! 2. A masked operation goes once every living lane of its mask waits at one of the same kind and mask.
//! 3. If none can, the lanes at the earliest unmasked point go, unless one that polls may still come to it. They are
//!    what a GPU would run together, because points are ranked in program order and a loop's lanes meet at its end.

use crate::ir::*;
use crate::passes::warps::{Lanes, SCRATCH_HEADER, lane_id};

/// What a lane publishes.
#[derive(Clone, Copy)]
pub enum Field {
    State,
    Operand,
    /// The operation's mask, or the bits of the polls that it waits for if it has none. Then its result.
    /// At a barrier, whether that counts.
    Lanes,
}

// A state is one of these three, or has, from the lowest bit: a shuffle's source lane, the kind of operation,
// and the point's rank. Masked points rank after all the unmasked ones.
pub const RELEASED: i64 = 0;
pub const RETURNED: i64 = 1;
pub const AT_BARRIER: i64 = 2;
const KIND_SHIFT: i64 = 6;
const KIND_BITS: i64 = 7 << KIND_SHIFT;
const BALLOT: i64 = 4 << KIND_SHIFT;
const SYNC: i64 = 5 << KIND_SHIFT;
const YIELDED: i64 = 6 << KIND_SHIFT;
const RANK_SHIFT: i64 = 9;
const MASKED: i64 = 1 << 31;

/// Where the lanes keep their fields.
#[derive(Clone, Copy)]
pub enum Records {
    /// All lanes decide together, with votes and shuffles.
    Registers([Reg; 3]),
    /// The first lane decides, with loops over the others.
    Scratch,
}

/// The kinds of sync point in a region. No code is written for the others.
#[derive(Clone, Copy)]
pub struct Has {
    pub masked: bool,
    pub unmasked: bool,
    /// Shuffles or ballots.
    pub results: bool,
    pub yields: bool,
    pub plain_barriers: bool,
    pub counting_barriers: bool,
}

#[derive(Clone, Copy)]
pub enum Lane {
    Own,
    Number(Value),
}

/// The lanes, by where they waited at the end of a round.
pub struct Waiting {
    /// At a warp operation or a yield.
    pub at_points: Value,
    pub yielded: Value,
    pub at_barrier: Value,
    /// At a barrier that counts.
    pub counting: Value,
}

/// Sets of lanes are masks.
pub struct Warp<'a> {
    pub b: &'a Builder,
    pub lanes: Lanes,
    pub records: Records,
    pub has: Has,
}

impl Warp<'_> {
    fn address(&self, lane: Lane, field: Field) -> Value {
        let b = self.b;
        let thread = match lane {
            Lane::Own => b.thread_number(),
            Lane::Number(number) => b.add(b.thread_number(), number),
        };
        let record = b.offset(b.address(Object::Scratch), b.mul(b.cast(thread, Type::I64), 16));
        b.offset(record, SCRATCH_HEADER + 4 * field as i64)
    }

    pub fn read(&self, lane: Lane, field: Field) -> Value {
        let ty = if let Field::Lanes = field { self.lanes.mask_type() } else { Type::I32 };
        match self.records {
            Records::Scratch => self.b.load(ty, self.address(lane, field)),
            Records::Registers(regs) => self.value_in(lane, regs[field as usize].into()),
        }
    }

    /// What a register holds in a lane of a real warp.
    fn value_in(&self, lane: Lane, value: Value) -> Value {
        let (b, Lane::Number(number)) = (self.b, lane) else { return self.b.variable(value).into() };
        let ty = b.type_of(value);
        (0..i64::from(ty.bits())).step_by(32).fold(Value::Const(ty, 0), |whole, shift| {
            let args = [b.cast(b.lshr(value, shift), Type::I32), number, Value::i32(self.lanes.0.into())];
            let word =
                b.emit(Op::Warp { op: WarpOp::Shuffle(Shuffle::Index), masked: false }, Type::I32, &args);
            b.or(b.shl(b.cast(word, ty), shift), whole)
        })
    }

    pub fn write(&self, lane: Lane, field: Field, value: Value) {
        match self.records {
            Records::Scratch => self.b.store(self.address(lane, field), value),
            Records::Registers(regs) => self.b.set(regs[field as usize], value),
        }
    }

    /// Runs `body` for each lane, with its number.
    fn each_lane(&self, body: impl FnOnce(Lane, Value)) {
        let b = self.b;
        match self.records {
            Records::Scratch => b.repeat(self.lanes.count_from(b, b.thread_number()), |number| {
                body(Lane::Number(number), number)
            }),
            Records::Registers(_) => body(Lane::Own, lane_id(b)),
        }
    }

    /// The lanes for which each of several tests holds.
    pub fn lanes_where<const N: usize>(&self, tests: impl FnOnce(Lane) -> [Value; N]) -> [Value; N] {
        let (b, ty) = (self.b, self.lanes.mask_type());
        let found = [(); N].map(|()| b.variable(Value::Const(ty, 0)));
        self.each_lane(|lane, number| {
            for (found, holds) in found.into_iter().zip(tests(lane)).filter(|test| test.1 != Value::FALSE) {
                b.set(
                    found,
                    match self.records {
                        Records::Scratch => b.or(found, b.select(holds, self.lanes.only(b, number), 0)),
                        Records::Registers(_) => {
                            b.emit(Op::Warp { op: WarpOp::Ballot, masked: false }, ty, &[holds])
                        }
                    },
                );
            }
        });
        found.map(Value::from)
    }

    fn first_of(&self, lanes: Value) -> Lane {
        Lane::Number(self.b.cast(self.b.trailing_zeros(lanes), Type::I32))
    }

    /// Folds the lanes into `start` with an operation that may take them in any order, and more than once.
    fn reduce(&self, start: Value, combine: impl Fn(Value, Lane) -> Value) -> Value {
        let (b, total) = (self.b, self.b.variable(start));
        match self.records {
            Records::Scratch => self.each_lane(|lane, _| b.set(total, combine(total.into(), lane))),
            Records::Registers(_) => b.do_while(|| {
                let own = combine(total.into(), Lane::Own);
                let [adding] = self.lanes_where(|_| [b.ne(own, total)]);
                // If no lane adds anything, each has the total.
                let leader = self.first_of(b.select(b.ne(adding, 0), adding, 1));
                b.set(total, self.value_in(leader, own));
                b.ne(adding, 0)
            }),
        }
        total.into()
    }

    /// Says that the thread waits at `inst`, the sync point with this rank.
    pub fn publish(&self, inst: &Inst, rank: i64, poll_bits: u32) {
        let (b, point) = (self.b, rank << RANK_SHIFT);
        let operand = if inst.results.is_empty() { Value::i32(0) } else { b.cast(inst.args[0], Type::I32) };
        let constant = |bits: u32| Value::Const(self.lanes.mask_type(), bits.into());
        let state = match inst.op {
            Op::Warp { op: WarpOp::Shuffle(mode), .. } => {
                b.or(self.lanes.source(b, mode, &inst.args), point | (mode as i64) << KIND_SHIFT)
            }
            Op::Warp { op: WarpOp::Ballot, .. } => Value::i32(point | BALLOT),
            Op::Warp { op: WarpOp::Sync, .. } => Value::i32(point | SYNC),
            Op::Yield => Value::i32(point | YIELDED),
            _ => Value::i32(AT_BARRIER),
        };
        let (state, lanes) = match inst.op {
            Op::Warp { masked: true, .. } => (b.or(state, MASKED), inst.args[inst.args.len() - 1]),
            op if op.is_barrier() => (state, constant((op == Op::BarrierCount).into())),
            _ => (state, constant(poll_bits)),
        };
        self.write(Lane::Own, Field::Operand, operand);
        self.write(Lane::Own, Field::Lanes, lanes);
        self.write(Lane::Own, Field::State, state);
    }

    fn kind(&self, lane: Lane) -> Value {
        self.b.and(self.read(lane, Field::State), KIND_BITS)
    }

    pub fn has_yielded(&self, lane: Lane) -> Value {
        if self.has.yields { self.b.eq(self.kind(lane), YIELDED) } else { Value::FALSE }
    }

    pub fn votes_at_barrier(&self, lane: Lane) -> Value {
        let b = self.b;
        b.and(b.eq(self.read(lane, Field::State), AT_BARRIER), b.ne(self.read(lane, Field::Operand), 0))
    }

    fn is_at_point(&self, state: Value) -> Value {
        self.b.ult(Value::i32(AT_BARRIER), state)
    }

    /// Releases the lanes that may go.
    pub fn decide(&self) -> Waiting {
        let (b, has) = (self.b, self.has);
        let [at_points, yielded, at_barrier, counting, masked] = self.lanes_where(|lane| {
            let state = self.read(lane, Field::State);
            let only_if = |has: bool, holds| if has { holds } else { Value::FALSE };
            let at_barrier = only_if(has.plain_barriers || has.counting_barriers, b.eq(state, AT_BARRIER));
            let counts =
                only_if(has.counting_barriers, b.and(at_barrier, b.ne(self.read(lane, Field::Lanes), 0)));
            [
                self.is_at_point(state),
                self.has_yielded(lane),
                at_barrier,
                counts,
                only_if(has.masked, b.slt(state, 0)),
            ]
        });
        if has.masked || has.unmasked {
            b.when(b.ne(at_points, yielded), || {
                let any = if has.masked {
                    self.release_masked(masked, b.or(at_points, at_barrier))
                } else {
                    Value::FALSE
                };
                b.when(b.not(any), || self.release_earliest());
            });
        }
        Waiting { at_points, yielded, at_barrier, counting }
    }

    fn release_earliest(&self) {
        let (b, none) = (self.b, Value::Const(self.lanes.mask_type(), 0));
        let add_poll =
            |polls, lane| b.or(polls, b.select(self.has_yielded(lane), self.read(lane, Field::Lanes), 0));
        let polls = if self.has.yields { self.reduce(none, add_poll) } else { none };
        let earliest = self.reduce(Value::i32(-1), |earliest, lane| {
            let state = self.read(lane, Field::State);
            // A masked operation goes without all its lanes only if nothing else can happen.
            let awaited = b.select(b.slt(state, 0), self.lanes.all(), self.read(lane, Field::Lanes));
            let may_go = b.and(self.is_at_point(state), b.eq(b.and(awaited, polls), 0));
            b.select(may_go, b.min(Compare::ULt, b.lshr(state, RANK_SHIFT), earliest), earliest)
        });
        b.when(b.ne(earliest, -1), || {
            let [group] =
                self.lanes_where(|lane| [b.eq(b.lshr(self.read(lane, Field::State), RANK_SHIFT), earliest)]);
            self.release(group);
        });
    }

    /// Releases each masked operation that has all its lanes, and returns whether there was one.
    fn release_masked(&self, masked: Value, living: Value) -> Value {
        let b = self.b;
        let (any, pending) = (b.variable(Value::FALSE), b.variable(masked));
        b.when(b.ne(pending, 0), || {
            b.do_while(|| {
                let leader = self.first_of(pending.into());
                let (its_mask, its_kind) = (self.read(leader, Field::Lanes), self.kind(leader));
                let [alike] = self.lanes_where(|lane| {
                    [b.and(b.eq(self.read(lane, Field::Lanes), its_mask), b.eq(self.kind(lane), its_kind))]
                });
                let group = b.and(alike, pending);
                b.when(b.eq(b.and(b.and(its_mask, living), b.not(group)), 0), || {
                    self.release(group);
                    b.set(any, Value::TRUE);
                });
                b.set(pending, b.xor(pending, group));
                b.ne(pending, 0)
            });
        });
        any.into()
    }

    /// Gives the lanes of `group` their results. A lane outside it reads as 0.
    fn release(&self, group: Value) {
        let b = self.b;
        let in_group = |number| b.ne(b.and(group, self.lanes.only(b, number)), 0);
        let votes =
            self.has.results.then(|| self.lanes_where(|lane| [b.ne(self.read(lane, Field::Operand), 0)]));
        self.each_lane(|lane, number| {
            let replace = |field, value| {
                self.write(lane, field, b.select(in_group(number), value, self.read(lane, field)))
            };
            if let Some([votes]) = votes {
                let source = b.and(self.read(lane, Field::State), self.lanes.last());
                let shuffled = b.select(in_group(source), self.read(Lane::Number(source), Field::Operand), 0);
                let is_ballot = b.eq(self.kind(lane), BALLOT);
                replace(
                    Field::Lanes,
                    b.select(is_ballot, b.and(group, votes), b.cast(shuffled, b.type_of(group))),
                );
            }
            replace(Field::State, Value::i32(RELEASED));
        });
    }
}
