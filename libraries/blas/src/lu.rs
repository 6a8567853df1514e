//! LU factorisations of batches of matrices, the solutions of their systems, and their inverses.

use crate::handle::Handle;
use crate::kernels::Pivoted;
use crate::matrix::{Batch, Forms, LOWER, Matrix, Scalar, UNIT, UPPER};
use crate::{DiagType, FillMode, Operation, Result, present, valid};
use rosehip_library::runtime::{Memory, volume};
use rosehip_library::typed;

/// The largest matrices that cuBLAS inverts in one call.
const MAX_INVERTED: i64 = 32;

pub fn getrf(h: Handle, n: i64, a: usize, leading: i64, pivots: usize, info: usize, batches: i64) -> Result {
    let a = h.matrix(a, n, n, leading)?.in_batch(Batch::Listed);
    valid(batches >= 0)?;
    if a.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0).and_then(|()| h.factor(Pivoted { a, pivots, info, batches, backwards: 0 }))
}

/// `info`, in the host's memory, gets 0, or minus the place of the first bad argument, counted from after the handle.
pub fn check_arguments<const N: usize>(info: usize, checks: [(i32, bool); N]) -> Result {
    let bad = checks.into_iter().find(|check| !check.1).map_or(0, |check| -check.0);
    typed(info).set(bad)?;
    valid(bad == 0)
}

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
    check_arguments(
        info,
        [(2, n >= 0), (3, columns >= 0), (5, lda >= n.max(1)), (8, ldb >= n.max(1)), (10, batches >= 0)],
    )?;
    let (a, b) = (
        h.matrix(a, n, n, lda)?.in_batch(Batch::Listed),
        h.matrix(b, n, columns, ldb)?.in_batch(Batch::Listed),
    );
    if b.is_empty() || batches == 0 {
        return Ok(());
    }
    present(a.data != 0 && b.data != 0)?;
    solve_factored(h, operation, a, pivots, b, batches)
}

fn solve_factored(
    h: Handle,
    operation: Operation,
    a: Matrix,
    pivots: usize,
    b: Matrix,
    batches: i64,
) -> Result {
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

/// The operands of an inversion, unless there is nothing to do.
fn squares(
    h: Handle,
    n: i64,
    operands: [(usize, i64); 2],
    info: usize,
    batches: i64,
) -> Result<Option<[Matrix; 2]>> {
    let [a, inverse] = operands.map(|(data, leading)| h.matrix(data, n, n, leading));
    let both = [a?, inverse?].map(|it| it.in_batch(Batch::Listed));
    valid(batches >= 0)?;
    (n > 0 && batches > 0)
        .then(|| present(info != 0 && both.iter().all(|it| it.data != 0)).map(|()| both))
        .transpose()
}

fn invert_factored(h: Handle, a: Matrix, pivots: usize, inverse: Matrix, batches: i64) -> Result {
    h.assign(inverse, Scalar::ONE, Matrix { flags: UPPER | LOWER | UNIT, ..inverse }, batches)?;
    solve_factored(h, Operation::N, a, pivots, inverse, batches)
}

pub fn getri(
    h: Handle,
    n: i64,
    a: usize,
    lda: i64,
    pivots: usize,
    inverse: usize,
    leading: i64,
    info: usize,
    batches: i64,
) -> Result {
    let Some([a, inverse]) = squares(h, n, [(a, lda), (inverse, leading)], info, batches)? else {
        return Ok(());
    };
    h.find_zero_pivots(a, info, batches)?;
    invert_factored(h, a, pivots, inverse, batches)
}

pub fn matinv(
    h: Handle,
    n: i64,
    a: usize,
    lda: i64,
    inverse: usize,
    leading: i64,
    info: usize,
    batches: i64,
) -> Result {
    valid(n <= MAX_INVERTED)?;
    let Some([a, inverse]) = squares(h, n, [(a, lda), (inverse, leading)], info, batches)? else {
        return Ok(());
    };
    let scratch = |count, size| Memory::scratch(h.stream, volume([count, batches, size as i64])? as usize);
    let (values, pivots) = (scratch(n * n, h.element.size())?, scratch(n, size_of::<i32>())?);
    let copy = h.matrix(values.address, n, n, n)?.in_batch(Batch::Strided(n * n));
    h.assign(copy, Scalar::ONE, a, batches)?;
    h.factor(Pivoted { a: copy, pivots: pivots.address, info, batches, backwards: 0 })?;
    invert_factored(h, copy, pivots.address, inverse, batches)
}
