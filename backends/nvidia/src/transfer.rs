//! Copies and fills, in as few of the driver's commands as it takes.

use std::ptr;
use std::sync::Arc;

use rosehip_hal::support::repeat_pattern;
use rosehip_hal::{Error, Extent, HostRange, Memory as _, Pitch, Place, Result, Strided};

use crate::api::{Api, is_refusal};
use crate::context::Context;
use crate::memory::Memory;
use crate::sys::{Copy3d, CopySide, Fill2d, Handle, MEMORY_TYPE_UNIFIED};

/// The longest pitch that the commands for boxes take.
const MAX_PITCH: usize = i32::MAX as usize;

/// One side of a transfer, checked against its bounds.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    pub pitch: Pitch,
    /// It is host memory that this context does not hold.
    pub is_pageable: bool,
}

impl Side {
    pub fn new(context: &Arc<Context>, strided: Strided<'_>, extent: Extent) -> Result<Self> {
        strided.check(extent)?;
        let (address, is_pageable) = match strided.place {
            Place::Memory(memory, offset) => (Memory::of(memory, context)?.address() + offset as u64, false),
            Place::Host(range) => (range.address(), true),
        };
        Ok(Self { address, pitch: strided.pitch, is_pageable })
    }

    fn offset(self, bytes: usize) -> Self {
        Self { address: self.address + bytes as u64, ..self }
    }

    fn has_regular_rows(self, extent: Extent) -> bool {
        (extent.width..=MAX_PITCH).contains(&self.pitch.row)
    }

    /// The driver counts a slice in rows.
    fn has_regular_slices(self, extent: Extent) -> bool {
        let Pitch { row, slice } = self.pitch;
        extent.depth == 1 || slice.is_multiple_of(row) && slice / row >= extent.height
    }

    fn describe(self, extent: Extent) -> CopySide {
        let Pitch { row, slice } = self.pitch;
        let rows_per_slice = if extent.depth == 1 { extent.height } else { slice / row };
        CopySide {
            memory_type: MEMORY_TYPE_UNIFIED,
            address: self.address,
            pitch: row,
            rows_per_slice,
            ..CopySide::default()
        }
    }
}

/// The copy as one command of the driver's, if it can be.
pub fn one_copy(to: Side, from: Side, extent: Extent) -> Option<Copy3d> {
    let is_dense = extent.is_dense(to.pitch) && extent.is_dense(from.pitch);
    let extent @ Extent { width, height, depth } =
        if is_dense { Extent::row(extent.volume()) } else { extent };
    let describe = |side: Side| {
        let side = if is_dense { Side { pitch: Pitch { row: width, slice: width }, ..side } } else { side };
        (side.has_regular_rows(extent) && side.has_regular_slices(extent)).then(|| side.describe(extent))
    };
    Some(Copy3d { from: describe(from)?, to: describe(to)?, width, height, depth })
}

/// A fill of rows whose width is a multiple of the pattern's shortest period.
#[derive(Clone, Copy)]
pub struct Fill {
    to: Side,
    pattern: [u8; 16],
    extent: Extent,
}

impl Fill {
    pub fn new(context: &Arc<Context>, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<Self> {
        let (pattern, to) = (repeat_pattern(pattern, extent.width)?, Side::new(context, to, extent)?);
        if to.is_pageable {
            return Err(Error::Unsupported("filling host memory that it cannot reach"));
        }
        Ok(Self {
            to,
            pattern,
            extent: if extent.is_dense(to.pitch) { Extent::row(extent.volume()) } else { extent },
        })
    }

    fn period(&self) -> usize {
        [1, 2, 4, 8]
            .into_iter()
            .find(|&period| self.pattern[period..] == self.pattern[..16 - period])
            .unwrap_or(16)
    }

    /// The driver's commands for it. Their elements are aligned, and of at most four bytes.
    pub fn commands(self) -> Box<dyn Iterator<Item = Fill2d>> {
        let (Self { to, pattern, extent }, period) = (self, self.period());
        // Slices with no gap between them are just more rows.
        let is_flat = to.pitch.row.checked_mul(extent.height) == Some(to.pitch.slice);
        let extent = if is_flat {
            Extent { height: extent.height * extent.depth, depth: 1, ..extent }
        } else {
            extent
        };
        let Extent { width, height, depth } = extent;
        let step = |count, step| if count > 1 { step } else { 0 };
        let steps = step(height, to.pitch.row) | step(depth, to.pitch.slice);
        let element = 1 << (to.address as usize | width | steps | 4).trailing_zeros();
        let command = move |offset: usize, phase: usize, pitch: usize, width: usize, rows| Fill2d {
            address: to.address + (offset + phase) as u64,
            pitch: if rows > 1 { pitch } else { width },
            value: pattern[phase..][..element].iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)),
            element: element as u32,
            count: width / element,
            rows,
        };
        if period > element {
            // A row is taken as a table of periods, and each element of the pattern fills one column.
            let columns = move |row| {
                (0..period)
                    .step_by(element)
                    .map(move |phase| command(row, phase, period, element, width / period))
            };
            Box::new(extent.rows(to.pitch).flat_map(columns))
        } else if height == 1 || to.has_regular_rows(extent) {
            Box::new((0..depth).map(move |z| command(z * to.pitch.slice, 0, to.pitch.row, width, height)))
        } else {
            Box::new(extent.rows(to.pitch).map(move |row| command(row, 0, 0, width, 1)))
        }
    }
}

/// A live stream of the current context.
///
/// Its methods are safe where each side holds the extent, which is not empty, until the stream gets past it.
#[derive(Clone, Copy)]
pub struct Transfers {
    pub api: &'static Api,
    pub stream: Handle,
}

impl Transfers {
    pub unsafe fn copy(self, to: Side, from: Side, extent: Extent) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            if extent.is_dense(to.pitch) && extent.is_dense(from.pitch) {
                return self.copy_bytes(to, from, extent.volume());
            }
            // After an error the caller may free the memory, so the steps that were queued must be over by then.
            self.copy_box(to, from, extent).inspect_err(|_| _ = self.finish())
        }
    }

    unsafe fn finish(self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { call!(self.api, cuStreamSynchronize(self.stream)) }
    }

    unsafe fn copy_box(self, to: Side, from: Side, extent: Extent) -> Result<()> {
        let Extent { width, depth, .. } = extent;
        // SAFETY: every part lies inside the box.
        unsafe {
            if let Some(copy) = one_copy(to, from, extent) {
                let result = call!(self.api, cuMemcpy3DAsync_v2(&copy, self.stream));
                if !is_refusal(&result) {
                    return result;
                }
            } else if depth > 1 {
                return (0..depth).try_for_each(|z| {
                    let [to, from] = [to, from].map(|side| side.offset(z * side.pitch.slice));
                    self.copy_box(to, from, Extent { depth: 1, ..extent })
                });
            }
            (extent.rows(to.pitch).zip(extent.rows(from.pitch))).try_for_each(|(to_row, from_row)| {
                self.copy_bytes(to.offset(to_row), from.offset(from_row), width)
            })
        }
    }

    unsafe fn copy_bytes(self, to: Side, from: Side, size: usize) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe {
            let result = call!(self.api, cuMemcpyAsync(to.address, from.address, size, self.stream));
            if is_refusal(&result) && (to.is_pageable || from.is_pageable) {
                return self.copy_through_buffer(to, from, size);
            }
            result
        }
    }

    /// The driver refuses a host range that runs out of registered memory, or from one registration into the next.
    unsafe fn copy_through_buffer(self, to: Side, from: Side, size: usize) -> Result<()> {
        let mut buffer = vec![0_u8; size.min(1 << 20)];
        for offset in (0..size).step_by(buffer.len()) {
            let length = buffer.len().min(size - offset);
            let (buffer, to, from) =
                (HostRange::from(&mut buffer[..length]), to.offset(offset), from.offset(offset));
            // SAFETY: the stream is idle whenever the host touches either side or the buffer.
            unsafe {
                let on_host = |side: Side| {
                    HostRange::new(ptr::with_exposed_provenance_mut(side.address as usize), length)
                };
                let by_driver = |to, from| {
                    call!(self.api, cuMemcpyAsync(to, from, length, self.stream)).and(self.finish())
                };
                self.finish()?;
                if from.is_pageable {
                    buffer.copy_from(on_host(from))
                } else {
                    by_driver(buffer.address(), from.address)?
                }
                if to.is_pageable {
                    on_host(to).copy_from(buffer)
                } else {
                    by_driver(to.address, buffer.address())?
                }
            }
        }
        Ok(())
    }

    pub unsafe fn fill(self, fill: Fill) -> Result<()> {
        let Self { api, stream } = self;
        // SAFETY: each command lies inside the box.
        unsafe {
            // A kernel may be watching the word, and must not see half of it.
            if fill.extent == Extent::row(8) && fill.period() == 8 && fill.to.address.is_multiple_of(8) {
                let value = u128::from_le_bytes(fill.pattern) as u64;
                return call!(api, cuStreamWriteValue64_v2(stream, fill.to.address, value, 0));
            }
            let submit = |Fill2d { address, pitch, value, element, count, rows }| match (element, rows) {
                (1, 1) => call!(api, cuMemsetD8Async(address, value as u8, count, stream)),
                (2, 1) => call!(api, cuMemsetD16Async(address, value as u16, count, stream)),
                (_, 1) => call!(api, cuMemsetD32Async(address, value, count, stream)),
                (1, _) => call!(api, cuMemsetD2D8Async(address, pitch, value as u8, count, rows, stream)),
                (2, _) => call!(api, cuMemsetD2D16Async(address, pitch, value as u16, count, rows, stream)),
                _ => call!(api, cuMemsetD2D32Async(address, pitch, value, count, rows, stream)),
            };
            fill.commands().try_for_each(submit).inspect_err(|_| _ = self.finish())
        }
    }
}
