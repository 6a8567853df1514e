//! Builds kernels, and launches them with as few driver calls as will do.

use std::any::Any;
use std::ffi::CString;
use std::ptr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use rosehip_hal::support::{Argument, Binder, Shape};
use rosehip_hal::{Error, KernelInfo, Launch, Result, Source};
use rosehip_host::os;
use rosehip_ir::{Code, ENTRY_POINT, Interface};
use rosehip_level_zero_sys::*;

use crate::api::{self, Handle};
use crate::context::Context;
use crate::list::{List, append};

#[derive(Clone, Copy)]
pub enum Mode {
    Plain,
    /// All blocks run at the same time.
    Cooperative,
}

/// The fields are in the order in which they are released.
pub struct Kernel {
    this: Weak<Self>,
    kernel: Handle,
    module: Handle,
    binder: Binder,
    info: KernelInfo,
    /// The block size that it was built for, or zeroes.
    required_block: [u32; 3],
    context: Arc<Context>,
}

impl Kernel {
    pub fn new(context: &Arc<Context>, source: Source<'_>, interface: &Interface) -> Result<Arc<Self>> {
        const ALL_MEMORY: u32 = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        let (api, limits) = (context.api, context.device.info.limits);
        let binder = Binder::new(interface, limits)?;
        let module = build(context, source)?;
        let name = CString::new(ENTRY_POINT).unwrap_or_default();
        let desc = ze_kernel_desc_t { pKernelName: name.as_ptr(), ..Default::default() };
        // SAFETY: the module is built and outlives the kernel, which no other thread has yet.
        let (kernel, properties): (_, ze_kernel_properties_t) = unsafe {
            let kernel = create!(api, zeKernelCreate(module.raw, &desc), zeKernelDestroy)
                .map_err(|error| error.in_build("the build succeeded but holds no usable kernel"))?;
            if interface.indirect_access {
                call!(api, zeKernelSetIndirectAccess(kernel.raw, ALL_MEMORY))?;
            }
            let properties = ask!(api, zeKernelGetProperties(kernel.raw))?;
            (kernel, properties)
        };
        let threads = properties.maxSubgroupSize.saturating_mul(properties.maxNumSubgroups);
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            kernel,
            module,
            binder,
            info: KernelInfo {
                threads_per_block: threads.min(limits.threads_per_block),
                private_size: properties.privateMemSize,
            },
            required_block: [
                properties.requiredGroupSizeX,
                properties.requiredGroupSizeY,
                properties.requiredGroupSizeZ,
            ],
            context: context.clone(),
        }))
    }

    /// The kernel of a launch, if it belongs to `context`.
    pub fn of<'a>(launch: &Launch<'a>, context: &Arc<Context>) -> Result<&'a Self> {
        let ours =
            (launch.kernel as &dyn Any).downcast_ref::<Self>().filter(|it| Arc::ptr_eq(&it.context, context));
        ours.ok_or(Error::Invalid("a kernel of another device"))
    }

    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a kernel that is borrowed is alive")
    }

    /// Refuses what the driver would, which may not see the launch until later.
    pub fn check(&self, shape: Shape) -> Result<()> {
        self.binder.check(shape)?;
        let fits = match self.required_block {
            [0, 0, 0] => shape.threads() <= self.info.threads_per_block,
            required => self.binder.group_size(shape) == required,
        };
        if !fits {
            Err(Error::BlockSize)
        } else if shape
            .grid
            .iter()
            .zip(self.context.device.properties.grid)
            .any(|(&blocks, most)| blocks > most)
        {
            Err(Error::Unsupported("a grid this large"))
        } else {
            Ok(())
        }
    }

    pub fn append(&self, list: &mut List, arguments: &[u8], shape: Shape, mode: Mode) -> Result<()> {
        let (kernel, generation) = (self.kernel.raw, self.context.generation.load(Ordering::Acquire));
        let _bound = self.binder.bind(arguments, shape, generation, |argument| self.set(argument))?;
        let [x, y, z] = shape.grid;
        let groups = ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z };
        // SAFETY: every argument is set, and both the kernel and the list are locked.
        unsafe {
            match mode {
                Mode::Plain => append!(list, zeCommandListAppendLaunchKernel(kernel, &groups)),
                Mode::Cooperative => {
                    let most: u32 = ask!(self.context.api, zeKernelSuggestMaxCooperativeGroupCount(kernel))?;
                    if x.saturating_mul(y).saturating_mul(z) > most {
                        return Err(Error::LaunchResources);
                    }
                    append!(list, zeCommandListAppendLaunchCooperativeKernel(kernel, &groups))
                }
            }
        }
    }

    /// The binder's lock is held.
    fn set(&self, argument: Argument<'_>) -> Result<()> {
        let (api, kernel) = (self.context.api, self.kernel.raw);
        let (index, size, value) = match &argument {
            Argument::Value { index, bytes } => (index, bytes.len(), bytes.as_ptr().cast()),
            Argument::Pointer { index, address: 0 } => (index, 8, ptr::null()),
            Argument::Pointer { index, address } => (index, 8, ptr::from_ref(address).cast()),
            Argument::Local { index, size } => (index, *size, ptr::null()),
            &Argument::Block([x, y, z]) => {
                // SAFETY: no other thread uses the kernel.
                return unsafe { call!(api, zeKernelSetGroupSize(kernel, x, y, z)) };
            }
            Argument::Allocations => return Ok(()),
        };
        // SAFETY: the value has that size, and no other thread uses the kernel.
        unsafe { call!(api, zeKernelSetArgumentValue(kernel, *index, size, value)) }
    }
}

impl rosehip_hal::Kernel for Kernel {
    fn info(&self) -> KernelInfo {
        self.info
    }

    fn binary(&self) -> Result<Option<Vec<u8>>> {
        // SAFETY: the module is live, and `list` passes room for as many bytes as it says.
        let query = |size, out| unsafe {
            call!(self.context.api, zeModuleGetNativeBinary(self.module.raw, size, out))
        };
        Ok(Some(os::on_big_stack(|| api::list(query))??).filter(|binary| !binary.is_empty()))
    }
}

fn build(context: &Context, source: Source<'_>) -> Result<Handle> {
    let (format, input, size) = match source {
        Source::Code(Code::SpirV(words)) => {
            (ZE_MODULE_FORMAT_IL_SPIRV, words.as_ptr().cast(), size_of_val(&words[..]))
        }
        Source::Code(_) => return Err(Error::Unsupported("any code but SPIR-V")),
        Source::Binary(bytes) => (ZE_MODULE_FORMAT_NATIVE, bytes.as_ptr(), bytes.len()),
    };
    let desc = ze_module_desc_t {
        format,
        inputSize: size,
        pInputModule: input,
        pBuildFlags: context.device.properties.build_flags.as_ptr(),
        ..Default::default()
    };
    let (api, mut module, mut log) = (context.api, ze_handle_t::NULL, ze_handle_t::NULL);
    // The validation layer does not learn of a failed build's log, and would refuse to read or destroy it.
    let wanted = if api.checks_handles() { ptr::null_mut() } else { &raw mut log };
    // SAFETY: the input has that size. A log comes even with a failure, and a module only with success.
    unsafe {
        let built =
            call!(api, zeModuleCreate(context.handle.raw, context.device.raw, &desc, &mut module, wanted));
        let log = Handle::new(api, log, api.functions.zeModuleBuildLogDestroy);
        built.map(|()| Handle::new(api, module, api.functions.zeModuleDestroy)).map_err(|error| {
            let read =
                || api::list(|size, out| call!(api, zeModuleBuildLogGetString(log.raw, size, out))).ok();
            error.in_build(&api::text(
                &(log.raw != ze_handle_t::NULL).then(read).flatten().unwrap_or_default(),
            ))
        })
    }
}
