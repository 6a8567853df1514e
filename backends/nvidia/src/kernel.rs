//! Loads and launches kernels. Each has one parameter, which is its whole argument block.

use std::any::Any;
use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use rosehip_hal::support::{MAX_THREADS_PER_BLOCK, Shape};
use rosehip_hal::{Error, KernelInfo, Launch, Result, Source};
use rosehip_ir::{ENTRY_POINT, Interface, scratch_size};

use crate::api::Api;
use crate::context::Context;
use crate::sys::function_attribute::*;
use crate::sys::*;

pub struct Kernel {
    function: Handle,
    info: KernelInfo,
    registers: u32,
    argument_size: usize,
    /// The bytes of fixed shared memory that lead the dynamic kind: see [`rosehip_ir::undeclared_shared`].
    undeclared_shared: u32,
    scratch_per_thread: u32,
    dynamic_shared_limit: u32,
    awaits_predecessor: bool,
    binary: Vec<u8>,
    module: Module,
}

struct Module {
    raw: Handle,
    context: Arc<Context>,
}

/// A launch that is known to be valid, without its arguments.
#[derive(Clone, Copy)]
pub struct Call {
    pub function: Handle,
    pub shape: Shape,
    awaits_predecessor: bool,
}

impl Kernel {
    pub fn new(context: &Arc<Context>, source: Source<'_>, interface: &Interface) -> Result<Self> {
        let binary = match source {
            Source::Code(code) => context.device.binary_of(code)?,
            Source::Binary(binary) => binary.to_vec(),
        };
        let (name, limits) = (CString::new(ENTRY_POINT).unwrap_or_default(), &context.device.info.limits);
        // SAFETY: the binary is intact and tells its own length. Each handle comes from the call before.
        let kernel = context.primary.enter(|api| unsafe {
            let module =
                Module { raw: create!(api, cuModuleLoadData(binary.as_ptr()))?, context: context.clone() };
            let function = create!(api, cuModuleGetFunction(module.raw, name.as_ptr()))?;
            let ask =
                |attribute| create!(api, cuFuncGetAttribute(attribute, function)).map(i32::unsigned_abs);
            let declared_shared = ask(STATIC_SHARED)?;
            // HIP has no need to ask for more than 48 KiB.
            let dynamic_shared_limit = limits.shared_memory.saturating_sub(declared_shared);
            call!(api, cuFuncSetAttribute(function, DYNAMIC_SHARED_LIMIT, dynamic_shared_limit as i32))?;
            Ok(Self {
                function,
                info: KernelInfo {
                    threads_per_block: ask(THREADS_PER_BLOCK)?,
                    private_size: ask(LOCAL_SIZE)?,
                },
                registers: ask(REGISTERS)?,
                argument_size: interface.argument_bytes as usize,
                undeclared_shared: rosehip_ir::undeclared_shared(interface.static_shared),
                scratch_per_thread: interface.scratch_per_thread().unwrap_or(0),
                dynamic_shared_limit,
                awaits_predecessor: interface.awaits_predecessor,
                binary,
                module,
            })
        });
        kernel.map_err(|error| error.in_build(""))
    }

    /// All the dynamic shared memory of a block for which the program asks for `dynamic_shared` bytes.
    #[inline]
    fn with_own_shared(&self, threads: u32, dynamic_shared: u32) -> u32 {
        let scratch = scratch_size(self.scratch_per_thread, threads.min(MAX_THREADS_PER_BLOCK)) as u32;
        dynamic_shared.saturating_add(self.undeclared_shared + scratch)
    }

    /// Checks all that the driver would, since a launch may be submitted later. Returns it and its arguments.
    #[inline]
    pub fn prepare<'a>(launch: &Launch<'a>, context: &Arc<Context>) -> Result<(Call, &'a [u8])> {
        let kernel = (launch.kernel as &dyn Any).downcast_ref::<Self>();
        let kernel = kernel.filter(|kernel| Arc::ptr_eq(&kernel.module.context, context));
        let kernel = kernel.ok_or(Error::Invalid("a kernel of another context"))?;
        let arguments =
            launch.arguments.get(..kernel.argument_size).ok_or(Error::Invalid("a short argument block"))?;
        let dynamic_shared = kernel.with_own_shared(Shape::of(launch).threads(), launch.dynamic_shared);
        let shape = Shape { dynamic_shared, ..Shape::of(launch) };
        if shape.grid.contains(&0) || shape.block.contains(&0) {
            Err(Error::Invalid("an empty launch"))
        } else if shape.threads() > kernel.info.threads_per_block {
            Err(Error::BlockSize)
        } else if dynamic_shared > kernel.dynamic_shared_limit {
            Err(Error::LaunchResources)
        } else {
            Ok((
                Call { function: kernel.function, shape, awaits_predecessor: kernel.awaits_predecessor },
                arguments,
            ))
        }
    }
}

impl Call {
    /// With `together`, all its blocks run at the same time.
    ///
    /// # Safety
    /// The kernel and the stream are live in the current context, and `arguments` came with the call.
    #[inline]
    pub unsafe fn launch(self, api: &Api, stream: Handle, arguments: &[u8], together: bool) -> Result<()> {
        let Shape { grid, block, dynamic_shared } = self.shape;
        // Starting while the kernel before it ends saves a microsecond between the two, and some of the host's time.
        let kind = if together { LAUNCH_COOPERATIVE } else { LAUNCH_BEFORE_PREDECESSOR_ENDS };
        let (attributes, count) =
            (&LaunchAttribute { kind, value: [1, 0, 0, 0, 0, 0, 0, 0] }, together || self.awaits_predecessor);
        let config = LaunchConfig { grid, block, dynamic_shared, stream, attributes, count: count.into() };
        // SAFETY: passed on to the caller. The driver copies the arguments.
        unsafe { call!(api, cuLaunchKernelEx(&config, self.function, &arguments.as_ptr(), ptr::null())) }
    }
}

impl rosehip_hal::Kernel for Kernel {
    fn info(&self) -> KernelInfo {
        self.info
    }

    fn registers(&self) -> Option<u32> {
        Some(self.registers)
    }

    fn resident_blocks(&self, threads: u32, dynamic_shared: u32) -> Option<u32> {
        let shared = self.with_own_shared(threads, dynamic_shared) as usize;
        // SAFETY: the function is live.
        let blocks = self.module.context.primary.enter(|api| unsafe {
            create!(api, cuOccupancyMaxActiveBlocksPerMultiprocessor(self.function, threads as i32, shared))
        });
        // A block that needs too many registers still runs, alone, in a build for its size.
        blocks.ok().map(|blocks| blocks.unsigned_abs().max(1))
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(self.binary.clone()))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and no command uses it any more.
        self.context.primary.release(|api| unsafe { call!(api, cuModuleUnload(self.raw)) });
    }
}
