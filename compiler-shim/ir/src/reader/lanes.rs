//! Operations across the lanes of a warp, from which PTX's and AMD's instructions are built.

use crate::ir::Type::{I32, I64};
use crate::ir::{Builder, Intrinsic, Op, Shuffle, Value, Values, WarpOp};

/// How far the operations reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// The whole wave, however many lanes it turns out to have. Masks have 64 bits.
    Wave,
    /// A warp of 32 lanes, as PTX has.
    Warp,
    /// Each half of a wave of 64, as such a warp.
    HalfWave,
}

/// The lanes that take part in an operation: those of a mask, or else the active ones.
#[derive(Clone, Copy)]
pub struct Lanes<'a> {
    pub b: &'a Builder,
    pub span: Span,
    pub mask: Option<Value>,
}

impl Lanes<'_> {
    fn in_wave(self) -> Value {
        self.b.emit(Op::Intrinsic(Intrinsic::LaneId), I32, &[])
    }

    /// This lane's number.
    pub fn own(self) -> Value {
        if self.span == Span::HalfWave { self.b.and(self.in_wave(), 31) } else { self.in_wave() }
    }

    pub fn count(self) -> Value {
        if self.span == Span::Wave {
            self.b.emit(Op::Intrinsic(Intrinsic::WaveSize), I32, &[])
        } else {
            Value::i32(32)
        }
    }

    /// The first lane of this one's half of the wave.
    fn half(self) -> Value {
        self.b.cast(self.b.and(self.in_wave(), 32), I64)
    }

    fn operation(self, op: WarpOp, args: &[Value]) -> (Op, Values) {
        let placed = |mask| {
            if self.span == Span::HalfWave { self.b.shl(self.b.cast(mask, I64), self.half()) } else { mask }
        };
        (
            Op::Warp { op, masked: self.mask.is_some() },
            args.iter().copied().chain(self.mask.map(placed)).collect(),
        )
    }

    pub fn sync(self) {
        let (op, args) = self.operation(WarpOp::Sync, &[]);
        self.b.effect(op, &args);
    }

    pub fn ballot(self, test: Value) -> Value {
        let (b, (op, args)) = (self.b, self.operation(WarpOp::Ballot, &[test]));
        match self.span {
            Span::Wave => b.emit(op, I64, &args),
            Span::Warp => b.emit(op, I32, &args),
            Span::HalfWave => b.cast(b.lshr(b.emit(op, I64, &args), self.half()), I32),
        }
    }

    pub fn members(self) -> Value {
        self.ballot(Value::TRUE)
    }

    /// Whether `mask` has the lane with this number.
    pub fn is_in(self, mask: Value, lane: Value) -> Value {
        let b = self.b;
        b.ne(b.and(b.lshr(mask, b.cast(lane, b.type_of(mask))), 1), 0)
    }

    /// Of a value of any type.
    pub fn shuffle(self, mode: Shuffle, value: Value, lane: Value) -> Value {
        let (b, ty) = (self.b, self.b.type_of(value));
        let width = Value::i32(if self.span == Span::Wave { 0 } else { 32 });
        let word = |word| {
            let (op, args) = self.operation(WarpOp::Shuffle(mode), &[b.cast(word, I32), lane, width]);
            b.emit(op, I32, &args)
        };
        if ty.size() < 8 {
            return b.cast(word(value), ty);
        }
        let bits = b.cast(value, I64);
        b.cast(b.or(b.cast(word(bits), I64), b.shl(b.cast(word(b.lshr(bits, 32)), I64), 32)), ty)
    }

    /// What the lane `source` passes.
    pub fn read(self, value: Value, source: Value) -> Value {
        self.shuffle(Shuffle::Index, value, source)
    }

    fn lowest(self, mask: Value) -> Value {
        self.b.cast(self.b.trailing_zeros(mask), I32)
    }

    /// What the lowest lane among `candidates` passes.
    pub fn first(self, candidates: Value, value: Value) -> Value {
        self.read(value, self.lowest(candidates))
    }

    /// For each lane, those that hold the same value. Each round finds one such group.
    pub fn peers(self, value: Value) -> Value {
        let (b, members) = (self.b, self.members());
        let (rest, peers) = (b.variable(members), b.variable(members));
        b.do_while(|| {
            let is_same = b.eq(self.first(rest.into(), value), value);
            let group = self.ballot(is_same);
            b.set_if(is_same, peers, group);
            b.set(rest, b.and(rest, b.not(group)));
            b.ne(rest, 0)
        });
        peers.into()
    }

    /// Each lane takes in the next one that it does not cover yet, which doubles its span each round.
    pub fn reduce(self, mut value: Value, combine: impl Fn(Value, Value) -> Value) -> Value {
        let (b, members, lane) = (self.b, self.members(), self.own());
        let ty = b.type_of(members);
        let mut next = self.lowest(b.and(members, b.shl(Value::bits(ty, !1), b.cast(lane, ty))));
        for _ in 0..ty.bits().ilog2() {
            let has_next = b.ult(next, i64::from(ty.bits()));
            let source = b.select(has_next, next, lane);
            value = b.select(has_next, combine(value, self.read(value, source)), value);
            next = self.read(next, source);
        }
        self.first(members, value)
    }
}
