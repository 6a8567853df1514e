//! One translation of a kernel: compiled or taken from the disk cache, and then loaded into a context.

use super::Function;
use super::image::{self, Variables};
use crate::settings::SETTINGS;
use crate::{Context, Device, Result, device, report};
use rosehip_abi::*;
use rosehip_cache::Cache;
use rosehip_hal::{self as hal, Source};
use rosehip_host::os;
use rosehip_ir::{self as ir, Code, Hidden, Interface, Specialization};
use rosehip_trace::Label;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// One translation of a kernel, as the driver has built it.
pub(super) struct Build {
    pub kernel: Arc<dyn hal::Kernel>,
    pub interface: Interface,
    pub variables: Option<Arc<Variables>>,
    /// It only describes the kernel, whose launches take [builds for their blocks](super::fitted).
    pub is_deferred: bool,
    pub is_for_one_block: bool,
}

/// Stands in for the driver's kernel in a deferred build.
struct Unbuilt(hal::KernelInfo);

impl hal::Kernel for Unbuilt {
    fn info(&self) -> hal::KernelInfo {
        self.0
    }

    fn binary(&self) -> hal::Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

impl Build {
    pub fn uses(&self, hidden: Hidden) -> bool {
        self.interface.hidden.iter().any(|entry| entry.0 == hidden)
    }
}

/// A translation that belongs to no context, as the disk cache holds it.
pub(super) struct Compiled {
    interface: Interface,
    form: Form,
    binary: Vec<u8>,
    is_stored: bool,
}

#[derive(Serialize, Deserialize)]
enum Form {
    Code(Code),
    /// The driver's own bytes, which follow in the cache's entry.
    Binary,
    /// See [`Build::is_deferred`].
    Deferred,
}

impl Compiled {
    /// Loading it leaves the driver nothing to compile.
    pub fn is_binary(&self) -> bool {
        !matches!(self.form, Form::Code(_))
    }

    pub fn is_deferred(&self) -> bool {
        matches!(self.form, Form::Deferred)
    }
}

/// Why a kernel could not be built. Only a launch that needs the kernel reports it.
pub(super) struct Refusal {
    pub status: hipError_t,
    pub cause: Option<String>,
}

impl From<hipError_t> for Refusal {
    fn from(status: hipError_t) -> Self {
        Self { status, cause: None }
    }
}

/// All that decides a build.
#[derive(Clone)]
pub(super) struct Recipe {
    pub device: &'static Device,
    pub function: Arc<Function>,
    launch: Specialization,
    may_defer: bool,
    /// The hash of the rest.
    pub key: u128,
}

impl Recipe {
    /// For the build that assumes nothing about a launch, with `stack` bytes for each thread's calls.
    pub fn general(device: &'static Device, function: &Arc<Function>, stack: usize) -> Result<Self> {
        let launch = Specialization {
            stack_size: Some(stack as u32),
            argument_space: Some(device.info().limits.arguments),
            checks: SETTINGS.is_checked.then(|| function.image.lane_order()).transpose()?,
            ..Specialization::default()
        };
        let info = device.info();
        let source =
            (function.image.spirv()?.1, function.name.as_bytes(), function.fused.as_ref().map(|it| it.key));
        let key = key_of(&(source, &info.target, &info.compiler_id, ir::COMPILER_ID, &launch));
        // Where a later load could hold up launches, and occupancy is exact, the general build is always made.
        let may_defer = !info.capabilities.loading_waits_for_kernels;
        Ok(Self { device, function: function.clone(), launch, may_defer, key })
    }

    /// For a build of the same kernel that relies on `assumed`.
    pub fn specialized(&self, assumed: &Specialization) -> Self {
        let Specialization { stack_size, argument_space, checks, .. } = self.launch;
        let launch = Specialization { stack_size, argument_space, checks, ..assumed.clone() };
        Self { key: key_of(&(self.key, &launch)), launch, may_defer: false, ..self.clone() }
    }

    pub fn for_block(&self, block: [u32; 3]) -> Self {
        self.specialized(&Specialization { block: Some(block), ..Specialization::default() })
    }

    pub fn is_stored(&self) -> bool {
        cache().is_some_and(|cache| cache.contains(self.key))
    }

    /// The build, by the quickest way. A failure is reported.
    pub fn build(&self, context: &Arc<Context>) -> Result<Arc<Build>> {
        self.function.claim.take_over(self.key);
        let stored = || self.load(context, &self.stored()?).ok();
        let fresh = || self.load(context, &self.compile()?);
        let built = rosehip_trace::span(
            || Label::build(&self.function.name.to_string_lossy()),
            || context.loaded().take_preloaded(self.key).or_else(stored).map_or_else(fresh, Ok),
        );
        let mut build = built.map_err(|Refusal { status, cause }| {
            let name = self.function.name.to_string_lossy();
            cause.inspect(|cause| report(format_args!("cannot build kernel `{name}`: {cause}")));
            status
        })?;
        if build.uses(Hidden::Variables) {
            build.variables = Some(self.function.image.variables(context)?);
        }
        Ok(Arc::new(build))
    }

    /// What the disk cache has of it.
    pub fn stored(&self) -> Option<Compiled> {
        let entry = cache()?.load(self.key)?;
        let ((interface, form), binary) = postcard::take_from_bytes(&entry).ok()?;
        Some(Compiled { interface, form, binary: binary.to_vec(), is_stored: true })
    }

    /// Does all the work that needs no context, and so holds up no launch.
    pub fn compile(&self) -> Result<Compiled, Refusal> {
        let translate =
            |program| image::compile(|| ir::translate(program?, &self.device.info().target, &self.launch));
        let ir::Translation { code, interface } =
            translate(self.function.program(&self.device.info().target)?)?.map_err(|error| Refusal {
                status: image::status_of(&error),
                cause: Some(error.to_string()),
            })?;
        let (form, binary) = if self.may_defer && interface.gains_from_block_size {
            (Form::Deferred, Vec::new())
        } else {
            os::writing_files(|| dump(&self.function.name.to_string_lossy(), self.key, &code));
            let refuse = |error: hal::Error| Refusal {
                cause: Some(error.to_string()),
                status: device::status_of(error),
            };
            let binary =
                os::writing_files(|| self.device.driver.compile(&code, &interface)).map_err(refuse)?;
            binary.map_or((Form::Code(code), Vec::new()), |binary| (Form::Binary, binary))
        };
        let is_stored = !matches!(form, Form::Code(_));
        if is_stored {
            self.store(&interface, &form, &binary);
        }
        Ok(Compiled { interface, form, binary, is_stored })
    }

    /// The build has no variables yet.
    pub fn load(&self, context: &Context, compiled: &Compiled) -> Result<Build, Refusal> {
        let Compiled { interface, form, binary, is_stored } = compiled;
        let kernel = match form {
            Form::Code(code) => self.hand_to_driver(context, Source::Code(code), interface)?,
            Form::Binary => self.hand_to_driver(context, Source::Binary(binary), interface)?,
            Form::Deferred => Arc::new(Unbuilt(hal::KernelInfo {
                threads_per_block: context.info().limits.threads_per_block,
                private_size: interface.private_size,
            })),
        };
        if !is_stored && cache().is_some() {
            match kernel.binary() {
                Ok(Some(binary)) => self.store(interface, &Form::Binary, &binary),
                _ => self.store(interface, form, &[]),
            }
        }
        let (is_deferred, is_for_one_block) = (compiled.is_deferred(), self.launch.block.is_some());
        Ok(Build { kernel, interface: interface.clone(), variables: None, is_deferred, is_for_one_block })
    }

    fn hand_to_driver(
        &self,
        context: &Context,
        source: Source,
        interface: &Interface,
    ) -> Result<Arc<dyn hal::Kernel>, Refusal> {
        let built = os::writing_files(|| context.driver.build(source, interface));
        let cause = built.as_ref().err().map(ToString::to_string);
        let kernel = context.status(built).map_err(|status| Refusal { status, cause })?;
        kernel.label(&self.function.name.to_string_lossy());
        rosehip_trace::name_kernel(&*kernel, &self.function.name.to_string_lossy());
        Ok(kernel)
    }

    fn store(&self, interface: &Interface, form: &Form, binary: &[u8]) {
        if let Some((cache, head)) = cache().zip(postcard::to_stdvec(&(interface, form)).ok()) {
            let _unwritable = cache.store(self.key, &[&head, binary].concat());
        }
    }
}

/// A key for the disk cache.
pub(super) fn key_of(inputs: &impl Serialize) -> u128 {
    xxhash_rust::xxh3::xxh3_128(&postcard::to_stdvec(inputs).expect("plain data can be serialised"))
}

/// A dump must see every kernel, so it goes without.
pub(super) fn cache() -> Option<&'static Cache> {
    SETTINGS.kernel_cache.as_ref().filter(|_| SETTINGS.dump_folder.is_none())
}

/// Leaves what the driver is given in the folder that `ROSEHIP_DUMP` names.
fn dump(name: &str, key: u128, code: &Code) {
    let Some(folder) = &SETTINGS.dump_folder else { return };
    let (extension, bytes) = (code.extension(), code.to_bytes());
    let stem: String =
        name.chars().take(128).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let path = folder.join(format!("{stem}-{:08x}.{extension}", key as u32));
    if let Err(error) = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes)) {
        report(format_args!("cannot write {}: {error}", path.display()));
    }
}
