//! The imports about blocks and the grid: where a thread is, barriers, and clocks.

use super::{Call, FunctionReader, Id, one};
use crate::ir::{Allocation, AtomicOp, Builder, Geometry, Object, Op, Scope, Type, Value, Values};
use crate::{Hidden, Result};

impl FunctionReader<'_> {
    pub(super) fn block_import(&mut self, call: Call) -> Result<Option<Values>> {
        let b = self.b;
        Ok(Some(one(match *call.words {
            ["amdgcn", "workitem", "id", axis] => return self.own_import(&format!("thread_idx_{axis}"), &[]),
            ["amdgcn", "workgroup", "id", axis] => return self.own_import(&format!("block_idx_{axis}"), &[]),
            ["amdgcn", "s", "barrier"] | ["ockl", "barrier"] => return self.own_import("barrier", &[]),
            ["amdgcn", "s", "memtime"] => return self.own_import("clock", &[]),
            ["amdgcn", "s", "memrealtime"] | ["ockl", "steadyctr", "u64"] | ["llvm", "readsteadycounter"] => {
                return self.own_import("wall_clock", &[]);
            }
            ["amdgcn", "implicitarg", "ptr", ..] => {
                let (blocks, threads) = (b.geometry(Geometry::GridDim), b.geometry(Geometry::BlockDim));
                record(
                    b,
                    256,
                    &[(0, Type::I32, blocks), (12, Type::I16, threads), (18, Type::I16, [ZERO; 3])],
                )
            }
            ["amdgcn", "dispatch", "ptr", ..] => record(
                b,
                64,
                &[(4, Type::I16, b.geometry(Geometry::BlockDim)), (12, Type::I32, grid_size(b))],
            ),
            ["ockl", "get", owner, kind] => {
                let Some((values, outside)) = position(b, owner, kind) else { return Ok(None) };
                let [axis] = self.operands(call, [Type::I32])?;
                match axis.constant() {
                    Some(axis) => values.get(axis as usize).copied().unwrap_or(outside),
                    None => {
                        (0..3).fold(outside, |other, at| b.select(b.eq(axis, at), values[at as usize], other))
                    }
                }
            }
            ["ockl", "wgred", op @ ("add" | "and" | "or"), "i32" | "u32"] => {
                let [value] = self.operands(call, [Type::I32])?;
                let word = self.reached.shared(NO_VARIABLE, Allocation { size: 4, align: 4 });
                reduce(b, b.address(Object::Shared(word)), op, value)
            }
            ["ockl", "grid", "is", "valid"] => Value::TRUE,
            ["ockl", "grid", "sync"] => {
                grid_sync(b);
                return Ok(Some(Values::new()));
            }
            _ => return Ok(None),
        })))
    }
}

/// No SPIR-V result has this id.
const NO_VARIABLE: Id = 0;
const ZERO: Value = Value::Const(Type::I32, 0);

/// The grid's size in threads.
fn grid_size(b: &Builder) -> [Value; 3] {
    let (blocks, threads) = (b.geometry(Geometry::GridDim), b.geometry(Geometry::BlockDim));
    [0, 1, 2].map(|axis| b.mul(b.cast(blocks[axis], Type::I64), b.cast(threads[axis], Type::I64)))
}

/// OpenCL's `get_{owner}_{kind}` for each axis, and for one that does not exist.
fn position(b: &Builder, owner: &str, kind: &str) -> Option<([Value; 3], Value)> {
    let wide = |geometry| b.geometry(geometry).map(|value| b.cast(value, Type::I64));
    let values = match (owner, kind) {
        ("local", "id") => wide(Geometry::ThreadIdx),
        ("group", "id") => wide(Geometry::BlockIdx),
        ("local", "size") => wide(Geometry::BlockDim),
        ("num", "groups") => wide(Geometry::GridDim),
        ("global", "size") => grid_size(b),
        ("global", "id") => {
            let [thread, block, size] =
                [Geometry::ThreadIdx, Geometry::BlockIdx, Geometry::BlockDim].map(wide);
            [0, 1, 2].map(|axis| b.add(b.mul(block[axis], size[axis]), thread[axis]))
        }
        _ => return None,
    };
    Some((values, Value::i64((kind != "id").into())))
}

/// One of the records from which clang reads the launch's sizes, with an x, y and z at each offset.
fn record(b: &Builder, size: u64, fields: &[(i64, Type, [Value; 3])]) -> Value {
    let record = b.private(Allocation { size, align: 8 });
    for &(offset, ty, values) in fields {
        for (axis, value) in (0..).zip(values) {
            b.store(b.offset(record, offset + axis * i64::from(ty.size())), b.cast(value, ty));
        }
    }
    record
}

/// Reduces over the block in a word of shared memory, which an earlier reduction may still be reading.
fn reduce(b: &Builder, word: Value, op: &str, value: Value) -> Value {
    let (op, identity) = match op {
        "add" => (AtomicOp::Add, 0),
        "or" => (AtomicOp::Or, 0),
        _ => (AtomicOp::And, -1),
    };
    b.effect(Op::Barrier, &[]);
    b.store(word, Value::i32(identity));
    b.effect(Op::Barrier, &[]);
    b.atomic(op, Scope::Block, word, &[value]);
    b.effect(Op::Barrier, &[]);
    b.load(Type::I32, word)
}

/// One thread of each block counts in, and the last to do so starts the next generation.
fn grid_sync(b: &Builder) {
    let arrived = b.address(Object::Hidden(Hidden::Counters));
    let generation = b.offset(arrived, 4);
    let read = || b.emit(Op::Atomic(AtomicOp::Load, Scope::Device), Type::I32, &[generation]);
    let fence = || b.effect(Op::Fence(Scope::Device), &[]);
    b.effect(Op::Barrier, &[]);
    b.when(b.eq(b.thread_number(), 0), || {
        let ([x, y, z], current) = (b.geometry(Geometry::GridDim), read());
        let last = b.sub(b.mul(b.mul(x, y), z), 1);
        fence();
        b.when(b.eq(b.atomic(AtomicOp::WrappingIncrement, Scope::Device, arrived, &[last]), last), || {
            fence();
            b.atomic(AtomicOp::Add, Scope::Device, generation, &[Value::i32(1)]);
        });
        b.do_while(|| b.eq(read(), current));
        fence();
    });
    b.effect(Op::Barrier, &[]);
}
