//! QR factorisations of batches of matrices, and least squares.

use crate::handle::Handle;
use crate::lu::check_arguments;
use crate::matrix::{Batch, Forms, Matrix};
use crate::{DiagType, FillMode, Operation, Result, present, supported};

pub fn geqrf(
    h: Handle,
    m: i64,
    n: i64,
    a: usize,
    lda: i64,
    taus: usize,
    info: usize,
    batches: i64,
) -> Result {
    check_arguments(info, [(1, m >= 0), (2, n >= 0), (4, lda >= m.max(1)), (7, batches >= 0)])?;
    let [a, taus] =
        [h.matrix(a, m, n, lda)?, h.vector(taus, m.min(n), 1)?].map(|it| it.in_batch(Batch::Listed));
    if a.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0 && taus.data != 0)?;
    h.reflect(a, Matrix { columns: 0, ..a }, taus, batches)
}

/// As in cuBLAS, it takes no transpose, and no matrix with fewer rows than columns.
pub fn gels(
    h: Handle,
    operation: Operation,
    m: i64,
    n: i64,
    columns: i64,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    info: usize,
    zero_pivots: usize,
    batches: i64,
) -> Result {
    let least = m.max(1);
    check_arguments(
        info,
        [
            (2, m >= 0),
            (3, n >= 0),
            (4, columns >= 0),
            (6, lda >= least),
            (8, ldb >= least),
            (11, batches >= 0),
        ],
    )?;
    supported(operation == Operation::N && m >= n)?;
    let [a, b] =
        [h.matrix(a, m, n, lda)?, h.matrix(b, m, columns, ldb)?].map(|it| it.in_batch(Batch::Listed));
    if a.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0 && (b.data != 0 || columns == 0))?;
    h.reflect(a, if columns == 0 { Matrix { columns, ..a } } else { b }, Matrix { rows: 0, ..a }, batches)?;
    let triangle = a.block([0; 2], [n; 2]).triangular(FillMode::Upper, DiagType::NonUnit)?;
    if zero_pivots != 0 {
        h.find_zero_pivots(triangle, zero_pivots, batches)?;
    }
    h.solve(triangle, b.block([0; 2], [n, columns]), batches)
}
