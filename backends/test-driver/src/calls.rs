//! Every call that the back end makes: counted, checked against the ledger, and passed on.
//!
//! All arguments of OpenCL calls are integers or pointers, and x86-64 passes each in a word of its own. So these
//! wrappers take words, and name only those that they look at.

#![allow(non_snake_case)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::LazyLock;
use std::{env, mem, ptr, slice};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::cards::{Maker, card};
use crate::ledger::{Checked, Clock, Command, Id, Kind, Ledger};
use crate::platform::extension;
use crate::pose::AMD_PREFERRED_GROUP;
use crate::real::REAL;
use crate::{enforce, is_lost_after_stall, ledger, must_fail, spirv};

/// The most arguments that any call has.
type Arguments = [usize; 14];

/// A call with its arguments, padded with zeroes.
#[derive(Clone, Copy)]
struct Call {
    real: *const c_void,
    words: Arguments,
}

const FAILURE: usize = CL_OUT_OF_HOST_MEMORY as usize;

/// What one wrapper does.
trait Hook {
    fn run(words: Arguments) -> usize;
}

/// The type of an entry point, which says how many arguments its wrapper takes.
trait Entry {
    fn wrapper<H: Hook>(self) -> *mut c_void;
}

/// Implements [`Entry`] for functions of each number of arguments.
macro_rules! entries {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<R, $first, $($rest),*> Entry for Option<unsafe extern "C" fn($first, $($rest),*) -> R> {
            fn wrapper<W: Hook>(self) -> *mut c_void {
                extern "C" fn wrapper<W: Hook>($first: usize, $($rest: usize),*) -> usize {
                    let given = [$first, $($rest),*];
                    W::run(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
                }
                wrapper::<W> as *mut c_void
            }
        }
        entries!($($rest)*);
    };
}

entries!(A B C D E F G H I J K L M N);

/// Defines a wrapper for each name, and the ways to find them.
macro_rules! wrappers {
    (@function $entry:expr, $body:expr, $real:expr) => {{
        struct This;
        impl Hook for This {
            fn run(words: Arguments) -> usize {
                let body: fn(Call) -> usize = $body;
                card().inspect(|card| enforce(card.check_stack()));
                body(Call { real: $real, words })
            }
        }
        $entry.wrapper::<This>()
    }};
    (core { $($($name:ident)|+ => $body:expr,)* } extensions { $($($extra:literal as $kind:ident)|+ => $extra_body:expr,)* }) => {
        pub fn table() -> cl_icd_dispatch {
            // SAFETY: the table is optional function pointers only, and a wrapper suits any of their types.
            unsafe {
                let mut table: cl_icd_dispatch = mem::zeroed();
                $($(
                    let wrapper = wrappers!(@function table.$name, $body, {
                        // SAFETY: the real table is that of an OpenCL 3.0 driver.
                        unsafe { (*REAL.table).$name }.map_or(ptr::null(), |real| real as _)
                    });
                    (&raw mut table.$name).cast::<*mut c_void>().write(wrapper);
                )+)*
                table
            }
        }

        fn wrapped_extension(name: &CStr) -> *mut c_void {
            $($(if name == $extra && !extension(name).is_null() {
                return wrappers!(@function $kind::None, $extra_body, extension($extra));
            })+)*
            ptr::null_mut()
        }
    };
}

wrappers! {
    core {
        clGetPlatformInfo => |call| call.with(0, REAL.platform as usize).describe(),
        clGetDeviceIDs => |call| call.with(0, REAL.platform as usize).fallible(),
        clGetExtensionFunctionAddressForPlatform => |call| {
            // SAFETY: the name is a C string.
            wrapped_extension(unsafe { CStr::from_ptr(call.words[1] as *const c_char) }) as usize
        },
        clGetDeviceInfo => |call| {
            let (status, [_, key, _, answer, ..]) = (call.describe(), call.words);
            if key as u32 == CL_DEVICE_TYPE && answer != 0 && std::env::var_os("TEST_DRIVER_GPU").is_some() {
                // SAFETY: the caller has room for this answer.
                unsafe { *(answer as *mut cl_device_type) = CL_DEVICE_TYPE_GPU };
            }
            status
        },
        clBuildProgram => |call| {
            let Some(card) = card() else { return call.on("program").fallible() };
            // SAFETY: the back end always passes options, as a C string.
            let options = unsafe { CStr::from_ptr(call.words[3] as *const c_char) }.to_string_lossy();
            let options = CString::new(enforce(card.options(&options))).expect("options hold no zero");
            call.on("program").with(3, options.as_ptr() as usize).fallible()
        },
        // A binary would lose what the ledger knows of a card's kernel.
        clGetProgramInfo => |call| match (card(), call.words[1] as u32) {
            (Some(_), CL_PROGRAM_BINARY_SIZES) => call.answer(&[0; 8]),
            (Some(_), CL_PROGRAM_BINARIES) => 0,
            _ => call.on("program").fallible(),
        },
        clGetProgramBuildInfo => |call| call.on("program").fallible(),
        clGetKernelWorkGroupInfo => |call| call.on("kernel").fallible(),
        clGetEventProfilingInfo | clSetUserEventStatus => |call| call.on("event").fallible(),

        clCreateContext => |call| call.with(0, 0).create("context", 5),
        clCreateCommandQueueWithProperties => |call| call.on("context").create("queue", 3),
        clCreateBuffer => |call| call.on("context").create("buffer", 4),
        clCreateProgramWithSource => |call| {
            let Some(card) = card() else { return call.on("context").create("program", 4) };
            // SAFETY: the back end passes one string, with its length.
            let given = unsafe { slice::from_raw_parts(*(call.words[2] as *const *const u8), *(call.words[3] as *const usize)) };
            let source = card.source(&String::from_utf8_lossy(given));
            let (text, length) = (source.as_ptr(), source.len());
            call.on("context").with(2, &raw const text as usize).with(3, &raw const length as usize).create("program", 4)
        },
        clCreateProgramWithIL => |call| match card() {
            Some(_) => call.create_program_for_card(),
            None => call.on("context").create("program", 3),
        },
        clCreateProgramWithBinary => |call| call.on("context").create("program", 6),
        clCreateKernel => |call| {
            let kernel = call.on("program").create("kernel", 2);
            ledger().note_kernel(kernel, call.words[0]);
            kernel
        },
        clCreateUserEvent => |call| call.on("context").create("event", 1),
        clReleaseContext => |call| call.release("context"),
        clReleaseCommandQueue => |call| call.release("queue"),
        clReleaseMemObject => |call| call.release("buffer"),
        clReleaseProgram => |call| call.release("program"),
        clReleaseKernel => |call| call.release("kernel"),
        clReleaseEvent => |call| call.release("event"),

        clSVMAlloc => |call| {
            let address = if must_fail() { 0 } else { call.on("context").forward() };
            let [_, flags, size, ..] = call.words;
            let is_coarse = flags as u64 & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
            record_allocation(address, size, if is_coarse { Kind::Coarse } else { Kind::Plain })
        },
        clSVMFree => Call::free,

        clSetKernelArg => |call| {
            let [_, index, size, value, ..] = call.words;
            call.set(|kernel| _ = kernel.values.insert(index as u32, read_words(value, size)))
        },
        clSetKernelArgSVMPointer => Call::set_pointer,
        clSetKernelExecInfo => |call| {
            let [_, key, size, value, ..] = call.words;
            // Intel's driver for GPUs may ignore the other ways to declare memory.
            let is_list = matches!(key as u32, CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL);
            enforce((size > 0).then_some(()).ok_or("an empty list, which AMD's driver refuses"));
            call.set(|kernel| if is_list { kernel.declared = read_words(value, size) })
        },

        clEnqueueNDRangeKernel => |call| match call.exceeds_group_size() {
            true => CL_INVALID_WORK_GROUP_SIZE as usize,
            false => call.enqueue(6, |mut command| {
                let followed = followed_by(command.ledger, call.words[1])?;
                command.launch(call.words[1], &followed)
            }),
        },
        clEnqueueSVMMemcpy => Call::copy,
        clEnqueueSVMMemFill => Call::fill,
        clEnqueueSVMMap => |call| call.enqueue(5, |mut command| command.set_mapped(call.words[3], true)),
        clEnqueueSVMUnmap => |call| call.enqueue(2, |mut command| command.set_mapped(call.words[1], false)),
        clEnqueueMarkerWithWaitList | clEnqueueBarrierWithWaitList => |call| call.enqueue(1, |_| Ok(())),
        clEnqueueNativeKernel => |call| call.enqueue(7, |_| Ok(())),
        clEnqueueUnmapMemObject => |call| call.enqueue_on_buffer(3),
        clEnqueueReadBuffer | clEnqueueWriteBuffer | clEnqueueCopyBuffer | clEnqueueFillBuffer => |call| {
            call.enqueue_on_buffer(6)
        },
        clEnqueueReadBufferRect | clEnqueueWriteBufferRect => |call| call.enqueue_on_buffer(11),
        clEnqueueMapBuffer => |call| call.on("queue").create_untracked(9),

        clFlush => |call| if must_fail() { FAILURE } else {
            enforce(ledger().flush(call.words[0]));
            call.forward()
        },
        clFinish => |call| {
            let past = enforce(ledger().flush(call.words[0]));
            call.wait(&[past])
        },
        clWaitForEvents => |call| {
            let events = read_words(call.words[1], 8 * call.words[0] as u32 as usize);
            let pasts: Vec<_> = events.iter().map(|&event| enforce(ledger().await_event(event, None))).collect();
            call.wait(&pasts)
        },
        // Polling needs a flush as waiting does, but orders nothing.
        clGetEventInfo => |call| {
            enforce(ledger().await_event(call.words[0], None));
            call.fallible()
        },
    }
    extensions {
        c"clHostMemAllocINTEL" as clHostMemAllocINTEL_t => |call| {
            let kind = if card().is_none_or(|card| card.has_host_atomics) { Kind::Plain } else { Kind::WithoutAtomics };
            record_allocation(call.with(1, 0).create_untracked(4), call.words[2], kind)
        },
        c"clDeviceMemAllocINTEL" as clDeviceMemAllocINTEL_t | c"clSharedMemAllocINTEL" as clSharedMemAllocINTEL_t => |call| {
            record_allocation(call.with(2, 0).create_untracked(5), call.words[3], Kind::Plain)
        },
        c"clMemFreeINTEL" as clMemFreeINTEL_t => Call::free,
        c"clSetKernelArgMemPointerINTEL" as clSetKernelArgMemPointerINTEL_t => Call::set_pointer,
        c"clEnqueueMemcpyINTEL" as clEnqueueMemcpyINTEL_t => Call::copy,
        c"clEnqueueMemFillINTEL" as clEnqueueMemFillINTEL_t => Call::fill,
    }
}

fn succeeded(status: usize) -> bool {
    status as cl_int == CL_SUCCESS
}

/// The whole words among `size` bytes at `address`, which is null or the caller's to read.
fn read_words(address: usize, size: usize) -> Vec<Id> {
    // SAFETY: see above.
    let bytes = if address == 0 { &[] } else { unsafe { slice::from_raw_parts(address as *const u8, size) } };
    bytes.as_chunks().0.iter().copied().map(usize::from_le_bytes).collect()
}

fn record_allocation(address: usize, size: usize, kind: Kind) -> usize {
    if address != 0 {
        ledger().allocate(address, size, kind);
    }
    address
}

/// The addresses that a kernel is taken to follow: see `TEST_DRIVER_SCAN`.
fn followed_by(ledger: &mut Ledger, kernel: Id) -> Checked<Vec<Id>> {
    static SCAN: LazyLock<bool> = LazyLock::new(|| env::var_os("TEST_DRIVER_SCAN").is_some());
    if !*SCAN {
        return Ok(Vec::new());
    }
    let kernel = ledger.kernel(kernel)?;
    let mut found: Vec<_> = kernel.values.values().flatten().copied().collect();
    for pointer in kernel.pointers.clone().into_values() {
        found.extend(
            ledger.find(pointer).map_or(Vec::new(), |(_, end)| read_words(pointer, (end - pointer).min(8))),
        );
    }
    Ok(found)
}

impl Call {
    fn with(mut self, index: usize, word: usize) -> Self {
        self.words[index] = word;
        self
    }

    /// Checks that the first argument is a live object of this kind.
    fn on(self, kind: &'static str) -> Self {
        enforce(ledger().check(kind, self.words[0]));
        self
    }

    fn forward(self) -> usize {
        #[rustfmt::skip]
        type Function = extern "C" fn(
            usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
        ) -> usize;
        let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = self.words;
        // SAFETY: a function ignores the words past its own arguments.
        (unsafe { mem::transmute::<*const c_void, Function>(self.real) })(
            a, b, c, d, e, f, g, h, i, j, k, l, m, n,
        )
    }

    fn fallible(self) -> usize {
        if must_fail() { FAILURE } else { self.forward() }
    }

    /// Answers a `clGet*Info` call.
    fn answer(self, bytes: &[u8]) -> usize {
        let [_, _, room, out, needed, ..] = self.words;
        enforce((out == 0 || room >= bytes.len()).then_some(()).ok_or("a query with too little room"));
        // SAFETY: each pointer is null or has room.
        unsafe {
            (needed as *mut usize).as_mut().into_iter().for_each(|needed| *needed = bytes.len());
            if out != 0 {
                (out as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
            }
        }
        CL_SUCCESS as usize
    }

    /// A query of the platform or the device.
    fn describe(self) -> usize {
        match card().and_then(|card| card.answer(self.words[1] as u32)) {
            Some(bytes) => self.answer(&bytes),
            None => self.fallible(),
        }
    }

    fn create_program_for_card(self) -> usize {
        // SAFETY: the caller passes that many bytes.
        let module =
            spirv::Module::new(unsafe { slice::from_raw_parts(self.words[1] as *const u8, self.words[2]) });
        enforce(module.check(card()));
        let code = module.for_cpu();
        let program =
            self.on("context").with(1, code.as_ptr() as usize).with(2, code.len()).create("program", 3);
        let atomic = (0..).zip(module.parameters()).filter(|&(_, kind)| kind == spirv::ATOMIC);
        ledger().note_program(program, atomic.map(|(index, _)| index).collect());
        program
    }

    /// Whether a launch has larger work-groups than its kernel was built for on a card.
    fn exceeds_group_size(self) -> bool {
        let Some(card) = card() else { return false };
        let [_, kernel, dimensions, _, _, group, ..] = self.words;
        let (mut required, key) = ([0usize; 3], CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        // SAFETY: the table is that of an OpenCL 3.0 driver, and the query is of three sizes.
        unsafe {
            let ask = (*REAL.table).clGetKernelWorkGroupInfo.expect("every driver has it");
            ask(kernel as _, ptr::null_mut(), key, 24, (&raw mut required).cast(), ptr::null_mut());
        }
        let is_default = card.maker == Maker::Amd && required == [0; 3];
        let limit = if is_default { AMD_PREFERRED_GROUP } else { card.group_size as usize };
        read_words(group, 8 * dimensions as u32 as usize).iter().product::<usize>() > limit
    }

    /// A call that returns a pointer, and a status through the argument at `status`.
    fn create_untracked(self, status: usize) -> usize {
        if !must_fail() {
            return self.forward();
        }
        // SAFETY: the back end always asks for the status.
        unsafe { *(self.words[status] as *mut cl_int) = FAILURE as cl_int };
        0
    }

    fn create(self, kind: &'static str, status: usize) -> usize {
        let object = self.create_untracked(status);
        if object != 0 {
            ledger().create(kind, object);
        }
        object
    }

    fn release(self, kind: &'static str) -> usize {
        enforce(ledger().release(kind, self.words[0]));
        self.forward()
    }

    fn free(self) -> usize {
        enforce(ledger().free(self.words[1]));
        self.on("context").forward()
    }

    fn set(self, record: impl FnOnce(&mut crate::ledger::Kernel)) -> usize {
        let status = self.on("kernel").fallible();
        if succeeded(status) {
            record(enforce(ledger().kernel(self.words[0])));
        }
        status
    }

    fn set_pointer(self) -> usize {
        self.set(|kernel| _ = kernel.pointers.insert(self.words[1] as u32, self.words[2]))
    }

    /// A command whose wait list starts at the argument `waits`, and is followed by its event.
    fn enqueue(self, waits: usize, effects: impl FnOnce(Command<'_>) -> Checked) -> usize {
        // The lock is held so that the ledger sees commands in the driver's order.
        let mut ledger = ledger();
        enforce(ledger.check("queue", self.words[0]));
        let status = self.fallible();
        if succeeded(status) {
            let list = read_words(self.words[waits + 1], 8 * self.words[waits] as u32 as usize);
            let event = read_words(self.words[waits + 2], 8).pop();
            enforce(ledger.enqueue(self.words[0], &list, event).and_then(effects));
        }
        status
    }

    fn enqueue_on_buffer(self, waits: usize) -> usize {
        self.enqueue(waits, |command| command.ledger.check("buffer", self.words[1]))
    }

    fn copy(self) -> usize {
        self.enqueue(5, |mut command| self.words[2..4].iter().try_for_each(|&address| command.touch(address)))
    }

    fn fill(self) -> usize {
        self.enqueue(5, |mut command| command.touch(self.words[1]))
    }

    /// Even a wait that fails has waited, as nothing runs on a device that has failed.
    fn wait(self, pasts: &[Clock]) -> usize {
        let status = self.forward();
        let is_lost = is_lost_after_stall();
        pasts.iter().for_each(|past| ledger().host_waited(past));
        match must_fail() {
            _ if is_lost => CL_OUT_OF_RESOURCES as usize,
            true => FAILURE,
            false => status,
        }
    }
}
