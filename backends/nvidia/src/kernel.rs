//! Builds and launches kernels. Each has one parameter, which is its whole argument block.

use std::any::Any;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::{ptr, slice};

use rosehip_hal::support::Shape;
use rosehip_hal::{Error, KernelInfo, Launch, Result, Source};
use rosehip_ir::{Code, ENTRY_POINT, Interface};

use crate::api::Api;
use crate::context::{Context, Primary};
use crate::sys::function_attribute::*;
use crate::sys::{Handle, JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE, JIT_INPUT_PTX};

/// Has the driver turn PTX into machine code. Unlike loading it, this runs on several threads at once.
pub fn compile(primary: &Primary, code: &Code) -> Result<Vec<u8>> {
    let Code::Ptx(text) = code else { return Err(Error::Unsupported("any code but PTX")) };
    let text = CString::new(text.as_str()).or(Err(Error::Invalid("a zero byte in PTX")))?;
    let mut log = vec![0_u8; 8192];
    let (options, mut values) =
        ([JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE], [log.as_mut_ptr() as usize, log.len() - 1]);
    // SAFETY: the options and the log outlive the link state, and the binary is copied before that ends.
    let binary = primary.enter(|api| unsafe {
        let mut link = Handle::default();
        call!(api, cuLinkCreate_v2(2, options.as_ptr(), values.as_mut_ptr(), &mut link))?;
        let (source, length, name) = (text.as_ptr(), text.count_bytes() + 1, c"kernel".as_ptr());
        let (mut start, mut size) = (ptr::null(), 0);
        let binary = call!(
            api,
            cuLinkAddData_v2(link, JIT_INPUT_PTX, source, length, name, 0, ptr::null(), ptr::null_mut())
        )
        .and_then(|()| call!(api, cuLinkComplete(link, &mut start, &mut size)))
        .map(|()| slice::from_raw_parts(start, size).to_vec());
        call!(api, cuLinkDestroy(link)).and(binary)
    });
    binary.map_err(|error| {
        error.in_build(&CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())
    })
}

pub struct Kernel {
    function: Handle,
    info: KernelInfo,
    registers: u32,
    argument_size: usize,
    /// The bytes of fixed shared memory that lead the dynamic kind: see [`rosehip_ir::undeclared_shared`].
    undeclared_shared: u32,
    dynamic_shared_limit: u32,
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
}

impl Kernel {
    pub fn new(context: &Arc<Context>, source: Source<'_>, interface: &Interface) -> Result<Self> {
        let binary = match source {
            Source::Code(code) => compile(&context.primary, code)?,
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
                dynamic_shared_limit,
                binary,
                module,
            })
        });
        kernel.map_err(|error| error.in_build(""))
    }

    /// Checks all that the driver would, since a launch may be submitted later. Returns it and its arguments.
    #[inline]
    pub fn prepare<'a>(launch: &Launch<'a>, context: &Arc<Context>) -> Result<(Call, &'a [u8])> {
        let kernel = (launch.kernel as &dyn Any).downcast_ref::<Self>();
        let kernel = kernel.filter(|kernel| Arc::ptr_eq(&kernel.module.context, context));
        let kernel = kernel.ok_or(Error::Invalid("a kernel of another context"))?;
        let arguments =
            launch.arguments.get(..kernel.argument_size).ok_or(Error::Invalid("a short argument block"))?;
        let dynamic_shared = launch.dynamic_shared.saturating_add(kernel.undeclared_shared);
        let shape = Shape { dynamic_shared, ..Shape::of(launch) };
        if shape.grid.contains(&0) || shape.block.contains(&0) {
            Err(Error::Invalid("an empty launch"))
        } else if shape.threads() > kernel.info.threads_per_block {
            Err(Error::BlockSize)
        } else if dynamic_shared > kernel.dynamic_shared_limit {
            Err(Error::LaunchResources)
        } else {
            Ok((Call { function: kernel.function, shape }, arguments))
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
        let Shape { grid: [gx, gy, gz], block: [bx, by, bz], dynamic_shared: shared } = self.shape;
        let (function, parameters) = (self.function, &arguments.as_ptr());
        // SAFETY: passed on to the caller. The driver copies the arguments.
        unsafe {
            if together {
                call!(
                    api,
                    cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, parameters)
                )
            } else {
                call!(
                    api,
                    cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, ptr::null())
                )
            }
        }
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
        let shared = dynamic_shared as usize + self.undeclared_shared as usize;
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
