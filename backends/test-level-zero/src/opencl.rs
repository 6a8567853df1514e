//! The OpenCL driver that runs the kernels. It takes SPIR-V, and its kernels reach all of the process's memory.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::{LazyLock, Mutex};

use opencl_sys::*;

use crate::lock;
use crate::real::REAL;

macro_rules! cl {
    ($name:ident($($argument:expr),*)) => {
        (*REAL.table).$name.unwrap()($($argument as _),*)
    };
}

/// The handles of the device and the context.
static DRIVER: LazyLock<[usize; 2]> = LazyLock::new(|| {
    let mut device = 0usize;
    // SAFETY: there is room for one device.
    unsafe {
        assert_eq!(
            cl!(clGetDeviceIDs(REAL.platform, CL_DEVICE_TYPE_CPU, 1, &raw mut device, NULL)),
            CL_SUCCESS
        );
        [device, cl!(clCreateContext(NULL, 1, &raw const device, None, NULL, NULL)) as usize]
    }
});

/// Stands for any null pointer.
const NULL: usize = 0;

pub fn start() {
    LazyLock::force(&DRIVER);
}

pub enum Input<'a> {
    SpirV(Vec<u8>),
    Binary(&'a [u8]),
}

pub struct Program(usize);

impl Program {
    /// The error is the log, as a C string.
    pub fn build(input: Input<'_>, options: &str) -> Result<Self, Vec<u8>> {
        let ([device, context], options) = (*DRIVER, CString::new(options).expect("options hold no zero"));
        // SAFETY: each pointer comes with its length.
        unsafe {
            let program = match input {
                Input::SpirV(bytes) => cl!(clCreateProgramWithIL(context, bytes.as_ptr(), bytes.len(), NULL)),
                Input::Binary(bytes) => {
                    let (size, mut bytes) = (bytes.len(), bytes.as_ptr());
                    cl!(clCreateProgramWithBinary(
                        context,
                        1,
                        &raw const device,
                        &raw const size,
                        &raw mut bytes,
                        NULL,
                        NULL
                    ))
                }
            };
            let program =
                Self(ptr::NonNull::new(program).ok_or(c"unreadable".to_bytes_with_nul())?.as_ptr() as usize);
            if cl!(clBuildProgram(program.0, 0, NULL, options.as_ptr(), None, NULL)) == CL_SUCCESS {
                return Ok(program);
            }
            let mut log = vec![0u8; 1 << 20];
            cl!(clGetProgramBuildInfo(
                program.0,
                device,
                CL_PROGRAM_BUILD_LOG,
                log.len() - 1,
                log.as_mut_ptr(),
                NULL
            ));
            Err(log)
        }
    }

    pub fn binary(&self) -> Vec<u8> {
        let mut size = 0usize;
        // SAFETY: the program has one device, so each query is of one size or of one pointer to that many bytes.
        unsafe {
            assert_eq!(
                cl!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES, 8, &raw mut size, NULL)),
                CL_SUCCESS
            );
            let mut binary = vec![0u8; size];
            let mut target = binary.as_mut_ptr();
            assert_eq!(
                cl!(clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, 8, &raw mut target, NULL)),
                CL_SUCCESS
            );
            binary
        }
    }

    pub fn kernel(&self, name: &CStr) -> Option<Kernel> {
        let (mut required, key) = ([0usize; 3], CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        // SAFETY: the program is built, and the query is of three sizes.
        unsafe {
            let kernel = ptr::NonNull::new(cl!(clCreateKernel(self.0, name.as_ptr(), NULL)))?.as_ptr();
            assert_eq!(
                cl!(clGetKernelWorkGroupInfo(kernel, DRIVER[0], key, 24, &raw mut required, NULL)),
                CL_SUCCESS
            );
            Some(Kernel {
                raw: Mutex::new(kernel as usize),
                required_group: required.map(|size| size as u32),
            })
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is ours.
        unsafe { cl!(clReleaseProgram(self.0)) };
    }
}

pub struct Kernel {
    raw: Mutex<usize>,
    pub required_group: [u32; 3],
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the kernel is ours.
        unsafe { cl!(clReleaseKernel(*lock(&self.raw))) };
    }
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Pointer(usize),
    Local(usize),
}

/// It is made for its first kernel.
#[derive(Default)]
pub struct Queue(Option<cl_command_queue>);

impl Queue {
    /// Returns once the kernel has run.
    pub fn run(&mut self, kernel: &Kernel, arguments: &[Argument], groups: [u32; 3], group: [u32; 3]) {
        let local = group.map(|size| size as usize);
        let global = [0, 1, 2].map(|axis| groups[axis] as usize * local[axis]);
        let kernel = lock(&kernel.raw);
        // SAFETY: each value comes with its size, and the kernel is locked until it is enqueued.
        unsafe {
            let create = || cl!(clCreateCommandQueueWithProperties(DRIVER[1], DRIVER[0], NULL, NULL));
            let queue = *self.0.get_or_insert_with(create);
            for (index, argument) in arguments.iter().enumerate() {
                let status = match argument {
                    Argument::Value(bytes) => {
                        cl!(clSetKernelArg(*kernel, index, bytes.len(), bytes.as_ptr()))
                    }
                    Argument::Pointer(address) => cl!(clSetKernelArgSVMPointer(*kernel, index, *address)),
                    Argument::Local(size) => cl!(clSetKernelArg(*kernel, index, *size, NULL)),
                };
                require!(status == CL_SUCCESS, "OpenCL refuses argument {index} with error {status}");
            }
            let (global, local) = (global.as_ptr(), local.as_ptr());
            let status = cl!(clEnqueueNDRangeKernel(queue, *kernel, 3, NULL, global, local, 0, NULL, NULL));
            drop(kernel);
            require!(status == CL_SUCCESS, "OpenCL refuses a launch with error {status}");
            assert_eq!(cl!(clFinish(queue)), CL_SUCCESS);
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue is ours.
        self.0.map(|queue| unsafe { cl!(clReleaseCommandQueue(queue)) });
    }
}
