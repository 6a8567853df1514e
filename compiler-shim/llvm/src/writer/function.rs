//! Writes one function: its parameters, values and control flow.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, FunctionControl, FunctionParameterAttribute, Op, StorageClass};

use super::words::{Id, Section, string};
use super::{Result, Writer, is_composite, unsupported};
use crate::api::{Block, IntPredicate, Opcode, Place, Slot, Type, TypeKind, Value, ValueKind};
use crate::message;

/// Code that is inlined from a header in one of these takes the line of the program's own call.
const LIBRARY_FOLDERS: [&str; 5] =
    ["/include/hip/detail/", "/include/hip/hip_", "/include/cuda/", "/include/cccl/", "/include/c++/"];

pub struct FunctionWriter<'w, 'a> {
    pub module: &'w mut Writer<'a>,
    values: FxHashMap<Value, Id>,
    /// The blocks that can be reached.
    labels: FxHashMap<Block, Id>,
    pub variables: Section,
    /// What runs before the first block: the arrival of the parameters, and constants that take instructions.
    prologue: Section,
    pub body: Section,
    /// The words of `body` that wait for a phi's operand, with that phi.
    pending: Vec<(usize, Value, Value)>,
}

pub fn write(module: &mut Writer, function: Value) -> Result<()> {
    let blocks = reverse_post_order(function);
    let labels = blocks.iter().map(|&block| (block, module.out.id())).collect();
    let (values, variables, prologue, body, pending) = Default::default();
    let mut writer = FunctionWriter { module, values, labels, variables, prologue, body, pending };
    let head = writer.head(function)?;
    writer.prologue = mem::take(&mut writer.body);
    blocks.iter().for_each(|&block| writer.block(block));
    for (position, value, phi) in mem::take(&mut writer.pending) {
        writer.body.words[position] = writer.value(value).unwrap_or_else(|fault| writer.report(phi, &fault));
    }

    let out = &mut writer.module.out;
    let start = out.id();
    out.functions.append(&head);
    out.functions.push(Op::Label, &[&[start]]);
    out.functions.append(&writer.variables);
    out.functions.append(&writer.prologue);
    out.functions.push(Op::Branch, &[&[writer.labels[&blocks[0]]]]);
    out.functions.append(&writer.body);
    out.functions.push(Op::FunctionEnd, &[]);
    Ok(())
}

/// The blocks that can be reached, each after those that dominate it.
fn reverse_post_order(function: Value) -> Vec<Block> {
    let mut stack: Vec<_> = function.blocks().take(1).map(|entry| (entry, entry.successors())).collect();
    let (mut seen, mut order) = (FxHashSet::default(), Vec::new());
    while let Some((block, successors)) = stack.last_mut() {
        match successors.rfind(|&next| seen.insert(next)) {
            Some(next) => stack.push((next, next.successors())),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

impl FunctionWriter<'_, '_> {
    /// Adds an instruction that has a result.
    pub fn emit(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.module.out.id();
        self.body.push(op, &[&[ty, id], operands]);
        id
    }

    /// Notes a fault, and gives an id with which to go on and find more.
    fn report(&mut self, instruction: Value, fault: &str) -> Id {
        self.module.messages.insert(message(instruction, fault));
        self.module.out.id()
    }

    fn head(&mut self, function: Value) -> Result<Section> {
        let (mut signature, mut parameters) =
            (vec![self.module.ty(function.content_type().result())?], Vec::new());
        for (index, parameter) in (0..).zip(function.parameters()) {
            let id = self.module.out.id();
            let (ty, value) = match function.is_kernel() {
                true => self.kernel_parameter(function, index, parameter.ty(), id)?,
                false => (self.module.ty(parameter.ty())?, id),
            };
            parameters.push([ty, id]);
            self.values.insert(parameter, value);
        }
        signature.extend(parameters.iter().map(|[ty, _]| ty));
        let controls =
            [("noinline", FunctionControl::DONT_INLINE), ("alwaysinline", FunctionControl::INLINE)];
        let control = controls.into_iter().find(|(name, _)| function.has_attribute(Slot::Function, name));
        let (id, ty) =
            (self.module.symbols[&function], self.module.out.intern(Op::TypeFunction, None, &signature));
        let mut head = Section::default();
        head.push(Op::Function, &[&[signature[0], id, control.map_or(0, |(_, control)| control.bits()), ty]]);
        parameters.iter().for_each(|parameter| head.push(Op::FunctionParameter, &[parameter]));
        Ok(head)
    }

    /// The size and alignment of what a function's or a call's parameter points to, if the callee gets a copy of that.
    pub fn copied(&self, owner: Value, index: u32) -> Option<(u64, u32)> {
        let (ty, layout) = (owner.copied_type(index)?, self.module.layout);
        Some((layout.size(ty), owner.stated_alignment(index).unwrap_or_else(|| layout.alignment(ty))))
    }

    /// The type in which a kernel takes the parameter `id`, and its value.
    fn kernel_parameter(&mut self, kernel: Value, index: u32, ty: Type, id: Id) -> Result<(Id, Id)> {
        let (layout, copied) = (self.module.layout, self.copied(kernel, index));
        let is_odd = match ty.kind() {
            TypeKind::Integer => !matches!(ty.int_bits(), 1 | 8 | 16 | 32 | 64),
            kind => kind == TypeKind::X87 || is_composite(ty),
        };
        let out = &mut self.module.out;
        if let Some((size, align)) =
            copied.or_else(|| is_odd.then(|| (layout.size(ty), layout.alignment(ty))))
        {
            out.decorate(id, Decoration::FuncParamAttr, &[FunctionParameterAttribute::ByVal as u32]);
            out.decorate(id, Decoration::Alignment, &[align]);
            let bytes = out.bytes(size);
            let (taken, address) =
                (out.pointer_to(StorageClass::Function, bytes), self.generic(id, StorageClass::Function));
            return Ok((taken, if is_odd { self.load(ty, address, align, false)? } else { address }));
        }
        if ty.kind() != TypeKind::Pointer {
            return Ok((self.module.ty(ty)?, id));
        }
        if kernel.has_attribute(Slot::Parameter(index), "noalias") {
            out.decorate(id, Decoration::FuncParamAttr, &[FunctionParameterAttribute::NoAlias as u32]);
        }
        let (byte, pointer) = (out.int(8), out.pointer());
        Ok((
            out.pointer_to(StorageClass::CrossWorkgroup, byte),
            self.emit(Op::PtrCastToGeneric, pointer, &[id]),
        ))
    }

    fn block(&mut self, block: Block) {
        self.body.push(Op::Label, &[&[self.labels[&block]]]);
        let mut place = None;
        for instruction in block.instructions() {
            if !instruction.is(Opcode::Phi) && !instruction.is(Opcode::Unreachable) {
                self.locate(instruction, &mut place);
            }
            let id = self.instruction(instruction).unwrap_or_else(|fault| self.report(instruction, &fault));
            self.values.insert(instruction, id);
        }
    }

    /// An instruction that has no place of its own is counted with the one before it.
    fn locate(&mut self, instruction: Value, last: &mut Option<Place>) {
        let is_own = |place: &Place| !LIBRARY_FOLDERS.iter().any(|folder| place.file.contains(folder));
        let place = instruction.inlined_places().find(is_own).or_else(|| instruction.inlined_places().next());
        if let Some(place) = place.filter(|place| Some(place) != last.as_ref()) {
            let file = self.module.out.intern(Op::String, None, &string(&place.file));
            self.body.push(Op::Line, &[&[file, place.line, place.column]]);
            *last = Some(place);
        }
    }

    pub fn value(&mut self, value: Value) -> Result<Id> {
        if let Some(&id) = self.values.get(&value) {
            return Ok(id);
        }
        let id = match self.module.constant(value)? {
            Some(id) => id,
            None => self.computed_constant(value)?,
        };
        self.values.insert(value, id);
        Ok(id)
    }

    pub fn all(&mut self, values: impl IntoIterator<Item = Value>) -> Result<Vec<Id>> {
        values.into_iter().map(|value| self.value(value)).collect()
    }

    fn computed_constant(&mut self, constant: Value) -> Result<Id> {
        use ValueKind as K;
        if !matches!(constant.kind(), K::Array | K::Expression | K::Struct | K::Vector) {
            return Err(unsupported("the address of a label"));
        }
        let operands = self.all(constant.operands())?;
        mem::swap(&mut self.prologue, &mut self.body);
        let id = match constant.kind() {
            K::Expression => self.instruction(constant),
            _ => self.module.ty(constant.ty()).map(|ty| self.emit(Op::CompositeConstruct, ty, &operands)),
        };
        mem::swap(&mut self.prologue, &mut self.body);
        id
    }

    /// Writes an instruction or a constant expression. The id means nothing if that has no result.
    fn instruction(&mut self, instruction: Value) -> Result<Id> {
        let opcode = instruction.opcode().expect("it is an instruction or an expression");
        let ty = self.module.ty(instruction.ty())?;
        let label = |index| self.labels[&instruction.successor(index)];
        match opcode {
            Opcode::Br if instruction.successor_count() == 1 => self.body.push(Op::Branch, &[&[label(0)]]),
            Opcode::Br => {
                let targets = [label(0), label(1)];
                let condition = self.value(instruction.operand(0))?;
                self.body.push(Op::BranchConditional, &[&[condition], &targets]);
            }
            Opcode::Switch => self.switch(instruction)?,
            Opcode::Unreachable => self.body.push(Op::Unreachable, &[]),
            Opcode::Ret => {
                let result = self.all(instruction.operands())?;
                self.body.push(if result.is_empty() { Op::Return } else { Op::ReturnValue }, &[&result]);
            }
            Opcode::Phi => return Ok(self.phi(instruction, ty)),
            Opcode::Call => return self.call(instruction, ty),
            Opcode::Alloca
            | Opcode::GetElementPtr
            | Opcode::Load
            | Opcode::Store
            | Opcode::Fence
            | Opcode::AtomicRmw
            | Opcode::CmpXchg => return self.memory(instruction, opcode),
            _ => return self.arithmetic(instruction, opcode, ty),
        }
        Ok(0)
    }

    fn phi(&mut self, phi: Value, ty: Id) -> Id {
        let (mut operands, mut seen) = (Vec::new(), FxHashSet::default());
        let first_operand = self.body.words.len() + 3;
        for (index, value) in (0..).zip(phi.operands()) {
            // LLVM lists a block once for each edge from it.
            if let Some(&label) =
                self.labels.get(&phi.incoming_block(index)).filter(|&&label| seen.insert(label))
            {
                self.pending.push((first_operand + operands.len(), value, phi));
                operands.extend([0, label]);
            }
        }
        self.emit(Op::Phi, ty, &operands)
    }

    /// SPIR-V switches on integers of 2 to 64 bits. Any other is first turned into the number of its case.
    fn switch(&mut self, switch: Value) -> Result<()> {
        let (value, bits) = (self.value(switch.operand(0))?, switch.operand(0).ty().int_bits());
        let is_direct = (2..=64).contains(&bits);
        let mut operands = vec![if is_direct { value } else { self.module.out.number(32, 0) }];
        operands.push(self.labels[&switch.successor(0)]);
        for case in 1..switch.successor_count() {
            let key = switch.case_value(case).bits().unwrap_or_default();
            if is_direct {
                operands.extend(&[key as u32, (key >> 32) as u32][..bits.div_ceil(32) as usize]);
            } else {
                let (key, number) =
                    (self.module.out.number(bits, key), self.module.out.number(32, case.into()));
                let matches = self.compare(IntPredicate::Eq, bits, value, key);
                operands[0] = self.choose(32, matches, number, operands[0]);
                operands.push(case);
            }
            operands.push(self.labels[&switch.successor(case)]);
        }
        self.body.push(Op::Switch, &[&operands]);
        Ok(())
    }
}
