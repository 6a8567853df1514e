//! Appends instructions to a function. Its methods take `&self`, so that expressions can nest.

use std::cell::{Cell, RefCell};

use super::*;

pub struct Builder {
    function: RefCell<Function>,
    block: Cell<BlockId>,
    location: Cell<Location>,
}

/// A value, or a literal that takes the type of the operand beside it.
pub trait Operand {
    fn of_type(self, ty: Type) -> Value;
}

impl Operand for Value {
    fn of_type(self, _: Type) -> Value {
        self
    }
}

impl Operand for Reg {
    fn of_type(self, _: Type) -> Value {
        self.into()
    }
}

impl Operand for i64 {
    fn of_type(self, ty: Type) -> Value {
        if ty.is_float() { (self as f64).of_type(ty) } else { Value::bits(ty, self as u64) }
    }
}

impl Operand for f64 {
    fn of_type(self, ty: Type) -> Value {
        Value::Const(ty, if ty == Type::F32 { (self as f32).to_bits().into() } else { self.to_bits() })
    }
}

/// What [`Function::rewrite`] does with an instruction, after any that were emitted for it.
pub enum Outcome {
    Keep,
    Remove,
    /// Removes it, and gives its result this value.
    Replace(Value),
}

impl Function {
    /// Shows each instruction to `visit`, with a builder placed before it that may also add control flow.
    pub fn rewrite(&mut self, visit: impl FnMut(&Builder, &mut Inst) -> Outcome) {
        self.rewrite_blocks(0..self.blocks.len(), visit);
    }

    pub fn rewrite_blocks(
        &mut self,
        blocks: impl IntoIterator<Item = BlockId>,
        mut visit: impl FnMut(&Builder, &mut Inst) -> Outcome,
    ) {
        let b = Builder::resume(std::mem::take(self));
        for id in blocks {
            let block = b.edit(|function| std::mem::take(&mut function.blocks[id]));
            b.edit(|function| function.blocks[id].parameters = block.parameters);
            b.move_to(id);
            for mut inst in block.insts {
                b.locate(inst.location);
                match (visit(&b, &mut inst), inst.result()) {
                    (Outcome::Keep, _) => b.push(inst),
                    (Outcome::Replace(value), Some(result)) => b.set(result, value),
                    (Outcome::Replace(_) | Outcome::Remove, _) => {}
                }
            }
            b.terminate(block.terminator);
        }
        *self = b.finish();
    }

    /// Lets `emit` add to the function, with a builder at the end of the entry block.
    pub fn build<T>(&mut self, emit: impl FnOnce(&Builder) -> T) -> T {
        let b = Builder::resume(std::mem::take(self));
        let result = emit(&b);
        *self = b.finish();
        result
    }

    /// Empties the entry block into a new one, which it returns, so that code can go before it.
    pub fn open_entry(&mut self) -> BlockId {
        let entry = std::mem::take(&mut self.blocks[0]);
        self.blocks.push(entry);
        self.blocks.len() - 1
    }
}

macro_rules! binary_methods {
    ($method:ident: $($name:ident => $op:expr),*) => {$(
        pub fn $name(&self, left: impl Into<Value>, right: impl Operand) -> Value {
            self.$method($op, left.into(), right)
        }
    )*};
}

impl Builder {
    /// Starts an empty function.
    pub fn start() -> Self {
        Self::resume(Function { blocks: vec![Block::default()], ..Function::default() })
    }

    /// Continues `function`, at the end of its entry block.
    fn resume(function: Function) -> Self {
        Self { function: RefCell::new(function), block: Cell::new(0), location: Cell::default() }
    }

    pub fn finish(self) -> Function {
        self.function.into_inner()
    }

    pub fn edit<T>(&self, change: impl FnOnce(&mut Function) -> T) -> T {
        change(&mut self.function.borrow_mut())
    }

    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function.borrow().type_of(value)
    }

    pub fn new_reg(&self, ty: Type) -> Reg {
        self.edit(|function| function.new_reg(ty))
    }

    pub fn parameter(&self, ty: Type) -> Reg {
        let reg = self.new_reg(ty);
        self.edit(|function| function.parameters.push(reg));
        reg
    }

    /// Adds private memory, and returns its number.
    pub fn new_private(&self, allocation: Allocation) -> u32 {
        self.edit(|function| {
            function.privates.push(allocation);
            function.privates.len() as u32 - 1
        })
    }

    /// The address of new private memory.
    pub fn private(&self, allocation: Allocation) -> Value {
        self.address(Object::Private(self.new_private(allocation)))
    }

    pub fn new_block(&self) -> BlockId {
        self.edit(|function| {
            function.blocks.push(Block::default());
            function.blocks.len() - 1
        })
    }

    pub fn current_block(&self) -> BlockId {
        self.block.get()
    }

    pub fn move_to(&self, block: BlockId) {
        self.block.set(block);
    }

    /// Gives `location` to the instructions that follow.
    pub fn locate(&self, location: Location) {
        self.location.set(location);
    }

    pub fn terminate(&self, terminator: Terminator) {
        self.edit(|function| function.blocks[self.block.get()].terminator = terminator);
    }

    pub fn jump(&self, target: BlockId) {
        self.terminate(Terminator::jump(target));
    }

    /// Ends the current block, and goes on in a new one that nothing reaches yet.
    pub fn leave(&self, terminator: Terminator) -> BlockId {
        self.terminate(terminator);
        self.move_to(self.new_block());
        self.current_block()
    }

    /// Goes on in a new block.
    pub fn go_on(&self) {
        let next = self.new_block();
        self.jump(next);
        self.move_to(next);
    }

    pub fn when(&self, condition: impl Into<Value>, then: impl FnOnce()) {
        let targets @ [body, after] = [self.new_block(), self.new_block()];
        self.terminate(Terminator::Branch(condition.into(), targets));
        self.move_to(body);
        then();
        self.jump(after);
        self.move_to(after);
    }

    /// Runs `body` until it returns false.
    pub fn do_while(&self, body: impl FnOnce() -> Value) {
        let targets @ [start, after] = [self.new_block(), self.new_block()];
        self.jump(start);
        self.move_to(start);
        self.terminate(Terminator::Branch(body(), targets));
        self.move_to(after);
    }

    /// Runs `body` for 0 up to, but not including, the unsigned `count`.
    pub fn repeat(&self, count: Value, body: impl FnOnce(Value)) {
        let index = self.variable(Value::Const(self.type_of(count), 0));
        self.when(self.ne(count, 0), || {
            self.do_while(|| {
                body(index.into());
                self.set(index, self.add(index, 1));
                self.ult(index, count)
            });
        });
    }

    pub fn push(&self, mut inst: Inst) {
        if inst.location.line == 0 {
            inst.location = self.location.get();
        }
        self.edit(|function| function.blocks[self.block.get()].insts.push(inst));
    }

    pub fn emit(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        let result = self.new_reg(ty);
        self.push(Inst::new(op, &[result], args));
        result.into()
    }

    pub fn effect(&self, op: Op, args: &[Value]) {
        self.push(Inst::new(op, &[], args));
    }

    pub fn variable(&self, initial: impl Into<Value>) -> Reg {
        let initial = initial.into();
        let reg = self.new_reg(self.type_of(initial));
        self.set(reg, initial);
        reg
    }

    pub fn set(&self, reg: Reg, value: impl Operand) {
        self.push(Inst::copy(reg, value.of_type(self.type_of(reg))));
    }

    /// Says that what `reg` holds is no longer needed.
    pub fn forget(&self, reg: Reg) {
        self.push(Inst::new(Op::Undefined, &[reg], &[]));
    }

    /// Sets `reg` only if `condition` holds, without branching.
    pub fn set_if(&self, condition: Value, reg: Reg, value: impl Operand) {
        self.set(reg, self.select(condition, value.of_type(self.type_of(reg)), reg));
    }

    pub fn select(
        &self,
        condition: impl Into<Value>,
        if_true: impl Into<Value>,
        if_false: impl Operand,
    ) -> Value {
        let if_true = if_true.into();
        let ty = self.type_of(if_true);
        self.emit(Op::Select, ty, &[condition.into(), if_true, if_false.of_type(ty)])
    }

    pub fn binary(&self, op: Op, left: Value, right: impl Operand) -> Value {
        let ty = self.type_of(left);
        self.emit(op, ty, &[left, right.of_type(ty)])
    }

    pub fn compare(&self, compare: Compare, left: Value, right: impl Operand) -> Value {
        self.emit(Op::Compare(compare), Type::Bool, &[left, right.of_type(self.type_of(left))])
    }

    binary_methods!(binary:
        add => Op::Int(IntOp::Add), sub => Op::Int(IntOp::Sub), mul => Op::Int(IntOp::Mul),
        and => Op::Int(IntOp::And), or => Op::Int(IntOp::Or), xor => Op::Int(IntOp::Xor),
        shl => Op::Int(IntOp::Shl), lshr => Op::Int(IntOp::LShr), ashr => Op::Int(IntOp::AShr),
        fadd => Op::Float(FloatOp::Add, Freedom::Exact), fsub => Op::Float(FloatOp::Sub, Freedom::Exact),
        fmul => Op::Float(FloatOp::Mul, Freedom::Exact), fdiv => Op::Float(FloatOp::Div, Freedom::Exact)
    );

    binary_methods!(compare:
        eq => Compare::Eq, ne => Compare::Ne, ult => Compare::ULt, ule => Compare::ULe, slt => Compare::SLt,
        feq => Compare::FloatEq, fne => Compare::FloatNe, flt => Compare::FloatLt
    );

    pub fn not(&self, value: impl Into<Value>) -> Value {
        self.xor(value, -1)
    }

    pub fn neg(&self, value: Value) -> Value {
        self.sub(Value::Const(self.type_of(value), 0), value)
    }

    pub fn fneg(&self, value: Value) -> Value {
        self.emit(Op::Float(FloatOp::Neg, Freedom::Exact), self.type_of(value), &[value])
    }

    /// The lesser of two values under `less`.
    pub fn min(&self, less: Compare, left: Value, right: Value) -> Value {
        self.select(self.compare(less, left, right), left, right)
    }

    pub fn max(&self, less: Compare, left: Value, right: Value) -> Value {
        self.select(self.compare(less, left, right), right, left)
    }

    /// An OpenCL built-in that returns its first argument's type.
    pub fn library(&self, function: Library, args: &[Value]) -> Value {
        self.emit(Op::Library(function), self.type_of(args[0]), args)
    }

    /// The number of zero bits below the lowest one.
    pub fn trailing_zeros(&self, value: Value) -> Value {
        self.library(Library::popcount, &[self.and(self.sub(value, 1), self.not(value))])
    }

    /// Applies `convert`, unless the value has the type already.
    pub fn convert(&self, convert: Convert, value: Value, ty: Type) -> Value {
        match (value, convert) {
            _ if self.type_of(value) == ty => value,
            (Value::Const(_, bits), Convert::Resize | Convert::Bits) => Value::bits(ty, bits),
            (Value::Const(from, bits), Convert::SignExtend) => {
                Value::bits(ty, sign_extend(bits, from.bits()) as u64)
            }
            (_, Convert::SignExtend) if ty.size() < self.type_of(value).size() => self.cast(value, ty),
            _ => self.emit(Op::Convert(convert), ty, &[value]),
        }
    }

    /// Reads a value's bits as any other type, zero-extending or truncating them. Any set bit is true.
    pub fn cast(&self, value: impl Into<Value>, ty: Type) -> Value {
        let value = value.into();
        let as_int = |ty: Type| Type::int(ty.bits());
        match (self.type_of(value), ty) {
            (from, to) if from == to => value,
            (Type::Bool, _) => self.cast(self.select(value, Value::Const(as_int(ty), 1), 0), ty),
            (Type::Pointer(_), _) => self.cast(self.convert(Convert::PointerToInt, value, Type::I64), ty),
            (from @ (Type::F32 | Type::F64), _) => {
                self.cast(self.convert(Convert::Bits, value, as_int(from)), ty)
            }
            (_, Type::Bool) => self.ne(value, 0),
            (_, Type::Pointer(_)) => self.convert(Convert::IntToPointer, self.cast(value, Type::I64), ty),
            (_, Type::F32 | Type::F64) => self.convert(Convert::Bits, self.cast(value, as_int(ty)), ty),
            _ => self.convert(Convert::Resize, value, ty),
        }
    }

    pub fn address(&self, object: Object) -> Value {
        self.emit(Op::Address(object), POINTER, &[])
    }

    pub fn offset(&self, pointer: impl Into<Value>, bytes: impl Operand) -> Value {
        match bytes.of_type(Type::I64) {
            Value::Const(_, 0) => pointer.into(),
            bytes => self.emit(Op::Offset, POINTER, &[pointer.into(), self.cast(bytes, Type::I64)]),
        }
    }

    /// The address of element `index`, an unsigned number, in an array of `ty`.
    pub fn element(&self, array: Value, ty: Type, index: impl Into<Value>) -> Value {
        self.offset(array, self.mul(self.cast(index, Type::I64), i64::from(ty.size())))
    }

    pub fn load_with(&self, ty: Type, pointer: Value, access: Access) -> Value {
        let stored = if ty == Type::Bool { Type::I8 } else { ty };
        self.cast(self.emit(Op::Load(access), stored, &[pointer]), ty)
    }

    pub fn store_with(&self, pointer: Value, value: Value, access: Access) {
        let stored = if self.type_of(value) == Type::Bool { self.cast(value, Type::I8) } else { value };
        self.effect(Op::Store(access), &[pointer, stored]);
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        self.load_with(ty, pointer, Access::aligned(ty.size()))
    }

    pub fn store(&self, pointer: Value, value: impl Into<Value>) {
        let value = value.into();
        self.store_with(pointer, value, Access::aligned(self.type_of(value).size()));
    }

    /// A read-modify-write, which returns the old value.
    pub fn atomic(&self, op: AtomicOp, scope: Scope, pointer: Value, operands: &[Value]) -> Value {
        self.emit(Op::Atomic(op, scope), self.type_of(operands[0]), &[&[pointer], operands].concat())
    }

    pub fn geometry(&self, geometry: Geometry) -> [Value; 3] {
        [0, 1, 2].map(|axis| self.emit(Op::Geometry(geometry, axis), Type::I32, &[]))
    }

    /// The thread's number in its block, x first.
    pub fn thread_number(&self) -> Value {
        let ([x, y, z], [width, height, _]) =
            (self.geometry(Geometry::ThreadIdx), self.geometry(Geometry::BlockDim));
        self.add(x, self.mul(width, self.add(y, self.mul(height, z))))
    }

    pub fn thread_count(&self) -> Value {
        let [x, y, z] = self.geometry(Geometry::BlockDim);
        self.mul(self.mul(x, y), z)
    }
}
