//! The products of rocBLAS whose arguments name their types. Unlike hipBLAS's, they leave `c` alone and write to `d`.

use crate::handle::Handle;
use crate::kernels::Operands;
use crate::level3::{Given, for_types};
use crate::matrix::{Batch, DataType, Scalar};
use crate::{ComputeType, Operation, Result, RocmType, Status, present, supported, valid};

fn data_type(rocm: RocmType) -> Result<DataType> {
    Ok(match rocm {
        RocmType::F16 => DataType::F16,
        RocmType::Bf16 => DataType::Bf16,
        RocmType::F32 => DataType::F32,
        RocmType::F64 => DataType::F64,
        RocmType::C32 => DataType::C32,
        RocmType::C64 => DataType::C64,
        RocmType::I8 => DataType::I8,
        RocmType::I32 => DataType::I32,
        _ => return Err(Status::NotSupported),
    })
}

/// Each matrix comes as its address, type, leading dimension and batch.
fn multiply(
    h: Handle,
    operations: [Operation; 2],
    [m, n, k]: [i64; 3],
    [alpha, beta]: [usize; 2],
    matrices: [(usize, RocmType, i64, Batch); 4],
    batches: i64,
    compute: RocmType,
) -> Result {
    let [a, b, c, d] = matrices.map(|it| data_type(it.1).map(|data_type| Given(it.0, data_type, it.2, it.3)));
    let (a, b) = (a?.read(operations[0], [m, k])?, b?.read(operations[1], [k, n])?);
    let (c, d) = (c?.read(Operation::N, [m, n])?, d?.read(Operation::N, [m, n])?);
    let compute = match data_type(compute)?.real() {
        DataType::F16 => ComputeType::In16f,
        DataType::F32 => ComputeType::In32f,
        DataType::F64 => ComputeType::In64f,
        DataType::I32 => ComputeType::In32i,
        _ => return Err(Status::NotSupported),
    };
    let h = for_types(h, compute, [a.data_type, b.data_type, d.data_type])?;
    let (alpha, beta) = (h.scalar(alpha)?, h.scalar(beta)?);
    supported(c.data_type == d.data_type)?;
    valid(batches >= 0 && (c.data != d.data || c == d || beta.is(0.0)))?;
    if c != d && !beta.is(0.0) && !d.is_empty() && batches > 0 {
        present(k == 0 || alpha.is(0.0) || a.data != 0 && b.data != 0)?;
        h.assign(d, Scalar::ONE, c, batches)?;
    }
    h.product(Operands { alpha, beta, a, b, c: d, batches })
}

pub fn gemm_into(
    batch: Batch,
    batches: i64,
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: RocmType,
    lda: i64,
    b: usize,
    b_type: RocmType,
    ldb: i64,
    beta: usize,
    c: usize,
    c_type: RocmType,
    ldc: i64,
    d: usize,
    d_type: RocmType,
    ldd: i64,
    compute: RocmType,
) -> Result {
    let given =
        [(a, a_type, lda, batch), (b, b_type, ldb, batch), (c, c_type, ldc, batch), (d, d_type, ldd, batch)];
    multiply(h, [on_a, on_b], [m, n, k], [alpha, beta], given, batches, compute)
}

pub fn gemm_listed_into(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: RocmType,
    lda: i64,
    b: usize,
    b_type: RocmType,
    ldb: i64,
    beta: usize,
    c: usize,
    c_type: RocmType,
    ldc: i64,
    d: usize,
    d_type: RocmType,
    ldd: i64,
    batches: i64,
    compute: RocmType,
) -> Result {
    let given = [(a, a_type, lda), (b, b_type, ldb), (c, c_type, ldc), (d, d_type, ldd)];
    let given = given.map(|it| (it.0, it.1, it.2, Batch::Listed));
    multiply(h, [on_a, on_b], [m, n, k], [alpha, beta], given, batches, compute)
}

pub fn gemm_strided_into(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: RocmType,
    lda: i64,
    a_stride: i64,
    b: usize,
    b_type: RocmType,
    ldb: i64,
    b_stride: i64,
    beta: usize,
    c: usize,
    c_type: RocmType,
    ldc: i64,
    c_stride: i64,
    d: usize,
    d_type: RocmType,
    ldd: i64,
    d_stride: i64,
    batches: i64,
    compute: RocmType,
) -> Result {
    let given = [
        (a, a_type, lda, a_stride),
        (b, b_type, ldb, b_stride),
        (c, c_type, ldc, c_stride),
        (d, d_type, ldd, d_stride),
    ];
    let given = given.map(|it| (it.0, it.1, it.2, Batch::Strided(it.3)));
    multiply(h, [on_a, on_b], [m, n, k], [alpha, beta], given, batches, compute)
}
