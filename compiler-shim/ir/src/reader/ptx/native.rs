//! Keeps the instructions whose expansions are long, in a program that is read for a writer which has them.

use rosehip_ptx::Type as Ptx;

use super::Lowering;
use crate::ir::{Inst, Intrinsic, NATIVE_PTX, Op, Type, Value, Values};

impl Lowering<'_> {
    /// The operation for an opcode, if it stays.
    fn native_op(&self, opcode: &str) -> Option<Op> {
        let form = NATIVE_PTX
            .iter()
            .position(|&known| known == opcode)
            .filter(|_| self.reader.reached.keeps(opcode))?;
        Some(Op::Intrinsic(Intrinsic::Ptx(form as u8)))
    }

    fn emit_native(&self, op: Op, types: &[Type], args: &[Value]) -> Values {
        let results: Vec<_> = types.iter().map(|&ty| self.b.new_reg(ty)).collect();
        self.b.push(Inst::new(op, &results, args));
        results.into_iter().map(Value::from).collect()
    }

    /// An operation of the lanes of `mask`. The model of a warp gathers them at the sync point before it.
    fn emit_for_lanes(&self, op: Op, mask: Value, types: &[Type], args: &[Value]) -> Values {
        self.lanes(Some(mask)).sync();
        self.emit_native(op, types, args)
    }

    pub(super) fn native_arithmetic(&self) -> Option<Values> {
        let op = self.native_op(&self.inst.opcode).filter(|op| op.is_pure())?;
        let args =
            Values::from_iter((1..self.inst.operands.len()).map(|index| self.source(index, self.ty())));
        Some(self.emit_native(op, &[self.b.type_of(args[0])], &args))
    }

    pub(super) fn native(&self) -> Option<Values> {
        let (b, inst, all) = (self.b, self.inst, Value::i32(-1));
        if inst.name() == "cp" {
            return self.native_copy().map(|()| Values::new());
        }
        let is_space = |word: &&str| word.starts_with("shared");
        let op =
            self.native_op(&Vec::from_iter(inst.opcode.split('.').filter(|word| !is_space(word))).join("."))?;
        let words = vec![Type::I32; inst.operands[0].terms.len()];
        Some(match inst.name() {
            "mma" => {
                let word = if self.ty().bits == 64 { self.ty() } else { Ptx::U32 };
                let sums = self.vector(3, if self.ty().bits == 16 { word } else { self.ty() });
                let types = Vec::from_iter(sums.iter().map(|&sum| b.type_of(sum)));
                self.emit_for_lanes(
                    op,
                    all,
                    &types,
                    &[self.vector(1, word), self.vector(2, word), sums].concat(),
                )
            }
            "ldmatrix" => {
                let tiles = self.emit_for_lanes(op, all, &words, &[self.short_address(1)]);
                // No lane may store there before all have loaded.
                self.lanes(Some(all)).sync();
                tiles
            }
            "movmatrix" => self.emit_for_lanes(op, all, &words, &[self.source(1, Ptx::U32)]),
            _ => {
                let mask = self.source(2, Ptx::U32);
                self.emit_for_lanes(op, mask, &words, &[self.source(1, self.ty()), mask])
            }
        })
    }

    /// On any other device a sleep lasts no time at all, as it may.
    pub(super) fn sleep(&self) {
        if let Some(op) = self.native_op(&self.inst.opcode) {
            self.b.effect(op, &[self.source(0, Ptx::U32)]);
        }
    }

    fn native_copy(&self) -> Option<()> {
        let (b, inst) = (self.b, self.inst);
        let (opcode, args) = match () {
            _ if !self.reader.reached.has_native_ptx() => return None,
            _ if inst.has("global") => (
                if inst.has("cg") && self.copy_size() == 16 { "cp.async.cg" } else { "cp.async.ca" },
                vec![
                    self.short_address(0),
                    self.pointer(1),
                    Value::i32(self.copy_size()),
                    self.source_size(),
                ],
            ),
            _ if inst.has("wait_group") => ("cp.async.wait_group", vec![Value::i32(self.immediate(0))]),
            _ if inst.has("mbarrier") => ("cp.async.wait_all", Vec::new()),
            _ => (inst.opcode.as_str(), Vec::new()),
        };
        b.effect(self.native_op(opcode)?, &args);
        // Barriers in memory are ours, so the arrival follows as on any device.
        (!inst.has("mbarrier")).then_some(())
    }
}
