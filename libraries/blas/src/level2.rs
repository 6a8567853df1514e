//! Operations on a matrix and vectors.

use crate::handle::Handle;
use crate::kernels::{Operands, SINGLE};
use crate::matrix::{Batch, Forms, Matrix, Scalar, Symmetry};
use crate::{DiagType, FillMode, Operation, Result, valid};

impl Handle {
    /// Unlike those of level 1, these calls refuse a step of zero.
    fn column(self, data: usize, length: i64, step: i64) -> Result<Matrix> {
        valid(step != 0).and_then(|()| self.vector(data, length, step))
    }

    pub fn triangle(
        self,
        stored: FillMode,
        operation: Operation,
        diagonal: DiagType,
        a: usize,
        n: i64,
        leading: i64,
    ) -> Result<Matrix> {
        self.matrix(a, n, n, leading)?.triangular(stored, diagonal)?.after(operation)
    }
}

/// `y = alpha a x + beta y`. Each vector comes as its address, its step and its batch.
fn times_vector(
    h: Handle,
    alpha: usize,
    a: Matrix,
    x: (usize, i64, Batch),
    beta: usize,
    y: (usize, i64, Batch),
    batches: i64,
) -> Result {
    let (x, y) = (h.column(x.0, a.columns, x.1)?.in_batch(x.2), h.column(y.0, a.rows, y.1)?.in_batch(y.2));
    // With an empty matrix, y is not even scaled.
    let batches = if a.is_empty() { batches.min(0) } else { batches };
    h.product(Operands { batches, ..Operands::new(h.scalar(alpha)?, a, x, h.scalar(beta)?, y) })
}

pub fn gemv(
    h: Handle,
    operation: Operation,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    leading: i64,
    x: usize,
    x_step: i64,
    beta: usize,
    y: usize,
    y_step: i64,
) -> Result {
    gemv_strided(h, operation, m, n, alpha, a, leading, 0, x, x_step, 0, beta, y, y_step, 0, 1)
}

pub fn gemv_listed(
    h: Handle,
    operation: Operation,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    leading: i64,
    x: usize,
    x_step: i64,
    beta: usize,
    y: usize,
    y_step: i64,
    batches: i64,
) -> Result {
    let a = h.matrix(a, m, n, leading)?.after(operation)?.in_batch(Batch::Listed);
    times_vector(h, alpha, a, (x, x_step, Batch::Listed), beta, (y, y_step, Batch::Listed), batches)
}

pub fn gemv_strided(
    h: Handle,
    operation: Operation,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    leading: i64,
    a_stride: i64,
    x: usize,
    x_step: i64,
    x_stride: i64,
    beta: usize,
    y: usize,
    y_step: i64,
    y_stride: i64,
    batches: i64,
) -> Result {
    let a = h.matrix(a, m, n, leading)?.after(operation)?.in_batch(Batch::Strided(a_stride));
    times_vector(
        h,
        alpha,
        a,
        (x, x_step, Batch::Strided(x_stride)),
        beta,
        (y, y_step, Batch::Strided(y_stride)),
        batches,
    )
}

pub fn symv(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    n: i64,
    alpha: usize,
    a: usize,
    leading: i64,
    x: usize,
    x_step: i64,
    beta: usize,
    y: usize,
    y_step: i64,
) -> Result {
    let a = h.matrix(a, n, n, leading)?.with_symmetry(symmetry, stored)?;
    times_vector(h, alpha, a, (x, x_step, SINGLE), beta, (y, y_step, SINGLE), 1)
}

pub fn trmv(
    h: Handle,
    stored: FillMode,
    operation: Operation,
    diagonal: DiagType,
    n: i64,
    a: usize,
    leading: i64,
    x: usize,
    step: i64,
) -> Result {
    let x = h.column(x, n, step)?;
    h.product_in_place(Scalar::ONE, h.triangle(stored, operation, diagonal, a, n, leading)?, x, x)
}

pub fn trsv(
    h: Handle,
    stored: FillMode,
    operation: Operation,
    diagonal: DiagType,
    n: i64,
    a: usize,
    leading: i64,
    x: usize,
    step: i64,
) -> Result {
    h.solve(h.triangle(stored, operation, diagonal, a, n, leading)?, h.column(x, n, step)?, 1)
}

/// `Hermitian` stands for the form that conjugates y.
pub fn ger(
    symmetry: Symmetry,
    h: Handle,
    m: i64,
    n: i64,
    alpha: usize,
    x: usize,
    x_step: i64,
    y: usize,
    y_step: i64,
    a: usize,
    leading: i64,
) -> Result {
    let (x, y) = (h.column(x, m, x_step)?, h.column(y, n, y_step)?);
    h.product(Operands::new(
        h.scalar(alpha)?,
        x,
        y.mirrored(symmetry),
        Scalar::ONE,
        h.matrix(a, m, n, leading)?,
    ))
}

pub fn syr(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    n: i64,
    alpha: usize,
    x: usize,
    step: i64,
    a: usize,
    leading: i64,
) -> Result {
    let (x, a) = (h.column(x, n, step)?, h.matrix(a, n, n, leading)?.with_symmetry(symmetry, stored)?);
    h.product(Operands::new(h.diagonal_scalar(symmetry, alpha)?, x, x.mirrored(symmetry), Scalar::ONE, a))
}

pub fn syr2(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    n: i64,
    alpha: usize,
    x: usize,
    x_step: i64,
    y: usize,
    y_step: i64,
    a: usize,
    leading: i64,
) -> Result {
    let (x, y) = (h.column(x, n, x_step)?, h.column(y, n, y_step)?);
    let a = h.matrix(a, n, n, leading)?.with_symmetry(symmetry, stored)?;
    h.update_with_both(symmetry, h.scalar(alpha)?, x, y, Scalar::ONE, a)
}
