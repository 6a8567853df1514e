//! Writes a random kernel: its expressions, control flow, barriers and warp operations.

use std::cell::{Cell, RefCell};

use rosehip_ir::ir::*;
use rosehip_ir::{Parameter, ParameterKind, Signature, Specialization};

use crate::Case;
use crate::memory::{self, BLOCKS, Shared, shared};

const MOST_DEPTH: u32 = 3;
const SHAPES: [[u32; 3]; 7] =
    [[64, 1, 1], [45, 1, 1], [96, 1, 1], [128, 1, 1], [8, 12, 1], [5, 7, 2], [32, 3, 1]];
pub const VOLATILE: Access = Access::volatile(4);

/// Among which threads a value is the same, or a place is reached together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniform {
    Block,
    Warp,
    Nowhere,
}

/// What is known where a statement stands.
#[derive(Clone)]
pub struct Place {
    pub depth: u32,
    pub together: Uniform,
    /// The lanes that come here, in a kernel that names them.
    pub lanes: Value,
    counters: Vec<(Reg, Uniform)>,
    /// Where `break` and `continue` may lead.
    jumps: Vec<BlockId>,
}

pub struct Generator<'a> {
    pub b: &'a Builder,
    random: RefCell<fastrand::Rng>,
    pub lanes: i64,
    pub threads: i64,
    /// The thread's number in its block, and in the launch.
    pub thread: Value,
    pub in_grid: Value,
    pub variables: [Reg; 4],
    private: Value,
    /// Warp operations name their lanes, as in CUDA.
    pub names_lanes: bool,
    /// Threads may return early.
    pub returns: bool,
    /// The kind of the one lock in shared memory.
    pub shared_lock: i64,
    /// How many arrays of flags have been given out.
    pub rows: Cell<i64>,
    /// The kinds of statement that it may have, so that most kernels have only a few.
    kinds: Vec<u32>,
}

pub fn generate(seed: u64) -> Case {
    let (mut random, b) = (fastrand::Rng::with_seed(seed), &Builder::start());
    let (block, number, lanes) =
        (SHAPES[random.usize(..SHAPES.len())], random.u32(..), [32, 32, 64][random.usize(..3)]);
    let assumed = match random.u8(..4) {
        0 => Specialization {
            block: Some(block),
            integers: vec![(memory::NUMBER, number.into())],
            ..Default::default()
        },
        1 => Specialization { block: Some(block), ..Default::default() },
        _ => Specialization::default(),
    };
    let threads = i64::from(block.iter().product::<u32>());
    let thread = if block[1] == 1 { b.geometry(Geometry::ThreadIdx)[0] } else { b.thread_number() };
    let g = Generator {
        b,
        lanes: lanes.into(),
        threads,
        thread,
        in_grid: b.add(b.mul(b.geometry(Geometry::BlockIdx)[0], threads), thread),
        variables: [thread, b.mul(thread, thread), b.mul(thread, 0x9e37_79b1), Value::i32(7)]
            .map(|value| b.variable(value)),
        private: b.private(Allocation { size: 16, align: 4 }),
        names_lanes: random.u8(..3) == 0,
        returns: random.bool(),
        shared_lock: random.i64(0..crate::waits::KINDS_OF_LOCK),
        rows: Cell::new(0),
        kinds: (0..15)
            .filter(|&kind| random.u8(..if kind < 11 { 2 } else { 4 }) == 0)
            .chain([0, 1, 2])
            .collect(),
        random: RefCell::new(random),
    };
    (0..4).for_each(|index| b.store(b.offset(g.private, 4 * index), b.add(thread, index)));
    for array in [Shared::Exchange, Shared::Steps, Shared::Parting, Shared::Words] {
        b.store(shared(b, array, thread), Value::i32(0));
    }
    b.effect(Op::Barrier, &[]);
    let all = Value::bits(Type::int(lanes), u64::MAX);
    g.sequence(
        &Place { depth: 0, together: Uniform::Block, lanes: all, counters: Vec::new(), jumps: Vec::new() },
        6,
    );
    if !g.returns {
        b.effect(Op::Barrier, &[]);
        g.mix(b.load(Type::I32, shared(b, Shared::Words, Value::i32(crate::waits::SHARED_TOTAL))));
    }
    g.finish();

    let pointers = (0..memory::NUMBER).map(|index| Parameter {
        offset: 8 * index,
        size: 8,
        kind: ParameterKind::Pointer,
    });
    let last = Parameter { offset: 8 * memory::NUMBER, size: 4, kind: ParameterKind::Scalar };
    let program = Program {
        functions: vec![b.edit(std::mem::take)],
        shared: memory::SHARED.into(),
        signature: Signature {
            parameters: pointers.chain([last]).collect(),
            size: last.offset + last.size,
            launch_bound: None,
        },
        lanes,
        ..Program::default()
    };
    Case { seed, program, grid: [BLOCKS as u32, 1, 1], block, number, assumed }
}

impl Generator<'_> {
    pub fn below(&self, bound: i64) -> i64 {
        self.random.borrow_mut().i64(0..bound)
    }

    pub fn lane(&self) -> Value {
        self.b.and(self.thread, self.lanes - 1)
    }

    fn leaf(&self, place: &Place, uniform: Uniform) -> Value {
        let (b, counters) =
            (self.b, Vec::from_iter(place.counters.iter().filter(|counter| counter.1 <= uniform)));
        match self.below([4, 6, 12][uniform as usize]) {
            0 if !counters.is_empty() => {
                b.variable(counters[self.below(counters.len() as i64) as usize].0).into()
            }
            0 | 1 => Value::i32(self.below(1 << 32) >> self.below(32)),
            2 => b.geometry(Geometry::BlockIdx)[0],
            3 => b.emit(Op::Argument(memory::NUMBER), Type::I32, &[]),
            4 | 5 => b.lshr(self.thread, i64::from(self.lanes.ilog2())),
            6 => self.thread,
            7 => b.load(Type::I32, b.element(self.private, Type::I32, b.and(self.variable(), 3))),
            _ => b.variable(self.variable()).into(),
        }
    }

    pub fn expression(&self, place: &Place, uniform: Uniform) -> Value {
        let (b, x, y) = (self.b, self.leaf(place, uniform), self.leaf(place, uniform));
        match self.below(7) {
            0 => b.add(x, y),
            1 => b.mul(x, b.or(y, 1)),
            2 => b.xor(x, y),
            3 => b.sub(x, y),
            4 => b.lshr(x, b.and(y, 7)),
            5 => b.binary(Op::Int(IntOp::UDiv), x, b.add(b.and(y, 3), 1)),
            _ => x,
        }
    }

    pub fn any_value(&self, place: &Place) -> Value {
        self.expression(place, Uniform::Nowhere)
    }

    pub fn remainder(&self, value: Value, divisor: impl Operand) -> Value {
        self.b.binary(Op::Int(IntOp::URem), value, divisor)
    }

    fn condition(&self, place: &Place, uniform: Uniform) -> Value {
        match (uniform, self.below(4)) {
            (Uniform::Warp, 0) => self.b.ult(self.thread, self.lanes),
            (Uniform::Nowhere, 0) => self.b.ult(self.thread, 1 + self.below(self.threads)),
            _ => self.b.eq(self.remainder(self.expression(place, uniform), 2 + self.below(2)), 0),
        }
    }

    fn variable(&self) -> Reg {
        self.variables[self.below(4) as usize]
    }

    /// Makes the result depend on `value`.
    pub fn mix(&self, value: Value) {
        let variable = self.variable();
        self.b.set(variable, self.b.add(self.b.mul(variable, 3), value));
    }

    fn finish(&self) {
        let b = self.b;
        let own = b.load(Type::I32, b.element(self.private, Type::I32, b.and(self.thread, 3)));
        let sum = self.variables.iter().fold(own, |sum, &variable| b.add(b.mul(sum, 5), variable));
        b.store(memory::result(b, self.in_grid), sum);
        b.store(shared(b, Shared::Parting, self.thread), sum);
        b.leave(Terminator::Exit);
    }

    /// A warp operation in the kernel's own style.
    pub fn warp(&self, place: &Place, op: WarpOp, args: &[Value]) -> Value {
        let args = [args, &[place.lanes][..usize::from(self.names_lanes)]].concat();
        let (b, whole) = (self.b, Op::Warp { op, masked: self.names_lanes });
        match op {
            WarpOp::Shuffle(_) => b.emit(whole, Type::I32, &args),
            WarpOp::Ballot => b.emit(whole, b.type_of(place.lanes), &args),
            WarpOp::Sync => {
                // Without masks, lockstep is all that keeps the lanes in order.
                if self.names_lanes {
                    b.effect(whole, &args);
                }
                Value::i32(0)
            }
        }
    }

    fn sequence(&self, place: &Place, count: i64) {
        (0..count).for_each(|_| self.statement(place));
    }

    fn statement(&self, place: &Place) {
        let b = self.b;
        match self.kinds[self.below(self.kinds.len() as i64) as usize] {
            0 if place.depth < MOST_DEPTH => self.branch(place),
            1 if place.depth < MOST_DEPTH => self.repeat(place),
            3 if place.depth < MOST_DEPTH && !self.names_lanes => self.switch(place),
            4 | 5 => self.leave(place),
            6 if place.together == Uniform::Block => self.exchange(place),
            7 => {
                let ballot = b.cast(
                    self.warp(place, WarpOp::Ballot, &[self.condition(place, Uniform::Nowhere)]),
                    Type::I64,
                );
                self.mix(b.cast(b.xor(ballot, b.lshr(ballot, 31)), Type::I32));
            }
            8 => self.shuffle(place),
            9 | 10 => self.lockstep(place),
            11 => self.lane_lock(place),
            12 if place.together <= Uniform::Warp && !self.returns => self.warp_lock(place),
            13 if place.depth == 0 && !self.returns => self.flags(place),
            14 if place.together <= Uniform::Warp && self.names_lanes => self.meet_across_branches(place),
            _ if self.below(4) == 0 => b.store(
                b.element(self.private, Type::I32, b.and(self.any_value(place), 3)),
                self.any_value(place),
            ),
            _ => self.mix(self.any_value(place)),
        }
    }

    fn uniformity(&self) -> Uniform {
        [Uniform::Block, Uniform::Warp, Uniform::Nowhere][self.below(3) as usize]
    }

    fn inside(&self, place: &Place, uniform: Uniform) -> Place {
        Place { depth: place.depth + 1, together: place.together.max(uniform), ..place.clone() }
    }

    fn branch(&self, place: &Place) {
        let (b, uniform) = (self.b, self.uniformity());
        let [yes, no, after] = [(); 3].map(|()| b.new_block());
        let (condition, inner) = (self.condition(place, uniform), self.inside(place, uniform));
        let mut masks = [place.lanes; 2];
        if self.names_lanes && uniform == Uniform::Nowhere {
            let taken = self.warp(place, WarpOp::Ballot, &[condition]);
            masks = [taken, b.and(place.lanes, b.not(taken))];
        } else if self.below(3) == 0 {
            // As for `a || b`, two edges lead to one side.
            let second = b.new_block();
            b.terminate(Terminator::Branch(self.condition(place, uniform), [yes, second]));
            b.move_to(second);
        }
        b.terminate(Terminator::Branch(condition, [yes, no]));
        for (side, lanes, least) in [(yes, masks[0], 1), (no, masks[1], 0)] {
            b.move_to(side);
            self.sequence(&Place { lanes, ..inner.clone() }, least + self.below(3));
            b.jump(after);
        }
        b.move_to(after);
    }

    /// Each case falls through to the next.
    fn switch(&self, place: &Place) {
        let (b, uniform) = (self.b, self.uniformity());
        let targets = [(); 3].map(|()| b.new_block());
        let value = b.and(self.expression(place, uniform), 3);
        b.terminate(Terminator::Switch {
            value,
            cases: vec![(0, targets[0]), (1, targets[1]), (3, targets[1])],
            default: targets[2],
        });
        for pair in targets.windows(2) {
            b.move_to(pair[0]);
            self.statement(&self.inside(place, uniform));
            b.jump(pair[1]);
        }
        b.move_to(targets[2]);
    }

    fn repeat(&self, place: &Place) {
        let (b, uniform) = (self.b, self.uniformity());
        let [header, body, latch, after] = [(); 4].map(|()| b.new_block());
        let (count, counter) = (b.and(self.expression(place, uniform), 3), b.variable(Value::i32(0)));
        let (lanes, mut inner) = (b.variable(place.lanes), self.inside(place, uniform));
        inner.counters.push((counter, inner.together));
        if inner.together == Uniform::Nowhere && !self.names_lanes {
            inner.jumps.extend([latch, after]);
        }
        b.jump(header);
        b.move_to(header);
        let goes_on = b.ult(counter, count);
        if self.names_lanes && uniform == Uniform::Nowhere {
            inner.lanes = lanes.into();
            b.set(lanes, self.warp(&inner, WarpOp::Ballot, &[goes_on]));
        }
        b.terminate(Terminator::Branch(goes_on, [body, after]));
        b.move_to(body);
        self.sequence(&inner, 1 + self.below(3));
        b.jump(latch);
        b.move_to(latch);
        b.set(counter, b.add(counter, 1));
        b.jump(header);
        b.move_to(after);
    }

    fn leave(&self, place: &Place) {
        let (b, choice) = (self.b, self.below(place.jumps.len() as i64 + 1) as usize);
        match place.jumps.get(choice) {
            Some(&target) => {
                b.when(self.condition(place, Uniform::Nowhere), || _ = b.leave(Terminator::jump(target)))
            }
            None if self.returns => {
                b.when(b.eq(self.remainder(self.any_value(place), 11), 0), || self.finish())
            }
            None => {}
        }
    }

    /// Values pass between barriers, which the block's warps may come to in two different places.
    fn exchange(&self, place: &Place) {
        let b = self.b;
        if self.below(4) == 0 {
            return self.mix(b.emit(Op::BarrierCount, Type::I32, &[self.condition(place, Uniform::Nowhere)]));
        }
        if !self.returns && self.below(3) == 0 {
            return self.tree_sum(place);
        }
        let pass = || {
            b.store(shared(b, Shared::Exchange, self.thread), self.any_value(place));
            b.effect(Op::Barrier, &[]);
            let array = if self.returns && self.below(2) == 0 { Shared::Parting } else { Shared::Exchange };
            self.mix(
                b.load(Type::I32, shared(b, array, self.remainder(self.any_value(place), self.threads))),
            );
        };
        if self.below(8) == 0 {
            self.either(self.condition(place, Uniform::Warp), pass)
        } else {
            pass()
        }
        b.effect(Op::Barrier, &[]);
    }

    fn tree_sum(&self, place: &Place) {
        let (b, own) = (self.b, shared(self.b, Shared::Exchange, self.thread));
        b.store(own, self.any_value(place));
        b.effect(Op::Barrier, &[]);
        let half = b.variable(b.lshr(b.thread_count(), 1));
        b.do_while(|| {
            b.when(b.ult(self.thread, half), || {
                let other = b.load(Type::I32, shared(b, Shared::Exchange, b.add(self.thread, half)));
                b.store(own, b.add(b.load(Type::I32, own), other));
            });
            b.effect(Op::Barrier, &[]);
            b.set(half, b.lshr(half, 1));
            b.ne(half, 0)
        });
        self.mix(b.load(Type::I32, shared(b, Shared::Exchange, Value::i32(0))));
        b.effect(Op::Barrier, &[]);
    }

    /// Each side of a branch gets its own copy of `side`.
    fn either(&self, condition: Value, side: impl Fn()) {
        let (b, [yes, no, after]) = (self.b, [(); 3].map(|()| self.b.new_block()));
        b.terminate(Terminator::Branch(condition, [yes, no]));
        for start in [yes, no] {
            b.move_to(start);
            side();
            b.jump(after);
        }
        b.move_to(after);
    }

    /// What comes from a lane that does not take part has no defined value.
    fn if_from(&self, lanes: Value, source: Value, value: Value) -> Value {
        let b = self.b;
        b.select(b.cast(b.and(b.lshr(lanes, b.cast(source, b.type_of(lanes))), 1), Type::Bool), value, 0)
    }

    fn shuffle(&self, place: &Place) {
        let b = self.b;
        let mode = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor][self.below(4) as usize];
        let (operand, width) = (
            b.and(self.expression(place, self.uniformity()), self.lanes - 1),
            Value::i32(self.lanes >> self.below(4)),
        );
        let shuffled = |value| self.warp(place, WarpOp::Shuffle(mode), &[value, operand, width]);
        let (value, active) =
            (shuffled(self.any_value(place)), self.warp(place, WarpOp::Ballot, &[Value::TRUE]));
        let (lane, last) = (self.lane(), b.sub(width, 1));
        let (first, inside) = (b.and(lane, b.not(last)), b.and(lane, last));
        let source = match mode {
            Shuffle::Index => b.add(first, b.and(operand, last)),
            Shuffle::Up => b.select(b.ult(inside, operand), lane, b.sub(lane, operand)),
            Shuffle::Down => b.select(b.ult(b.add(inside, operand), width), b.add(lane, operand), lane),
            Shuffle::Xor => {
                b.select(b.ult(b.xor(lane, operand), b.add(first, width)), b.xor(lane, operand), lane)
            }
        };
        self.mix(self.if_from(active, source, value));
    }

    /// Lanes pass values through shared or `volatile` global memory.
    fn lockstep(&self, place: &Place) {
        let (b, kind) = (self.b, self.below(4));
        let access = if kind < 2 { Access::aligned(4) } else { VOLATILE };
        let slot = |thread| match kind {
            3 => memory::work(b, crate::waits::STEPS_ROW, b.add(b.sub(self.in_grid, self.thread), thread)),
            _ => shared(b, Shared::Steps, thread),
        };
        // Nothing orders the stores of lanes that are elsewhere, or on their way out.
        let active = (place.together == Uniform::Nowhere || self.returns)
            .then(|| self.warp(place, WarpOp::Ballot, &[Value::TRUE]));
        let (source, is_lower) = match self.below(3) {
            0 => (b.xor(self.lane(), 1 << self.below(4)), Value::TRUE),
            1 => (b.sub(self.lane(), 1), b.ne(self.lane(), 0)),
            _ => (b.and(self.any_value(place), self.lanes - 1), Value::TRUE),
        };
        let other = b.add(b.sub(self.thread, self.lane()), source);
        b.store_with(slot(self.thread), self.any_value(place), access);
        self.warp(place, WarpOp::Sync, &[]);
        b.when(b.and(is_lower, b.ult(other, self.threads)), || {
            let value = b.load_with(Type::I32, slot(other), access);
            let value = active.map_or(value, |active| self.if_from(active, source, value));
            self.mix(value);
            if !self.names_lanes && self.below(2) == 0 {
                b.store_with(slot(self.thread), b.add(value, 1), access);
            }
        });
        self.warp(place, WarpOp::Sync, &[]);
    }

    fn meet_across_branches(&self, place: &Place) {
        let b = self.b;
        self.either(self.condition(place, Uniform::Nowhere), || {
            let ballot = self.warp(place, WarpOp::Ballot, &[self.condition(place, Uniform::Nowhere)]);
            self.mix(b.cast(ballot, Type::I32));
        });
    }
}
