//! Operations on vectors. As in the reference BLAS, a length below 1 is no error, and means that there is nothing to do.

use crate::handle::Handle;
use crate::kernels::{Operands, Reduction};
use crate::matrix::{DataType, Matrix, Scalar};
use crate::{Result, supported};

/// The handle for a call whose arguments name their types. They must all be computed with in the same type.
fn of_types(handle: Handle, element: DataType, others: &[DataType]) -> Result<Handle> {
    let is_float = !matches!(element, DataType::I8 | DataType::I32);
    supported(is_float && others.iter().all(|other| other.arithmetic() == element.arithmetic()))?;
    Ok(handle.of(element))
}

impl Handle {
    fn pair(self, n: i64, x: usize, x_step: i64, y: usize, y_step: i64) -> Result<[Matrix; 2]> {
        Ok([self.vector(x, n.max(0), x_step)?, self.vector(y, n.max(0), y_step)?])
    }

    /// The calls on one vector take it for empty unless its step is positive.
    fn single(self, n: i64, x: usize, step: i64) -> Result<Matrix> {
        self.vector(x, if step > 0 { n.max(0) } else { 0 }, step)
    }
}

pub fn axpy(h: Handle, n: i64, alpha: usize, x: usize, x_step: i64, y: usize, y_step: i64) -> Result {
    axpy_ex(h, n, alpha, h.element, x, h.element, x_step, y, h.element, y_step, h.element)
}

pub fn axpy_ex(
    h: Handle,
    n: i64,
    alpha: usize,
    alpha_type: DataType,
    x: usize,
    x_type: DataType,
    x_step: i64,
    y: usize,
    y_type: DataType,
    y_step: i64,
    arithmetic: DataType,
) -> Result {
    let [x, y] = of_types(h, y_type, &[alpha_type, x_type, arithmetic])?.pair(n, x, x_step, y, y_step)?;
    h.sum(Operands::new(
        h.of(alpha_type).scalar(alpha)?,
        Matrix { data_type: x_type, ..x },
        y,
        Scalar::ONE,
        y,
    ))
}

pub fn scal(h: Handle, n: i64, alpha: usize, x: usize, step: i64) -> Result {
    scal_ex(h, n, alpha, h.element, x, h.element, step, h.element)
}

pub fn scal_by_real(h: Handle, n: i64, alpha: usize, x: usize, step: i64) -> Result {
    scal_ex(h, n, alpha, h.element.real(), x, h.element, step, h.element)
}

pub fn scal_ex(
    h: Handle,
    n: i64,
    alpha: usize,
    alpha_type: DataType,
    x: usize,
    x_type: DataType,
    step: i64,
    arithmetic: DataType,
) -> Result {
    let like_alpha = if alpha_type == x_type.real() { x_type } else { alpha_type };
    let x = of_types(h, x_type, &[like_alpha, arithmetic])?.single(n, x, step)?;
    h.for_elements("scale", Operands::new(h.of(alpha_type).scalar(alpha)?, x, x, Scalar::ZERO, x))
}

pub fn copy(h: Handle, n: i64, x: usize, x_step: i64, y: usize, y_step: i64) -> Result {
    let [x, y] = h.pair(n, x, x_step, y, y_step)?;
    h.assign(y, Scalar::ONE, x, 1)
}

pub fn swap(h: Handle, n: i64, x: usize, x_step: i64, y: usize, y_step: i64) -> Result {
    let [x, y] = h.pair(n, x, x_step, y, y_step)?;
    h.for_elements("exchange", Operands::new(Scalar::ONE, x, y, Scalar::ONE, x))
}

pub fn rot(
    has_real_sine: bool,
    h: Handle,
    n: i64,
    x: usize,
    x_step: i64,
    y: usize,
    y_step: i64,
    cosine: usize,
    sine: usize,
) -> Result {
    let [x, y] = h.pair(n, x, x_step, y, y_step)?;
    let sine = if has_real_sine { h.real_scalar(sine)? } else { h.scalar(sine)? };
    crate::present(y.data != 0 || y.is_empty())?;
    h.for_elements("rotate", Operands::new(h.real_scalar(cosine)?, x, y, sine, x))
}

pub fn dot(
    conjugates: bool,
    h: Handle,
    n: i64,
    x: usize,
    x_step: i64,
    y: usize,
    y_step: i64,
    result: usize,
) -> Result {
    dot_ex(conjugates, h, n, x, h.element, x_step, y, h.element, y_step, result, h.element, h.element)
}

pub fn dot_ex(
    conjugates: bool,
    h: Handle,
    n: i64,
    x: usize,
    x_type: DataType,
    x_step: i64,
    y: usize,
    y_type: DataType,
    y_step: i64,
    result: usize,
    result_type: DataType,
    arithmetic: DataType,
) -> Result {
    let [x, y] = of_types(h, x_type, &[y_type, result_type, arithmetic])?.pair(n, x, x_step, y, y_step)?;
    let vectors = [if conjugates { x.conjugated() } else { x }, Matrix { data_type: y_type, ..y }];
    h.reduce(Reduction::Dot, vectors, result, result_type)
}

/// The norm, or the sum of the magnitudes.
pub fn measure(kind: Reduction, h: Handle, n: i64, x: usize, step: i64, result: usize) -> Result {
    measure_ex(kind, h, n, x, h.element, step, result, h.element.real(), h.element)
}

pub fn measure_ex(
    kind: Reduction,
    h: Handle,
    n: i64,
    x: usize,
    x_type: DataType,
    step: i64,
    result: usize,
    result_type: DataType,
    arithmetic: DataType,
) -> Result {
    of_types(h, x_type.real(), &[result_type.real(), arithmetic.real()])?;
    h.reduce(kind, [h.of(x_type).single(n, x, step)?; 2], result, result_type.real())
}

/// The place of the first element with the largest or the smallest magnitude, counted from 1.
pub fn search(kind: Reduction, h: Handle, n: i64, x: usize, step: i64, result: usize) -> Result {
    h.reduce(
        kind,
        [h.single(n, x, step)?; 2],
        result,
        if h.call.is_wide { DataType::I64 } else { DataType::I32 },
    )
}

pub fn search_ex(
    kind: Reduction,
    h: Handle,
    n: i64,
    x: usize,
    x_type: DataType,
    step: i64,
    result: usize,
) -> Result {
    search(kind, of_types(h, x_type, &[])?, n, x, step, result)
}
