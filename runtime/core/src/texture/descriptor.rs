//! The bytes that kernels read to sample an image. `include/hip/detail/image.h` declares the same layout.

use super::Format;
use crate::{Result, valid};
use rosehip_abi::*;

const HEADER_SIZE: usize = 80;

pub(super) struct Level {
    pub address: usize,
    pub size: [usize; 3],
    pub pitch: usize,
}

/// `levels` is not empty, and its sizes are within the limits.
pub(super) fn encode(format: Format, levels: &[Level], sampling: &hipTextureDesc) -> Result<Vec<u8>> {
    let filters = [sampling.filterMode, sampling.mipmapFilterMode];
    valid(filters.iter().all(|filter| filter.is_valid()) && sampling.readMode.is_valid())?;
    valid(sampling.addressMode.iter().all(|mode| mode.is_valid()))?;
    let [linear, linear_between_levels] = filters.map(|filter| filter == hipFilterModeLinear);
    let normalized_coordinates = sampling.normalizedCoords != 0;
    let is_integer = format.kind != hipChannelFormatKindFloat;
    let normalized_values = is_integer && format.bits < 32 && sampling.readMode == hipReadModeNormalizedFloat;
    let srgb = sampling.sRGB != 0 && (format.kind, format.bits) == (hipChannelFormatKindUnsigned, 8);

    // Only normalised coordinates wrap or mirror.
    let address = sampling.addressMode.map(|mode| {
        if normalized_coordinates || mode == hipAddressModeBorder { mode.0 } else { hipAddressModeClamp.0 }
    });
    let last = (levels.len() - 1) as f32;
    let lowest = sampling.minMipmapLevelClamp.max(0.0).min(last);
    let highest = sampling.maxMipmapLevelClamp.max(lowest).min(last);

    let mut bytes = Vec::new();
    let layout = [format.kind.0, format.bits as u32 / 8, format.channels, levels.len() as u32];
    bytes.extend(layout.into_iter().chain(address).flat_map(u32::to_le_bytes));
    bytes.extend([normalized_coordinates, normalized_values, linear, linear_between_levels].map(u8::from));
    let detail = [sampling.mipmapLevelBias, lowest, highest];
    bytes.extend(sampling.borderColor.into_iter().chain(detail).flat_map(f32::to_le_bytes));
    bytes.push(srgb.into());
    bytes.resize(HEADER_SIZE, 0);
    for &Level { address, size, pitch } in levels {
        bytes.extend((address as u64).to_le_bytes());
        bytes.extend(size.into_iter().chain([pitch]).flat_map(|size| (size as u32).to_le_bytes()));
    }
    Ok(bytes)
}
