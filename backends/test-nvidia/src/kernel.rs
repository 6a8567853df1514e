//! Modules and launches. The "machine code" of a kernel is its PTX.

use std::ffi::{CStr, CString, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rosehip_nvidia::sys::function_attribute::*;
use rosehip_nvidia::sys::status::*;
use rosehip_nvidia::sys::*;

use crate::ptx::{self, Launch, Program};
use crate::stream::{self, Work};
use crate::{Status, add, device, find, remove, valid};

/// Without asking, a block has this much shared memory.
const DEFAULT_SHARED: usize = 48 << 10;
const REGISTER_COUNT: i32 = 40;

struct Link {
    /// The address and the size of the caller's buffer.
    log: [usize; 2],
    text: OnceLock<CString>,
}

/// A function has its module's handle.
struct Module {
    program: Program,
    dynamic_shared_limit: AtomicUsize,
}

impl Module {
    fn resident_blocks(&self, threads: u32, dynamic_shared: usize) -> u32 {
        let by_shared = (100 << 10) / (self.program.static_shared + dynamic_shared + 1024);
        (1536 / threads.next_multiple_of(32)).min(by_shared as u32).min(24)
    }
}

pub fn launch(node: &KernelNode, together: bool) -> Status<Work> {
    let &KernelNode { function, grid, block, dynamic_shared, parameters, extra } = node;
    let (module, threads, dynamic_shared) =
        (find::<Module>(function), block.iter().product(), dynamic_shared as usize);
    valid(extra.is_null() && (1..=module.program.most_threads).contains(&threads) && !grid.contains(&0))?;
    valid(
        grid[1].max(grid[2]) <= 65535
            && dynamic_shared <= module.dynamic_shared_limit.load(Ordering::Relaxed),
    )?;
    let room = module.resident_blocks(threads, dynamic_shared) * device::MULTIPROCESSOR_COUNT as u32;
    if together && grid.iter().product::<u32>() > room {
        return Err(COOPERATIVE_LAUNCH_TOO_LARGE);
    }
    // SAFETY: the caller passes the kernel's one parameter.
    let arguments = unsafe { slice::from_raw_parts(*parameters, module.program.argument_size) }.to_vec();
    let launch = Launch { device: device::current(), grid, block, dynamic_shared, arguments, together };
    let module = Arc::downgrade(&module);
    Ok(Arc::new(move || {
        ptx::run(&module.upgrade().expect("a launch of an unloaded kernel").program, &launch)
    }))
}

exports! {
    fn cuLinkCreate_v2(count: u32, options: &[i32; 2], values: &[usize; 2], link: &mut Handle) {
        assert_eq!((count, *options), (2, [JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE]));
        *link = add(Link { log: *values, text: OnceLock::new() });
        Ok(())
    }

    fn cuLinkAddData_v2(link: Handle, kind: i32, text: *const c_char, size: usize) {
        // SAFETY: the caller passes a C string.
        let (link, text) = (find::<Link>(link), unsafe { CStr::from_ptr(text) });
        assert_eq!((kind, size), (JIT_INPUT_PTX, text.count_bytes() + 1));
        if let Err(problem) = Program::parse(text.to_str().unwrap()) {
            // SAFETY: the log is the caller's, and of that size.
            unsafe { problem.as_ptr().copy_to(link.log[0] as *mut u8, problem.len().min(link.log[1])) };
            return Err(INVALID_PTX);
        }
        link.text.set(text.into()).or(Err(INVALID_VALUE))
    }

    fn cuLinkComplete(link: Handle, start: &mut *const c_char, size: &mut usize) {
        let link = find::<Link>(link);
        let text = link.text.get().ok_or(INVALID_VALUE)?;
        (*start, *size) = (text.as_ptr(), text.count_bytes() + 1);
        Ok(())
    }

    fn cuLinkDestroy(link: Handle) { remove::<Link>(link) }

    fn cuModuleLoadData(binary: *const c_char) => Handle {
        // SAFETY: a binary from `cuLinkComplete` is a C string.
        let program = Program::parse(&unsafe { CStr::from_ptr(binary) }.to_string_lossy()).or(Err(INVALID_IMAGE))?;
        let dynamic_shared_limit = DEFAULT_SHARED.checked_sub(program.static_shared).ok_or(INVALID_PTX)?.into();
        Ok(add(Module { program, dynamic_shared_limit }))
    }

    fn cuModuleUnload(module: Handle) {
        stream::wait_for_device();
        remove::<Module>(module)
    }

    fn cuModuleGetFunction(module: Handle, _name: *const c_char) => Handle {
        find::<Module>(module);
        Ok(module)
    }

    fn cuFuncGetAttribute(attribute: i32, function: Handle) => i32 {
        let program = &find::<Module>(function).program;
        match attribute {
            THREADS_PER_BLOCK => Ok(program.most_threads as i32),
            STATIC_SHARED => Ok(program.static_shared as i32),
            LOCAL_SIZE => Ok(program.local_size as i32),
            REGISTERS => Ok(REGISTER_COUNT),
            _ => Err(INVALID_VALUE),
        }
    }

    fn cuFuncSetAttribute(function: Handle, attribute: i32, value: i32) {
        let module = find::<Module>(function);
        valid(attribute == DYNAMIC_SHARED_LIMIT && module.program.static_shared + value as usize <= device::SHARED_LIMIT)?;
        module.dynamic_shared_limit.store(value as usize, Ordering::Relaxed);
        Ok(())
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(function: Handle, threads: i32, dynamic_shared: usize) => i32 {
        valid(threads > 0).map(|()| find::<Module>(function).resident_blocks(threads as u32, dynamic_shared) as i32)
    }

    fn cuLaunchKernelEx(config: &LaunchConfig, function: Handle, parameters: *const *const u8, extra: *const c_void) {
        let &LaunchConfig { grid, block, dynamic_shared, stream, attributes, count } = config;
        let has = |kind| count == 1 && attributes.kind == kind && attributes.value[0] == 1;
        let first = &find::<Module>(function).program.instructions[0];
        assert!(!has(LAUNCH_BEFORE_PREDECESSOR_ENDS) || first.opcode == "griddepcontrol", "a kernel may start too early");
        let node = KernelNode { function, grid, block, dynamic_shared, parameters, extra };
        stream::submit(stream, launch(&node, has(LAUNCH_COOPERATIVE))?)
    }
}
