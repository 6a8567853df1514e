//! What a plan computes, and where its numbers lie.

use crate::{Result, Status, Type, ensure};
use rosehip_library::runtime::volume;

/// The batch, and then three axes, of which the last varies fastest. Those that a transform lacks have size 1.
pub type Dimensions = [i64; 4];

/// A layout as the caller gives it, in elements.
#[derive(Clone, Copy)]
pub struct Embedding {
    /// The sizes of the array that holds one transform. The first of them has no effect.
    pub sizes: [i64; 3],
    pub stride: i64,
    /// From one transform of the batch to the next.
    pub distance: i64,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub enum Form {
    Complex,
    Real,
    /// The transform of real numbers. Only the first half of the last axis is stored, since the rest mirrors it.
    Half,
}

/// The input or the output of one execution.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Array {
    pub address: usize,
    /// In bytes.
    pub strides: Dimensions,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub struct Transform {
    pub kind: Type,
    pub rank: usize,
    pub sizes: Dimensions,
    /// Of the input and the output. Without them, both are packed.
    pub embeddings: Option<[Embedding; 2]>,
}

/// `values` with ones before them.
pub fn three(values: &[i64]) -> [i64; 3] {
    std::array::from_fn(|axis| (axis + values.len()).checked_sub(3).map_or(1, |at| values[at]))
}

impl Transform {
    pub fn new(kind: Type, sizes: &[i64], batches: i64, embeddings: Option<[Embedding; 2]>) -> Result<Self> {
        let [x, y, z] = three(sizes);
        let it = Self { kind, rank: sizes.len(), sizes: [batches, x, y, z], embeddings };
        ensure(batches > 0 && sizes.iter().all(|size| (1..=1 << 31).contains(size)), Status::InvalidSize)?;
        // No buffer that it needs is as large as this.
        volume(it.sizes.into_iter().chain([256])).or(Err(Status::InvalidSize))?;
        for (side, (given, form)) in embeddings.into_iter().flatten().zip(it.forms()).enumerate() {
            // Rows that are only read may overlap.
            let stored = if side == 0 && form != Form::Half { [1; 4] } else { it.stored(form) };
            let fits = (4 - it.rank..3).all(|axis| given.sizes[axis] >= stored[axis + 1]);
            ensure(fits && given.stride > 0 && given.distance >= 0, Status::InvalidValue)?;
            volume([x, given.sizes[1], given.sizes[2], given.stride, 256])?;
            volume([given.distance, batches, 256])?;
        }
        Ok(it)
    }

    pub fn is_double(&self) -> bool {
        matches!(self.kind, Type::Z2z | Type::D2z | Type::Z2d)
    }

    /// Of the input and the output.
    pub fn forms(&self) -> [Form; 2] {
        match self.kind {
            Type::C2c | Type::Z2z => [Form::Complex; 2],
            Type::R2c | Type::D2z => [Form::Real, Form::Half],
            Type::C2r | Type::Z2d => [Form::Half, Form::Real],
        }
    }

    /// The bytes of one number.
    pub fn element(&self, form: Form) -> i64 {
        4 << (u8::from(self.is_double()) + u8::from(form != Form::Real))
    }

    pub fn stored(&self, form: Form) -> Dimensions {
        let [batches, x, y, z] = self.sizes;
        [batches, x, y, if form == Form::Half { z / 2 + 1 } else { z }]
    }

    /// The input and the output of an execution.
    pub fn arrays(&self, addresses: [usize; 2]) -> [Array; 2] {
        [0, 1].map(|side| {
            let form = self.forms()[side];
            let [_, x, y, mut z] = self.stored(form);
            // In place, each row of real numbers has room for its transform.
            if form == Form::Real && addresses[0] == addresses[1] {
                z = 2 * (z / 2 + 1);
            }
            let packed = Embedding { sizes: [x, y, z], stride: 1, distance: x * y * z };
            let Embedding { sizes: [_, y, z], stride, distance } =
                self.embeddings.map_or(packed, |both| both[side]);
            let strides = [distance, y * z * stride, z * stride, stride].map(|it| it * self.element(form));
            Array { address: addresses[side], strides, form }
        })
    }

    /// Both have the same strides in these dimensions, wherever that matters.
    pub fn agree(&self, one: Dimensions, other: Dimensions, dimensions: std::ops::Range<usize>) -> bool {
        dimensions.into_iter().all(|at| self.sizes[at] == 1 || one[at] == other[at])
    }
}
