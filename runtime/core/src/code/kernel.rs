//! A function as one context runs it, with each of its builds.

use super::build::{Build, Recipe};
use super::image::Variables;
use super::variants::Variants;
use super::{Function, Image, ahead};
use crate::lock::{Mutex, RwLock, rank};
use crate::settings::SETTINGS;
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal as hal;
use rosehip_ir::{Interface, Specialization};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The code that one context has loaded.
#[derive(Default)]
pub(crate) struct Loaded {
    /// By the function's id.
    kernels: RwLock<rank::Kernels, FxHashMap<usize, Arc<Kernel>>>,
    /// Builds that no launch has asked for yet, by their recipes' keys.
    preloaded: Mutex<rank::Kernels, FxHashMap<u128, Build>>,
    /// By the image's id.
    pub(super) variables: Mutex<rank::Variables, FxHashMap<usize, Arc<Variables>>>,
}

impl Loaded {
    pub fn forget_kernels(&self) {
        let _dropped_unlocked = self.take(|_| true);
    }

    pub fn clear(&self) {
        self.forget_kernels();
        let _dropped_unlocked = std::mem::take(&mut *self.preloaded.lock());
        let _dropped_unlocked = std::mem::take(&mut *self.variables.lock());
    }

    pub(super) fn has_kernels(&self) -> bool {
        !self.kernels.read().is_empty()
    }

    pub(super) fn has_preloaded(&self, key: u128) -> bool {
        self.preloaded.lock().contains_key(&key)
    }

    pub(super) fn take_preloaded(&self, key: u128) -> Option<Build> {
        self.preloaded.lock().remove(&key)
    }

    pub(super) fn remove(&self, image: &Image) -> impl Send + Sync + use<> {
        (self.take(|kernel| kernel.function.image.id == image.id), self.variables.lock().remove(&image.id))
    }

    fn take(&self, chosen: impl Fn(&Kernel) -> bool) -> Vec<Arc<Kernel>> {
        let mut kernels = self.kernels.write();
        let taken = kernels.extract_if(|_, kernel| chosen(kernel)).map(|entry| entry.1);
        taken.inspect(|kernel| kernel.is_loaded.store(false, Ordering::Relaxed)).collect()
    }
}

/// A block size, and the build for it.
type Fitted = ([u32; 3], Arc<Build>);

pub struct Kernel {
    pub function: Arc<Function>,
    pub context: Arc<Context>,
    /// The build that assumes nothing about a launch.
    pub(super) general: Arc<Build>,
    pub(super) recipe: Recipe,
    /// Builds for block sizes at which the driver refuses the general one.
    for_block: RwLock<rank::Kernels, Vec<Fitted>>,
    /// `for_block` is not empty. Most launches see that it is, and need not lock it.
    has_fitted_builds: AtomicBool,
    is_loaded: AtomicBool,
    pub(super) variants: Variants,
}

impl Context {
    pub(crate) fn loaded(&self) -> &Loaded {
        self.part()
    }

    pub(super) fn keep_preloaded(&self, key: u128, build: Build) {
        let mut preloaded = self.loaded().preloaded.lock();
        if !self.is_closed() {
            preloaded.entry(key).or_insert(build);
        }
    }

    /// The kernel of `function`, built if need be.
    pub fn kernel(self: &Arc<Self>, function: &Arc<Function>) -> Result<Arc<Kernel>> {
        let known = || self.loaded().kernels.read().get(&function.id).cloned();
        if let Some(kernel) = known() {
            return Ok(kernel);
        }
        function.claim.take_over();
        ahead::start_beside(function, self);
        let mut refusal = function.refusal.lock();
        if let Some(outcome) = known().map(Ok).or(refusal.map(Err)) {
            return outcome;
        }
        self.check()?;
        let recipe = Recipe::general(self.device, function, self.limits().stack)?;
        let general = recipe.build(self).inspect_err(|&error| {
            // Another device may take what this one cannot, and memory may become free.
            let lasting = matches!(error, hipErrorSharedObjectSymbolNotFound | hipErrorInvalidDeviceFunction)
                || matches!(error, hipErrorInvalidImage | hipErrorNotSupported)
                    && crate::device::all().len() == 1;
            *refusal = lasting.then_some(error);
        })?;
        let kernel = Kernel {
            variants: Variants::new(&recipe),
            recipe,
            function: function.clone(),
            context: self.clone(),
            general,
            for_block: RwLock::default(),
            has_fitted_builds: false.into(),
            is_loaded: true.into(),
        };
        kernel.restore_variants();
        if SETTINGS.variants {
            // The program expects a wait for running kernels here, but not from the launch that is first timed.
            self.prepare_timing();
        }
        let mut kernels = self.loaded().kernels.write();
        self.check()?;
        Ok(kernels.entry(function.id).or_insert(Arc::new(kernel)).clone())
    }
}

impl Kernel {
    /// It is what [`Context::kernel`] would give for its function.
    #[inline]
    pub fn is_current_in(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(&self.context, context) && self.is_loaded.load(Ordering::Relaxed)
    }

    pub fn interface(&self) -> &Interface {
        &self.general.interface
    }

    pub fn info(&self) -> hal::KernelInfo {
        self.general.kernel.info()
    }

    #[inline]
    pub(super) fn known_for_block(&self, block: [u32; 3]) -> Option<Arc<Build>> {
        let builds = self.has_fitted_builds.load(Ordering::Acquire).then(|| self.for_block.read())?;
        builds.iter().find(|entry| entry.0 == block).map(|entry| entry.1.clone())
    }

    /// A build whose registers the driver has fitted to one block size.
    pub(super) fn build_for_block(&self, block: [u32; 3]) -> Result<Arc<Build>> {
        let _building = self.function.refusal.lock();
        if let Some(known) = self.known_for_block(block) {
            return Ok(known);
        }
        let fitted = Specialization { block: Some(block), ..Default::default() };
        let built = self.recipe.specialized(&fitted).build(&self.context)?;
        self.for_block.write().push((block, built.clone()));
        self.has_fitted_builds.store(true, Ordering::Release);
        Ok(built)
    }
}
