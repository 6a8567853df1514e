//! What each launch of a kernel is to do about its variants. This is bookkeeping alone: it builds and times nothing.

use super::facts::Facts;
use rosehip_ir::Specialization;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub const MOST_VARIANTS: usize = 6;
/// After this many, a new variant assumes only what it has in common with the earlier ones.
const EXACT_VARIANTS: usize = 4;
/// What is the same in this many launches in a row counts as steady.
const STEADY_LAUNCHES: u32 = 4;
/// A shorter kernel hides behind the cost of launching it.
const SHORTEST: Duration = Duration::from_micros(5);
/// A compute unit starts a block in about a quarter of this.
const BRIEF_BLOCK: Duration = Duration::from_nanos(400);
/// Which launches of a trial run the variant. The order cancels out a steady drift.
const TRIAL: [bool; 8] = [true, false, false, true, true, false, false, true];
/// A variant must take at most this share of the general kernel's time.
const WORTHWHILE: f64 = 0.98;
/// Where a gain is expected, it must instead be slower by no more than the times of equal launches differ.
const NOISE: Duration = Duration::from_nanos(400);

/// What the disk cache remembers of a variant that was worth building.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Untried,
    Kept,
    Dropped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    /// Its launches so far, and how long one takes once that is known.
    Counting {
        launches: u32,
        each: Option<Duration>,
    },
    /// An earlier run wanted it, and its build starts with the next launch that fits.
    Missing,
    Building,
    /// It is compiled, and waits for a launch that finds the device idle.
    Unloaded,
    /// `best` holds the general kernel's and the variant's shortest time.
    OnTrial {
        started: usize,
        ended: usize,
        best: [Duration; 2],
    },
    InUse,
    Unused,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    RunGeneral,
    RunVariant,
    /// Run one of the two, and pass its time to [`State::note_time`].
    Time {
        as_variant: bool,
    },
    /// Run the general kernel, and start the variant's build.
    Build,
    /// Run the general kernel, and load the variant if that holds nothing up.
    Load,
}

/// What follows from a launch's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Build,
    Judged,
}

/// How a kind of device takes to variants.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The time that launches must add up to before a variant is built.
    pub warm_after: Duration,
    /// Variants are seldom slower, so one runs while its trial's times are on their way.
    pub expects_gain: bool,
    pub compute_units: u32,
}

struct Variant {
    assumed: Specialization,
    stage: Stage,
    verdict: Option<Verdict>,
}

pub struct State {
    policy: Policy,
    variants: Vec<Variant>,
    /// What the latest launches that fit no variant have in common, and how many they are.
    candidate: Option<(Specialization, u32)>,
}

impl State {
    /// Carries on from the verdicts of earlier runs. None of those variants is loaded yet.
    pub fn new(policy: Policy, known: Vec<(Specialization, Verdict)>) -> Self {
        let variant = |(assumed, verdict)| {
            let stage = if verdict == Verdict::Dropped { Stage::Unused } else { Stage::Missing };
            Variant { assumed, stage, verdict: Some(verdict) }
        };
        Self {
            policy,
            variants: known.into_iter().take(MOST_VARIANTS).map(variant).collect(),
            candidate: None,
        }
    }

    pub fn verdicts(&self) -> Vec<(Specialization, Verdict)> {
        self.variants.iter().filter_map(|it| Some((it.assumed.clone(), it.verdict?))).collect()
    }

    pub fn assumed(&self, number: usize) -> &Specialization {
        &self.variants[number].assumed
    }

    /// The numbers of the variants that earlier runs wanted.
    pub fn missing(&self) -> Vec<usize> {
        (0..self.variants.len()).filter(|&number| self.variants[number].stage == Stage::Missing).collect()
    }

    /// The number of the variant for this launch. One that will never run needs no proof about pointers.
    fn fitting(&self, facts: Facts) -> Option<usize> {
        self.variants.iter().position(|variant| {
            facts.have_numbers_of(&variant.assumed)
                && (variant.stage == Stage::Unused || facts.have_pointers_of(&variant.assumed))
        })
    }

    /// The variant that has proved itself for this launch, if any, and whether more launches could change that.
    pub fn best(&self, facts: Facts) -> (Option<usize>, bool) {
        match self.fitting(facts).map(|number| (number, self.variants[number].stage)) {
            Some((number, Stage::InUse)) => (Some(number), false),
            Some((_, stage)) => (None, stage != Stage::Unused),
            None => (None, self.variants.len() < MOST_VARIANTS),
        }
    }

    /// Counts a launch, and says what it is to do about which variant.
    pub fn launch(&mut self, facts: Facts) -> (usize, Action) {
        let Some(number) = self.fitting(facts) else {
            let new = self.observe(facts);
            return new
                .map_or((0, Action::RunGeneral), |number| (number, Action::Time { as_variant: false }));
        };
        let stage = &mut self.variants[number].stage;
        let action = match stage {
            Stage::Counting { launches, .. } => {
                *launches = launches.saturating_add(1);
                if self.starts_building(number) { Action::Build } else { Action::RunGeneral }
            }
            Stage::Missing => {
                *stage = Stage::Building;
                Action::Build
            }
            Stage::Unloaded => Action::Load,
            Stage::OnTrial { started, .. } if *started < TRIAL.len() => {
                *started += 1;
                Action::Time { as_variant: TRIAL[*started - 1] }
            }
            Stage::OnTrial { .. } if self.policy.expects_gain => Action::RunVariant,
            Stage::InUse => Action::RunVariant,
            Stage::OnTrial { .. } | Stage::Building | Stage::Unused => Action::RunGeneral,
        };
        (number, action)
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
            let earlier = self.variants.iter().map(|variant| &variant.assumed);
            for earlier in earlier.filter(|earlier| earlier.block == assumed.block) {
                assumed.grid.take_if(|grid| earlier.grid != Some(*grid));
                assumed.integers.retain(|known| earlier.integers.contains(known));
                assumed.aligned.retain(|index| earlier.aligned.contains(index));
            }
        }
        self.variants.push(Variant {
            assumed,
            stage: Stage::Counting { launches, each: None },
            verdict: None,
        });
        Some(self.variants.len() - 1)
    }

    /// Moves a variant on if its launches have added up to enough.
    fn starts_building(&mut self, number: usize) -> bool {
        let variant = &mut self.variants[number];
        let is_warm = matches!(variant.stage, Stage::Counting { launches, each: Some(each) }
            if each.saturating_mul(launches) >= self.policy.warm_after);
        if is_warm {
            (variant.stage, variant.verdict) = (Stage::Building, Some(Verdict::Untried));
        }
        is_warm
    }

    /// Takes the time of a launch, which is `None` if it failed.
    pub fn note_time(&mut self, number: usize, as_variant: bool, time: Option<Duration>) -> Option<Outcome> {
        let variant = &mut self.variants[number];
        match (&mut variant.stage, time) {
            (Stage::Counting { each, .. }, Some(time)) if time >= SHORTEST => {
                *each = Some(time);
                let blocks = variant.assumed.grid.map_or(0.0, |grid| grid.map(f64::from).iter().product());
                let for_each_unit = blocks / f64::from(self.policy.compute_units.max(1));
                variant.assumed.has_brief_blocks =
                    time.as_secs_f64() < for_each_unit * BRIEF_BLOCK.as_secs_f64();
                self.starts_building(number).then_some(Outcome::Build)
            }
            // Whatever else the device is doing only ever adds time, so each side's best counts.
            (Stage::OnTrial { ended, best, .. }, Some(time)) => {
                let side = &mut best[usize::from(as_variant)];
                (*side, *ended) = (time.min(*side), *ended + 1);
                let [general, own] = *best;
                let is_clear = general.min(own).saturating_add(NOISE) < general.max(own) / 2
                    && !best.contains(&Duration::MAX);
                if *ended < if is_clear { TRIAL.len() / 2 } else { TRIAL.len() } {
                    return None;
                }
                let allowed = if self.policy.expects_gain {
                    general.saturating_add(NOISE)
                } else {
                    general.mul_f64(WORTHWHILE)
                };
                (variant.stage, variant.verdict) = match own <= allowed {
                    true => (Stage::InUse, Some(Verdict::Kept)),
                    false => (Stage::Unused, Some(Verdict::Dropped)),
                };
                Some(Outcome::Judged)
            }
            // A trial that ended early has left some times on their way.
            (Stage::InUse, Some(_)) => None,
            (stage, _) => {
                *stage = Stage::Unused;
                None
            }
        }
    }

    pub fn note_compiled(&mut self, number: usize) {
        self.variants[number].stage = Stage::Unloaded;
    }

    pub fn note_loaded(&mut self, number: usize) {
        let variant = &mut self.variants[number];
        variant.stage = match variant.verdict {
            Some(Verdict::Kept) => Stage::InUse,
            _ => Stage::OnTrial { started: 0, ended: 0, best: [Duration::MAX; 2] },
        };
    }

    /// The variant cannot be built or launched.
    pub fn reject(&mut self, number: usize) {
        let variant = &mut self.variants[number];
        (variant.stage, variant.verdict) = (Stage::Unused, Some(Verdict::Dropped));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::{Arguments, Shape};
    use rosehip_ir::{Interface, Parameter, ParameterKind};

    const POLICY: Policy =
        Policy { warm_after: Duration::from_millis(1), expects_gain: false, compute_units: 1 };

    /// Launches a kernel with one integer parameter.
    fn launch(state: &mut State, value: u32, blocks: u32, threads: u32) -> (usize, Action) {
        let mut interface = Interface::default();
        interface.signature.parameters.push(Parameter { offset: 0, size: 4, kind: ParameterKind::Scalar });
        interface.opportunities.integers.push(0);
        let shape =
            Shape { grid: [blocks, 1, 1], block: [threads, 1, 1], dynamic_shared: 0, cooperative: false };
        state.launch(Facts {
            interface: &interface,
            shape,
            arguments: Arguments::Packed(&value.to_le_bytes()),
        })
    }

    #[test]
    fn a_steady_kernel_keeps_its_variant_only_if_that_is_faster() {
        for (own_time, last) in [(90, Action::RunVariant), (99, Action::RunGeneral)] {
            let (mut state, mut actions) = (State::new(POLICY, Vec::new()), Vec::new());
            for _ in 0..30 {
                let (number, action) = launch(&mut state, 7, 4, 256);
                match action {
                    Action::Time { as_variant } => {
                        let time = Duration::from_micros(if as_variant { own_time } else { 100 });
                        state.note_time(number, as_variant, Some(time));
                    }
                    Action::Build => state.note_loaded(number),
                    _ => {}
                }
                actions.push(action);
            }
            assert_eq!(actions.iter().position(|&action| action == Action::Build), Some(9));
            assert_eq!(actions[18..], [last; 12]);

            let mut next_run = State::new(POLICY, state.verdicts());
            next_run.missing().into_iter().for_each(|number| next_run.note_loaded(number));
            assert_eq!(launch(&mut next_run, 7, 4, 256).1, last);
        }
    }

    #[test]
    fn a_variant_runs_only_when_loaded_and_for_launches_that_it_fits() {
        let (mut random, mut variant_runs) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..200 {
            let mut state = State::new(Policy { expects_gain: random.bool(), ..POLICY }, Vec::new());
            let (mut numbers, mut loaded, mut building, mut timed) = ([1; 3], vec![], vec![], vec![]);
            for _ in 0..400 {
                if random.u8(..12) == 0 {
                    numbers[random.usize(..3)] = random.u32(1..4);
                }
                let [value, blocks, threads] = numbers;
                let (number, action) = launch(&mut state, value, blocks, threads);
                if matches!(action, Action::RunVariant | Action::Time { as_variant: true }) {
                    let assumed = state.assumed(number);
                    assert!(loaded.contains(&number) && assumed.block == Some([threads, 1, 1]));
                    assert!(assumed.grid.is_none_or(|grid| grid == [blocks, 1, 1]));
                    assert!(assumed.integers.iter().all(|known| known.1 == u64::from(value)));
                    variant_runs += 1;
                }
                timed.extend(if let Action::Time { as_variant } = action {
                    Some((number, as_variant))
                } else {
                    None
                });
                building.extend((action == Action::Build).then_some(number));
                if let Some((number, as_variant)) = timed.pop_if(|_| random.bool()) {
                    let time = (random.u8(..50) > 0).then(|| Duration::from_micros(random.u64(..500)));
                    let outcome = state.note_time(number, as_variant, time);
                    building.extend((outcome == Some(Outcome::Build)).then_some(number));
                }
                if let Some(number) = building.pop_if(|_| random.bool()) {
                    assert!(!loaded.contains(&number));
                    loaded.push(number);
                    state.note_loaded(number);
                }
            }
            assert!(state.verdicts().len() <= MOST_VARIANTS);
        }
        assert!(variant_runs > 1000);
    }
}
