//! From one format to another. These move values without looking at them, but to see which are zero.

use crate::descriptors::{Dense, Description, Named, Sparse};
use crate::entries::{Entries, Indices, Layout, given};
use crate::handle::Handle;
use crate::{Action, Direction, IndexBase, Result, Status, supported, valid};
use rosehip_library::matrix::{DataType, Matrix};
use rosehip_library::runtime::{Memory, volume};

/// Of two sparse matrices of one shape.
#[repr(C)]
struct Rewriting {
    from: Entries,
    to: Entries,
    /// Where `from` has the value of each entry, or null for its own place.
    places: usize,
    size: usize,
}

/// Of a sparse and a dense matrix of one shape.
#[repr(C)]
struct Exchange {
    sparse: Entries,
    dense: Matrix,
    /// For each row and one more.
    starts: Indices,
    size: usize,
}

impl Handle {
    /// Fills those arrays of `to` that are not null.
    pub fn rewrite(self, from: Entries, to: Entries, places: usize) -> Result {
        self.launch(
            "rewrite",
            to.count.max(to.rows + 1),
            &Rewriting { from, to, places, size: to.data_type.size() },
        )
    }

    fn exchange(self, kernel: &str, threads: i64, sparse: Entries, dense: Matrix, starts: Indices) -> Result {
        self.launch(kernel, threads, &Exchange { sparse, dense, starts, size: dense.data_type.size() })
    }

    /// For each row and then for the end, how many nonzeros come before it.
    fn starts(self, sparse: Entries, dense: Matrix) -> Result<Memory> {
        let starts = self.scratch(dense.rows + 1, 8)?;
        // The kernel counts none for the rows that `dense` lacks.
        let longer = Entries { rows: dense.rows + 1, ..sparse };
        self.exchange("count_nonzeros", longer.rows, longer, dense, Indices::wide(starts.address))?;
        self.scan(starts.address, longer.rows).map(|()| starts)
    }

    /// `to` gets a key for each entry of `from` or of its transpose, and its value if it has room for it.
    fn make_keys(self, from: Entries, to: Entries, transposes: bool) -> Result {
        let kernel = if transposes { "make_transposed_keys" } else { "make_keys" };
        self.launch(kernel, to.count, &Rewriting { from, to, places: 0, size: to.data_type.size() })
    }

    /// Those keys, once the stream has got there.
    pub fn keys_on_host(self, from: Entries, transposes: bool) -> Result<Vec<i64>> {
        let (scratch, mut keys) = (self.scratch(from.count, 8)?, Vec::new());
        keys.try_reserve_exact(from.count as usize).or(Err(Status::AllocFailed))?;
        keys.resize(from.count as usize, 0);
        self.make_keys(
            from,
            Entries { values: 0, ..from.indexed_by(Layout::Keys, scratch.address) },
            transposes,
        )?;
        self.stream.copy_now(keys.as_mut_ptr() as usize, scratch.address, size_of_val(&keys[..]))?;
        Ok(keys)
    }

    /// `to` gets the entries of `from`, or of its transpose, in order. The two may share their arrays.
    fn rearrange(self, from: Entries, to: Entries, transposes: bool) -> Result {
        let size = to.data_type.size();
        let copy =
            (to.values != 0 && to.values == from.values).then(|| self.scratch(to.count, size)).transpose()?;
        let values = copy.as_ref().map_or(from.values, |copy| copy.address);
        let sorted = self.sort(Entries { values, ..to }, !transposes, |keys| {
            self.make_keys(
                from,
                Entries { values: if copy.is_some() { values } else { 0 }, ..keys },
                transposes,
            )
        })?;
        self.rewrite(sorted.entries, to, sorted.places)
    }
}

/// A sparse matrix, and a dense one that is turned as it is stored.
fn pair(sparse: &Named<Sparse>, dense: Matrix) -> Result<(Entries, Matrix)> {
    let sparse = sparse.get();
    supported(sparse.stored.data_type == dense.data_type && sparse.batches == 1)?;
    Ok((sparse.stored, sparse.align(dense)?))
}

pub fn gather(h: Handle, dense: Named<Dense>, sparse: Named<Sparse>) -> Result {
    let (sparse, dense) = pair(&sparse, dense.operand()?.matrix.transposed())?;
    h.exchange("gather", sparse.count, sparse.whole()?, dense, Indices::default())
}

/// The dense vector's length is not told.
pub fn gather_given(
    h: Handle,
    count: i64,
    dense: usize,
    values: usize,
    indices: usize,
    base: IndexBase,
) -> Result {
    let (size, indices) = (i32::MAX.into(), [Indices::default(), Indices::narrow(indices)]);
    let sparse = Entries::new(Layout::Vector, indices, [1, size, count], base)?
        .with_values(values, h.element())
        .whole()?;
    valid(dense != 0 || count == 0)?;
    h.exchange("gather", count, sparse, Matrix::new(h.element(), dense, 1, size, 1)?, Indices::default())
}

pub fn scatter(h: Handle, sparse: Named<Sparse>, dense: Named<Dense>) -> Result {
    let (sparse, dense) = pair(&sparse, dense.operand()?.matrix.transposed())?;
    h.exchange("scatter", sparse.count, sparse.whole()?, dense, Indices::default())
}

pub fn to_dense(h: Handle, sparse: Named<Sparse>, dense: Named<Dense>) -> Result {
    let (sparse, dense) = pair(&sparse, dense.operand()?.matrix)?;
    let in_order = if dense.row_stride == 1 { dense } else { dense.transposed() };
    sparse.whole()?;
    h.exchange("clear", volume([dense.rows, dense.columns])?, sparse, in_order, Indices::default())?;
    h.exchange("scatter", sparse.count, sparse, dense, Indices::default())
}

/// Tells the descriptor its number of entries, and fills the offsets of a compressed format.
pub fn count_entries(h: Handle, dense: Named<Dense>, named: Named<Sparse>) -> Result {
    let (sparse, dense) = pair(&named, dense.operand()?.matrix)?;
    let starts = h.starts(sparse, dense)?;
    let count = h.fetch(starts.address, dense.rows)?;
    let from = Entries { count, ..sparse.indexed_by(Layout::Compressed, starts.address) };
    h.announce(from, &named)
}

impl Handle {
    /// Gives a matrix the count of the entries that it is to get, and their offsets if it has room for them.
    pub fn announce(self, from: Entries, to: &Named<Sparse>) -> Result {
        let sparse = Entries { count: from.count, ..to.get().stored };
        if sparse.layout == Layout::Compressed {
            sparse.major.can_hold(from.count + 1).then_some(()).ok_or(Status::InsufficientResources)?;
            self.rewrite(from, Entries { minor: Indices::default(), values: 0, ..sparse }, 0)?;
        }
        to.1.lock().stored.count = from.count;
        Ok(())
    }
}

pub fn from_dense(h: Handle, dense: Named<Dense>, sparse: Named<Sparse>) -> Result {
    let (sparse, dense) = pair(&sparse, dense.operand()?.matrix)?;
    let starts = h.starts(sparse.whole()?, dense)?;
    let only_major = Entries { minor: Indices::default(), values: 0, ..sparse };
    h.rewrite(sparse.indexed_by(Layout::Compressed, starts.address), only_major, 0)?;
    h.exchange("collect_nonzeros", dense.rows, sparse, dense, Indices::wide(starts.address))
}

pub fn count_nonzeros(
    h: Handle,
    direction: Direction,
    rows: i64,
    columns: i64,
    _: Named<Description>,
    values: usize,
    leading: i64,
    counts: usize,
    total: usize,
) -> Result {
    let dense = Matrix::new(h.element(), values, rows, columns, leading)?;
    let dense = if direction == Direction::Row { dense } else { dense.transposed() };
    valid(total != 0 && (dense.is_empty() || values != 0 && counts != 0))?;
    let shape = Entries::new(
        Layout::Compressed,
        Default::default(),
        [dense.rows, dense.columns, 0],
        IndexBase::Zero,
    )?;
    h.exchange(
        "count_nonzeros",
        if counts == 0 { 0 } else { dense.rows },
        shape,
        dense,
        Indices::narrow(counts),
    )?;
    let starts = h.starts(shape, dense)?;
    h.tell_count(total, starts.address + 8 * dense.rows as usize)
}

pub fn compress(h: Handle, from: usize, count: i64, rows: i64, to: usize, base: IndexBase) -> Result {
    valid((from != 0 || count == 0) && (to != 0 || rows == 0))?;
    let sizes = [rows, 0, count];
    h.rewrite(
        given(Layout::Coordinates, [from, 0], sizes, base)?,
        given(Layout::Compressed, [to, 0], sizes, base)?,
        0,
    )
}

pub fn expand(h: Handle, from: usize, count: i64, rows: i64, to: usize, base: IndexBase) -> Result {
    valid(from != 0 && to != 0 || count == 0)?;
    let sizes = [rows, 0, count];
    h.rewrite(
        given(Layout::Compressed, [from, 0], sizes, base)?,
        given(Layout::Coordinates, [to, 0], sizes, base)?,
        0,
    )
}

pub fn transpose(
    h: Handle,
    rows: i64,
    columns: i64,
    count: i64,
    values: usize,
    offsets: usize,
    indices: usize,
    new_values: usize,
    new_offsets: usize,
    new_indices: usize,
    data_type: DataType,
    action: Action,
    base: IndexBase,
) -> Result {
    let mut from = given(Layout::Compressed, [offsets, indices], [rows, columns, count], base)?.indexed()?;
    let mut to =
        given(Layout::Compressed, [new_offsets, new_indices], [columns, rows, count], base)?.indexed()?;
    if action == Action::Numeric {
        (from, to) =
            (from.with_values(values, data_type).whole()?, to.with_values(new_values, data_type).whole()?);
    }
    h.rearrange(from, to, true)
}

/// It has the indices before the offsets.
pub fn transpose_own_type(
    h: Handle,
    rows: i64,
    columns: i64,
    count: i64,
    values: usize,
    offsets: usize,
    indices: usize,
    new_values: usize,
    new_indices: usize,
    new_offsets: usize,
    action: Action,
    base: IndexBase,
) -> Result {
    transpose(
        h,
        rows,
        columns,
        count,
        values,
        offsets,
        indices,
        new_values,
        new_offsets,
        new_indices,
        h.element(),
        action,
        base,
    )
}

pub fn identity(h: Handle, count: i64, places: usize) -> Result {
    let list =
        given(Layout::Coordinates, [places, places], [count, count, count], IndexBase::Zero)?.indexed()?;
    h.launch("count_up", count, &list)
}

/// `places` is rearranged as the entries are, unless it is null.
pub fn sort_coordinates(
    by_columns: bool,
    h: Handle,
    rows: i64,
    columns: i64,
    count: i64,
    of_rows: usize,
    of_columns: usize,
    places: usize,
) -> Result {
    let (arrays, sizes) = match by_columns {
        true => ([of_columns, of_rows], [columns, rows, count]),
        false => ([of_rows, of_columns], [rows, columns, count]),
    };
    let it = given(Layout::Coordinates, arrays, sizes, IndexBase::Zero)?
        .indexed()?
        .with_values(places, DataType::I32);
    h.rearrange(it, it, false)
}

pub fn sort_compressed(
    by_columns: bool,
    h: Handle,
    rows: i64,
    columns: i64,
    count: i64,
    description: Named<Description>,
    offsets: usize,
    indices: usize,
    places: usize,
) -> Result {
    let sizes = if by_columns { [columns, rows, count] } else { [rows, columns, count] };
    let it = given(Layout::Compressed, [offsets, indices], sizes, description.get().base())?.indexed()?;
    let it = it.with_values(places, DataType::I32);
    h.rearrange(it, Entries { major: Indices::default(), ..it }, false)
}
