//! Operations on matrices.

use crate::handle::Handle;
use crate::kernels::{Operands, SINGLE};
use crate::matrix::DataType::{self, *};
use crate::matrix::{Batch, Forms, Matrix, Scalar, Symmetry};
use crate::{ComputeType, DiagType, FillMode, Operation, Result, SideMode, present, supported, valid};

impl Handle {
    /// A factor that must keep a Hermitian matrix's diagonal real.
    pub fn diagonal_scalar(self, symmetry: Symmetry, address: usize) -> Result<Scalar> {
        if symmetry == Symmetry::Hermitian { self.real_scalar(address) } else { self.scalar(address) }
    }

    /// `c = beta c`, plus `alpha a b'` and its mirror image.
    pub fn update_with_both(
        self,
        symmetry: Symmetry,
        alpha: Scalar,
        a: Matrix,
        b: Matrix,
        beta: Scalar,
        c: Matrix,
    ) -> Result {
        self.product(Operands::new(alpha, a, b.mirrored(symmetry), beta, c))?;
        let alpha = if symmetry == Symmetry::Hermitian { alpha.conjugated() } else { alpha };
        self.product(Operands::new(alpha, b, a.mirrored(symmetry), Scalar::ONE, c))
    }
}

/// A product's matrix as the caller gives it: its address, type, leading dimension and batch.
pub struct Given(pub usize, pub DataType, pub i64, pub Batch);

impl Given {
    pub fn read(self, operation: Operation, shape: [i64; 2]) -> Result<Matrix> {
        let Self(data, data_type, leading, batch) = self;
        Ok(Matrix::operand(data_type, operation, data, shape, leading)?.in_batch(batch))
    }
}

/// The handle's type is that of the factors.
fn multiply(
    h: Handle,
    operations: [Operation; 2],
    [m, n, k]: [i64; 3],
    factors: [usize; 2],
    [a, b, c]: [Given; 3],
    batches: i64,
) -> Result {
    let (a, b, c) =
        (a.read(operations[0], [m, k])?, b.read(operations[1], [k, n])?, c.read(Operation::N, [m, n])?);
    h.product(Operands { alpha: h.scalar(factors[0])?, beta: h.scalar(factors[1])?, a, b, c, batches })
}

/// The handle for the factors of a product with these types of a, b and c.
pub fn for_types(h: Handle, compute: ComputeType, [a, b, c]: [DataType; 3]) -> Result<Handle> {
    use ComputeType::*;
    let (factors, allowed) = match compute {
        In16f | In16fPedantic => (F16, a == F16 && c == F16),
        In32i | In32iPedantic => (I32, a == I8 && c == I32),
        In64f | In64fPedantic | In64fEmulatedFixedpoint => (c, a == c && c.real() == F64),
        _ if c == C32 => (C32, a == C32),
        _ => (F32, c.arithmetic() == F32 && (a == c || c == F32 && matches!(a, F16 | Bf16 | I8))),
    };
    let mut h = h.of(factors);
    // The handle's math mode refines only the plain type.
    h.compute = h.compute.filter(|_| compute == In32f).or(Some(compute));
    supported(allowed && a == b).map(|()| h)
}

pub fn gemm(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    beta: usize,
    c: usize,
    ldc: i64,
) -> Result {
    gemm_strided(h, on_a, on_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1)
}

pub fn gemm_listed(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    beta: usize,
    c: usize,
    ldc: i64,
    batches: i64,
) -> Result {
    let given =
        [(a, lda), (b, ldb), (c, ldc)].map(|(data, leading)| Given(data, h.element, leading, Batch::Listed));
    multiply(h, [on_a, on_b], [m, n, k], [alpha, beta], given, batches)
}

pub fn gemm_strided(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    a_stride: i64,
    b: usize,
    ldb: i64,
    b_stride: i64,
    beta: usize,
    c: usize,
    ldc: i64,
    c_stride: i64,
    batches: i64,
) -> Result {
    let given = [(a, lda, a_stride), (b, ldb, b_stride), (c, ldc, c_stride)];
    let given = given.map(|(data, leading, stride)| Given(data, h.element, leading, Batch::Strided(stride)));
    multiply(h, [on_a, on_b], [m, n, k], [alpha, beta], given, batches)
}

/// `SgemmEx` and `CgemmEx`.
pub fn gemm_in_floats(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: DataType,
    lda: i64,
    b: usize,
    b_type: DataType,
    ldb: i64,
    beta: usize,
    c: usize,
    c_type: DataType,
    ldc: i64,
) -> Result {
    supported(c_type.arithmetic() == h.element)?;
    gemm_ex(
        h,
        on_a,
        on_b,
        m,
        n,
        k,
        alpha,
        a,
        a_type,
        lda,
        b,
        b_type,
        ldb,
        beta,
        c,
        c_type,
        ldc,
        ComputeType::In32f,
    )
}

pub fn gemm_ex(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: DataType,
    lda: i64,
    b: usize,
    b_type: DataType,
    ldb: i64,
    beta: usize,
    c: usize,
    c_type: DataType,
    ldc: i64,
    compute: ComputeType,
) -> Result {
    let given = [Given(a, a_type, lda, SINGLE), Given(b, b_type, ldb, SINGLE), Given(c, c_type, ldc, SINGLE)];
    multiply(
        for_types(h, compute, [a_type, b_type, c_type])?,
        [on_a, on_b],
        [m, n, k],
        [alpha, beta],
        given,
        1,
    )
}

pub fn gemm_listed_ex(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: DataType,
    lda: i64,
    b: usize,
    b_type: DataType,
    ldb: i64,
    beta: usize,
    c: usize,
    c_type: DataType,
    ldc: i64,
    batches: i64,
    compute: ComputeType,
) -> Result {
    let given = [(a, a_type, lda), (b, b_type, ldb), (c, c_type, ldc)]
        .map(|it| Given(it.0, it.1, it.2, Batch::Listed));
    multiply(
        for_types(h, compute, [a_type, b_type, c_type])?,
        [on_a, on_b],
        [m, n, k],
        [alpha, beta],
        given,
        batches,
    )
}

pub fn gemm_strided_ex(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    a_type: DataType,
    lda: i64,
    a_stride: i64,
    b: usize,
    b_type: DataType,
    ldb: i64,
    b_stride: i64,
    beta: usize,
    c: usize,
    c_type: DataType,
    ldc: i64,
    c_stride: i64,
    batches: i64,
    compute: ComputeType,
) -> Result {
    let given = [(a, a_type, lda, a_stride), (b, b_type, ldb, b_stride), (c, c_type, ldc, c_stride)];
    let given = given.map(|it| Given(it.0, it.1, it.2, Batch::Strided(it.3)));
    multiply(
        for_types(h, compute, [a_type, b_type, c_type])?,
        [on_a, on_b],
        [m, n, k],
        [alpha, beta],
        given,
        batches,
    )
}

pub fn geam(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    beta: usize,
    b: usize,
    ldb: i64,
    c: usize,
    ldc: i64,
) -> Result {
    // The result may take the place of an operand only if that is laid out as it is.
    let is_safe =
        |data, operation, leading| data != c || c == 0 || operation == Operation::N && leading == ldc;
    valid(is_safe(a, on_a, lda) && is_safe(b, on_b, ldb))?;
    let (a, b) = (h.operand(on_a, a, [m, n], lda)?, h.operand(on_b, b, [m, n], ldb)?);
    h.sum(Operands::new(h.scalar(alpha)?, a, b, h.scalar(beta)?, h.matrix(c, m, n, ldc)?))
}

/// An operation with a matrix on the right is the same with it on the left, and every matrix transposed.
fn from_the_left<const N: usize>(side: SideMode, matrices: [Matrix; N]) -> Result<[Matrix; N]> {
    valid(side != SideMode::Both)?;
    Ok(if side == SideMode::Left { matrices } else { matrices.map(Matrix::transposed) })
}

/// The size of the square matrix on that side of one with `m` rows and `n` columns.
fn order(side: SideMode, m: i64, n: i64) -> i64 {
    if side == SideMode::Left { m } else { n }
}

pub fn dgmm(
    h: Handle,
    side: SideMode,
    m: i64,
    n: i64,
    a: usize,
    lda: i64,
    x: usize,
    step: i64,
    c: usize,
    ldc: i64,
) -> Result {
    let [a, c] = from_the_left(side, [h.matrix(a, m, n, lda)?, h.matrix(c, m, n, ldc)?])?;
    let in_every_column = Matrix { column_stride: 0, ..h.vector(x, a.rows, step)? };
    let [a, x, c] = from_the_left(side, [a, Matrix { columns: a.columns, ..in_every_column }, c])?;
    h.for_elements("elementwise_product", Operands::new(Scalar::ONE, a, x, Scalar::ONE, c))
}

pub fn symm(
    symmetry: Symmetry,
    h: Handle,
    side: SideMode,
    stored: FillMode,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    beta: usize,
    c: usize,
    ldc: i64,
) -> Result {
    let a = h.matrix(a, order(side, m, n), order(side, m, n), lda)?.with_symmetry(symmetry, stored)?;
    let [a, b, c] = from_the_left(side, [a, h.matrix(b, m, n, ldb)?, h.matrix(c, m, n, ldc)?])?;
    h.product(Operands::new(h.scalar(alpha)?, a, b, h.scalar(beta)?, c))
}

/// The operands of an update of a symmetric matrix, which each come as an address and a leading dimension.
fn of_update(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    operation: Operation,
    [n, k]: [i64; 2],
    [a, b, c]: [(usize, i64); 3],
) -> Result<[Matrix; 3]> {
    let refused = if symmetry == Symmetry::Hermitian { Operation::T } else { Operation::C };
    valid(operation != refused || h.element == h.element.real())?;
    let c = h.matrix(c.0, n, n, c.1)?.with_symmetry(symmetry, stored)?;
    Ok([h.operand(operation, a.0, [n, k], a.1)?, h.operand(operation, b.0, [n, k], b.1)?, c])
}

pub fn syrk(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    operation: Operation,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    beta: usize,
    c: usize,
    ldc: i64,
) -> Result {
    let [a, _, c] = of_update(symmetry, h, stored, operation, [n, k], [(a, lda), (a, lda), (c, ldc)])?;
    let (alpha, beta) = (h.diagonal_scalar(symmetry, alpha)?, h.diagonal_scalar(symmetry, beta)?);
    h.product(Operands::new(alpha, a, a.mirrored(symmetry), beta, c))
}

pub fn syrkx(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    operation: Operation,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    beta: usize,
    c: usize,
    ldc: i64,
) -> Result {
    let [a, b, c] = of_update(symmetry, h, stored, operation, [n, k], [(a, lda), (b, ldb), (c, ldc)])?;
    h.product(Operands::new(h.scalar(alpha)?, a, b.mirrored(symmetry), h.diagonal_scalar(symmetry, beta)?, c))
}

pub fn syr2k(
    symmetry: Symmetry,
    h: Handle,
    stored: FillMode,
    operation: Operation,
    n: i64,
    k: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    beta: usize,
    c: usize,
    ldc: i64,
) -> Result {
    let [a, b, c] = of_update(symmetry, h, stored, operation, [n, k], [(a, lda), (b, ldb), (c, ldc)])?;
    h.update_with_both(symmetry, h.scalar(alpha)?, a, b, h.diagonal_scalar(symmetry, beta)?, c)
}

pub fn trmm(
    h: Handle,
    side: SideMode,
    stored: FillMode,
    operation: Operation,
    diagonal: DiagType,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    c: usize,
    ldc: i64,
) -> Result {
    let a = h.triangle(stored, operation, diagonal, a, order(side, m, n), lda)?;
    let [a, b, c] = from_the_left(side, [a, h.matrix(b, m, n, ldb)?, h.matrix(c, m, n, ldc)?])?;
    h.product_in_place(h.scalar(alpha)?, a, b, c)
}

pub fn trsm(
    h: Handle,
    side: SideMode,
    stored: FillMode,
    operation: Operation,
    diagonal: DiagType,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
) -> Result {
    trsm_batched(SINGLE, h, side, stored, operation, diagonal, m, n, alpha, a, lda, b, ldb, 1)
}

pub fn trsm_batched(
    batch: Batch,
    h: Handle,
    side: SideMode,
    stored: FillMode,
    operation: Operation,
    diagonal: DiagType,
    m: i64,
    n: i64,
    alpha: usize,
    a: usize,
    lda: i64,
    b: usize,
    ldb: i64,
    batches: i64,
) -> Result {
    let a = h.triangle(stored, operation, diagonal, a, order(side, m, n), lda)?.in_batch(batch);
    let (b, alpha) = (h.matrix(b, m, n, ldb)?.in_batch(batch), h.scalar(alpha)?);
    let [left_a, left_b] = from_the_left(side, [a, b])?;
    valid(batches >= 0)?;
    present(a.data != 0 || b.is_empty() || batches == 0 || alpha.is(0.0))?;
    if !alpha.is(1.0) {
        h.assign(b, alpha, b, batches)?;
    }
    if alpha.is(0.0) { Ok(()) } else { h.solve(left_a, left_b, batches) }
}
