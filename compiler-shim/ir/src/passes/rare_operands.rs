//! Takes the branches out of exact divisions and square roots, for variants.
//!
//! The assembler spells each as a short sequence and a branch for tiny, huge and special operands, so that nothing
//! overlaps with it. Here a run of them gets only the sequences. One branch at its end does the whole run again in the
//! usual way, if any operand was of the rare kind. A divisor's reciprocal can then also be shared, or leave a loop.
//!
//! The sequences are Markstein's, from "Computation of elementary functions on the IBM RISC System/6000 processor". They
//! round correctly unless a step overflows or underflows.

use rustc_hash::FxHashSet;

use super::Job;
use crate::ir::*;

/// A longer run would keep too many registers for its repetition.
const MOST_IN_A_RUN: usize = 12;
/// A larger kernel would take the assembler too long with its code twice.
const MOST_INSTRUCTIONS: u64 = 3000;

/// Whether the assembler's code for it has a branch.
pub fn branches(op: Op) -> bool {
    matches!(op, Op::Float(FloatOp::Div, _) | Op::Library(Library::sqrt))
}

pub fn run(job: &mut Job) {
    if job.launch.block.is_none() || job.kernel().size() > MOST_INSTRUCTIONS {
        return;
    }
    let function = job.kernel_mut();
    let blocks = 0..function.blocks.len();
    function.build(|b| {
        for id in blocks {
            let (insts, terminator) = b.edit(|function| {
                (
                    std::mem::take(&mut function.blocks[id].insts),
                    std::mem::take(&mut function.blocks[id].terminator),
                )
            });
            b.move_to(id);
            let mut rest = &insts[..];
            while let Some(run) = rest.split_off(..run_length(b, rest).max(1)) {
                emit_run(b, run);
            }
            b.terminate(terminator);
        }
    });
}

fn has_sequence(b: &Builder, inst: &Inst) -> bool {
    branches(inst.op) && (inst.args.len() == 2 || b.type_of(inst.args[0]) == Type::F32)
}

/// How many of the first instructions can be repeated, and do no harm with a wrong quotient.
fn run_length(b: &Builder, insts: &[Inst]) -> usize {
    let (mut doubtful, mut count) = (FxHashSet::default(), 0);
    let fits = |inst: &&Inst| {
        let depends = inst.used_regs().any(|reg| doubtful.contains(&reg));
        if depends || has_sequence(b, inst) {
            doubtful.extend(inst.results.iter().copied());
        }
        count += usize::from(has_sequence(b, inst));
        let is_safe_load = matches!(inst.op, Op::Load(Access { volatile: false, .. })) && !depends;
        (inst.op.is_pure() || is_safe_load) && count <= MOST_IN_A_RUN
    };
    insts.iter().take_while(fits).count()
}

fn emit_run(b: &Builder, run: &[Inst]) {
    let plainly = || run.iter().for_each(|inst| b.push(inst.clone()));
    // A lone one gains only where it spares a `double`'s reciprocal.
    let worth = |inst: &Inst| 1 + usize::from(matches!(inst.args[..], [_, Value::Const(Type::F64, _)]));
    if run.iter().filter(|inst| has_sequence(b, inst)).map(worth).sum::<usize>() < 2 {
        return plainly();
    }
    let mut all_usual = Value::TRUE;
    for inst in run {
        b.locate(inst.location);
        let (result, is_usual) = match inst.args[..] {
            _ if !has_sequence(b, inst) => {
                b.push(inst.clone());
                continue;
            }
            [x, y] => quotient(b, x, y),
            _ => square_root(b, inst.args[0]),
        };
        b.set(inst.results[0], result);
        all_usual = b.and(is_usual, all_usual);
    }
    b.when(b.not(all_usual), plainly);
}

fn fma(b: &Builder, x: Value, y: impl Operand, z: impl Operand) -> Value {
    b.library(Library::fma, &[x, y.of_type(b.type_of(x)), z.of_type(b.type_of(x))])
}

/// Whether `x` is no NaN, and its size is at least 2 to this power.
fn reaches(b: &Builder, x: Value, power: i32) -> Value {
    b.compare(Compare::FloatLe, 2_f64.powi(power).of_type(b.type_of(x)), b.library(Library::fabs, &[x]))
}

/// The quotient, and whether it is right. Wherever a step overflows, it is a NaN.
fn quotient(b: &Builder, x: Value, y: Value) -> (Value, Value) {
    let ty = b.type_of(x);
    // From this power of two on, a dividend leaves a remainder that does not underflow.
    let least = if ty == Type::F32 { -100 } else { -960 };
    let corrected = |x, y, inverse| {
        let rough = b.fmul(x, inverse);
        // With its signs placed so, a zero keeps its own if the divisor is positive.
        fma(b, b.fneg(fma(b, y, rough, b.fneg(x))), inverse, rough)
    };
    let moderate = 2_f64.powi(-40)..2_f64.powi(40);
    if let Some(divisor) =
        y.constant().map(|bits| float_value(ty, bits)).filter(|it| moderate.contains(&it.abs()))
    {
        let (x, size) = (if divisor < 0.0 { b.fneg(x) } else { x }, divisor.abs());
        let result = corrected(x, size.of_type(ty), size.recip().of_type(ty));
        return (result, b.or(reaches(b, result, least + 40), b.feq(x, 0)));
    }
    let (inverse, is_moderate) = (reciprocal(b, y), b.not(reaches(b, y, -least)));
    if ty == Type::F32 && x == 1.0.of_type(ty) {
        return (inverse, reaches(b, inverse, least));
    }
    let result = corrected(x, y, inverse);
    (result, b.and(reaches(b, result, least), b.and(reaches(b, x, least), is_moderate)))
}

/// Newton's steps from the hardware's estimate.
fn reciprocal(b: &Builder, y: Value) -> Value {
    let error = |estimate| fma(b, b.fneg(y), estimate, 1.0);
    let mut estimate = b.library(Library::half_recip, &[y]);
    if b.type_of(y) == Type::F64 {
        // Without the lowest bit, a divisor of all ones would end halfway between two numbers.
        estimate = b.cast(b.or(b.cast(estimate, Type::I64), 1), Type::F64);
        let first = error(estimate);
        estimate = fma(b, estimate, fma(b, first, first, first), estimate);
    }
    fma(b, estimate, error(estimate), estimate)
}

/// Of a `float`, and whether it is right.
fn square_root(b: &Builder, x: Value) -> (Value, Value) {
    let raised = b.library(Library::fmax, &[x, 2_f64.powi(-101).of_type(Type::F32)]);
    let inverse = b.library(Library::half_rsqrt, &[raised]);
    let rough = b.fmul(x, inverse);
    let root = fma(b, fma(b, b.fneg(rough), rough, x), b.fmul(inverse, 0.5), rough);
    (root, b.or(b.flt(2_f64.powi(-50).of_type(Type::F32), root), b.feq(x, 0)))
}
