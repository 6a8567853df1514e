//! Where each register's value is: in LLVM's registers, in the workspace, or nowhere because it is computed again.
//!
//! A *stretch* is code that one warp runs through with no other in between. A value that a later stretch needs is
//! stored where it is defined, which is only found out, and written, when that use comes.

use std::cell::{Cell, RefCell};

use super::Writer;
use super::shapes::Pattern;
use super::text::{BOOL, Element, Gap, I64, Operand, Ty};
use super::tree::{self, Node, Tree};
use crate::ir::{Allocation, Geometry, Inst, Intrinsic, Library, Object, Op, Passing, Reg, Value};

/// The most instructions that are run again to spare a store and a load.
const CHEAP: u32 = 5;

/// A varying value is one vector. Any other is a scalar for each run: the value in its first lane.
pub type Parts = Vec<Operand>;

/// Room for one value of each warp.
#[derive(Clone, Copy)]
pub struct Slot {
    offset: u64,
    ty: Ty,
}

#[derive(Clone, Default)]
enum Home {
    #[default]
    Nowhere,
    /// It is set before the warps run.
    Invariant(Operand),
    /// With the warp's number, and the place after the definition.
    Stretch { number: u32, parts: Parts, warp: Operand, after: Gap },
}

pub struct Values {
    homes: RefCell<Vec<Home>>,
    slots: RefCell<Vec<Vec<Slot>>>,
    /// How many instructions compute each register from nothing, if they are few.
    costs: RefCell<Vec<Option<u32>>>,
    is_read: Vec<bool>,
    stretch: Cell<u32>,
}

impl Values {
    pub fn new(tree: &Tree) -> Self {
        let count = tree.types.len();
        let mut is_read = vec![false; count];
        tree::walk(&tree.nodes, &mut |node| {
            node.inputs().iter().filter_map(|value| value.reg()).for_each(|reg| is_read[reg.index()] = true)
        });
        Self {
            homes: vec![Home::Nowhere; count].into(),
            slots: vec![Vec::new(); count].into(),
            costs: vec![None; count].into(),
            is_read,
            stretch: 0.into(),
        }
    }

    pub fn is_read(&self, reg: Reg) -> bool {
        self.is_read[reg.index()]
    }

    pub fn begin_stretch(&self) {
        self.stretch.set(self.stretch.get() + 1);
    }
}

/// Whether it may run where the program does not run it, and at little cost.
pub fn is_speculable(op: Op) -> bool {
    op.is_pure() && !matches!(op, Op::Library(Library::sin | Library::cos | Library::tan))
}

impl Writer<'_> {
    pub fn pattern(&self, value: impl Into<Value>) -> Option<Pattern> {
        let value = value.into();
        self.shapes.of(value, self.tree.type_of(value))
    }

    pub fn ty(&self, value: impl Into<Value>) -> Ty {
        self.tree.type_of(value).into()
    }

    /// The first lane of each of so many runs.
    pub fn run_starts(&self, runs: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.lanes).step_by(self.lanes / runs)
    }

    pub fn define(&self, reg: Reg, parts: Parts) {
        let (number, warp, after) = (self.values.stretch.get(), self.warp.get(), self.t.gap());
        self.values.homes.borrow_mut()[reg.index()] = Home::Stretch { number, parts, warp, after };
    }

    pub fn define_for_good(&self, reg: Reg, value: Operand) {
        self.values.homes.borrow_mut()[reg.index()] = Home::Invariant(value);
        self.values.costs.borrow_mut()[reg.index()] = Some(0);
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        value.reg().is_none_or(|reg| matches!(self.values.homes.borrow()[reg.index()], Home::Invariant(_)))
    }

    /// Computes what is the same for all the warps that run together, and notes what is cheap to compute again.
    pub fn hoist_invariants(&self) {
        tree::walk(&self.tree.nodes, &mut |node| {
            let Node::Inst(inst) = node else { return };
            let is_argument = matches!(inst.op, Op::Load(_)) && self.is_in_arguments(inst.args[0]);
            if is_argument {
                for (&reg, index) in inst.results.iter().zip(0..) {
                    let address =
                        self.t.element(self.scalar(inst.args[0]), index as i64, self.ty(reg).size());
                    self.define_for_good(reg, self.t.load_constant(self.ty(reg), address));
                }
            } else if let (true, Some(reg)) = (is_speculable(inst.op), inst.result()) {
                let pattern = self.pattern(reg);
                let is_per_warp = match inst.op {
                    Op::Geometry(Geometry::BlockIdx, 0) => self.plan.blocks_together > 1,
                    Op::Geometry(Geometry::ThreadIdx, _) | Op::Intrinsic(Intrinsic::LaneId) => true,
                    op => matches!(op, Op::Address(Object::Private(_))),
                };
                let cost = |value: &Value| {
                    value.reg().map_or(Some(0), |reg| self.values.costs.borrow()[reg.index()])
                };
                match pattern {
                    Some(pattern) if pattern.is_constant() && pattern.is_uniform() => {
                        self.define_for_good(reg, self.scalar(reg.into()))
                    }
                    Some(pattern) if pattern.is_constant() => {
                        self.values.costs.borrow_mut()[reg.index()] = Some(0)
                    }
                    _ if !is_per_warp && inst.args.iter().all(|&arg| self.is_invariant(arg)) => {
                        self.define_for_good(reg, self.evaluate(inst)[0]);
                    }
                    _ => {
                        let own = if pattern.is_some() { 1 } else { CHEAP - 2 };
                        let total = inst.args.iter().map(cost).sum::<Option<u32>>().map(|total| total + own);
                        self.values.costs.borrow_mut()[reg.index()] = total.filter(|&total| total <= CHEAP);
                    }
                }
            }
        });
    }

    /// Whether a pointer is to a fixed place in a by-value parameter.
    fn is_in_arguments(&self, pointer: Value) -> bool {
        match self.tree.definition(pointer) {
            Some(inst) => {
                inst.op == Op::Offset
                    && inst.args[1].constant().is_some()
                    && self.is_in_arguments(inst.args[0])
            }
            None => (self.kernel.function.parameters.iter().zip(&self.kernel.passing))
                .any(|(&reg, passing)| pointer == reg.into() && matches!(passing, Passing::Struct { .. })),
        }
    }

    /// The result of a pure instruction.
    pub fn evaluate(&self, inst: &Inst) -> Parts {
        let (reg, t) = (inst.results[0], &self.t);
        match self.pattern(reg) {
            Some(pattern) => (self.run_starts(pattern.runs))
                .map(|lane| {
                    let args: Vec<_> = inst.args.iter().map(|&arg| self.lane(arg, lane)).collect();
                    self.compute(inst.op, self.ty(reg), &args, Ty::int(32).constant(lane as u64))
                })
                .collect(),
            None => {
                let stays_scalar =
                    |index, arg| inst.op == Op::Select && index == 0 && self.shapes.is_uniform(arg);
                let operand = |(index, &arg)| {
                    if stays_scalar(index, arg) { self.scalar(arg) } else { self.vector(arg) }
                };
                let args: Vec<_> = inst.args.iter().enumerate().map(operand).collect();
                let lanes =
                    if args.is_empty() { t.constants(Ty::int(32), 0..self.lanes as u64) } else { args[0] };
                vec![self.compute(inst.op, self.ty(reg).times(self.lanes), &args, lanes)]
            }
        }
    }

    fn part(&self, reg: Reg, index: usize) -> Operand {
        let home = self.values.homes.borrow()[reg.index()].clone();
        match home {
            Home::Invariant(value) => return value,
            Home::Stretch { number, ref parts, .. } if number == self.values.stretch.get() => {
                return parts[index];
            }
            _ => {}
        }
        self.t.once(format!("{reg:?}.{index}"), |_| {
            let is_cheap = self.values.costs.borrow()[reg.index()].is_some();
            if let Some(inst) = self.tree.definition(reg).filter(|_| is_cheap) {
                return self.evaluate(inst)[index];
            }
            let is_stored = !self.values.slots.borrow()[reg.index()].is_empty();
            let slots = self.slots(reg);
            if let (false, Home::Stretch { parts, warp, after, .. }) = (is_stored, home) {
                self.t.fill(after, || {
                    slots.iter().zip(parts).for_each(|(&slot, part)| self.store_for(warp, slot, part))
                });
            }
            self.load_slot(slots[index])
        })
    }

    /// The value in one lane. It must have a pattern.
    pub fn lane(&self, value: Value, lane: usize) -> Operand {
        match (value, self.pattern(value)) {
            (Value::Reg(reg), Some(pattern)) if !pattern.is_constant() => {
                self.t.add(self.part(reg, lane / (self.lanes / pattern.runs)), pattern.step(lane, self.lanes))
            }
            (_, Some(pattern)) => self.ty(value).constant(pattern.offset(lane)),
            (_, None) => self.t.extract(self.vector(value), lane as i64),
        }
    }

    pub fn scalar(&self, uniform: Value) -> Operand {
        self.lane(uniform, 0)
    }

    pub fn vector(&self, value: Value) -> Operand {
        let (t, ty) = (&self.t, self.ty(value));
        match (value, self.pattern(value)) {
            (Value::Reg(reg), None) => self.part(reg, 0),
            (Value::Reg(reg), Some(pattern)) if !pattern.is_constant() => {
                let bases: Vec<_> = (0..pattern.runs).map(|run| self.part(reg, run)).collect();
                t.add(
                    self.spread(&bases),
                    t.constants(ty, (0..self.lanes).map(|lane| pattern.step(lane, self.lanes) as u64)),
                )
            }
            (_, pattern) => t.constants(
                ty,
                (0..self.lanes).map(|lane| pattern.as_ref().map_or(0, |pattern| pattern.offset(lane))),
            ),
        }
    }

    /// A vector that has each of these scalars in the lanes of its run.
    pub fn spread(&self, scalars: &[Operand]) -> Operand {
        let runs: Vec<_> =
            scalars.iter().map(|&scalar| self.t.splat(scalar, self.lanes / scalars.len())).collect();
        self.t.concatenate(&runs)
    }

    /// A value in the shape of `reg`, which it is about to be given to.
    pub fn parts_for(&self, reg: Reg, value: Value) -> Parts {
        match self.pattern(reg) {
            Some(pattern) => self.run_starts(pattern.runs).map(|lane| self.lane(value, lane)).collect(),
            None => vec![self.vector(value)],
        }
    }

    pub fn new_slot(&self, ty: Ty) -> Slot {
        let size = ty.size() * u64::from(self.warps * self.plan.blocks_together);
        Slot { offset: self.reserve(Allocation { size, align: 8 }), ty }
    }

    /// Where the register's parts are kept between stretches.
    pub fn slots(&self, reg: Reg) -> Vec<Slot> {
        let slots = &mut self.values.slots.borrow_mut()[reg.index()];
        if slots.is_empty() {
            *slots = match self.pattern(reg) {
                Some(pattern) => (0..pattern.runs).map(|_| self.new_slot(self.ty(reg))).collect(),
                None => vec![self.new_slot(self.ty(reg).times(self.lanes))],
            };
        }
        slots.clone()
    }

    fn slot_address(&self, warp: Operand, slot: Slot) -> Operand {
        let t = &self.t;
        t.element(
            t.element(self.workspace, slot.offset as i64, 1),
            t.resize(warp, I64, false),
            slot.ty.size(),
        )
    }

    fn store_for(&self, warp: Operand, slot: Slot, value: Operand) {
        let is_mask = value.ty.element == Element::Int(1) && value.ty.count.is_some();
        self.t.store(if is_mask { self.t.mask_bits(value) } else { value }, self.slot_address(warp, slot));
    }

    pub fn store_slot(&self, slot: Slot, value: Operand) {
        self.store_for(self.warp.get(), slot, value);
    }

    pub fn load_slot(&self, slot: Slot) -> Operand {
        let (t, address) = (&self.t, self.slot_address(self.warp.get(), slot));
        match slot.ty == BOOL.times(self.lanes) {
            true => t.cast("bitcast", t.load(Ty::int(self.lanes as u32), address), slot.ty),
            false => t.load(slot.ty, address),
        }
    }
}
