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
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// A process builds at most this many kernels ahead. A code object with more is a library, of which few get used.
const MOST_KERNELS: usize = 64;
/// No build starts later than this, so that large kernels which nobody wants do not keep the cores.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// A launch waits this long for a build of its kernel that is under way, and then starts its own. That build may
/// need the dynamic loader's lock, which a launch from a plug-in's constructor holds.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(3);

static KERNELS_LEFT: AtomicUsize = AtomicUsize::new(MOST_KERNELS);

/// Keeps a launch and a build ahead from doing the same work.
#[derive(Default)]
pub(super) struct Claim {
    is_asked_for: AtomicBool,
    building: Mutex<rank::BuildingAhead, ()>,
}

impl Claim {
    /// The program needs the kernel now.
    pub fn take_over(&self) {
        self.is_asked_for.store(true, Ordering::SeqCst);
        drop(self.building.try_lock_for(LAUNCH_PATIENCE));
    }
}

fn is_useful_on(device: &Device) -> bool {
    let capabilities = &device.info().capabilities;
    cache().is_some() && (capabilities.parallel_builds > 0 || capabilities.loading_waits_for_kernels)
}

/// Starts on the registered code objects, the newest first: those are the program's own, and not its libraries'.
pub(super) fn start_all(device: &'static Device) {
    if is_useful_on(device) {
        start(device, registry::newest_images(), Limits::default().stack);
    }
}

/// Starts on the neighbours of a kernel that is asked for. Its code object may have come after the context.
pub(super) fn start_beside(function: &Function, context: &Context) {
    if is_useful_on(context.device) {
        start(context.device, vec![function.image.id], context.limits().stack);
    }
}

fn start(device: &'static Device, images: Vec<usize>, stack: usize) {
    let afford = |count| {
        KERNELS_LEFT.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(count)).is_ok()
    };
    let chosen: Vec<_> = images.into_iter().filter_map(|id| registry::functions_once(id, afford)).collect();
    if !chosen.is_empty() {
        let deadline = Instant::now() + TIME_LIMIT;
        let plan_and_work = move || {
            let jobs = chosen.iter().flat_map(|functions| plan(device, functions, stack));
            work(device, jobs.collect(), deadline);
        };
        // A thread's first large stack needs the dynamic loader's lock, so it is taken while no other lock is held.
        let _only_slower = os::spawn("rosehip-ahead", || os::on_big_stack(plan_and_work));
    }
}

struct Job {
    recipe: Recipe,
    /// The general build, which a launch would wait for.
    is_general: bool,
    /// It is compiled if the disk cache lacks it.
    may_compile: bool,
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
        jobs.extend(variants.map(|recipe| Job { recipe, is_general: false, may_compile: true }));
        jobs.push(Job { recipe, is_general: true, may_compile: is_first_run });
    }
    jobs
}

fn work(device: &'static Device, mut jobs: Vec<Job>, deadline: Instant) {
    jobs.sort_by_key(|job| !job.is_general);
    let loads_ahead = device.info().capabilities.loading_waits_for_kernels;
    let missing = jobs.iter().filter(|job| job.may_compile && !job.is_stored()).count();
    let threads = missing.min(device.info().capabilities.parallel_builds as usize);
    side_by_side(&jobs, threads, |job| {
        let claim = &job.recipe.function.claim;
        let _building = job.is_general.then(|| claim.building.lock());
        let is_late = claim.is_asked_for.load(Ordering::SeqCst) || Instant::now() > deadline;
        if job.may_compile && !is_late && !job.is_stored() && job.recipe.function.image.parse_ahead() {
            // A driver that cannot compile apart does it while loading.
            let compiled = job.recipe.compile().ok().filter(|compiled| !compiled.is_binary());
            compiled.inspect(|compiled| job.load(compiled));
        }
    });
    for job in jobs.iter().filter(|_| loads_ahead) {
        job.recipe.stored().inspect(|compiled| job.load(compiled));
    }
}

impl Job {
    fn is_stored(&self) -> bool {
        cache().is_some_and(|cache| cache.contains(self.recipe.key))
    }

    /// Leaves the build in the context, once that has started. Where loading holds up launches, it is done only
    /// before the program's first, and while the device is idle.
    fn load(&self, compiled: &Compiled) {
        let Some(context) = self.recipe.device.open_context() else { return };
        if context.loaded().has_preloaded(self.recipe.key) {
            return;
        }
        let load = || self.recipe.load(&context, compiled).ok();
        let build = match context.info().capabilities.loading_waits_for_kernels {
            true if context.loaded().has_kernels() => None,
            true => context.if_idle(load).flatten(),
            false => load(),
        };
        let Some(build) = build else { return };
        let has_variables = build.uses(Hidden::Variables);
        context.keep_preloaded(self.recipe.key, build);
        if has_variables {
            // The first launch needs their layout.
            self.recipe.function.image.parse_ahead();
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
    /// The name of each kernel that could not be built or kept, and why.
    pub failed: Vec<(String, String)>,
}

/// Builds every kernel of the code objects into the disk cache. Fails if one cannot be read, or the cache is off.
pub fn warm(device: &'static Device, sources: Vec<Source>) -> Result<Warmed> {
    let (cache, context) = (cache().ok_or(hipErrorNotSupported)?, device.context()?);
    let mut recipes = Vec::new();
    for image in sources.into_iter().map(Image::new) {
        for name in image.module()?.kernel_names().flat_map(CString::new) {
            let function = Function::new(image.clone(), name, None);
            recipes.push(Recipe::general(device, &function, Limits::default().stack)?);
        }
    }
    let build = |recipe: &Recipe| {
        let compiled = recipe.compile()?;
        if !compiled.is_binary() {
            recipe.load(&context, &compiled)?;
        }
        let cause = Some("the cache cannot be written, or is too small".into());
        cache.contains(recipe.key).then_some(()).ok_or(Refusal { status: hipErrorUnknown, cause })
    };
    let warmed = Mutex::<rank::Leaf, Warmed>::default();
    side_by_side(&recipes, std::thread::available_parallelism().map_or(1, usize::from), |recipe| {
        let outcome = recipe.stored().is_none().then(|| build(recipe));
        let mut warmed = warmed.lock();
        match outcome {
            None => warmed.found += 1,
            Some(Ok(())) => warmed.built += 1,
            Some(Err(Refusal { status, cause })) => warmed.failed.push((
                rosehip_trace::demangled(&recipe.function.name.to_string_lossy()),
                cause.unwrap_or_else(|| format!("{status:?}")),
            )),
        }
    });
    Ok(std::mem::take(&mut warmed.lock()))
}
