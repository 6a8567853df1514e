//! Arrays and mipmapped arrays, and the copies that only arrays have.

use super::copy::Order;
use super::strided::{ArrayLayout, BoxCopy, Side};
use crate::find;
use rosehip_abi::*;
use rosehip_core::texture::{ARRAYS, Array, Format, MIPMAPS, Mipmap, Shape};
use rosehip_core::{Result, valid};
use std::sync::Arc;

pub use hipFreeArray as hipArrayDestroy;
pub use hipFreeMipmappedArray as hipMipmappedArrayDestroy;

fn find_array(id: usize) -> Result<Arc<Array>> {
    ARRAYS.get(id).ok_or(hipErrorInvalidHandle)
}

pub(super) fn layout(id: usize) -> Result<ArrayLayout> {
    let array = find_array(id)?;
    Ok(ArrayLayout { memory: array.pitched(), element_size: array.shape.format.size() })
}

fn runtime_shape(format: Ptr<hipChannelFormatDesc>, extent: hipExtent, flags: u32) -> Result<Shape> {
    Ok(Shape { format: Format::from_channels(format.get()?)?, extent, flags })
}

fn driver_shape(it: HIP_ARRAY3D_DESCRIPTOR) -> Result<Shape> {
    let extent = hipExtent { width: it.Width, height: it.Height, depth: it.Depth };
    Ok(Shape { format: Format::from_driver(it.Format, it.NumChannels)?, extent, flags: it.Flags })
}

fn create(array: Ptr<hipArray_t>, shape: Shape) -> Result {
    array.required()?.set(hipArray_t(Array::create(&find::context()?, shape)?))
}

fn create_mipmap(mipmap: Ptr<hipMipmappedArray_t>, shape: Shape, levels: u32) -> Result {
    mipmap.required()?.set(hipMipmappedArray_t(Mipmap::create(&find::context()?, shape, levels)?))
}

pub fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, f: hipChannelFormatKind) -> hipChannelFormatDesc {
    hipChannelFormatDesc { x, y, z, w, f }
}

pub fn hipMallocArray(
    array: Ptr<hipArray_t>,
    format: Ptr<hipChannelFormatDesc>,
    width: usize,
    height: usize,
    flags: u32,
) -> Result {
    hipMalloc3DArray(array, format, hipExtent { width, height, depth: 0 }, flags)
}

pub fn hipMalloc3DArray(
    array: Ptr<hipArray_t>,
    format: Ptr<hipChannelFormatDesc>,
    extent: hipExtent,
    flags: u32,
) -> Result {
    create(array, runtime_shape(format, extent, flags)?)
}

pub fn hipArrayCreate(array: Ptr<hipArray_t>, description: Ptr<HIP_ARRAY_DESCRIPTOR>) -> Result {
    let HIP_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = description.get()?;
    create(
        array,
        driver_shape(HIP_ARRAY3D_DESCRIPTOR { Width, Height, Depth: 0, Format, NumChannels, Flags: 0 })?,
    )
}

pub fn hipArray3DCreate(array: Ptr<hipArray_t>, description: Ptr<HIP_ARRAY3D_DESCRIPTOR>) -> Result {
    create(array, driver_shape(description.get()?)?)
}

pub fn hipFreeArray(array: hipArray_t) -> Result {
    Array::destroy(array.0)
}

pub fn hipMallocMipmappedArray(
    mipmap: Ptr<hipMipmappedArray_t>,
    format: Ptr<hipChannelFormatDesc>,
    extent: hipExtent,
    levels: u32,
    flags: u32,
) -> Result {
    create_mipmap(mipmap, runtime_shape(format, extent, flags)?, levels)
}

pub fn hipMipmappedArrayCreate(
    mipmap: Ptr<hipMipmappedArray_t>,
    description: Ptr<HIP_ARRAY3D_DESCRIPTOR>,
    levels: u32,
) -> Result {
    create_mipmap(mipmap, driver_shape(description.get()?)?, levels)
}

pub fn hipFreeMipmappedArray(mipmap: hipMipmappedArray_t) -> Result {
    Mipmap::destroy(mipmap.0)
}

pub fn hipGetMipmappedArrayLevel(
    array: Ptr<hipArray_t>,
    mipmap: hipMipmappedArray_const_t,
    level: u32,
) -> Result {
    let mipmap = MIPMAPS.get(mipmap.0).ok_or(hipErrorInvalidHandle)?;
    array.set(hipArray_t(mipmap.levels.get(level as usize).ok_or(hipErrorInvalidValue)?.id))
}

pub fn hipMipmappedArrayGetLevel(array: Ptr<hipArray_t>, mipmap: hipMipmappedArray_t, level: u32) -> Result {
    hipGetMipmappedArrayLevel(array, hipMipmappedArray_const_t(mipmap.0), level)
}

pub fn hipGetChannelDesc(format: Ptr<hipChannelFormatDesc>, array: hipArray_const_t) -> Result {
    format.required()?.set(find_array(array.0)?.shape.format.description())
}

pub fn hipArrayGetInfo(
    format: Ptr<hipChannelFormatDesc>,
    extent: Ptr<hipExtent>,
    flags: Ptr<u32>,
    array: hipArray_t,
) -> Result {
    let shape = find_array(array.0)?.shape;
    format.set_optional(shape.format.description());
    extent.set_optional(shape.extent);
    flags.set_optional(shape.flags);
    Ok(())
}

pub fn hipArrayGetDescriptor(description: Ptr<HIP_ARRAY_DESCRIPTOR>, array: hipArray_t) -> Result {
    let Shape { format, extent, .. } = find_array(array.0)?.shape;
    description.set(HIP_ARRAY_DESCRIPTOR {
        Width: extent.width,
        Height: extent.height,
        Format: format.driver_name(),
        NumChannels: format.channels,
    })
}

pub fn hipArray3DGetDescriptor(description: Ptr<HIP_ARRAY3D_DESCRIPTOR>, array: hipArray_t) -> Result {
    let Shape { format, extent: hipExtent { width: Width, height: Height, depth: Depth }, flags: Flags } =
        find_array(array.0)?.shape;
    description.set(HIP_ARRAY3D_DESCRIPTOR {
        Width,
        Height,
        Depth,
        Format: format.driver_name(),
        NumChannels: format.channels,
        Flags,
    })
}

/// One end of a copy. Offsets and widths are in bytes.
#[derive(Clone, Copy)]
enum End {
    /// An address and a pitch.
    Memory(usize, usize),
    /// An array, and x and y in it.
    Array(usize, usize, usize),
    /// An offset in an array's first row. These calls have no `hipErrorInvalidHandle`.
    Row(usize, usize),
    /// An array, and x and y where a run starts that goes on into the rows below.
    Run(usize, usize, usize),
}

impl End {
    fn side(self, extent: hipExtent) -> Result<Side> {
        match self {
            Self::Memory(address, pitch) => Ok(Side::plane(address, pitch)),
            Self::Array(id, x, y) => Side::in_array(&layout(id)?, hipPos { x, y, z: 0 }, extent),
            Self::Row(id, x) => Self::Array(id, x, 0).side(extent).or(Err(hipErrorInvalidValue)),
            Self::Run(id, x, y) => {
                let hipPitchedPtr { ptr, pitch, ysize, .. } = layout(id)?.memory;
                valid(x < pitch && y < ysize)?;
                Ok(Side::plane(ptr + y * pitch + x, extent.width))
            }
        }
    }
}

/// Defines each call from its parameters: the destination, the source, the width and height, the kind and the order.
macro_rules! copies {
    ($($name:ident($($parameter:ident: $type:ty),*) => $to:expr, $from:expr, $width:expr, $height:expr, $kind:expr, $order:expr;)*) => {$(
        pub fn $name($($parameter: $type),*) -> Result {
            use End::*;
            let extent = hipExtent { width: $width, height: $height, depth: 1 };
            BoxCopy { to: $to.side(extent)?, from: $from.side(extent)?, extent, kind: $kind }.submit($order)
        }
    )*};
}

type Source = hipArray_const_t;
type Kind = hipMemcpyKind;

copies! {
    hipMemcpy2DToArray(to: hipArray_t, x: usize, y: usize, from: usize, pitch: usize, width: usize, height: usize,
        kind: Kind) => Array(to.0, x, y), Memory(from, pitch), width, height, kind, Order::Sync;
    hipMemcpy2DToArrayAsync(to: hipArray_t, x: usize, y: usize, from: usize, pitch: usize, width: usize,
        height: usize, kind: Kind, stream: hipStream_t)
        => Array(to.0, x, y), Memory(from, pitch), width, height, kind, Order::Async(stream);
    hipMemcpy2DFromArray(to: usize, pitch: usize, from: Source, x: usize, y: usize, width: usize, height: usize,
        kind: Kind) => Memory(to, pitch), Array(from.0, x, y), width, height, kind, Order::Sync;
    hipMemcpy2DFromArrayAsync(to: usize, pitch: usize, from: Source, x: usize, y: usize, width: usize,
        height: usize, kind: Kind, stream: hipStream_t)
        => Memory(to, pitch), Array(from.0, x, y), width, height, kind, Order::Async(stream);
    hipMemcpy2DArrayToArray(to: hipArray_t, to_x: usize, to_y: usize, from: Source, x: usize, y: usize,
        width: usize, height: usize, kind: Kind)
        => Array(to.0, to_x, to_y), Array(from.0, x, y), width, height, kind, Order::Sync;
    hipMemcpyToArray(to: hipArray_t, x: usize, y: usize, from: usize, size: usize, kind: Kind)
        => Run(to.0, x, y), Memory(from, size), size, 1, kind, Order::Sync;
    hipMemcpyFromArray(to: usize, from: Source, x: usize, y: usize, size: usize, kind: Kind)
        => Memory(to, size), Run(from.0, x, y), size, 1, kind, Order::Sync;
    cudaMemcpyToArrayAsync(to: hipArray_t, x: usize, y: usize, from: usize, size: usize, kind: Kind,
        stream: hipStream_t) => Run(to.0, x, y), Memory(from, size), size, 1, kind, Order::Async(stream);
    cudaMemcpyFromArrayAsync(to: usize, from: Source, x: usize, y: usize, size: usize, kind: Kind,
        stream: hipStream_t) => Memory(to, size), Run(from.0, x, y), size, 1, kind, Order::Async(stream);
    cudaMemcpyArrayToArray(to: hipArray_t, to_x: usize, to_y: usize, from: Source, x: usize, y: usize, size: usize,
        kind: Kind) => Run(to.0, to_x, to_y), Run(from.0, x, y), size, 1, kind, Order::Sync;
    hipMemcpyAtoA(to: hipArray_t, to_x: usize, from: hipArray_t, x: usize, size: usize)
        => Row(to.0, to_x), Row(from.0, x), size, 1, hipMemcpyDeviceToDevice, Order::Sync;
    hipMemcpyAtoD(to: usize, from: hipArray_t, x: usize, size: usize)
        => Memory(to, size), Row(from.0, x), size, 1, hipMemcpyDeviceToDevice, Order::Sync;
    hipMemcpyDtoA(to: hipArray_t, x: usize, from: usize, size: usize)
        => Row(to.0, x), Memory(from, size), size, 1, hipMemcpyDeviceToDevice, Order::Sync;
    hipMemcpyAtoH(to: usize, from: hipArray_t, x: usize, size: usize)
        => Memory(to, size), Row(from.0, x), size, 1, hipMemcpyDeviceToHost, Order::Sync;
    hipMemcpyAtoHAsync(to: usize, from: hipArray_t, x: usize, size: usize, stream: hipStream_t)
        => Memory(to, size), Row(from.0, x), size, 1, hipMemcpyDeviceToHost, Order::Async(stream);
    hipMemcpyHtoA(to: hipArray_t, x: usize, from: usize, size: usize)
        => Row(to.0, x), Memory(from, size), size, 1, hipMemcpyHostToDevice, Order::Sync;
    hipMemcpyHtoAAsync(to: hipArray_t, x: usize, from: usize, size: usize, stream: hipStream_t)
        => Row(to.0, x), Memory(from, size), size, 1, hipMemcpyHostToDevice, Order::Async(stream);
}
