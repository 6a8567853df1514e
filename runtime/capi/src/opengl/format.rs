//! The formats of textures that arrays also have: one, two or four equal channels.

use rosehip_abi::*;

/// What a channel holds.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Normalized,
    SignedNormalized,
    Float,
    Unsigned,
    Signed,
}

#[derive(Clone, Copy, PartialEq)]
pub struct TexelFormat {
    kind: Kind,
    bits: i32,
    channels: usize,
}

/// A kind of channel, its bits, OpenGL's name for such a number, and the internal formats with 1, 2 and 4 of them.
const FORMATS: [(Kind, i32, u32, [u32; 3]); 12] = [
    (Kind::Normalized, 8, 0x1401, [0x8229, 0x822B, RGBA8]),
    (Kind::Normalized, 16, 0x1403, [0x822A, 0x822C, 0x805B]),
    (Kind::SignedNormalized, 8, 0x1400, [0x8F94, 0x8F95, 0x8F97]),
    (Kind::SignedNormalized, 16, 0x1402, [0x8F98, 0x8F99, 0x8F9B]),
    (Kind::Float, 16, 0x140B, [0x822D, 0x822F, 0x881A]),
    (Kind::Float, 32, 0x1406, [0x822E, 0x8230, 0x8814]),
    (Kind::Unsigned, 8, 0x1401, [0x8232, 0x8238, 0x8D7C]),
    (Kind::Unsigned, 16, 0x1403, [0x8234, 0x823A, 0x8D76]),
    (Kind::Unsigned, 32, 0x1405, [0x8236, 0x823C, 0x8D70]),
    (Kind::Signed, 8, 0x1400, [0x8231, 0x8237, 0x8D8E]),
    (Kind::Signed, 16, 0x1402, [0x8233, 0x8239, 0x8D88]),
    (Kind::Signed, 32, 0x1404, [0x8235, 0x823B, 0x8D82]),
];

const RGBA8: u32 = 0x8058;
const SRGB8_ALPHA8: u32 = 0x8C43;
/// `GL_RED`, `GL_RG` and `GL_RGBA`, which as internal formats have a byte for each channel.
const LAYOUTS: [u32; 3] = [0x1903, 0x8227, 0x1908];
const INTEGER_LAYOUTS: [u32; 3] = [0x8D94, 0x8228, 0x8D99];

impl TexelFormat {
    pub fn of(internal_format: u32) -> Option<Self> {
        let wanted = if internal_format == SRGB8_ALPHA8 { RGBA8 } else { internal_format };
        let without_size = (Kind::Normalized, 8, 0, LAYOUTS);
        FORMATS.iter().chain([&without_size]).find_map(|&(kind, bits, _, formats)| {
            Some(Self { kind, bits, channels: 1 << formats.iter().position(|&format| format == wanted)? })
        })
    }

    pub fn size(self) -> usize {
        self.bits as usize / 8 * self.channels
    }

    pub fn channels(self) -> hipChannelFormatDesc {
        let [x, y, z, w] = [0, 1, 2, 3].map(|index| if index < self.channels { self.bits } else { 0 });
        let f = match self.kind {
            Kind::Normalized | Kind::Unsigned => hipChannelFormatKindUnsigned,
            Kind::SignedNormalized | Kind::Signed => hipChannelFormatKindSigned,
            Kind::Float => hipChannelFormatKindFloat,
        };
        hipChannelFormatDesc { x, y, z, w, f }
    }

    /// The `format` and `type` with which a transfer changes no bit.
    pub fn in_host_memory(self) -> (u32, u32) {
        let layouts =
            if matches!(self.kind, Kind::Unsigned | Kind::Signed) { INTEGER_LAYOUTS } else { LAYOUTS };
        let row = FORMATS.iter().find(|row| (row.0, row.1) == (self.kind, self.bits));
        (layouts[self.channels / 2], row.map_or(0, |row| row.2))
    }
}
