//! The order in which the rows of a triangle can be worked on. A row's level is one above that of every row whose result
//! it needs, so the rows of a level are independent, and no thread ever waits for another but at a barrier.

use crate::entries::{Entries, Indices, Layout};
use crate::handle::Handle;
use crate::{Result, supported, valid};
use rosehip_library::runtime::{Memory, THREADS, ensure_host_room, pieces, volume};

/// A block takes this many columns of the right-hand side.
const COLUMNS_PER_BLOCK: i64 = 32;
/// A level with at most this many tasks is not worth a launch of its own.
const NARROW: i64 = 8 * THREADS;

/// Which entries of a square matrix count.
#[derive(Clone, Copy, PartialEq)]
pub struct Part {
    /// The matrix is transposed first.
    pub transposes: bool,
    pub is_upper: bool,
    pub has_diagonal: bool,
}

/// The levels of one launch, as `kernels/levels.h` takes them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Levels {
    /// The rows, level by level.
    order: usize,
    /// Where each level starts in `order`, and then the end.
    starts: usize,
    first: i64,
    end: i64,
    /// The blocks that share a level's rows. It is 1 where there are several levels.
    shares: i64,
    columns: i64,
    columns_per_block: i64,
}

pub struct Schedule {
    pub part: Part,
    /// The triangle's entries by rows, with no values.
    pub triangle: Entries,
    /// Where the matrix has the value of each.
    pub places: usize,
    /// The first row that has no entry on the diagonal.
    pub first_gap: Option<i64>,
    /// As in [`Levels`].
    arrays: [usize; 2],
    starts: Vec<i64>,
    _memory: Memory,
}

/// Sorts items by a key below `keys`, keeping their order. It also gives where each key starts, and then the end.
fn group<T: Copy + Default>(items: &[T], keys: usize, key: impl Fn(T) -> usize) -> (Vec<T>, Vec<i64>) {
    let mut starts = vec![0; keys + 1];
    items.iter().for_each(|&item| starts[key(item) + 1] += 1);
    (0..keys).for_each(|key| starts[key + 1] += starts[key]);
    let (mut next, mut sorted) = (starts.clone(), vec![T::default(); items.len()]);
    for &item in items {
        sorted[next[key(item)] as usize] = item;
        next[key(item)] += 1;
    }
    (sorted, starts)
}

impl Schedule {
    /// The host works it out, so this waits for the stream.
    pub fn new(h: Handle, matrix: Entries, part: Part) -> Result<Self> {
        valid(matrix.rows == matrix.columns)?;
        supported(matrix.rows < 1 << 31)?;
        // The vectors below take up to six words for each row and each entry.
        ensure_host_room(volume([matrix.rows.saturating_add(matrix.count), 6 * 8])? as usize)?;
        let (size, keys) = (matrix.rows as usize, h.keys_on_host(matrix.indexed()?, part.transposes)?);
        let position = |place: i64| [keys[place as usize] >> 32, keys[place as usize] & 0xffff_ffff];
        let is_in_part = |&place: &i64| {
            let [row, column] = position(place);
            let is_on_its_side =
                if row == column { part.has_diagonal } else { (row < column) == part.is_upper };
            is_on_its_side && (0..matrix.rows).contains(&row) && column < matrix.rows
        };
        let kept: Vec<i64> = (0..matrix.count).filter(is_in_part).collect();
        let (places, offsets) = group(&kept, size, |place| position(place)[0] as usize);
        let columns: Vec<i64> = places.iter().map(|&place| position(place)[1]).collect();
        let of_row = |row: i64| &columns[offsets[row as usize] as usize..offsets[row as usize + 1] as usize];

        let rows: Vec<i64> = (0..matrix.rows).collect();
        let mut levels = vec![0; size];
        for step in 0..matrix.rows {
            let row = if part.is_upper { matrix.rows - 1 - step } else { step };
            let needed = of_row(row).iter().filter(|&&column| column != row);
            levels[row as usize] = needed.map(|&column| levels[column as usize] + 1).max().unwrap_or(0);
        }
        let count = levels.iter().max().map_or(0, |last| last + 1);
        let (order, starts) = group(&rows, count, |row| levels[row as usize]);
        let first_gap = rows.into_iter().find(|row| !of_row(*row).contains(row));

        let all = [&offsets, &columns, &places, &order, &starts];
        let memory = Memory::new(all.iter().map(|array| size_of_val(&array[..])).sum())?;
        let (mut addresses, mut next) = ([0; 5], memory.address);
        for (address, array) in addresses.iter_mut().zip(all) {
            h.stream.copy_now(next, array.as_ptr() as usize, size_of_val(&array[..]))?;
            (*address, next) = (next, next + size_of_val(&array[..]));
        }
        let triangle = Entries {
            minor: Indices::wide(addresses[1]),
            count: places.len() as i64,
            ..matrix.indexed_by(Layout::Compressed, addresses[0])
        };
        let arrays = [addresses[3], addresses[4]];
        Ok(Self { part, triangle, places: addresses[2], first_gap, arrays, starts, _memory: memory })
    }

    /// Launches a kernel that has a task for each row and each of `columns`: once for a wide level, and once for a run of
    /// narrow ones.
    pub fn run<T>(&self, h: Handle, kernel: &str, columns: i64, parameter: impl Fn(Levels) -> T) -> Result {
        let (columns_per_block, count) = (columns.clamp(1, COLUMNS_PER_BLOCK), self.starts.len() - 1);
        let tasks = |level: usize| (self.starts[level + 1] - self.starts[level]) * columns_per_block;
        let mut first = 0;
        while first < count {
            let (end, shares) = match (first..count).find(|&level| tasks(level) > NARROW) {
                Some(wide) if wide == first => (first + 1, pieces(tasks(first), THREADS)),
                wide => (wide.unwrap_or(count), 1),
            };
            let [order, starts] = self.arrays;
            let levels = Levels {
                order,
                starts,
                first: first as i64,
                end: end as i64,
                shares,
                columns,
                columns_per_block,
            };
            h.launch(
                kernel,
                volume([shares, pieces(columns, columns_per_block), THREADS])?,
                &parameter(levels),
            )?;
            first = end;
        }
        Ok(())
    }
}
