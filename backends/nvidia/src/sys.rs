//! The numbers and layouts of the driver's interface, as of CUDA 12.

use std::ffi::c_void;

/// A context, stream, event, module, function, graph or link state. It is only ever passed back to the driver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

pub mod status {
    pub const SUCCESS: i32 = 0;
    pub const INVALID_VALUE: i32 = 1;
    pub const OUT_OF_MEMORY: i32 = 2;
    pub const NO_DEVICE: i32 = 100;
    pub const INVALID_IMAGE: i32 = 200;
    pub const ECC_UNCORRECTABLE: i32 = 214;
    pub const INVALID_PTX: i32 = 218;
    pub const NOT_READY: i32 = 600;
    pub const ILLEGAL_ADDRESS: i32 = 700;
    pub const LAUNCH_OUT_OF_RESOURCES: i32 = 701;
    pub const LAUNCH_TIMEOUT: i32 = 702;
    pub const PEER_ACCESS_ALREADY_ENABLED: i32 = 704;
    pub const ASSERT: i32 = 710;
    pub const HOST_MEMORY_ALREADY_REGISTERED: i32 = 712;
    pub const HARDWARE_STACK_ERROR: i32 = 714;
    pub const ILLEGAL_INSTRUCTION: i32 = 715;
    pub const MISALIGNED_ADDRESS: i32 = 716;
    pub const INVALID_ADDRESS_SPACE: i32 = 717;
    pub const INVALID_PC: i32 = 718;
    pub const LAUNCH_FAILED: i32 = 719;
    pub const COOPERATIVE_LAUNCH_TOO_LARGE: i32 = 720;
    pub const NOT_SUPPORTED: i32 = 801;
}

pub mod device_attribute {
    pub const THREADS_PER_BLOCK: i32 = 1;
    /// Along x. Those along y and z follow.
    pub const BLOCK: i32 = 2;
    /// Likewise.
    pub const GRID: i32 = 5;
    pub const CLOCK_KHZ: i32 = 13;
    pub const MULTIPROCESSORS: i32 = 16;
    pub const INTEGRATED: i32 = 18;
    pub const ECC_ENABLED: i32 = 32;
    pub const PCI_BUS: i32 = 33;
    pub const PCI_DEVICE: i32 = 34;
    pub const MEMORY_CLOCK_KHZ: i32 = 36;
    pub const MEMORY_BUS_WIDTH: i32 = 37;
    pub const L2_CACHE: i32 = 38;
    pub const THREADS_PER_MULTIPROCESSOR: i32 = 39;
    pub const COPY_ENGINES: i32 = 40;
    pub const UNIFIED_ADDRESSING: i32 = 41;
    pub const PCI_DOMAIN: i32 = 50;
    pub const MAJOR: i32 = 75;
    pub const MINOR: i32 = 76;
    pub const STREAM_PRIORITIES: i32 = 78;
    pub const SHARED_PER_MULTIPROCESSOR: i32 = 81;
    pub const CONCURRENT_MANAGED_ACCESS: i32 = 89;
    pub const HOST_POINTER_FOR_REGISTERED_MEMORY: i32 = 91;
    pub const SHARED_PER_BLOCK_OPT_IN: i32 = 97;
    pub const VIRTUAL_MEMORY: i32 = 102;
    pub const BLOCKS_PER_MULTIPROCESSOR: i32 = 106;
}

pub mod function_attribute {
    pub const THREADS_PER_BLOCK: i32 = 0;
    pub const STATIC_SHARED: i32 = 1;
    pub const LOCAL_SIZE: i32 = 3;
    pub const REGISTERS: i32 = 4;
    pub const DYNAMIC_SHARED_LIMIT: i32 = 8;
}

pub mod pointer_attribute {
    pub const MEMORY_TYPE: i32 = 2;
    pub const IS_MANAGED: i32 = 8;
    pub const DEVICE: i32 = 9;
    pub const RANGE_START: i32 = 11;
    pub const RANGE_SIZE: i32 = 12;
}

pub const JIT_ERROR_LOG: i32 = 5;
pub const JIT_ERROR_LOG_SIZE: i32 = 6;
pub const JIT_INPUT_PTX: i32 = 1;

pub const STREAM_NON_BLOCKING: u32 = 1;
pub const EVENT_DISABLE_TIMING: u32 = 2;
/// For pinned and for registered memory: every context may use it, and kernels reach it.
pub const HOST_PORTABLE_AND_MAPPED: u32 = 1 | 2;
pub const MANAGED_ATTACH_GLOBAL: u32 = 1;
pub const IPC_LAZY_PEER_ACCESS: u32 = 1;
/// In place of a device's number.
pub const CPU: i32 = -1;

pub const MEMORY_TYPE_DEVICE: u32 = 2;
/// The driver tells by the address.
pub const MEMORY_TYPE_UNIFIED: u32 = 4;

pub const ALLOCATION_PINNED: u32 = 1;
pub const HANDLE_FILE_DESCRIPTOR: u32 = 1;
pub const LOCATION_DEVICE: u32 = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct IpcHandle(pub [u8; 64]);

/// The source or the target of a [`Copy3d`].
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CopySide {
    /// A byte, a row, a slice and a level of detail.
    pub origin: [usize; 4],
    pub memory_type: u32,
    pub host: usize,
    pub address: u64,
    pub array: Handle,
    pub reserved: usize,
    pub pitch: usize,
    pub rows_per_slice: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
}

/// `rows` of `count` elements, each of `element` bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fill2d {
    pub address: u64,
    pub pitch: usize,
    pub value: u32,
    pub element: u32,
    pub count: usize,
    pub rows: usize,
}

pub const LAUNCH_COOPERATIVE: u32 = 2;
/// NVIDIA calls it programmatic stream serialisation.
pub const LAUNCH_BEFORE_PREDECESSOR_ENDS: u32 = 6;

#[repr(C)]
pub struct LaunchAttribute {
    pub kind: u32,
    pub value: [u64; 8],
}

#[repr(C)]
pub struct LaunchConfig<'a> {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub stream: Handle,
    pub attributes: &'a LaunchAttribute,
    pub count: u32,
}

#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub parameters: *const *const u8,
    pub extra: *const c_void,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub device: i32,
}

#[repr(C)]
pub struct AllocationProperties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: Location,
    pub reserved: [u64; 2],
}

#[repr(C)]
pub struct AccessDescription {
    pub location: Location,
    pub flags: u32,
}
