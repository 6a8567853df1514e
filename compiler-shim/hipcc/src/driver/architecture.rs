//! The macros by which source learns its architecture.

use std::ffi::OsString;

use rosehip_architecture::Architecture;

use super::options::Sides;
use crate::device::ARCHITECTURE_MACRO;

/// The options that define them for one pass, as the vendor's compiler does.
pub fn macros(architecture: Architecture, pass: Sides) -> Vec<OsString> {
    let (name, number, wave) = (architecture.name(), architecture.number(), architecture.wave_size());
    let (in_both_passes, on_device) = match architecture {
        Architecture::Sm(_) => {
            (vec![format!("__CUDA_ARCH_LIST__={number}0")], vec![format!("__CUDA_ARCH__={number}0")])
        }
        _ => (
            vec![format!("__AMDGCN_WAVEFRONT_SIZE={wave}"), format!("__AMDGCN_WAVEFRONT_SIZE__={wave}")],
            vec![
                format!("__{name}__"),
                format!("__GFX{}__", number / 100),
                format!("__amdgcn_processor__=\"{name}\""),
                format!("__amdgcn_target_id__=\"{name}\""),
            ],
        ),
    };
    let wanted = in_both_passes.into_iter().chain(on_device.into_iter().filter(|_| pass == Sides::Device));
    let options = wanted.map(|definition| format!("-D{definition}"));
    options.chain([format!("{ARCHITECTURE_MACRO}{number}")]).map(OsString::from).collect()
}
