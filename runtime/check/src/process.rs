//! What the host's code does wrong: in its calls, by touching device memory, and by what it leaves behind at exit.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rosehip_hal::MemoryKind;
use rosehip_hal::checker::{self, Checker, Owner};
use rosehip_hal::support::lock;
use rosehip_host::os;

use crate::report::{self, Finding, Kind, Message, key_of};
use crate::stack::Stack;
use crate::storage::Storage;
use crate::wording::{self, Described};
use crate::{allocations, history};

/// How long an exit waits for commands that the program has not waited for, since they may have faults too.
const PATIENCE: Duration = Duration::from_secs(10);

/// For each thread, its first call that has failed since it last asked for an error. `None` if that was reported.
static FAILURES: Mutex<BTreeMap<libc::pthread_t, Option<(String, Stack)>>> = Mutex::new(BTreeMap::new());
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// A library's finalisers run after the program's destructors, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = finish;

struct Host;

pub fn start() -> Result<(), String> {
    allocations::reserve_arenas()
        .map_err(|_| "the process may not map enough addresses; raise `ulimit -v`")?;
    // The first call loads the unwinder, which a signal handler must not have to do.
    Stack::here();
    // SAFETY: zeroes are a valid action, and the handler has the type that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) =
            (on_fault as *const () as usize, libc::SA_SIGINFO | libc::SA_ONSTACK);
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        EARLIER_HANDLER.get_or_init(|| earlier);
    }
    checker::install(&Host);
    report::send(&Message::Started);
    Ok(())
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() }
}

/// Reports the call that is running, which is about to fail.
fn refuse(describe: impl FnOnce(&Stack) -> Finding) {
    let stack = Stack::here();
    report::found(key_of(stack.identity()), || describe(&stack));
    lock(&FAILURES).entry(this_thread()).or_default();
}

fn watch(storage: Option<std::sync::Arc<Storage>>) {
    if storage.is_some_and(|storage| !storage.watch()) {
        report::send(&Message::CannotCheck("there is no memory left to watch an allocation with".into()));
    }
}

impl Checker for Host {
    fn allocated(&self, address: u64, owner: Owner) {
        let Some(allocation) = allocations::starting_at(address) else { return };
        let is_programs = owner != Owner::Runtime;
        allocation.made.get_or_init(|| (owner, if is_programs { Stack::here() } else { Stack::default() }));
        // The host writes pinned and managed memory unseen, and variables start with values.
        if !is_programs || allocation.kind != MemoryKind::Device {
            allocation.storage().inspect(|storage| storage.note_all_written());
        }
        watch(allocation.storage().filter(|_| is_programs || allocation.kind == MemoryKind::Managed));
    }

    fn holds_variables(&self, address: u64, mut variables: Vec<(Range<u64>, String)>) {
        let Some(allocation) = allocations::starting_at(address) else { return };
        variables.sort_by_key(|variable| variable.0.start);
        allocation.variables.get_or_init(|| variables);
        watch(allocation.storage());
    }

    fn freed(&self, address: u64) {
        allocations::starting_at(address).inspect(|allocation| allocation.note_freed());
    }

    fn cannot_free(&self, address: u64) {
        refuse(|stack| match Described::for_host(address) {
            Some(array) if array.is_freed && array.range.start == address => {
                let message = format!("{} is freed twice", array.name);
                array.finding(Kind::BadFree, message, [stack.step("freed again")])
            }
            Some(array) => {
                let message =
                    format!("what is freed is not the start of an allocation, but {}", array.place(address));
                array.finding(Kind::BadFree, message, [stack.step("freed")])
            }
            None => {
                let message =
                    format!("what is freed, at address {address:#x}, is no allocation of the runtime's");
                Finding::new(Kind::BadFree, message, [stack.step("freed")])
            }
        });
    }

    fn allows_transfer(&self, address: u64, size: u64) -> bool {
        let Some(allocation) =
            allocations::near(address).filter(|_| size > 0 && allocations::is_in_arena(address))
        else {
            return true;
        };
        let Range { start, end } = allocation.range;
        let is_allowed = start <= address && address + size <= end && allocation.freed.get().is_none();
        if let Some(array) = (!is_allowed).then(|| Described::for_host(address)).flatten() {
            let what = format!("a copy or fill of {}", wording::bytes(size));
            refuse(|stack| array.bad_access(&what, address, stack.step("called")));
        }
        is_allowed
    }

    fn stream_created(&self) {
        history::note_stream();
    }

    fn stream_polls(&self) {
        history::note_hidden_order();
    }

    fn call_failed(&self, name: &str, error: &dyn std::fmt::Debug) {
        let describe = || Some((format!("`{name}` failed with `{error:?}`"), Stack::here()));
        lock(&FAILURES).entry(this_thread()).or_insert_with(describe);
    }

    fn error_noticed(&self) {
        lock(&FAILURES).remove(&this_thread());
    }
}

/// Nothing is mapped at the addresses of device memory, so the host faults there as it would with a GPU.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    /// The bit of the processor's error code that tells a write.
    const WRITE: i64 = 2;
    // SAFETY: the system passes both structures.
    let (address, registers) =
        unsafe { ((*info).si_addr() as u64, &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs) };
    if !allocations::is_device_address(address) {
        return pass_on(signal, info, context);
    }
    let (stack, is_write) = (
        Stack::of_fault(registers[libc::REG_RIP as usize] as usize),
        registers[libc::REG_ERR as usize] & WRITE != 0,
    );
    let describe = || {
        let what = format!("the host {} device memory", if is_write { "writes" } else { "reads" });
        let step = stack.step(wording::action(is_write));
        match Described::for_host(address) {
            Some(array) => {
                let message = format!("{what}, at {}; the program cannot go on", array.place(address));
                array.finding(Kind::HostAccess, message, [step])
            }
            None => Finding::new(Kind::HostAccess, what, [step]),
        }
    };
    let _ = os::on_big_stack(|| {
        report::send(&Message::Found(key_of(stack.identity()), describe()));
        report::send_last_counts();
        os::write_stdout(&[]);
    });
    // SAFETY: the call has no preconditions.
    unsafe { libc::_exit(1) }
}

/// Does with a fault what would have been done without the checker.
fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let earlier = EARLIER_HANDLER.get().map_or(libc::SIG_DFL, |action| action.sa_sigaction);
    // SAFETY: any other value is a handler, and one that takes only the signal ignores the rest.
    unsafe {
        if earlier == libc::SIG_DFL || earlier == libc::SIG_IGN {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        } else {
            std::mem::transmute::<usize, Handler>(earlier)(signal, info, context);
        }
    }
}

extern "C" fn finish() {
    if checker::installed().is_none() || os::is_forked_child() {
        return;
    }
    let deadline = Instant::now() + PATIENCE;
    while !history::is_idle() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    for (failure, stack) in std::mem::take(&mut *lock(&FAILURES)).into_values().flatten() {
        let message = format!("{failure}, and the program never asked what the error was");
        report::found(key_of(stack.identity()), || {
            Finding::new(Kind::UnnoticedError, message, [stack.step("called")])
        });
    }
    report_leaks();
    report::send_last_counts();
}

fn report_leaks() {
    let (all, mut leaks) = (allocations::all(), BTreeMap::<_, Vec<_>>::new());
    for allocation in all.iter().filter(|allocation| allocation.freed.get().is_none()) {
        if let Some((Owner::Program, stack)) = allocation.made.get() {
            leaks.entry(stack.addresses()).or_insert_with(Vec::new).push((allocation, stack));
        }
    }
    for group in leaks.values() {
        let (first, stack) = group[0];
        let total = group.iter().map(|(allocation, _)| allocation.range.end - allocation.range.start).sum();
        let message = match (group.len(), Described::for_host(first.range.start)) {
            (1, Some(array)) => format!("{} is never freed", array.name),
            (count, _) => format!("{count} allocations of {} in all are never freed", wording::bytes(total)),
        };
        report::found(key_of((Kind::Leak, stack.identity())), || {
            Finding::new(Kind::Leak, message, [stack.step("allocated")])
        });
    }
}
