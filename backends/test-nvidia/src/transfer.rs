//! Copies and fills.

use std::sync::Arc;

use rosehip_nvidia::sys::{Copy3d, CopySide, Fill2d, Handle, MEMORY_TYPE_UNIFIED};

use crate::memory::{self, Kind, on_host};
use crate::stream::{self, Work};
use crate::{Status, valid};

/// Returns the command, and whether it touches pageable memory.
pub fn copy(Copy3d { from, to, width, height, depth }: Copy3d) -> Status<(Work, bool)> {
    let row = |side: CopySide, y: usize, z: usize| {
        side.address + ((z * side.rows_per_slice + y) * side.pitch) as u64
    };
    let mut is_pageable = false;
    for side in [from, to] {
        assert!(side.memory_type == MEMORY_TYPE_UNIFIED && side.origin == [0; 4]);
        valid(side.pitch >= width && side.rows_per_slice >= height && width * height * depth > 0)?;
        let span = (row(side, height - 1, depth - 1) - side.address) as usize + width;
        is_pageable |= memory::holding(side.address, span)?.is_none();
    }
    let work = move || {
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            // SAFETY: the rows were checked, and freeing waits for the streams.
            unsafe { on_host(row(from, y, z)).copy_to(on_host(row(to, y, z)), width) };
        }
        Ok(())
    };
    Ok((Arc::new(work), is_pageable))
}

/// As with the real driver, a copy of pageable memory is over when the call returns.
fn submit_copy(description: Copy3d, stream: Handle) -> Status {
    let (work, is_pageable) = copy(description)?;
    stream::submit(stream, work).and_then(|()| if is_pageable { stream::finish(stream) } else { Ok(()) })
}

pub fn fill(
    address: u64,
    pitch: usize,
    value: u64,
    element: usize,
    count: usize,
    rows: usize,
) -> Status<Work> {
    valid((address as usize | pitch).is_multiple_of(element) && count * rows > 0)?;
    valid(rows == 1 || pitch >= count * element)?;
    memory::holding(address, (rows - 1) * pitch + count * element)?.expect("a fill of pageable memory");
    let row = value.to_le_bytes()[..element].repeat(count);
    Ok(Arc::new(move || {
        // SAFETY: the rows were checked, and freeing waits for the streams.
        (0..rows)
            .for_each(|y| unsafe { row.as_ptr().copy_to(on_host(address + (y * pitch) as u64), row.len()) });
        Ok(())
    }))
}

pub fn described_fill(it: Fill2d) -> Status<Work> {
    fill(it.address, it.pitch, it.value.into(), it.element as usize, it.count, it.rows)
}

macro_rules! fills {
    ($($row:ident $rows:ident $ty:ty;)*) => {$(exports! {
        fn $row(address: u64, value: $ty, count: usize, stream: Handle) {
            stream::submit(stream, fill(address, 0, value.into(), size_of::<$ty>(), count, 1)?)
        }

        fn $rows(address: u64, pitch: usize, value: $ty, count: usize, rows: usize, stream: Handle) {
            stream::submit(stream, fill(address, pitch, value.into(), size_of::<$ty>(), count, rows)?)
        }
    })*};
}

fills! {
    cuMemsetD8Async cuMemsetD2D8Async u8;
    cuMemsetD16Async cuMemsetD2D16Async u16;
    cuMemsetD32Async cuMemsetD2D32Async u32;
}

exports! {
    fn cuMemcpyAsync(to: u64, from: u64, width: usize, stream: Handle) {
        let side = |address| CopySide { memory_type: MEMORY_TYPE_UNIFIED, address, pitch: width, rows_per_slice: 1, ..CopySide::default() };
        submit_copy(Copy3d { from: side(from), to: side(to), width, height: 1, depth: 1 }, stream)
    }

    fn cuMemcpy3DAsync_v2(description: &Copy3d, stream: Handle) { submit_copy(*description, stream) }

    fn cuStreamWriteValue64_v2(stream: Handle, address: u64, value: u64, _flags: u32) {
        stream::submit(stream, fill(address, 0, value, 8, 1, 1)?)
    }

    fn cuMemPrefetchAsync(address: u64, size: usize, _device: i32, stream: Handle) {
        assert_eq!(memory::holding(address, size)?.map(|region| region.kind), Some(Kind::Managed));
        stream::submit(stream, Arc::new(|| Ok(())))
    }
}
