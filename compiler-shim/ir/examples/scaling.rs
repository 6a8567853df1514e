//! Times the translation of kernels that repeat one awkward shape, at a large size and at ten times that.

use std::time::Instant;

use rosehip_ir::ir::*;
use rosehip_ir::{Parameter, ParameterKind, Signature, Specialization, Target};

const REPEATS: i64 = 50;

/// Appends a shape, given a pointer to global memory, a variable, and how many have come before.
type Shape = fn(&Builder, Value, Reg, i64);

const SHAPES: [(&str, Shape); 6] = [
    ("loops", |b, out, sum, _| {
        b.repeat(sum.into(), |index| {
            b.set(sum, b.add(sum, b.load(Type::I32, b.element(out, Type::I32, index))))
        })
    }),
    ("returns and shuffles", |b, _, sum, number| {
        b.when(b.eq(sum, number), || _ = b.leave(Terminator::Exit));
        shuffle(b, sum);
    }),
    ("shuffles in branches", |b, _, sum, number| b.when(b.ult(sum, number), || shuffle(b, sum))),
    ("returns and barriers", |b, out, sum, number| {
        b.when(b.eq(sum, number), || {
            b.store(out, sum);
            b.leave(Terminator::Exit);
        });
        b.effect(Op::Barrier, &[]);
    }),
    ("shared accesses", |b, _, sum, number| {
        let slot = b.element(
            b.address(Object::DynamicShared),
            Type::I32,
            b.add(b.geometry(Geometry::ThreadIdx)[0], 32 * number),
        );
        b.set(sum, b.add(sum, b.load(Type::I32, slot)));
        b.store(slot, sum);
    }),
    ("locks", |b, out, _, number| {
        let lock = b.offset(out, 4 * (number + 1));
        b.do_while(|| b.ne(b.atomic(AtomicOp::Exchange, Scope::Device, lock, &[Value::i32(1)]), 0));
        b.atomic(AtomicOp::Exchange, Scope::Device, lock, &[Value::i32(0)]);
    }),
];

fn shuffle(b: &Builder, sum: Reg) {
    let op = Op::Warp { op: WarpOp::Shuffle(Shuffle::Xor), masked: false };
    b.set(sum, b.emit(op, Type::I32, &[sum.into(), Value::i32(1), Value::i32(32)]));
}

fn kernel(shape: Shape, repeats: i64) -> Program {
    let b = Builder::start();
    let (out, sum) = (
        b.address(Object::Pointee { index: 0, restrict: false }),
        b.variable(b.geometry(Geometry::ThreadIdx)[0]),
    );
    (0..repeats).for_each(|number| shape(&b, out, sum, number));
    b.store(out, sum);
    let parameters = vec![Parameter { offset: 0, size: 8, kind: ParameterKind::Pointer }];
    let signature = Signature { parameters, size: 8, launch_bound: None };
    Program { functions: vec![b.finish()], signature, lanes: 32, ..Program::default() }
}

fn main() -> rosehip_ir::Result<()> {
    for (name, shape) in SHAPES {
        for (device, target) in Target::examples() {
            let launch = Specialization { block: Some([256, 1, 1]), ..Specialization::default() };
            let milliseconds = |repeats| {
                let (program, start) = (kernel(shape, repeats), Instant::now());
                rosehip_ir::translate(program, &target, &launch).map(|_| start.elapsed().as_secs_f64() * 1e3)
            };
            let (large, huge) = (milliseconds(REPEATS)?, milliseconds(10 * REPEATS)?);
            println!("{name:22}{device:14}{large:8.1} ms{huge:8.1} ms{:6.1} times", huge / large);
        }
    }
    Ok(())
}
