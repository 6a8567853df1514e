//! Triangular solves, and incomplete factorisations with no fill-in.

use crate::descriptors::{Dense, Description, Named, Sparse, hand_out};
use crate::entries::{Entries, Layout, given};
use crate::handle::{Handle, ROOM};
use crate::levels::{Levels, Part, Schedule};
use crate::products::{after, check_types};
use crate::{Format, Operation, Result, Status, supported, valid};
use rosehip_library::matrix::{DataType, KernelScalar, Matrix, Scalar};
use rosehip_library::runtime::{Memory, Rows};
use rosehip_library::typed;

/// What the analysis of a triangle has found, and how many entries the matrix had.
#[derive(Default)]
pub struct Analysis(Option<(Schedule, i64)>);

/// `a c = alpha b`.
#[repr(C)]
struct System {
    levels: Levels,
    alpha: KernelScalar,
    a: Entries,
    places: usize,
    dense: [Matrix; 2],
    has_diagonal: bool,
}

pub fn create_analysis(handle: usize) -> Result {
    hand_out(handle, Analysis::default())
}

fn part_of(a: Sparse, operation: Operation) -> Part {
    let is_transposed = operation != Operation::NonTranspose;
    Part {
        transposes: is_transposed != (a.format == Format::Csc),
        is_upper: a.is_upper != is_transposed,
        has_diagonal: !a.is_unit,
    }
}

pub fn analyse(h: Handle, operation: Operation, a: Named<Sparse>, analysis: Named<Analysis>) -> Result {
    let a = a.get();
    supported(a.batches == 1)?;
    analysis.1.lock().0 = Some((Schedule::new(h, a.stored, part_of(a, operation))?, a.stored.count));
    Ok(())
}

fn strides(matrix: Matrix) -> [i64; 2] {
    [matrix.row_stride, matrix.column_stride]
}

/// Of all the memory from a matrix's first element to its last.
fn copy_of(h: Handle, matrix: Matrix) -> Result<Memory> {
    let span = (matrix.rows - 1) * matrix.row_stride + (matrix.columns - 1) * matrix.column_stride + 1;
    let (copy, pitch) = (h.scratch(span, matrix.data_type.size())?, span as usize * matrix.data_type.size());
    let [to, from] = [copy.address, matrix.data].map(|address| Rows { address, pitch });
    h.stream.copy_rows(to, from, pitch, 1)?;
    Ok(copy)
}

pub fn solve(
    h: Handle,
    on_a: Operation,
    on_b: Operation,
    alpha: usize,
    a: Named<Sparse>,
    b: Named<Dense>,
    c: Named<Dense>,
    compute: DataType,
    analysis: Named<Analysis>,
) -> Result {
    let (part, a, b, c) = (part_of(a.get(), on_a), a.get().stored.whole()?, b.operand()?, c.operand()?);
    supported(b.batches == 1 && c.batches == 1 && a.data_type == compute && compute == compute.arithmetic())?;
    let [b, c] = [after(b.matrix, on_b), c.matrix];
    valid([a.rows, a.columns, b.rows, b.columns] == [c.rows, c.rows, c.rows, c.columns])?;
    check_types([a.data_type, b.data_type, c.data_type], compute)?;
    let (alpha, analysis) = (h.scalar(alpha, compute)?.for_kernel(compute), analysis.1.lock());
    let (schedule, count) = analysis.0.as_ref().ok_or(Status::InvalidValue)?;
    valid((schedule.part, schedule.triangle.rows, *count) == (part, a.rows, a.count))?;
    let conjugate = on_a == Operation::ConjugateTranspose;
    let a = Entries { conjugate, ..schedule.triangle.with_values(a.values, compute) };
    // In place, a result may overwrite only the element that it came from.
    let is_rearranged = b.data == c.data && !b.is_empty() && strides(b) != strides(c);
    let copy = is_rearranged.then(|| copy_of(h, b)).transpose()?;
    let dense = [Matrix { data: copy.as_ref().map_or(b.data, |copy| copy.address), ..b }, c];
    let (places, has_diagonal) = (schedule.places, part.has_diagonal);
    let system = |levels| System { levels, alpha, a, places, dense, has_diagonal };
    schedule.run(h, &format!("solve_{}", compute.letter()), c.columns, system)
}

pub fn solve_for_vector(
    h: Handle,
    operation: Operation,
    alpha: usize,
    a: Named<Sparse>,
    x: Named<Dense>,
    y: Named<Dense>,
    compute: DataType,
    analysis: Named<Analysis>,
) -> Result {
    solve(h, operation, Operation::NonTranspose, alpha, a, x, y, compute, analysis)
}

/// Of a matrix that is to be factorised.
#[derive(Default)]
pub struct Factorisation {
    /// With two `int`s on the device: the first zero pivot that the pattern has, and the first that was found at all.
    analysed: Option<(Schedule, Memory)>,
    /// A pivot whose size is at most the first is replaced by the second.
    boost: Option<[Scalar; 2]>,
}

/// In place of a zero pivot's row.
const NO_ROW: i32 = i32::MAX;

#[repr(C)]
struct Elimination {
    levels: Levels,
    boost: [KernelScalar; 2],
    a: Entries,
    zero_pivot: usize,
}

pub fn create_factorisation(handle: usize) -> Result {
    hand_out(handle, Factorisation::default())
}

/// As [`crate::handle::room`], for the calls that count in `int`.
pub fn room_in_int(_: Handle, size: usize) -> Result {
    Ok(typed(size).set(ROOM as i32)?)
}

pub fn analyse_pattern(
    h: Handle,
    size: i64,
    count: i64,
    description: Named<Description>,
    offsets: usize,
    indices: usize,
    factorisation: Named<Factorisation>,
) -> Result {
    let a = given(Layout::Compressed, [offsets, indices], [size, size, count], description.get().general()?)?;
    let schedule = Schedule::new(h, a, Part { transposes: false, is_upper: false, has_diagonal: true })?;
    let rows = [schedule.first_gap.map_or(NO_ROW, |row| row as i32 + a.base); 2];
    let zero_pivots = Memory::new(size_of_val(&rows))?;
    h.stream.copy_now(zero_pivots.address, rows.as_ptr() as usize, size_of_val(&rows))?;
    factorisation.1.lock().analysed = Some((schedule, zero_pivots));
    Ok(())
}

/// `kernel` names the factorisation.
pub fn factorise(
    kernel: &str,
    h: Handle,
    size: i64,
    count: i64,
    description: Named<Description>,
    values: usize,
    offsets: usize,
    indices: usize,
    factorisation: Named<Factorisation>,
) -> Result {
    let a = given(Layout::Compressed, [offsets, indices], [size, size, count], description.get().general()?)?;
    let (a, factorisation) = (a.with_values(values, h.element()).whole()?, factorisation.1.lock());
    let (schedule, zero_pivots) = factorisation.analysed.as_ref().ok_or(Status::InvalidValue)?;
    valid(schedule.triangle.rows == size)?;
    let [of_pattern, found] = [0, 4].map(|offset| Rows { address: zero_pivots.address + offset, pitch: 4 });
    h.stream.copy_rows(found, of_pattern, 4, 1)?;
    let boost = factorisation.boost.unwrap_or([Scalar::MINUS_ONE; 2]).map(|it| it.for_kernel(a.data_type));
    let elimination = |levels| Elimination { levels, boost, a, zero_pivot: found.address };
    schedule.run(h, &format!("{kernel}_{}", a.data_type.letter()), 1, elimination)
}

pub fn set_boost(
    h: Handle,
    factorisation: Named<Factorisation>,
    is_on: i64,
    tolerance: usize,
    value: usize,
) -> Result {
    let read =
        || Ok::<_, Status>([h.scalar_now(tolerance, DataType::F64)?, h.scalar_now(value, h.element())?]);
    factorisation.1.lock().boost = (is_on != 0).then(read).transpose()?;
    Ok(())
}

pub fn zero_pivot(h: Handle, factorisation: Named<Factorisation>, position: usize) -> Result {
    valid(position != 0)?;
    let mut row = NO_ROW;
    if let Some((_, zero_pivots)) = &factorisation.1.lock().analysed {
        h.stream.copy_now(&raw mut row as usize, zero_pivots.address + 4, 4)?;
    }
    let answer = if row == NO_ROW { -1 } else { row };
    h.stream.copy_now(position, &raw const answer as usize, 4)?;
    if row == NO_ROW { Ok(()) } else { Err(Status::ZeroPivot) }
}
