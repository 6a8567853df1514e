//! Products on a device that is the host's own processor, by the machine's OpenBLAS if it has one.

use crate::kernels::Operands;
use crate::matrix::{DataType, INDIRECT, Scalar};
use crate::stored::Stored;
use crate::{Operation, Result};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use rosehip_library::runtime::Stream;
use rosehip_library::{engine_functions, typed};
use std::ops::Range;
use std::slice;

/// OpenBLAS leaves a product of at most this many terms to one thread, so a batch of them is shared out by us.
const SMALL: f64 = 262_144.0;
/// About what one core does in a nanosecond.
const TERMS_PER_NANOSECOND: f64 = 40.0;

type Factor = [u64; 2];

// This is the Fortran interface, in which every argument is a pointer.
engine_functions! {
    OPENBLAS: OpenBlas in ["libopenblas.so.0"];
    sgemm_(&u8, &u8, &i32, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    dgemm_(&u8, &u8, &i32, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    cgemm_(&u8, &u8, &i32, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    zgemm_(&u8, &u8, &i32, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    sgemv_(&u8, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    dgemv_(&u8, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    cgemv_(&u8, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
    zgemv_(&u8, &i32, &i32, &Factor, usize, &i32, usize, &i32, &Factor, usize, &i32);
}

impl Stored {
    fn letter(self) -> u8 {
        match self.operation {
            Operation::N => b'N',
            Operation::T => b'T',
            _ => b'C',
        }
    }

    fn on_host(self, batch: i64) -> usize {
        let it = self.matrix;
        let listed = || typed(it.data).element(batch as usize).get().unwrap_or_default();
        self.address(if it.flags & INDIRECT == 0 { it.data } else { listed() }, batch)
    }

    /// The addresses of its columns.
    fn starts(self, batch: i64) -> impl Iterator<Item = usize> {
        (self.on_host(batch)..).step_by(self.leading as usize * self.matrix.data_type.size())
    }

    /// Where and how OpenBLAS finds it. It lacks 16-bit numbers, so those are in `wide`.
    fn widened(self, batch: i64, is_read: bool, wide: &mut Vec<f32>) -> (usize, Self) {
        let (rows, data_type) = (self.rows as usize, self.matrix.data_type);
        if data_type == data_type.arithmetic() {
            return (self.on_host(batch), self);
        }
        wide.resize(rows * self.columns as usize, 0.0);
        for (to, from) in wide.chunks_mut(rows).zip(self.starts(batch)).filter(|_| is_read) {
            // SAFETY: the caller of BLAS gave a matrix of this shape and type, which nothing else changes in its turn.
            unsafe {
                match data_type {
                    DataType::F16 => slice::from_raw_parts(from as *const f16, rows).convert_to_f32_slice(to),
                    _ => slice::from_raw_parts(from as *const bf16, rows).convert_to_f32_slice(to),
                }
            }
        }
        (wide.as_mut_ptr() as usize, Self { leading: self.rows, ..self })
    }

    fn narrow(self, batch: i64, wide: &[f32]) {
        let rows = self.rows as usize;
        for (from, to) in wide.chunks(rows).zip(self.starts(batch)) {
            // SAFETY: as in `widened`, and nothing else reads it meanwhile.
            unsafe {
                match self.matrix.data_type {
                    DataType::F16 => {
                        slice::from_raw_parts_mut(to as *mut f16, rows).convert_from_f32_slice(from)
                    }
                    _ => slice::from_raw_parts_mut(to as *mut bf16, rows).convert_from_f32_slice(from),
                }
            }
        }
    }
}

fn value_now(scalar: Scalar) -> [f64; 2] {
    match scalar {
        Scalar::Known(value) => value,
        Scalar::OnDevice { address, data_type, conjugate } => {
            let [re, im] = data_type.read_at(address).unwrap_or_default();
            [re, if conjugate { -im } else { im }]
        }
    }
}

fn multiply(blas: &OpenBlas, factors: [Scalar; 2], [a, b, c]: [Stored; 3], batches: Range<i64>) {
    let (values, arithmetic) = (factors.map(value_now), c.matrix.data_type.arithmetic());
    let (gemm, gemv) = match arithmetic {
        DataType::F32 => (blas.sgemm_, blas.sgemv_),
        DataType::F64 => (blas.dgemm_, blas.dgemv_),
        DataType::C32 => (blas.cgemm_, blas.cgemv_),
        _ => (blas.zgemm_, blas.zgemv_),
    };
    let ([has_alpha, has_beta], [alpha, beta]) =
        (values.map(|it| it != [0.0; 2]), values.map(|it| arithmetic.bits(it)));
    // OpenBLAS's path for small matrices reads a and b even where alpha is zero, unless they are empty.
    let depth = if has_alpha { a.matrix.columns as i32 } else { 0 };
    let [mut wide_a, mut wide_b, mut wide_c] = [const { Vec::new() }; 3];
    for batch in batches {
        let (at_a, a) = a.widened(batch, has_alpha, &mut wide_a);
        let (at_b, b) = b.widened(batch, has_alpha, &mut wide_b);
        let (at_c, Stored { rows, columns, leading, .. }) = c.widened(batch, has_beta, &mut wide_c);
        let [on_a, on_b] = [a, b].map(Stored::letter);
        // SAFETY: these are the caller's matrices or copies of them, in the host's memory, with their own shapes.
        unsafe {
            if let Some(step) = b.step().filter(|_| has_alpha) {
                // Some versions multiply by a beta of zero, which would keep what is not a number.
                if !has_beta {
                    (at_c as *mut u8).write_bytes(0, rows as usize * arithmetic.size());
                }
                gemv(&on_a, &a.rows, &a.columns, &alpha, at_a, &a.leading, at_b, &step, &beta, at_c, &1);
            } else {
                let (lda, ldb) = (&a.leading, &b.leading);
                gemm(
                    &on_a, &on_b, &rows, &columns, &depth, &alpha, at_a, lda, at_b, ldb, &beta, at_c,
                    &leading,
                );
            }
        }
        c.narrow(batch, &wide_c);
    }
}

/// Queues the product, if OpenBLAS can do it.
pub fn product(stream: Stream, it: Operands) -> Option<Result> {
    let stored = Stored::all(&it).filter(|_| it.a.data_type != DataType::I8)?;
    let (blas, factors) = (OPENBLAS.as_ref()?, [it.alpha, it.beta]);
    let terms = it.c.rows as f64 * it.c.columns as f64 * it.a.columns as f64;
    let (parts, each) = if terms <= SMALL { (it.batches, 1) } else { (1, it.batches) };
    let work = move |parts: Range<u64>| {
        multiply(blas, factors, stored, parts.start as i64 * each..parts.end as i64 * each)
    };
    Some(
        stream
            .run_on_host(parts as u64, (50.0 + terms / TERMS_PER_NANOSECOND) * each as f64, work)
            .map_err(Into::into),
    )
}
