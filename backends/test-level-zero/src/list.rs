//! Command lists. Each immediate one has a thread that runs its commands.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::{env, mem, ptr, slice, thread};

use rosehip_level_zero_sys::{ze_handle_t as Handle, *};

use crate::device::{COMPUTE_GROUP, Context, LONGEST_PATTERN, check_device};
use crate::event::Event;
use crate::memory::{self, Access, Allocation};
use crate::object::{self, Life, Object, Use, typed};
use crate::{IS_OLD, faults, kernel, opencl, violation};

/// The patterns that all lists have kept since they were last synchronised.
pub static KEPT_PATTERNS: AtomicU64 = AtomicU64::new(0);

/// What a list's thread keeps from one command to the next.
#[derive(Default)]
pub struct Engine {
    pub access: Access,
    pub queue: opencl::Queue,
}

/// Anything but a barrier.
pub struct Work {
    pub memory: Vec<Arc<Object<Allocation>>>,
    pub kernel: Option<Arc<Life>>,
    pub run: Box<dyn Fn(&mut Engine) + Send + Sync>,
}

struct Command {
    waits: Vec<Arc<Object<Event>>>,
    work: Vec<Arc<Work>>,
    uses: Vec<Use>,
    signal: Option<Arc<Object<Event>>>,
}

struct List {
    in_order: bool,
    /// Work has been appended since the last full barrier.
    has_loose_work: bool,
    patterns: u64,
    kind: Kind,
}

enum Kind {
    Immediate(Sender<Command>),
    Recorded { work: Vec<Arc<Work>>, is_closed: bool },
}

fn run(commands: Receiver<Command>) {
    let mut engine = Engine::default();
    for Command { waits, work, uses, signal } in commands {
        if waits.iter().any(|event| event.wait(u64::MAX).is_err()) || faults::is_lost_after_stall() {
            return;
        }
        for work in work {
            work.memory.iter().for_each(|allocation| engine.access.open(allocation));
            (work.run)(&mut engine);
        }
        drop(uses);
        if let Some(signal) = signal {
            engine.access = Access::default();
            signal.signal();
        }
    }
}

fn create(context: Handle, device: Handle, ordinal: u32, in_order: bool, kind: Kind) -> Handle {
    check_device(device);
    require!(ordinal == COMPUTE_GROUP, "a list on a group that does not compute");
    require!(!(in_order && *IS_OLD), "an in-order list before version 1.7");
    let list = Mutex::new(List { in_order, has_loose_work: false, patterns: 0, kind });
    object::add(Some(&object::get::<Context>(context).life), list).handle
}

/// The last three arguments of every command.
struct Events(Handle, u32, *mut Handle);

unsafe fn append_launch(list: Handle, kernel: Handle, groups: &ze_group_count_t, events: Events) {
    // SAFETY: the caller answers for the events, as for `append`.
    unsafe { append(list, vec![Arc::new(kernel::launch(kernel, groups))], &[], events) }
}

/// Appends work, or a barrier if there is none. `recordings` are the lists that it comes from.
unsafe fn append(
    list: Handle,
    work: Vec<Arc<Work>>,
    recordings: &[Arc<Life>],
    Events(signal, count, waits): Events,
) {
    let list = object::get::<Mutex<List>>(list);
    let mut state = list.exclusively();
    // SAFETY: the caller passes that many events.
    let waits = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(waits, count as usize) } };
    let waits: Vec<_> = waits.iter().copied().map(object::get::<Event>).collect();
    let signal = (signal != Handle::NULL).then(|| object::get::<Event>(signal));
    let is_fresh =
        |event: &Arc<Object<Event>>| !event.is_signalled() && !event.is_promised.swap(true, SeqCst);
    require!(signal.iter().all(is_fresh), "a command signals an event that was not reset");
    let is_due = |event: &Arc<Object<Event>>| event.is_signalled() || event.is_promised.load(SeqCst);
    require!(waits.iter().all(is_due), "a wait for what is not yet submitted would stop a shared engine");

    require!(
        work.is_empty() || state.in_order || !state.has_loose_work,
        "nothing orders two commands of a list"
    );
    state.has_loose_work = !work.is_empty() || (state.has_loose_work && !waits.is_empty());

    let operands =
        work.iter().flat_map(|work| work.memory.iter().map(|memory| &memory.life).chain(&work.kernel));
    let lives = operands.chain(waits.iter().chain(&signal).map(|event| &event.life)).chain(recordings);
    let claim = |life: &Arc<Life>| {
        require!(life.is_related(&list.life), "a command uses an object of another context");
        Use::of(life)
    };
    let uses = lives.chain([&list.life]).map(claim).collect();
    match &mut state.kind {
        // The thread is gone once the device is lost.
        Kind::Immediate(commands) => _ = commands.send(Command { waits, work, uses, signal }),
        Kind::Recorded { work: recorded, is_closed } => {
            require!(
                !*is_closed && waits.is_empty() && signal.is_none(),
                "a closed list, or a recorded event"
            );
            recorded.extend(work);
        }
    }
}

/// Work that the host's processor does on these ranges.
fn transfer(ranges: &[(usize, usize)], run: impl Fn() + Send + Sync + 'static) -> Vec<Arc<Work>> {
    require!(ranges.iter().all(|&(address, size)| address != 0 && size > 0), "a null or empty range");
    let memory = ranges.iter().filter_map(|&(address, size)| memory::find(address, size)).collect();
    vec![Arc::new(Work { memory, kernel: None, run: Box::new(move |_| run()) })]
}

/// The address of each row of a region.
fn rows(start: usize, region: &ze_copy_region_t, row: u32, slice: u32) -> Vec<usize> {
    require!(row >= region.width && region.height > 0, "a region whose rows overlap, or with none");
    let at = |y: u32, z: u32| {
        let (y, z) = ((region.originY + y) as usize, (region.originZ + z) as usize);
        start + z * slice as usize + y * row as usize + region.originX as usize
    };
    (0..region.depth.max(1)).flat_map(|z| (0..region.height).map(move |y| at(y, z))).collect()
}

/// Copies `width` bytes from each of the sorted addresses to its counterpart.
fn copy(to: Vec<usize>, from: Vec<usize>, width: usize) -> Vec<Arc<Work>> {
    let overlaps = |&row: &usize| {
        to.get(to.partition_point(|&start| start + width <= row)).is_some_and(|&start| start < row + width)
    };
    require!(to.is_sorted() && from.is_sorted() && !from.iter().any(overlaps), "a copy whose sides overlap");
    let span = |rows: &[usize]| (rows[0], rows[rows.len() - 1] + width - rows[0]);
    transfer(&[span(&to), span(&from)], move || {
        for (&to, &from) in to.iter().zip(&from) {
            // SAFETY: the caller keeps both sides alive until the command completes.
            unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, width) };
        }
    })
}

entries!(
    fn zeCommandListCreateImmediate(
        context: Handle,
        device: Handle,
        desc: *const ze_command_queue_desc_t,
        list: *mut Handle,
    ) {
        let (desc, (sender, commands)) = (typed(desc), mpsc::channel());
        require!(desc.index == 0 && desc.mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS, "a list that may block");
        let engine = thread::Builder::new().stack_size(64 << 20).spawn(move || run(commands));
        engine.map_err(|_| ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)?;
        let in_order = desc.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0;
        *list = create(context, device, desc.ordinal, in_order, Kind::Immediate(sender));
    }

    fn zeCommandListCreate(
        context: Handle,
        device: Handle,
        desc: *const ze_command_list_desc_t,
        list: *mut Handle,
    ) {
        let (desc, kind) = (typed(desc), Kind::Recorded { work: Vec::new(), is_closed: false });
        let in_order = desc.flags & ZE_COMMAND_LIST_FLAG_IN_ORDER != 0;
        *list = create(context, device, desc.commandQueueGroupOrdinal, in_order, kind);
    }

    fn zeCommandListClose(list: Handle) {
        if let Kind::Recorded { is_closed, .. } = &mut object::get::<Mutex<List>>(list).exclusively().kind {
            *is_closed = true;
        }
    }

    fn zeCommandListReset(list: Handle) {
        let list = object::get::<Mutex<List>>(list);
        require!(!list.life.is_in_use(), "a list is reset while it runs");
        if let Kind::Recorded { work, is_closed } = &mut list.exclusively().kind {
            (*work, *is_closed) = Default::default();
        }
    }

    fn zeCommandListDestroy(list: Handle) {
        KEPT_PATTERNS.fetch_sub(object::destroy::<Mutex<List>>(list).exclusively().patterns, SeqCst);
    }

    fn zeCommandListHostSynchronize(list: Handle, timeout: u64) {
        let list = object::get::<Mutex<List>>(list);
        let mut state = list.exclusively();
        require!(timeout == 0, "a wait in a list keeps other threads from appending to it");
        (!list.life.is_in_use()).then_some(()).ok_or(ZE_RESULT_NOT_READY)?;
        KEPT_PATTERNS.fetch_sub(mem::take(&mut state.patterns), SeqCst);
    }

    fn zeCommandListImmediateAppendCommandListsExp(
        list: Handle,
        count: u32,
        recorded: *mut Handle,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        let (mut all, mut lives) = (Vec::new(), Vec::new());
        for recording in
            slice::from_raw_parts(recorded, count as usize).iter().copied().map(object::get::<Mutex<List>>)
        {
            require!(!recording.life.is_in_use(), "a recorded list is submitted while it runs");
            match &recording.exclusively().kind {
                Kind::Recorded { work, is_closed: true } => all.extend_from_slice(work),
                _ => violation(format_args!("a list that is immediate or open is submitted")),
            }
            lives.push(recording.life.clone());
        }
        append(list, all, &lives, Events(signal, wait_count, waits));
    }

    fn zeCommandListAppendBarrier(list: Handle, signal: Handle, wait_count: u32, waits: *mut Handle) {
        append(list, Vec::new(), &[], Events(signal, wait_count, waits));
    }

    fn zeCommandListAppendMemoryCopy(
        list: Handle,
        to: *mut c_void,
        from: *const c_void,
        size: usize,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        append(
            list,
            copy(vec![to as usize], vec![from as usize], size),
            &[],
            Events(signal, wait_count, waits),
        );
    }

    fn zeCommandListAppendMemoryCopyRegion(
        list: Handle,
        to: *mut c_void,
        to_region: *const ze_copy_region_t,
        to_row: u32,
        to_slice: u32,
        from: *const c_void,
        from_region: *const ze_copy_region_t,
        from_row: u32,
        from_slice: u32,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        let size = |region: &ze_copy_region_t| (region.width, region.height, region.depth);
        require!(size(&*to_region) == size(&*from_region), "a copy between regions of different sizes");
        let to = rows(to as usize, &*to_region, to_row, to_slice);
        let from = rows(from as usize, &*from_region, from_row, from_slice);
        append(list, copy(to, from, (*to_region).width as usize), &[], Events(signal, wait_count, waits));
    }

    fn zeCommandListAppendMemoryFill(
        list: Handle,
        to: *mut c_void,
        pattern: *const c_void,
        length: usize,
        size: usize,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        let to = to as usize;
        require!(length.is_power_of_two() && length <= LONGEST_PATTERN, "a pattern of {length} bytes");
        require!((to | size).is_multiple_of(length), "a fill that is not aligned to its pattern");
        require!(memory::find(to, size).is_some(), "a fill of memory that the device cannot reach");
        let page = slice::from_raw_parts(pattern.cast::<u8>(), length).repeat(size.min(4096) / length);
        if length > 1 {
            object::get::<Mutex<List>>(list).exclusively().patterns += 1;
            KEPT_PATTERNS.fetch_add(1, SeqCst);
        }
        let is_broken = env::var("TEST_DRIVER_BREAK").is_ok_and(|feature| feature == "fills");
        let filled = if is_broken && length == 2 { 0 } else { size };
        let fill = move || {
            for chunk in slice::from_raw_parts_mut(to as *mut u8, filled).chunks_mut(page.len()) {
                chunk.copy_from_slice(&page[..chunk.len()]);
            }
        };
        append(list, transfer(&[(to, size)], fill), &[], Events(signal, wait_count, waits));
    }

    fn zeCommandListAppendLaunchCooperativeKernel(
        list: Handle,
        kernel: Handle,
        groups: *const ze_group_count_t,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        let ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z } = *groups;
        require!([x, y, z] == [1; 3], "more groups than can run together");
        append_launch(list, kernel, &*groups, Events(signal, wait_count, waits));
    }

    fn zeCommandListAppendLaunchKernel(
        list: Handle,
        kernel: Handle,
        groups: *const ze_group_count_t,
        signal: Handle,
        wait_count: u32,
        waits: *mut Handle,
    ) {
        append_launch(list, kernel, &*groups, Events(signal, wait_count, waits));
    }
);
