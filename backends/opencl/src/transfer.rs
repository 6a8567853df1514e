//! Copies and fills.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;
use rosehip_hal::support::repeat_pattern;
use rosehip_hal::{Error, Extent, HostRange, Memory as _, Pitch, Place, Result, Strided};
use rosehip_host::bulk::{self, HostBox};

use crate::context::Context;
use crate::memory::{Memory, create_buffer};
use crate::queue::RawQueue;
use crate::{Strategy, boxes};

/// One side of a transfer, checked against its bounds.
#[derive(Clone, Copy)]
pub struct Side {
    pub address: u64,
    pub pitch: Pitch,
    /// The buffer and offset that commands must name instead of the address.
    buffer: Option<(cl_mem, usize)>,
    /// The bytes from the address to the end of its memory.
    room: usize,
    /// Kernels can reach the address.
    reachable: bool,
    /// The driver's own fill command takes it.
    fillable: bool,
}

impl Side {
    fn offset(self, bytes: usize) -> Self {
        let buffer = self.buffer.map(|(buffer, offset)| (buffer, offset + bytes));
        Self { address: self.address + bytes as u64, buffer, room: self.room - bytes, ..self }
    }

    /// The commands for rectangles take its pitches.
    fn is_regular(self, Extent { width, height, depth }: Extent) -> bool {
        let Pitch { row, slice } = self.pitch;
        width.max(1) <= row && (depth == 1 || slice.is_multiple_of(row) && slice / row >= height)
    }

    fn pointer(self) -> *mut c_void {
        self.address as *mut c_void
    }

    /// # Safety
    /// The side was checked for `extent`, and the host can touch its bytes now.
    unsafe fn on_host(self, extent: Extent) -> HostBox<'static> {
        let span = extent.span(self.pitch).unwrap_or_default();
        // SAFETY: passed on to the caller.
        HostBox { range: unsafe { HostRange::new(self.pointer().cast(), span) }, pitch: self.pitch }
    }
}

#[derive(Clone, Copy)]
pub struct Transfers<'a> {
    pub context: &'a Context,
    pub queue: &'a RawQueue,
}

impl Transfers<'_> {
    fn side(self, strided: Strided<'_>, extent: Extent) -> Result<Side> {
        strided.check(extent)?;
        let pitch = strided.pitch;
        Ok(match strided.place {
            Place::Host(range) => Side {
                address: range.address(),
                pitch,
                buffer: None,
                room: range.len(),
                reachable: false,
                fillable: false,
            },
            Place::Memory(memory, offset) => {
                let memory = Memory::of(memory, self.context)?;
                let buffer = memory.buffer().map(|buffer| (buffer, 0));
                Side {
                    address: memory.address(),
                    pitch,
                    buffer,
                    room: memory.size(),
                    reachable: true,
                    fillable: memory.is_the_drivers(),
                }
                .offset(offset)
            }
        })
    }

    pub fn copy_strided(self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        let (to, from) = (self.side(to, extent)?, self.side(from, extent)?);
        // Between a buffer and pinned memory, that starts sooner than a kernel.
        let is_one_rectangle =
            to.buffer.is_some() != from.buffer.is_some() && to.is_regular(extent) && from.is_regular(extent);
        let is_dense = extent.is_dense(to.pitch) && extent.is_dense(from.pitch);
        if extent.is_empty() {
            Ok(())
        } else if self.context.device.host_commands && (!is_dense || bulk::threads(extent.volume()) > 1) {
            // SAFETY: the command is running, so its memory is alive.
            self.run_on_host(move || unsafe { to.on_host(extent).copy_from(from.on_host(extent), extent) })
        } else if is_dense {
            self.copy_bytes(to, from, extent.volume())
        } else if to.reachable && from.reachable && !is_one_rectangle {
            boxes::copy(self, to, from, extent)
        } else {
            let queued =
                if to.buffer.or(from.buffer).is_some() && extent.width <= to.pitch.row.min(from.pitch.row) {
                    self.copy_rectangles(to, from, extent)
                } else {
                    extent.rows(to.pitch).zip(extent.rows(from.pitch)).try_for_each(|(to_row, from_row)| {
                        self.copy_bytes(to.offset(to_row), from.offset(from_row), extent.width)
                    })
                };
            // After an error the caller may free the memory, so the steps that were queued must be over by then.
            queued.inspect_err(|_| _ = self.queue.finish())
        }
    }

    fn copy_bytes(self, to: Side, from: Side, size: usize) -> Result<()> {
        let (api, queue) = (self.context.api, self.queue.raw());
        let (list, event) = (ptr::null(), ptr::null_mut());
        // SAFETY: both sides were checked for `size` bytes, and stay alive until the command completes.
        unsafe {
            let write = |buffer, offset| {
                call!(
                    api,
                    clEnqueueWriteBuffer(
                        queue,
                        buffer,
                        CL_FALSE,
                        offset,
                        size,
                        from.pointer(),
                        0,
                        list,
                        event
                    )
                )
            };
            let read = |buffer, offset| {
                call!(
                    api,
                    clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, size, to.pointer(), 0, list, event)
                )
            };
            match (self.context.device.strategy, to.buffer, from.buffer) {
                (_, Some((to, to_offset)), Some((from, from_offset))) => {
                    call!(
                        api,
                        clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, 0, list, event)
                    )
                }
                (_, Some((buffer, offset)), None) => write(buffer, offset),
                (_, None, Some((buffer, offset))) => read(buffer, offset),
                (Strategy::Buffers, None, None) if to.reachable && from.reachable => {
                    boxes::copy(self, to, from, Extent { width: size, height: 1, depth: 1 })
                }
                // No command copies from host to host. The driver keeps the buffer until both commands are done.
                (Strategy::Buffers, None, None) => {
                    let between = create_buffer(self.context, size, ptr::null_mut())?;
                    write(between.raw, 0)?;
                    read(between.raw, 0).inspect_err(|_| _ = self.queue.finish())
                }
                (Strategy::Usm, ..) => {
                    call!(api, extension clEnqueueMemcpyINTEL(queue, CL_FALSE, to.pointer(), from.pointer(), size, 0, list, event))
                }
                _ => call!(
                    api,
                    clEnqueueSVMMemcpy(queue, CL_FALSE, to.pointer(), from.pointer(), size, 0, list, event)
                ),
            }
        }
    }

    /// Copies between a buffer and the host, in as few commands as drivers take.
    fn copy_rectangles(self, to: Side, from: Side, extent: Extent) -> Result<()> {
        let Extent { width, height, depth } = extent;
        let part = |y: usize, z: usize, extent| {
            let [to, from] = [to, from].map(|side| side.offset(y * side.pitch.row + z * side.pitch.slice));
            self.copy_rectangles(to, from, extent)
        };
        // Drivers check the bounds of whole rows and slices, which the last ones need not be.
        let Side { pitch, room, .. } = if to.buffer.is_some() { to } else { from };
        if extent == Extent::row(width) {
            self.copy_bytes(to, from, width)
        } else if !(to.is_regular(extent) && from.is_regular(extent)) {
            (0..depth).try_for_each(|z| part(0, z, Extent { depth: 1, ..extent }))
        } else if depth > 1 && room / pitch.slice < depth {
            part(0, 0, Extent { depth: depth - 1, ..extent })?;
            part(0, depth - 1, Extent { depth: 1, ..extent })
        } else if room / pitch.row < height {
            part(0, 0, Extent { height: height - 1, ..extent })?;
            part(height - 1, 0, Extent::row(width))
        } else {
            self.copy_rectangle(to, from, extent)
        }
    }

    fn copy_rectangle(self, to: Side, from: Side, Extent { width, height, depth }: Extent) -> Result<()> {
        let (api, queue) = (self.context.api, self.queue.raw());
        let (device, host) = if to.buffer.is_some() { (to, from) } else { (from, to) };
        let (buffer, offset) = device.buffer.ok_or(Error::Invalid("a rectangle without a buffer"))?;
        let pitches = |side: Side| (side.pitch.row, if depth > 1 { side.pitch.slice } else { 0 });
        let ((row, slice), (host_row, host_slice), pointer) =
            (pitches(device), pitches(host), host.pointer());
        let (origin, region) = ([offset, 0, 0], [width, height, depth]);
        let (origin, zero, region) = (origin.as_ptr(), [0; 3].as_ptr(), region.as_ptr());
        let (list, event) = (ptr::null(), ptr::null_mut());
        // SAFETY: both sides were checked for the extent, and stay alive until the command completes.
        unsafe {
            match to.buffer {
                Some(_) => call!(
                    api,
                    clEnqueueWriteBufferRect(
                        queue, buffer, CL_FALSE, origin, zero, region, row, slice, host_row, host_slice,
                        pointer, 0, list, event
                    )
                ),
                None => call!(
                    api,
                    clEnqueueReadBufferRect(
                        queue, buffer, CL_FALSE, origin, zero, region, row, slice, host_row, host_slice,
                        pointer, 0, list, event
                    )
                ),
            }
        }
    }

    pub fn fill(self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        let repeated = repeat_pattern(pattern, extent.width)?;
        let to = self.side(to, extent)?;
        if extent.is_empty() {
            return Ok(());
        }
        let size = extent.volume();
        let extent =
            if extent.is_dense(to.pitch) { Extent { width: size, height: 1, depth: 1 } } else { extent };
        if self.context.device.host_commands {
            // SAFETY: the command is running, so its memory is alive.
            self.run_on_host(move || unsafe { to.on_host(extent) }.fill(&repeated, extent))
        } else if to.fillable && extent.width == size && to.address.is_multiple_of(pattern.len() as u64) {
            // NVIDIA's driver takes a thread for each repetition.
            let longest = 1 << (to.address as usize | size | repeated.len()).trailing_zeros();
            self.fill_bytes(to, &repeated[..longest], size)
        } else if to.reachable {
            boxes::fill(self, to, repeated, extent)
        } else {
            Err(Error::Unsupported("filling host memory that it cannot reach"))
        }
    }

    fn fill_bytes(self, to: Side, pattern: &[u8], size: usize) -> Result<()> {
        let (api, queue) = (self.context.api, self.queue.raw());
        let (length, pattern, list, event) =
            (pattern.len(), pattern.as_ptr().cast(), ptr::null(), ptr::null_mut());
        // SAFETY: the side was checked for `size` bytes, and the driver copies the pattern.
        unsafe {
            match (self.context.device.strategy, to.buffer) {
                (_, Some((buffer, offset))) => {
                    call!(
                        api,
                        clEnqueueFillBuffer(queue, buffer, pattern, length, offset, size, 0, list, event)
                    )
                }
                (Strategy::Usm, _) => {
                    call!(api, extension clEnqueueMemFillINTEL(queue, to.pointer(), pattern, length, size, 0, list, event))
                }
                _ => call!(
                    api,
                    clEnqueueSVMMemFill(queue, to.pointer(), pattern, length, size, 0, list, event)
                ),
            }
        }
    }

    /// Has one of the driver's threads run `work` in its turn.
    pub fn run_on_host<F: FnOnce() + Copy + 'static>(self, mut work: F) -> Result<()> {
        unsafe extern "C" fn run<F: FnOnce()>(work: *mut c_void) {
            // SAFETY: the driver passes its copy of the closure's bytes.
            (unsafe { work.cast::<F>().read_unaligned() })();
        }
        let (api, queue, work) = (self.context.api, self.queue.raw(), (&raw mut work).cast());
        let (buffers, places, list, event) = (ptr::null(), ptr::null_mut(), ptr::null(), ptr::null_mut());
        // SAFETY: the closure is plain data, which the driver copies before returning.
        unsafe {
            call!(
                api,
                clEnqueueNativeKernel(
                    queue,
                    Some(run::<F>),
                    work,
                    size_of::<F>(),
                    0,
                    buffers,
                    places,
                    0,
                    list,
                    event
                )
            )
        }
    }
}
