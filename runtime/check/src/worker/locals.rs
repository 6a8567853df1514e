//! The shared and private memory of the block that a worker runs.

use rosehip_ir::check::{self, Local};

use crate::launch::Launch;
use crate::report::{self, Message};
use crate::storage::{Kind, Window, Zeroed};

/// The taint of a byte that nothing has written.
pub const UNWRITTEN: u8 = u8::MAX;

pub struct Locals {
    /// One for each of the kernel's locals.
    pub windows: Vec<Window>,
    /// The data, and then as many taints.
    bytes: Zeroed,
    size: u64,
    /// For the shared memory, which comes first: the cells of writes, of reads, and of the latest reads.
    cells: Zeroed,
    shared_size: u64,
}

impl Locals {
    pub fn new(launch: &Launch) -> Self {
        let (locals, threads) = (&launch.grid.kernel.checks.locals, launch.grid.threads() as u64);
        let window = |(number, local): (usize, &Local)| {
            let (kind, size) = match *local {
                Local::Shared { size, .. } => (Kind::Shared, size),
                Local::DynamicShared => (Kind::Shared, launch.dynamic_shared.into()),
                Local::Private { size } => (Kind::Private, size),
                Local::Parameter { size, .. } => (Kind::Plain, size.into()),
            };
            let stride = if kind == Kind::Private { size.next_multiple_of(16) } else { 0 };
            Window { start: check::local_address(number), size, kind, stride, ..Window::default() }
        };
        let mut windows: Vec<_> = locals.iter().enumerate().map(window).collect();
        let room = |window: &Window| window.size.next_multiple_of(16).max(window.stride * threads);
        let total = |kind| windows.iter().filter(|window| window.kind == kind).map(room).sum::<u64>();
        let (shared_size, size) = (total(Kind::Shared), total(Kind::Shared) + total(Kind::Private));
        let Some((bytes, cells)) = Zeroed::new(2 * size).zip(Zeroed::new(4 * shared_size)) else {
            report::send(&Message::CannotCheck("there is no memory left for a block's own".into()));
            std::process::abort()
        };

        let mut ends = [0, shared_size];
        for (window, local) in windows.iter_mut().zip(locals) {
            if let Local::Parameter { offset, .. } = *local {
                let first = launch.arguments.as_ptr().expose_provenance() as u64 + u64::from(offset);
                window.data = first.wrapping_sub(window.start);
                continue;
            }
            let end = &mut ends[usize::from(window.kind == Kind::Private)];
            let offset = std::mem::replace(end, *end + room(window));
            window.data = (bytes.address() + offset).wrapping_sub(window.start);
            window.taints = window.data.wrapping_add(size);
            window.writes = Window::write_bias(cells.address() + 2 * offset, window.start);
            window.reads = Window::read_bias(cells.address() + 2 * shared_size + offset, window.start);
            window.latest_reads = window.reads.wrapping_add(shared_size);
        }
        Self { windows, bytes, size, cells, shared_size }
    }

    pub fn start_block(&mut self) {
        // SAFETY: the taints are the second half.
        unsafe { ((self.bytes.address() + self.size) as *mut u8).write_bytes(UNWRITTEN, self.size as usize) };
    }

    pub fn forget_ticks(&mut self) {
        // SAFETY: that is the size of the cells.
        unsafe { (self.cells.address() as *mut u8).write_bytes(0, 4 * self.shared_size as usize) };
    }
}
