//! What the kernels keep in global and shared memory.

use rosehip_ir::ir::{Allocation, Builder, Object, Type, Value};

pub const MOST_THREADS: i64 = 128;
pub const BLOCKS: i64 = 2;

/// The bytes of an array with a word for each thread of a launch.
const ROW: i64 = 4 * MOST_THREADS * BLOCKS;

/// The results come first, and are the first argument. The second is the rest.
pub const WORK_START: u64 = ROW as u64;

/// How many such arrays the rest has.
pub const WORK_ROWS: i64 = 16;

pub const SIZE: usize = (WORK_START as i64 + ROW * WORK_ROWS) as usize;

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

pub fn work(b: &Builder, row: i64, index: Value) -> Value {
    b.element(b.offset(b.address(Object::Pointee { index: 1, restrict: false }), row * ROW), Type::I32, index)
}
