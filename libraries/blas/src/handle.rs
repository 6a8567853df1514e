//! Handles and their settings, and copies between the host and a device.

use crate::matrix::{DataType, Forms, Matrix, Scalar};
use crate::{ComputeType, Operation, PointerMode, Result, Status, present, valid};
use rosehip_library::runtime::{Rows, Stream};
use rosehip_library::{Argument, Call, Dialect, Handles, typed};

/// Major, minor and patch: of the cuBLAS in the CUDA that we present, and of the hipBLAS in the ROCm.
const VERSIONS: [[i32; 3]; 2] =
    [[rosehip_abi::cuda::VERSION as i32 / 1000, rosehip_abi::cuda::VERSION as i32 % 1000 / 10, 0], [3, 1, 0]];

/// The bits of the math mode that are not flags, and their value that allows TF32.
const MATH_MODE: i32 = 15;
const TF32_MATH: i32 = 3;

static HANDLES: Handles<Settings> = Handles::new();

/// A setting that tunes the vendor's kernels. It is kept for queries.
#[derive(Clone, Copy)]
pub enum Hint {
    Atomics,
    Math,
    Multiprocessors,
}

#[derive(Clone, Copy, Default)]
struct Settings {
    stream: Stream,
    scalars_on_device: bool,
    hints: [i32; 3],
}

/// A handle as one call sees it.
#[derive(Clone, Copy)]
pub struct Handle {
    id: usize,
    pub call: Call,
    pub stream: Stream,
    /// Factors and results are in the device's memory.
    pub scalars_on_device: bool,
    /// The type of the call's elements.
    pub element: DataType,
    /// The arithmetic that the caller allows a product, if it has said.
    pub compute: Option<ComputeType>,
}

impl Argument<usize> for Handle {
    type Error = Status;

    fn read(call: Call, id: usize) -> Result<Self> {
        let Settings { stream, scalars_on_device, hints } =
            *HANDLES.get(id).ok_or(Status::NotInitialized)?.lock();
        let element =
            [DataType::F32, DataType::F64, DataType::C32, DataType::C64, DataType::F16][call.precision];
        let compute = match element {
            DataType::F16 => Some(ComputeType::In16f),
            _ => (hints[Hint::Math as usize] & MATH_MODE == TF32_MATH).then_some(ComputeType::In32fFastTf32),
        };
        Ok(Self { id, call, stream, scalars_on_device, element, compute })
    }
}

impl Handle {
    /// For a call whose arguments name their types.
    pub fn of(self, element: DataType) -> Self {
        Self { element, ..self }
    }

    pub fn on(self, stream: Stream) -> Self {
        Self { stream, ..self }
    }

    pub fn with_scalars(self, scalars_on_device: bool) -> Self {
        Self { scalars_on_device, ..self }
    }

    pub fn matrix(self, data: usize, rows: i64, columns: i64, leading: i64) -> Result<Matrix> {
        Ok(Matrix::new(self.element, data, rows, columns, leading)?)
    }

    pub fn operand(self, operation: Operation, data: usize, shape: [i64; 2], leading: i64) -> Result<Matrix> {
        Matrix::operand(self.element, operation, data, shape, leading)
    }

    pub fn vector(self, data: usize, length: i64, step: i64) -> Result<Matrix> {
        Ok(Matrix::vector(self.element, data, length, step)?)
    }

    pub fn scalar(self, address: usize) -> Result<Scalar> {
        present(address != 0)?;
        Ok(Scalar::read(address, self.element, self.scalars_on_device)?)
    }

    pub fn real_scalar(self, address: usize) -> Result<Scalar> {
        self.of(self.element.real()).scalar(address)
    }

    fn settings<T>(self, action: impl FnOnce(&mut Settings) -> T) -> Result<T> {
        Ok(action(&mut HANDLES.get(self.id).ok_or(Status::NotInitialized)?.lock()))
    }
}

pub fn create(handle: usize) -> Result {
    present(handle != 0)?;
    Stream::default().device().or(Err(Status::NotInitialized))?;
    Ok(typed(handle).set(HANDLES.insert(Settings::default()))?)
}

/// It gives no status.
pub fn initialize() -> Result<Status> {
    Ok(Stream::default().device().map(|_| Status::Success)?)
}

pub fn destroy(handle: Handle) -> Result {
    HANDLES.remove(handle.id).map(drop).ok_or(Status::NotInitialized)
}

pub fn version(handle: Handle, number: usize) -> Result {
    let [major, minor, patch] = VERSIONS[handle.call.dialect as usize];
    Ok(typed(number).set(major * 10_000 + minor * 100 + patch)?)
}

pub fn property(dialect: Dialect, part: i32, value: usize) -> Result {
    Ok(typed(value).set(*VERSIONS[dialect as usize].get(part as usize).ok_or(Status::InvalidValue)?)?)
}

pub fn set_stream(handle: Handle, stream: usize) -> Result {
    handle.settings(|it| it.stream = Stream(stream))
}

pub fn stream(handle: Handle, stream: usize) -> Result {
    Ok(typed(stream).set(handle.stream.0)?)
}

pub fn set_pointer_mode(handle: Handle, mode: PointerMode) -> Result {
    handle.settings(|it| it.scalars_on_device = mode == PointerMode::Device)
}

pub fn pointer_mode(handle: Handle, mode: usize) -> Result {
    Ok(typed(mode).set(i32::from(handle.scalars_on_device))?)
}

pub fn set_hint(hint: Hint, handle: Handle, value: impl Into<i64>) -> Result {
    let value = value.into() as i32;
    valid(value >= 0).and_then(|()| handle.settings(|it| it.hints[hint as usize] = value))
}

pub fn hint(hint: Hint, handle: Handle, value: usize) -> Result {
    Ok(typed(value).set(handle.settings(|it| it.hints[hint as usize])?)?)
}

/// Scratch memory comes from the stream's pool, so the caller's is left alone.
pub fn set_workspace(_: Handle) -> Result {
    Ok(())
}

pub fn copy_matrix_async(
    rows: i64,
    columns: i64,
    element_size: i64,
    from: usize,
    from_leading: i64,
    to: usize,
    to_leading: i64,
    stream: usize,
) -> Result {
    valid(rows >= 0 && columns >= 0 && element_size > 0 && from_leading.min(to_leading) >= rows.max(1))?;
    let bytes =
        |count: i64| count.checked_mul(element_size).map(|bytes| bytes as usize).ok_or(Status::InvalidValue);
    let (to, from) = (
        Rows { address: to, pitch: bytes(to_leading)? },
        Rows { address: from, pitch: bytes(from_leading)? },
    );
    // Columns with no gaps between them are one run of bytes.
    let copied = match bytes(rows)?.checked_mul(columns as usize) {
        Some(size) if from_leading == rows && to_leading == rows => {
            Stream(stream).copy_rows(Rows { pitch: size, ..to }, Rows { pitch: size, ..from }, size, 1)
        }
        _ => Stream(stream).copy_rows(to, from, bytes(rows)?, columns as usize),
    };
    copied.or(Err(Status::MappingError))
}

pub fn copy_matrix(
    rows: i64,
    columns: i64,
    size: i64,
    from: usize,
    from_leading: i64,
    to: usize,
    to_leading: i64,
) -> Result {
    copy_matrix_async(rows, columns, size, from, from_leading, to, to_leading, 0)?;
    Stream::default().synchronize().or(Err(Status::MappingError))
}

pub fn copy_vector_async(
    length: i64,
    size: i64,
    from: usize,
    from_step: i64,
    to: usize,
    to_step: i64,
    stream: usize,
) -> Result {
    copy_matrix_async(1, length, size, from, from_step, to, to_step, stream)
}

pub fn copy_vector(length: i64, size: i64, from: usize, from_step: i64, to: usize, to_step: i64) -> Result {
    copy_matrix(1, length, size, from, from_step, to, to_step)
}
