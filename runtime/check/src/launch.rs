//! One launch, and what the threads that run its blocks share.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use rosehip_ir::check::{Action, Base, Checks, Event};
use rustc_hash::FxHashSet;

use crate::allocations::{self, Allocation};
use crate::history::{Running, Work};
use crate::report::{Actor, Key, Step, key_of};
use crate::worker::{Releases, Worker};

/// The ticks that a launch with sync points takes in all, unless its blocks would get fewer or more than these.
const TICKS_PER_LAUNCH: u64 = 1 << 24;
const TICKS_PER_BLOCK: (u64, u64) = (64, 1 << 16);

/// What is known of one build of a kernel.
pub struct Kernel {
    pub checks: Checks,
    pub symbol: String,
    /// What the addresses that it writes to are computed from, each once.
    written: Vec<Base>,
    /// The same for all its builds, in any process.
    pub identity: Key,
}

#[derive(Clone)]
pub struct Grid {
    pub kernel: Arc<Kernel>,
    pub size: [u32; 3],
    pub block: [u32; 3],
    pub ticks_per_block: u64,
}

pub struct Launch {
    pub grid: Grid,
    /// No other launch of the process has it.
    pub id: u64,
    pub arguments: Box<[u8]>,
    pub dynamic_shared: u32,
    pub running: OnceLock<Running>,
    /// A kernel with fences has them, from its start.
    pub releases: OnceLock<Releases>,
    /// One for each thread that has run any of its blocks.
    pub workers: Mutex<Vec<(usize, Box<Worker>)>>,
}

/// The index with this number, x first.
fn index([x, y, _]: [u32; 3], number: u64) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [number % x, number / x % y, number / x / y].map(|index| index as u32)
}

impl Kernel {
    pub fn new(checks: Checks, symbol: &str) -> Self {
        let written = checks.sites.iter().filter_map(|site| match site.event {
            Event::Access(access) if access.action != Action::Load => Some(access.base),
            _ => None,
        });
        let written = written.collect::<FxHashSet<_>>().into_iter().collect();
        Self { identity: key_of((symbol, &checks.lines)), symbol: symbol.into(), written, checks }
    }

    pub fn has(&self, wanted: impl Fn(Event) -> bool) -> bool {
        self.checks.sites.iter().any(|site| wanted(site.event))
    }
}

impl Grid {
    pub fn new(kernel: Arc<Kernel>, size: [u32; 3], block: [u32; 3]) -> Self {
        let grid = Self { kernel, size, block, ticks_per_block: 1 };
        if !grid
            .kernel
            .has(|event| matches!(event, Event::Fence { .. } | Event::BarrierExit | Event::SyncExit))
        {
            return grid;
        }
        let ticks_per_block = (TICKS_PER_LAUNCH / grid.blocks()).clamp(TICKS_PER_BLOCK.0, TICKS_PER_BLOCK.1);
        Self { ticks_per_block, ..grid }
    }

    pub fn blocks(&self) -> u64 {
        self.size.iter().map(|&side| u64::from(side)).product()
    }

    pub fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }

    pub fn step(&self, action: &str, block: u64, thread: usize, line: u32) -> Step {
        let actor = Actor::Thread {
            kernel: rosehip_trace::demangled(&self.kernel.symbol),
            block: index(self.size, block),
            thread: index(self.block, thread as u64),
            source: self.kernel.checks.lines.get(line as usize).filter(|_| line != 0).cloned(),
        };
        Step { action: action.into(), actor }
    }
}

impl Launch {
    pub fn new(grid: Grid, arguments: &[u8], dynamic_shared: u32) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let id = COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let (running, releases, workers) = Default::default();
        Self { grid, id, arguments: arguments.into(), dynamic_shared, running, releases, workers }
    }

    pub fn work(&self) -> Work {
        Work::Launch(self.grid.clone())
    }

    pub fn start(&self, running: Running) {
        self.running.get_or_init(|| running);
        if self.grid.kernel.has(|event| matches!(event, Event::Fence { .. })) {
            self.releases.get_or_init(|| Releases::new(self.grid.blocks()));
        }
    }

    pub fn running(&self) -> &Running {
        self.running.get().expect("a launch is started before its blocks")
    }

    pub fn may_write(&self, allocation: &Allocation) -> bool {
        self.grid.kernel.written.iter().any(|&base| match base {
            Base::Parameter(_) => {
                let given = self.pointer_for(base).and_then(allocations::near);
                given.is_some_and(|given| given.range == allocation.range)
                    || !allocations::is_in_arena(allocation.range.start)
            }
            Base::Variables => allocation.variables.get().is_some(),
            Base::Other => false,
            Base::Unknown => true,
        })
    }

    /// The pointer that the kernel was given, if `base` is a parameter.
    pub fn pointer_for(&self, base: Base) -> Option<u64> {
        let Base::Parameter(offset) = base else { return None };
        self.arguments.get(offset as usize..)?.first_chunk().copied().map(u64::from_le_bytes)
    }
}
