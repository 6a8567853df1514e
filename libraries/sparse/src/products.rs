//! Products in which an operand or the result is sparse.

use crate::descriptors::{Dense, Named, Sparse, hand_out};
use crate::entries::{Entries, Layout};
use crate::handle::{Handle, room};
use crate::{Format, Operation, Result, SpMMAlg, SpMVAlg, Status, cusparse, supported, valid};
use rosehip_library::matrix::DataType::{self, *};
use rosehip_library::matrix::{KernelScalar, LOWER, Matrix, Scalar, UNIT, UPPER};
use rosehip_library::runtime::{Memory, THREADS, volume};

/// A thread that shares a row with others takes about this many of its entries.
const PER_LANE: i64 = 4;
/// Where there are many rows, this many threads share one at most.
const WARP: i64 = 32;

/// `c = alpha a b + beta c`, for each of a batch.
#[derive(Clone, Copy)]
struct Operands {
    factors: [Scalar; 2],
    a: Entries,
    b: Matrix,
    c: Matrix,
    batches: i64,
}

#[repr(C)]
struct KernelOperands {
    factors: [KernelScalar; 2],
    a: Entries,
    dense: [Matrix; 2],
    batches: i64,
    /// The threads that share a row, or whether `a` is transposed.
    option: i64,
}

pub fn after(matrix: Matrix, operation: Operation) -> Matrix {
    match operation {
        Operation::NonTranspose => matrix,
        Operation::Transpose => matrix.transposed(),
        Operation::ConjugateTranspose => matrix.transposed().conjugated(),
    }
}

/// Checks the types of two operands and their product, for factors of the type `compute`.
pub fn check_types([a, b, c]: [DataType; 3], compute: DataType) -> Result {
    let is_widened = c == F32 && matches!(a, F16 | Bf16 | I8);
    supported(a == b && (a == c || is_widened) && c.letter() != 'i' && compute.arithmetic() == c.arithmetic())
}

/// The size of a batch to which each operand gives one matrix, or one for each result.
fn batch_of(operands: [i64; 2], results: i64) -> Result<i64> {
    valid(operands.iter().all(|&count| count == 1 || count == results)).map(|()| results)
}

impl Handle {
    fn compute(self, kernel: &str, threads: [i64; 4], it: Operands, option: i64) -> Result {
        let arithmetic = it.c.data_type.arithmetic();
        let factors = it.factors.map(|factor| factor.for_kernel(arithmetic));
        let parameter = KernelOperands { factors, a: it.a, dense: [it.b, it.c], batches: it.batches, option };
        self.launch(&format!("{kernel}_{}", arithmetic.letter()), volume(threads)?, &parameter)
    }

    /// Each element of `c` is added up in one order, from a row of `a`.
    fn by_rows(self, it: Operands) -> Result {
        let Matrix { rows, columns, .. } = it.c;
        // Where b lies by rows, neighbouring threads are better off with its columns.
        let share =
            if columns > 1 && it.b.column_stride == 1 { 1 } else { it.a.count / rows.max(1) / PER_LANE };
        let lanes = 1 << share.clamp(1, if rows < WARP { THREADS } else { WARP }).ilog2();
        self.compute("by_rows", [rows, columns, it.batches, lanes], it, lanes)
    }

    /// Each entry of `a`, or of its transpose, adds its terms to `c` atomically.
    fn by_entries(self, it: Operands, transposes: bool) -> Result {
        let Matrix { rows, columns, data_type, .. } = it.c;
        let (wide, elements) = (data_type.arithmetic(), volume([rows, columns, it.batches])?);
        let scratch = (wide != data_type).then(|| self.scratch(elements, wide.size())).transpose()?;
        let sums = match &scratch {
            Some(it) => Matrix {
                batch_stride: rows * columns,
                ..Matrix::new(wide, it.address, rows, columns, rows.max(1))?
            },
            None => it.c,
        };
        let assign = |c, factor, b| {
            self.compute("assign", [elements, 1, 1, 1], Operands { factors: [factor; 2], b, c, ..it }, 0)
        };
        if sums != it.c || !it.factors[1].is(1.0) {
            assign(sums, it.factors[1], it.c)?;
        }
        self.compute(
            "by_entries",
            [it.a.count, columns, it.batches, 1],
            Operands { c: sums, ..it },
            transposes.into(),
        )?;
        if sums == it.c { Ok(()) } else { assign(it.c, Scalar::ONE, sums) }
    }
}

/// A product of a sparse and a dense matrix, as the caller has asked for it.
#[derive(Clone, Copy)]
pub struct Request {
    pub operations: [Operation; 2],
    pub factors: [Scalar; 2],
    pub a: Sparse,
    pub b: Dense,
    pub c: Dense,
    pub is_for_vectors: bool,
}

/// With `is_exact`, the caller has asked for the same result on every run.
fn multiply_dense(h: Handle, it: Request, compute: DataType, is_exact: bool) -> Result {
    let (mut a, b, c) = (it.a.stored.whole()?, after(it.b.matrix, it.operations[1]), it.c.matrix);
    let transposes = (it.operations[0] != Operation::NonTranspose) != (it.a.format == Format::Csc);
    let [rows, depth] = if transposes { [a.columns, a.rows] } else { [a.rows, a.columns] };
    valid([rows, depth, b.columns] == [c.rows, b.rows, c.columns])?;
    check_types([a.data_type, b.data_type, c.data_type], compute)?;
    let batches = batch_of([it.a.batches, it.b.batches], it.c.batches)?;
    if !is_exact
        && !c.is_empty()
        && let Some(outcome) = cusparse::product(h, it)
    {
        return outcome;
    }
    a.conjugate = it.operations[0] == Operation::ConjugateTranspose;
    let operands = Operands { factors: it.factors, a, b, c, batches };
    // Only the exact algorithm asks that coordinates be sorted.
    match transposes || a.layout == Layout::Coordinates && !is_exact {
        true => h.by_entries(operands, transposes),
        false => h.by_rows(operands),
    }
}

pub fn times_vector(
    h: Handle,
    operation: Operation,
    alpha: usize,
    a: Named<Sparse>,
    x: Named<Dense>,
    beta: usize,
    y: Named<Dense>,
    compute: DataType,
    algorithm: SpMVAlg,
) -> Result {
    let (operations, factors) =
        ([operation, Operation::NonTranspose], [h.scalar(alpha, compute)?, h.scalar(beta, compute)?]);
    let it =
        Request { operations, factors, a: a.get(), b: x.operand()?, c: y.operand()?, is_for_vectors: true };
    multiply_dense(h, it, compute, matches!(algorithm, SpMVAlg::SpmvCsrAlg2 | SpMVAlg::SpmvCooAlg2))
}

pub fn times_matrix(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    alpha: usize,
    a: Named<Sparse>,
    b: Named<Dense>,
    beta: usize,
    c: Named<Dense>,
    compute: DataType,
    algorithm: SpMMAlg,
) -> Result {
    let factors = [h.scalar(alpha, compute)?, h.scalar(beta, compute)?];
    let it = Request {
        operations: [on_a, on_b],
        factors,
        a: a.get(),
        b: b.operand()?,
        c: c.operand()?,
        is_for_vectors: false,
    };
    multiply_dense(h, it, compute, matches!(algorithm, SpMMAlg::SpmmCsrAlg3 | SpMMAlg::SpmmCooAlg2))
}

pub fn axpby(h: Handle, alpha: usize, x: Named<Sparse>, beta: usize, y: Named<Dense>) -> Result {
    let (a, c) = (x.get().stored.whole()?, y.operand()?.matrix);
    valid(a.columns == c.rows)?;
    check_types([a.data_type, c.data_type, c.data_type], c.data_type)?;
    let factors = [h.scalar(alpha, c.data_type.arithmetic())?, h.scalar(beta, c.data_type.arithmetic())?];
    let one = Matrix { rows: 1, flags: UPPER | LOWER | UNIT, ..c };
    h.by_entries(Operands { factors, a, b: one, c, batches: 1 }, true)
}

pub fn dot(
    h: Handle,
    operation: Operation,
    x: Named<Sparse>,
    y: Named<Dense>,
    result: usize,
    compute: DataType,
) -> Result {
    let (a, b) = (
        Entries { conjugate: operation == Operation::ConjugateTranspose, ..x.get().stored.whole()? },
        y.operand()?.matrix,
    );
    valid(a.columns == b.rows && result != 0)?;
    check_types([a.data_type, b.data_type, compute], compute)?;
    let scratch = h.scratch(1, compute.size())?;
    let c = Matrix::new(compute, if h.scalars_on_device { result } else { scratch.address }, 1, 1, 1)?;
    h.by_rows(Operands { factors: [Scalar::ONE, Scalar::ZERO], a, b, c, batches: 1 })?;
    Ok(if h.scalars_on_device { Ok(()) } else { h.stream.copy_now(result, c.data, compute.size()) }?)
}

/// The product of dense matrices, at the entries of `c` alone.
pub fn sampled(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    alpha: usize,
    a: Named<Dense>,
    b: Named<Dense>,
    beta: usize,
    c: Named<Sparse>,
    compute: DataType,
) -> Result {
    let (a, b, c) = (a.operand()?, b.operand()?, c.get());
    let (batches, [left, right]) =
        (batch_of([a.batches, b.batches], c.batches)?, [after(a.matrix, on_a), after(b.matrix, on_b)]);
    valid([left.rows, right.columns] == c.shape() && left.columns == right.rows)?;
    check_types([left.data_type, right.data_type, c.stored.data_type], compute)?;
    let [left, right] =
        if c.format == Format::Csc { [right.transposed(), left.transposed()] } else { [left, right] };
    supported(left.data_type != I8)?;
    let factors = [h.scalar(alpha, compute)?, h.scalar(beta, compute)?];
    h.compute(
        "sampled",
        [c.stored.count, batches, 1, 1],
        Operands { factors, a: c.stored.whole()?, b: left, c: right, batches },
        0,
    )
}

/// A product of sparse matrices, between the call that computes it and the one that delivers it.
#[derive(Default)]
pub struct State(Option<(Entries, Memory)>);

#[repr(C)]
struct Expansion {
    alpha: KernelScalar,
    /// The operands, and then the terms of their product. Or those terms, and then their sums.
    matrices: [Entries; 3],
    /// For each entry of the first and one more, where its results start.
    starts: usize,
    places: usize,
}

pub fn create_state(handle: usize) -> Result {
    hand_out(handle, State::default())
}

/// Writes out all the terms, sorts them, and adds up those of each entry.
pub fn multiply(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    alpha: usize,
    a: Named<Sparse>,
    b: Named<Sparse>,
    beta: usize,
    named: Named<Sparse>,
    compute: DataType,
    state: Named<State>,
    size: usize,
    workspace: usize,
) -> Result {
    let all = [a.get(), b.get(), named.get()];
    supported(
        [on_a, on_b] == [Operation::NonTranspose; 2]
            && all.iter().all(|it| it.format == Format::Csr && it.batches == 1),
    )?;
    let (a, b, c) = (all[0].stored.whole()?, all[1].stored.whole()?, all[2].stored);
    valid([a.rows, a.columns, b.columns] == [c.rows, b.rows, c.columns])?;
    check_types([a.data_type, b.data_type, c.data_type], compute)?;
    let (wide, alpha) = (compute.arithmetic(), h.scalar(alpha, compute)?.for_kernel(compute.arithmetic()));
    if workspace == 0 {
        return room(h, size);
    }
    // The old entries of c have no part in the result.
    supported(h.scalar_now(beta, compute)?.is(0.0) || c.count == 0)?;

    // Counts each entry's results with a kernel. Returns where they start, and how many there are.
    let count = |kernel, matrices: [Entries; 3]| {
        let (entries, starts) = (matrices[0].count, h.scratch(matrices[0].count + 1, 8)?);
        h.launch(kernel, entries + 1, &Expansion { alpha, matrices, starts: starts.address, places: 0 })?;
        h.scan(starts.address, entries + 1)?;
        h.fetch(starts.address, entries).map(|total| (starts, total))
    };
    let run = |kernel, matrices: [Entries; 3], starts: &Memory, places| {
        let it = Expansion { alpha, matrices, starts: starts.address, places };
        h.launch(&format!("{kernel}_{}", wide.letter()), matrices[0].count, &it)
    };
    let (starts, total) = count("count_terms", [a, b, c])?;
    let values = h.scratch(total, wide.size())?;
    let shape = Entries { count: total, ..c }.with_values(values.address, wide);
    let terms = h.sort(shape, true, |terms| run("write_terms", [a, b, terms], &starts, 0))?;

    let (starts, total) = count("mark_new_keys", [terms.entries; 3])?;
    let kept = Memory::new(volume([total + 2, 8 + c.data_type.size() as i64])? as usize)?;
    let keys = Entries { count: total, ..c }.indexed_by(Layout::Keys, kept.address);
    let sums = keys.with_values(kept.address + (8 * total as usize).next_multiple_of(16), c.data_type);
    run("add_up_terms", [terms.entries, sums, sums], &starts, terms.places)?;
    h.announce(sums, &named)?;
    state.1.lock().0 = Some((sums, kept));
    Ok(())
}

pub fn deliver(h: Handle, c: Named<Sparse>, state: Named<State>) -> Result {
    let (state, to) = (state.1.lock(), c.get().stored.whole()?);
    let from = state.0.as_ref().ok_or(Status::InvalidValue)?.0;
    valid((from.rows, from.count, from.data_type) == (to.rows, to.count, to.data_type))?;
    h.rewrite(from, to, 0)
}
