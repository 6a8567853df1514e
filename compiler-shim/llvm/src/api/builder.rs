//! Adds instructions.

use std::ffi::c_char;

use super::{Builder, NO_NAME, Ordering, Type, Value};

methods! { Builder:
    pub fn store(value: Value, address: Value) -> Value = LLVMBuildStore;
    pub fn leave() -> Value = LLVMBuildRetVoid;
    pub(super) fn move_before(instruction: Value) = LLVMPositionBuilderBefore;
    pub(super) fn dispose() = LLVMDisposeBuilder;
    fn build_fence(ordering: Ordering, scope: u32, name: *const c_char) -> Value = LLVMBuildFenceSyncScope;
    fn build_freeze(value: Value, name: *const c_char) -> Value = LLVMBuildFreeze;
    fn build_alloca(ty: Type, name: *const c_char) -> Value = LLVMBuildAlloca;
    fn build_load(ty: Type, address: Value, name: *const c_char) -> Value = LLVMBuildLoad2;
    fn build_copy(to: Value, to_align: u32, from: Value, from_align: u32, size: Value) -> Value = LLVMBuildMemCpy;
    fn build_chain(ty: Type, base: Value, indices: *const Value, count: u32, name: *const c_char) -> Value
        = LLVMBuildInBoundsGEP2;
    fn build_call(ty: Type, callee: Value, arguments: *const Value, count: u32, name: *const c_char) -> Value
        = LLVMBuildCall2;
}

impl Builder {
    pub fn fence(self, scope: u32) {
        self.build_fence(Ordering::SequentiallyConsistent, scope, NO_NAME);
    }

    pub fn freeze(self, value: Value) -> Value {
        self.build_freeze(value, NO_NAME)
    }

    pub fn allocate(self, ty: Type) -> Value {
        self.build_alloca(ty, NO_NAME)
    }

    pub fn load(self, ty: Type, address: Value, align: u32) -> Value {
        let load = self.build_load(ty, address, NO_NAME);
        load.set_alignment(align);
        load
    }

    /// Each address comes with its alignment.
    pub fn copy(self, (to, to_align): (Value, u32), (from, from_align): (Value, u32), size: u64) {
        self.build_copy(to, to_align, from, from_align, to.context().int(64).constant(size, false));
    }

    pub fn offset(self, address: Value, bytes: u64) -> Value {
        let index = address.context().int(64).constant(bytes, false);
        self.build_chain(address.context().int(8), address, &raw const index, 1, NO_NAME)
    }

    pub fn call(self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        self.build_call(ty, callee, arguments.as_ptr(), arguments.len() as u32, NO_NAME)
    }
}
