//! Operands, as `kernels/matrix.h` takes them.

use crate::runtime::Result;
use crate::{Argument, Call, typed};
use half::{bf16, f16};
use rosehip_abi::{hipError_t, hipErrorInvalidValue, hipErrorNotSupported};

/// The types of element that we take, with the runtime's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum DataType {
    F32 = 0,
    F64 = 1,
    F16 = 2,
    I8 = 3,
    C32 = 4,
    C64 = 5,
    I32 = 10,
    Bf16 = 14,
    I64 = 24,
}

use DataType::*;

impl Argument<i32> for DataType {
    type Error = hipError_t;

    fn read(_: Call, number: i32) -> Result<Self> {
        [F32, F64, F16, I8, C32, C64, I32, Bf16]
            .into_iter()
            .find(|&it| it as i32 == number)
            .ok_or(hipErrorNotSupported)
    }
}

impl DataType {
    pub fn size(self) -> usize {
        match self {
            I8 => 1,
            F16 | Bf16 => 2,
            F32 | I32 => 4,
            F64 | C32 | I64 => 8,
            C64 => 16,
        }
    }

    pub fn real(self) -> Self {
        match self {
            C32 => F32,
            C64 => F64,
            real => real,
        }
    }

    /// The type in which we compute with it.
    pub fn arithmetic(self) -> Self {
        if matches!(self, F16 | Bf16) { F32 } else { self }
    }

    /// The letter that ends the name of a kernel which computes with it.
    pub fn letter(self) -> char {
        match self.arithmetic() {
            F32 => 's',
            F64 => 'd',
            C32 => 'c',
            C64 => 'z',
            _ => 'i',
        }
    }

    /// The real and imaginary part of a number of this type in the host's memory.
    pub fn read_at(self, address: usize) -> Result<[f64; 2]> {
        Ok(match self {
            F32 => [typed::<f32>(address).get()?.into(), 0.0],
            F64 => [typed(address).get()?, 0.0],
            F16 => [typed::<f16>(address).get()?.into(), 0.0],
            Bf16 => [typed::<bf16>(address).get()?.into(), 0.0],
            C32 => typed::<[f32; 2]>(address).get()?.map(f64::from),
            C64 => typed(address).get()?,
            I32 => [typed::<i32>(address).get()?.into(), 0.0],
            I8 | I64 => return Err(hipErrorNotSupported),
        })
    }

    /// A factor of this type as it lies in memory.
    pub fn bits(self, [re, im]: [f64; 2]) -> [u64; 2] {
        match self {
            F64 | C64 => [re.to_bits(), im.to_bits()],
            F16 => [f16::from_f64(re).to_bits().into(), 0],
            I32 => [u64::from(re as i32 as u32), 0],
            _ => [u64::from((re as f32).to_bits()) | u64::from((im as f32).to_bits()) << 32, 0],
        }
    }
}

#[derive(Clone, Copy)]
pub enum Scalar {
    /// Its real and imaginary part.
    Known([f64; 2]),
    OnDevice {
        address: usize,
        data_type: DataType,
        conjugate: bool,
    },
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelScalar {
    pointer: usize,
    bits: [u64; 2],
    data_type: DataType,
    conjugate: i32,
}

impl Scalar {
    pub const ZERO: Self = Self::Known([0.0; 2]);
    pub const ONE: Self = Self::Known([1.0, 0.0]);
    pub const MINUS_ONE: Self = Self::Known([-1.0, 0.0]);

    /// One that the caller passed.
    pub fn read(address: usize, data_type: DataType, is_on_device: bool) -> Result<Self> {
        typed::<u8>(address).required()?;
        match is_on_device {
            true => Ok(Self::OnDevice { address, data_type, conjugate: false }),
            false => data_type.read_at(address).map(Self::Known),
        }
    }

    /// Its value as a factor of that type lies in memory, aligned for any type. It is zero if only the device has it.
    pub fn on_host(self, data_type: DataType) -> u128 {
        let [low, high] = if let Self::Known(value) = self { data_type.bits(value) } else { [0; 2] };
        u128::from(high) << 64 | u128::from(low)
    }

    /// For a kernel that computes in `arithmetic`.
    pub fn for_kernel(self, arithmetic: DataType) -> KernelScalar {
        match self {
            Self::Known(value) => {
                KernelScalar { pointer: 0, bits: arithmetic.bits(value), data_type: arithmetic, conjugate: 0 }
            }
            Self::OnDevice { address, data_type, conjugate } => {
                KernelScalar { pointer: address, bits: [0; 2], data_type, conjugate: conjugate.into() }
            }
        }
    }

    pub fn is(self, value: f64) -> bool {
        matches!(self, Self::Known(parts) if parts == [value, 0.0])
    }

    pub fn conjugated(self) -> Self {
        match self {
            Self::Known([re, im]) => Self::Known([re, -im]),
            Self::OnDevice { address, data_type, conjugate } => {
                Self::OnDevice { address, data_type, conjugate: !conjugate }
            }
        }
    }
}

pub const INDIRECT: i32 = 1;
pub const CONJUGATE: i32 = 2;
pub const UPPER: i32 = 4;
pub const LOWER: i32 = 8;
pub const SYMMETRIC: i32 = 16;
pub const HERMITIAN: i32 = 32;
pub const UNIT: i32 = 64;

/// How a matrix of a batch is found.
#[derive(Clone, Copy)]
pub enum Batch {
    /// This many elements after the one before.
    Strided(i64),
    /// Through a list of pointers in the device's memory.
    Listed,
}

/// A batch of matrices in the device's memory. Offsets and strides count elements.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Matrix {
    pub data: usize,
    pub rows: i64,
    pub columns: i64,
    pub offset: i64,
    pub row_stride: i64,
    pub column_stride: i64,
    pub batch_stride: i64,
    pub data_type: DataType,
    pub flags: i32,
}

impl Matrix {
    /// One that is stored by columns, `leading` elements apart.
    pub fn new(data_type: DataType, data: usize, rows: i64, columns: i64, leading: i64) -> Result<Self> {
        let bytes = leading.checked_mul(columns).and_then(|count| count.checked_mul(data_type.size() as i64));
        bytes.filter(|_| rows >= 0 && columns >= 0 && leading >= rows.max(1)).ok_or(hipErrorInvalidValue)?;
        Ok(Self {
            data,
            rows,
            columns,
            offset: 0,
            row_stride: 1,
            column_stride: leading,
            batch_stride: 0,
            data_type,
            flags: 0,
        })
    }

    /// A column. With a negative step, it starts at its highest address.
    pub fn vector(data_type: DataType, data: usize, length: i64, step: i64) -> Result<Self> {
        let span = (length.max(1) - 1)
            .checked_mul(step)
            .filter(|span| span.checked_mul(data_type.size() as i64).is_some());
        let offset = -span.ok_or(hipErrorInvalidValue)?.min(0);
        Ok(Self { offset, row_stride: step, ..Self::new(data_type, data, length, 1, length.max(1))? })
    }

    pub fn in_batch(self, batch: Batch) -> Self {
        match batch {
            Batch::Strided(batch_stride) => Self { batch_stride, ..self },
            Batch::Listed => Self { flags: self.flags | INDIRECT, ..self },
        }
    }

    pub fn is_empty(self) -> bool {
        self.rows == 0 || self.columns == 0
    }

    pub fn transposed(self) -> Self {
        let other_triangle = if self.flags & (UPPER | LOWER) == 0 { 0 } else { UPPER | LOWER };
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            flags: self.flags ^ other_triangle,
            ..self
        }
    }

    pub fn conjugated(self) -> Self {
        if self.data_type == self.data_type.real() {
            self
        } else {
            Self { flags: self.flags ^ CONJUGATE, ..self }
        }
    }

    /// The block that starts at a row and column. Off the diagonal, it must lie in the stored triangle.
    pub fn block(self, [row, column]: [i64; 2], [rows, columns]: [i64; 2]) -> Self {
        let offset = self.offset + row * self.row_stride + column * self.column_stride;
        let flags = if row == column { self.flags } else { self.flags & (INDIRECT | CONJUGATE) };
        Self { rows, columns, offset, flags, ..self }
    }
}
