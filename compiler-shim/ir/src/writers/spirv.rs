//! Writes a kernel as SPIR-V 1.2, or 1.3 if it has operations on sub-groups.
//!
//! A register that is used only after being set in the same block needs just an id. The others are variables,
//! which the driver turns back into SSA.

use rspirv::binary::Assemble;
use rspirv::dr::{self, InsertPoint, Operand};
use rspirv::spirv::{
    self as spv, Capability, Decoration, FunctionParameterAttribute, Op as Spv, StorageClass, Word,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::faults::Fault;
use crate::ir::*;
use crate::{ENTRY_POINT, Processor, Target, canonical};

pub fn write(mut kernel: Kernel, target: &Target) -> Vec<Word> {
    kernel.callees.iter_mut().chain([&mut kernel.function]).for_each(canonical::leave_ssa);
    let mut w = Writer::new(&kernel.function, target);
    kernel.callees.iter().for_each(|callee| w.callee(callee));
    w.enter(&kernel.function);
    let entry_point = w.begin(&kernel);
    w.body();

    let mut built_ins: Vec<_> = w.built_ins.values().copied().collect();
    built_ins.sort_unstable();
    w.b.entry_point(spv::ExecutionModel::Kernel, entry_point, ENTRY_POINT, built_ins);
    w.b.execution_mode(entry_point, spv::ExecutionMode::ContractionOff, []);
    if kernel.function.has(|op| matches!(op, Op::Warp { .. })) {
        w.b.set_version(1, 3);
        w.require(Capability::SubgroupDispatch);
        w.b.execution_mode(entry_point, spv::ExecutionMode::SubgroupSize, [kernel.lanes]);
    }
    if kernel.stays_scalar {
        // A kernel that says that it works on vectors of its own, here four floats, is left as it is.
        w.b.execution_mode(entry_point, spv::ExecutionMode::VecTypeHint, [4 << 16 | 5]);
    }
    if let Some(size) = kernel.block_size {
        w.b.execution_mode(entry_point, spv::ExecutionMode::LocalSize, size);
    }
    w.b.module().assemble()
}

struct Writer<'a> {
    b: dr::Builder,
    function: &'a Function,
    target: &'a Target,
    callees: Vec<Word>,
    opencl_std: Word,
    capabilities: FxHashSet<Capability>,
    types: FxHashMap<Type, Word>,
    pointer_types: FxHashMap<(StorageClass, Word), Word>,
    constants: FxHashMap<Value, Word>,
    built_ins: FxHashMap<spv::BuiltIn, Word>,
    objects: FxHashMap<Object, Word>,
    /// The current value of each register that is not a variable.
    values: FxHashMap<Reg, Word>,
    variables: FxHashMap<Reg, Word>,
}

impl<'a> Writer<'a> {
    fn new(function: &'a Function, target: &'a Target) -> Self {
        let mut b = dr::Builder::new();
        b.set_version(1, 2);
        b.memory_model(spv::AddressingModel::Physical64, spv::MemoryModel::OpenCL);
        b.source(spv::SourceLanguage::OpenCL_C, 200_000, None, None::<String>);
        let opencl_std = b.ext_inst_import("OpenCL.std");
        if function.insts().any(|inst| matches!(inst.op, Op::NoWrap(_))) {
            b.extension("SPV_KHR_no_integer_wrap_decoration");
        }
        let (capabilities, types, pointer_types, constants, built_ins, objects, values, variables) =
            Default::default();
        let mut writer = Self {
            b,
            function,
            target,
            callees: Vec::new(),
            opencl_std,
            capabilities,
            types,
            pointer_types,
            constants,
            built_ins,
            objects,
            values,
            variables,
        };
        [Capability::Addresses, Capability::Linkage, Capability::Kernel]
            .into_iter()
            .for_each(|needed| writer.require(needed));
        writer
    }

    fn require(&mut self, capability: Capability) {
        if self.capabilities.insert(capability) {
            self.b.capability(capability);
        }
    }

    fn ty(&mut self, ty: Type) -> Word {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        match ty {
            Type::I8 => self.require(Capability::Int8),
            Type::I16 => self.require(Capability::Int16),
            Type::I64 => self.require(Capability::Int64),
            Type::F64 => self.require(Capability::Float64),
            POINTER => self.require(Capability::GenericPointer),
            _ => {}
        }
        let id = match ty {
            Type::Bool => self.b.type_bool(),
            Type::F32 | Type::F64 => self.b.type_float(ty.bits(), None),
            Type::Pointer(space) => {
                let byte = self.ty(Type::I8);
                self.pointer_type(storage_class(space), byte)
            }
            _ => self.b.type_int(ty.bits(), 0),
        };
        self.types.insert(ty, id);
        id
    }

    fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        *self
            .pointer_types
            .entry((class, pointee))
            .or_insert_with(|| self.b.type_pointer(None, class, pointee))
    }

    fn array_type(&mut self, element: Type, count: u64) -> Word {
        let (element, count) = (self.ty(element), self.value(Value::i64(count as i64)));
        self.b.type_array(element, count)
    }

    fn enter(&mut self, function: &'a Function) {
        (self.function, self.values, self.variables) = (function, FxHashMap::default(), FxHashMap::default());
    }

    fn callee(&mut self, function: &'a Function) {
        self.enter(function);
        let returned = function.blocks.iter().find_map(|block| match &block.terminator {
            Terminator::Return(values) => values.first(),
            _ => None,
        });
        let result = self.ty(function.type_of(*returned.expect("a callee returns a value")));
        let types: Vec<_> = function.parameters.iter().map(|&reg| self.ty(function.type_of(reg))).collect();
        let ty = self.b.type_function(result, types.iter().copied());
        let control = spv::FunctionControl::DONT_INLINE | spv::FunctionControl::CONST;
        self.callees.push(self.b.begin_function(result, None, control, ty).expect("no function is open"));
        for (&reg, ty) in function.parameters.iter().zip(types) {
            self.values.insert(reg, self.b.function_parameter(ty).expect("the function has begun"));
        }
        self.body();
    }

    fn body(&mut self) {
        let labels: Vec<_> = self.function.blocks.iter().map(|_| self.b.id()).collect();
        for (id, block) in self.function.blocks.iter().enumerate() {
            self.b.begin_block(Some(labels[id])).expect("the last block has ended");
            if id == 0 {
                self.declare_variables();
            }
            block.insts.iter().for_each(|inst| self.instruction(inst));
            self.terminator(&block.terminator, &labels);
        }
        self.b.end_function().expect("the function has begun");
    }

    /// Declares shared memory, and opens the function with its parameters.
    fn begin(&mut self, kernel: &Kernel) -> Word {
        for (index, &allocation) in (0..).zip(&kernel.shared) {
            let variable = self.allocate(Object::Shared(index), allocation);
            self.b.name(variable, format!("{ENTRY_POINT}.shared{index}"));
        }
        let parameters = self.function.parameters.iter().zip(&kernel.passing);
        let types: Vec<_> = (parameters.clone())
            .map(|(&reg, passing)| match (*passing, self.function.type_of(reg)) {
                (Passing::Struct { element, count }, _) => {
                    let words = self.array_type(element, count.into());
                    let whole = self.b.type_struct([words]);
                    self.pointer_type(StorageClass::Function, whole)
                }
                // The driver aligns local memory for the type that is pointed to.
                (_, Type::Pointer(Space::Shared)) => {
                    let word = self.ty(Type::I32);
                    let wide = self.b.type_vector(word, 4);
                    self.pointer_type(StorageClass::Workgroup, wide)
                }
                (_, ty) => self.ty(ty),
            })
            .collect();
        let void = self.b.type_void();
        let function_type = self.b.type_function(void, types.iter().copied());
        let id = self
            .b
            .begin_function(void, None, spv::FunctionControl::NONE, function_type)
            .expect("no function is open");
        for ((&reg, passing), ty) in parameters.zip(types) {
            let parameter = self.b.function_parameter(ty).expect("the function has begun");
            self.values.insert(reg, parameter);
            let attribute = match passing {
                Passing::Plain => continue,
                Passing::Restrict => FunctionParameterAttribute::NoAlias,
                Passing::Struct { .. } => FunctionParameterAttribute::ByVal,
            };
            self.b.decorate(parameter, Decoration::FuncParamAttr, [attribute.into()]);
        }
        id
    }

    fn allocate(&mut self, object: Object, allocation: Allocation) -> Word {
        let (class, array) = (storage_class(object.space()), self.array_type(Type::I8, allocation.size));
        let pointer = self.pointer_type(class, array);
        let variable = self.b.variable(pointer, None, class, None);
        self.b.decorate(variable, Decoration::Alignment, [Operand::LiteralBit32(allocation.align)]);
        self.objects.insert(object, variable);
        variable
    }

    fn declare_variables(&mut self) {
        let function = self.function;
        for (index, &allocation) in (0..).zip(&function.privates) {
            self.allocate(Object::Private(index), allocation);
        }
        let mut set_in = vec![None; function.types.len()];
        for (id, block) in function.blocks.iter().enumerate() {
            let steps = block
                .insts
                .iter()
                .map(|inst| (&inst.args[..], &inst.results[..]))
                .chain([(block.terminator.args(), &[][..])]);
            for (args, results) in steps {
                for reg in
                    args.iter().filter_map(|arg| arg.reg()).filter(|reg| set_in[reg.index()] != Some(id))
                {
                    if !self.values.contains_key(&reg) && !self.variables.contains_key(&reg) {
                        let ty = self.ty(function.type_of(reg));
                        let pointer = self.pointer_type(StorageClass::Function, ty);
                        // This costs nothing, and some drivers have `Fault::UnsetVariables`.
                        let zero = self.value(Value::Const(function.type_of(reg), 0));
                        let variable = self.b.variable(pointer, None, StorageClass::Function, Some(zero));
                        self.variables.insert(reg, variable);
                    }
                }
                results.iter().for_each(|reg| set_in[reg.index()] = Some(id));
            }
        }
        for &reg in &function.parameters {
            if let ty @ Type::Pointer(Space::Shared | Space::Private) = function.type_of(reg) {
                let bytes = self.compute(Spv::Bitcast, ty, &[self.values[&reg]]);
                self.values.insert(reg, bytes);
            }
        }
    }

    fn raw(&mut self, op: Spv, ty: Option<Word>, operands: impl IntoIterator<Item = Operand>) -> Word {
        let id = ty.map(|_| self.b.id());
        let inst = dr::Instruction::new(op, ty, id, operands.into_iter().collect());
        self.b.insert_into_block(InsertPoint::End, inst).expect("a block has begun");
        id.unwrap_or(0)
    }

    fn compute(&mut self, op: Spv, ty: Type, args: &[Word]) -> Word {
        let ty = self.ty(ty);
        self.raw(op, Some(ty), ids(args))
    }

    fn value(&mut self, value: Value) -> Word {
        let (ty, bits) = match value {
            Value::Reg(reg) => {
                let Some(&variable) = self.variables.get(&reg) else { return self.values[&reg] };
                return self.compute(Spv::Load, self.function.type_of(reg), &[variable]);
            }
            Value::Const(ty @ Type::Pointer(_), address @ 1..) => {
                let address = self.value(Value::i64(address as i64));
                return self.compute(Spv::ConvertUToPtr, ty, &[address]);
            }
            Value::Const(ty, bits) => (ty, bits),
        };
        let type_id = self.ty(ty);
        *self.constants.entry(value).or_insert_with(|| match ty {
            Type::Bool if bits == 0 => self.b.constant_false(type_id),
            Type::Bool => self.b.constant_true(type_id),
            Type::Pointer(_) => self.b.constant_null(type_id),
            Type::I64 | Type::F64 => self.b.constant_bit64(type_id, bits),
            _ => self.b.constant_bit32(type_id, bits as u32),
        })
    }

    fn terminator(&mut self, terminator: &Terminator, labels: &[Word]) {
        let value = terminator.args().first().map_or(0, |&value| self.value(value));
        match terminator {
            Terminator::Jump(target, _) => self.b.branch(labels[*target]),
            Terminator::Branch(_, [yes, no]) => {
                self.b.branch_conditional(value, labels[*yes], labels[*no], [])
            }
            Terminator::Switch { value: selector, cases, default } => {
                let wide = self.function.type_of(*selector) == Type::I64;
                let literal = |case| {
                    if wide { Operand::LiteralBit64(case) } else { Operand::LiteralBit32(case as u32) }
                };
                self.b.switch(
                    value,
                    labels[*default],
                    cases.iter().map(|&(case, target)| (literal(case), labels[target])),
                )
            }
            Terminator::Return(values) if !values.is_empty() => self.b.ret_value(value),
            Terminator::Return(_) | Terminator::Exit => self.b.ret(),
        }
        .expect("a block has begun");
    }

    fn instruction(&mut self, inst: &Inst) {
        let args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        let id = self.operation(inst, &args);
        for (index, result) in (0..).zip(&inst.results) {
            let mut id = id;
            if inst.results.len() > 1 {
                let ty = self.ty(self.function.type_of(*result));
                id = self.raw(
                    Spv::CompositeExtract,
                    Some(ty),
                    [Operand::IdRef(id), Operand::LiteralBit32(index)],
                );
            }
            match self.variables.get(result) {
                Some(&variable) => _ = self.raw(Spv::Store, None, ids(&[variable, id])),
                None => _ = self.values.insert(*result, id),
            }
        }
    }

    fn operation(&mut self, inst: &Inst, args: &[Word]) -> Word {
        // The type of the result, or of what is stored.
        let ty = inst
            .result()
            .map(Value::from)
            .or(inst.args.get(1).copied())
            .map_or(Type::I32, |value| self.function.type_of(value));
        let type_id = self.ty(ty);
        let result_type = inst.result().map(|_| type_id);
        match inst.op {
            Op::Copy => args[0],
            Op::Undefined => self.value(Value::Const(ty, 0)),
            Op::Select => self.compute(Spv::Select, ty, args),
            Op::Int(op) => self.compute(int_opcode(op, ty), ty, args),
            Op::NoWrap(op) => {
                let id = self.compute(int_opcode(op, ty), ty, args);
                self.b.decorate(id, Decoration::NoSignedWrap, []);
                id
            }
            Op::Float(op, _) => self.compute(float_opcode(op), ty, args),
            Op::Compare(compare) => self.compute(compare_opcode(compare), ty, args),
            Op::Convert(convert) => {
                let id = self.compute(convert_opcode(convert), ty, args);
                if let Convert::FloatToInt { .. } = convert {
                    self.b.decorate(id, Decoration::SaturatedConversion, []);
                }
                id
            }
            Op::Library(function) => {
                let head = [Operand::IdRef(self.opencl_std), Operand::LiteralExtInstInteger(function as u32)];
                self.raw(Spv::ExtInst, result_type, head.into_iter().chain(ids(args)))
            }
            Op::Intrinsic(intrinsic @ (Intrinsic::HalfToFloat | Intrinsic::ToNarrow(Narrow::Half))) => {
                self.require(Capability::Float16);
                let half = self.b.type_float(16, None);
                let [first, second] = if intrinsic == Intrinsic::HalfToFloat {
                    [Spv::Bitcast, Spv::FConvert]
                } else {
                    [Spv::FConvert, Spv::Bitcast]
                };
                let between = self.raw(first, Some(half), ids(args));
                self.compute(second, ty, &[between])
            }
            Op::Geometry(geometry, axis) => self.geometry(geometry, axis),
            Op::Address(object) => self.compute(Spv::Bitcast, ty, &[self.objects[&object]]),
            Op::Offset => self.compute(Spv::InBoundsPtrAccessChain, ty, args),
            Op::Load(access) | Op::Store(access) => {
                let count = inst.results.len() + args.len() - 1;
                let whole = if count == 1 { type_id } else { self.b.type_vector(type_id, count as u32) };
                let pointer = self.typed_pointer(inst.args[0], args[0], whole);
                let stored = match &args[1..] {
                    parts @ [_, _, ..] => Some(self.raw(Spv::CompositeConstruct, Some(whole), ids(parts))),
                    parts => parts.first().copied(),
                };
                let volatile =
                    if access.volatile { self.volatile(inst.args[0]) } else { spv::MemoryAccess::NONE };
                let tail = [
                    Operand::MemoryAccess(spv::MemoryAccess::ALIGNED | volatile),
                    Operand::LiteralBit32(access.align),
                ];
                let op = if result_type.is_some() { Spv::Load } else { Spv::Store };
                self.raw(
                    op,
                    result_type.and(Some(whole)),
                    ids(&[pointer]).chain(ids(stored.as_slice())).chain(tail),
                )
            }
            Op::Atomic(op, scope) => {
                if ty == Type::I64 {
                    self.require(Capability::Int64Atomics);
                }
                let (pointer, relaxed) =
                    (self.typed_pointer(inst.args[0], args[0], type_id), self.value(Value::i32(0)));
                let mut operands = vec![pointer, self.scope(scope), relaxed];
                operands.extend((op == AtomicOp::CompareExchange).then_some(relaxed));
                operands.extend(args[1..].iter().rev());
                self.raw(atomic_opcode(op), result_type, ids(&operands))
            }
            Op::Fence(scope) => {
                let operands = [self.scope(scope), self.all_memory()];
                self.raw(Spv::MemoryBarrier, None, ids(&operands))
            }
            Op::Barrier => {
                let operands = [self.scope(Scope::Block), self.scope(Scope::Block), self.all_memory()];
                self.raw(Spv::ControlBarrier, None, ids(&operands))
            }
            Op::Warp { op, .. } => self.sub_group(op, args),
            Op::Call(callee) => {
                self.compute(Spv::FunctionCall, ty, &[&[self.callees[callee - 1]], args].concat())
            }
            op => unreachable!("the passes lower {op:?}"),
        }
    }

    fn sub_group(&mut self, op: WarpOp, args: &[Word]) -> Word {
        let (scope, word) = (self.value(Value::i32(spv::Scope::Subgroup as i64)), self.ty(Type::I32));
        match op {
            WarpOp::Shuffle(_) => {
                self.require(Capability::GroupNonUniformShuffle);
                self.compute(Spv::GroupNonUniformShuffle, Type::I32, &[scope, args[0], args[1]])
            }
            WarpOp::Ballot => {
                self.require(Capability::GroupNonUniformBallot);
                let words = self.b.type_vector(word, 4);
                let all = self.raw(Spv::GroupNonUniformBallot, Some(words), ids(&[scope, args[0]]));
                self.raw(Spv::CompositeExtract, Some(word), [Operand::IdRef(all), Operand::LiteralBit32(0)])
            }
            WarpOp::Sync => {
                let operands = [scope, scope, self.all_memory()];
                self.raw(Spv::ControlBarrier, None, ids(&operands))
            }
        }
    }

    /// The marks of a `volatile` access. An atomic would pass the caches too, but not all memory takes atomics.
    fn volatile(&self, pointer: Value) -> spv::MemoryAccess {
        let may_be_cached = self.target.has_fault(Fault::CachedVolatiles)
            && self.target.processor != Processor::Cpu
            && matches!(self.function.type_of(pointer), Type::Pointer(Space::Global) | POINTER);
        spv::MemoryAccess::VOLATILE
            | if may_be_cached { spv::MemoryAccess::NONTEMPORAL } else { spv::MemoryAccess::NONE }
    }

    fn typed_pointer(&mut self, pointer: Value, id: Word, pointee: Word) -> Word {
        let Type::Pointer(space) = self.function.type_of(pointer) else {
            unreachable!("addresses are pointers")
        };
        if pointee == self.ty(Type::I8) {
            return id;
        }
        let ty = self.pointer_type(storage_class(space), pointee);
        self.raw(Spv::Bitcast, Some(ty), ids(&[id]))
    }

    fn scope(&mut self, scope: Scope) -> Word {
        self.value(Value::i32(match scope {
            Scope::Block => spv::Scope::Workgroup,
            Scope::Device => spv::Scope::Device,
            Scope::System if self.target.has_fault(Fault::NoSystemScope) => spv::Scope::Device,
            Scope::System => spv::Scope::CrossDevice,
        } as i64))
    }

    fn all_memory(&mut self) -> Word {
        use spv::MemorySemantics as Semantics;
        let semantics = Semantics::SEQUENTIALLY_CONSISTENT
            | Semantics::WORKGROUP_MEMORY
            | Semantics::CROSS_WORKGROUP_MEMORY;
        self.value(Value::i32(semantics.bits().into()))
    }

    fn geometry(&mut self, geometry: Geometry, axis: u8) -> Word {
        let built_in = match geometry {
            Geometry::ThreadIdx => spv::BuiltIn::LocalInvocationId,
            Geometry::BlockIdx => spv::BuiltIn::WorkgroupId,
            Geometry::BlockDim => spv::BuiltIn::WorkgroupSize,
            Geometry::GridDim => spv::BuiltIn::NumWorkgroups,
        };
        let long = self.ty(Type::I64);
        let vector = self.b.type_vector(long, 3);
        let pointer = self.pointer_type(StorageClass::Input, vector);
        let variable = *self.built_ins.entry(built_in).or_insert_with(|| {
            let id = self.b.id();
            let variable = dr::Instruction::new(
                Spv::Variable,
                Some(pointer),
                Some(id),
                vec![StorageClass::Input.into()],
            );
            self.b.insert_types_global_values(InsertPoint::End, variable);
            self.b.decorate(id, Decoration::BuiltIn, [built_in.into()]);
            self.b.decorate(id, Decoration::Constant, []);
            let linkage = [format!("__spirv_BuiltIn{built_in:?}").into(), spv::LinkageType::Import.into()];
            self.b.decorate(id, Decoration::LinkageAttributes, linkage);
            id
        });
        let all = self.raw(Spv::Load, Some(vector), ids(&[variable]));
        let one = self.raw(
            Spv::CompositeExtract,
            Some(long),
            [Operand::IdRef(all), Operand::LiteralBit32(axis.into())],
        );
        self.compute(Spv::UConvert, Type::I32, &[one])
    }
}

fn ids(words: &[Word]) -> impl Iterator<Item = Operand> {
    words.iter().map(|&word| Operand::IdRef(word))
}

fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Global => StorageClass::CrossWorkgroup,
        Space::Shared => StorageClass::Workgroup,
        Space::Private => StorageClass::Function,
        Space::Generic => StorageClass::Generic,
    }
}

fn int_opcode(op: IntOp, ty: Type) -> Spv {
    match (op, ty) {
        (IntOp::And, Type::Bool) => Spv::LogicalAnd,
        (IntOp::Or, Type::Bool) => Spv::LogicalOr,
        (IntOp::Xor, Type::Bool) => Spv::LogicalNotEqual,
        (IntOp::Add, _) => Spv::IAdd,
        (IntOp::Sub, _) => Spv::ISub,
        (IntOp::Mul, _) => Spv::IMul,
        (IntOp::UDiv, _) => Spv::UDiv,
        (IntOp::SDiv, _) => Spv::SDiv,
        (IntOp::URem, _) => Spv::UMod,
        (IntOp::SRem, _) => Spv::SRem,
        (IntOp::And, _) => Spv::BitwiseAnd,
        (IntOp::Or, _) => Spv::BitwiseOr,
        (IntOp::Xor, _) => Spv::BitwiseXor,
        (IntOp::Shl, _) => Spv::ShiftLeftLogical,
        (IntOp::LShr, _) => Spv::ShiftRightLogical,
        (IntOp::AShr, _) => Spv::ShiftRightArithmetic,
    }
}

fn float_opcode(op: FloatOp) -> Spv {
    match op {
        FloatOp::Add => Spv::FAdd,
        FloatOp::Sub => Spv::FSub,
        FloatOp::Mul => Spv::FMul,
        FloatOp::Div => Spv::FDiv,
        FloatOp::Neg => Spv::FNegate,
    }
}

fn compare_opcode(compare: Compare) -> Spv {
    match compare {
        Compare::Eq => Spv::IEqual,
        Compare::Ne => Spv::INotEqual,
        Compare::ULt => Spv::ULessThan,
        Compare::ULe => Spv::ULessThanEqual,
        Compare::SLt => Spv::SLessThan,
        Compare::SLe => Spv::SLessThanEqual,
        Compare::FloatEq => Spv::FOrdEqual,
        Compare::FloatNe => Spv::FUnordNotEqual,
        Compare::FloatLt => Spv::FOrdLessThan,
        Compare::FloatLe => Spv::FOrdLessThanEqual,
    }
}

fn convert_opcode(convert: Convert) -> Spv {
    match convert {
        Convert::Resize => Spv::UConvert,
        Convert::SignExtend => Spv::SConvert,
        Convert::Bits => Spv::Bitcast,
        Convert::Float => Spv::FConvert,
        Convert::IntToFloat { signed: true } => Spv::ConvertSToF,
        Convert::IntToFloat { signed: false } => Spv::ConvertUToF,
        Convert::FloatToInt { signed: true } => Spv::ConvertFToS,
        Convert::FloatToInt { signed: false } => Spv::ConvertFToU,
        Convert::PointerToInt => Spv::ConvertPtrToU,
        Convert::IntToPointer => Spv::ConvertUToPtr,
        Convert::ToGeneric => Spv::PtrCastToGeneric,
    }
}

fn atomic_opcode(op: AtomicOp) -> Spv {
    match op {
        AtomicOp::Load => Spv::AtomicLoad,
        AtomicOp::Store => Spv::AtomicStore,
        AtomicOp::Exchange => Spv::AtomicExchange,
        AtomicOp::CompareExchange => Spv::AtomicCompareExchange,
        AtomicOp::Add => Spv::AtomicIAdd,
        AtomicOp::And => Spv::AtomicAnd,
        AtomicOp::Or => Spv::AtomicOr,
        AtomicOp::Xor => Spv::AtomicXor,
        AtomicOp::SMin => Spv::AtomicSMin,
        AtomicOp::SMax => Spv::AtomicSMax,
        AtomicOp::UMin => Spv::AtomicUMin,
        AtomicOp::UMax => Spv::AtomicUMax,
        _ => unreachable!("the passes lower atomic {op:?}"),
    }
}
