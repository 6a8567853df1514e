//! Copies of boxes. Every form of them is first turned into a [`BoxCopy`].

use super::copy::{Order, check_kind, submit, submit_batch};
use crate::find;
use rosehip_abi::*;
use rosehip_core::memory::{self, MAX_PITCH, Owner};
use rosehip_core::transfer::{Extent, Pitch, Region, Transfer};
use rosehip_core::{Result, ensure, fits, valid};

pub use hipMemcpyParam2D as hipDrvMemcpy2DUnaligned;

/// An array's storage.
pub(super) struct ArrayLayout {
    /// Its `xsize` is in bytes.
    pub memory: hipPitchedPtr,
    pub element_size: usize,
}

fn array_layout(array: hipArray_t) -> Result<ArrayLayout> {
    super::array::layout(array.0).or(Err(hipErrorInvalidValue))
}

/// One side of a copy: pitched memory, and a position in it whose `x` is in bytes.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub memory: hipPitchedPtr,
    pub position: hipPos,
}

pub(super) struct BoxCopy {
    pub to: Side,
    pub from: Side,
    /// Its width is in bytes.
    pub extent: hipExtent,
    pub kind: hipMemcpyKind,
}

pub(super) fn extent_of(extent: hipExtent) -> Extent {
    Extent { width: extent.width, height: extent.height, depth: extent.depth }
}

impl Side {
    pub fn plane(ptr: usize, pitch: usize) -> Self {
        Self { memory: hipPitchedPtr { ptr, pitch, xsize: pitch, ysize: 0 }, position: hipPos::default() }
    }

    /// The box that starts here.
    pub fn region(self, extent: hipExtent) -> Result<Region> {
        let (hipPitchedPtr { ptr, pitch, ysize, .. }, hipPos { x, y, z }) = (self.memory, self.position);
        valid(ptr != 0)?;
        let is_one_row = extent.height <= 1 && extent.depth <= 1;
        let needs_no_pitch = is_one_row && (pitch, y, z) == (0, 0, 0);
        let pitch = if needs_no_pitch { x.saturating_add(extent.width) } else { pitch };
        ensure(extent.width <= pitch, hipErrorInvalidPitchValue)?;
        valid(x <= pitch - extent.width && (pitch < MAX_PITCH || is_one_row))?;
        let rows = y.checked_add(extent.height).ok_or(hipErrorInvalidValue)?;
        valid(rows <= ysize || extent.depth <= 1 && z == 0)?;
        let slice = pitch.checked_mul(ysize.max(rows)).ok_or(hipErrorInvalidValue)?;
        let offset = slice.checked_mul(z).and_then(|start| start.checked_add(y * pitch + x));
        let start = offset.and_then(|offset| ptr.checked_add(offset)).ok_or(hipErrorInvalidValue)?;
        let pitch = Pitch { row: pitch, slice };
        // The position must not lead out of the allocation that the pointer is in.
        if start != ptr {
            let holds_start = |it: memory::Allocation| {
                it.range().contains(&(start as u64)) || matches!(it.owner, Owner::Mapped | Owner::Registered)
            };
            valid(memory::find(ptr as u64).is_none_or(holds_start))?;
        }
        Region::at(find::pointer(start), pitch, extent_of(extent))
    }

    /// A position in an array, whose `x` is in bytes, if `extent` fits there.
    pub fn in_array(layout: &ArrayLayout, position: hipPos, extent: hipExtent) -> Result<Self> {
        valid(
            fits(position.x, extent.width, layout.memory.xsize)
                && fits(position.y, extent.height, layout.memory.ysize),
        )?;
        Ok(Self { memory: layout.memory, position })
    }
}

impl BoxCopy {
    pub fn transfer(&self) -> Result<Transfer> {
        ensure(self.kind.is_valid(), hipErrorInvalidMemcpyDirection)?;
        let (to, from) = (self.to.region(self.extent)?, self.from.region(self.extent)?);
        check_kind(Transfer { to, from, extent: extent_of(self.extent) }, self.kind)
    }

    pub fn submit(&self, order: Order) -> Result {
        if extent_of(self.extent).is_empty() { Ok(()) } else { submit(self.transfer()?, order) }
    }

    pub fn of_runtime(parameters: &hipMemcpy3DParms) -> Result<Self> {
        let layout = |array: hipArray_t, memory: hipPitchedPtr| {
            valid((array.0 == 0) != (memory.ptr == 0))?;
            (array.0 != 0).then(|| array_layout(array)).transpose()
        };
        let (to, from) = (
            layout(parameters.dstArray, parameters.dstPtr)?,
            layout(parameters.srcArray, parameters.srcPtr)?,
        );
        // With an array, the width and the array's `x` count its elements.
        let sizes = [&to, &from].map(|layout| layout.as_ref().map(|layout| layout.element_size));
        let element = sizes[0].or(sizes[1]).unwrap_or(1);
        valid(sizes[1].is_none_or(|size| size == element))?;
        let extent =
            hipExtent { width: parameters.extent.width.saturating_mul(element), ..parameters.extent };
        let side = |layout: Option<ArrayLayout>, memory, position: hipPos| match layout {
            Some(layout) => {
                Side::in_array(&layout, hipPos { x: position.x.saturating_mul(element), ..position }, extent)
            }
            None => Ok(Side { memory, position }),
        };
        let (to, from) = (
            side(to, parameters.dstPtr, parameters.dstPos)?,
            side(from, parameters.srcPtr, parameters.srcPos)?,
        );
        Ok(Self { to, from, extent, kind: parameters.kind })
    }

    pub fn of_driver(it: &HIP_MEMCPY3D) -> Result<Self> {
        let extent = hipExtent { width: it.WidthInBytes, height: it.Height, depth: it.Depth };
        let side = |kind, host, device, array, [pitch, ysize]: [usize; 2], [x, y, z]: [usize; 3]| {
            let position = hipPos { x, y, z };
            let ptr = match kind {
                hipMemoryTypeArray => return Side::in_array(&array_layout(array)?, position, extent),
                hipMemoryTypeHost => host,
                hipMemoryTypeDevice | hipMemoryTypeUnified | hipMemoryTypeManaged => device,
                _ => return Err(hipErrorInvalidValue),
            };
            // Zero stands for rows and slices with no gaps.
            let pitch = if pitch == 0 { x.saturating_add(extent.width) } else { pitch };
            let ysize = if ysize == 0 { y.saturating_add(extent.height) } else { ysize };
            valid(extent.width <= pitch)
                .map(|()| Side { memory: hipPitchedPtr { ptr, pitch, xsize: pitch, ysize }, position })
        };
        let (to_at, from_at) = ([it.dstXInBytes, it.dstY, it.dstZ], [it.srcXInBytes, it.srcY, it.srcZ]);
        let to = side(
            it.dstMemoryType,
            it.dstHost,
            it.dstDevice,
            it.dstArray,
            [it.dstPitch, it.dstHeight],
            to_at,
        )?;
        let from = side(
            it.srcMemoryType,
            it.srcHost,
            it.srcDevice,
            it.srcArray,
            [it.srcPitch, it.srcHeight],
            from_at,
        )?;
        let kind = match (it.srcMemoryType == hipMemoryTypeDevice, it.dstMemoryType == hipMemoryTypeDevice) {
            (true, true) => hipMemcpyDeviceToDevice,
            (true, false) => hipMemcpyDeviceToHost,
            (false, true) => hipMemcpyHostToDevice,
            (false, false) => hipMemcpyDefault,
        };
        Ok(Self { to, from, extent, kind })
    }

    fn of_plane(it: &hip_Memcpy2D) -> Result<Self> {
        macro_rules! widen {
            ($($field:ident)*) => { HIP_MEMCPY3D { $($field: it.$field,)* Depth: 1, ..Default::default() } };
        }
        Self::of_driver(&widen!(
            srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch
            dstXInBytes dstY dstMemoryType dstHost dstDevice dstArray dstPitch WidthInBytes Height
        ))
    }

    fn of_peers(it: &hipMemcpy3DPeerParms) -> Result<Self> {
        find::device(it.srcDevice).and(find::device(it.dstDevice))?;
        let hipMemcpy3DPeerParms { srcArray, srcPos, srcPtr, dstArray, dstPos, dstPtr, extent, .. } = *it;
        let kind = hipMemcpyDeviceToDevice;
        Self::of_runtime(&hipMemcpy3DParms {
            srcArray,
            srcPos,
            srcPtr,
            dstArray,
            dstPos,
            dstPtr,
            extent,
            kind,
        })
    }
}

/// The calls that take one struct, and their `Async` forms.
macro_rules! by_struct {
    ($($sync:ident $async:ident $parameters:ident $convert:ident;)*) => {$(
        pub fn $sync(parameters: Ptr<$parameters>) -> Result {
            BoxCopy::$convert(&parameters.get()?)?.submit(Order::Sync)
        }

        pub fn $async(parameters: Ptr<$parameters>, stream: hipStream_t) -> Result {
            BoxCopy::$convert(&parameters.get()?)?.submit(Order::Async(stream))
        }
    )*};
}

by_struct! {
    hipMemcpy3D hipMemcpy3DAsync hipMemcpy3DParms of_runtime;
    hipDrvMemcpy3D hipDrvMemcpy3DAsync HIP_MEMCPY3D of_driver;
    hipMemcpyParam2D hipMemcpyParam2DAsync hip_Memcpy2D of_plane;
    hipMemcpy3DPeer hipMemcpy3DPeerAsync hipMemcpy3DPeerParms of_peers;
}

fn plane(to: Side, from: Side, width: usize, height: usize, kind: hipMemcpyKind) -> BoxCopy {
    BoxCopy { to, from, extent: hipExtent { width, height, depth: 1 }, kind }
}

pub fn hipMemcpy2D(
    to: usize,
    to_pitch: usize,
    from: usize,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
) -> Result {
    plane(Side::plane(to, to_pitch), Side::plane(from, from_pitch), width, height, kind).submit(Order::Sync)
}

pub fn hipMemcpy2DAsync(
    to: usize,
    to_pitch: usize,
    from: usize,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    plane(Side::plane(to, to_pitch), Side::plane(from, from_pitch), width, height, kind)
        .submit(Order::Async(stream))
}

pub fn hipMemcpy3DBatchAsync(
    count: usize,
    list: Ptr<hipMemcpy3DBatchOp>,
    failed: Ptr<usize>,
    flags: u64,
    stream: hipStream_t,
) -> Result {
    valid(count > 0 && flags == 0)?;
    let describe = |index| {
        let hipMemcpy3DBatchOp { src, dst, extent, .. } = list.element(index).get()?;
        let operand = |operand: hipMemcpy3DOperand| {
            // SAFETY: both forms are plain numbers.
            let (memory, array) = unsafe { (operand.op.ptr, operand.op.array) };
            let or = |given: usize, tight: usize| if given == 0 { tight } else { given };
            let (pitch, ysize) = (or(memory.rowLength, extent.width), or(memory.layerHeight, extent.height));
            let hipOffset3D { x, y, z } = array.offset;
            match operand.r#type {
                hipMemcpyOperandTypePointer => Ok((
                    hipArray_t(0),
                    hipPos::default(),
                    hipPitchedPtr { ptr: memory.ptr, pitch, xsize: pitch, ysize },
                )),
                hipMemcpyOperandTypeArray => Ok((array.array, hipPos { x, y, z }, hipPitchedPtr::default())),
                _ => Err(hipErrorInvalidValue),
            }
        };
        let ((srcArray, srcPos, mut srcPtr), (dstArray, dstPos, mut dstPtr)) = (operand(src)?, operand(dst)?);
        // Beside an array, a row's length counts its elements.
        let element = [srcArray, dstArray]
            .into_iter()
            .find_map(|array| array_layout(array).ok())
            .map_or(1, |it| it.element_size);
        (srcPtr.pitch, dstPtr.pitch) =
            (srcPtr.pitch.saturating_mul(element), dstPtr.pitch.saturating_mul(element));
        let kind = hipMemcpyDefault;
        BoxCopy::of_runtime(&hipMemcpy3DParms {
            srcArray,
            srcPos,
            srcPtr,
            dstArray,
            dstPos,
            dstPtr,
            extent,
            kind,
        })?
        .transfer()
    };
    submit_batch(count, describe, failed, stream)
}
