//! Limits on pitched memory and textures that are the same on every device.

/// Rows of pitched memory start at multiples of this.
pub const PITCH_ALIGNMENT: usize = 256;
pub const MAX_PITCH: usize = i32::MAX as usize;

// The largest sizes of textures, in texels.
pub const MAX_1D: usize = 1 << 17;
pub const MAX_2D: [usize; 2] = [1 << 17, 1 << 16];
pub const MAX_3D: usize = 1 << 14;
/// The side of a layer, of a cube's face, and of an array for gathering.
pub const MAX_LAYER_SIDE: usize = 1 << 15;
pub const MAX_LAYERS: usize = 2048;
pub const MAX_LINEAR: usize = 1 << 28;
