//! Where each pointer points, and what is done with each object.

use std::collections::BTreeMap;

use crate::ir::{Convert, Function, Inst, Intrinsic, Object, Op, Space, Terminator, Type, Value};

/// What is known of every value that a register ever holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Nothing sets it.
    Unset,
    /// Inside one object, perhaps at one offset.
    Object(Object, Option<i64>),
    Space(Space),
}

impl Origin {
    fn space(self) -> Option<Space> {
        match self {
            Self::Unset => None,
            Self::Object(object, _) => Some(object.space()),
            Self::Space(space) => Some(space),
        }
    }

    pub fn object(self) -> Option<Object> {
        if let Self::Object(object, _) = self { Some(object) } else { None }
    }

    /// Whether two pointers with these origins may be the same, if different arguments are not.
    pub fn may_equal(self, other: Self) -> bool {
        match (self, other) {
            (Self::Object(x, Some(at)), Self::Object(y, Some(other_at))) => (x, at) == (y, other_at),
            _ => self.object() == other.object(),
        }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unset, known) | (known, Self::Unset) => known,
            _ if self == other => self,
            (Self::Object(a, _), Self::Object(b, _)) if a == b => Self::Object(a, None),
            _ => {
                Self::Space(self.space().filter(|_| self.space() == other.space()).unwrap_or(Space::Generic))
            }
        }
    }
}

/// How a function uses an object.
#[derive(Default)]
pub struct Usage {
    /// Its address goes somewhere that is not followed, so the other fields are not the whole story.
    pub escapes: bool,
    pub written: bool,
    /// The offset, if it is fixed, and the type of each load and store.
    pub accesses: Vec<(Option<i64>, Type)>,
}

pub struct Origins(Vec<Origin>);

impl Origins {
    pub fn new(function: &Function) -> Self {
        // A pointer that comes out of memory or an integer is global, unless the kernel has put another kind there.
        let hopeful = Self::assuming(function, Space::Global);
        if hopeful.hides_local_pointers(function) {
            Self::assuming(function, Space::Generic)
        } else {
            hopeful
        }
    }

    /// With `unknown` as the space of the pointers that cannot be followed.
    fn assuming(function: &Function, unknown: Space) -> Self {
        let mut origins = Self(vec![Origin::Unset; function.types.len()]);
        function.parameters.iter().for_each(|reg| origins.0[reg.index()] = Origin::Space(Space::Generic));
        let passed = function.passed_values().filter(|&(reg, _)| function.type_of(reg).is_pointer());
        let copies: Vec<_> = passed.map(|(parameter, value)| Inst::copy(parameter, value)).collect();
        let gives_pointer = |inst: &&Inst| inst.results.iter().any(|&reg| function.type_of(reg).is_pointer());
        let mut pending: std::collections::VecDeque<_> =
            function.insts().filter(gives_pointer).chain(&copies).collect();
        let mut readers = vec![Vec::new(); function.types.len()];
        pending.iter().for_each(|&inst| inst.used_regs().for_each(|reg| readers[reg.index()].push(inst)));
        while let Some(inst) = pending.pop_front() {
            for &result in inst.results.iter().filter(|&&result| function.type_of(result).is_pointer()) {
                let joined = origins.0[result.index()].join(origins.of_result(inst, unknown));
                if std::mem::replace(&mut origins.0[result.index()], joined) != joined {
                    pending.extend(&readers[result.index()]);
                }
            }
        }
        origins
    }

    /// Whether a pointer to shared or private memory may be stored, passed on, or used as an integer.
    fn hides_local_pointers(&self, function: &Function) -> bool {
        let is_local =
            |&value: &Value| function.type_of(value).is_pointer() && self.space(value) != Space::Global;
        let readers = std::cell::LazyCell::new(|| function.readers());
        let passed = std::cell::LazyCell::new(|| {
            rustc_hash::FxHashSet::from_iter(function.passed_values().map(|each| each.1))
        });
        let only_compares = |inst: &Inst| {
            readers[inst.results[0].index()].iter().all(|reader| matches!(reader.1.op, Op::Compare(_)))
                && !passed.contains(&inst.results[0].into())
        };
        function.insts().any(|inst| match inst.op {
            Op::Store(_) => inst.args[1..].iter().any(is_local),
            Op::Convert(Convert::PointerToInt) => is_local(&inst.args[0]) && !only_compares(inst),
            Op::Call(_) => true,
            _ => false,
        })
    }

    fn of_result(&self, inst: &Inst, unknown: Space) -> Origin {
        match (inst.op, inst.args.first().map(|&arg| self.of(arg))) {
            (Op::Address(object), _) => Origin::Object(object, Some(0)),
            (Op::Undefined, _) => Origin::Unset,
            (Op::Intrinsic(Intrinsic::SharedPointer), _) => Origin::Space(Space::Shared),
            (Op::Select, _) => self.of(inst.args[1]).join(self.of(inst.args[2])),
            (Op::Offset, Some(Origin::Object(object, start))) => Origin::Object(
                object,
                start.zip(inst.args[1].constant()).and_then(|(start, more)| start.checked_add(more as i64)),
            ),
            (Op::Copy | Op::Offset, Some(origin)) | (Op::Load(_), Some(origin @ Origin::Unset)) => origin,
            // The host can only name global memory. `arguments::copy_changed_aggregates` keeps these as it sent them.
            (Op::Load(_), Some(Origin::Object(Object::Aggregate(_), _))) => Origin::Space(Space::Global),
            (Op::Load(_) | Op::Convert(Convert::IntToPointer), _) => Origin::Space(unknown),
            _ => Origin::Space(Space::Generic),
        }
    }

    pub fn of(&self, pointer: Value) -> Origin {
        match pointer {
            Value::Reg(reg) => self.0[reg.index()],
            Value::Const(..) => Origin::Space(Space::Global),
        }
    }

    pub fn space(&self, pointer: Value) -> Space {
        self.of(pointer).space().unwrap_or(Space::Global)
    }

    pub fn usages(&self, function: &Function) -> BTreeMap<Object, Usage> {
        let mut usages = BTreeMap::<Object, Usage>::new();
        for block in &function.blocks {
            for inst in &block.insts {
                for (position, &arg) in inst.args.iter().enumerate() {
                    let Origin::Object(object, offset) = self.of(arg) else { continue };
                    let usage = usages.entry(object).or_default();
                    match (inst.op, position) {
                        (Op::Load(_), _) => usage.accesses.push((offset, function.type_of(inst.results[0]))),
                        (Op::Store(_), 0) => {
                            usage.accesses.push((offset, function.type_of(inst.args[1])));
                            usage.written = true;
                        }
                        (Op::Copy | Op::Offset | Op::Select, _) => {
                            usage.escapes |= self.of(inst.results[0].into()).object() != Some(object);
                        }
                        _ => usage.escapes = true,
                    }
                }
            }
            if let Terminator::Return(values) = &block.terminator {
                let returned = values.iter().filter_map(|&value| self.of(value).object());
                returned.for_each(|object| usages.entry(object).or_default().escapes = true);
            }
        }
        for (parameter, value) in function.passed_values() {
            if let Some(object) = self.of(value).object() {
                usages.entry(object).or_default().escapes |=
                    self.of(parameter.into()).object() != Some(object);
            }
        }
        usages
    }
}
