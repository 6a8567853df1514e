//! What the kernels keep in global and shared memory.

use rosehip_ir::ir::{Allocation, Builder, Object, Type, Value};

pub const MOST_THREADS: i64 = 128;
pub const BLOCKS: i64 = 2;

/// The bytes of an array with a word for each thread of a launch.
const ROW: i64 = 4 * MOST_THREADS * BLOCKS;

/// How many arrays of flags there are. Each is an argument of its own.
pub const FLAG_ROWS: i64 = 2;

/// The kernel's pointer arguments, by where each starts: the results, the flags, and three arrays for the rest.
pub const POINTERS: [u64; 4] = [0, ROW as u64, 2 * ROW as u64, 3 * ROW as u64];

/// The index of its one integer argument.
pub const NUMBER: u32 = POINTERS.len() as u32;

pub const SIZE: usize = 6 * ROW as usize;

/// The shared arrays, each with a word for each thread.
#[derive(Clone, Copy)]
pub enum Shared {
    /// Passes values between barriers.
    Exchange,
    /// Passes values in lockstep.
    Steps,
    /// What threads leave behind when they return.
    Parting,
    /// Locks, flags, and what they guard.
    Words,
}

pub const SHARED: [Allocation; 4] = [Allocation { size: 4 * MOST_THREADS as u64, align: 4 }; 4];

pub fn shared(b: &Builder, array: Shared, index: Value) -> Value {
    b.element(b.address(Object::Shared(array as u32)), Type::I32, index)
}

pub fn result(b: &Builder, index: Value) -> Value {
    b.element(b.address(Object::Pointee { index: 0, restrict: false }), Type::I32, index)
}

pub fn flag(b: &Builder, row: i64, index: Value) -> Value {
    b.element(b.address(Object::Pointee { index: 1 + row as u32, restrict: false }), Type::I32, index)
}

pub fn work(b: &Builder, row: i64, index: Value) -> Value {
    b.element(b.offset(b.address(Object::Pointee { index: 3, restrict: false }), row * ROW), Type::I32, index)
}
