//! Arrays, textures and surfaces.
//!
//! An array is plain device memory with no gaps. Kernels sample it in software, through a descriptor in device
//! memory whose address is the handle of a texture or surface.

mod array;
mod descriptor;
mod format;
mod object;
pub mod reference;

pub use crate::sizes::{MAX_1D, MAX_2D, MAX_3D, MAX_LAYER_SIDE, MAX_LAYERS, MAX_LINEAR};
pub use array::{ARRAYS, Array, MIPMAPS, Mipmap, Shape};
pub use format::Format;
pub use object::{Resource, SURFACES, TEXTURES, Texture};

use crate::Context;
use std::sync::Arc;

/// Lets go of everything that belongs to a context that is closing.
pub(crate) fn destroy_all(context: &Arc<Context>) {
    reference::unbind_all(context);
    for objects in [&TEXTURES, &SURFACES] {
        objects.remove_if(|object| Arc::ptr_eq(object.context(), context));
    }
    MIPMAPS.remove_if(|mipmap| Arc::ptr_eq(mipmap.levels[0].context(), context));
    ARRAYS.remove_if(|array| Arc::ptr_eq(array.context(), context));
}
