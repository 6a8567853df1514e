//! The forms that BLAS gives a matrix.

pub use rosehip_library::matrix::*;

use crate::{DiagType, FillMode, Operation, Result, Status};

#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    Symmetric,
    Hermitian,
}

pub trait Forms: Sized {
    /// One that has this shape after `operation`.
    fn operand(
        data_type: DataType,
        operation: Operation,
        data: usize,
        shape: [i64; 2],
        leading: i64,
    ) -> Result<Self>;

    /// The transpose, or for `Hermitian` its conjugate.
    fn mirrored(self, symmetry: Symmetry) -> Self;

    fn after(self, operation: Operation) -> Result<Self>;

    fn triangular(self, stored: FillMode, diagonal: DiagType) -> Result<Self>;

    fn with_symmetry(self, symmetry: Symmetry, stored: FillMode) -> Result<Self>;
}

impl Forms for Matrix {
    fn operand(
        data_type: DataType,
        operation: Operation,
        data: usize,
        [rows, columns]: [i64; 2],
        leading: i64,
    ) -> Result<Self> {
        let [rows, columns] = if operation == Operation::N { [rows, columns] } else { [columns, rows] };
        Self::new(data_type, data, rows, columns, leading)?.after(operation)
    }

    fn mirrored(self, symmetry: Symmetry) -> Self {
        if symmetry == Symmetry::Hermitian { self.transposed().conjugated() } else { self.transposed() }
    }

    fn after(self, operation: Operation) -> Result<Self> {
        match operation {
            Operation::N => Ok(self),
            Operation::T => Ok(self.transposed()),
            Operation::C | Operation::Hermitan => Ok(self.mirrored(Symmetry::Hermitian)),
            Operation::Conjg => Err(Status::InvalidEnum),
        }
    }

    fn triangular(self, stored: FillMode, diagonal: DiagType) -> Result<Self> {
        let triangle = match stored {
            FillMode::Upper => UPPER,
            FillMode::Lower => LOWER,
            FillMode::Full => return Err(Status::InvalidValue),
        };
        Ok(Self { flags: self.flags | triangle | if diagonal == DiagType::Unit { UNIT } else { 0 }, ..self })
    }

    fn with_symmetry(self, symmetry: Symmetry, stored: FillMode) -> Result<Self> {
        let flag = if symmetry == Symmetry::Hermitian { HERMITIAN } else { SYMMETRIC };
        Self { flags: self.flags | flag, ..self }.triangular(stored, DiagType::NonUnit)
    }
}
