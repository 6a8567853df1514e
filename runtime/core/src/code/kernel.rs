//! A function as one context runs it: translated and built on first use, or taken from the disk cache.

use super::image::{self, Variables};
use super::{Function, Image};
use crate::settings::SETTINGS;
use crate::{Context, Result, report};
use parking_lot::{Mutex, RwLock};
use rosehip_abi::*;
use rosehip_cache::Cache;
use rosehip_hal::{self as hal, Source};
use rosehip_ir::{self as ir, Code, Hidden, Interface, Specialization};
use rosehip_trace::Label;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The code that one context has loaded.
#[derive(Default)]
pub(crate) struct Loaded {
    /// By the function's id.
    kernels: RwLock<FxHashMap<usize, Arc<Kernel>>>,
    /// By the image's id.
    pub(super) variables: Mutex<FxHashMap<usize, Arc<Variables>>>,
}

impl Loaded {
    pub fn forget_kernels(&self) {
        let _dropped_unlocked = std::mem::take(&mut *self.kernels.write());
    }

    pub fn clear(&self) {
        self.forget_kernels();
        let _dropped_unlocked = std::mem::take(&mut *self.variables.lock());
    }

    pub(super) fn remove(&self, image: &Image) -> impl Send + Sync + use<> {
        let kernels: Vec<_> =
            self.kernels.write().extract_if(|_, kernel| kernel.function.image.id == image.id).collect();
        (kernels, self.variables.lock().remove(&image.id))
    }
}

pub struct Kernel {
    pub function: Arc<Function>,
    pub context: Arc<Context>,
    /// The build that assumes nothing about a launch.
    pub(super) general: Arc<Build>,
    /// Builds for block sizes at which the driver refuses the general one.
    for_block: RwLock<Vec<([u32; 3], Arc<Build>)>>,
}

/// One translation of a kernel, as the driver has built it.
pub(super) struct Build {
    pub kernel: Arc<dyn hal::Kernel>,
    pub interface: Interface,
    pub variables: Option<Arc<Variables>>,
}

/// An entry of the disk cache.
#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Binary(&'a [u8]),
    SpirV(Vec<u32>),
    OpenClC(&'a str),
}

impl Context {
    /// The kernel of `function`, built if need be.
    pub fn kernel(self: &Arc<Self>, function: &Arc<Function>) -> Result<Arc<Kernel>> {
        let known = || self.loaded.kernels.read().get(&function.id).cloned();
        if let Some(kernel) = known() {
            return Ok(kernel);
        }
        let mut refusal = function.refusal.lock();
        if let Some(outcome) = known().map(Ok).or(refusal.map(Err)) {
            return outcome;
        }
        self.check()?;
        let general = build(self, function, Specialization::default()).inspect_err(|&error| {
            // Another device may take what this one cannot, and memory may become free.
            let lasting = matches!(error, hipErrorSharedObjectSymbolNotFound | hipErrorInvalidDeviceFunction)
                || matches!(error, hipErrorInvalidImage | hipErrorNotSupported)
                    && crate::device::all().len() == 1;
            *refusal = lasting.then_some(error);
        })?;
        let kernel = Kernel {
            function: function.clone(),
            context: self.clone(),
            general,
            for_block: RwLock::default(),
        };
        let mut kernels = self.loaded.kernels.write();
        self.check()?;
        Ok(kernels.entry(function.id).or_insert(Arc::new(kernel)).clone())
    }
}

impl Kernel {
    pub fn interface(&self) -> &Interface {
        &self.general.interface
    }

    pub fn info(&self) -> hal::KernelInfo {
        self.general.kernel.info()
    }

    pub(super) fn known_for_block(&self, block: [u32; 3]) -> Option<Arc<Build>> {
        self.for_block.read().iter().find(|entry| entry.0 == block).map(|entry| entry.1.clone())
    }

    /// A build whose registers the driver has fitted to one block size.
    pub(super) fn build_for_block(&self, block: [u32; 3]) -> Result<Arc<Build>> {
        let _building = self.function.refusal.lock();
        if let Some(known) = self.known_for_block(block) {
            return Ok(known);
        }
        let built = build(
            &self.context,
            &self.function,
            Specialization { block: Some(block), ..Default::default() },
        )?;
        self.for_block.write().push((block, built.clone()));
        Ok(built)
    }
}

fn build(context: &Arc<Context>, function: &Function, launch: Specialization) -> Result<Arc<Build>> {
    let name = function.name.to_string_lossy();
    let built = rosehip_trace::span(|| Label::build(&name), || build_or_load(context, function, launch))?;
    rosehip_trace::name_kernel(&*built.kernel, &name);
    Ok(built)
}

fn build_or_load(context: &Arc<Context>, function: &Function, launch: Specialization) -> Result<Arc<Build>> {
    let launch = Specialization {
        stack_size: Some(context.limits().stack as u32),
        argument_space: Some(context.info().limits.arguments),
        ..launch
    };
    let (info, name) = (context.info(), function.name.to_string_lossy());
    let inputs =
        (function.image.spirv()?.1, &name, &info.target, &launch, &info.compiler_id, ir::COMPILER_ID);
    let key = xxhash_rust::xxh3::xxh3_128(&postcard::to_stdvec(&inputs).map_err(|_| hipErrorUnknown)?);
    let cache = SETTINGS.kernel_cache.as_ref().filter(|_| SETTINGS.dump_folder.is_none());
    let (kernel, interface) = match cache.and_then(|cache| load(context, &cache.load(key)?)) {
        Some(found) => found,
        None => {
            let refuse =
                |cause: &dyn std::fmt::Display| report(format_args!("cannot build kernel `{name}`: {cause}"));
            let module = function.image.module()?;
            let ir::Translation { code, interface } =
                image::compile(|| module.translate(&name, &info.target, &launch))?
                    .inspect_err(|error| refuse(error))
                    .map_err(|error| image::status_of(&error))?;
            dump(&name, key, &code);
            let built =
                context.driver.build(Source::Code(&code), &interface).inspect_err(|error| refuse(error));
            let kernel = context.status(built)?;
            cache.inspect(|cache| store(cache, key, &*kernel, code, &interface));
            (kernel, interface)
        }
    };
    let uses_variables = interface.hidden.iter().any(|entry| entry.0 == Hidden::Variables);
    let variables = uses_variables.then(|| function.image.variables(context)).transpose()?;
    Ok(Arc::new(Build { kernel, interface, variables }))
}

fn load(context: &Context, entry: &[u8]) -> Option<(Arc<dyn hal::Kernel>, Interface)> {
    let (interface, stored) = postcard::from_bytes(entry).ok()?;
    let kernel = match stored {
        Stored::Binary(binary) => context.driver.build(Source::Binary(binary), &interface),
        Stored::SpirV(words) => context.driver.build(Source::Code(&Code::SpirV(words)), &interface),
        Stored::OpenClC(text) => context.driver.build(Source::Code(&Code::OpenClC(text.into())), &interface),
    };
    Some((kernel.ok()?, interface))
}

fn store(cache: &Cache, key: u128, kernel: &dyn hal::Kernel, code: Code, interface: &Interface) {
    let binary = kernel.binary().ok().flatten();
    let stored = match (&binary, &code) {
        (Some(binary), _) => Stored::Binary(binary),
        (None, Code::SpirV(words)) => Stored::SpirV(words.clone()),
        (None, Code::OpenClC(text)) => Stored::OpenClC(text),
    };
    if let Ok(entry) = postcard::to_stdvec(&(interface, stored)) {
        let _unwritable = cache.store(key, &entry);
    }
}

/// Leaves what the driver is given in the folder that `ROSEHIP_DUMP` names.
fn dump(name: &str, key: u128, code: &Code) {
    let Some(folder) = &SETTINGS.dump_folder else { return };
    let (extension, bytes) = match code {
        Code::SpirV(words) => ("spv", words.iter().flat_map(|word| word.to_le_bytes()).collect()),
        Code::OpenClC(text) => ("cl", text.clone().into_bytes()),
    };
    let stem: String =
        name.chars().take(128).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path = folder.join(format!("{stem}-{:08x}.{extension}", key as u32));
    if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes)) {
        report(format_args!("cannot write {}: {error}", path.display()));
    }
}
