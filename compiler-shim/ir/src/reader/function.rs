//! Reads one function: its parameters, values and control flow.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::Constant;
use super::index::{Instruction, literal};
use super::types::Scalar;
use super::{Id, Reached, Source, data, malformed};
use crate::ir::{
    self, Access, BlockId, Builder, Function, Location, Object, POINTER, Reg, Terminator, Type, Value, Values,
};
use crate::log::Fault;
use crate::{Error, Hidden, ParameterKind, Result, runtime_functions};

pub(super) struct FunctionReader<'a> {
    pub source: &'a Source,
    pub reached: &'a mut Reached,
    pub b: &'a Builder,
    function: Instruction<'a>,
    /// The scalars of each result. A result that is used before its definition gets registers then.
    values: FxHashMap<Id, Values>,
    /// Each label's first and last IR block.
    blocks: FxHashMap<Id, (BlockId, BlockId)>,
    /// For each phi, the registers that its predecessors set, and its operands.
    phis: Vec<(Vec<Reg>, &'a [Id])>,
    /// The result of the instruction being read.
    pub result: Id,
    /// Every word among the function's operands, once it is asked for.
    mentioned: Option<FxHashSet<Id>>,
    pub ptx: super::ptx::Registers,
}

pub(super) fn read(source: &Source, reached: &mut Reached, id: Id, is_kernel: bool) -> Result<Function> {
    let b = Builder::start();
    let function = source.function(id)?;
    let (values, blocks, phis, result, mentioned, ptx) = Default::default();
    let mut reader =
        FunctionReader { source, reached, b: &b, function, values, blocks, phis, result, mentioned, ptx };
    let mut start = function.end;
    for (index, parameter) in (0..).zip(source.parameters(function)) {
        let values = if is_kernel {
            reader.kernel_parameter(index, parameter)?
        } else {
            reader.parameter(parameter)?
        };
        reader.define(parameter, &values)?;
        start = parameter.end;
    }
    reader.read_body(start)?;
    Ok(b.finish())
}

impl<'a> FunctionReader<'a> {
    fn kernel_parameter(&mut self, index: u32, parameter: Instruction) -> Result<Values> {
        let (b, decorations) = (self.b, self.source.index.decorations(parameter.id));
        Ok(one(match self.source.kernel_parameter(parameter)?.0 {
            ParameterKind::Pointer => b.address(Object::Pointee { index, restrict: decorations.no_alias }),
            ParameterKind::Scalar => match self.scalar(parameter.ty)?.ty() {
                Type::Bool => b.emit(ir::Op::Argument(index), Type::I8, &[]),
                ty => b.emit(ir::Op::Argument(index), ty, &[]),
            },
            ParameterKind::Aggregate if decorations.by_value => b.address(Object::Aggregate(index)),
            ParameterKind::Aggregate => {
                return self.load(parameter.ty, b.address(Object::Aggregate(index)), Access::aligned(1));
            }
        }))
    }

    fn parameter(&mut self, parameter: Instruction) -> Result<Values> {
        let b = self.b;
        let values: Values =
            self.types_of(parameter.ty)?.into_iter().map(|ty| b.parameter(ty).into()).collect();
        if !self.source.index.decorations(parameter.id).by_value {
            return Ok(values);
        }
        let allocation = data::allocation(&self.source.index, &self.source.types, parameter)?;
        let copy = b.private(allocation);
        b.effect(
            ir::Op::MoveMemory { align: allocation.align },
            &[copy, values[0], Value::i64(allocation.size as i64)],
        );
        Ok(one(copy))
    }

    /// Of the instruction being read. A literal with its number counts as a use.
    pub fn result_may_be_used(&mut self) -> bool {
        let mentioned = self.mentioned.get_or_insert_with(|| {
            let body = std::iter::successors(Some(self.function), |inst| self.source.index.at(inst.end).ok());
            body.take_while(|inst| inst.op != Op::FunctionEnd)
                .flat_map(|inst| inst.operands_from(0))
                .copied()
                .collect()
        });
        mentioned.contains(&self.result)
    }

    fn read_body(&mut self, mut start: usize) -> Result<()> {
        let source = self.source;
        let mut body = Vec::new();
        loop {
            let inst = source.index.at(start)?;
            match inst.op {
                Op::FunctionEnd => break,
                Op::Label => _ = self.blocks.insert(inst.id, (self.b.new_block(), 0)),
                _ => {}
            }
            body.push(inst);
            start = inst.end;
        }
        if !source.answers.is_empty() {
            let (live, mut is_live) = (source.live_labels(&body), true);
            self.blocks.retain(|label, _| live.contains(label));
            body.retain(|inst| {
                is_live = if inst.op == Op::Label { live.contains(&inst.id) } else { is_live };
                is_live
            });
        }
        let Some(entry) = body.iter().find(|inst| inst.op == Op::Label) else {
            return Err(Error::Undefined(source.index.name(self.function.id).into()));
        };
        self.b.jump(self.block(entry.id)?);

        let mut open_label = None;
        for inst in body {
            self.reached.charge(1)?;
            match (inst.op, open_label) {
                (Op::Line, _) => {
                    let file = self.reached.file(source.index.definition(inst.operand(0)?)?);
                    self.b.locate(Location { file, line: inst.operand(1)? });
                }
                (Op::NoLine, _) => self.b.locate(Location::default()),
                (Op::Nop, _) => {}
                (Op::Label, None) => {
                    open_label = Some(inst.id);
                    self.b.move_to(self.block(inst.id)?);
                }
                (Op::Label, _) | (_, None) => {
                    return Err(malformed("a block lacks its label or its terminator"));
                }
                (_, Some(label)) => match self.terminator(inst)? {
                    Some(terminator) => {
                        self.b.terminate(terminator);
                        self.blocks.insert(label, (self.block(label)?, self.b.current_block()));
                        open_label = None;
                    }
                    None => {
                        self.result = inst.id;
                        let values = self.instruction(inst)?;
                        self.define(inst, &values)?;
                    }
                },
            }
        }
        if open_label.is_some() {
            return Err(malformed("a block lacks its terminator"));
        }
        self.feed_phis()
    }

    fn block(&self, label: Id) -> Result<BlockId> {
        self.blocks
            .get(&label)
            .map(|block| block.0)
            .ok_or_else(|| malformed(format!("%{label} is not a block here")))
    }

    fn terminator(&mut self, inst: Instruction) -> Result<Option<Terminator>> {
        Ok(Some(match inst.op {
            Op::Branch => Terminator::jump(self.block(inst.operand(0)?)?),
            Op::BranchConditional if let Some(holds) = self.source.decided(inst.operand(0)?) => {
                Terminator::jump(self.block(inst.operand(if holds { 1 } else { 2 })?)?)
            }
            Op::BranchConditional => Terminator::Branch(
                self.value(inst.operand(0)?, Type::Bool)?,
                [self.block(inst.operand(1)?)?, self.block(inst.operand(2)?)?],
            ),
            Op::Switch => self.switch(inst)?,
            Op::Return => Terminator::Return(self.fit(&[], self.function.ty)?),
            Op::ReturnValue => {
                let values = self.values(inst.operand(0)?)?;
                Terminator::Return(self.fit(&values, self.function.ty)?)
            }
            // llc turns a trap into nothing, and leaves this after it.
            Op::Unreachable => {
                runtime_functions::fault(self.b, Fault::Abort);
                Terminator::Exit
            }
            _ => return Ok(None),
        }))
    }

    fn switch(&mut self, inst: Instruction) -> Result<Terminator> {
        let bits = self.scalar(self.source.type_of(inst.operand(0)?)?)?.bits();
        let value = self.value(inst.operand(0)?, Type::int(bits))?;
        let words = bits.div_ceil(32) as usize;
        let mut cases = (inst.operands_from(2).chunks_exact(words + 1))
            .map(|case| Ok((literal(&case[..words]) & ir::low_bits(bits), self.block(case[words])?)))
            .collect::<Result<Vec<_>>>()?;
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);

        let label = inst.operand(1)?;
        let mut default = self.block(label)?;
        if self.source.index.at(self.source.index.definition(label)?.end)?.op == Op::Unreachable {
            default = cases.pop().map_or(default, |case| case.1);
        }
        Ok(Terminator::Switch { value, cases, default })
    }

    fn instruction(&mut self, inst: Instruction<'a>) -> Result<Values> {
        match inst.op {
            Op::SelectionMerge | Op::LoopMerge | Op::LoopControlINTEL => Ok(Values::new()),
            Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR | Op::Undef => Ok(Values::new()),
            Op::Phi => {
                let incoming: Vec<_> =
                    self.types_of(inst.ty)?.into_iter().map(|ty| self.b.new_reg(ty)).collect();
                let values = incoming.iter().map(|&reg| self.b.variable(reg).into()).collect();
                self.phis.push((incoming, inst.operands));
                Ok(values)
            }
            Op::FunctionCall => self.call(inst),
            Op::FunctionPointerCallINTEL => self.indirect_call(inst),
            Op::ExtInst => self.extended_instruction(inst),
            Op::AsmCallINTEL => self.assembly(inst),
            Op::VariableLengthArrayINTEL | Op::SaveMemoryINTEL => {
                Err(Error::Unsupported("an array of variable length".into()))
            }
            _ => {
                for family in [Self::memory, Self::composite, Self::wide_int, Self::arithmetic] {
                    if let Some(values) = family(self, inst)? {
                        return Ok(values);
                    }
                }
                Err(Error::Unsupported(format!("the SPIR-V instruction Op{:?}", inst.op)))
            }
        }
    }

    fn feed_phis(&mut self) -> Result<()> {
        for (incoming, operands) in std::mem::take(&mut self.phis) {
            for &[value, label] in operands.as_chunks().0 {
                // An answer about the GPU may have cut the predecessor off.
                if self.blocks.contains_key(&label) && self.source.index.definition(value)?.op != Op::Undef {
                    self.b.move_to(self.blocks[&label].1);
                    for (&reg, value) in incoming.iter().zip(self.values(value)?) {
                        self.b.set(reg, self.b.cast(value, self.b.type_of(reg)));
                    }
                }
            }
        }
        Ok(())
    }

    fn define(&mut self, inst: Instruction, values: &[Value]) -> Result<()> {
        if inst.ty == 0 {
            return Ok(());
        }
        let values = self.fit(values, inst.ty)?;
        match self.values.get(&inst.id) {
            Some(early) => early
                .iter()
                .filter_map(|reg| reg.reg())
                .zip(values)
                .for_each(|(reg, value)| self.b.set(reg, value)),
            None => _ = self.values.insert(inst.id, values),
        }
        Ok(())
    }

    /// `values` as the scalars of `ty`, with zeros for any that are missing.
    pub fn fit(&mut self, values: &[Value], ty: Id) -> Result<Values> {
        let types = self.types_of(ty)?;
        self.reached.charge(types.len())?;
        let fit =
            |(index, ty)| values.get(index).map_or(Value::Const(ty, 0), |&value| self.b.cast(value, ty));
        Ok(types.into_iter().enumerate().map(fit).collect())
    }

    pub fn types_of(&self, ty: Id) -> Result<Vec<Type>> {
        Ok(self.source.types.leaves(ty)?.iter().map(|leaf| leaf.scalar.ty()).collect())
    }

    /// The kind of a scalar type, or of a vector's components.
    pub fn scalar(&self, ty: Id) -> Result<Scalar> {
        let leaves = self.source.types.leaves(ty)?;
        leaves.first().map(|leaf| leaf.scalar).ok_or_else(|| malformed(format!("%{ty} is an empty type")))
    }

    /// The one scalar of `id`, as a `ty`.
    pub fn value(&mut self, id: Id, ty: Type) -> Result<Value> {
        match self.values(id)?[..] {
            [value] => Ok(self.b.cast(value, ty)),
            _ => Err(malformed(format!("%{id} is not a scalar"))),
        }
    }

    pub fn values(&mut self, id: Id) -> Result<Values> {
        let values = match self.values.get(&id) {
            Some(values) => values.clone(),
            None => {
                let inst = self.source.index.definition(id)?;
                if inst.end > self.function.end && !inst.op.is_constant() && inst.op != Op::Undef {
                    let early: Values =
                        self.types_of(inst.ty)?.into_iter().map(|ty| self.b.new_reg(ty).into()).collect();
                    self.values.insert(id, early.clone());
                    early
                } else {
                    self.constant(inst)?
                }
            }
        };
        self.reached.charge(values.len())?;
        Ok(values)
    }

    /// All the scalars of `ids`, one after another.
    pub fn all_values(&mut self, ids: &[Id]) -> Result<Values> {
        let mut all = Values::new();
        for &id in ids {
            all.extend(self.values(id)?);
        }
        Ok(all)
    }

    fn constant(&mut self, inst: Instruction) -> Result<Values> {
        let source = self.source;
        let leaves = source.types.leaves(inst.ty)?;
        let mut values: Values = leaves.iter().map(|leaf| Value::Const(leaf.scalar.ty(), 0)).collect();
        source.visit_constant(inst.id, 0, &mut |part, Constant { variable, bits }| {
            if let Ok(position) = leaves.binary_search_by_key(&part.offset, |leaf| leaf.offset) {
                let ty = leaves[position].scalar.ty();
                values[position] = match variable {
                    Some(variable) => self.b.cast(self.variable_address(variable, bits as i64)?, ty),
                    None => Value::bits(ty, bits),
                };
            }
            Ok(())
        })?;
        Ok(values)
    }

    fn variable_address(&mut self, variable: Id, offset: i64) -> Result<Value> {
        let Source { index, types, .. } = self.source;
        let (inst, decorations) = (index.definition(variable)?, index.decorations(variable));
        let (object, start) = match inst.operand(0)? == StorageClass::Workgroup as u32 {
            true if decorations.imported => (Object::DynamicShared, 0),
            true => (Object::Shared(self.reached.shared(variable, data::allocation(index, types, inst)?)), 0),
            false if decorations.constant => (Object::Constants, self.source.place(variable)?.offset),
            false => (Object::Hidden(Hidden::Variables), self.source.place(variable)?.offset),
        };
        Ok(self.b.offset(self.b.address(object), offset.wrapping_add(start as i64)))
    }

    pub fn pointer(&mut self, id: Id) -> Result<Value> {
        self.value(id, POINTER)
    }
}

pub(super) fn one(value: Value) -> Values {
    [value].into_iter().collect()
}
