//! One translation of a kernel: made and built, or taken from the disk cache.

use super::Function;
use super::image::{self, Variables};
use crate::settings::SETTINGS;
use crate::{Context, Result, report};
use rosehip_abi::*;
use rosehip_cache::Cache;
use rosehip_hal::{self as hal, Source};
use rosehip_ir::{self as ir, Code, Hidden, Interface, Specialization};
use rosehip_trace::Label;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

/// One translation of a kernel, as the driver has built it.
pub(super) struct Build {
    pub kernel: Arc<dyn hal::Kernel>,
    pub interface: Interface,
    pub variables: Option<Arc<Variables>>,
}

impl Build {
    /// Another build of the same `function`. Nothing depends on it, so a failure goes unreported.
    pub fn variant(
        &self,
        context: &Arc<Context>,
        function: &Function,
        assumed: &Specialization,
    ) -> Option<Arc<Self>> {
        let recipe = Recipe::new(context, function, assumed.clone()).ok()?;
        let (kernel, interface) = recipe.load_or_make(&|_| ()).ok()?;
        Some(Arc::new(Self { kernel, interface, variables: self.variables.clone() }))
    }
}

/// An entry of the disk cache.
#[derive(Serialize, Deserialize)]
enum Stored<'a> {
    Binary(&'a [u8]),
    SpirV(Vec<u32>),
    OpenClC(&'a str),
}

/// A driver's kernel, and how to call it.
pub(super) type Built = (Arc<dyn hal::Kernel>, Interface);

/// All that decides a build.
pub(super) struct Recipe<'a> {
    context: &'a Arc<Context>,
    function: &'a Function,
    name: Cow<'a, str>,
    launch: Specialization,
    /// The hash of the rest.
    pub key: u128,
}

impl<'a> Recipe<'a> {
    pub fn new(context: &'a Arc<Context>, function: &'a Function, launch: Specialization) -> Result<Self> {
        let launch = Specialization {
            stack_size: Some(context.limits().stack as u32),
            argument_space: Some(context.info().limits.arguments),
            ..launch
        };
        let (info, name) = (context.info(), function.name.to_string_lossy());
        let inputs =
            (function.image.spirv()?.1, &name, &info.target, &launch, &info.compiler_id, ir::COMPILER_ID);
        let key = xxhash_rust::xxh3::xxh3_128(&postcard::to_stdvec(&inputs).map_err(|_| hipErrorUnknown)?);
        Ok(Self { context, function, name, launch, key })
    }

    /// The build, from the disk cache if it is there. A failure is reported.
    pub fn build(&self) -> Result<Arc<Build>> {
        let refuse =
            |cause: &dyn Display| report(format_args!("cannot build kernel `{}`: {cause}", self.name));
        let (kernel, interface) = self.load_or_make(&refuse)?;
        let uses_variables = interface.hidden.iter().any(|entry| entry.0 == Hidden::Variables);
        let variables = uses_variables.then(|| self.function.image.variables(self.context)).transpose()?;
        Ok(Arc::new(Build { kernel, interface, variables }))
    }

    /// Shows `refuse` the cause of a failure.
    pub fn load_or_make(&self, refuse: &dyn Fn(&dyn Display)) -> Result<Built> {
        let stored = || load(self.context, &cache()?.load(self.key)?);
        let built = rosehip_trace::span(
            || Label::build(&self.name),
            || stored().map_or_else(|| self.make(refuse), Ok),
        )?;
        rosehip_trace::name_kernel(&*built.0, &self.name);
        Ok(built)
    }

    fn make(&self, refuse: &dyn Fn(&dyn Display)) -> Result<Built> {
        let (module, target) = (self.function.image.module()?, &self.context.info().target);
        let ir::Translation { code, interface } =
            image::compile(|| module.translate(&self.name, target, &self.launch))?
                .inspect_err(|error| refuse(error))
                .map_err(|error| image::status_of(&error))?;
        dump(&self.name, self.key, &code);
        let built =
            self.context.driver.build(Source::Code(&code), &interface).inspect_err(|error| refuse(error));
        let kernel = self.context.status(built)?;
        cache().inspect(|cache| store(cache, self.key, &*kernel, code, &interface));
        Ok((kernel, interface))
    }
}

/// A dump must see every kernel, so it goes without.
pub(super) fn cache() -> Option<&'static Cache> {
    SETTINGS.kernel_cache.as_ref().filter(|_| SETTINGS.dump_folder.is_none())
}

fn load(context: &Context, entry: &[u8]) -> Option<Built> {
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
