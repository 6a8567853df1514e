//! The descriptors of matrices and vectors. A vector is a matrix: of one row if it is sparse, and else of one column.

use crate::entries::{Entries, Indices, Layout};
use crate::products::State;
use crate::solvers::{Analysis, Factorisation};
use crate::{Format, IndexBase, IndexType, Order, Result, SpMatAttribute, Status, valid};
use rosehip_library::matrix::{DataType, Matrix};
use rosehip_library::{Argument, Call, Dialect, Enum, Handles, Shared, typed};

/// One kind of descriptor.
pub trait Kind: Sized + 'static {
    fn all() -> &'static Handles<Self>;
}

macro_rules! kinds {
    ($($kind:ty),*) => {$(
        impl Kind for $kind {
            fn all() -> &'static Handles<Self> {
                static ALL: Handles<$kind> = Handles::new();
                &ALL
            }
        }
    )*};
}

kinds!(Analysis, Description, Dense, Factorisation, Sparse, State);

/// A descriptor that a call has named.
pub struct Named<T>(usize, pub Shared<T>);

impl<T: Kind> Argument<usize> for Named<T> {
    type Error = Status;

    fn read(_: Call, id: usize) -> Result<Self> {
        Ok(Self(id, T::all().get(id).ok_or(Status::InvalidValue)?))
    }
}

impl<T: Copy> Named<T> {
    pub fn get(&self) -> T {
        *self.1.lock()
    }

    /// Changes it, unless that fails.
    pub fn update(&self, change: impl FnOnce(&mut T) -> Result) -> Result {
        let (mut changed, mut kept) = (self.get(), self.1.lock());
        change(&mut changed).map(|()| *kept = changed)
    }
}

pub fn hand_out<T: Kind>(handle: usize, descriptor: T) -> Result {
    typed::<usize>(handle).required()?;
    Ok(typed(handle).set(T::all().insert(descriptor))?)
}

pub fn release<T: Kind>(descriptor: Named<T>) -> Result {
    valid(T::all().remove(descriptor.0).is_some())
}

/// Both dialects give it the same number.
pub fn number(value: impl Enum) -> i32 {
    value.number(Dialect::Cuda).unwrap_or_default()
}

/// Stores each value at its address, unless one of those is null.
macro_rules! answer {
    ($($address:ident = $value:expr),*) => {{
        valid($($address != 0)&&*)?;
        $(typed($address).set($value)?;)*
        Ok(())
    }};
}

/// The older interface's matrix type, fill mode, diagonal type and index base.
#[derive(Clone, Copy, Default)]
pub struct Description([i32; 4]);

pub const BASE: usize = 3;

impl Description {
    pub fn base(self) -> IndexBase {
        if self.0[BASE] == 0 { IndexBase::Zero } else { IndexBase::One }
    }

    /// The base, for a call that takes no symmetric or triangular matrix.
    pub fn general(self) -> Result<IndexBase> {
        if self.0[0] == 0 { Ok(self.base()) } else { Err(Status::MatrixTypeNotSupported) }
    }
}

pub fn create_description(handle: usize) -> Result {
    hand_out(handle, Description::default())
}

/// `value` is an argument of the enum for that place.
pub fn describe(place: usize, description: Named<Description>, value: impl Enum) -> Result {
    description.1.lock().0[place] = number(value);
    Ok(())
}

pub fn described(place: usize, description: Named<Description>) -> Result<i32> {
    Ok(description.get().0[place])
}

#[derive(Clone, Copy)]
pub struct Dense {
    pub matrix: Matrix,
    pub order: Order,
    pub batches: i64,
}

impl Named<Dense> {
    /// A descriptor may get its array after it is made, but an operand needs it.
    pub fn operand(&self) -> Result<Dense> {
        Some(self.get()).filter(|it| it.matrix.data != 0 || it.matrix.is_empty()).ok_or(Status::InvalidValue)
    }
}

impl Dense {
    pub fn leading(self) -> i64 {
        if self.order == Order::Row { self.matrix.row_stride } else { self.matrix.column_stride }
    }
}

pub fn create_matrix(
    handle: usize,
    rows: i64,
    columns: i64,
    leading: i64,
    values: usize,
    data_type: DataType,
    order: Order,
) -> Result {
    let [inner, outer] = if order == Order::Row { [columns, rows] } else { [rows, columns] };
    valid(leading >= inner)?;
    let stored = Matrix::new(data_type, values, inner, outer, leading.max(1))?;
    hand_out(
        handle,
        Dense { matrix: if order == Order::Row { stored.transposed() } else { stored }, order, batches: 1 },
    )
}

pub fn create_vector(handle: usize, size: i64, values: usize, data_type: DataType) -> Result {
    create_matrix(handle, size, 1, size, values, data_type, Order::Col)
}

pub fn matrix(
    dense: Named<Dense>,
    rows: usize,
    columns: usize,
    leading: usize,
    values: usize,
    data_type: usize,
    order: usize,
) -> Result {
    let it @ Dense { matrix, .. } = dense.get();
    answer!(
        rows = matrix.rows,
        columns = matrix.columns,
        leading = it.leading(),
        values = matrix.data,
        data_type = matrix.data_type,
        order = number(it.order)
    )
}

pub fn vector(dense: Named<Dense>, size: usize, values: usize, data_type: usize) -> Result {
    let matrix = dense.get().matrix;
    answer!(size = matrix.rows, values = matrix.data, data_type = matrix.data_type)
}

pub fn dense_values(dense: Named<Dense>, values: usize) -> Result {
    answer!(values = dense.get().matrix.data)
}

pub fn set_dense_values(dense: Named<Dense>, values: usize) -> Result {
    valid(values != 0).map(|()| dense.1.lock().matrix.data = values)
}

/// The stride at which a batch's operands are read. One matrix serves all of a batch.
fn batch_stride(batches: i64, stride: i64) -> Result<i64> {
    valid(batches > 0 && stride >= 0 && batches.checked_mul(stride).is_some_and(|span| span < 1 << 56))?;
    Ok(if batches == 1 { 0 } else { stride })
}

pub fn set_dense_batch(dense: Named<Dense>, batches: i64, stride: i64) -> Result {
    dense.update(|it| {
        batch_stride(batches, stride).map(|stride| (it.batches, it.matrix.batch_stride) = (batches, stride))
    })
}

pub fn dense_batch(dense: Named<Dense>, batches: usize, stride: usize) -> Result {
    let it = dense.get();
    answer!(batches = it.batches as i32, stride = it.matrix.batch_stride)
}

#[derive(Clone, Copy)]
pub struct Sparse {
    pub stored: Entries,
    pub format: Format,
    pub batches: i64,
    /// The triangle that a solve takes, and whether it takes its diagonal for ones.
    pub is_upper: bool,
    pub is_unit: bool,
}

impl Sparse {
    fn new(stored: Entries, format: Format) -> Self {
        Self { stored, format, batches: 1, is_upper: false, is_unit: false }
    }

    fn attribute(&mut self, attribute: SpMatAttribute) -> &mut bool {
        if attribute == SpMatAttribute::FillMode { &mut self.is_upper } else { &mut self.is_unit }
    }

    pub fn shape(self) -> [i64; 2] {
        let Entries { rows, columns, .. } = self.stored;
        if self.format == Format::Csc { [columns, rows] } else { [rows, columns] }
    }

    /// A dense matrix of its shape, turned as its entries are stored.
    pub fn align(self, dense: Matrix) -> Result<Matrix> {
        valid([dense.rows, dense.columns] == self.shape())?;
        Ok(if self.format == Format::Csc { dense.transposed() } else { dense })
    }
}

impl Named<Sparse> {
    fn in_format(&self, format: Format) -> Result<Sparse> {
        Some(self.get()).filter(|it| it.format == format).ok_or(Status::InvalidValue)
    }
}

pub fn create_sparse(
    format: Format,
    handle: usize,
    rows: i64,
    columns: i64,
    count: i64,
    major: usize,
    minor: usize,
    values: usize,
    major_type: IndexType,
    minor_type: IndexType,
    base: IndexBase,
    data_type: DataType,
) -> Result {
    let layout = if format == Format::Coo { Layout::Coordinates } else { Layout::Compressed };
    let sizes = if format == Format::Csc { [columns, rows, count] } else { [rows, columns, count] };
    let stored = Entries::new(
        layout,
        [Indices::new(major, major_type)?, Indices::new(minor, minor_type)?],
        sizes,
        base,
    )?;
    hand_out(handle, Sparse::new(stored.with_values(values, data_type), format))
}

pub fn create_coordinates(
    handle: usize,
    rows: i64,
    columns: i64,
    count: i64,
    major: usize,
    minor: usize,
    values: usize,
    index_type: IndexType,
    base: IndexBase,
    data_type: DataType,
) -> Result {
    create_sparse(
        Format::Coo,
        handle,
        rows,
        columns,
        count,
        major,
        minor,
        values,
        index_type,
        index_type,
        base,
        data_type,
    )
}

pub fn create_sparse_vector(
    handle: usize,
    size: i64,
    count: i64,
    indices: usize,
    values: usize,
    index_type: IndexType,
    base: IndexBase,
    data_type: DataType,
) -> Result {
    let stored = Entries::new(
        Layout::Vector,
        [Indices::default(), Indices::new(indices, index_type)?],
        [1, size, count],
        base,
    )?;
    valid(count <= size)?;
    hand_out(handle, Sparse::new(stored.with_values(values, data_type), Format::Csr))
}

pub fn sizes(sparse: Named<Sparse>, rows: usize, columns: usize, count: usize) -> Result {
    let it = sparse.get();
    answer!(rows = it.shape()[0], columns = it.shape()[1], count = it.stored.count)
}

pub fn sparse(
    format: Format,
    sparse: Named<Sparse>,
    rows: usize,
    columns: usize,
    count: usize,
    major: usize,
    minor: usize,
    values: usize,
    major_type: usize,
    minor_type: usize,
    base: usize,
    data_type: usize,
) -> Result {
    let it @ Sparse { stored, .. } = sparse.in_format(format)?;
    answer!(
        rows = it.shape()[0],
        columns = it.shape()[1],
        count = stored.count,
        major = stored.major.address,
        minor = stored.minor.address,
        values = stored.values,
        major_type = number(stored.major.index_type()),
        minor_type = number(stored.minor.index_type()),
        base = stored.base,
        data_type = stored.data_type
    )
}

pub fn coordinates(
    it: Named<Sparse>,
    rows: usize,
    columns: usize,
    count: usize,
    major: usize,
    minor: usize,
    values: usize,
    index_type: usize,
    base: usize,
    data_type: usize,
) -> Result {
    sparse(
        Format::Coo,
        it,
        rows,
        columns,
        count,
        major,
        minor,
        values,
        index_type,
        index_type,
        base,
        data_type,
    )
}

pub fn sparse_vector(
    sparse: Named<Sparse>,
    size: usize,
    count: usize,
    indices: usize,
    values: usize,
    index_type: usize,
    base: usize,
    data_type: usize,
) -> Result {
    let it = sparse.get().stored;
    answer!(
        size = it.columns,
        count = it.count,
        indices = it.minor.address,
        values = it.values,
        index_type = number(it.minor.index_type()),
        base = it.base,
        data_type = it.data_type
    )
}

pub fn format(sparse: Named<Sparse>, format: usize) -> Result {
    answer!(format = number(sparse.get().format))
}

pub fn index_base(sparse: Named<Sparse>, base: usize) -> Result {
    answer!(base = sparse.get().stored.base)
}

pub fn sparse_values(sparse: Named<Sparse>, values: usize) -> Result {
    answer!(values = sparse.get().stored.values)
}

pub fn set_sparse_values(sparse: Named<Sparse>, values: usize) -> Result {
    valid(values != 0).map(|()| sparse.1.lock().stored.values = values)
}

pub fn set_pointers(
    format: Format,
    sparse: Named<Sparse>,
    major: usize,
    minor: usize,
    values: usize,
) -> Result {
    sparse.in_format(format)?;
    sparse.update(|Sparse { stored, .. }| {
        (stored.major.address, stored.minor.address, stored.values) = (major, minor, values);
        Ok(())
    })
}

pub fn set_sparse_batch(
    format: Format,
    sparse: Named<Sparse>,
    batches: i64,
    major_stride: i64,
    stride: i64,
) -> Result {
    sparse.in_format(format)?;
    sparse.update(|it| {
        (it.batches, it.stored.batch_strides) =
            (batches, [batch_stride(batches, major_stride)?, batch_stride(batches, stride)?]);
        Ok(())
    })
}

pub fn set_coordinates_batch(sparse: Named<Sparse>, batches: i64, stride: i64) -> Result {
    set_sparse_batch(Format::Coo, sparse, batches, stride, stride)
}

pub fn sparse_batch(sparse: Named<Sparse>, batches: usize) -> Result {
    answer!(batches = sparse.get().batches as i32)
}

/// Each attribute is an enum of two values.
pub fn set_attribute(sparse: Named<Sparse>, attribute: SpMatAttribute, value: usize, size: usize) -> Result {
    valid(size == size_of::<i32>())?;
    let value = typed::<i32>(value).get()?;
    valid(matches!(value, 0 | 1)).map(|()| *sparse.1.lock().attribute(attribute) = value == 1)
}

pub fn attribute(sparse: Named<Sparse>, attribute: SpMatAttribute, value: usize, size: usize) -> Result {
    valid(size == size_of::<i32>())?;
    answer!(value = i32::from(*sparse.get().attribute(attribute)))
}
