//! Comparisons and selections.

use rosehip_ptx::Type as Ptx;

use super::Lowering;
use super::floats::Format;
use super::integers::less;
use super::operands::{pack, register_type, unpack};
use crate::ir::{Compare, IntOp, Op, Type, Value, Values};

impl Lowering<'_> {
    pub(super) fn comparison(&self) -> Option<Values> {
        let (b, inst) = (self.b, self.inst);
        let choose = |condition| b.select(condition, self.source(1, self.ty()), self.source(2, self.ty()));
        let result = match inst.name() {
            "setp" => {
                let mut tests = self.compare_sources(self.ty());
                // A second result is for the upper half, or else for the opposite comparison.
                tests.push(b.not(tests[0]));
                return Some(tests.into_iter().map(|test| self.combine(test)).collect());
            }
            "set" => {
                let (tests, ty) = (self.compare_sources(inst.types[1]), self.ty());
                let truth = if ty.is_float() { Format::of(ty).one } else { -1 };
                let truth = Value::bits(Type::int(ty.width() / tests.len() as u32), truth as u64);
                let parts: Values =
                    tests.into_iter().map(|test| b.select(self.combine(test), truth, 0)).collect();
                b.cast(pack(b, &parts, Type::int(ty.width())), register_type(ty))
            }
            "selp" => choose(self.source(3, Ptx::PRED)),
            "slct" if inst.types[1].is_float() => {
                choose(b.compare(Compare::FloatLe, Value::Const(Type::F32, 0), self.flushed(3, Ptx::F32)))
            }
            "slct" => choose(b.not(b.slt(self.source(3, Ptx::U32), 0))),
            _ => return None,
        };
        Some([result].into_iter().collect())
    }

    /// One result for each element.
    fn compare_sources(&self, ty: Ptx) -> Values {
        let [x, y] = [1, 2].map(|index| unpack(self.b, self.flushed(index, ty), 1 + usize::from(ty.is_pair)));
        let compare = |(x, y)| match ty.is_float() {
            true => self.compare_floats(self.widen(x, ty), self.widen(y, ty)),
            false => self.compare_integers(x, y, ty.is_signed()),
        };
        x.into_iter().zip(y).map(compare).collect()
    }

    /// As the opcode says.
    pub(super) fn compare_integers(&self, x: Value, y: Value, signed: bool) -> Value {
        let b = self.b;
        let test = |word| match word {
            "eq" => Some(b.eq(x, y)),
            "ne" => Some(b.ne(x, y)),
            "lt" => Some(b.compare(less(signed), x, y)),
            "gt" => Some(b.compare(less(signed), y, x)),
            "le" => Some(b.not(b.compare(less(signed), y, x))),
            "ge" => Some(b.not(b.compare(less(signed), x, y))),
            "lo" => Some(b.ult(x, y)),
            "ls" => Some(b.ule(x, y)),
            "hi" => Some(b.ult(y, x)),
            "hs" => Some(b.ule(y, x)),
            _ => None,
        };
        self.inst.modifiers().find_map(test).unwrap_or(Value::FALSE)
    }

    fn compare_floats(&self, x: Value, y: Value) -> Value {
        let b = self.b;
        let at_most = |x, y: Value| b.compare(Compare::FloatLe, x, y);
        let differ = || b.or(b.flt(x, y), b.flt(y, x));
        // A comparison that ends in `u` also holds for a NaN, so it is the opposite of one that does not.
        let test = |word| match word {
            "eq" => Some(b.feq(x, y)),
            "ne" => Some(differ()),
            "lt" => Some(b.flt(x, y)),
            "le" => Some(at_most(x, y)),
            "gt" => Some(b.flt(y, x)),
            "ge" => Some(at_most(y, x)),
            "equ" => Some(b.not(differ())),
            "neu" => Some(b.fne(x, y)),
            "ltu" => Some(b.not(at_most(y, x))),
            "leu" => Some(b.not(b.flt(y, x))),
            "gtu" => Some(b.not(at_most(x, y))),
            "geu" => Some(b.not(b.flt(x, y))),
            "num" => Some(b.and(b.feq(x, x), b.feq(y, y))),
            "nan" => Some(b.or(b.fne(x, x), b.fne(y, y))),
            _ => None,
        };
        self.inst.modifiers().find_map(test).unwrap_or(Value::FALSE)
    }

    /// Combines a test with the predicate that follows the sources, if there is one.
    fn combine(&self, test: Value) -> Value {
        match self.inst.choose([("and", IntOp::And), ("or", IntOp::Or), ("xor", IntOp::Xor)]) {
            Some(op) => self.b.binary(Op::Int(op), test, self.source(3, Ptx::PRED)),
            None => test,
        }
    }
}
