//! A sparse matrix, as `kernels/entries.h` takes it.

use crate::{IndexBase, IndexType, Result, Status, valid};
use rosehip_library::matrix::DataType;

/// An array of integers in the device's memory.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Indices {
    pub address: usize,
    /// They have 64 bits, and not 32.
    pub is_wide: bool,
}

impl Indices {
    pub fn new(address: usize, index_type: IndexType) -> Result<Self> {
        match index_type {
            IndexType::In16u => Err(Status::NotSupported),
            _ => Ok(Self { address, is_wide: index_type == IndexType::In64i }),
        }
    }

    pub fn narrow(address: usize) -> Self {
        Self { address, is_wide: false }
    }

    pub fn wide(address: usize) -> Self {
        Self { address, is_wide: true }
    }

    pub fn index_type(self) -> IndexType {
        if self.is_wide { IndexType::In64i } else { IndexType::In32i }
    }

    pub fn can_hold(self, number: i64) -> bool {
        self.is_wide || i32::try_from(number).is_ok()
    }
}

/// What `major` holds.
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Layout {
    /// Each row's first entry, and then the end.
    Compressed,
    /// Each entry's row.
    Coordinates,
    /// Each entry's row in the upper 32 bits, and its column in the lower.
    Keys,
    /// Nothing, since there is one row.
    Vector,
}

/// A batch of matrices whose entries are stored row by row. CSC stores the transpose so.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entries {
    pub major: Indices,
    /// Each entry's column.
    pub minor: Indices,
    pub values: usize,
    pub rows: i64,
    pub columns: i64,
    pub count: i64,
    /// From one matrix to the next: in `major`, and in the other two.
    pub batch_strides: [i64; 2],
    pub layout: Layout,
    /// The index of the first row, column and entry.
    pub base: i32,
    pub data_type: DataType,
    /// Each value is read as its conjugate.
    pub conjugate: bool,
}

impl Entries {
    pub fn new(
        layout: Layout,
        [major, minor]: [Indices; 2],
        [rows, columns, count]: [i64; 3],
        base: IndexBase,
    ) -> Result<Self> {
        valid(
            [rows, columns, count].iter().all(|size| (0..1 << 56).contains(size)) && minor.can_hold(columns),
        )?;
        valid(major.can_hold(if layout == Layout::Compressed { count } else { rows }))?;
        let (batch_strides, base, data_type) = ([0; 2], base as i32, DataType::I32);
        Ok(Self {
            major,
            minor,
            values: 0,
            rows,
            columns,
            count,
            batch_strides,
            layout,
            base,
            data_type,
            conjugate: false,
        })
    }

    pub fn with_values(self, values: usize, data_type: DataType) -> Self {
        Self { values, data_type, ..self }
    }

    /// The same matrix, with all its indices in an array of our own.
    pub fn indexed_by(self, layout: Layout, address: usize) -> Self {
        Self { major: Indices::wide(address), minor: Indices::default(), layout, base: 0, ..self }
    }

    /// Itself, if it has the arrays of indices that its entries need.
    pub fn indexed(self) -> Result<Self> {
        let has_major = self.major.address != 0 || self.layout == Layout::Vector;
        valid(self.count == 0 || has_major && self.minor.address != 0).map(|()| self)
    }

    /// Likewise, with its values too.
    pub fn whole(self) -> Result<Self> {
        valid(self.count == 0 || self.values != 0).and_then(|()| self.indexed())
    }
}

/// One of the older interface, whose indices are `int`.
pub fn given(layout: Layout, arrays: [usize; 2], sizes: [i64; 3], base: IndexBase) -> Result<Entries> {
    Entries::new(layout, arrays.map(Indices::narrow), sizes, base)
}
