//! Every allocation of the process, live or lately freed, by its address.
//!
//! They lie far apart in two arenas, whose addresses are used again only after all others have been. So an address alone
//! tells which allocation a kernel has overrun, or used after it was freed.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use rosehip_hal::MemoryKind;
use rosehip_hal::checker::Owner;
use rosehip_hal::support::lock;
use rosehip_host::pages::{Addresses, Anonymous};

use crate::history;
use crate::stack::Stack;
use crate::storage::{Bytes, Storage, Zeroed};

/// Of addresses alone. A process that may not have so many gets fewer.
const ARENA_SIZES: [usize; 4] = [4 << 40, 256 << 30, 16 << 30, 1 << 30];
const SMALLEST_GAP: u64 = 16 << 10;
/// So many freed allocations are remembered.
const MOST_FREED: usize = 1 << 16;

/// For device memory, where nothing is mapped, and for pinned and managed memory.
static ARENAS: OnceLock<[Range<u64>; 2]> = OnceLock::new();
static TABLE: RwLock<Table> =
    RwLock::new(Table { by_start: BTreeMap::new(), freed: VecDeque::new(), cursors: [(0, 0); 2] });

struct Table {
    by_start: BTreeMap<u64, Arc<Allocation>>,
    freed: VecDeque<u64>,
    /// For each arena, the offset at which to go on, and how many allocations it has had.
    cursors: [(u64, u32); 2],
}

pub struct Allocation {
    pub range: Range<u64>,
    pub kind: MemoryKind,
    pub made: OnceLock<(Owner, Stack)>,
    /// With the [`history::host_time`].
    pub freed: OnceLock<(u64, Stack)>,
    /// For a module's variables: each one's addresses and symbol, in order.
    pub variables: OnceLock<Vec<(Range<u64>, String)>>,
    storage: Mutex<Option<Arc<Storage>>>,
}

/// An allocation, or one variable of it.
#[derive(Clone)]
pub struct Array {
    pub allocation: Arc<Allocation>,
    pub range: Range<u64>,
    pub symbol: Option<String>,
}

fn table() -> RwLockReadGuard<'static, Table> {
    TABLE.read().unwrap_or_else(PoisonError::into_inner)
}

fn change<T>(action: impl FnOnce(&mut Table) -> T) -> T {
    action(&mut TABLE.write().unwrap_or_else(PoisonError::into_inner))
}

pub fn reserve_arenas() -> io::Result<()> {
    let reserve = |size| -> io::Result<_> {
        let (hidden, visible) = (Addresses::reserve(size, 2 << 20, 0)?, Anonymous::sparse(size)?);
        let starts = [hidden.start(), visible.start() as u64];
        // SAFETY: it only keeps the range out of core dumps.
        unsafe { libc::madvise(starts[1] as *mut _, size, libc::MADV_DONTDUMP) };
        std::mem::forget((hidden, visible));
        Ok(starts.map(|start| start..start + size as u64))
    };
    let arenas =
        ARENA_SIZES.into_iter().find_map(|size| reserve(size).ok()).ok_or(io::ErrorKind::OutOfMemory)?;
    ARENAS.get_or_init(|| arenas);
    Ok(())
}

pub fn is_device_address(address: u64) -> bool {
    ARENAS.get().is_some_and(|arenas| arenas[0].contains(&address))
}

pub fn is_in_arena(address: u64) -> bool {
    ARENAS.get().is_some_and(|arenas| arenas.iter().any(|arena| arena.contains(&address)))
}

impl Table {
    /// Finds addresses with a gap on both sides. Gaps start at a thousandth of the arena, and shrink as they add up.
    fn place(&mut self, which: usize, size: u64) -> Option<u64> {
        let (arena, (cursor, count)) = (&ARENAS.get()?[which], &mut self.cursors[which]);
        let gap = ((arena.end - arena.start) / 1024).unbounded_shr(*count / 128).max(SMALLEST_GAP);
        *count = count.saturating_add(1);
        for mut from in [arena.start + *cursor, arena.start] {
            loop {
                let start = (from + gap).next_multiple_of(SMALLEST_GAP);
                let Some(end) = start.checked_add(size + gap).filter(|&end| end <= arena.end) else { break };
                match self.by_start.range(..end).next_back().filter(|other| other.1.range.end > from) {
                    Some((_, other)) => from = other.range.end,
                    None => {
                        *cursor = start + size - arena.start;
                        return Some(start);
                    }
                }
            }
        }
        None
    }

    fn insert(&mut self, range: Range<u64>, kind: MemoryKind, bytes: Bytes) -> Arc<Allocation> {
        let storage = Mutex::new(Some(Arc::new(Storage::new(range.clone(), bytes))));
        let (made, freed, variables) = Default::default();
        let allocation = Arc::new(Allocation { range, kind, made, freed, variables, storage });
        self.by_start.insert(allocation.range.start, allocation.clone());
        allocation
    }
}

pub fn allocate(kind: MemoryKind, size: u64) -> Option<Arc<Allocation>> {
    let is_hidden = kind == MemoryKind::Device;
    let bytes = if is_hidden { Bytes::Hidden(Zeroed::new(size)?) } else { Bytes::Visible };
    change(|table| {
        let start = table.place(usize::from(!is_hidden), size)?;
        Some(table.insert(start..start + size, kind, bytes))
    })
}

pub fn register(range: Range<u64>) -> Option<Arc<Allocation>> {
    change(|table| {
        let before = table.by_start.range(..range.end).next_back();
        let is_taken = before.is_some_and(|other| other.1.range.end > range.start);
        (!is_taken).then(|| table.insert(range, MemoryKind::Host, Bytes::Registered))
    })
}

pub fn starting_at(address: u64) -> Option<Arc<Allocation>> {
    table().by_start.get(&address).cloned()
}

pub fn all() -> Vec<Arc<Allocation>> {
    table().by_start.values().cloned().collect()
}

/// How far `address` is from the nearest byte of `range`.
fn distance(range: &Range<u64>, address: u64) -> u64 {
    range.start.saturating_sub(address).max(address.saturating_sub(range.end.saturating_sub(1)))
}

/// The allocation that holds `address`, or that it has most likely strayed from.
pub fn near(address: u64) -> Option<Arc<Allocation>> {
    /// Registered memory has the program's other memory around it.
    const NEAR_REGISTERED: u64 = 64;
    let table = table();
    let sides = [table.by_start.range(..=address).next_back(), table.by_start.range(address..).next()];
    let nearest = sides.into_iter().flatten().min_by_key(|side| distance(&side.1.range, address))?.1;
    (is_in_arena(address) || distance(&nearest.range, address) <= NEAR_REGISTERED).then(|| nearest.clone())
}

impl Allocation {
    pub fn storage(&self) -> Option<Arc<Storage>> {
        lock(&self.storage).clone()
    }

    pub fn note_freed(&self) {
        self.freed.get_or_init(|| (history::host_time(), Stack::here()));
    }

    /// Gives its memory back, once no command uses that.
    pub fn release(&self) {
        self.note_freed();
        let _dropped_unlocked = lock(&self.storage).take();
        change(|table| {
            if !is_in_arena(self.range.start) {
                table.by_start.remove(&self.range.start);
                return;
            }
            table.freed.push_back(self.range.start);
            if table.freed.len() > MOST_FREED {
                table.freed.pop_front().and_then(|oldest| table.by_start.remove(&oldest));
            }
        });
    }

    /// The addresses and symbol of the variable that is nearest to `address`, or else its own addresses.
    pub fn part_near(&self, address: u64) -> (Range<u64>, Option<&str>) {
        let variables = self.variables.get().map_or(&[][..], Vec::as_slice);
        let next = variables.partition_point(|variable| variable.0.start <= address);
        let sides = variables[next.saturating_sub(1)..].iter().take(2);
        let nearest = sides.min_by_key(|variable| distance(&variable.0, address));
        nearest.map_or((self.range.clone(), None), |(range, symbol)| (range.clone(), Some(symbol)))
    }

    pub fn array_near(self: &Arc<Self>, address: u64) -> Array {
        let (range, symbol) = self.part_near(address);
        Array { allocation: self.clone(), range, symbol: symbol.map(String::from) }
    }
}
