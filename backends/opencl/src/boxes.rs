//! The back end's own kernels: strided copies and fills, the time, and the address of a buffer.

use std::ptr;
use std::sync::{Mutex, OnceLock};

use opencl_sys::*;
use rosehip_hal::support::Shape;
use rosehip_hal::{Extent, Result, Source};
use rosehip_ir::{Code, Interface, Slot};

use crate::api::Handle;
use crate::context::Context;
use crate::event::Event;
use crate::kernel::RawKernel;
use crate::lock;
use crate::memory::create_buffer;
use crate::transfer::{Side, Transfers};

const ONE_THREAD: Shape = Shape { grid: [1; 3], block: [1; 3], dynamic_shared: 0 };

/// Each is built when it is first needed.
#[derive(Default)]
pub struct Helpers {
    copy: OnceLock<RawKernel>,
    fill: OnceLock<RawKernel>,
    time: OnceLock<RawKernel>,
    /// With the buffer that takes its answer.
    address: Mutex<Option<(RawKernel, Handle)>>,
}

/// Builds the kernel `name`, whose arguments are `words` of eight bytes, of which the first are `addresses`.
fn build(context: &Context, name: &str, addresses: u32, words: u32) -> Result<RawKernel> {
    let pointers = context.device.info.target.pointer_arguments;
    let address = if pointers { "global uchar*" } else { "ulong" };
    let code =
        Code::OpenClC(format!("#define {name}\n#define ADDRESS {address}\n{}", include_str!("boxes.cl")));
    let slot = |index| match 8 * index {
        offset if pointers && index < addresses => Slot::Pointer { offset },
        offset => Slot::Value { offset, size: 8 },
    };
    let interface = Interface {
        argument_bytes: 8 * words,
        slots: (0..words).map(slot).collect(),
        ..Interface::default()
    };
    RawKernel::new(context, Source::Code(&code), &interface)
}

fn built_once(kernel: &OnceLock<RawKernel>, build: impl FnOnce() -> Result<RawKernel>) -> Result<&RawKernel> {
    match kernel.get() {
        Some(kernel) => Ok(kernel),
        None => build().map(|built| kernel.get_or_init(|| built)),
    }
}

/// Has an NVIDIA GPU write its clock, in nanoseconds, to `address`.
pub fn write_time(Transfers { context, queue }: Transfers<'_>, address: u64) -> Result<Event> {
    let kernel = built_once(&context.helpers.time, || build(context, "TIME", 1, 1))?;
    queue.with_event(|event| {
        kernel.enqueue(context, queue, &address.to_le_bytes(), ONE_THREAD, None, Some(event))
    })
}

pub fn copy(transfers: Transfers<'_>, to: Side, from: Side, extent: Extent) -> Result<()> {
    let pitches = [to.pitch.row, to.pitch.slice, from.pitch.row, from.pitch.slice].map(|pitch| pitch as u64);
    run(transfers, &transfers.context.helpers.copy, "COPY", &[to, from], &pitches, extent)
}

pub fn fill(transfers: Transfers<'_>, to: Side, pattern: [u8; 16], extent: Extent) -> Result<()> {
    let pattern = u128::from_le_bytes(pattern);
    let words = [to.pitch.row as u64, to.pitch.slice as u64, pattern as u64, (pattern >> 64) as u64];
    run(transfers, &transfers.context.helpers.fill, "FILL", &[to], &words, extent)
}

/// Launches a kernel that takes the address of each side, `words`, the extent and the size of a unit.
fn run(
    Transfers { context, queue }: Transfers<'_>,
    kernel: &OnceLock<RawKernel>,
    name: &str,
    sides: &[Side],
    words: &[u64],
    Extent { width, height, depth }: Extent,
) -> Result<()> {
    const BLOCK: [u32; 3] = [32, 2, 1];
    const LARGEST_GRID: [u32; 2] = [1 << 14, 1 << 12];
    let steps = |side: &Side| {
        side.address as usize
            | if height > 1 { side.pitch.row } else { 0 }
            | if depth > 1 { side.pitch.slice } else { 0 }
    };
    let offsets = sides.iter().fold(width, |offsets, side| offsets | steps(side));
    let unit = [16, 4].into_iter().find(|&unit| offsets.is_multiple_of(unit)).unwrap_or(1);
    let mut arguments: Vec<u64> = sides.iter().map(|side| side.address).collect();
    arguments.extend(words.iter().copied().chain([width, height, depth, unit].map(|size| size as u64)));

    let kernel = built_once(kernel, || build(context, name, sides.len() as u32, arguments.len() as u32))?;
    let blocks = |axis: usize, items: usize| {
        items.div_ceil(BLOCK[axis] as usize).min(LARGEST_GRID[axis] as usize) as u32
    };
    let shape = Shape {
        grid: [blocks(0, width / unit), blocks(1, height * depth), 1],
        block: BLOCK,
        dynamic_shared: 0,
    };
    let arguments: Vec<u8> = arguments.into_iter().flat_map(u64::to_le_bytes).collect();
    kernel.enqueue(context, queue, &arguments, shape, None, None)
}

/// Where kernels find `buffer`. Asking also makes the driver allocate it, which it would otherwise put off.
pub fn address_of(context: &Context, buffer: &Handle) -> Result<u64> {
    let (api, queue) = (context.api, context.service_queue()?);
    let mut helper = lock(&context.helpers.address);
    let (kernel, answer) = match &*helper {
        Some(helper) => helper,
        None => {
            helper.insert((build(context, "ADDRESS_OF", 0, 0)?, create_buffer(context, 8, ptr::null_mut())?))
        }
    };
    for (index, buffer) in [(0, buffer), (1, answer)] {
        // SAFETY: both arguments are buffers, and the lock keeps other threads off the kernel.
        unsafe {
            call!(
                api,
                clSetKernelArg(kernel.kernel.raw, index, size_of::<cl_mem>(), (&raw const buffer.raw).cast())
            )
        }?;
    }
    kernel.enqueue(context, &queue, &[], ONE_THREAD, None, None)?;
    // After a failure the caller frees the buffer.
    queue.read_word(answer, 0).inspect_err(|_| _ = queue.finish())
}
