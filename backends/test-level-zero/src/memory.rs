//! Allocations. Device memory is mapped only while commands have it open. So is a card's shared memory, until the
//! host touches it.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rosehip_level_zero_sys::{ze_handle_t as Handle, *};

use crate::cards::card;
use crate::device::{Context, MEMORY, PLAIN_ALLOCATION, check_device, has_paging};
use crate::object::{self, Object, typed};
use crate::{IS_OLD, Result, lock, violation};

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// A GPU's pages are large, which forgives a kernel that reads just past the end.
const SLACK: usize = 64 << 10;

type Table = Mutex<BTreeMap<usize, Arc<Object<Allocation>>>>;
static ON_DEVICE: Table = Mutex::new(BTreeMap::new());
static ON_HOST: Table = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Device,
    Host,
    Shared,
}

pub struct Allocation {
    start: usize,
    size: usize,
    kind: Kind,
    is_resident: AtomicBool,
    /// For memory that the host cannot always touch.
    users: Option<Mutex<Users>>,
}

#[derive(Default)]
struct Users {
    /// How many lists have it open.
    lists: usize,
    /// The host has touched it since a list last opened it.
    host: bool,
}

impl Allocation {
    pub fn takes_atomics(&self) -> bool {
        self.kind != Kind::Host || card().is_none_or(|card| card.has_host_atomics)
    }

    fn change_users(&self, change: impl FnOnce(&mut Users)) {
        let Some(mut users) = self.users.as_ref().map(lock) else { return };
        let was_open = users.lists > 0 || users.host;
        change(&mut users);
        if was_open != (users.lists > 0 || users.host) {
            let protection = if was_open { libc::PROT_NONE } else { READ_WRITE };
            // SAFETY: the range is this allocation's mapping.
            let status = unsafe { libc::mprotect(self.start as *mut c_void, self.size + SLACK, protection) };
            assert_eq!(status, 0);
        }
    }
}

/// Gives the host the shared allocation at `address`, if there is one.
pub fn move_to_host(address: usize) -> bool {
    let shared = find(address, 0).filter(|found| found.kind == Kind::Shared);
    shared.inspect(|shared| shared.change_users(|users| users.host = true)).is_some()
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the range is this allocation's mapping.
        unsafe { libc::munmap(self.start as *mut c_void, self.size + SLACK) };
    }
}

/// The device memory that one list has open.
#[derive(Default)]
pub struct Access(BTreeMap<usize, Arc<Object<Allocation>>>);

impl Access {
    pub fn open(&mut self, allocation: &Arc<Object<Allocation>>) {
        if self.0.insert(allocation.start, allocation.clone()).is_none() {
            allocation.change_users(|users| *users = Users { lists: users.lists + 1, host: false });
        }
    }

    /// Opens what a kernel may reach besides its arguments.
    pub fn open_resident(&mut self, is_indirect: bool) {
        let all = lock(&ON_DEVICE);
        all.values().filter(|it| is_indirect || it.is_resident.load(SeqCst)).for_each(|it| self.open(it));
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        self.0.values().for_each(|allocation| allocation.change_users(|users| users.lists -= 1));
    }
}

/// The allocation that holds the `size` bytes at `address`. `None` for the host's ordinary memory.
pub fn find(address: usize, size: usize) -> Option<Arc<Object<Allocation>>> {
    let holder = |table: &Table| {
        let found = lock(table).range(..=address).next_back()?.1.clone();
        (address < found.start + found.size).then_some(found)
    };
    let found = holder(&ON_DEVICE).or_else(|| holder(&ON_HOST))?;
    require!(address + size <= found.start + found.size, "a range runs past the end of its allocation");
    Some(found)
}

/// # Safety
/// `next` is a descriptor's `pNext`.
unsafe fn allocate(
    context: Handle,
    next: *mut c_void,
    size: usize,
    alignment: usize,
    kind: Kind,
) -> Result<*mut c_void> {
    let on_device = kind == Kind::Device || kind == Kind::Shared && !has_paging();
    // SAFETY: passed on to the caller.
    let relaxed =
        (!next.is_null()).then(|| unsafe { typed(next.cast::<ze_relaxed_allocation_limits_exp_desc_t>()) });
    let is_relaxed = relaxed.is_some_and(|desc| desc.flags == ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE);
    require!(next.is_null() || !*IS_OLD, "an extension that the driver lacks");
    require!(
        (1..=if is_relaxed { MEMORY } else { PLAIN_ALLOCATION }).contains(&(size as u64)),
        "{size} bytes"
    );
    require!(alignment.is_power_of_two() && alignment <= 4096, "an alignment of {alignment}");
    let protection = if on_device { libc::PROT_NONE } else { READ_WRITE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping touches nothing that exists. Huge pages make it quick to protect.
    let pointer = unsafe {
        let pointer = libc::mmap(ptr::null_mut(), size + SLACK, protection, flags, -1, 0);
        if pointer == libc::MAP_FAILED {
            return Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        }
        libc::madvise(pointer, size + SLACK, libc::MADV_HUGEPAGE);
        pointer
    };
    let start = pointer as usize;
    let allocation =
        Allocation { start, size, kind, is_resident: false.into(), users: on_device.then(Mutex::default) };
    let allocation = object::add(Some(&object::get::<Context>(context).life), allocation);
    lock(if on_device { &ON_DEVICE } else { &ON_HOST }).insert(start, allocation);
    Ok(pointer)
}

fn find_own(context: Handle, pointer: *mut c_void, size: usize) -> Arc<Object<Allocation>> {
    let context = object::get::<Context>(context);
    let found = find(pointer as usize, size).filter(|found| found.life.is_related(&context.life));
    found.unwrap_or_else(|| violation(format_args!("{pointer:?} is no memory of the context's")))
}

entries!(
    fn zeMemAllocDevice(
        context: Handle,
        desc: *const ze_device_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        device: Handle,
        pointer: *mut *mut c_void,
    ) {
        check_device(device);
        *pointer = allocate(context, typed(desc).pNext, size, alignment, Kind::Device)?;
    }

    fn zeMemAllocHost(
        context: Handle,
        desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        pointer: *mut *mut c_void,
    ) {
        *pointer = allocate(context, typed(desc).pNext, size, alignment, Kind::Host)?;
    }

    fn zeMemAllocShared(
        context: Handle,
        device_desc: *const ze_device_mem_alloc_desc_t,
        host_desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        device: Handle,
        pointer: *mut *mut c_void,
    ) {
        check_device(device);
        typed(host_desc);
        let is_needed = has_paging() || card().is_some_and(|card| !card.has_host_atomics);
        require!(is_needed, "shared memory would take a handler for SIGSEGV that is not needed");
        *pointer = allocate(context, typed(device_desc).pNext, size, alignment, Kind::Shared)?;
    }

    fn zeMemFree(context: Handle, pointer: *mut c_void) {
        object::destroy::<Allocation>(find_own(context, pointer, 0).handle);
        let removed =
            [&ON_DEVICE, &ON_HOST].into_iter().find_map(|table| lock(table).remove(&(pointer as usize)));
        require!(removed.is_some(), "{pointer:?} is not the start of its allocation");
    }

    fn zeContextMakeMemoryResident(context: Handle, device: Handle, pointer: *mut c_void, size: usize) {
        check_device(device);
        find_own(context, pointer, size).is_resident.store(true, SeqCst);
    }
);
