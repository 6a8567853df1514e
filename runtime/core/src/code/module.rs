//! Code objects that the program loads itself.

use super::image::Source;
use super::{Function, Image, Symbol, registry};
use crate::{Handles, Result, ensure};
use parking_lot::Mutex;
use rosehip_abi::*;
use rustc_hash::FxHashMap;
use std::ffi::CStr;
use std::sync::Arc;

pub static MODULES: Handles<Module> = Handles::new();

pub struct Module {
    pub image: Arc<Image>,
    /// Every kernel, with its function once that was asked for.
    kernels: Mutex<FxHashMap<String, Option<Arc<Function>>>>,
}

impl Module {
    /// Reads and checks the code object now, and returns its handle.
    pub fn load(source: Source) -> Result<usize> {
        let image = Image::new(source);
        let kernels = Mutex::new(image.module()?.kernel_names().map(|name| (name.into(), None)).collect());
        let id = registry::add(image.clone(), 0);
        MODULES.insert(id, Arc::new(Self { image, kernels }));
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

    pub fn symbol(&self, name: &CStr) -> Symbol {
        Symbol { image: self.image.clone(), name: name.to_string_lossy().into() }
    }
}
