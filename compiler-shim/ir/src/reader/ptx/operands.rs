//! Reads and writes an instruction's operands, and the moves that do no more.

use rosehip_ptx::{Atom, Kind, Special, Term, Type as Ptx};

use super::Lowering;
use crate::Hidden;
use crate::ir::{Builder, Convert, Geometry, Intrinsic, Object, Op, Operand, Reg, Type, Value, Values};

/// Floats of 16 bits, and pairs of them, are held as their bits.
pub fn register_type(ty: Ptx) -> Type {
    match (ty.kind, ty.bits) {
        (Kind::Predicate, _) => Type::Bool,
        (Kind::Float, 32) => Type::F32,
        (Kind::Float, 64) => Type::F64,
        _ => Type::int(ty.width()),
    }
}

/// The bits of `parts` side by side in an integer, with the first lowest.
pub fn pack(b: &Builder, parts: &[Value], ty: Type) -> Value {
    let mut start = 0;
    let placed = parts.iter().map(|&part| {
        let placed = if start == 0 { b.cast(part, ty) } else { b.shl(b.cast(part, ty), start) };
        start += i64::from(b.type_of(part).bits());
        placed
    });
    placed.reduce(|all, part| b.or(all, part)).unwrap_or(Value::Const(ty, 0))
}

/// A value's bits in `count` equal integers, with the lowest first.
pub fn unpack(b: &Builder, whole: Value, count: usize) -> Values {
    if count == 1 {
        return [whole].into_iter().collect();
    }
    let bits = b.type_of(whole).bits();
    let (whole, each) = (b.cast(whole, Type::int(bits)), bits / count as u32);
    (0..count as u32).map(|index| b.cast(b.lshr(whole, i64::from(index * each)), Type::int(each))).collect()
}

/// Widens or truncates an integer.
pub fn resize(b: &Builder, value: Value, signed: bool, ty: Type) -> Value {
    if signed { b.convert(Convert::SignExtend, value, ty) } else { b.cast(value, ty) }
}

/// The `width` bits of an integer from bit `start`, extended to its own width.
pub fn field(b: &Builder, value: Value, start: u32, width: u32, signed: bool) -> Value {
    let bits = b.type_of(value).bits();
    let (top, spare) = (b.shl(value, i64::from(bits - start - width)), i64::from(bits - width));
    if signed { b.ashr(top, spare) } else { b.lshr(top, spare) }
}

impl Lowering<'_> {
    /// The opcode's first type.
    pub(super) fn ty(&self) -> Ptx {
        self.inst.types[0]
    }

    pub(super) fn source(&self, index: usize, ty: Ptx) -> Value {
        self.read(&self.inst.operands[index].terms[0], ty)
    }

    /// The first sources after the result, all of the opcode's first type.
    pub(super) fn sources<const N: usize>(&self) -> [Value; N] {
        std::array::from_fn(|index| self.source(1 + index, self.ty()))
    }

    pub(super) fn optional(&self, index: usize, ty: Ptx) -> Option<Value> {
        (index < self.inst.operands.len()).then(|| self.source(index, ty))
    }

    pub(super) fn vector(&self, index: usize, ty: Ptx) -> Values {
        self.inst.operands[index].terms.iter().map(|term| self.read(term, ty)).collect()
    }

    /// An operand that the parser has checked to be an integer constant.
    pub(super) fn immediate(&self, index: usize) -> i64 {
        if let Atom::Int(value) = self.inst.operands[index].terms[0].atom { value } else { 0 }
    }

    pub(super) fn read(&self, term: &Term, ty: Ptx) -> Value {
        let (b, wanted) = (self.b, register_type(ty));
        let value = match term.atom {
            Atom::Int(number) if wanted == Type::Bool => Value::bits(wanted, (number != 0).into()),
            Atom::Int(number) => number.of_type(wanted),
            Atom::Float(number) => number.of_type(if ty.width() == 64 { Type::F64 } else { Type::F32 }),
            Atom::FloatBits(bits) if wanted == Type::F64 => f64::from(f32::from_bits(bits)).of_type(wanted),
            Atom::FloatBits(bits) => Value::bits(Type::I32, bits.into()),
            _ => self.held(term),
        };
        let value = b.cast(value, wanted);
        if term.is_inverted { b.cast(b.not(b.cast(value, Type::Bool)), wanted) } else { value }
    }

    /// What an operand holds now, in its own type.
    pub(super) fn held(&self, term: &Term) -> Value {
        match term.atom {
            Atom::Bound(number) if self.bound[number].constant().is_some() => self.bound[number],
            Atom::Special(special) => self.special(special),
            Atom::Int(number) => Value::i64(number),
            _ => self.register(term).map_or(Value::i64(0), |register| self.b.variable(register).into()),
        }
    }

    fn register(&self, term: &Term) -> Option<Reg> {
        match &term.atom {
            &Atom::Bound(number) => self.bound[number].reg(),
            Atom::Named(name) => {
                let found = self.reader.ptx.named.get(name).and_then(|registers| registers.last().copied());
                if found.is_none() {
                    self.undeclared.replace(Some(name.clone()));
                }
                found
            }
            _ => None,
        }
    }

    /// Gives the results to the written operands, in order. A wider register gets a signed result extended.
    pub(super) fn write(&self, results: &[Value]) {
        let (b, signed) = (self.b, self.inst.types.first().is_some_and(|ty| ty.is_signed()));
        let written = self.inst.operands.iter().filter(|operand| operand.is_written);
        for (term, &value) in written.flat_map(|operand| &operand.terms).zip(results) {
            let Some(register) = self.register(term) else { continue };
            let (from, to) = (b.type_of(value), b.type_of(register));
            let is_extended =
                signed && matches!(from, Type::I8 | Type::I16 | Type::I32) && from.size() < to.size();
            let value = if is_extended { resize(b, value, true, Type::int(to.bits())) } else { value };
            self.assign(register, b.cast(value, to));
        }
    }

    pub(super) fn assign(&self, register: Reg, value: Value) {
        match self.guard {
            Some(guard) => self.b.set_if(guard, register, value),
            None => self.b.set(register, value),
        }
    }

    fn special(&self, special: Special) -> Value {
        let b = self.b;
        match special {
            Special::Thread(axis) => b.geometry(Geometry::ThreadIdx)[axis],
            Special::BlockSize(axis) => b.geometry(Geometry::BlockDim)[axis],
            Special::Block(axis) => b.geometry(Geometry::BlockIdx)[axis],
            Special::GridSize(axis) => b.geometry(Geometry::GridDim)[axis],
            Special::DynamicSharedBytes => b.address(Object::Hidden(Hidden::DynamicSharedBytes)),
            Special::Lane => self.lane(),
            Special::Warp => b.lshr(b.thread_number(), 5),
            Special::LaneMask { below, own, above } => {
                // Of the lanes from this one upwards, those that differ from the lanes below.
                let differing = i64::from(own != below) | (-2 * i64::from(above != below));
                b.xor(b.shl(Value::i32(differing), self.lane()), -i64::from(below))
            }
            Special::Time { cycles, shift } => {
                let clock = if cycles { Intrinsic::Clock } else { Intrinsic::WallClock };
                b.lshr(b.emit(Op::Intrinsic(clock), Type::I64, &[]), i64::from(shift))
            }
        }
    }

    pub(super) fn movement(&self) -> Option<Values> {
        let (b, operands) = (self.b, &self.inst.operands);
        (self.inst.name() == "mov").then(|| match operands[1].terms.len() as u32 {
            1 => unpack(b, self.source(1, self.ty()), operands[0].terms.len()),
            count => {
                let parts = self.vector(1, Ptx::new(Kind::Bits, self.ty().bits / count));
                [pack(b, &parts, register_type(self.ty()))].into_iter().collect()
            }
        })
    }
}
