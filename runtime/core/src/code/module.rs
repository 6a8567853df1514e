//! Code objects that the program loads itself.

use super::image::Source;
use super::{Function, Image, Symbol, registry};
use crate::lock::{Mutex, rank};
use crate::{Context, Handles, Result, ensure};
use rosehip_abi::*;
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub static MODULES: Handles<Module> = Handles::new();

pub struct Module {
    pub image: Arc<Image>,
    /// Every kernel, with its function once that was asked for.
    kernels: Mutex<rank::Module, FxHashMap<String, Option<Arc<Function>>>>,
    /// The host's side of each texture reference that was asked for. The program reads and writes it.
    references: Mutex<rank::Module, FxHashMap<String, Box<[AtomicU64; size_of::<textureReference>() / 8]>>>,
}

impl Module {
    /// Reads and checks the code object now, and returns its handle.
    pub fn load(context: &Arc<Context>, source: Source) -> Result<usize> {
        let image = Image::new(source);
        let kernels = Mutex::new(image.module()?.kernel_names().map(|name| (name.into(), None)).collect());
        image.add_all_managed(context)?;
        let id = registry::add(image.clone(), 0);
        MODULES.insert(id, Arc::new(Self { image, kernels, references: Mutex::default() }));
        Ok(id)
    }

    pub fn unload(id: usize) -> Result {
        ensure(MODULES.remove(id).is_some(), hipErrorNotFound)?;
        registry::remove(id).inspect(Image::unload);
        Ok(())
    }

    pub fn kernel_count(&self) -> usize {
        self.kernels.lock().len()
    }

    pub fn function(&self, name: &CStr) -> Result<Arc<Function>> {
        let mut kernels = self.kernels.lock();
        let slot = kernels.get_mut(&*name.to_string_lossy()).ok_or(hipErrorNotFound)?;
        if slot.is_none() {
            *slot = registry::add_function(self.image.id, None, name);
        }
        slot.clone().ok_or(hipErrorNotFound)
    }

    /// Every kernel, in the order of their names.
    pub fn functions(&self) -> Result<Vec<Arc<Function>>> {
        let mut names: Vec<_> =
            self.kernels.lock().keys().filter_map(|name| CString::new(&**name).ok()).collect();
        names.sort();
        names.iter().map(|name| self.function(name)).collect()
    }

    /// The address of a `textureReference` that stands for the variable `name` while the module is loaded.
    pub fn texture_reference(&self, context: &Arc<Context>, name: &CStr) -> Result<usize> {
        let symbol = self.symbol(name);
        let size = symbol.locate(context)?.map(|place| place.2);
        ensure(size == Some(size_of::<textureReference>()), hipErrorNotFound)?;
        let mut references = self.references.lock();
        let storage = references.entry(symbol.name).or_insert_with_key(|name| {
            let storage = Box::<[AtomicU64; _]>::default();
            registry::add_symbol(self.image.id, storage.as_ptr() as usize, name);
            storage
        });
        Ok(storage.as_ptr() as usize)
    }

    pub fn symbol(&self, name: &CStr) -> Symbol {
        Symbol { image: self.image.clone(), name: name.to_string_lossy().into() }
    }
}
