//! A code object, which belongs to no device and is read when it is first needed.

use super::ahead::Claim;
use crate::lock::{Mutex, rank};
use crate::memory::{Allocation, Buffer, MemoryKind};
use crate::settings::SETTINGS;
use crate::{Context, Result, device, new_id, report};
use rosehip_abi::*;
use rosehip_architecture::Architecture;
use rosehip_bundle as bundle;
use rosehip_hal as hal;
use rosehip_ir::{self as ir, check::LaneOrder};
use std::ffi::CString;
use std::sync::atomic::AtomicI32;
use std::sync::{Arc, Once, OnceLock, Weak};

/// Gives the SPIR-V of a code object.
pub type Source = Box<dyn Fn() -> bundle::Result<Vec<u8>> + Send + Sync>;

pub struct Image {
    pub id: usize,
    source: Source,
    spirv: OnceLock<Result<(Vec<u8>, u128), Damage>>,
    module: OnceLock<Result<ir::Module, Damage>>,
    /// The library that holds it may be unmapped at any moment. Held while it is read ahead.
    is_retired: Mutex<rank::Leaf, bool>,
    /// Its kernels, if they are built ahead and no launch has shown a block size for them yet.
    pub(super) awaiting_block: Mutex<rank::Leaf, Vec<Weak<Function>>>,
    /// The storage of each `__managed__` variable, by the name of the device's pointer to it.
    managed: Mutex<rank::Managed, Vec<(String, Arc<Buffer>)>>,
}

/// Why an image cannot be read. The user is told once, when the program first needs the image.
struct Damage {
    status: hipError_t,
    cause: String,
    told: Once,
}

impl Damage {
    fn new(status: hipError_t, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string(), told: Once::new() }
    }

    fn tell(&self) -> hipError_t {
        self.told.call_once(|| report(&self.cause));
        self.status
    }
}

/// Runs a reader on a large stack.
fn read<T>(reader: impl FnOnce() -> Result<T, Damage>) -> Result<T, Damage> {
    rosehip_host::os::on_big_stack(reader).map_err(|error| Damage::new(hipErrorOutOfMemory, error))?
}

/// One kernel of an image.
pub struct Function {
    pub id: usize,
    pub image: Arc<Image>,
    pub name: CString,
    /// The program's own name for it: the key that was registered, or else `id`.
    pub key: usize,
    /// As set by `hipFuncSetAttribute`, or -1. They limit nothing, and are kept for queries.
    pub max_dynamic_shared: AtomicI32,
    pub shared_carveout: AtomicI32,
    /// Locked while the kernel is built. It remembers a failure that another try would only repeat.
    pub(super) refusal: Mutex<rank::Building, Option<hipError_t>>,
    pub(super) claim: Claim,
    /// The code of a kernel that the runtime has made from several. The image is that of the first.
    pub(super) fused: Option<Box<Fused>>,
}

pub(super) struct Fused {
    pub program: ir::ir::Program,
    /// The hash of all that it was made from.
    pub key: u128,
}

/// One variable of an image.
pub struct Symbol {
    pub image: Arc<Image>,
    pub name: String,
}

/// A module's variables on one device.
pub(super) struct Variables {
    buffer: Buffer,
    /// Where they start in the buffer, which is larger if they need more alignment than it has.
    start: usize,
}

impl Variables {
    pub fn address(&self) -> u64 {
        self.buffer.address + self.start as u64
    }
}

pub(super) fn status_of(error: &ir::Error) -> hipError_t {
    match error {
        ir::Error::NoSuchKernel(_) => hipErrorInvalidDeviceFunction,
        ir::Error::Undefined(_) => hipErrorSharedObjectSymbolNotFound,
        ir::Error::Unsupported(_) | ir::Error::Assembly(_) => hipErrorNotSupported,
        _ => hipErrorInvalidImage,
    }
}

/// Runs the kernel compiler, which needs more stack than the caller may have.
pub(super) fn compile<T>(work: impl FnOnce() -> ir::Result<T>) -> Result<ir::Result<T>> {
    rosehip_host::os::on_big_stack(work).map_err(device::status_of)
}

impl Image {
    pub fn new(source: Source) -> Arc<Self> {
        Arc::new(Self {
            id: new_id(),
            source,
            spirv: OnceLock::new(),
            module: OnceLock::new(),
            is_retired: Mutex::default(),
            awaiting_block: Mutex::default(),
            managed: Mutex::default(),
        })
    }

    /// The architecture that it was built for.
    pub fn architecture(&self) -> Result<Architecture> {
        Ok(Architecture::of_module(&self.spirv()?.0).unwrap_or(Architecture::Sm(Architecture::DEFAULT_SM)))
    }

    /// What its kernels may assume of a warp's lanes. Code that names no architecture may be HIP's.
    pub(super) fn lane_order(&self) -> Result<LaneOrder> {
        let is_cuda = matches!(Architecture::of_module(&self.spirv()?.0), Some(Architecture::Sm(_)));
        Ok(if is_cuda { LaneOrder::Independent } else { LaneOrder::Lockstep })
    }

    /// The SPIR-V and its hash.
    pub(super) fn spirv(&self) -> Result<&(Vec<u8>, u128)> {
        self.extracted().map_err(Damage::tell)
    }

    pub(super) fn module(&self) -> Result<&ir::Module> {
        self.parsed().map_err(Damage::tell)
    }

    fn extracted(&self) -> Result<&(Vec<u8>, u128), &Damage> {
        let extract = || match (self.source)() {
            Ok(spirv) => {
                let hash = xxhash_rust::xxh3::xxh3_128(&spirv);
                Ok((spirv, hash))
            }
            Err(error @ bundle::Error::Foreign(_)) => Err(Damage::new(hipErrorNoBinaryForGpu, error)),
            Err(error) => Err(Damage::new(hipErrorInvalidImage, error)),
        };
        self.spirv.get_or_init(|| read(extract)).as_ref()
    }

    fn parsed(&self) -> Result<&ir::Module, &Damage> {
        let (spirv, _) = self.extracted()?;
        let damage =
            |error| Damage::new(hipErrorInvalidImage, format_args!("cannot read a code object: {error}"));
        let parse = if SETTINGS.is_checked { ir::Module::parse_with_gaps } else { ir::Module::parse };
        self.module.get_or_init(|| read(|| parse(spirv).map_err(damage))).as_ref()
    }

    /// Whether [`Self::spirv`] succeeds, found out with no message, and safely against `dlclose`.
    pub(super) fn read_ahead(&self) -> bool {
        let is_retired = self.is_retired.lock();
        !*is_retired && self.extracted().is_ok()
    }

    /// The same for [`Self::module`].
    pub(super) fn parse_ahead(&self) -> bool {
        self.read_ahead() && self.parsed().is_ok()
    }

    /// Once this returns, only a call of the program's reads the library that holds it.
    pub(super) fn stop_reading_ahead(&self) {
        *self.is_retired.lock() = true;
    }

    fn managed(&self, name: &str) -> Option<Arc<Buffer>> {
        self.managed.lock().iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone())
    }

    /// Gives a `__managed__` variable new storage, or that of `same`, and returns the address.
    /// It is zero after the `initial` bytes.
    pub fn add_managed(
        &self,
        context: &Arc<Context>,
        name: &str,
        size: usize,
        initial: &[u8],
        same: Option<&Symbol>,
    ) -> Result<u64> {
        let fresh = || -> Result<_> {
            let buffer = Buffer::permanent(context, size)?;
            buffer.write(0, initial).map(|()| Arc::new(buffer))
        };
        let buffer = same.and_then(|symbol| symbol.image.managed(&symbol.name)).map_or_else(fresh, Ok)?;
        let address = buffer.address;
        self.managed.lock().push((name.into(), buffer));
        Ok(address)
    }

    /// Gives storage to the `__managed__` variables of an image that no program registers. For each, the compiler
    /// leaves a pointer `x`, and the initial value in `x.managed`.
    pub(super) fn add_all_managed(&self, context: &Arc<Context>) -> Result {
        let module = self.module()?;
        let managed = module
            .variable_names()
            .filter_map(|name| name.strip_suffix(".managed").zip(module.variable(name)));
        let managed: Vec<_> = managed.collect();
        if managed.is_empty() {
            return Ok(());
        }
        let data = compile(|| module.initial_data(0))?.map_err(|error| status_of(&error))?;
        managed.into_iter().try_for_each(|(name, ir::Variable { offset, size })| {
            let nonzero = data.get(offset as usize..).unwrap_or_default();
            self.add_managed(context, name, size as usize, &nonzero[..nonzero.len().min(size as usize)], None)
                .map(drop)
        })
    }

    /// Its variables on one device, which get their initial values on first use.
    pub(super) fn variables(&self, context: &Arc<Context>) -> Result<Arc<Variables>> {
        let module = self.module()?;
        let mut loaded = context.loaded().variables.lock();
        if let Some(variables) = loaded.get(&self.id) {
            return Ok(variables.clone());
        }
        context.check()?;
        let ir::Data { size, align } = module.data();
        let slack = align.saturating_sub(hal::ALIGNMENT as u64);
        let buffer = Buffer::zeroed(context, MemoryKind::Device, size.saturating_add(slack) as usize)?;
        let base = buffer.address.next_multiple_of(align.max(1));
        let start = (base - buffer.address) as usize;
        let initial = compile(|| module.initial_data(base))?.map_err(|error| {
            report(format_args!("cannot initialise device variables: {error}"));
            status_of(&error)
        })?;
        buffer.write(start, &initial)?;
        for (name, storage) in &*self.managed.lock() {
            if let Some(pointer) = module.variable(name) {
                buffer.write(start + pointer.offset as usize, &storage.address.to_le_bytes())?;
            }
        }
        if let Some(checker) = hal::checker::installed() {
            let part = |(symbol, ir::Variable { offset, size })| {
                (base + offset..base + offset + size, String::from(symbol))
            };
            checker.holds_variables(buffer.address, module.data_parts().map(part).collect());
        }
        let variables = Arc::new(Variables { buffer, start });
        loaded.insert(self.id, variables.clone());
        Ok(variables)
    }

    /// Lets every device release its kernels and variables, once the work that is queued has completed.
    pub(super) fn unload(self: &Arc<Self>) {
        for context in device::open_contexts() {
            context.release_later((context.loaded().remove(self), self.clone()));
        }
    }
}

impl Function {
    pub(super) fn new(image: Arc<Image>, name: CString, key: Option<usize>) -> Self {
        let id = new_id();
        Self {
            id,
            image,
            name,
            key: key.unwrap_or(id),
            max_dynamic_shared: AtomicI32::new(-1),
            shared_carveout: AtomicI32::new(-1),
            refusal: Mutex::default(),
            claim: Claim::default(),
            fused: None,
        }
    }

    pub(super) fn fused(first: &Self, fused: Fused) -> Arc<Self> {
        let name = CString::new([first.name.as_bytes(), b".fused"].concat()).unwrap_or_default();
        Arc::new(Self { fused: Some(Box::new(fused)), ..Self::new(first.image.clone(), name, None) })
    }

    /// The kernel and all that it reaches.
    pub(super) fn program(&self, target: &ir::Target) -> Result<ir::Result<ir::ir::Program>> {
        match &self.fused {
            Some(fused) => Ok(Ok(fused.program.clone())),
            None => self.image.module().and_then(|module| {
                compile(|| module.read_for(&self.name.to_string_lossy(), target, SETTINGS.is_checked))
            }),
        }
    }
}

impl Symbol {
    /// Where it lies on a device: an allocation, and its offset and size there. `None` if the image lacks it.
    pub fn locate(&self, context: &Arc<Context>) -> Result<Option<(Allocation, usize, usize)>> {
        if let Some(storage) = self.image.managed(&self.name) {
            return Ok(Some((Allocation::clone(&storage), 0, storage.size)));
        }
        let Some(ir::Variable { offset, size }) = self.image.module()?.variable(&self.name) else {
            return Ok(None);
        };
        let variables = self.image.variables(context)?;
        Ok(Some((variables.buffer.clone(), variables.start + offset as usize, size as usize)))
    }
}
