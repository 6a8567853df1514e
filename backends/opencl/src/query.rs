//! Asks a driver about one device.

use std::hash::{DefaultHasher, Hash, Hasher};

use opencl_sys::*;
use rosehip_hal::support::{
    MAX_THREADS_PER_BLOCK, Managed, concurrent_blocks_on_intel, reserved_local_memory,
};
use rosehip_hal::{DeviceKind, Limits, PciAddress, Result};
use rosehip_ir::{Language, Processor, Warps};

use crate::Strategy;
use crate::api::{self, Api};

/// CPU drivers pass arguments in memory, and take far more than they say. This is HIP's 4 KiB and the hidden ones.
const CPU_ARGUMENTS: u32 = 4096 + 256;

pub struct Query {
    api: &'static Api,
    device: cl_device_id,
    extensions: String,
}

impl Query {
    /// # Safety
    /// `device` belongs to the platform.
    pub unsafe fn new(api: &'static Api, device: cl_device_id) -> Result<Self> {
        let query = Self { api, device, extensions: String::new() };
        Ok(Self { extensions: query.text(CL_DEVICE_EXTENSIONS)?, ..query })
    }

    fn ask(&self, key: cl_device_info) -> impl Fn(usize, *mut std::ffi::c_void, *mut usize) -> Result<()> {
        // SAFETY: the device is the platform's, and the helpers of `api` pass a buffer of the size that they say.
        move |size, out, needed| unsafe {
            call!(self.api, clGetDeviceInfo(self.device, key, size, out, needed))
        }
    }

    pub fn value<T: Copy + Default>(&self, key: cl_device_info) -> Result<T> {
        api::value(self.ask(key))
    }

    pub fn text(&self, key: cl_device_info) -> Result<String> {
        api::text(self.ask(key))
    }

    pub fn flag(&self, key: cl_device_info) -> Result<bool> {
        Ok(self.value::<cl_bool>(key)? != CL_FALSE)
    }

    pub fn has_bits(&self, key: cl_device_info, bits: cl_bitfield) -> Result<bool> {
        Ok(self.value::<cl_bitfield>(key)? & bits == bits)
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.split_whitespace().any(|name| name == extension)
    }

    pub fn kind(&self) -> Result<Option<DeviceKind>> {
        Ok(if self.has_bits(CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU)? {
            Some(DeviceKind::Cpu)
        } else if !self.has_bits(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU)? {
            None
        } else if self.flag(CL_DEVICE_HOST_UNIFIED_MEMORY)? {
            Some(DeviceKind::IntegratedGpu)
        } else {
            Some(DeviceKind::DiscreteGpu)
        })
    }

    pub fn processor(&self, kind: DeviceKind) -> Result<Processor> {
        Ok(if kind == DeviceKind::Cpu {
            Processor::Cpu
        } else if self.has("cl_nv_device_attribute_query") && self.has("cl_nv_compiler_options") {
            let major: u32 = self.value(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?;
            Processor::Nvidia { sm: 10 * major + self.value::<u32>(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)? }
        } else {
            Processor::OtherGpu
        })
    }

    /// Kernels have the generic address space.
    pub fn has_generic_pointers(&self, processor: Processor, version: (u32, u32)) -> Result<bool> {
        Ok(match processor {
            // NVIDIA's compiler has all of OpenCL C 2.0 that kernels need, without saying so.
            Processor::Nvidia { .. } => true,
            _ if version >= (3, 0) => self.flag(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)?,
            _ => api::parse_version(&self.text(CL_DEVICE_OPENCL_C_VERSION)?) >= (2, 0),
        })
    }

    /// The best language that the device takes, and the option with which OpenCL C is built for it.
    pub fn language(
        &self,
        processor: Processor,
        version: (u32, u32),
        is_pocl: bool,
    ) -> Result<Option<(Language, &'static str)>> {
        if matches!(processor, Processor::Nvidia { .. }) {
            return Ok(Some((Language::OpenClC2, "-cl-std=CL2.0")));
        }
        let standard = if version >= (3, 0) { "-cl-std=CL3.0" } else { "-cl-std=CL2.0" };
        let is_enough =
            |name: &str| name.strip_prefix("SPIR-V_").is_some_and(|il| api::parse_version(il) >= (1, 2));
        let takes_spirv =
            version >= (2, 1) && self.text(CL_DEVICE_IL_VERSION)?.split_whitespace().any(is_enough);
        Ok(match (takes_spirv, self.has_generic_pointers(processor, version)?) {
            (true, _) => Some((Language::SpirV, standard)),
            (false, true) => Some((Language::OpenClC2, standard)),
            // PoCL's spaces are all one on a CPU. Mesa's are not.
            (false, false) => {
                (is_pocl && processor == Processor::Cpu).then_some((Language::OpenClC1Flat, "-cl-std=CL1.2"))
            }
        })
    }

    pub fn supports(&self, strategy: Strategy, processor: Processor) -> Result<bool> {
        let svm = |bits| self.has_bits(CL_DEVICE_SVM_CAPABILITIES, bits);
        let usm = |key| self.has_bits(key, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
        Ok(match (strategy, processor) {
            (Strategy::Buffers, Processor::Nvidia { .. }) => self.api.extensions.clCreateBufferNV.is_some(),
            // SVM may be managed memory there, too much of which can hang the GPU.
            (_, Processor::Nvidia { .. }) => false,
            // Nothing promises that other buffers stay at one address, or in the pages that they were made over.
            (Strategy::Buffers, _) => processor == Processor::Cpu && self.runs_host_code()?,
            (Strategy::System, _) => {
                processor == Processor::Cpu
                    && svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)?
                    && self.runs_host_code()?
            }
            (Strategy::Usm, _) => {
                self.has("cl_intel_unified_shared_memory")
                    && usm(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL)?
                    && usm(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL)?
                    && usm(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)?
            }
            (Strategy::FineSvm, _) => svm(CL_DEVICE_SVM_FINE_GRAIN_BUFFER)?,
            (Strategy::CoarseSvm, _) => svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)?,
        })
    }

    pub fn runs_host_code(&self) -> Result<bool> {
        self.has_bits(CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_NATIVE_KERNEL)
    }

    pub fn limits(&self, processor: Processor, is_pocl: bool) -> Result<Limits> {
        // AMD's driver answers the standard query with the size that it prefers.
        let key =
            if self.is_amd_gpu() { CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD } else { CL_DEVICE_MAX_WORK_GROUP_SIZE };
        let threads = self.value::<usize>(key)?.min(MAX_THREADS_PER_BLOCK as usize);
        let sizes = api::array::<usize>(self.ask(CL_DEVICE_MAX_WORK_ITEM_SIZES))?;
        let reserved = match processor {
            // The driver keeps four bytes of a block's for itself, and what follows is aligned.
            Processor::Nvidia { .. } => 16,
            _ => reserved_local_memory(threads as u32).into(),
        };
        let narrow = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
        Ok(Limits {
            memory: self.value(CL_DEVICE_GLOBAL_MEM_SIZE)?,
            allocation: self.value(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            cache: self.value(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?,
            shared_memory: narrow(self.value::<u64>(CL_DEVICE_LOCAL_MEM_SIZE)?.saturating_sub(reserved)),
            threads_per_block: threads as u32,
            block: [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size.min(threads) as u32)),
            grid: match processor {
                Processor::Nvidia { .. } => [i32::MAX as u32, 65535, 65535],
                _ => [i32::MAX as u32; 3],
            },
            arguments: narrow(self.value(CL_DEVICE_MAX_PARAMETER_SIZE)?)
                .max(if processor == Processor::Cpu { CPU_ARGUMENTS } else { 0 }),
            concurrent_blocks: self.concurrent_blocks(processor, is_pocl)?,
        })
    }

    /// The device is a GPU of Intel's own driver.
    pub fn is_intel_gpu(&self) -> bool {
        self.has("cl_intel_device_attribute_query")
            && self.has_bits(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU) == Ok(true)
    }

    /// The device is a GPU of AMD's own driver.
    fn is_amd_gpu(&self) -> bool {
        self.has("cl_amd_device_attribute_query")
            && self.has_bits(CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU) == Ok(true)
    }

    /// AMD's driver gives the instruction set as the device's name, and the product's name apart.
    pub fn board_name(&self) -> Option<String> {
        self.is_amd_gpu().then(|| self.text(CL_DEVICE_BOARD_NAME_AMD).ok())?.filter(|name| !name.is_empty())
    }

    /// The units that each run whole blocks. Intel's driver counts the execution units within them.
    pub fn compute_units(&self) -> Result<u32> {
        let in_one: u32 =
            if self.is_intel_gpu() { self.value(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL)? } else { 1 };
        Ok((self.value::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS)? / in_one.max(1)).max(1))
    }

    /// Warps are the hardware's on the GPUs whose compilers have been given that form.
    pub fn warps(&self, language: Language) -> Result<Warps> {
        let lanes = match language {
            Language::OpenClC2 if self.is_amd_gpu() => self.value(CL_DEVICE_WAVEFRONT_WIDTH_AMD)?,
            Language::SpirV
                if self.is_intel_gpu()
                    && self.has("cl_khr_subgroup_ballot")
                    && self.has("cl_khr_subgroup_shuffle")
                    && self.text(CL_DEVICE_IL_VERSION)?.contains("SPIR-V_1.3")
                    && api::array::<usize>(self.ask(CL_DEVICE_SUB_GROUP_SIZES_INTEL))?.contains(&32) =>
            {
                32
            }
            _ => 0,
        };
        Ok(if matches!(lanes, 32 | 64) { Warps::SubGroups { lanes } } else { Warps::Emulated })
    }

    /// OpenCL promises one. More is known of some drivers.
    fn concurrent_blocks(&self, processor: Processor, is_pocl: bool) -> Result<u32> {
        Ok(if self.is_intel_gpu() {
            let widths = api::array::<usize>(self.ask(CL_DEVICE_SUB_GROUP_SIZES_INTEL))?;
            concurrent_blocks_on_intel(self.compute_units()?, widths.into_iter().min().unwrap_or(0) as u32)
        } else if is_pocl || self.is_amd_gpu() || matches!(processor, Processor::Nvidia { .. }) {
            self.compute_units()?
        } else {
            1
        })
    }

    /// The device has Intel's unified shared memory.
    pub fn managed(&self) -> Result<Managed> {
        Ok(Managed::choose(
            self.has_bits(
                CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
                CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL,
            )?,
            self.has_bits(
                CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
                CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL,
            )?,
        ))
    }

    pub fn pci(&self) -> Result<Option<PciAddress>> {
        if self.has("cl_khr_pci_bus_info") {
            let [domain, bus, device, function] = self.value(CL_DEVICE_PCI_BUS_INFO_KHR)?;
            return Ok(Some(PciAddress { domain, bus, device, function }));
        }
        if self.has("cl_amd_device_attribute_query") {
            // A type (1 for PCIe), unused bytes, then the bus, the device and the function.
            if let [1, .., bus, device, function] =
                self.value::<[u8; 24]>(CL_DEVICE_TOPOLOGY_AMD)?.map(u32::from)
            {
                return Ok(Some(PciAddress { domain: 0, bus, device, function }));
            }
        }
        Ok(None)
    }

    /// The driver's UUID for the device, or one that is made from `identity`.
    pub fn uuid(&self, identity: impl Hash) -> Result<[u8; 16]> {
        if self.has("cl_khr_device_uuid") {
            return self.value(CL_DEVICE_UUID_KHR);
        }
        let mut hasher = DefaultHasher::new();
        let mut half = || {
            identity.hash(&mut hasher);
            u128::from(hasher.finish())
        };
        Ok((half() << 64 | half()).to_le_bytes())
    }
}
