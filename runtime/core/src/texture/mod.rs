//! Arrays, textures and surfaces.
//!
//! An array is plain device memory with no gaps. Kernels sample it in software, through a descriptor in device
//! memory whose address is the handle of a texture or surface.

mod array;
mod descriptor;
mod format;
mod object;
pub mod reference;

pub use array::{ARRAYS, Array, MIPMAPS, Mipmap, Shape};
pub use format::Format;
pub use object::{Resource, SURFACES, TEXTURES, Texture};

use crate::Context;
use std::sync::Arc;

// The largest sizes, in texels.
pub const MAX_1D: usize = 1 << 17;
pub const MAX_2D: [usize; 2] = [1 << 17, 1 << 16];
pub const MAX_3D: usize = 1 << 14;
/// The side of a layer, of a cube's face, and of an array for gathering.
pub const MAX_LAYER_SIDE: usize = 1 << 15;
pub const MAX_LAYERS: usize = 2048;
pub const MAX_LINEAR: usize = 1 << 28;

/// Lets go of everything that belongs to a context that is closing.
pub(crate) fn destroy_all(context: &Arc<Context>) {
    reference::unbind_all(context);
    for objects in [&TEXTURES, &SURFACES] {
        objects.remove_if(|object| Arc::ptr_eq(object.context(), context));
    }
    MIPMAPS.remove_if(|mipmap| Arc::ptr_eq(mipmap.levels[0].context(), context));
    ARRAYS.remove_if(|array| Arc::ptr_eq(array.context(), context));
}
