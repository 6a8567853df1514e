//! Modules of one kernel each, and their launches.

use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::{Arc, Mutex, Weak};

use rosehip_level_zero_sys::{ze_handle_t as Handle, *};

use crate::cards::card;
use crate::device::{Context, check_device, local_memory, max_group_size};
use crate::list::Work;
use crate::memory::{self, Allocation};
use crate::object::{self, Object, typed};
use crate::opencl::{self, Argument, Input};
use crate::spirv::{self, ATOMIC, GLOBAL, LOCAL, VALUE};
use crate::violation;

/// A native binary is this, a letter for each parameter, a zero, and OpenCL's binary.
const MAGIC: &[u8] = b"test gpu";

struct Module {
    program: opencl::Program,
    parameters: Vec<u8>,
}

struct Log(Vec<u8>);

struct Kernel {
    kernel: Arc<opencl::Kernel>,
    module: Arc<Object<Module>>,
    /// Each with the allocation that it pointed into when it was set.
    arguments: Vec<Option<(Argument, Weak<Object<Allocation>>)>>,
    group: Option<[u32; 3]>,
    is_indirect: bool,
}

/// OpenCL's options for these flags.
fn options(flags: &CStr) -> String {
    let flags: Vec<_> = flags.to_str().expect("flags are text").split_whitespace().collect();
    let has_wide_offsets = flags.contains(&"-ze-opt-greater-than-4GB-buffer-required");
    require!(has_wide_offsets, "a kernel with 32-bit offsets");
    let option = |flag: &&str| match *flag {
        "-ze-fp32-correctly-rounded-divide-sqrt" => " -cl-fp32-correctly-rounded-divide-sqrt",
        "-ze-opt-greater-than-4GB-buffer-required" => "",
        _ => violation(format_args!("the unknown flag {flag}")),
    };
    ["-cl-uniform-work-group-size"].into_iter().chain(flags.iter().map(option)).collect()
}

/// Takes the kernel's arguments as they are now.
pub fn launch(kernel: Handle, groups: &ze_group_count_t) -> Work {
    let object = object::get::<Mutex<Kernel>>(kernel);
    let state = object.exclusively();
    let group = state.group.unwrap_or_else(|| violation(format_args!("a launch with no group size")));
    let (mut arguments, mut memory, mut local) = (Vec::new(), Vec::new(), 0);
    for (argument, &kind) in state.arguments.iter().zip(&state.module.parameters) {
        let (argument, then) =
            argument.as_ref().unwrap_or_else(|| violation(format_args!("an argument is not set")));
        match *argument {
            Argument::Pointer(address) => memory.extend(memory::find(address, 0).inspect(|now| {
                require!(
                    then.as_ptr() == Arc::as_ptr(now),
                    "a pointer argument is older than its allocation"
                );
                require!(kind != ATOMIC || now.takes_atomics(), "an atomic on pinned memory");
            })),
            Argument::Local(size) => local += size,
            Argument::Value(_) => {}
        }
        arguments.push(argument.clone());
    }
    require!(local <= local_memory() as usize, "{local} bytes of local memory");
    let (kernel, is_indirect) = (state.kernel.clone(), state.is_indirect);
    let groups = [groups.groupCountX, groups.groupCountY, groups.groupCountZ];
    Work {
        memory,
        kernel: Some(object.life.clone()),
        run: Box::new(move |engine| {
            engine.access.open_resident(is_indirect);
            engine.queue.run(&kernel, &arguments, groups, group);
        }),
    }
}

/// Answers a query for a size, or for that many bytes.
unsafe fn answer_bytes(bytes: &[u8], size: *mut usize, out: *mut u8) {
    // SAFETY: `out` is null, or has room for `size` bytes.
    unsafe {
        if !out.is_null() {
            require!(*size >= bytes.len(), "a buffer that is too short");
            out.copy_from(bytes.as_ptr(), bytes.len());
        }
        *size = bytes.len();
    }
}

entries!(
    fn zeModuleCreate(
        context: Handle,
        device: Handle,
        desc: *const ze_module_desc_t,
        module: *mut Handle,
        log: *mut Handle,
    ) {
        check_device(device);
        let (context, desc) = (object::get::<Context>(context), typed(desc));
        let bytes = slice::from_raw_parts(desc.pInputModule, desc.inputSize);
        let (parameters, input) = match desc.format {
            ZE_MODULE_FORMAT_IL_SPIRV => {
                let module = spirv::Module::new(bytes);
                module.check(card()).unwrap_or_else(|fault| violation(format_args!("{fault}")));
                (module.parameters(), Input::SpirV(module.for_cpu()))
            }
            _ => {
                let rest = bytes.strip_prefix(MAGIC).ok_or(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)?;
                let letters =
                    CStr::from_bytes_until_nul(rest).map_err(|_| ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)?;
                (letters.to_bytes().to_vec(), Input::Binary(&rest[letters.count_bytes() + 1..]))
            }
        };
        let built = opencl::Program::build(input, &options(CStr::from_ptr(desc.pBuildFlags)));
        if !log.is_null() {
            *log = object::add(Some(&context.life), Log(built.as_ref().err().cloned().unwrap_or(vec![0])))
                .handle;
        }
        let program = built.map_err(|_| ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)?;
        *module = object::add(Some(&context.life), Module { program, parameters }).handle;
    }

    fn zeModuleDestroy(module: Handle) {
        object::destroy::<Module>(module);
    }

    fn zeModuleGetNativeBinary(module: Handle, size: *mut usize, binary: *mut u8) {
        let module = object::get::<Module>(module);
        answer_bytes(&[MAGIC, &module.parameters, &[0], &module.program.binary()].concat(), size, binary);
    }

    fn zeModuleBuildLogGetString(log: Handle, size: *mut usize, text: *mut u8) {
        answer_bytes(&object::get::<Log>(log).0, size, text);
    }

    fn zeModuleBuildLogDestroy(log: Handle) {
        object::destroy::<Log>(log);
    }

    fn zeKernelCreate(module: Handle, desc: *const ze_kernel_desc_t, out: *mut Handle) {
        let module = object::get::<Module>(module);
        let name = CStr::from_ptr(typed(desc).pKernelName);
        let kernel = Arc::new(module.program.kernel(name).ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_NAME)?);
        let arguments = vec![None; module.parameters.len()];
        let kernel = Kernel { kernel, module: module.clone(), arguments, group: None, is_indirect: false };
        *out = object::add(Some(&module.life), Mutex::new(kernel)).handle;
    }

    fn zeKernelDestroy(kernel: Handle) {
        object::destroy::<Mutex<Kernel>>(kernel);
    }

    fn zeKernelGetProperties(kernel: Handle, out: *mut ze_kernel_properties_t) {
        let (kernel, out) = (object::get::<Mutex<Kernel>>(kernel), typed(out));
        let kernel = kernel.exclusively();
        out.numKernelArgs = kernel.arguments.len() as u32;
        [out.requiredGroupSizeX, out.requiredGroupSizeY, out.requiredGroupSizeZ] =
            kernel.kernel.required_group;
        (out.maxSubgroupSize, out.maxNumSubgroups) = (16, max_group_size() / 16);
    }

    fn zeKernelSetIndirectAccess(kernel: Handle, flags: u32) {
        let is_indirect = flags & ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE != 0;
        object::get::<Mutex<Kernel>>(kernel).exclusively().is_indirect = is_indirect;
    }

    fn zeKernelSetGroupSize(kernel: Handle, x: u32, y: u32, z: u32) {
        let kernel = object::get::<Mutex<Kernel>>(kernel);
        let mut kernel = kernel.exclusively();
        let fits = (1..=max_group_size()).contains(&x.saturating_mul(y).saturating_mul(z))
            && [[0; 3], [x, y, z]].contains(&kernel.kernel.required_group);
        kernel.group = Some(fits.then_some([x, y, z]).ok_or(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION)?);
    }

    fn zeKernelSuggestMaxCooperativeGroupCount(kernel: Handle, groups: *mut u32) {
        require!(object::get::<Mutex<Kernel>>(kernel).exclusively().group.is_some(), "no group size is set");
        *groups = 1;
    }

    fn zeKernelSetArgumentValue(kernel: Handle, index: u32, size: usize, value: *const c_void) {
        let kernel = object::get::<Mutex<Kernel>>(kernel);
        let mut kernel = kernel.exclusively();
        kernel.arguments[index as usize] =
            Some(match (kernel.module.parameters[index as usize], size, value.is_null()) {
                (GLOBAL | ATOMIC, 8, is_null) => {
                    let address = if is_null { 0 } else { value.cast::<usize>().read_unaligned() };
                    (
                        Argument::Pointer(address),
                        memory::find(address, 0).as_ref().map(Arc::downgrade).unwrap_or_default(),
                    )
                }
                (LOCAL, 1.., true) => (Argument::Local(size), Weak::new()),
                (VALUE, _, false) => {
                    (Argument::Value(slice::from_raw_parts(value.cast(), size).to_vec()), Weak::new())
                }
                _ => violation(format_args!("argument {index} is of another kind")),
            });
    }
);
