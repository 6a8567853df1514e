//! A built kernel, and the running of its blocks.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use rosehip_hal::support::MAX_THREADS_PER_BLOCK;
use rosehip_hal::{Error, KernelInfo, Result};
use rosehip_host::pages::Anonymous;
use rosehip_ir::{Interface, cpu};

use crate::image::Image;
use crate::processor;

pub struct Kernel {
    /// `None` in a build for no block size, which only describes the kernel.
    pub code: Option<Arc<Code>>,
    private_size: u32,
}

pub struct Code {
    pub image: Image,
    /// How long a block took when that was last measured, or 0.
    pub picoseconds_per_block: AtomicU64,
}

impl Kernel {
    pub fn load(object: &[u8], interface: &Interface) -> Result<Self> {
        let image = (!object.is_empty()).then(|| Image::load(object)).transpose()?;
        let code = image.map(|image| Arc::new(Code { image, picoseconds_per_block: 0.into() }));
        Ok(Self { code, private_size: interface.private_size })
    }
}

impl rosehip_hal::Kernel for Kernel {
    fn info(&self) -> KernelInfo {
        KernelInfo { threads_per_block: MAX_THREADS_PER_BLOCK, private_size: self.private_size }
    }

    fn label(&self, name: &str) {
        self.code.as_ref().inspect(|code| code.image.announce(name));
    }

    /// [`rosehip_hal::Device::compile`] has given it.
    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

/// On both sides of the workspace. A GPU forgives a read a little outside a shared array, and programs have them.
const MARGIN: usize = 256 << 10;
/// A thread keeps no workspace that is larger.
const KEPT_WORKSPACE: usize = 64 << 20;

thread_local! {
    static WORKSPACE: Cell<Option<Anonymous>> = const { Cell::new(None) };
}

/// One launch. `A` holds its argument block.
pub struct Grid<C, A> {
    pub code: C,
    pub arguments: A,
    pub size: [u32; 3],
}

impl<C: AsRef<Code>, A: AsRef<[u8]>> Grid<C, A> {
    pub fn blocks(&self) -> u64 {
        self.size.iter().map(|&side| u64::from(side)).product()
    }

    /// Runs the blocks with these numbers, x first. A block that polls passes `poller` to [`cpu::GIVE_WAY`].
    #[inline(never)] // A coroutine may change threads between calls, so no caller may keep a thread-local's address.
    pub fn run(&self, mut blocks: Range<u64>, poller: *const c_void) -> Result<()> {
        let image = &self.code.as_ref().image;
        let size = image.needs.workspace as usize + 2 * MARGIN;
        let workspace = match WORKSPACE.try_with(Cell::take) {
            Ok(Some(workspace)) if workspace.size() >= size => workspace,
            _ => Anonymous::sparse(size.next_multiple_of(1 << 20)).map_err(|_| Error::OutOfMemory)?,
        };
        let [width, height, _] = self.size.map(u64::from);
        processor::with_default_floats(|| {
            while !blocks.is_empty() {
                let (row, x) = (blocks.start / width, blocks.start % width);
                let count = (width - x).min(blocks.end - blocks.start);
                let first = [x, row % height, row / height].map(|index| index as u32);
                let row = cpu::Row { grid: self.size, first, count: count as u32, poller };
                let memory = (workspace.start() + MARGIN) as *mut u8;
                // SAFETY: these are what the entry point takes, and the program answers for what its kernel touches.
                unsafe { image.entry()(self.arguments.as_ref().as_ptr(), &row, memory) };
                blocks.start += count;
            }
        });
        if workspace.size() <= KEPT_WORKSPACE {
            // Once the thread's destructors have run there is nowhere to keep it.
            let _ = WORKSPACE.try_with(|kept| kept.set(Some(workspace)));
        }
        Ok(())
    }
}
