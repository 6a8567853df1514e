//! Products on NVIDIA's cards, by the machine's cuBLAS if it has one.
//!
//! The work may be submitted after our call has returned, so cuBLAS gets only what it documents that it takes.

use crate::handle::Handle;
use crate::kernels::Operands;
use crate::matrix::{DataType, INDIRECT, Scalar};
use crate::stored::Stored;
use crate::{ComputeType, Operation, Result};
use rosehip_library::engine::{CudaHandles, outcome};
use rosehip_library::{Dialect, Enum, engine_functions};
use std::sync::LazyLock;

engine_functions! {
    CUBLAS: Cublas in ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"];
    cublasCreate_v2(&mut usize) -> i32;
    cublasSetStream_v2(usize, usize) -> i32;
    cublasSetPointerMode_v2(usize, i32) -> i32;
    cublasSgemv_v2(usize, i32, i32, i32, usize, usize, i32, usize, i32, usize, usize, i32) -> i32;
    cublasDgemv_v2(usize, i32, i32, i32, usize, usize, i32, usize, i32, usize, usize, i32) -> i32;
    cublasCgemv_v2(usize, i32, i32, i32, usize, usize, i32, usize, i32, usize, usize, i32) -> i32;
    cublasZgemv_v2(usize, i32, i32, i32, usize, usize, i32, usize, i32, usize, usize, i32) -> i32;
    cublasGemmEx(
        usize, i32, i32, i32, i32, i32, usize, usize, DataType, i32, usize, DataType, i32,
        usize, usize, DataType, i32, i32, i32
    ) -> i32;
    cublasGemmBatchedEx(
        usize, i32, i32, i32, i32, i32, usize, usize, DataType, i32, usize, DataType, i32,
        usize, usize, DataType, i32, i32, i32, i32
    ) -> i32;
    cublasGemmStridedBatchedEx(
        usize, i32, i32, i32, i32, i32, usize, usize, DataType, i32, i64, usize, DataType, i32, i64,
        usize, usize, DataType, i32, i64, i32, i32, i32
    ) -> i32;
}

const DEFAULT_ALGORITHM: i32 = -1;

static HANDLES: LazyLock<CudaHandles> = LazyLock::new(CudaHandles::default);

fn number(value: impl Enum) -> i32 {
    value.number(Dialect::Cuda).unwrap_or_default()
}

/// The arithmetic for these types, which is as low as the caller allows, and the type of its factors.
fn arithmetic(allowed: Option<ComputeType>, a: DataType, c: DataType) -> (ComputeType, DataType) {
    use ComputeType::*;
    let compute = match (c.real(), allowed) {
        (DataType::F16, Some(In16f)) => return (In16f, c),
        (DataType::F64, _) => In64f,
        (DataType::I32, _) => In32i,
        (DataType::F32, Some(fast @ (In32fFast16f | In32fFast16bf | In32fFastTf32))) if a == c => fast,
        _ => In32f,
    };
    (compute, c.arithmetic())
}

/// cuBLAS takes bytes only in fours, along the columns of both operands.
fn suits_bytes([a, b, c]: [Stored; 3]) -> bool {
    let in_fours = |it: Stored| {
        let start = it.address(it.matrix.data, 0) as i64;
        it.matrix.flags == 0 && (start | it.matrix.batch_stride | i64::from(it.leading | it.rows)) % 4 == 0
    };
    [a.operation, b.operation] == [Operation::T, Operation::N] && [a, b, c].into_iter().all(in_fours)
}

/// Queues the product, if cuBLAS can do it.
pub fn product(handle: Handle, device: i32, it: Operands) -> Option<Result> {
    let stored @ [a, b, c] =
        Stored::all(&it).filter(|&all| it.a.data_type != DataType::I8 || suits_bytes(all))?;
    let (compute, factor_type) = arithmetic(handle.compute, it.a.data_type, it.c.data_type);
    let address = |factor| match factor {
        Scalar::OnDevice { address, data_type, conjugate: false } if data_type == factor_type => {
            Some(address)
        }
        _ => None,
    };
    let on_device = match [it.alpha, it.beta] {
        [Scalar::Known(_), Scalar::Known(_)] => None,
        [alpha, beta] => Some([address(alpha)?, address(beta)?]),
    };
    let on_host = [it.alpha, it.beta].map(|factor| factor.on_host(factor_type));
    // The matrices of a list cannot be offset.
    let is_listed = it.c.flags & INDIRECT != 0;
    let batches = i32::try_from(it.batches)
        .ok()
        .filter(|_| !is_listed || stored.iter().all(|it| it.matrix.offset == 0))?;
    let cublas = CUBLAS.as_ref()?;
    let shared = HANDLES.get(device, cublas.cublasCreate_v2)?;

    let gemv = match it.a.data_type {
        DataType::F32 => Some(cublas.cublasSgemv_v2),
        DataType::F64 => Some(cublas.cublasDgemv_v2),
        DataType::C32 => Some(cublas.cublasCgemv_v2),
        DataType::C64 => Some(cublas.cublasZgemv_v2),
        _ => None,
    };
    let gemv = gemv.zip(b.step()).filter(|_| batches == 1 && !is_listed);
    let submit = move |stream| {
        let [alpha, beta] =
            on_device.unwrap_or(on_host.each_ref().map(|bits| std::ptr::from_ref(bits) as usize));
        let [at_a, at_b, at_c] = stored.map(|it| it.address(it.matrix.data, 0));
        let ([on_a, on_b], compute) = ([a, b].map(|it| number(it.operation)), number(compute));
        let (m, n, k, input, output) =
            (c.rows, c.columns, it.a.columns as i32, it.a.data_type, it.c.data_type);
        let ([lda, ldb, ldc], strides) =
            (stored.map(|it| it.leading), stored.map(|it| it.matrix.batch_stride));
        let mut locked = shared.lock();
        // SAFETY: the handle is of the current context, and the operands are the caller's, with their own shapes.
        #[rustfmt::skip]
        return unsafe {
            let h = locked.on(stream, cublas.cublasSetStream_v2)?;
            outcome((cublas.cublasSetPointerMode_v2)(h, on_device.is_some().into()))?;
            outcome(match gemv {
                Some((gemv, step)) => gemv(h, on_a, a.rows, a.columns, alpha, at_a, lda, at_b, step, beta, at_c, 1),
                None if is_listed => (cublas.cublasGemmBatchedEx)(
                    h, on_a, on_b, m, n, k, alpha, at_a, input, lda, at_b, input, ldb,
                    beta, at_c, output, ldc, batches, compute, DEFAULT_ALGORITHM,
                ),
                None if batches == 1 => (cublas.cublasGemmEx)(
                    h, on_a, on_b, m, n, k, alpha, at_a, input, lda, at_b, input, ldb,
                    beta, at_c, output, ldc, compute, DEFAULT_ALGORITHM,
                ),
                None => (cublas.cublasGemmStridedBatchedEx)(
                    h, on_a, on_b, m, n, k, alpha, at_a, input, lda, strides[0], at_b, input, ldb, strides[1],
                    beta, at_c, output, ldc, strides[2], batches, compute, DEFAULT_ALGORITHM,
                ),
            })
        };
    };
    Some(handle.stream.run_on_cuda(submit).map_err(Into::into))
}
