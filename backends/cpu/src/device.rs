//! What the device is and can do.

use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use rosehip_hal::support::MAX_THREADS_PER_BLOCK;
use rosehip_hal::{
    self as hal, Capabilities, DeviceInfo, DeviceKind, Error, Limits, Offer, Rejection, Result,
};
use rosehip_host::os;
use rosehip_ir::{Code, Interface, Target, cpu};

use crate::context::Context;
use crate::llvm::{self, Llvm};
use crate::pool::{CORES, RESIDENT_BLOCKS};
use crate::processor::{self, Instructions};

/// Kernels read their arguments from one block of memory, of any size that the compiler takes.
const ARGUMENTS: u32 = 64 << 10;

const MOST_DEVICES: u64 = 16;

pub struct Device {
    pub info: DeviceInfo,
    instructions: Instructions,
    /// Or why there is none.
    llvm: Result<Llvm, String>,
}

/// The devices that the processor plays, or one reason why it plays none.
///
/// Without LLVM it is only offered if it `is_asked_for`, and then runs what the kernel cache holds.
pub fn offers(is_asked_for: bool) -> Vec<Offer> {
    let devices = count()
        .map_err(|reason| Rejection { device: processor::name(), reason })
        .and_then(|count| (0..count).map(|ordinal| offer(is_asked_for, ordinal, count)).collect());
    devices.map_or_else(|rejection| vec![Err(rejection)], |all: Vec<_>| all.into_iter().map(Ok).collect())
}

/// As `ROSEHIP_CPU_DEVICES` asks.
pub fn count() -> Result<u64, String> {
    let Some(wish) = env::var_os("ROSEHIP_CPU_DEVICES").filter(|wish| !wish.is_empty()) else { return Ok(1) };
    let wish = wish.to_string_lossy();
    let count = wish.trim().parse().ok().filter(|count| (1..=MOST_DEVICES).contains(count));
    count.ok_or_else(|| format!("ROSEHIP_CPU_DEVICES: `{wish}` is not a number from 1 to {MOST_DEVICES}"))
}

/// One of `count` devices, which share the cores and divide the memory.
fn offer(is_asked_for: bool, ordinal: u64, count: u64) -> Offer {
    let name = processor::name();
    let reject = |reason| Rejection { device: name.clone(), reason };
    let (instructions, llvm) = (Instructions::choose().map_err(reject)?, Llvm::find());
    let note = match &llvm {
        Ok(_) => format!("LLVM {}", llvm::VERSION),
        Err(_) if is_asked_for => "cached kernels only, since LLVM is missing".into(),
        Err(reason) => return Err(reject(reason.clone())),
    };
    let (level, memory) = (instructions.level, memory_size() / count);
    let info = DeviceInfo {
        vendor_id: processor::vendor_id(),
        kind: DeviceKind::Cpu,
        driver: format!("rosehip's CPU device ({}, {} threads, {note})", level.name(), *CORES),
        driver_rank: 0,
        compiler_id: format!(
            "{}|{}|{}|{}",
            llvm::VERSION,
            llvm::PASSES,
            level.llvm_name(),
            instructions.extras
        ),
        uuid: xxhash_rust::xxh3::xxh3_128_with_seed(format!("rosehip {name}").as_bytes(), ordinal)
            .to_le_bytes(),
        name,
        pci: None,
        compute_units: *RESIDENT_BLOCKS as u32,
        // A kernel's clock counts nanoseconds.
        clock_mhz: 1000,
        compute_capability: None,
        hardware: None,
        target: Target::cpu(level.vector_bits()),
        limits: Limits {
            memory,
            allocation: memory,
            cache: cache_size(),
            shared_memory: cpu::SHARED_MEMORY,
            threads_per_block: MAX_THREADS_PER_BLOCK,
            block: [MAX_THREADS_PER_BLOCK; 3],
            grid: [i32::MAX as u32; 3],
            arguments: ARGUMENTS,
            concurrent_blocks: *RESIDENT_BLOCKS as u32,
        },
        capabilities: Capabilities {
            host_accessible_device_memory: true,
            concurrent_host_access: true,
            concurrent_managed_access: true,
            register_host_memory: true,
            runs_engines: true,
            parallel_builds: *CORES as u32,
            ..Capabilities::default()
        },
    };
    Ok(Arc::new(Device { info, instructions, llvm }))
}

/// The machine's memory, or the least that a cgroup around the process allows.
fn memory_size() -> u64 {
    // SAFETY: the call has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as u64 * os::page_size() as u64;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    // Each version of cgroups has its own mark in that list, its own folder and its own file.
    let versions = [
        ("::/", "/sys/fs/cgroup", "memory.max"),
        (":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
    ];
    let limits = versions.into_iter().flat_map(|(mark, root, file)| {
        let group = groups.lines().find_map(|line| line.split_once(mark)).unwrap_or_default().1;
        let limit =
            move |group| fs::read_to_string(Path::new(root).join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(limit)
    });
    limits.fold(physical, u64::min)
}

fn cache_size() -> u64 {
    // SAFETY: the call has no preconditions.
    let sizes = [libc::_SC_LEVEL3_CACHE_SIZE, libc::_SC_LEVEL2_CACHE_SIZE]
        .map(|level| unsafe { libc::sysconf(level) });
    sizes.into_iter().find(|&size| size > 0).map_or(1 << 20, |size| size as u64)
}

impl Device {
    /// It is empty for a kernel that is not for one block size.
    pub fn object_of(&self, code: &Code) -> Result<Vec<u8>> {
        match code {
            Code::Llvm(source) if source.is_empty() => Ok(Vec::new()),
            Code::Llvm(source) => self
                .llvm
                .as_ref()
                .map_err(|why| Error::Build(why.clone()))?
                .compile(source, &self.instructions),
            _ => Err(Error::Invalid("code in another language")),
        }
    }
}

impl hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn hal::Context>> {
        Ok(Arc::new(Context::new(self)))
    }

    fn compile(&self, code: &Code, _: &Interface) -> Result<Option<Vec<u8>>> {
        self.object_of(code).map(Some)
    }
}
