//! A product as other BLAS libraries take it.

use crate::Operation;
use crate::kernels::Operands;
use crate::matrix::{CONJUGATE, INDIRECT, Matrix};

/// A general matrix that is stored by columns, and what is done to it.
#[derive(Clone, Copy)]
pub struct Stored {
    pub matrix: Matrix,
    pub operation: Operation,
    /// The shape and the distance between columns before that operation.
    pub rows: i32,
    pub columns: i32,
    pub leading: i32,
}

impl Stored {
    fn of(matrix: Matrix) -> Option<Self> {
        let by_columns = |it: Matrix, operation| {
            let leading = if it.columns == 1 { it.rows } else { it.column_stride };
            let [rows, columns, leading] =
                [it.rows, it.columns, leading].map(|size| i32::try_from(size).ok());
            let stored = Self { matrix, operation, rows: rows?, columns: columns?, leading: leading? };
            ((it.row_stride == 1 || it.rows == 1) && stored.leading >= stored.rows).then_some(stored)
        };
        match matrix.flags & !INDIRECT {
            0 => by_columns(matrix, Operation::N).or_else(|| by_columns(matrix.transposed(), Operation::T)),
            CONJUGATE => by_columns(matrix.transposed(), Operation::C),
            _ => None,
        }
    }

    /// The three matrices, if there is a product to compute and `gemm` can take them.
    pub fn all(it: &Operands) -> Option<[Self; 3]> {
        let c = Self::of(it.c).filter(|c| c.operation == Operation::N)?;
        let has_work = !it.a.is_empty() && it.a.data != 0 && it.b.data != 0;
        has_work.then_some([Self::of(it.a)?, Self::of(it.b)?, c])
    }

    /// The place of one matrix of the batch, which follows `data`: its own, or that of a list.
    pub fn address(self, data: usize, batch: i64) -> usize {
        let it = self.matrix;
        let offset = it.offset.wrapping_add(batch.wrapping_mul(it.batch_stride));
        data.wrapping_add_signed(offset.wrapping_mul(it.data_type.size() as i64) as isize)
    }

    /// As a vector's step, if it is one column that is not conjugated.
    pub fn step(self) -> Option<i32> {
        let step = if self.operation == Operation::N { 1 } else { self.leading };
        (self.matrix.columns == 1 && self.operation != Operation::C).then_some(step)
    }
}
