//! Variants of a kernel that are compiled for the launches it really gets.
//!
//! Launches that agree make a candidate. One of them is timed, and once they add up to enough the variant is
//! built in the background. Then the program's own launches take turns between it and the general kernel, and the
//! faster is kept. Each step's outcome goes to the disk cache, so a later run carries on from there.

mod facts;

use super::build::{Build, cache};
use super::{Arguments, Kernel, Shape, background};
use crate::Result;
use crate::lock::{Mutex, rank};
use crate::settings::SETTINGS;
use crate::stream::{Point, Stream};
use facts::Facts;
use rosehip_hal::DeviceKind;
use rosehip_ir::Specialization;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

/// Smaller launches cannot keep a device busy, so their time is the driver's.
const FEWEST_THREADS: u128 = 512;
/// A shorter kernel hides behind the cost of launching it.
const SHORTEST: Duration = Duration::from_micros(8);
/// What is the same in this many launches in a row counts as steady.
const STEADY_LAUNCHES: u32 = 4;
const MOST_VARIANTS: usize = 6;
/// After this many, a new variant assumes only what it has in common with the earlier ones.
const EXACT_VARIANTS: usize = 4;
/// Which launches of a trial run the variant. The order cancels out a steady drift.
const TRIAL: [bool; 8] = [true, false, false, true, true, false, false, true];
/// A variant must take at most this share of the general kernel's time.
const WORTHWHILE: f64 = 0.98;

/// A build holds launches up: NVIDIA's driver makes them wait, and on a CPU it takes their cores. So it starts in
/// a pause of this length, unless the launches have already taken [`HOT`].
const PAUSE: Duration = Duration::from_millis(10);
const HOT: Duration = Duration::from_millis(200);

/// The time that launches must add up to before a variant is wanted.
fn warm_after(kind: DeviceKind) -> Duration {
    if kind == DeviceKind::Cpu { HOT } else { Duration::from_millis(1) }
}

/// The points before and after one launch.
struct Sample([Point; 2]);

impl Sample {
    /// A failure counts as a launch that never ends.
    fn duration(&self) -> Poll<Duration> {
        let [start, end] = &self.0;
        let elapsed = || Ok(Duration::from_nanos(end.timestamp()?.saturating_sub(start.timestamp()?)));
        match end.is_complete() {
            Ok(false) => Poll::Pending,
            complete => Poll::Ready(complete.and_then(|_| elapsed()).unwrap_or(Duration::MAX)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Verdict {
    Untried,
    Faster,
    NoFaster,
}

enum Stage {
    /// Its launches so far, and how long one takes once that is known. With a verdict, a build is on its way.
    Counting {
        launches: u32,
        each: Option<Duration>,
    },
    OnTrial {
        turns: usize,
        samples: Vec<(bool, Sample)>,
    },
    InUse,
    Unused,
}

struct Variant {
    assumed: Specialization,
    stage: Stage,
    /// It lives as long as the kernel, even unused: a driver may hold up launches to release it.
    build: Option<Arc<Build>>,
    /// What the disk cache says of it.
    verdict: Option<Verdict>,
}

#[derive(Default)]
struct State {
    variants: Vec<Variant>,
    /// What the latest launches that fit no variant have in common, and how many they are.
    candidate: Option<(Specialization, u32)>,
}

pub(super) struct Variants {
    state: Mutex<rank::Variants, State>,
    cache_key: u128,
}

/// What to do with one launch of the variant with this number.
struct Plan {
    number: usize,
    build: Option<Arc<Build>>,
    timed: bool,
}

impl Variants {
    /// Builds those that earlier runs wanted, while the program expects a wait. `general_key` is the general
    /// build's key in the disk cache.
    pub fn load(general_key: u128, build: impl Fn(&Specialization) -> Option<Arc<Build>>) -> Self {
        let cache_key = !general_key;
        let entry = cache().filter(|_| SETTINGS.variants).and_then(|cache| cache.load(cache_key));
        let known: Vec<(Specialization, Verdict)> =
            entry.and_then(|entry| postcard::from_bytes(&entry).ok()).unwrap_or_default();
        let variant = |(assumed, verdict)| {
            let build = if verdict == Verdict::NoFaster { None } else { build(&assumed) };
            let stage = if build.is_some() { Stage::after(verdict) } else { Stage::Unused };
            Variant { assumed, stage, build, verdict: Some(verdict) }
        };
        Self {
            state: Mutex::new(State { variants: known.into_iter().map(variant).collect(), candidate: None }),
            cache_key,
        }
    }

    /// Moves a variant on, and tells the disk cache.
    fn conclude(&self, number: usize, verdict: Verdict) {
        let mut state = self.state.lock();
        let variant = &mut state.variants[number];
        let _dropped_unlocked = std::mem::replace(&mut variant.stage, Stage::after(verdict));
        variant.verdict = Some(verdict);
        drop(state);
        self.save();
    }

    fn save(&self) {
        let state = self.state.lock();
        let known: Vec<_> =
            state.variants.iter().filter_map(|variant| Some((&variant.assumed, variant.verdict?))).collect();
        let entry = postcard::to_stdvec(&known);
        drop(state);
        if let (Some(cache), Ok(entry)) = (cache(), entry) {
            let _unwritable = cache.store(self.cache_key, &entry);
        }
    }
}

impl Stage {
    fn time_spent(&self) -> Duration {
        match *self {
            Self::Counting { launches, each: Some(each) } => each.saturating_mul(launches),
            _ => Duration::ZERO,
        }
    }

    fn after(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Untried => Self::OnTrial { turns: 0, samples: Vec::new() },
            Verdict::Faster => Self::InUse,
            Verdict::NoFaster => Self::Unused,
        }
    }
}

fn is_worth_tuning(shape: Shape) -> bool {
    SETTINGS.variants && !shape.cooperative && shape.blocks() * u128::from(shape.threads()) >= FEWEST_THREADS
}

impl State {
    /// The number of the variant for this launch.
    fn fitting(&self, facts: Facts) -> Option<usize> {
        self.variants.iter().position(|variant| {
            facts.have_numbers_of(&variant.assumed)
                && (matches!(variant.stage, Stage::Unused) || facts.have_pointers_of(&variant.assumed))
        })
    }

    /// Counts a launch that fits no variant, and returns the number of a new one if it makes one.
    fn observe(&mut self, facts: Facts) -> Option<usize> {
        if self.variants.len() >= MOST_VARIANTS {
            return None;
        }
        self.candidate.take_if(|(assumed, _)| assumed.block != Some(facts.shape.block));
        let (assumed, launches) = self.candidate.get_or_insert_with(|| (facts.all(), 0));
        facts.narrow(assumed);
        *launches += 1;
        let (mut assumed, launches) = self.candidate.take_if(|(_, launches)| *launches >= STEADY_LAUNCHES)?;
        if self.variants.len() >= EXACT_VARIANTS {
            for earlier in self
                .variants
                .iter()
                .map(|variant| &variant.assumed)
                .filter(|earlier| earlier.block == assumed.block)
            {
                assumed.grid.take_if(|grid| earlier.grid != Some(*grid));
                assumed.integers.retain(|known| earlier.integers.contains(known));
            }
        }
        self.variants.push(Variant {
            assumed,
            stage: Stage::Counting { launches, each: None },
            build: None,
            verdict: None,
        });
        Some(self.variants.len() - 1)
    }
}

impl Kernel {
    /// Queues a launch through a variant, or timed, if that is called for. Returns whether it did.
    pub(super) fn run_tuned(
        self: &Arc<Self>,
        stream: &Arc<Stream>,
        shape: Shape,
        arguments: Arguments,
    ) -> Result<bool> {
        if !is_worth_tuning(shape) {
            return Ok(false);
        }
        let Some(plan) = self.plan(Facts { interface: self.interface(), shape, arguments }) else {
            return Ok(false);
        };
        let start = plan.timed.then(|| stream.record(true)).transpose()?;
        let build = plan.build.as_ref().unwrap_or(&self.general);
        let [x, y, z] = shape.grid;
        let grid = [x.div_ceil(build.interface.blocks_in_one.unwrap_or(1)), y, z];
        if self.queue(build, stream, Shape { grid, ..shape }, arguments)?.is_err() {
            let _dropped_unlocked =
                std::mem::replace(&mut self.variants.state.lock().variants[plan.number].stage, Stage::Unused);
            return Ok(false);
        }
        // The launch is queued, so a failure now is for the next call to report.
        if let Some(Ok(sample)) = start.map(|start| stream.record(true).map(|end| Sample([start, end]))) {
            self.add_sample(plan.number, plan.build.is_some(), sample);
        }
        Ok(true)
    }

    /// No variant will ever run this launch.
    pub(super) fn stays_general(&self, shape: Shape, arguments: Arguments) -> bool {
        if !is_worth_tuning(shape) || self.known_for_block(shape.block).is_some() {
            return true;
        }
        let state = self.variants.state.lock();
        match state.fitting(Facts { interface: self.interface(), shape, arguments }) {
            Some(number) => matches!(state.variants[number].stage, Stage::Unused),
            None => state.variants.len() >= MOST_VARIANTS,
        }
    }

    fn plan(self: &Arc<Self>, facts: Facts) -> Option<Plan> {
        let mut state = self.variants.state.lock();
        let Some(number) = state.fitting(facts) else {
            return state.observe(facts).map(|number| Plan { number, build: None, timed: true });
        };
        let variant = &mut state.variants[number];
        match &mut variant.stage {
            Stage::Counting { launches, .. } => {
                *launches = launches.saturating_add(1);
                self.review(number, variant);
                None
            }
            Stage::OnTrial { turns, .. } => {
                let &as_variant = TRIAL.get(*turns)?;
                *turns += 1;
                Some(Plan { number, build: variant.build.clone().filter(|_| as_variant), timed: true })
            }
            Stage::InUse => Some(Plan { number, build: variant.build.clone(), timed: false }),
            Stage::Unused => None,
        }
    }

    /// Gives up on a candidate that is too short, or asks for its build once it is warm.
    fn review(self: &Arc<Self>, number: usize, variant: &mut Variant) {
        let (Stage::Counting { each: Some(each), .. }, None) = (&variant.stage, variant.verdict) else {
            return;
        };
        if *each < SHORTEST || *each == Duration::MAX {
            variant.stage = Stage::Unused;
        } else if variant.stage.time_spent() >= warm_after(self.context.info().kind) {
            variant.verdict = Some(Verdict::Untried);
            let (noted, kernel) = (Arc::downgrade(self), Arc::downgrade(self));
            background::run(move || noted.upgrade().into_iter().for_each(|kernel| kernel.variants.save()));
            let mut last_busy = (Instant::now(), Duration::ZERO);
            background::poll(move || {
                kernel
                    .upgrade()
                    .map_or(Poll::Ready(()), |kernel| kernel.build_in_pause(number, &mut last_busy))
            });
        }
    }

    /// `last_busy` is when the program was last seen using the device, and the variant's time by then.
    fn build_in_pause(&self, number: usize, last_busy: &mut (Instant, Duration)) -> Poll<()> {
        let spent = self.variants.state.lock().variants[number].stage.time_spent();
        if spent != last_busy.1 || !self.context.streams().are_idle() {
            *last_busy = (Instant::now(), spent);
        }
        if spent < HOT && last_busy.0.elapsed() < PAUSE {
            return Poll::Pending;
        }
        let assumed = self.variants.state.lock().variants[number].assumed.clone();
        let build = || self.general.variant(&self.context, &self.function, &assumed);
        // NVIDIA's driver holds launches up until it has built, and builds once the running kernels have ended. One
        // of those may be waiting for such a launch.
        let waits_for_kernels = self.context.info().capabilities.loading_waits_for_kernels;
        let built = if waits_for_kernels { self.context.if_idle(build) } else { Some(build()) };
        let Some(build) = built else { return Poll::Pending };
        let verdict = if build.is_some() { Verdict::Untried } else { Verdict::NoFaster };
        self.variants.state.lock().variants[number].build = build;
        self.variants.conclude(number, verdict);
        Poll::Ready(())
    }

    fn add_sample(self: &Arc<Self>, number: usize, as_variant: bool, sample: Sample) {
        let kernel = Arc::downgrade(self);
        match &mut self.variants.state.lock().variants[number].stage {
            Stage::Counting { .. } => background::poll(move || {
                sample.duration().map(|duration| {
                    kernel.upgrade().map_or((), |kernel| kernel.note_duration(number, duration))
                })
            }),
            Stage::OnTrial { samples, .. } => {
                samples.push((as_variant, sample));
                if samples.len() == TRIAL.len() {
                    let samples = std::mem::take(samples);
                    background::poll(move || {
                        judge(&samples).map(|verdict| {
                            kernel.upgrade().map_or((), |kernel| kernel.variants.conclude(number, verdict))
                        })
                    });
                }
            }
            _ => {}
        }
    }

    fn note_duration(self: &Arc<Self>, number: usize, duration: Duration) {
        let variant = &mut self.variants.state.lock().variants[number];
        if let Stage::Counting { each, .. } = &mut variant.stage {
            *each = Some(duration);
        }
        self.review(number, variant);
    }
}

/// Compares the best time of each side, since whatever else the device is doing only ever adds time.
fn judge(samples: &[(bool, Sample)]) -> Poll<Verdict> {
    let mut best = [Duration::MAX; 2];
    for (as_variant, sample) in samples {
        let side = &mut best[usize::from(*as_variant)];
        *side = std::task::ready!(sample.duration()).min(*side);
    }
    let [general, variant] = best.map(|time| time.as_secs_f64());
    Poll::Ready(if variant <= WORTHWHILE * general { Verdict::Faster } else { Verdict::NoFaster })
}
