//! Builds kernels before they are asked for: side by side while a context starts, or all at once for a deployment.
//!
//! What is built here reaches a launch through the disk cache. Nothing is reported: a launch that needs a kernel
//! which failed here builds it again, and says why.

use super::build::{Compiled, Recipe, Refusal, cache, key_of};
use super::image::Source;
use super::{Function, Image, registry, variants};
use crate::lock::{Mutex, rank};
use crate::{Context, Device, Limits, Result};
use rosehip_abi::*;
use rosehip_host::os;
use rosehip_ir::Hidden;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A process builds at most this many kernels ahead. A code object with more is a library, of which few get used.
const MOST_KERNELS: usize = 64;
/// No build starts later than this, so that large kernels which nobody wants do not keep the cores.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// A launch waits this long for a build of its kernel that is under way, and then starts its own. That build may
/// need the dynamic loader's lock, which a launch from a plug-in's constructor holds.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(3);
/// Most builds end while the context starts. The program waits this much longer for the others.
const OPENING_PATIENCE: Duration = Duration::from_millis(150);

static KERNELS_LEFT: AtomicUsize = AtomicUsize::new(MOST_KERNELS);

/// Keeps a launch and a build ahead from doing the same work.
#[derive(Default)]
pub(super) struct Claim {
    is_asked_for: AtomicBool,
    /// Held while a build ahead is under way, whose key starts with `key`.
    building: Mutex<rank::BuildingAhead, ()>,
    key: AtomicU64,
}

impl Claim {
    /// The program needs the kernel now, so no build ahead is to start.
    pub fn close(&self) {
        self.is_asked_for.store(true, Ordering::SeqCst);
    }

    /// Waits for a build ahead with this key, if one is under way.
    pub fn take_over(&self, key: u128) {
        if self.key.load(Ordering::SeqCst) == key as u64 {
            drop(self.building.try_lock_for(LAUNCH_PATIENCE));
        }
    }
}

fn is_useful_on(device: &Device) -> bool {
    let capabilities = &device.info().capabilities;
    cache().is_some() && (capabilities.parallel_builds > 0 || capabilities.loading_waits_for_kernels)
}

/// Starts on the registered code objects, the newest first: those are the program's own, and not its libraries'.
///
/// Returns what to call when the context has opened. Where a kernel loads only on an idle device, that waits for them.
pub(super) fn start_all(device: &'static Device) -> Box<dyn FnOnce()> {
    let capabilities = &device.info().capabilities;
    let end = is_useful_on(device).then(|| start(device, registry::newest_images(), Limits::default().stack));
    let end =
        end.flatten().filter(|_| capabilities.loading_waits_for_kernels && capabilities.parallel_builds > 0);
    Box::new(move || _ = end.map(|end| end.recv_timeout(OPENING_PATIENCE)))
}

/// Starts on the neighbours of a kernel that is asked for. Its code object may have come after the context.
pub(super) fn start_beside(function: &Function, context: &Context) {
    if is_useful_on(context.device) {
        start(context.device, vec![function.image.id], context.limits().stack);
    }
}

fn start(device: &'static Device, images: Vec<usize>, stack: usize) -> Option<Receiver<()>> {
    let afford = |count| {
        KERNELS_LEFT.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(count)).is_ok()
    };
    let chosen: Vec<_> = images.into_iter().filter_map(|id| registry::functions_once(id, afford)).collect();
    for functions in &chosen {
        *functions[0].image.awaiting_block.lock() = functions.iter().map(Arc::downgrade).collect();
    }
    let has_work = !chosen.is_empty();
    let plan = move || chosen.iter().flat_map(|functions| plan(device, functions, stack)).collect();
    has_work.then(|| spawn(device, plan))
}

/// A kernel that is built for each block size needs this one. Its neighbours are likely to be launched alike.
pub(super) fn start_for_block(function: &Function, context: &Context, block: [u32; 3]) {
    let neighbours = std::mem::take(&mut *function.image.awaiting_block.lock());
    let (device, stack) = (context.device, context.limits().stack);
    if neighbours.len() > 1 && device.info().capabilities.parallel_builds > 1 {
        let job = move |function: Arc<Function>| {
            let recipe = Recipe::general(device, &function, stack).ok()?;
            Some(Job { recipe, kind: Kind::Block(block) })
        };
        spawn(device, move || neighbours.iter().filter_map(Weak::upgrade).filter_map(job).collect());
    }
}

/// The channel closes when the work is done.
fn spawn(device: &'static Device, plan: impl FnOnce() -> Vec<Job> + Send + 'static) -> Receiver<()> {
    let (deadline, (working, end)) = (Instant::now() + TIME_LIMIT, mpsc::channel());
    // A thread's first large stack needs the dynamic loader's lock, so it is taken while no other lock is held.
    let _only_slower = os::spawn("rosehip-ahead", move || {
        let _working = working;
        os::on_big_stack(|| work(device, plan(), deadline))
    });
    end
}

struct Job {
    recipe: Recipe,
    kind: Kind,
}

/// In the order of their urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    General,
    /// The build for this block size, if the general one turns out to be deferred.
    Block([u32; 3]),
    Variant,
    /// A general build that is not compiled if the disk cache lacks it.
    LoadOnly,
}

/// The builds that are worth having for the functions of one code object.
fn plan(device: &'static Device, functions: &[Arc<Function>], stack: usize) -> Vec<Job> {
    let general = |function| Recipe::general(device, function, stack).ok();
    let is_readable = functions.first().is_some_and(|function| function.image.read_ahead());
    let recipes: Vec<_> = functions.iter().filter(|_| is_readable).filter_map(general).collect();
    let Some((cache, first)) = cache().zip(recipes.first()) else { return Vec::new() };
    // Only a program's first run guesses. Later ones would spend their cores on the kernels that it did not want.
    let mark = key_of(&("built ahead", first.key));
    let is_first_run = device.info().capabilities.parallel_builds > 0
        && cache.load(mark).is_none()
        && cache.store(mark, &[]).is_ok();
    let mut jobs = Vec::new();
    for recipe in recipes {
        let variants = variants::wanted(&recipe);
        jobs.extend(variants.map(|recipe| Job { recipe, kind: Kind::Variant }));
        jobs.push(Job { recipe, kind: if is_first_run { Kind::General } else { Kind::LoadOnly } });
    }
    jobs
}

fn work(device: &'static Device, mut jobs: Vec<Job>, deadline: Instant) {
    jobs.sort_by_key(|job| job.kind);
    let capabilities = &device.info().capabilities;
    let is_missing = |job: &&Job| match job.kind {
        Kind::General | Kind::Variant => !job.recipe.is_stored(),
        Kind::Block(_) => true,
        Kind::LoadOnly => false,
    };
    let missing: Vec<_> = jobs.iter().filter(is_missing).collect();
    // One core is left to the program, which may be building a kernel itself.
    let threads = missing.len().min(capabilities.parallel_builds.saturating_sub(1) as usize);
    side_by_side(&missing, threads, |job| {
        if Instant::now() < deadline {
            job.compile();
        }
    });
    for job in jobs.iter().filter(|_| capabilities.loading_waits_for_kernels) {
        job.recipe.stored().inspect(|compiled| job.recipe.preload(compiled));
    }
}

impl Job {
    fn compile(&self) {
        let general = self.recipe.compile_ahead();
        if let Kind::Block(block) = self.kind
            && general.or_else(|| self.recipe.stored()).is_some_and(|compiled| compiled.is_deferred())
        {
            self.recipe.for_block(block).compile_ahead();
        }
    }
}

impl Recipe {
    /// Compiles it, unless the disk cache has it or the program has come to ask for the kernel.
    fn compile_ahead(&self) -> Option<Compiled> {
        let claim = &self.function.claim;
        let _building = claim.building.lock();
        claim.key.store(self.key as u64, Ordering::SeqCst);
        if claim.is_asked_for.load(Ordering::SeqCst) || self.is_stored() || !self.function.image.parse_ahead()
        {
            return None;
        }
        let compiled = self.compile().ok()?;
        if !compiled.is_binary() {
            // A driver that cannot compile apart does it while loading.
            self.preload(&compiled);
        }
        Some(compiled)
    }

    /// Leaves the build in the context, once that has started. Where loading holds up launches, it is done only
    /// before the program's first, and while the device is idle.
    fn preload(&self, compiled: &Compiled) {
        let Some(context) = self.device.open_context() else { return };
        if context.loaded().has_preloaded(self.key) {
            return;
        }
        let load = || self.load(&context, compiled).ok();
        let build = match context.info().capabilities.loading_waits_for_kernels {
            true if context.loaded().has_kernels() => None,
            true => context.if_idle(load).flatten(),
            false => load(),
        };
        let Some(build) = build else { return };
        let has_variables = build.uses(Hidden::Variables);
        context.keep_preloaded(self.key, build);
        if has_variables {
            // The first launch needs their layout.
            self.function.image.parse_ahead();
        }
    }
}

/// Calls `action` for each item, on this thread and on others up to `threads` in all.
fn side_by_side<T: Sync>(items: &[T], threads: usize, action: impl Fn(&T) + Sync) {
    let next = AtomicUsize::new(0);
    let serve = || std::iter::from_fn(|| items.get(next.fetch_add(1, Ordering::Relaxed))).for_each(&action);
    std::thread::scope(|scope| {
        for _ in 1..threads {
            let _only_slower = os::thread("rosehip-ahead").spawn_scoped(scope, || os::on_big_stack(serve));
        }
        serve();
    });
}

/// What [`warm`] did.
#[derive(Default)]
pub struct Warmed {
    pub built: usize,
    /// The kernels that were in the cache already.
    pub found: usize,
    /// Of both, the kernels that have a build for each block size.
    pub by_block: usize,
    /// The name of each kernel that could not be built or kept, and why.
    pub failed: Vec<(String, String)>,
}

/// Builds every kernel of the code objects into the disk cache, for each of `blocks` if its block size matters. Fails
/// if a code object cannot be read, or the cache is off.
pub fn warm(device: &'static Device, sources: Vec<Source>, blocks: &[[u32; 3]]) -> Result<Warmed> {
    let context = cache().ok_or(hipErrorNotSupported).and_then(|_| device.context())?;
    let mut recipes = Vec::new();
    for image in sources.into_iter().map(Image::new) {
        for name in image.module()?.kernel_names().flat_map(CString::new) {
            let function = Arc::new(Function::new(image.clone(), name, None));
            recipes.push(Recipe::general(device, &function, Limits::default().stack)?);
        }
    }
    let build = |recipe: &Recipe, is_new: &mut bool| -> Result<Compiled, Refusal> {
        if let Some(stored) = recipe.stored() {
            return Ok(stored);
        }
        let compiled = recipe.compile()?;
        if !compiled.is_binary() {
            recipe.load(&context, &compiled)?;
        }
        *is_new = true;
        let cause = Some("the cache cannot be written, or is too small".into());
        recipe.is_stored().then_some(compiled).ok_or(Refusal { status: hipErrorUnknown, cause })
    };
    let warmed = Mutex::<rank::Leaf, Warmed>::default();
    side_by_side(&recipes, std::thread::available_parallelism().map_or(1, usize::from), |recipe| {
        let mut is_new = false;
        let outcome = build(recipe, &mut is_new).and_then(|general| {
            let mut wanted = blocks.iter().filter(|_| general.is_deferred());
            wanted.try_for_each(|&block| build(&recipe.for_block(block), &mut is_new).map(drop))?;
            Ok(general.is_deferred())
        });
        let mut warmed = warmed.lock();
        match outcome {
            Ok(is_by_block) => {
                *if is_new { &mut warmed.built } else { &mut warmed.found } += 1;
                warmed.by_block += usize::from(is_by_block);
            }
            Err(Refusal { status, cause }) => warmed.failed.push((
                rosehip_trace::demangled(&recipe.function.name.to_string_lossy()),
                cause.unwrap_or_else(|| format!("{status:?}")),
            )),
        }
    });
    Ok(std::mem::take(&mut warmed.lock()))
}
