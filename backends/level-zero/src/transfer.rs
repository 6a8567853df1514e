//! Copies and fills.

use std::ffi::c_void;

use rosehip_hal::support::repeat_pattern;
use rosehip_hal::{Error, Extent, Pitch, Place, Result, Strided};
use rosehip_level_zero_sys::*;

use crate::context::Context;
use crate::list::{List, append};
use crate::memory::Memory;

/// One side of a transfer, checked against its bounds.
#[derive(Clone, Copy)]
pub struct Side {
    address: usize,
    pitch: Pitch,
}

impl Side {
    pub fn new(context: &Context, strided: Strided<'_>, extent: Extent) -> Result<Self> {
        strided.check(extent)?;
        let address = match strided.place {
            Place::Host(range) => range.address() as usize,
            Place::Memory(memory, offset) => {
                Memory::check_owner(memory, context).map(|()| memory.address() as usize + offset)?
            }
        };
        Ok(Self { address, pitch: strided.pitch })
    }

    fn offset(self, bytes: usize) -> Self {
        Self { address: self.address + bytes, ..self }
    }

    fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }

    /// The pitches as a copy of a region takes them, if it can.
    fn region_pitches(self, extent: Extent) -> Option<(u32, u32)> {
        let slice = if extent.depth > 1 { self.pitch.slice } else { 0 };
        let is_apart =
            self.pitch.row >= extent.width && (extent.depth == 1 || slice / extent.height >= self.pitch.row);
        // All of a region's numbers have 32 bits, so no offset within it is left to need more.
        u32::try_from(extent.span(self.pitch)?).ok().filter(|_| is_apart)?;
        self.pitch.row.try_into().ok().zip(slice.try_into().ok())
    }
}

/// The side of a fill, and its pattern repeated to the longest length.
pub fn check_fill(
    context: &Context,
    to: Strided<'_>,
    pattern: &[u8],
    extent: Extent,
) -> Result<(Side, [u8; 16])> {
    let pattern = repeat_pattern(pattern, extent.width)?;
    match to.place {
        Place::Host(_) if !extent.is_empty() => {
            Err(Error::Unsupported("filling host memory that it cannot reach"))
        }
        _ => Ok((Side::new(context, to, extent)?, pattern)),
    }
}

pub struct Transfers<'a> {
    pub context: &'a Context,
    pub list: &'a mut List,
}

impl Transfers<'_> {
    pub fn copy(mut self, to: Side, from: Side, extent: Extent) -> Result<()> {
        if extent.is_empty() { Ok(()) } else { self.copy_box(to, from, extent) }
    }

    fn copy_box(&mut self, to: Side, from: Side, extent: Extent) -> Result<()> {
        let Extent { width, height, depth } = extent;
        if extent.is_dense(to.pitch) && extent.is_dense(from.pitch) {
            let size = width * height * depth;
            // SAFETY: both sides were checked for the extent, and stay alive until the command completes.
            return unsafe {
                append!(self.list, zeCommandListAppendMemoryCopy(to.pointer(), from.pointer(), size))
            };
        }
        if let Some(((to_row, to_slice), (from_row, from_slice))) =
            to.region_pitches(extent).zip(from.region_pitches(extent))
        {
            let [width, height, depth] =
                [width, height, if depth > 1 { depth } else { 0 }].map(|size| size as u32);
            let region = ze_copy_region_t { width, height, depth, ..Default::default() };
            let (to, from) = (to.pointer(), from.pointer());
            // SAFETY: as above.
            return unsafe {
                append!(
                    self.list,
                    zeCommandListAppendMemoryCopyRegion(
                        to, &region, to_row, to_slice, from, &region, from_row, from_slice
                    )
                )
            };
        }
        // Halves come down to regions that fit, or at last to single rows.
        let part = |start: usize, count: usize| match depth {
            1 => (start * to.pitch.row, start * from.pitch.row, Extent { height: count, ..extent }),
            _ => (start * to.pitch.slice, start * from.pitch.slice, Extent { depth: count, ..extent }),
        };
        let count = if depth == 1 { height } else { depth };
        [part(0, count / 2), part(count / 2, count - count / 2)].into_iter().try_for_each(
            |(to_offset, from_offset, half)| {
                self.copy_box(to.offset(to_offset), from.offset(from_offset), half)
            },
        )
    }

    /// What the driver's fill cannot do starts with a seed, which copies then double.
    pub fn fill(mut self, to: Side, pattern: &[u8], extent: Extent) -> Result<()> {
        if extent.is_empty() {
            return Ok(());
        }
        self.list.release_patterns(self.context);
        let Extent { width, height, depth } = match extent.is_dense(to.pitch) {
            true => Extent::row(extent.width * extent.height * extent.depth),
            false => extent,
        };
        self.fill_row(to, pattern, width)?;
        self.double(to, to.pitch.row, 1, height, |height| Extent { width, height, depth: 1 })?;
        self.double(to, to.pitch.slice, 1, depth, |depth| Extent { width, height, depth })
    }

    fn fill_row(&mut self, to: Side, mut pattern: &[u8], size: usize) -> Result<()> {
        while let (first, second @ [_, ..]) = pattern.split_at(pattern.len() / 2)
            && first == second
        {
            pattern = first;
        }
        let length = pattern.len();
        if length <= self.context.device.properties.longest_pattern && to.address.is_multiple_of(length) {
            let pattern = pattern.as_ptr().cast();
            // SAFETY: the side was checked for `size` bytes, and the driver copies the pattern.
            return unsafe {
                append!(self.list, zeCommandListAppendMemoryFill(to.pointer(), pattern, length, size))
            };
        }
        let (first, second) = pattern.split_at(length / 2);
        self.fill_row(to, first, length / 2)?;
        self.fill_row(to.offset(length / 2), second, length / 2)?;
        self.double(to, 1, length, size, Extent::row)
    }

    /// Repeats the first `done` units, which are `step` bytes apart, until there are `total`.
    fn double(
        &mut self,
        start: Side,
        step: usize,
        mut done: usize,
        total: usize,
        extent: impl Fn(usize) -> Extent,
    ) -> Result<()> {
        while done < total {
            let count = done.min(total - done);
            self.copy_box(start.offset(done * step), start, extent(count))?;
            done += count;
        }
        Ok(())
    }
}
