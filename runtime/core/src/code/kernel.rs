//! A function as one context runs it, with each of its builds.

use super::build::{Build, Recipe};
use super::fitted::Fitted;
use super::image::Variables;
use super::variants::Variants;
use super::{Function, Image, ahead};
use crate::lock::{Mutex, RwLock, rank};
use crate::settings::SETTINGS;
use crate::{Context, Result};
use rosehip_abi::*;
use rosehip_hal as hal;
use rosehip_ir::Interface;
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

pub struct Kernel {
    pub function: Arc<Function>,
    pub context: Arc<Context>,
    /// The build that assumes nothing about a launch.
    pub(super) general: Arc<Build>,
    pub(super) recipe: Recipe,
    pub(super) fitted: Fitted,
    /// The context has it among its kernels.
    is_loaded: AtomicBool,
    pub(super) variants: Variants,
}

/// The error of a build, if another try would repeat it. Another device may take what this one cannot, and memory may
/// become free.
pub(super) fn lasting(error: hipError_t) -> Option<hipError_t> {
    let is_lasting = matches!(error, hipErrorSharedObjectSymbolNotFound | hipErrorInvalidDeviceFunction)
        || matches!(error, hipErrorInvalidImage | hipErrorNotSupported) && crate::device::all().len() == 1;
    is_lasting.then_some(error)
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
        function.claim.close();
        ahead::start_beside(function, self);
        let mut refusal = function.refusal.lock();
        if let Some(outcome) = known().map(Ok).or(refusal.map(Err)) {
            return outcome;
        }
        self.check()?;
        let recipe = Recipe::general(self.device, function, self.limits().stack)?;
        let general = recipe.build(self).inspect_err(|&error| *refusal = lasting(error))?;
        let kernel = Kernel { is_loaded: true.into(), ..Kernel::new(self, recipe, general) };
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
    pub(super) fn new(context: &Arc<Context>, recipe: Recipe, general: Arc<Build>) -> Self {
        Self {
            function: recipe.function.clone(),
            context: context.clone(),
            general,
            variants: Variants::new(&recipe),
            recipe,
            fitted: Fitted::default(),
            is_loaded: false.into(),
        }
    }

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
}
