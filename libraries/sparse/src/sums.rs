//! The sum of two CSR matrices whose rows are sorted.

use crate::descriptors::{Description, Named};
use crate::entries::{Entries, Layout, given};
use crate::handle::Handle;
use crate::{Result, valid};
use rosehip_library::matrix::{DataType, KernelScalar, Scalar};

#[repr(C)]
struct Sum {
    factors: [KernelScalar; 2],
    /// The two terms, and the result.
    matrices: [Entries; 3],
}

fn matrix(description: Named<Description>, arrays: [usize; 2], sizes: [i64; 3]) -> Result<Entries> {
    valid(arrays[0] != 0 || sizes[0] == 0)?;
    given(Layout::Compressed, arrays, sizes, description.get().general()?)
}

/// Fills the offsets of the sum, and tells how many entries it has, unless `total` is null.
pub fn count_sum(
    h: Handle,
    rows: i64,
    columns: i64,
    of_a: Named<Description>,
    count_a: i64,
    offsets_a: usize,
    indices_a: usize,
    of_b: Named<Description>,
    count_b: i64,
    offsets_b: usize,
    indices_b: usize,
    of_c: Named<Description>,
    offsets_c: usize,
    total: usize,
) -> Result {
    let a = matrix(of_a, [offsets_a, indices_a], [rows, columns, count_a])?.indexed()?;
    let b = matrix(of_b, [offsets_b, indices_b], [rows, columns, count_b])?.indexed()?;
    let c = matrix(of_c, [offsets_c, 0], [rows, columns, count_a + count_b])?;
    let starts = h.scratch(rows + 1, 8)?;
    let counted = c.indexed_by(Layout::Compressed, starts.address);
    let factors = [Scalar::ONE.for_kernel(DataType::F32); 2];
    h.launch("count_merged", rows + 1, &Sum { factors, matrices: [a, b, counted] })?;
    h.scan(starts.address, rows + 1)?;
    h.rewrite(counted, c, 0)?;
    if total == 0 { Ok(()) } else { h.tell_count(total, starts.address + 8 * rows as usize) }
}

pub fn sum(
    h: Handle,
    rows: i64,
    columns: i64,
    alpha: usize,
    of_a: Named<Description>,
    count_a: i64,
    values_a: usize,
    offsets_a: usize,
    indices_a: usize,
    beta: usize,
    of_b: Named<Description>,
    count_b: i64,
    values_b: usize,
    offsets_b: usize,
    indices_b: usize,
    of_c: Named<Description>,
    values_c: usize,
    offsets_c: usize,
    indices_c: usize,
) -> Result {
    let element = h.element();
    let whole = |description, arrays, count, values| {
        matrix(description, arrays, [rows, columns, count])?.with_values(values, element).whole()
    };
    let matrices = [
        whole(of_a, [offsets_a, indices_a], count_a, values_a)?,
        whole(of_b, [offsets_b, indices_b], count_b, values_b)?,
        whole(of_c, [offsets_c, indices_c], count_a + count_b, values_c)?,
    ];
    let factors = [h.scalar(alpha, element)?, h.scalar(beta, element)?].map(|it| it.for_kernel(element));
    h.launch(&format!("add_merged_{}", element.letter()), rows, &Sum { factors, matrices })
}
