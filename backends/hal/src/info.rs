//! What a device is and what it can do.

use rosehip_ir::Target;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    pub name: String,
    pub vendor_id: u32,
    pub kind: DeviceKind,
    /// The interface, the driver and its version, for people.
    pub driver: String,
    /// Of several drivers for the same hardware, the one with the lowest rank is used.
    pub driver_rank: u8,
    /// Changes with everything that a native binary depends on besides its code: part of the kernel cache's key.
    pub compiler_id: String,
    /// The driver's UUID for the device, or else one made from its names.
    pub uuid: [u8; 16],
    pub pci: Option<PciAddress>,
    pub compute_units: u32,
    pub clock_mhz: u32,
    /// Ten times the major version plus the minor one, if the hardware has a compute capability of its own.
    pub compute_capability: Option<u32>,
    /// `None` where the driver does not tell.
    pub hardware: Option<Hardware>,
    pub target: Target,
    pub limits: Limits,
    pub capabilities: Capabilities,
}

/// What one compute unit holds at once, and how fast the memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hardware {
    pub threads_per_unit: u32,
    pub blocks_per_unit: u32,
    pub shared_memory_per_unit: u32,
    pub memory_clock_khz: u32,
    pub memory_bus_bits: u32,
    pub copy_engines: u32,
}

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    DiscreteGpu,
    IntegratedGpu,
    Cpu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub memory: u64,
    /// The largest single allocation.
    pub allocation: u64,
    /// The last-level cache.
    pub cache: u64,
    /// Static and dynamic shared memory of one block together. Room for emulated warps is already taken off.
    pub shared_memory: u32,
    pub threads_per_block: u32,
    pub block: [u32; 3],
    /// Blocks in each dimension of a grid.
    pub grid: [u32; 3],
    /// All the arguments of one kernel.
    pub arguments: u32,
    /// How many blocks are sure to run at the same time, so that they may wait for each other.
    pub concurrent_blocks: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// [`crate::MemoryKind::Device`] is the host's own memory: while no command uses it, a copy may be a `memcpy`.
    pub host_accessible_device_memory: bool,
    /// The host may touch `Host` and `Managed` memory at any time.
    ///
    /// Without this (coarse-grain SVM) the back end takes a whole allocation from the host for the commands that
    /// use it, and hands it back when their queue is finished or a later marker completes. The caller then gives
    /// each such allocation a [`crate::Memory`] of its own instead of pooling, and copies through a queue.
    pub concurrent_host_access: bool,
    /// That holds at least for `Managed` memory.
    pub concurrent_managed_access: bool,
    /// [`crate::Context::register`] works, and kernels can in fact reach all host memory. Each allocation is then
    /// whole pages of its own.
    pub register_host_memory: bool,
    /// [`crate::Context::register`] pins pages, and kernels reach no other memory of the host's.
    pub pins_host_memory: bool,
    /// `Managed` memory moves to whoever touches it, so copies and fills are best left to a queue.
    pub migrates_managed_memory: bool,
    /// [`crate::Memory::export`] works on `Device` memory.
    pub exports_memory: bool,
    /// It has [`crate::Context::virtual_memory`].
    pub virtual_memory: bool,
    /// Queues of different [`crate::Priority`] are scheduled differently.
    pub queue_priorities: bool,
    /// [`crate::Context::record`] takes launches, and a replay is cheaper than they are.
    pub records_launches: bool,
    /// It takes copies and fills too.
    pub records_transfers: bool,
    /// It has [`crate::Queue::run_engine`]: for the host's libraries on a CPU, and for CUDA's on a GPU.
    pub runs_engines: bool,
    /// Loading a kernel, by [`crate::Context::build`] or for the first timed marker, waits for the kernels that are
    /// running and holds up launches meanwhile.
    pub loading_waits_for_kernels: bool,
    /// How many kernels may be built side by side before the program asks for them. 0 where that does harm.
    pub parallel_builds: u32,
    /// The driver lists only the devices that `CUDA_VISIBLE_DEVICES` names, in that order.
    pub obeys_cuda_visible_devices: bool,
    pub error_correction: bool,
}

/// What the driver says of one built kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    /// The largest block that the driver promises to run. A driver may accept more, so only
    /// [`crate::Error::BlockSize`] tells that a block is too large.
    pub threads_per_block: u32,
    /// Bytes of private memory for each thread.
    pub private_size: u32,
}
