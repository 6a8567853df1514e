//! Fills.

use super::copy::Order;
use super::strided::{Side, extent_of};
use rosehip_abi::*;
use rosehip_core::transfer::Fill;
use rosehip_core::{Result, memory, valid};

/// A fill whose `extent` has its width in elements.
pub(super) fn describe(
    to: hipPitchedPtr,
    value: u32,
    element_size: usize,
    extent: hipExtent,
) -> Result<Fill> {
    let extent =
        hipExtent { width: extent.width.checked_mul(element_size).ok_or(hipErrorInvalidValue)?, ..extent };
    let pitch = if extent.height == 1 && extent.depth == 1 { to.pitch.max(extent.width) } else { to.pitch };
    let side = Side { memory: hipPitchedPtr { pitch, ..to }, position: hipPos::default() };
    let to = side.region(extent).or(Err(hipErrorInvalidValue))?;
    valid(
        !to.is_pageable()
            || memory::find(to.address()).is_some_and(|it| to.address() + to.span() as u64 <= it.range().end),
    )?;
    Ok(Fill { to, value: u64::from(value).to_le_bytes(), element_size, extent: extent_of(extent) })
}

fn fill(to: hipPitchedPtr, value: u32, element_size: usize, extent: hipExtent, order: Order) -> Result {
    if extent_of(extent).is_empty() {
        return Ok(());
    }
    order.submit(describe(to, value, element_size, extent)?, |it| [&it.to; 2], Fill::submit)
}

fn fill_rows(
    ptr: usize,
    pitch: usize,
    value: u32,
    element_size: usize,
    width: usize,
    height: usize,
    order: Order,
) -> Result {
    valid(height == 0 || (height, pitch) == (1, 0) || width.saturating_mul(element_size) <= pitch)?;
    fill(Side::plane(ptr, pitch).memory, value, element_size, hipExtent { width, height, depth: 1 }, order)
}

/// For each size of element: the fills of a row and of a plane, and their `Async` forms.
macro_rules! fills {
    ($($row:ident $row_async:ident $plane:ident $plane_async:ident $size:literal ($row_value:ty, $plane_value:ty);)*) => {$(
        pub fn $row(to: usize, value: $row_value, count: usize) -> Result {
            fill_rows(to, count.saturating_mul($size), value as u32, $size, count, 1, Order::Sync)
        }

        pub fn $row_async(to: usize, value: $row_value, count: usize, stream: hipStream_t) -> Result {
            fill_rows(to, count.saturating_mul($size), value as u32, $size, count, 1, Order::Async(stream))
        }

        pub fn $plane(to: usize, pitch: usize, value: $plane_value, width: usize, height: usize) -> Result {
            fill_rows(to, pitch, value as u32, $size, width, height, Order::Sync)
        }

        pub fn $plane_async(to: usize, pitch: usize, value: $plane_value, width: usize, height: usize, stream: hipStream_t) -> Result {
            fill_rows(to, pitch, value as u32, $size, width, height, Order::Async(stream))
        }
    )*};
}

fills! {
    hipMemset hipMemsetAsync hipMemset2D hipMemset2DAsync 1 (i32, i32);
    hipMemsetD8 hipMemsetD8Async hipMemsetD2D8 hipMemsetD2D8Async 1 (u8, u8);
    hipMemsetD16 hipMemsetD16Async hipMemsetD2D16 hipMemsetD2D16Async 2 (u16, u16);
    hipMemsetD32 hipMemsetD32Async hipMemsetD2D32 hipMemsetD2D32Async 4 (i32, u32);
}

pub fn hipMemset3D(to: hipPitchedPtr, value: i32, extent: hipExtent) -> Result {
    fill(to, value as u32, 1, extent, Order::Sync)
}

pub fn hipMemset3DAsync(to: hipPitchedPtr, value: i32, extent: hipExtent, stream: hipStream_t) -> Result {
    fill(to, value as u32, 1, extent, Order::Async(stream))
}
