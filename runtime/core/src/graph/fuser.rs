//! Replaces chains of short kernels by [fused](crate::code::Fusion) ones, in a graph that is launched again and again.

use super::Command;
use super::plan::{Step, StepList};
use crate::Context;
use crate::code::{Chain, Fusion, background};
use crate::settings::SETTINGS;
use crate::stream::Stream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

/// The search starts when a graph has been launched again so many times with no change. That doubles whenever a
/// change wastes a search.
const FIRST_SEARCH: u64 = 1;

#[derive(Default)]
pub(super) struct Fuser {
    launches: u64,
    earlier_searches: u32,
    stage: Stage,
}

#[derive(Default)]
enum Stage {
    #[default]
    Counting,
    /// The search does not start once the token is gone.
    Searching {
        results: Receiver<Vec<Fusion>>,
        _token: Arc<()>,
    },
    Loading(Vec<Fusion>),
    Done,
}

impl Fuser {
    /// The steps have changed.
    pub fn restart(&mut self) {
        let earlier_searches = self.earlier_searches + u32::from(!matches!(self.stage, Stage::Counting));
        *self = Self { earlier_searches: earlier_searches.min(32), ..Self::default() };
    }

    /// Counts a launch of `steps`. At most once, it returns fewer steps that do the same.
    pub fn advance(&mut self, steps: &[Step], stream: &Stream) -> Option<Vec<Step>> {
        let context = &stream.context;
        self.launches += 1;
        if let Stage::Searching { results, .. } = &self.stage {
            self.stage = Stage::Loading(results.try_recv().ok()?);
        }
        match &mut self.stage {
            Stage::Counting if self.launches >= FIRST_SEARCH << self.earlier_searches => {
                self.stage = search(chains(steps, context));
                None
            }
            Stage::Loading(found) => {
                stream.poll_others();
                let is_ready = found.iter_mut().all(|fusion| fusion.try_load(context));
                let found = is_ready.then(|| std::mem::take(found))?;
                self.stage = Stage::Done;
                (!found.is_empty()).then(|| replace(steps, found, context))
            }
            _ => None,
        }
    }
}

/// The runs of launches in which each follows only the one before.
fn chains(steps: &[Step], context: &Arc<Context>) -> Vec<Chain> {
    let mut chains: Vec<Chain> = Vec::new();
    for (index, pair) in steps.windows(2).enumerate() {
        if let [Some(Command::Launch(earlier)), Some(Command::Launch(later))] =
            [&pair[0].command, &pair[1].command]
            && pair[1].after[..] == [index as u32]
            && Arc::ptr_eq(&earlier.kernel.context, context)
            && earlier.may_fuse_with(later)
        {
            match chains.last_mut().filter(|chain| chain.first_step + chain.launches.len() == index + 1) {
                Some(chain) => chain.launches.push(later.clone()),
                None => {
                    chains.push(Chain { first_step: index, launches: vec![earlier.clone(), later.clone()] })
                }
            }
        }
    }
    chains
}

fn search(chains: Vec<Chain>) -> Stage {
    // A trace shows the program's own kernels.
    if chains.is_empty() || !SETTINGS.variants || rosehip_trace::is_on() {
        return Stage::Done;
    }
    let ((sender, results), token) = (mpsc::channel(), Arc::new(()));
    let wanted = Arc::downgrade(&token);
    background::compile(move || {
        let found = Fusion::find_all(chains.into_iter().take_while(|_| wanted.strong_count() > 0));
        let _graph_has_changed = sender.send(found);
    });
    Stage::Searching { results, _token: token }
}

/// Whatever followed one of a fusion's launches then follows the fused one.
fn replace(steps: &[Step], found: Vec<Fusion>, context: &Arc<Context>) -> Vec<Step> {
    let place = |fusion: Fusion| Some((fusion.steps.clone(), fusion.into_launch(context)?));
    let mut fused = found.into_iter().filter_map(place).peekable();
    let (mut fewer, mut new_index) = (Vec::new(), Vec::<u32>::with_capacity(steps.len()));
    while let Some(step) = steps.get(new_index.len()) {
        let (end, command) = match fused.next_if(|(replaced, _)| replaced.start == new_index.len()) {
            Some((replaced, launch)) => (replaced.end, Some(Command::Launch(launch))),
            None => (new_index.len() + 1, step.command.clone()),
        };
        let mut after: StepList = step.after.iter().map(|&old| new_index[old as usize]).collect();
        after.sort_unstable();
        after.dedup();
        new_index.resize(end, fewer.len() as u32);
        fewer.push(Step { command, after });
    }
    fewer
}
