//! What the driver says and refuses as one of the [cards](crate::cards).

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

use opencl_sys::*;

use crate::cards::{Card, Maker, UNITS_PER_SUBSLICE};
use crate::ledger::Checked;

/// AMD's driver reports this as the largest work-group, and builds for no more unless a kernel names its size.
pub const AMD_PREFERRED_GROUP: usize = 256;

/// Without it, Intel's kernels cannot reach memory through an argument that lies outside its allocation.
const INTEL_WIDE_OFFSETS: &str = "-cl-intel-greater-than-4GB-buffer-required";

fn text(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

fn narrow(value: u32) -> Vec<u8> {
    value.to_le_bytes().into()
}

fn wide(value: impl Into<u64>) -> Vec<u8> {
    value.into().to_le_bytes().into()
}

impl Card {
    /// The answer to a query of the platform or the device, where it is not the real driver's.
    pub fn answer(&self, key: u32) -> Option<Vec<u8>> {
        use Maker::*;
        let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
        let atomics = access | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
        Some(match (key, self.maker) {
            (CL_PLATFORM_NAME, Intel) => text("Intel(R) OpenCL Graphics"),
            (CL_PLATFORM_NAME, Amd) => text("AMD Accelerated Parallel Processing"),
            (CL_PLATFORM_NAME, Mesa) => text("rusticl"),
            (CL_DEVICE_VENDOR_ID, Amd | Mesa) => narrow(0x1002),
            (CL_DEVICE_NAME, Amd) => text("gfx1100"),
            (CL_DEVICE_NAME, _) | (CL_DEVICE_BOARD_NAME_AMD, Amd) => text(self.name),
            (CL_DEVICE_VERSION, Amd) => text("OpenCL 2.0"),
            (CL_DEVICE_OPENCL_C_VERSION, Amd) => text("OpenCL C 2.0"),
            (CL_DEVICE_OPENCL_C_VERSION, _) => text("OpenCL C 1.2"),
            (CL_DEVICE_EXTENSIONS, _) => text(&self.extensions()),
            (CL_DEVICE_IL_VERSION, Intel) => text("SPIR-V_1.3 SPIR-V_1.2 SPIR-V_1.1 SPIR-V_1.0"),
            (CL_DEVICE_TYPE, _) => wide(CL_DEVICE_TYPE_GPU),
            (CL_DEVICE_EXECUTION_CAPABILITIES, _) => wide(CL_EXEC_KERNEL),
            (CL_DEVICE_HOST_UNIFIED_MEMORY, _) => narrow(self.is_integrated.into()),
            (CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT | CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, Mesa) => {
                narrow(0)
            }
            (CL_DEVICE_SINGLE_FP_CONFIG, _) if !self.has_doubles => {
                wide(CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN)
            }
            (CL_DEVICE_TOPOLOGY_AMD, Amd) => [&[1][..], &[0; 20], &[3, 0, 0]].concat(),

            (CL_DEVICE_MAX_COMPUTE_UNITS, Intel) => narrow(self.compute_units * UNITS_PER_SUBSLICE),
            (CL_DEVICE_MAX_COMPUTE_UNITS, _) => narrow(self.compute_units),
            (CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL, Intel) => narrow(UNITS_PER_SUBSLICE),
            (CL_DEVICE_SUB_GROUP_SIZES_INTEL, Intel) => {
                self.sub_group_sizes.iter().copied().flat_map(wide).collect()
            }
            (CL_DEVICE_WAVEFRONT_WIDTH_AMD, Amd) => narrow(self.sub_group_sizes[0]),
            (CL_DEVICE_MAX_WORK_GROUP_SIZE, Amd) => wide(AMD_PREFERRED_GROUP as u64),
            (CL_DEVICE_MAX_WORK_GROUP_SIZE, _) | (CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, Amd) => {
                wide(self.group_size)
            }
            (CL_DEVICE_MAX_WORK_ITEM_SIZES, _) => wide(self.group_size).repeat(3),
            (CL_DEVICE_LOCAL_MEM_SIZE, _) => wide(self.local_memory),
            (CL_DEVICE_MAX_PARAMETER_SIZE, Amd) => wide(1024u32),
            (CL_DEVICE_MAX_PARAMETER_SIZE, _) => wide(2048u32),

            (CL_DEVICE_SVM_CAPABILITIES, Amd) => {
                wide(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER)
            }
            (CL_DEVICE_SVM_CAPABILITIES, _) => wide(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
            (CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, Intel) => {
                wide(if self.has_host_atomics { atomics } else { access })
            }
            (CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL, Intel) => wide(atomics),
            _ => return None,
        })
    }

    fn extensions(&self) -> String {
        let own = match self.maker {
            Maker::Intel => {
                "cl_intel_unified_shared_memory cl_intel_device_attribute_query cl_intel_subgroups \
                 cl_intel_required_subgroup_size cl_khr_subgroup_ballot cl_khr_subgroup_shuffle"
            }
            Maker::Amd => "cl_amd_device_attribute_query",
            Maker::Mesa => "",
        };
        format!("cl_khr_fp16 {own} {}", if self.has_doubles { "cl_khr_fp64" } else { "" })
    }

    /// The real driver's build options for the card's.
    pub fn options(&self, options: &str) -> Checked<String> {
        if (self.maker == Maker::Intel) != options.contains(INTEL_WIDE_OFFSETS) {
            return Err("a kernel with 32-bit offsets, or Intel's option for another driver");
        }
        Ok(options.replace(INTEL_WIDE_OFFSETS, ""))
    }

    /// OpenCL C for the real driver, in which sub-groups stand in for AMD's waves.
    pub fn source(&self, source: &str) -> String {
        const WAVES: &str = "\
            #define __builtin_amdgcn_mbcnt_lo(mask, base) 0u\n\
            #define __builtin_amdgcn_mbcnt_hi(mask, base) get_sub_group_local_id()\n\
            #define __builtin_amdgcn_ds_bpermute(byte, value) sub_group_shuffle((uint)(value), (byte) >> 2)\n\
            #define __builtin_amdgcn_uicmp(x, y, how) as_ulong(sub_group_ballot((x) != (y)).xy)\n\
            #define IN_PAIRS(type, x) convert_##type##2_sat((double2)((double)(x))).s0\n\
            #define convert_int_sat(x) IN_PAIRS(int, x)\n#define convert_uint_sat(x) IN_PAIRS(uint, x)\n\
            #define convert_long_sat(x) IN_PAIRS(long, x)\n#define convert_ulong_sat(x) IN_PAIRS(ulong, x)\n\
            #define __builtin_amdgcn_fence(order, scope) (void)0\n\
            #define __builtin_amdgcn_wave_barrier() sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n";
        if self.maker != Maker::Amd {
            return source.into();
        }
        // The real driver's optimiser has faults around barriers, which we avoid only where we know it to be Intel's.
        if !source.contains("__builtin_amdgcn") {
            let unoptimised = "__attribute__((optnone, noinline, vec_type_hint(float4))) __kernel";
            return source
                .replace("__kernel", if source.contains("barrier(") { unoptimised } else { "__kernel" });
        }
        let entry =
            format!("__attribute__((intel_reqd_sub_group_size({}))) __kernel", self.sub_group_sizes[0]);
        [WAVES, &source.replace("__kernel", &entry)].concat()
    }

    /// On a thread's first call, AMD's driver asserts that it is on the stack that the C library reports.
    pub fn check_stack(&self) -> Checked {
        thread_local! {
            static IS_KNOWN: Cell<bool> = const { Cell::new(false) };
        }
        if self.maker != Maker::Amd || IS_KNOWN.replace(true) {
            return Ok(());
        }
        let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
        // SAFETY: the first call initialises the attributes, and the last destroys them.
        unsafe {
            assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()), 0);
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
        let is_on_it = (start.addr()..start.addr() + size).contains(&(&raw const size).addr());
        is_on_it.then_some(()).ok_or("a thread's first call is made on another stack")
    }
}
