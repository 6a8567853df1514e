//! The general operations on which every function is built. Each queues its work on the handle's stream.

use crate::handle::Handle;
use crate::matrix::{Batch, DataType, KernelScalar, LOWER, Matrix, Scalar, UPPER};
use crate::{Result, cublas, openblas, present, valid};
use rosehip_library::engine::Engines;
use rosehip_library::runtime::{Kernels, Memory, THREADS, pieces, volume};

static KERNELS: Kernels = Kernels::new("blas.hsaco");

// As in the kernels.
const TILE: i64 = 64;
const ROWS_PER_BLOCK: i64 = 16;
const PARTIAL_SIZE: usize = 32;

/// A reduction's block reads at least this many elements, and there are at most this many blocks.
const REDUCED_PER_BLOCK: i64 = 4096;
const MAX_PARTIALS: i64 = 1024;
/// The largest triangle that is solved by substitution alone.
const SMALL_TRIANGLE: i64 = 32;
/// The largest triangle that is updated without an engine's help.
const SMALL_UPDATE: i64 = 256;

/// `c = alpha a b + beta c`, or the like, for each of a batch.
#[derive(Clone, Copy)]
pub struct Operands {
    pub alpha: Scalar,
    pub beta: Scalar,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub batches: i64,
}

#[repr(C)]
struct KernelOperands([KernelScalar; 2], [Matrix; 3], i64);

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Reduction {
    Dot,
    Norm,
    SumOfMagnitudes,
    Largest,
    Smallest,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct KernelReduction {
    vectors: [Matrix; 2],
    partials: usize,
    partial_count: i64,
    result: usize,
    result_type: DataType,
    kind: Reduction,
}

#[repr(C)]
pub struct Pivoted {
    pub a: Matrix,
    pub pivots: usize,
    pub info: usize,
    pub batches: i64,
    pub backwards: i64,
}

impl Operands {
    pub fn new(alpha: Scalar, a: Matrix, b: Matrix, beta: Scalar, c: Matrix) -> Self {
        Self { alpha, beta, a, b, c, batches: 1 }
    }
}

impl Handle {
    /// `result` is the type of what the kernel writes, which decides that of its arithmetic.
    fn launch<T>(self, kernel: &str, result: DataType, blocks: i64, parameter: &T) -> Result {
        let name = format!("{kernel}_{}", result.letter());
        Ok(KERNELS.launch(&name, self.stream, blocks.saturating_mul(THREADS), parameter)?)
    }

    fn launch_on(self, kernel: &str, blocks: i64, it: Operands) -> Result {
        let arithmetic = it.c.data_type.arithmetic();
        let factors = [it.alpha, it.beta].map(|factor| factor.for_kernel(arithmetic));
        self.launch(kernel, arithmetic, blocks, &KernelOperands(factors, [it.a, it.b, it.c], it.batches))
    }

    /// Runs a kernel that has a thread for each element of `c`.
    pub fn for_elements(self, kernel: &str, it: Operands) -> Result {
        let elements = volume([it.c.rows, it.c.columns, it.batches])?;
        if elements == 0 {
            return Ok(());
        }
        present(
            it.c.data != 0 && (it.a.data != 0 || it.alpha.is(0.0)) && (it.b.data != 0 || it.beta.is(0.0)),
        )?;
        self.launch_on(kernel, pieces(elements, THREADS), it)
    }

    /// `c = alpha a + beta b`.
    pub fn sum(self, it: Operands) -> Result {
        self.for_elements("sum", it)
    }

    /// `to = alpha from`.
    pub fn assign(self, to: Matrix, alpha: Scalar, from: Matrix, batches: i64) -> Result {
        self.sum(Operands { batches, ..Operands::new(alpha, from, from, Scalar::ZERO, to) })
    }

    /// `c = alpha a b + beta c`.
    pub fn product(self, it: Operands) -> Result {
        valid(it.batches >= 0)?;
        if it.c.is_empty() || it.batches == 0 {
            return Ok(());
        }
        present(
            it.c.data != 0 && (it.a.columns == 0 || it.alpha.is(0.0) || it.a.data != 0 && it.b.data != 0),
        )?;
        // The kernels are at their best where c's columns are long and lie in a row.
        let transposed = Operands { a: it.b.transposed(), b: it.a.transposed(), c: it.c.transposed(), ..it };
        let by_rows = it.c.columns > 1 && (it.c.rows == 1 || it.c.column_stride == 1);
        let forms = if by_rows { [transposed, it] } else { [it, transposed] };
        let engines = self.stream.engines()?;
        let by_engine = |form| match engines {
            Engines::Host => openblas::product(self.stream, form),
            Engines::Cuda(device) => cublas::product(self, device, form),
            Engines::None => None,
        };
        if let Some(outcome) = forms.into_iter().find_map(by_engine) {
            return outcome;
        }
        if it.c.flags & (UPPER | LOWER) != 0 && it.c.rows > SMALL_UPDATE && engines != Engines::None {
            return self.update_in_halves(it);
        }
        let [it, _] = forms;
        match it.c.columns {
            1 => self.launch_on(
                "product_with_vector",
                volume([pieces(it.c.rows, ROWS_PER_BLOCK), 1, it.batches])?,
                it,
            ),
            _ => self.launch_on(
                "product",
                volume([pieces(it.c.rows, TILE), pieces(it.c.columns, TILE), it.batches])?,
                it,
            ),
        }
    }

    /// A product of which one triangle is stored, as two smaller ones and the general product between them.
    fn update_in_halves(self, it: Operands) -> Result {
        let (n, depth) = (it.c.rows, it.a.columns);
        let [first, second] = [(0, n / 2), (n / 2, n - n / 2)];
        let between = if it.c.flags & LOWER == 0 { [first, second] } else { [second, first] };
        [[first; 2], [second; 2], between].into_iter().try_for_each(|[(row, rows), (column, columns)]| {
            let (a, b) = (it.a.block([row, 0], [rows, depth]), it.b.block([0, column], [depth, columns]));
            self.product(Operands { a, b, c: it.c.block([row, column], [rows, columns]), ..it })
        })
    }

    /// `c = alpha a b`, where `b` may be `c` itself.
    pub fn product_in_place(self, alpha: Scalar, a: Matrix, b: Matrix, c: Matrix) -> Result {
        if b.data != c.data || c.is_empty() {
            return self.product(Operands::new(alpha, a, b, Scalar::ZERO, c));
        }
        present(a.data != 0)?;
        let scratch =
            Memory::scratch(self.stream, volume([b.rows, b.columns, b.data_type.size() as i64])? as usize)?;
        let copy = Matrix::new(b.data_type, scratch.address, b.rows, b.columns, b.rows)?;
        self.assign(copy, Scalar::ONE, b, 1)?;
        self.product(Operands::new(alpha, a, copy, Scalar::ZERO, c))
    }

    /// `b` becomes the solution of `triangle x = b`. A large triangle is halved, so that most of the work is products.
    pub fn solve(self, triangle: Matrix, b: Matrix, batches: i64) -> Result {
        let n = b.rows;
        if b.is_empty() || batches == 0 {
            return Ok(());
        }
        present(triangle.data != 0 && b.data != 0)?;
        if n <= SMALL_TRIANGLE {
            let it = Operands { batches, ..Operands::new(Scalar::ONE, triangle, b, Scalar::ZERO, b) };
            return self.launch_on("substitute", pieces(volume([b.columns, 1, batches])?, THREADS), it);
        }
        let mut halves = [(0, n / 2), (n / 2, n - n / 2)];
        if triangle.flags & LOWER == 0 {
            halves.reverse();
        }
        let [(first, first_size), (second, second_size)] = halves;
        let [known, rest] = halves.map(|(start, size)| b.block([start, 0], [size, b.columns]));
        self.solve(triangle.block([first; 2], [first_size; 2]), known, batches)?;
        let coupling = triangle.block([second, first], [second_size, first_size]);
        self.product(Operands {
            batches,
            ..Operands::new(Scalar::MINUS_ONE, coupling, known, Scalar::ONE, rest)
        })?;
        self.solve(triangle.block([second; 2], [second_size; 2]), rest, batches)
    }

    pub fn factor(self, it: Pivoted) -> Result {
        self.launch("factor", it.a.data_type, it.batches, &it)
    }

    /// `info` gets, for each matrix, 0 or the first row, counted from 1, that has a zero on the diagonal.
    pub fn find_zero_pivots(self, a: Matrix, info: usize, batches: i64) -> Result {
        let it = Pivoted { a, pivots: 0, info, batches, backwards: 0 };
        self.launch("find_zero_pivots", a.data_type, pieces(batches, THREADS), &it)
    }

    /// `a` becomes its QR factorisation in LAPACK's form, with the reflectors' factors in `taus` if that has rows. `b` is
    /// multiplied by the inverse of Q.
    pub fn reflect(self, a: Matrix, b: Matrix, taus: Matrix, batches: i64) -> Result {
        self.launch_on(
            "reflect",
            batches,
            Operands { batches, ..Operands::new(Scalar::ONE, a, b, Scalar::ZERO, taus) },
        )
    }

    pub fn apply_pivots(self, it: Pivoted) -> Result {
        self.launch(
            "apply_pivots",
            it.a.data_type,
            pieces(volume([it.a.columns, 1, it.batches])?, THREADS),
            &it,
        )
    }

    /// Stores a number of `result_type` at `result`. If that is in the host's memory, it waits for it.
    pub fn reduce(
        self,
        kind: Reduction,
        vectors: [Matrix; 2],
        result: usize,
        result_type: DataType,
    ) -> Result {
        let x = vectors[0];
        present(result != 0 && (x.is_empty() || vectors.iter().all(|vector| vector.data != 0)))?;
        let blocks = pieces(x.rows, REDUCED_PER_BLOCK).clamp(1, MAX_PARTIALS);
        let scratch = Memory::scratch(self.stream, (blocks as usize + 1) * PARTIAL_SIZE)?;
        let partials = scratch.address + PARTIAL_SIZE;
        let mut it = KernelReduction { vectors, partials, partial_count: 0, result: 0, result_type, kind };
        if blocks > 1 {
            self.launch("reduce", x.data_type, blocks, &it)?;
            it.partial_count = blocks;
        }
        it.result = if self.scalars_on_device { result } else { scratch.address };
        self.launch("reduce", x.data_type, 1, &it)?;
        if !self.scalars_on_device {
            self.stream.copy_now(result, it.result, result_type.size())?;
        }
        Ok(())
    }
}

/// The batch of a call that has only one of each matrix.
pub const SINGLE: Batch = Batch::Strided(0);
