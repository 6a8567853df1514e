//! The operands of queue commands.

use crate::{Error, HostRange, Kernel, Memory, Result};

/// One kernel launch.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: &'a dyn Kernel,
    /// The argument block, of the interface's `argument_bytes`. It is copied before the launch returns.
    pub arguments: &'a [u8],
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    pub dynamic_shared: u32,
}

/// What one [`Node`] does. Each kind is as the method of [`crate::Queue`] for it.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// Nothing, but the nodes after it still follow those before it.
    Empty,
    Launch(Launch<'a>),
    /// Both sides are [`Place::Memory`].
    Copy {
        to: Strided<'a>,
        from: Strided<'a>,
        extent: Extent,
    },
    /// Its target is [`Place::Memory`].
    Fill {
        to: Strided<'a>,
        pattern: &'a [u8],
        extent: Extent,
    },
}

/// One node of a graph. Two nodes that no path leads between may run at the same time.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub command: Command<'a>,
    /// The indexes of the nodes that it follows, each once. They are lower than its own.
    pub after: &'a [u32],
}

/// Where a copy or fill starts.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// An offset into memory of the queue's device.
    Memory(&'a dyn Memory, usize),
    /// Any other host memory. The command touches it when it runs, not when it is submitted.
    Host(HostRange<'a>),
}

impl Place<'_> {
    /// Fails unless `size` bytes follow this place.
    pub fn check(&self, size: usize) -> Result<()> {
        let room = match *self {
            Self::Memory(memory, offset) => memory.size().checked_sub(offset),
            Self::Host(range) => Some(range.len()),
        };
        if room.is_some_and(|room| size <= room) {
            Ok(())
        } else {
            Err(Error::Invalid("a range outside its memory"))
        }
    }
}

/// The distances in bytes between the rows, and between the slices, of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitch {
    pub row: usize,
    pub slice: usize,
}

/// The first byte and the layout of a box.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub place: Place<'a>,
    pub pitch: Pitch,
}

impl<'a> Strided<'a> {
    /// A box of one row of `width` bytes.
    pub fn row(place: Place<'a>, width: usize) -> Self {
        Self { place, pitch: Pitch { row: width, slice: width } }
    }

    /// Fails unless a box of `extent` lies inside the memory. Returns the bytes from its first to its last.
    pub fn check(&self, extent: Extent) -> Result<usize> {
        let span = extent.span(self.pitch).ok_or(Error::Invalid("a box larger than the address space"))?;
        self.place.check(span).map(|()| span)
    }
}

/// The size of a box: `width` bytes by `height` rows by `depth` slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

impl Extent {
    /// One row of `width` bytes.
    pub fn row(width: usize) -> Self {
        Self { width, height: 1, depth: 1 }
    }

    /// Laid out so, the box has no gaps.
    pub fn is_dense(self, pitch: Pitch) -> bool {
        (self.height == 1 || pitch.row == self.width)
            && (self.depth == 1 || pitch.slice == self.width * self.height)
    }

    pub fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    /// The bytes from the first of the box to its last, unless that overflows.
    pub fn span(self, pitch: Pitch) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let slices = pitch.slice.checked_mul(self.depth - 1)?;
        slices.checked_add(pitch.row.checked_mul(self.height - 1)?)?.checked_add(self.width)
    }

    /// The offset of each row in order.
    pub fn rows(self, pitch: Pitch) -> impl Iterator<Item = usize> {
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| z * pitch.slice + y * pitch.row))
    }

    /// The bytes of the box, without its gaps.
    pub fn volume(self) -> usize {
        self.width * self.height * self.depth
    }

    /// The `size` bytes from `offset`, both counted without the gaps.
    #[inline]
    pub fn runs(self, offset: usize, mut size: usize) -> impl Iterator<Item = Run> {
        let (row, mut x) = (offset / self.width.max(1), offset % self.width.max(1));
        let (mut z, mut y) = (row / self.height.max(1), row % self.height.max(1));
        std::iter::from_fn(move || {
            let run = Run { x, y, z, length: size.min(self.width - x) };
            size -= run.length;
            (x, y, z) = if y + 1 < self.height { (0, y + 1, z) } else { (0, 0, z + 1) };
            (run.length > 0).then_some(run)
        })
    }
}

/// Bytes of a box that lie together in one row.
#[derive(Clone, Copy)]
pub struct Run {
    x: usize,
    y: usize,
    z: usize,
    pub length: usize,
}

impl Run {
    pub fn offset(self, pitch: Pitch) -> usize {
        self.z * pitch.slice + self.y * pitch.row + self.x
    }
}
