//! Builds kernels, and launches them with as few driver calls as will do.

use std::any::Any;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys::*;
use rosehip_hal::support::{Argument, Binder, Shape};
use rosehip_hal::{Error, KernelInfo, Result, Source};
use rosehip_host::os;
use rosehip_ir::{Code, ENTRY_POINT, Interface, Processor, Slot};

use crate::Strategy;
use crate::allocations::Declared;
use crate::api::{self, Handle};
use crate::context::Context;
use crate::pocl;
use crate::queue::RawQueue;

/// A kernel as the runtime holds it.
pub struct Kernel {
    pub raw: RawKernel,
    context: Arc<Context>,
}

impl Kernel {
    pub fn new(context: &Arc<Context>, source: Source<'_>, interface: &Interface) -> Result<Self> {
        Ok(Self { raw: RawKernel::new(context, source, interface)?, context: context.clone() })
    }

    /// The kernel behind a trait object, if it belongs to `context`.
    pub fn of<'a>(kernel: &'a dyn rosehip_hal::Kernel, context: &Arc<Context>) -> Result<&'a Self> {
        let kernel = (kernel as &dyn Any).downcast_ref::<Self>();
        kernel
            .filter(|kernel| Arc::ptr_eq(&kernel.context, context))
            .ok_or(Error::Invalid("a kernel of another device"))
    }
}

impl rosehip_hal::Kernel for Kernel {
    fn info(&self) -> KernelInfo {
        self.raw.info
    }

    /// NVIDIA's driver does not tell a kernel's registers, only the largest block that they allow.
    fn resident_blocks(&self, threads: u32, _dynamic_shared: u32) -> Option<u32> {
        let is_nvidia = matches!(self.context.device.info.target.processor, Processor::Nvidia { .. });
        is_nvidia.then(|| (self.raw.info.threads_per_block / threads.max(1).next_multiple_of(32)).max(1))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        if !self.context.device.useful_binaries {
            return Ok(None);
        }
        binary_of(&self.context, &self.raw.program)
            .map(|binary| Some(binary).filter(|binary| !binary.is_empty()))
    }
}

fn binary_of(context: &Context, program: &Handle) -> Result<Vec<u8>> {
    let (api, program) = (context.api, program.raw);
    // SAFETY: the program has one device, so each query is of one size or of one pointer to that many bytes.
    os::on_big_stack(|| unsafe {
        let ask = |key, size, out, needed| call!(api, clGetProgramInfo(program, key, size, out, needed));
        let size = api::value(|size, out, needed| ask(CL_PROGRAM_BINARY_SIZES, size, out, needed))?;
        let mut binary = vec![0u8; size];
        let mut target = binary.as_mut_ptr();
        ask(CL_PROGRAM_BINARIES, size_of_val(&target), (&raw mut target).cast(), ptr::null_mut())?;
        Ok(binary)
    })?
}

/// NVIDIA's PTX with its global pointer parameters as plain integers.
///
/// The compiler optimises best, and honours `restrict`, only for real pointer parameters. But the driver would
/// take only buffers for those, and it tells them by this mark alone.
fn with_address_parameters(ptx: &[u8]) -> String {
    let unmark = |line: &str| match line.split_once(".ptr .global .align ") {
        Some((head, tail)) => [head, tail.trim_start_matches(|c: char| c.is_ascii_digit())].concat(),
        None => line.into(),
    };
    String::from_utf8_lossy(ptx).split_inclusive('\n').map(unmark).collect()
}

/// A kernel that does not keep its context alive, so that the context can own some.
pub struct RawKernel {
    pub kernel: Handle,
    program: Handle,
    info: KernelInfo,
    pub binder: Binder,
    libraries: Option<pocl::Libraries>,
    pub indirect_access: bool,
}

impl RawKernel {
    pub fn new(context: &Context, source: Source<'_>, interface: &Interface) -> Result<Self> {
        let (mut limits, is_pocl) = (context.device.info.limits, context.device.is_pocl_cpu);
        if is_pocl {
            limits.threads_per_block = limits.threads_per_block.min(pocl::most_threads(interface));
        }
        let binder = Binder::new(interface, limits)?;
        let api = context.api;
        let mut program = build(context, source)?;
        if context.device.strategy == Strategy::Buffers
            && matches!(source, Source::Code(_))
            && interface.slots.iter().any(|slot| matches!(slot, Slot::Pointer { .. }))
        {
            let ptx = with_address_parameters(&binary_of(context, &program)?);
            program = build(context, Source::Binary(ptx.as_bytes()))?;
        }
        let name = CString::new(ENTRY_POINT).unwrap_or_default();
        // SAFETY: the program is built, and the new kernel is ours.
        let kernel = match unsafe { create!(api, clCreateKernel(program.raw, name.as_ptr())) } {
            // SAFETY: as above.
            Ok(raw) => unsafe { Handle::new(raw, (*api.table).clReleaseKernel) },
            Err(error) => {
                return Err(error.in_build("the build succeeded but holds no usable kernel"));
            }
        };
        // Intel's driver for CPUs takes a list of allocations only with these. The one for GPUs needs the list too,
        // since it ignores them unless its own compiler finds that the kernel loads pointers.
        if context.allocations.is_some() && context.device.strategy == Strategy::Usm {
            for key in [
                CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
            ] {
                let yes = CL_TRUE;
                // SAFETY: each of these takes a `cl_bool`, and no other thread has the kernel yet.
                unsafe {
                    call!(
                        api,
                        clSetKernelExecInfo(kernel.raw, key, size_of_val(&yes), (&raw const yes).cast())
                    )
                }?;
            }
        }
        let ask = |key| {
            let device = context.device.raw;
            // SAFETY: the kernel was built for this device, and `value` passes a buffer of the size that it says.
            let query = |size, out, needed| unsafe {
                call!(api, clGetKernelWorkGroupInfo(kernel.raw, device, key, size, out, needed))
            };
            api::value::<u64>(query).map(|value| u32::try_from(value).unwrap_or(u32::MAX))
        };
        let info = KernelInfo {
            threads_per_block: ask(CL_KERNEL_WORK_GROUP_SIZE)?.min(limits.threads_per_block),
            private_size: ask(CL_KERNEL_PRIVATE_MEM_SIZE)?,
        };
        let libraries = is_pocl.then(Default::default);
        Ok(Self { kernel, info, program, binder, libraries, indirect_access: interface.indirect_access })
    }

    #[inline]
    pub fn enqueue(
        &self,
        context: &Context,
        queue: &RawQueue,
        arguments: &[u8],
        shape: Shape,
        declared: Option<&Declared<'_>>,
        event: Option<&mut cl_event>,
    ) -> Result<()> {
        let is_everything = declared.is_some_and(|declared| declared.is_everything);
        let generation = 2 * context.generation.load(Ordering::Acquire) + u64::from(is_everything);
        let _bound = self
            .binder
            .bind(arguments, shape, generation, |argument| self.set(context, argument, declared))?;
        let local = self.binder.group_size(shape).map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| shape.grid[axis] as usize * local[axis]);
        // A driver does some work for each dimension.
        let dimensions = global.iter().rposition(|&size| size > 1).unwrap_or(0) as u32 + 1;
        let (global, local) = (global.as_ptr(), local.as_ptr());
        // SAFETY: every argument is set, the lock is held, and the sizes have three dimensions.
        let enqueue = |event: Option<&mut cl_event>| unsafe {
            let event = event.map_or(ptr::null_mut(), ptr::from_mut);
            call!(
                context.api,
                clEnqueueNDRangeKernel(
                    queue.raw(),
                    self.kernel.raw,
                    dimensions,
                    ptr::null(),
                    global,
                    local,
                    0,
                    ptr::null(),
                    event
                )
            )
        };
        let result = match &self.libraries {
            Some(libraries) => libraries.launch(context, queue, shape, event, enqueue),
            None => enqueue(event),
        };
        result.map_err(|error| match error {
            Error::Driver { code: CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE, .. } => {
                Error::BlockSize
            }
            // AMD's driver takes fewer than 2^32 threads along each axis.
            Error::Driver { code: CL_INVALID_GLOBAL_WORK_SIZE, .. } => {
                Error::Unsupported("a grid this large")
            }
            // NVIDIA's driver says this when the block's registers do not fit.
            Error::Driver { code: CL_OUT_OF_RESOURCES, .. }
                if shape.threads() > self.info.threads_per_block =>
            {
                Error::BlockSize
            }
            Error::Driver { code: CL_OUT_OF_RESOURCES, .. } => Error::LaunchResources,
            error => error,
        })
    }

    /// The binder's lock is held.
    fn set(&self, context: &Context, argument: Argument<'_>, declared: Option<&Declared<'_>>) -> Result<()> {
        let (api, kernel, strategy) = (context.api, self.kernel.raw, context.device.strategy);
        // SAFETY: each value comes with its size, and no other thread uses the kernel.
        unsafe {
            let set =
                |index, size, value: *const u8| call!(api, clSetKernelArg(kernel, index, size, value.cast()));
            match argument {
                Argument::Value { index, bytes } => set(index, bytes.len(), bytes.as_ptr()),

                Argument::Local { index, size } => set(index, size, ptr::null()),
                Argument::Pointer { index, address } => {
                    let pointer = address as *const c_void;
                    match strategy {
                        Strategy::Usm => {
                            call!(api, extension clSetKernelArgMemPointerINTEL(kernel, index, pointer))
                        }
                        Strategy::Buffers => set(index, size_of_val(&address), (&raw const address).cast()),
                        _ => call!(api, clSetKernelArgSVMPointer(kernel, index, pointer)),
                    }
                }
                Argument::Allocations if let Some(declared) = declared => {
                    let key = match strategy {
                        Strategy::Usm => CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
                        _ => CL_KERNEL_EXEC_INFO_SVM_PTRS,
                    };
                    let list = declared.list();
                    call!(api, clSetKernelExecInfo(kernel, key, size_of_val(&list[..]), list.as_ptr().cast()))
                }
                Argument::Allocations | Argument::Block(_) => Ok(()),
            }
        }
    }
}

fn build(context: &Context, source: Source<'_>) -> Result<Handle> {
    let (api, device, raw) = (context.api, &context.device, context.handle.raw);
    let mut options = device.build_options.clone();
    // SAFETY: each pointer comes with its length. Only a device that takes SPIR-V has the call for it.
    let created = unsafe {
        match source {
            Source::Code(Code::OpenClC(text)) => {
                options = format!("{} {options}", device.standard);
                create!(api, clCreateProgramWithSource(raw, 1, &mut text.as_ptr().cast(), &text.len()))
            }
            Source::Code(Code::SpirV(words))
                if device.info.target.language == rosehip_ir::Language::SpirV =>
            {
                create!(api, clCreateProgramWithIL(raw, words.as_ptr().cast(), size_of_val(&words[..])))
            }
            Source::Code(_) => return Err(Error::Unsupported("this kind of code")),
            Source::Binary(bytes) => {
                let (size, mut bytes) = (bytes.len(), bytes.as_ptr());
                create!(
                    api,
                    clCreateProgramWithBinary(raw, 1, &device.raw, &size, &mut bytes, ptr::null_mut())
                )
            }
        }
    };
    let created = created.map_err(|error| error.in_build(""))?;
    let options = CString::new(options).unwrap_or_default();
    // SAFETY: the new program is ours, and `text` passes a buffer of the size that it says.
    unsafe {
        let program = Handle::new(created, (*api.table).clReleaseProgram);
        if let Err(error) =
            call!(api, clBuildProgram(created, 1, &device.raw, options.as_ptr(), None, ptr::null_mut()))
        {
            let log = api::text(|size, out, needed| {
                call!(
                    api,
                    clGetProgramBuildInfo(created, device.raw, CL_PROGRAM_BUILD_LOG, size, out, needed)
                )
            });
            return Err(error.in_build(&log.unwrap_or_default()));
        }
        Ok(program)
    }
}
