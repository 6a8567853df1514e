//! Addresses, loads and stores, atomics, fences and asynchronous copies.

use rosehip_ptx::{Shape, Type as Ptx};

use super::super::function::one;
use super::super::types::Scalar;
use super::Lowering;
use super::floats::scalar;
use super::operands::{pack, register_type, unpack};
use crate::ir::{
    Access, Arithmetic, AtomicOp, Builder, Intrinsic, Op, POINTER, Scope, Space, Type, Value, Values,
};

/// The 32 bits by which PTX names a place in shared memory. They are the low bits of its generic address, so they keep
/// its alignment.
fn shared_address(b: &Builder, pointer: Value) -> Value {
    b.cast(pointer, Type::I32)
}

fn shared_pointer(b: &Builder, address: Value) -> Value {
    b.emit(Op::Intrinsic(Intrinsic::SharedPointer), POINTER, &[address])
}

impl Lowering<'_> {
    pub(super) fn memory(&self) -> Option<Values> {
        let (b, inst) = (self.b, self.inst);
        match inst.name() {
            "ld" | "ldu" => return Some(self.ordered(|| self.load())),
            "st" => self.ordered(|| self.store()),
            "atom" => return Some(one(self.ordered(|| self.atomic(1)))),
            "red" => _ = self.ordered(|| self.atomic(0)),
            "membar" | "fence" => b.effect(Op::Fence(self.scope()), &[]),
            "cvta" => {
                // Every other space's addresses are generic ones.
                let address = self.held(&inst.operands[1].terms[0]);
                return Some(one(match (self.is_shared(), inst.has("to")) {
                    (false, _) => address,
                    (true, true) => shared_address(b, address),
                    (true, false) => shared_pointer(b, b.cast(address, Type::I32)),
                }));
            }
            "isspacep" => {
                let pointer = b.cast(self.held(&inst.operands[1].terms[0]), POINTER);
                let is_in = |space| b.emit(Op::Intrinsic(Intrinsic::InSpace(space)), Type::Bool, &[pointer]);
                // Constants lie in global memory, and a kernel's parameters in private memory.
                return Some(one(match () {
                    _ if self.is_shared() => is_in(Space::Shared),
                    _ if inst.has("local") => is_in(Space::Private),
                    _ if inst.has("global") => b.not(b.or(is_in(Space::Shared), is_in(Space::Private))),
                    _ => Value::FALSE,
                }));
            }
            // A copy is complete at once, so there is never one to wait for.
            "cp" if inst.has("global") => self.copy(),
            "cp" => {}
            // Hints about NVIDIA's caches.
            "prefetch" | "prefetchu" | "applypriority" | "discard" => {}
            "createpolicy" => return Some(one(Value::i64(0))),
            _ => return None,
        }
        Some(Values::new())
    }

    fn is_shared(&self) -> bool {
        self.inst.has("shared") || self.inst.has("shared::cta")
    }

    /// The pointer that an operand names, in the opcode's space.
    pub(super) fn pointer(&self, index: usize) -> Value {
        self.pointer_of(index, |address| address)
    }

    /// The same, with its address passed through `carry`.
    pub(super) fn pointer_of(&self, index: usize, carry: impl Fn(Value) -> Value) -> Value {
        let (b, operand) = (self.b, &self.inst.operands[index]);
        let base = self.held(&operand.terms[0]);
        let offset = if let Shape::Address { offset } = operand.shape { offset } else { 0 };
        // A copy names both spaces, and its source is the global one.
        if self.is_shared() && !(self.inst.has("global") && index == 1) {
            return shared_pointer(b, b.add(carry(shared_address(b, base)), offset));
        }
        b.offset(carry(b.cast(base, POINTER)), offset)
    }

    /// The 32 bits of an operand's address in shared memory.
    pub(super) fn short_address(&self, index: usize) -> Value {
        let operand = &self.inst.operands[index];
        let offset = if let Shape::Address { offset } = operand.shape { offset } else { 0 };
        self.b.add(shared_address(self.b, self.held(&operand.terms[0])), offset)
    }

    fn scope(&self) -> Scope {
        self.inst.choose([("cta", Scope::Block), ("sys", Scope::System)]).unwrap_or(Scope::Device)
    }

    /// Puts the fences around an access that its opcode asks for.
    fn ordered<T>(&self, access: impl FnOnce() -> T) -> T {
        let fence_if = |order| {
            if self.inst.has(order) || self.inst.has("acq_rel") {
                self.b.effect(Op::Fence(self.scope()), &[]);
            }
        };
        fence_if("release");
        let result = access();
        fence_if("acquire");
        result
    }

    /// Whether other threads may be using the memory. Older code says so by going past the first cache.
    fn is_contended(&self) -> bool {
        ["volatile", "relaxed", "acquire", "release", "cg", "cv", "wt"].iter().any(|word| self.inst.has(word))
    }

    /// In how many pieces of what type `count` elements move. Threads count on seeing a contended vector whole.
    fn pieces(&self, count: usize) -> (usize, Type) {
        let (element, bits) = (register_type(self.ty()), count as u32 * self.ty().bits);
        if self.is_contended() && count > 1 {
            (bits.div_ceil(64) as usize, Type::int(bits))
        } else {
            (count, element)
        }
    }

    /// Each piece's address and access.
    fn accesses(&self, index: usize, (count, ty): (usize, Type)) -> impl Iterator<Item = (Value, Access)> {
        let (align, volatile) = (count as u32 * ty.size(), self.is_contended());
        let piece = move |offset: u32| {
            Access { align, volatile, continues: volatile && offset > 0 }.at(offset.into())
        };
        let (start, offsets) = (self.pointer(index), (0..count as u32).map(move |piece| piece * ty.size()));
        offsets.map(move |offset| (self.b.offset(start, i64::from(offset)), piece(offset)))
    }

    /// The operation for an access of one piece that the opcode makes atomic.
    fn atomic_access(&self, op: AtomicOp, (count, ty): (usize, Type)) -> Option<(Op, Type)> {
        let is_atomic = ["relaxed", "acquire", "release"].iter().any(|word| self.inst.has(word));
        (is_atomic && count == 1).then(|| (Op::Atomic(op, self.scope()), Type::int(ty.bits())))
    }

    fn load(&self) -> Values {
        let (b, count) = (self.b, self.inst.operands[0].terms.len());
        let pieces = self.pieces(count);
        let load = |(pointer, access)| match self.atomic_access(AtomicOp::Load, pieces) {
            Some((op, ty)) => b.emit(op, ty, &[pointer]),
            None => b.load_with(pieces.1, pointer, access),
        };
        let loaded: Values = self.accesses(1, pieces).map(load).collect();
        loaded.into_iter().flat_map(|piece| unpack(b, piece, count / pieces.0)).collect()
    }

    fn store(&self) {
        let (b, values) = (self.b, self.vector(1, self.ty()));
        let pieces = self.pieces(values.len());
        for ((pointer, access), parts) in self.accesses(0, pieces).zip(values.chunks(values.len() / pieces.0))
        {
            let piece = pack(b, parts, pieces.1);
            match self.atomic_access(AtomicOp::Store, pieces) {
                Some((op, ty)) => b.effect(op, &[pointer, b.cast(piece, ty)]),
                None => b.store_with(pointer, piece, access),
            }
        }
    }

    /// A read-modify-write of the address in the operand `first`.
    fn atomic(&self, first: usize) -> Value {
        let (b, ty, scope, pointer) = (self.b, self.ty(), self.scope(), self.pointer(first));
        let operand = self.source(first + 1, ty);
        if self.inst.has("cas") {
            return b.atomic(
                AtomicOp::CompareExchange,
                scope,
                pointer,
                &[operand, self.source(first + 2, ty)],
            );
        }
        if let Scalar::Narrow(format) = scalar(ty) {
            let (add, ty) = (Op::Intrinsic(Intrinsic::Narrow(Arithmetic::Add, format)), register_type(ty));
            let seen = b.variable(b.emit(Op::Atomic(AtomicOp::Load, scope), ty, &[pointer]));
            b.do_while(|| {
                let old = Value::from(b.variable(seen));
                b.set(
                    seen,
                    b.atomic(
                        AtomicOp::CompareExchange,
                        scope,
                        pointer,
                        &[old, b.emit(add, ty, &[old, operand])],
                    ),
                );
                b.ne(seen, old)
            });
            return seen.into();
        }
        let operations = [
            ("and", AtomicOp::And),
            ("or", AtomicOp::Or),
            ("xor", AtomicOp::Xor),
            ("add", if ty.is_float() { AtomicOp::FloatAdd } else { AtomicOp::Add }),
            ("min", if ty.is_signed() { AtomicOp::SMin } else { AtomicOp::UMin }),
            ("max", if ty.is_signed() { AtomicOp::SMax } else { AtomicOp::UMax }),
            ("inc", AtomicOp::WrappingIncrement),
            ("dec", AtomicOp::WrappingDecrement),
        ];
        b.atomic(self.inst.choose(operations).unwrap_or(AtomicOp::Exchange), scope, pointer, &[operand])
    }

    pub(super) fn copy_size(&self) -> i64 {
        self.immediate(2).clamp(4, 16)
    }

    /// The bytes that `cp.async` takes from its source. The rest are zeros.
    pub(super) fn source_size(&self) -> Value {
        let (b, inst) = (self.b, self.inst);
        if inst.operands.len() <= 3 + usize::from(inst.has("L2::cache_hint")) {
            return Value::i32(self.copy_size());
        }
        // The operand is that size, or a predicate that says to ignore the source.
        let term = &inst.operands[3].terms[0];
        match b.type_of(self.held(term)) {
            Type::Bool => b.select(self.read(term, Ptx::PRED), Value::i32(0), self.copy_size()),
            _ => self.read(term, Ptx::U32),
        }
    }

    fn copy(&self) {
        let (b, to, from, size) = (self.b, self.pointer(0), self.pointer(1), self.copy_size());
        let (align, present) = (1 << size.trailing_zeros(), self.source_size());
        let copy_all = || b.effect(Op::MoveMemory { align }, &[to, from, Value::i64(size)]);
        if present.constant() == Some(size as u64) {
            return copy_all();
        }
        let is_short = b.ult(present, size);
        b.when(b.not(is_short), copy_all);
        b.when(is_short, || {
            b.effect(Op::FillMemory { align }, &[to, Value::Const(Type::I8, 0), Value::i64(size)]);
            b.repeat(present, |index| b.store(b.offset(to, index), b.load(Type::I8, b.offset(from, index))));
        });
    }
}
