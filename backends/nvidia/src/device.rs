//! Lists the GPUs, and describes each.

use std::any::Any;
use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::{fs, ptr, thread};

use rosehip_hal::support::lock;
use rosehip_hal::{
    Capabilities, DeviceInfo, DeviceKind, Error, Hardware, Limits, Offer, PciAddress, Rejection, Result,
};
use rosehip_host::os;
use rosehip_ir::{Code, Interface, Target};

use crate::api::Api;
use crate::compiler::{self, Compiler};
use crate::context::{Context, Primary, SharedContext};
use crate::sys::device_attribute::*;
use crate::sys::{MEMORY_TYPE_DEVICE, pointer_attribute, status};

/// CUDA 12.1, whose driver is version 530, is the first to take the PTX that we write.
const OLDEST_DRIVER: i32 = 12010;
/// Volta is the first whose threads of one warp can wait for each other.
const OLDEST_CAPABILITY: u32 = 70;
/// With those, a kernel's parameters may take this many bytes.
const ARGUMENT_SPACE: u32 = 32764 / 16 * 16;
/// So many kernels are built at once, given the cores.
const MOST_BUILDS: usize = 16;
const VENDOR_ID: u32 = 0x10de;

pub struct Device {
    pub api: &'static Api,
    pub raw: i32,
    pub info: DeviceInfo,
    compiler: Arc<Compiler>,
    /// How many [`Primary`] there are of it.
    pub references: Arc<AtomicUsize>,
    /// The primary context that a build ahead has started, kept for the context that is about to open.
    started: Mutex<Option<Arc<Primary>>>,
}

impl Device {
    pub fn of(device: &dyn rosehip_hal::Device) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    pub fn binary_of(&self, code: &Code) -> Result<Vec<u8>> {
        let text = compiler::text_of(code)?;
        if let Some(binary) = self.info.compute_capability.and_then(|sm| self.compiler.compile(&text, sm)) {
            return Ok(binary);
        }
        // A context takes a fifth of a second to start.
        let primary = Arc::new(Primary::retain(self)?);
        if primary.is_first {
            *lock(&self.started) = Some(primary.clone());
        }
        compiler::link(&primary, &text)
    }
}

impl rosehip_hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn rosehip_hal::Context>> {
        let context = Context::new(self.clone())?;
        lock(&self.started).take();
        Ok(Arc::new(SharedContext(context)))
    }

    fn compile(&self, code: &Code, _interface: &Interface) -> Result<Option<Vec<u8>>> {
        self.binary_of(code).map(Some)
    }

    fn allocation_at(&self, address: u64) -> Option<Range<u64>> {
        use pointer_attribute::*;
        let keys = [MEMORY_TYPE, IS_MANAGED, DEVICE, RANGE_START, RANGE_SIZE];
        let mut values = [0_u64; 5];
        let places = values.each_mut().map(|value| ptr::from_mut(value).cast());
        // SAFETY: each key has a place, and none of their values takes more than eight bytes.
        let ask = || unsafe {
            call!(
                self.api,
                cuPointerGetAttributes(keys.len() as u32, keys.as_ptr(), places.as_ptr(), address)
            )
        };
        os::on_big_stack(ask).ok()?.ok()?;
        let [memory_type, is_managed, device, start, size] = values;
        (memory_type as u32 == MEMORY_TYPE_DEVICE && is_managed == 0 && device as i32 == self.raw)
            .then(|| start..start + size)
    }

    fn can_access(&self, peer: &dyn rosehip_hal::Device) -> bool {
        Self::of(peer).filter(|peer| peer.raw != self.raw).is_some_and(|peer| {
            // SAFETY: both devices are the driver's.
            let ask = || unsafe { create!(self.api, cuDeviceCanAccessPeer(self.raw, peer.raw)) };
            os::on_big_stack(ask) == Ok(Ok(1))
        })
    }
}

/// Each of the driver's GPUs, or why it cannot be used.
pub fn offers(api: &'static Api, compiler: &Arc<Compiler>) -> Result<Vec<Offer>> {
    // SAFETY: these calls have no preconditions.
    let (version, count) = unsafe {
        match call!(api, cuInit(0)) {
            Err(Error::Driver { code: status::NO_DEVICE, .. }) => return Ok(Vec::new()),
            started => started?,
        }
        (create!(api, cuDriverGetVersion())?, create!(api, cuDeviceGetCount())?)
    };
    let offer = |ordinal| -> Result<Offer> {
        // SAFETY: the ordinal is below the count.
        let raw = unsafe { create!(api, cuDeviceGet(ordinal)) }?;
        let query = Query { api, raw };
        let reason = if version < OLDEST_DRIVER {
            "the driver is older than version 530"
        } else if query.capability()? < OLDEST_CAPABILITY {
            "its compute capability is below 7.0"
        } else if !query.flag(UNIFIED_ADDRESSING)? {
            "it shares no address space with the host"
        } else {
            let (info, references, started) = (query.describe(version)?, Arc::default(), Mutex::default());
            return Ok(Ok(Arc::new(Device {
                api,
                raw,
                info,
                compiler: compiler.clone(),
                references,
                started,
            })));
        };
        Ok(Err(Rejection { device: query.name()?, reason: reason.into() }))
    };
    let reject =
        |ordinal, error: Error| Rejection { device: format!("GPU {ordinal}"), reason: error.to_string() };
    Ok((0..count).map(|ordinal| offer(ordinal).unwrap_or_else(|error| Err(reject(ordinal, error)))).collect())
}

struct Query {
    api: &'static Api,
    raw: i32,
}

impl Query {
    fn number(&self, attribute: i32) -> Result<u32> {
        // SAFETY: the device is the driver's.
        unsafe { create!(self.api, cuDeviceGetAttribute(attribute, self.raw)) }.map(i32::unsigned_abs)
    }

    fn flag(&self, attribute: i32) -> Result<bool> {
        Ok(self.number(attribute)? != 0)
    }

    fn axes(&self, x: i32) -> Result<[u32; 3]> {
        Ok([self.number(x)?, self.number(x + 1)?, self.number(x + 2)?])
    }

    fn capability(&self) -> Result<u32> {
        Ok(10 * self.number(MAJOR)? + self.number(MINOR)?)
    }

    fn name(&self) -> Result<String> {
        let mut name = [0; 256];
        // SAFETY: the buffer is longer than the length that is passed.
        unsafe { call!(self.api, cuDeviceGetName(name.as_mut_ptr(), 255, self.raw)) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    fn describe(&self, version: i32) -> Result<DeviceInfo> {
        let (api, capability) = (self.api, self.capability()?);
        // SAFETY: the device is the driver's.
        let (uuid, memory) = unsafe {
            (create!(api, cuDeviceGetUuid_v2(self.raw))?, create!(api, cuDeviceTotalMem_v2(self.raw))? as u64)
        };
        // The interface tells only its own version, and the compiler changes between those too.
        let release = fs::read_to_string("/sys/module/nvidia/version").unwrap_or_default();
        let driver = format!("NVIDIA {release} (CUDA {}.{})", version / 1000, version % 1000 / 10);
        let driver = driver.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(DeviceInfo {
            name: self.name()?,
            vendor_id: VENDOR_ID,
            kind: if self.flag(INTEGRATED)? { DeviceKind::IntegratedGpu } else { DeviceKind::DiscreteGpu },
            compiler_id: format!("{driver}|sm_{capability}"),
            driver,
            driver_rank: 0,
            uuid,
            pci: Some(PciAddress {
                domain: self.number(PCI_DOMAIN)?,
                bus: self.number(PCI_BUS)?,
                device: self.number(PCI_DEVICE)?,
                function: 0,
            }),
            compute_units: self.number(MULTIPROCESSORS)?,
            clock_mhz: self.number(CLOCK_KHZ)? / 1000,
            compute_capability: Some(capability),
            hardware: Some(Hardware {
                threads_per_unit: self.number(THREADS_PER_MULTIPROCESSOR)?,
                blocks_per_unit: self.number(BLOCKS_PER_MULTIPROCESSOR)?,
                shared_memory_per_unit: self.number(SHARED_PER_MULTIPROCESSOR)?,
                memory_clock_khz: self.number(MEMORY_CLOCK_KHZ)?,
                memory_bus_bits: self.number(MEMORY_BUS_WIDTH)?,
                copy_engines: self.number(COPY_ENGINES)?,
            }),
            target: Target::nvidia(capability),
            limits: Limits {
                memory,
                allocation: memory,
                cache: self.number(L2_CACHE)?.into(),
                shared_memory: self.number(SHARED_PER_BLOCK_OPT_IN)?,
                threads_per_block: self.number(THREADS_PER_BLOCK)?,
                block: self.axes(BLOCK)?,
                grid: self.axes(GRID)?,
                arguments: ARGUMENT_SPACE,
                concurrent_blocks: self.number(MULTIPROCESSORS)?,
            },
            capabilities: Capabilities {
                concurrent_host_access: true,
                concurrent_managed_access: true,
                pins_host_memory: self.flag(HOST_POINTER_FOR_REGISTERED_MEMORY)?,
                // Without this the host faults on managed memory while any kernel runs, so pinned memory stands in.
                migrates_managed_memory: self.flag(CONCURRENT_MANAGED_ACCESS)?,
                virtual_memory: self.flag(VIRTUAL_MEMORY)?,
                exports_memory: true,
                runs_engines: true,
                queue_priorities: self.flag(STREAM_PRIORITIES)?,
                records_launches: true,
                records_transfers: true,
                loading_waits_for_kernels: true,
                obeys_cuda_visible_devices: true,
                parallel_builds: thread::available_parallelism()
                    .map_or(1, |cores| cores.get().min(MOST_BUILDS) as u32),
                error_correction: self.flag(ECC_ENABLED)?,
                ..Capabilities::default()
            },
        })
    }
}
