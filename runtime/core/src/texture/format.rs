//! The format of a texel, and HIP's three ways of naming one.

use crate::{Result, ensure, valid};
use rosehip_abi::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub kind: hipChannelFormatKind,
    /// Of one channel.
    pub bits: i32,
    pub channels: u32,
}

/// The kinds of channel, in the order of `hipResourceViewFormat`.
const CHANNELS: [(hipArray_Format, hipChannelFormatKind, i32); 8] = [
    (HIP_AD_FORMAT_UNSIGNED_INT8, hipChannelFormatKindUnsigned, 8),
    (HIP_AD_FORMAT_SIGNED_INT8, hipChannelFormatKindSigned, 8),
    (HIP_AD_FORMAT_UNSIGNED_INT16, hipChannelFormatKindUnsigned, 16),
    (HIP_AD_FORMAT_SIGNED_INT16, hipChannelFormatKindSigned, 16),
    (HIP_AD_FORMAT_UNSIGNED_INT32, hipChannelFormatKindUnsigned, 32),
    (HIP_AD_FORMAT_SIGNED_INT32, hipChannelFormatKindSigned, 32),
    (HIP_AD_FORMAT_HALF, hipChannelFormatKindFloat, 16),
    (HIP_AD_FORMAT_FLOAT, hipChannelFormatKindFloat, 32),
];
const CHANNEL_COUNTS: [u32; 3] = [1, 2, 4];

impl Format {
    pub fn from_driver(name: hipArray_Format, channels: u32) -> Result<Self> {
        let &(_, kind, bits) = CHANNELS.iter().find(|entry| entry.0 == name).ok_or(hipErrorInvalidValue)?;
        valid(CHANNEL_COUNTS.contains(&channels))?;
        Ok(Self { kind, bits, channels })
    }

    pub fn from_channels(description: hipChannelFormatDesc) -> Result<Self> {
        let hipChannelFormatDesc { x, y, z, w, f } = description;
        let channels = [x, y, z, w].iter().take_while(|&&bits| bits == x).count();
        valid([x, y, z, w][channels..].iter().all(|&bits| bits == 0))?;
        Self::from_driver(Self { kind: f, bits: x, channels: 1 }.driver_name(), channels as u32)
    }

    /// `None` for `hipResViewFormatNone`. Block-compressed formats are not supported.
    pub fn from_view(view: hipResourceViewFormat) -> Result<Option<Self>> {
        valid(view.is_valid())?;
        ensure(view.0 <= hipResViewFormatFloat4.0, hipErrorNotSupported)?;
        let index = (view.0 as usize).checked_sub(1);
        index.map(|index| Self::from_driver(CHANNELS[index / 3].0, CHANNEL_COUNTS[index % 3])).transpose()
    }

    pub fn driver_name(self) -> hipArray_Format {
        let entry = CHANNELS.iter().find(|entry| (entry.1, entry.2) == (self.kind, self.bits));
        entry.map(|entry| entry.0).unwrap_or_default()
    }

    pub fn description(self) -> hipChannelFormatDesc {
        let [x, y, z, w] = [0, 1, 2, 3].map(|channel| if channel < self.channels { self.bits } else { 0 });
        hipChannelFormatDesc { x, y, z, w, f: self.kind }
    }

    /// The bytes of one texel.
    pub fn size(self) -> usize {
        self.bits as usize / 8 * self.channels as usize
    }
}
