//! Variants of a kernel that are compiled for the launches it really gets.
//!
//! Launches that agree make a candidate. One of them is timed, and once they add up to enough the variant is
//! built in the background. Then the program's own launches take turns between it and the general kernel, and the
//! faster is kept. `state` decides each step, and this file carries it out. No launch waits for a variant's compiler.

mod facts;
mod state;
mod timing;
mod verdicts;

pub(super) use verdicts::wanted;

use super::build::{Build, Compiled, Recipe};
use super::{Arguments, Kernel, Shape, background};
use crate::Result;
use crate::lock::{Mutex, rank};
use crate::settings::SETTINGS;
use crate::stream::Stream;
use facts::Facts;
use rosehip_hal::DeviceKind;
use rosehip_ir::Hidden;
use rosehip_trace::Label;
use state::{Action, MOST_VARIANTS, Outcome, Policy, State};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::{Duration, Instant};

/// A smaller launch's time is nearly always the driver's.
const FEWEST_THREADS_ON_GPU: u64 = 64;
const FEWEST_THREADS_ON_CPU: u64 = 512;
/// Where a driver holds up launches while it compiles, a build starts only after the device was idle for this long.
const PAUSE: Duration = Duration::from_millis(10);

pub(super) struct Variants {
    state: Mutex<rank::Variants, State>,
    /// Those that wait to be loaded, by their numbers.
    compiled: Mutex<rank::Leaf, [Option<Compiled>; MOST_VARIANTS]>,
    /// Each lives as long as the kernel, even unused: a driver may hold up launches to release it.
    loaded: [OnceLock<LoadedVariant>; MOST_VARIANTS],
}

struct LoadedVariant {
    build: Arc<Build>,
    /// Grids of so many blocks run all at once with the general kernel, and would not with this one.
    crowded: Range<u64>,
}

impl Variants {
    pub fn new(general: &Recipe) -> Self {
        let compute_units = general.device.info().compute_units;
        let policy = match general.device.info().kind {
            // The compiler takes cores from the kernels there.
            DeviceKind::Cpu => {
                Policy { warm_after: Duration::from_millis(200), expects_gain: false, compute_units }
            }
            _ => Policy { warm_after: Duration::from_micros(500), expects_gain: true, compute_units },
        };
        let state = Mutex::new(State::new(policy, verdicts::load(general)));
        Self { state, compiled: Mutex::default(), loaded: Default::default() }
    }
}

fn is_worth_tuning(kind: DeviceKind, shape: Shape) -> bool {
    let fewest = if kind == DeviceKind::Cpu { FEWEST_THREADS_ON_CPU } else { FEWEST_THREADS_ON_GPU };
    shape.blocks() * u64::from(shape.threads()) >= fewest && !shape.cooperative && SETTINGS.variants
}

impl Kernel {
    /// Loads the variants of earlier runs that need no compiler.
    pub(super) fn restore_variants(&self) {
        let missing = self.variants.state.lock().missing();
        for number in missing {
            let recipe = self.variant_recipe(number);
            let stored = || recipe.load(&self.context, &recipe.stored().filter(Compiled::is_binary)?).ok();
            if let Some(build) = self.context.loaded().take_preloaded(recipe.key).or_else(stored) {
                self.adopt_variant(number, Some(build));
            }
        }
    }

    /// Queues a launch through a variant, or timed, if that is called for. Returns whether it did. `base` is the build
    /// that the launch would otherwise take.
    #[inline]
    pub(super) fn run_tuned(
        self: &Arc<Self>,
        base: &Arc<Build>,
        stream: &Arc<Stream>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<bool> {
        if !is_worth_tuning(self.context.info().kind, shape) {
            return Ok(false);
        }
        let (number, action) =
            self.variants.state.lock().launch(Facts { interface: self.interface(), shape, arguments });
        match action {
            Action::RunGeneral => {}
            Action::RunVariant => return self.queue_variant(number, base, stream, shape, arguments),
            Action::Time { as_variant } => {
                return self.run_timed(number, as_variant, stream, || match as_variant {
                    true => self.queue_variant(number, base, stream, shape, arguments),
                    false => Ok(self.queue(base, stream, shape, arguments)?.is_ok()),
                });
            }
            Action::Build => self.start_variant(number),
            Action::Load => {
                stream.poll_others();
                self.load_variant(number);
            }
        }
        Ok(false)
    }

    /// The fastest build known for a launch, and whether more launches may find a faster one.
    pub(super) fn best_build(
        &self,
        base: &Arc<Build>,
        shape: Shape,
        arguments: Arguments,
    ) -> (Arc<Build>, bool) {
        let facts = Facts { interface: self.interface(), shape, arguments };
        let (number, is_tuning) = if is_worth_tuning(self.context.info().kind, shape) {
            self.variants.state.lock().best(facts)
        } else {
            (None, false)
        };
        (number.and_then(|number| self.variant_for(number, shape)).unwrap_or(base).clone(), is_tuning)
    }

    fn variant_for(&self, number: usize, shape: Shape) -> Option<&Arc<Build>> {
        let loaded = self.variants.loaded[number].get();
        loaded.filter(|it| !it.crowded.contains(&shape.blocks())).map(|it| &it.build)
    }

    /// Returns whether the driver took the launch.
    fn queue_variant(
        &self,
        number: usize,
        base: &Arc<Build>,
        stream: &Arc<Stream>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<bool> {
        let outcome =
            self.queue(self.variant_for(number, shape).unwrap_or(base), stream, shape, arguments)?;
        Ok(outcome.inspect_err(|_| self.variants.state.lock().reject(number)).is_ok())
    }

    fn run_timed(
        self: &Arc<Self>,
        number: usize,
        as_variant: bool,
        stream: &Arc<Stream>,
        queue: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let (start, is_queued) = (stream.record(true)?, queue()?);
        // The launch may be queued, so a failure now is for the next call to report.
        match stream.record(true) {
            Ok(end) if is_queued => {
                let kernel = Arc::downgrade(self);
                timing::measure(start, end, move |time| {
                    kernel.upgrade().inspect(|kernel| kernel.note_time(number, as_variant, time));
                });
            }
            _ => self.note_time(number, as_variant, None),
        }
        Ok(is_queued)
    }

    fn note_time(self: &Arc<Self>, number: usize, as_variant: bool, time: Option<Duration>) {
        let outcome = self.variants.state.lock().note_time(number, as_variant, time);
        match outcome {
            Some(Outcome::Build) => self.start_variant(number),
            Some(Outcome::Judged) => self.store_verdicts(),
            None => {}
        }
    }

    fn store_verdicts(&self) {
        let known = self.variants.state.lock().verdicts();
        verdicts::store(&self.recipe, &known);
    }

    fn variant_recipe(&self, number: usize) -> Recipe {
        self.recipe.specialized(self.variants.state.lock().assumed(number))
    }

    /// The wish is stored first, and ahead of any build, since the program may end before its build does.
    #[cold]
    fn start_variant(self: &Arc<Self>, number: usize) {
        let (wishing, building) = (Arc::downgrade(self), Arc::downgrade(self));
        background::run(move || {
            wishing.upgrade().inspect(|kernel| kernel.store_verdicts());
        });
        background::compile(move || {
            building.upgrade().inspect(|kernel| kernel.compile_variant(number));
        });
    }

    fn compile_variant(self: &Arc<Self>, number: usize) {
        let recipe = self.variant_recipe(number);
        let label = || Label::build(&self.function.name.to_string_lossy());
        let compiled = rosehip_trace::span(label, || recipe.stored().or_else(|| recipe.compile().ok()));
        let Some(compiled) = compiled else { return self.adopt_variant(number, None) };
        if !self.context.info().capabilities.loading_waits_for_kernels {
            let build = rosehip_trace::span(label, || recipe.load(&self.context, &compiled).ok());
            return self.adopt_variant(number, build);
        }
        let is_quick = compiled.is_binary();
        self.variants.compiled.lock()[number] = Some(compiled);
        if is_quick {
            return self.variants.state.lock().note_compiled(number);
        }
        let (kernel, mut last_busy) = (Arc::downgrade(self), Instant::now());
        background::poll(move || {
            let Some(kernel) = kernel.upgrade() else { return Poll::Ready(()) };
            if !kernel.context.streams().are_idle() {
                last_busy = Instant::now();
            } else if last_busy.elapsed() >= PAUSE {
                kernel.load_variant(number);
            }
            if kernel.variants.compiled.lock()[number].is_some() { Poll::Pending } else { Poll::Ready(()) }
        });
    }

    /// Loads a compiled variant if the device is idle. Otherwise the driver would wait for the running kernels, one
    /// of which may be waiting for a launch that it holds up meanwhile.
    #[cold]
    fn load_variant(&self, number: usize) {
        if !self.context.streams().are_idle() {
            return;
        }
        let recipe = self.variant_recipe(number);
        let load = || {
            let compiled = self.variants.compiled.lock()[number].take()?;
            Some(recipe.load(&self.context, &compiled).ok())
        };
        if let Some(build) = self.context.if_idle(load).flatten() {
            self.adopt_variant(number, build);
        }
    }

    /// `None` stands for a build that failed. Nothing depends on a variant, so that goes unreported.
    fn adopt_variant(&self, number: usize, build: Option<Build>) {
        let Some(build) = build else {
            self.variants.state.lock().reject(number);
            return self.store_verdicts();
        };
        let build = Arc::new(Build { variables: self.general.variables.clone(), ..build });
        let threads = self.variants.state.lock().assumed(number).block.iter().flatten().product();
        let _only_once =
            self.variants.loaded[number].set(LoadedVariant { crowded: self.crowded(&build, threads), build });
        self.variants.state.lock().note_loaded(number);
    }

    /// A variant may need more registers. A program whose blocks wait for each other has sized its grid by the
    /// general kernel's occupancy, and would hang if fewer of them ran at once.
    fn crowded(&self, variant: &Build, threads: u32) -> Range<u64> {
        let interface = self.interface();
        let may_wait = interface.indirect_access
            || self.general.uses(Hidden::Variables)
            || interface.opportunities.pointers.iter().any(|pointer| !pointer.may_restrict);
        let resident = |build: &Build| {
            let blocks = build.kernel.resident_blocks(threads, 0).filter(|_| may_wait).unwrap_or(0);
            u64::from(blocks) * u64::from(self.context.info().limits.concurrent_blocks)
        };
        resident(variant) + 1..resident(&self.general) + 1
    }
}
