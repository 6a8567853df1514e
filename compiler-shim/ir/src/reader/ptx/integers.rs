//! Integer arithmetic, with and without the carry flag.

use rosehip_ptx::{Instruction, Type as Ptx};

use super::Lowering;
use super::operands::{field, register_type, resize};
use crate::ir::{Builder, Compare, IntOp, Library, Op, Type, Value};

pub fn reads_carry(inst: &Instruction) -> bool {
    matches!(inst.name(), "addc" | "subc" | "madc")
}

/// The comparison "less" for a signed or unsigned integer.
pub fn less(signed: bool) -> Compare {
    if signed { Compare::SLt } else { Compare::ULt }
}

/// Clamps an integer, signed or not, to the range of a type that is no wider.
pub fn saturate(b: &Builder, value: Value, signed: bool, to: Ptx) -> Value {
    let ty = b.type_of(value);
    let highest = u64::MAX >> (64 - to.bits + u32::from(to.is_signed()));
    let lowest = Value::bits(ty, if to.is_signed() { !highest } else { 0 });
    let raised = if signed { b.max(Compare::SLt, value, lowest) } else { value };
    b.min(less(signed && to.is_signed()), raised, Value::bits(ty, highest))
}

impl Lowering<'_> {
    pub(super) fn integer(&self) -> Option<Value> {
        let (b, inst, signed) = (self.b, self.inst, self.inst.types.first()?.is_signed());
        let binary = |operation: &dyn Fn(Value, Value) -> Value| {
            let [x, y] = self.sources();
            operation(x, y)
        };
        let either = |if_signed, if_not| {
            binary(&|x, y| b.binary(Op::Int(if signed { if_signed } else { if_not }), x, y))
        };
        Some(match inst.name() {
            "add" | "addc" => binary(&|x, y| self.sum(x, y, false)),
            "sub" | "subc" => binary(&|x, y| self.sum(x, y, true)),
            "mul" | "mul24" => self.product(),
            "mad" | "madc" | "mad24" => {
                let bits = self.ty().bits << u32::from(inst.has("wide"));
                self.sum(self.product(), self.source(3, Ptx { bits, ..self.ty() }), false)
            }
            "div" => either(IntOp::SDiv, IntOp::UDiv),
            "rem" => either(IntOp::SRem, IntOp::URem),
            "min" => binary(&|x, y| b.min(less(signed), x, y)),
            "max" => binary(&|x, y| b.max(less(signed), x, y)),
            "neg" => b.neg(self.source(1, self.ty())),
            "abs" => {
                let [x] = self.sources();
                b.select(b.slt(x, 0), b.neg(x), x)
            }
            "sad" => {
                let [x, y, base] = self.sources();
                b.add(base, b.sub(b.max(less(signed), x, y), b.min(less(signed), x, y)))
            }
            "dp4a" => self.dot_product(4, 0),
            "dp2a" => self.dot_product(2, if inst.has("hi") { 2 } else { 0 }),
            _ => return None,
        })
    }

    /// As in the hardware, a subtraction adds the complement, so its carry is set when it does not borrow.
    fn sum(&self, x: Value, y: Value, subtracts: bool) -> Value {
        let (b, inst) = (self.b, self.inst);
        if inst.has("sat") {
            return b.library(if subtracts { Library::s_sub_sat } else { Library::s_add_sat }, &[x, y]);
        }
        let Some(flag) = self.reader.ptx.carry.filter(|_| inst.has("cc") || reads_carry(inst)) else {
            return if subtracts { b.sub(x, y) } else { b.add(x, y) };
        };
        let carry = if reads_carry(inst) { flag.into() } else { Value::bits(Type::Bool, subtracts.into()) };
        let partial = b.add(x, if subtracts { b.not(y) } else { y });
        let total = b.add(partial, b.cast(carry, b.type_of(x)));
        if inst.has("cc") {
            self.assign(flag, b.or(b.ult(partial, x), b.ult(total, partial)));
        }
        total
    }

    fn product(&self) -> Value {
        let (b, inst, ty, [x, y]) = (self.b, self.inst, self.ty(), self.sources());
        let signed = ty.is_signed();
        let doubled = |value| resize(b, value, signed, Type::int(2 * ty.bits));
        if inst.name().ends_with("24") {
            let [x, y] = [x, y].map(|value| doubled(field(b, value, 0, 24, signed)));
            b.cast(b.lshr(b.mul(x, y), if inst.has("hi") { 16 } else { 0 }), register_type(ty))
        } else if inst.has("wide") {
            b.mul(doubled(x), doubled(y))
        } else if inst.has("hi") {
            b.library(if signed { Library::s_mul_hi } else { Library::u_mul_hi }, &[x, y])
        } else {
            b.mul(x, y)
        }
    }

    /// Of `count` equal fields of the first source with as many bytes of the second.
    fn dot_product(&self, count: u32, first_byte: u32) -> Value {
        let (b, types, [x, y, base]) = (self.b, &self.inst.types, self.sources());
        (0..count).fold(base, |sum, index| {
            let left = field(b, x, index * 32 / count, 32 / count, types[0].is_signed());
            b.add(sum, b.mul(left, field(b, y, 8 * (first_byte + index), 8, types[1].is_signed())))
        })
    }
}
