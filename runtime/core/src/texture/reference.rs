//! Texture references: device variables that hold the handle of whatever texture is bound to them.
//!
//! A reference is known by the address of the host's `textureReference`, under which its variable is registered.

use super::{Resource, Texture};
use crate::code::{Symbol, registry};
use crate::lock::{Mutex, rank};
use crate::{Context, Result};
use rosehip_abi::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, Weak};

struct Binding {
    /// Dead once the variable's code object is unloaded, after which the address may be another reference's.
    symbol: Weak<Symbol>,
    texture: Texture,
}

/// By the reference's address and the device's ordinal.
static BINDINGS: Mutex<rank::TextureBindings, FxHashMap<(usize, i32), Binding>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// A reference and its border colour.
type Border = (Weak<Symbol>, [f32; 4]);

/// The one setting that a `textureReference` has no field for.
static BORDERS: Mutex<rank::Leaf, Vec<Border>> = Mutex::new(Vec::new());

pub fn set_border(reference: usize, color: [f32; 4]) -> Result {
    let symbol = Arc::downgrade(&registry::symbol(reference).ok_or(hipErrorInvalidTexture)?);
    let mut borders = BORDERS.lock();
    borders.retain(|(other, _)| other.strong_count() > 0 && !other.ptr_eq(&symbol));
    borders.push((symbol, color));
    Ok(())
}

pub fn border(reference: usize) -> [f32; 4] {
    let symbol = registry::symbol(reference).as_ref().map_or_else(Weak::new, Arc::downgrade);
    BORDERS.lock().iter().find(|(other, _)| other.ptr_eq(&symbol)).map_or([0.0; 4], |entry| entry.1)
}

/// Binds `texture`, or nothing, for kernels that are launched from now on.
pub fn bind(context: &Arc<Context>, reference: usize, texture: Option<Texture>) -> Result {
    let symbol = registry::symbol(reference).ok_or(hipErrorInvalidTexture)?;
    context.synchronize()?;
    let mut bindings = BINDINGS.lock();
    // A variable that no kernel reads is not in the code object.
    if let Some((allocation, offset, _)) = symbol.locate(context)? {
        let handle = texture.as_ref().map_or(0, Texture::handle) as u64;
        allocation
            .write(offset + std::mem::offset_of!(textureReference, textureObject), &handle.to_le_bytes())?;
    }
    bindings.retain(|_, binding| binding.symbol.strong_count() > 0);
    let key = (reference, context.device.ordinal);
    match texture {
        Some(texture) => bindings.insert(key, Binding { symbol: Arc::downgrade(&symbol), texture }),
        None => bindings.remove(&key),
    };
    Ok(())
}

pub fn bound(context: &Context, reference: usize) -> Option<Resource> {
    let bindings = BINDINGS.lock();
    let binding = bindings.get(&(reference, context.device.ordinal))?;
    (binding.symbol.strong_count() > 0).then_some(binding.texture.resource)
}

pub(super) fn unbind_all(context: &Arc<Context>) {
    BINDINGS.lock().retain(|_, binding| !Arc::ptr_eq(binding.texture.context(), context));
}
