//! Decides whether a device can be used, and how.

use std::sync::Arc;

use opencl_sys::*;
use rosehip_hal::support::Managed;
use rosehip_hal::{Capabilities, DeviceInfo, DeviceKind, Error, Offer, Rejection, Result};
use rosehip_host::os;
use rosehip_ir::{Driver, Language, Processor, Target, Warps};

use crate::Strategy;
use crate::api::{self, Api};
use crate::context::{Context, SharedContext};
use crate::pocl;
use crate::query::Query;

/// Kernels need addresses that they can store, which came with this version.
const OLDEST_VERSION: (u32, u32) = (2, 0);

pub struct Device {
    pub api: &'static Api,
    pub raw: cl_device_id,
    pub info: DeviceInfo,
    pub strategy: Strategy,
    /// The queue can run Rust functions on all of the device's memory.
    pub host_commands: bool,
    pub svm_atomics: bool,
    /// What managed memory is under [`Strategy::Usm`].
    pub managed: Managed,
    /// The driver must be asked to go past its own limit for one allocation.
    pub lifts_allocation_limit: bool,
    /// Commands start without a flush, which would only slow them down.
    pub starts_eagerly: bool,
    /// Loading a kernel's binary is faster than building it again.
    pub useful_binaries: bool,
    pub is_pocl_cpu: bool,
    /// The option that selects the version of OpenCL C.
    pub standard: &'static str,
    pub build_options: String,
}

// SAFETY: a device may be used from any thread.
unsafe impl Send for Device {}
// SAFETY: likewise.
unsafe impl Sync for Device {}

impl rosehip_hal::Device for Device {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn open(self: Arc<Self>) -> Result<Arc<dyn rosehip_hal::Context>> {
        Ok(Arc::new(SharedContext::new(os::on_big_stack(|| Context::new(self))??)))
    }
}

/// Each device of the platform, or why it cannot be used.
pub fn offers(api: &'static Api, strategy: Option<Strategy>) -> Vec<Offer> {
    let reject = |reason| vec![Err(Rejection { device: api.name.clone(), reason })];
    if api.version < OLDEST_VERSION {
        return reject(too_old(api.version));
    }
    // SAFETY: `handles` passes room for as many as it says.
    let list = |room, out, count| unsafe {
        call!(api, clGetDeviceIDs(api.platform, CL_DEVICE_TYPE_ALL, room, out, count))
    };
    let devices = match api::handles(list) {
        Ok(devices) => devices,
        Err(Error::Driver { code: CL_DEVICE_NOT_FOUND, .. }) => Vec::new(),
        Err(error) => return reject(error.to_string()),
    };
    let offer = |(index, device)| -> Offer {
        // SAFETY: the platform has just returned this device.
        let query = unsafe { Query::new(api, device) };
        let name = query.as_ref().ok().and_then(|query| query.text(CL_DEVICE_NAME).ok());
        match query.map_err(Unusable::from).and_then(|query| describe(api, device, &query, index, strategy)) {
            Ok(device) => Ok(Arc::new(device)),
            Err(Unusable(reason)) => {
                Err(Rejection { device: name.unwrap_or_else(|| api.name.clone()), reason })
            }
        }
    };
    devices.into_iter().enumerate().map(offer).collect()
}

struct Unusable(String);

impl<T: ToString> From<T> for Unusable {
    fn from(reason: T) -> Self {
        Self(reason.to_string())
    }
}

fn too_old((major, minor): (u32, u32)) -> String {
    format!("OpenCL {major}.{minor} is too old; install a driver for OpenCL 2.0 or later")
}

fn describe(
    api: &'static Api,
    device: cl_device_id,
    query: &Query,
    index: usize,
    forced: Option<Strategy>,
) -> Result<Device, Unusable> {
    let device_version = query.text(CL_DEVICE_VERSION)?;
    let version = api::parse_version(&device_version).min(api.version);
    if version < OLDEST_VERSION {
        return Err(too_old(version).into());
    }
    for (holds, otherwise) in [
        (query.flag(CL_DEVICE_AVAILABLE)?, "the driver says that it is not available"),
        (
            query.flag(CL_DEVICE_COMPILER_AVAILABLE)?,
            "the driver has no compiler; install the driver's full package",
        ),
        (query.flag(CL_DEVICE_ENDIAN_LITTLE)?, "it is big-endian"),
        (query.value::<u32>(CL_DEVICE_ADDRESS_BITS)? == 64, "its addresses are not 64 bits wide"),
    ] {
        if !holds {
            return Err(otherwise.into());
        }
    }
    let kind = query.kind()?.ok_or("it is neither a GPU nor a CPU")?;
    let processor = query.processor(kind)?;
    let is_pocl = api.name == "Portable Computing Language";
    let (language, standard) = query
        .language(processor, version, is_pocl)?
        .ok_or("it takes neither SPIR-V nor OpenCL C with the generic address space; try a newer driver")?;
    let strategy = choose_strategy(query, processor, forced)?;

    let is_nvidia = matches!(processor, Processor::Nvidia { .. });
    if is_pocl && !pocl::can_write_its_files() {
        return Err("PoCL builds kernels in files, and `ulimit -f` allows less than 1 MiB".into());
    }
    let target = Target {
        language,
        processor,
        pointer_arguments: is_nvidia || strategy != Strategy::Buffers,
        generic_pointers: language == Language::OpenClC1Flat
            || query.has_generic_pointers(processor, version)?,
        fp16: is_nvidia || query.has("cl_khr_fp16"),
        fp64: query.has("cl_khr_fp64"),
        // Intel's driver takes the option on every GPU, but reports it only on those with `double`.
        exact_divide_sqrt: query.is_intel_gpu()
            || query.has_bits(CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)?,
        warps: if is_nvidia { Warps::Hardware } else { query.warps(language)? },
        driver: match api.name.as_str() {
            _ if is_nvidia => Driver::Nvidia,
            _ if is_pocl => Driver::Pocl,
            name if name.starts_with("Intel") => Driver::Intel,
            "rusticl" => Driver::Mesa,
            _ => Driver::Other,
        },
    };
    let mut build_options = String::from("-w");
    if target.exact_divide_sqrt {
        build_options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    if !is_nvidia && (version < (3, 0) || query.flag(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)?) {
        build_options += " -cl-uniform-work-group-size";
    }

    // Otherwise a kernel reaches only the 4 GiB from its argument to the end of that argument's allocation.
    if query.is_intel_gpu() {
        build_options += " -cl-intel-greater-than-4GB-buffer-required";
    }
    let lifts_allocation_limit = query.is_intel_gpu() && strategy == Strategy::Usm;
    let mut limits = query.limits(processor, is_pocl)?;
    if lifts_allocation_limit {
        limits.allocation = limits.memory;
    }
    let managed = if strategy == Strategy::Usm { query.managed()? } else { Managed::Pinned };
    // The runtime then keeps what needs atomics out of pinned memory, and lets no two allocations move together.
    let is_concurrent = strategy != Strategy::CoarseSvm && managed != Managed::PagedByDriver;

    // A CPU device that is given a GPU's strategy behaves like one throughout, which is how tests reach those paths.
    let shares_host_memory = kind == DeviceKind::Cpu && (forced.is_none() || strategy == Strategy::System);
    let shares_host_memory =
        shares_host_memory && strategy != Strategy::CoarseSvm && strategy != Strategy::Buffers;
    let (name, driver_version) = (query.text(CL_DEVICE_NAME)?, query.text(CL_DRIVER_VERSION)?);
    let info = DeviceInfo {
        vendor_id: query.value(CL_DEVICE_VENDOR_ID)?,
        kind,
        driver: format!(
            "{} {driver_version} (OpenCL {}.{}, {strategy} memory)",
            api.name, version.0, version.1
        ),
        driver_rank: match language {
            _ if !is_pocl && api.name != "rusticl" => 0,
            Language::SpirV => 1,
            _ => 2,
        },
        compiler_id: format!(
            "{}|{name}|{device_version}|{driver_version}|{standard} {build_options}",
            api.name
        ),
        uuid: query.uuid((&api.name, &name, &driver_version, index))?,
        name: query.board_name().unwrap_or(name),
        pci: query.pci()?,
        compute_units: query.compute_units()?,
        clock_mhz: query.value(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
        compute_capability: if let Processor::Nvidia { sm } = processor { Some(sm) } else { None },
        hardware: None,
        target,
        limits,
        capabilities: Capabilities {
            host_accessible_device_memory: shares_host_memory,
            concurrent_host_access: is_concurrent,
            concurrent_managed_access: is_concurrent,
            register_host_memory: shares_host_memory,
            queue_priorities: query.has("cl_khr_priority_hints"),
            records_launches: false,
            records_transfers: false,
            loading_waits_for_kernels: is_nvidia,
            parallel_builds: 0,
            obeys_cuda_visible_devices: is_nvidia,
            error_correction: query.flag(CL_DEVICE_ERROR_CORRECTION_SUPPORT)?,
            ..Capabilities::default()
        },
    };
    Ok(Device {
        api,
        raw: device,
        info,
        strategy,
        host_commands: shares_host_memory && query.runs_host_code()?,
        svm_atomics: query.has_bits(CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_ATOMICS)?,
        managed,
        lifts_allocation_limit,
        starts_eagerly: is_nvidia || kind == DeviceKind::Cpu && api.name == "Intel(R) OpenCL",
        // PoCL compiles once more to make a binary, and keeps a cache of its own.
        useful_binaries: !is_pocl,
        is_pocl_cpu: is_pocl && kind == DeviceKind::Cpu,
        standard,
        build_options,
    })
}

fn choose_strategy(
    query: &Query,
    processor: Processor,
    forced: Option<Strategy>,
) -> Result<Strategy, Unusable> {
    for strategy in Strategy::ALL {
        if forced.is_none_or(|forced| forced == strategy) && query.supports(strategy, processor)? {
            return Ok(strategy);
        }
    }
    Err(match forced {
        Some(strategy) => format!("it does not support {strategy} memory; unset ROSEHIP_MEMORY").into(),
        None => "it has no shared virtual memory, so kernels cannot hold pointers; try a newer driver".into(),
    })
}
