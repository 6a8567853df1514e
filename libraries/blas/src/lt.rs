//! BLASLt: one product, whose operands and options are given by descriptors, with a bias and an activation after it.

use crate::handle::Handle;
use crate::kernels::Operands;
use crate::level3::for_types;
use crate::matrix::{Batch, DataType, Forms, Matrix, Scalar};
use crate::{
    ComputeType, LtEpilogue, LtMatmulDescAttributes as Setting, LtMatmulPreferenceAttributes as Preference,
    LtMatrixLayoutAttribute as Layout, LtOrder, LtPointerMode, Operation, Result, Status, supported, valid,
};
use rosehip_library::runtime::{Memory, Stream};
use rosehip_library::{Argument, Call, Dialect, Enum, Handles, typed};
use std::marker::PhantomData;

/// The attributes of one kind of descriptor.
pub trait Attribute: Enum + Send {
    /// Tells a struct that was set up as this kind.
    const MARK: u64 = 0x726f_7365_6869_7000 + Self::VALUES.len() as u64;

    fn place(self) -> usize {
        Self::VALUES.iter().position(|value| value.0 == self).unwrap_or_default()
    }

    fn descriptors() -> &'static Handles<Values>;

    /// Of its value, in bytes.
    fn size(self) -> usize;
}

/// Each attribute's value, in the order of the table, and last [`Attribute::MARK`]. The caller's own structs, such as
/// `cublasLtMatmulDescOpaque_t`, hold the same.
type Values = [u64; 32];

macro_rules! attributes {
    ($($kind:ty { $($size:literal: $pattern:pat,)* })*) => {$(
        impl Attribute for $kind {
            fn descriptors() -> &'static Handles<Values> {
                static ALL: Handles<Values> = Handles::new();
                &ALL
            }

            fn size(self) -> usize {
                match self { $($pattern => $size,)* }
            }
        }
    )*};
}

attributes! {
    Layout {
        4: Self::Type | Self::Order | Self::BatchCount,
        8: _,
    }
    Setting {
        1: Self::FastAccum,
        4: Self::ComputeType | Self::ScaleType | Self::PointerMode | Self::Transa | Self::Transb | Self::Epilogue
            | Self::SmCountTarget | Self::BiasDataType,
        8: _,
    }
    Preference {
        8: Self::MaxWorkspaceBytes,
        4: _,
    }
}

/// A descriptor as one call sees it.
pub struct Descriptor<A> {
    /// A handle, or the address of the caller's struct.
    id: usize,
    call: Call,
    values: Values,
    kind: PhantomData<A>,
}

impl<A: Attribute> Argument<usize> for Descriptor<A> {
    type Error = Status;

    fn read(call: Call, id: usize) -> Result<Self> {
        let values: Values = match id.is_multiple_of(2) {
            true => typed(id).get()?,
            false => *A::descriptors().get(id).ok_or(Status::InvalidValue)?.lock(),
        };
        valid(values.last() == Some(&A::MARK)).map(|()| Self { id, call, values, kind: PhantomData })
    }
}

impl<A: Attribute> Descriptor<A> {
    fn value(&self, attribute: A) -> u64 {
        self.values[attribute.place()]
    }

    fn choice<E: Enum>(&self, attribute: A) -> Result<E> {
        E::read(self.call, self.value(attribute) as i32).ok_or(Status::NotSupported)
    }

    fn data_type(&self, attribute: A) -> Result<DataType> {
        Ok(DataType::read(self.call, self.value(attribute) as i32)?)
    }
}

/// Where a new descriptor is kept.
#[derive(Clone, Copy)]
pub enum Keeper {
    /// The caller gets a handle.
    Library,
    /// The caller has given a struct.
    Caller,
}

/// The attributes that are not given are zero.
fn create<A: Attribute>(keeper: Keeper, address: usize, given: &[(A, u64)]) -> Result {
    let mut values: Values = [0; _];
    given.iter().for_each(|&(attribute, value)| values[attribute.place()] = value);
    values[values.len() - 1] = A::MARK;
    typed::<usize>(address).required()?;
    Ok(match keeper {
        Keeper::Library => typed(address).set(A::descriptors().insert(values)),
        Keeper::Caller => typed(address).set(values),
    }?)
}

pub fn create_layout(
    keeper: Keeper,
    address: usize,
    data_type: DataType,
    rows: u64,
    columns: u64,
    leading: i64,
) -> Result {
    use Layout::*;
    create(
        keeper,
        address,
        &[(Type, data_type as u64), (Rows, rows), (Cols, columns), (Ld, leading as u64), (BatchCount, 1)],
    )
}

/// What stands for "the same type as the result".
const NO_TYPE: u64 = u32::MAX as u64;

pub fn create_settings(
    keeper: Keeper,
    dialect: Dialect,
    address: usize,
    compute: ComputeType,
    scale: DataType,
) -> Result {
    use Setting::*;
    let number = |value: Option<i32>| value.unwrap_or_default() as u64;
    let (plain, compute) = (number(Operation::N.number(dialect)), number(compute.number(dialect)));
    let epilogue = number(LtEpilogue::Default.number(dialect));
    let given = [
        (ComputeType, compute),
        (ScaleType, scale as u64),
        (Transa, plain),
        (Transb, plain),
        (Epilogue, epilogue),
        (BiasDataType, NO_TYPE),
    ];
    create(keeper, address, &given)
}

pub fn create_preferences(keeper: Keeper, address: usize) -> Result {
    create::<Preference>(keeper, address, &[])
}

pub fn destroy_descriptor<A: Attribute>(descriptor: Descriptor<A>) -> Result {
    valid(A::descriptors().remove(descriptor.id).is_some())
}

pub fn set_attribute<A: Attribute>(
    descriptor: Descriptor<A>,
    attribute: A,
    value: usize,
    size: usize,
) -> Result {
    let mut bytes = [0; 8];
    valid(size == attribute.size())?;
    typed::<u8>(value).copy_to(&mut bytes[..size])?;
    let value = u64::from_le_bytes(bytes);
    match A::descriptors().get(descriptor.id) {
        Some(values) => values.lock()[attribute.place()] = value,
        None if descriptor.id.is_multiple_of(2) => {
            typed(descriptor.id).element(attribute.place()).set(value)?
        }
        None => return Err(Status::InvalidValue),
    }
    Ok(())
}

/// With a size of zero, it only tells the size that it needs.
pub fn attribute<A: Attribute>(
    descriptor: Descriptor<A>,
    attribute: A,
    value: usize,
    size: usize,
    written: usize,
) -> Result {
    valid(size == attribute.size() || size == 0 && written != 0)?;
    typed(written).set_optional(attribute.size());
    Ok(typed(value).set_all(descriptor.value(attribute).to_le_bytes().into_iter().take(size))?)
}

impl Descriptor<Layout> {
    fn matrix(&self, data: usize) -> Result<Matrix> {
        let [rows, columns, leading, stride] =
            [Layout::Rows, Layout::Cols, Layout::Ld, Layout::StridedBatchOffset]
                .map(|it| self.value(it) as i64);
        let operation =
            if self.choice::<LtOrder>(Layout::Order)? == LtOrder::Col { Operation::N } else { Operation::T };
        Ok(Matrix::operand(self.data_type(Layout::Type)?, operation, data, [rows, columns], leading)?
            .in_batch(Batch::Strided(stride)))
    }
}

/// A call whose descriptors have been checked. The factors of `product` are still to be filled in.
struct Plan {
    /// Its type is that of the factors.
    handle: Handle,
    product: Operands,
    result: Matrix,
    bias: Option<Matrix>,
    /// Gets the values before the activation.
    auxiliary: Option<Matrix>,
    /// A kernel's name.
    activation: Option<&'static str>,
}

fn plan(
    handle: Handle,
    settings: &Descriptor<Setting>,
    layouts: [(&Descriptor<Layout>, usize); 4],
) -> Result<Plan> {
    use LtEpilogue::*;
    let [a, b, c, d] = layouts.map(|(layout, data)| layout.matrix(data));
    let (a, b, c, d) =
        (a?.after(settings.choice(Setting::Transa)?)?, b?.after(settings.choice(Setting::Transb)?)?, c?, d?);
    let [of_a, of_b, of_c, batches] =
        layouts.map(|(layout, _)| i64::from(layout.value(Layout::BatchCount) as i32));
    valid(
        [a.rows, a.columns, b.columns] == [d.rows, b.rows, d.columns]
            && [c.rows, c.columns] == [d.rows, d.columns],
    )?;
    valid(batches >= 0 && [of_a, of_b, of_c] == [batches; 3])?;

    let handle =
        for_types(handle, settings.choice(Setting::ComputeType)?, [a.data_type, b.data_type, d.data_type])?;
    let scales = [
        Setting::AScalePointer,
        Setting::BScalePointer,
        Setting::CScalePointer,
        Setting::DScalePointer,
        Setting::AmaxDPointer,
    ];
    supported(c.data_type == d.data_type && scales.into_iter().all(|scale| settings.value(scale) == 0))?;
    let scale_type = settings.data_type(Setting::ScaleType)?;
    supported(scale_type.arithmetic() == handle.element.arithmetic())?;
    let scalars_on_device = match settings.choice(Setting::PointerMode)? {
        LtPointerMode::Host => false,
        LtPointerMode::Device => true,
        _ => return Err(Status::NotSupported),
    };

    let epilogue = settings.choice(Setting::Epilogue)?;
    let activation = match epilogue {
        Default | Bias => None,
        Relu | ReluBias => Some("rectify"),
        Gelu | GeluBias | GeluAux | GeluAuxBias => Some("gelu"),
        _ => return Err(Status::NotSupported),
    };
    supported(epilogue == Default || matches!(d.data_type.arithmetic(), DataType::F32 | DataType::F64))?;
    let batch = |stride| Batch::Strided(settings.value(stride) as i64);
    let bias = matches!(epilogue, Bias | ReluBias | GeluBias | GeluAuxBias).then(|| {
        let is_given = settings.value(Setting::BiasDataType) != NO_TYPE;
        let data_type = if is_given { settings.data_type(Setting::BiasDataType)? } else { d.data_type };
        supported(data_type.arithmetic() == d.data_type.arithmetic())?;
        let column = Matrix::vector(data_type, settings.value(Setting::BiasPointer) as usize, d.rows, 1)?;
        Ok::<_, Status>(
            Matrix { columns: d.columns, column_stride: 0, ..column }
                .in_batch(batch(Setting::BiasBatchStride)),
        )
    });
    let auxiliary = matches!(epilogue, GeluAux | GeluAuxBias).then(|| {
        let (data, leading) =
            (settings.value(Setting::EpilogueAuxPointer), settings.value(Setting::EpilogueAuxLd));
        let matrix = Matrix::new(d.data_type, data as usize, d.rows, d.columns, leading as i64);
        matrix.map(|matrix| matrix.in_batch(batch(Setting::EpilogueAuxBatchStride)))
    });
    Ok(Plan {
        handle: handle.of(scale_type).with_scalars(scalars_on_device),
        product: Operands { batches, ..Operands::new(Scalar::ONE, a, b, Scalar::ONE, c) },
        result: d,
        bias: bias.transpose()?,
        auxiliary: auxiliary.transpose()?,
        activation,
    })
}

/// There is one algorithm, which needs no workspace.
pub fn heuristic(
    handle: Handle,
    settings: Descriptor<Setting>,
    a: Descriptor<Layout>,
    b: Descriptor<Layout>,
    c: Descriptor<Layout>,
    d: Descriptor<Layout>,
    _: Descriptor<Preference>,
    room: i64,
    results: usize,
    count: usize,
) -> Result {
    typed(count).set(0_i32)?;
    valid(room > 0)?;
    plan(handle, &settings, [&a, &b, &c, &d].map(|layout| (layout, 0)))?;
    let size_of_result = if handle.call.dialect == Dialect::Cuda { 96 } else { 56 };
    typed(results).set_all(std::iter::repeat_n(0_u8, size_of_result))?;
    Ok(typed(count).set(1_i32)?)
}

pub fn matmul(
    handle: Handle,
    settings: Descriptor<Setting>,
    alpha: usize,
    a: usize,
    of_a: Descriptor<Layout>,
    b: usize,
    of_b: Descriptor<Layout>,
    beta: usize,
    c: usize,
    of_c: Descriptor<Layout>,
    d: usize,
    of_d: Descriptor<Layout>,
    stream: usize,
) -> Result {
    let Plan { handle, product, result, bias, auxiliary, activation } =
        plan(handle.on(Stream(stream)), &settings, [(&of_a, a), (&of_b, b), (&of_c, c), (&of_d, d)])?;
    let (alpha, beta, batches) = (handle.scalar(alpha)?, handle.scalar(beta)?, product.batches);
    let is_in_place = beta.is(0.0) || product.c == result;
    if result.is_empty() || batches == 0 || is_in_place && bias.is_none() && activation.is_none() {
        return handle.product(Operands { alpha, beta, c: result, ..product });
    }
    valid([Some(result), bias, auxiliary].into_iter().flatten().all(|matrix| matrix.data != 0))?;

    // The sum is kept in the type of the arithmetic until the end, so that it is rounded once.
    let (wide, [rows, columns]) = (result.data_type.arithmetic(), [result.rows, result.columns]);
    let size = (rows * columns).checked_mul(batches).and_then(|count| count.checked_mul(wide.size() as i64));
    let scratch = Memory::scratch(handle.stream, size.ok_or(Status::InvalidValue)? as usize)?;
    let sum =
        Matrix::new(wide, scratch.address, rows, columns, rows)?.in_batch(Batch::Strided(rows * columns));
    let of_bias = if bias.is_some() { Scalar::ONE } else { Scalar::ZERO };
    handle.sum(Operands {
        alpha: beta,
        a: product.c,
        beta: of_bias,
        b: bias.unwrap_or(sum),
        c: sum,
        batches,
    })?;
    handle.product(Operands { alpha, c: sum, ..product })?;
    auxiliary.map_or(Ok(()), |auxiliary| handle.assign(auxiliary, Scalar::ONE, sum, batches))?;
    let last = Operands { batches, ..Operands::new(Scalar::ONE, sum, sum, Scalar::ZERO, result) };
    handle.for_elements(activation.unwrap_or("sum"), last)
}
