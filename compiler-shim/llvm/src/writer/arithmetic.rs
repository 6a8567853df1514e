//! Writes arithmetic, comparisons, conversions, and the instructions that move a value's parts.

use spirv::{Capability, Decoration, FPFastMathMode, Op};

use super::function::FunctionWriter;
use super::words::Id;
use super::{Result, is_composite, unsupported};
use crate::api::{Opcode, Type, TypeKind, Value, ValueKind};
use crate::long_double;

/// In the order of LLVM's predicates, less the first and the last, which are constants.
#[rustfmt::skip]
const FLOAT_COMPARISONS: [Op; 14] = [
    Op::FOrdEqual, Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual,
    Op::FOrdNotEqual, Op::Ordered, Op::Unordered, Op::FUnordEqual, Op::FUnordGreaterThan, Op::FUnordGreaterThanEqual,
    Op::FUnordLessThan, Op::FUnordLessThanEqual, Op::FUnordNotEqual,
];

/// In the order of LLVM's flags.
const FAST_MATH: [FPFastMathMode; 6] = [
    FPFastMathMode::ALLOW_REASSOC,
    FPFastMathMode::NOT_NAN,
    FPFastMathMode::NOT_INF,
    FPFastMathMode::NSZ,
    FPFastMathMode::ALLOW_RECIP,
    FPFastMathMode::ALLOW_CONTRACT,
];

fn integer_op(opcode: Opcode) -> Option<Op> {
    Some(match opcode {
        Opcode::Add => Op::IAdd,
        Opcode::Sub => Op::ISub,
        Opcode::Mul => Op::IMul,
        Opcode::UDiv => Op::UDiv,
        Opcode::SDiv => Op::SDiv,
        Opcode::URem => Op::UMod,
        Opcode::SRem => Op::SRem,
        Opcode::Shl => Op::ShiftLeftLogical,
        Opcode::LShr => Op::ShiftRightLogical,
        Opcode::AShr => Op::ShiftRightArithmetic,
        Opcode::And => Op::BitwiseAnd,
        Opcode::Or => Op::BitwiseOr,
        Opcode::Xor => Op::BitwiseXor,
        _ => return None,
    })
}

fn float_op(opcode: Opcode) -> Option<Op> {
    Some(match opcode {
        Opcode::FAdd => Op::FAdd,
        Opcode::FSub => Op::FSub,
        Opcode::FMul => Op::FMul,
        Opcode::FDiv => Op::FDiv,
        Opcode::FRem => Op::FRem,
        Opcode::FNeg => Op::FNegate,
        _ => return None,
    })
}

/// Refuses arithmetic on the host's `long double`.
pub fn check_floats(instruction: Value) -> Result<()> {
    match instruction.operands().chain([instruction]).any(|value| value.ty().kind() == TypeKind::X87) {
        true => Err(long_double::CROSSES.into()),
        false => Ok(()),
    }
}

impl FunctionWriter<'_, '_> {
    pub fn arithmetic(&mut self, instruction: Value, opcode: Opcode, ty: Id) -> Result<Id> {
        let unknown = || unsupported(&format!("the LLVM instruction `{}`", instruction.text().trim()));
        let (from, to) = (instruction.operands().next().ok_or_else(unknown)?.ty(), instruction.ty());
        let operands = self.all(instruction.operands())?;
        let lane =
            |position| instruction.operand(position).bits().filter(|&lane| lane < from.member_count().into());
        Ok(match (opcode, &operands[..]) {
            (Opcode::Freeze | Opcode::AddrSpaceCast, &[value]) => value,
            (Opcode::BitCast, &[value]) => self.reinterpret(value, from, to)?,
            (Opcode::Select, &[condition, yes, no]) => self.select(to, condition, yes, no)?,
            (Opcode::ExtractValue, _) => {
                self.emit(Op::CompositeExtract, ty, &[operands, instruction.indices()].concat())
            }
            (Opcode::InsertValue, &[whole, part]) => {
                self.emit(Op::CompositeInsert, ty, &[vec![part, whole], instruction.indices()].concat())
            }
            (Opcode::ExtractElement, &[whole, index]) => match lane(1) {
                Some(lane) => self.extract(to, whole, lane as u32)?,
                None => self.emit(Op::VectorExtractDynamic, ty, &[whole, index]),
            },
            (Opcode::InsertElement, &[whole, part, _]) => match lane(2) {
                Some(lane) => self.emit(Op::CompositeInsert, ty, &[part, whole, lane as u32]),
                None => self.emit(Op::VectorInsertDynamic, ty, &operands),
            },
            _ if from.kind() == TypeKind::Vector => return Err(unknown()),
            _ => {
                check_floats(instruction)?;
                self.scalar(instruction, opcode, ty, &operands).ok_or_else(unknown)?
            }
        })
    }

    fn scalar(&mut self, instruction: Value, opcode: Opcode, ty: Id, operands: &[Id]) -> Option<Id> {
        let (from, layout) = (instruction.operand(0).ty(), self.module.layout);
        if from.kind() == TypeKind::Void || instruction.ty().kind() == TypeKind::Void {
            return None;
        }
        let (from_bits, bits) = (layout.bits(from) as u32, layout.bits(instruction.ty()) as u32);
        let has_flags = instruction.kind() == ValueKind::Instruction;
        Some(match (opcode, operands) {
            // SPIR-V has neither flag. These forms let a driver take constants out of an index.
            (Opcode::ZExt, &[x]) => {
                self.resize(x, from_bits, bits, from_bits > 1 && instruction.is_not_negative())
            }
            (Opcode::Or, &[x, y]) if bits > 1 && instruction.is_disjoint() => {
                let sum = self.binary(Op::IAdd, bits, x, y);
                self.promise_no_signed_wrap(sum)
            }
            (_, &[x, y]) if let Some(op) = integer_op(opcode) => {
                let result = self.binary(op, bits, x, y);
                let may_wrap = matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl);
                match has_flags && may_wrap && bits > 1 && instruction.has_no_signed_wrap() {
                    true => self.promise_no_signed_wrap(result),
                    false => result,
                }
            }
            _ if let Some(op) = float_op(opcode) => {
                let result = self.emit(op, ty, operands);
                self.allow_fast_math(instruction, result)
            }
            (Opcode::ICmp, &[x, y]) => {
                let [x, y] = [x, y].map(|operand| self.as_integer(operand, from));
                self.compare(instruction.int_predicate(), from_bits, x, y)
            }
            (Opcode::FCmp, _) => match instruction.float_predicate() {
                predicate @ 1..=14 => self.emit(FLOAT_COMPARISONS[predicate as usize - 1], ty, operands),
                predicate => self.module.out.number(1, predicate.into()),
            },
            (Opcode::Trunc | Opcode::SExt | Opcode::PtrToInt | Opcode::PtrToAddr, &[x]) => {
                let x = self.as_integer(x, from);
                self.resize(x, from_bits, bits, opcode == Opcode::SExt)
            }
            (Opcode::IntToPtr, &[x]) => {
                let x = self.resize(x, from_bits, 64, false);
                self.emit(Op::ConvertUToPtr, ty, &[x])
            }
            (Opcode::FPTrunc | Opcode::FPExt, _) => self.emit(Op::FConvert, ty, operands),
            (Opcode::UIToFP | Opcode::SIToFP, &[x]) => {
                let is_signed = opcode == Opcode::SIToFP;
                let x = self.resize(x, from_bits, from_bits.max(8), is_signed);
                self.emit(if is_signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[x])
            }
            (Opcode::FPToUI | Opcode::FPToSI, _) => {
                let op = if opcode == Opcode::FPToSI { Op::ConvertFToS } else { Op::ConvertFToU };
                let wide = self.module.out.int(bits.max(8));
                let whole = self.emit(op, wide, operands);
                self.resize(whole, bits.max(8), bits, false)
            }
            _ => return None,
        })
    }

    pub fn promise_no_signed_wrap(&mut self, result: Id) -> Id {
        self.module.out.extend_with("SPV_KHR_no_integer_wrap_decoration");
        self.module.out.decorate(result, Decoration::NoSignedWrap, &[]);
        result
    }

    /// Gives `result` the freedoms that `instruction` has.
    pub fn allow_fast_math(&mut self, instruction: Value, result: Id) -> Id {
        let flags = if instruction.can_have_fast_math() { instruction.fast_math() } else { 0 };
        let allowed = (0..).zip(FAST_MATH).filter(|(bit, _)| flags >> bit & 1 != 0);
        let mode: FPFastMathMode = allowed.map(|(_, mode)| mode).collect();
        if !mode.is_empty() {
            self.module.out.require(Capability::FloatControls2, Some("SPV_KHR_float_controls2"));
            self.module.out.decorate(result, Decoration::FPFastMathMode, &[mode.bits()]);
        }
        result
    }

    /// An integer as it is, or a pointer's address.
    pub fn as_integer(&mut self, value: Id, ty: Type) -> Id {
        let long = self.module.out.int(64);
        if ty.kind() == TypeKind::Pointer { self.emit(Op::ConvertPtrToU, long, &[value]) } else { value }
    }

    /// The same bits as another type.
    pub fn reinterpret(&mut self, value: Id, from: Type, to: Type) -> Result<Id> {
        let op = match (from.kind(), to.kind()) {
            _ if self.module.ty(from)? == self.module.ty(to)? => return Ok(value),
            (TypeKind::Pointer, _) => Op::ConvertPtrToU,
            (_, TypeKind::Pointer) => Op::ConvertUToPtr,
            _ => Op::Bitcast,
        };
        let ty = self.module.ty(to)?;
        Ok(self.emit(op, ty, &[value]))
    }

    pub fn extract(&mut self, member: Type, whole: Id, index: u32) -> Result<Id> {
        let ty = self.module.ty(member)?;
        Ok(self.emit(Op::CompositeExtract, ty, &[whole, index]))
    }

    fn select(&mut self, ty: Type, condition: Id, yes: Id, no: Id) -> Result<Id> {
        let id = self.module.ty(ty)?;
        if !is_composite(ty) {
            return Ok(self.emit(Op::Select, id, &[condition, yes, no]));
        }
        let members = (0..ty.member_count() as u32).map(|index| {
            let member = ty.member(index.into());
            let (yes, no) = (self.extract(member, yes, index)?, self.extract(member, no, index)?);
            self.select(member, condition, yes, no)
        });
        let members = members.collect::<Result<Vec<_>>>()?;
        Ok(self.emit(Op::CompositeConstruct, id, &members))
    }
}
