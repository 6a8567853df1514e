//! LU factorisations of batches of matrices, and the solutions of their systems.

use crate::handle::Handle;
use crate::kernels::Pivoted;
use crate::matrix::{Batch, Forms};
use crate::{DiagType, FillMode, Operation, Result, present, valid};
use rosehip_library::typed;

pub fn getrf(h: Handle, n: i64, a: usize, leading: i64, pivots: usize, info: usize, batches: i64) -> Result {
    let a = h.matrix(a, n, n, leading)?.in_batch(Batch::Listed);
    valid(batches >= 0)?;
    if a.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0).and_then(|()| h.factor(Pivoted { a, pivots, info, batches, backwards: 0 }))
}

/// `info`, in the host's memory, gets 0, or minus the place of a bad argument, counted from `operation`.
pub fn getrs(
    h: Handle,
    operation: Operation,
    n: i64,
    columns: i64,
    a: usize,
    lda: i64,
    pivots: usize,
    b: usize,
    ldb: i64,
    info: usize,
    batches: i64,
) -> Result {
    let checks =
        [(-2, n >= 0), (-3, columns >= 0), (-5, lda >= n.max(1)), (-8, ldb >= n.max(1)), (-10, batches >= 0)];
    let bad = checks.into_iter().find(|check| !check.1).map_or(0_i32, |check| check.0);
    typed(info).set(bad)?;
    valid(bad == 0)?;
    let (a, b) = (
        h.matrix(a, n, n, lda)?.in_batch(Batch::Listed),
        h.matrix(b, n, columns, ldb)?.in_batch(Batch::Listed),
    );
    if b.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0 && b.data != 0)?;
    let lower = a.triangular(FillMode::Lower, DiagType::Unit)?.after(operation)?;
    let upper = a.triangular(FillMode::Upper, DiagType::NonUnit)?.after(operation)?;
    let exchange_rows = |backwards: bool| match pivots {
        0 => Ok(()),
        _ => h.apply_pivots(Pivoted { a: b, pivots, info: 0, batches, backwards: backwards.into() }),
    };
    if operation == Operation::N {
        exchange_rows(false)?;
        [lower, upper].into_iter().try_for_each(|triangle| h.solve(triangle, b, batches))
    } else {
        [upper, lower].into_iter().try_for_each(|triangle| h.solve(triangle, b, batches))?;
        exchange_rows(true)
    }
}
