//! What the disk cache remembers of a kernel's variants, so that a later run carries on from there.

use super::state::Verdict;
use crate::code::build::{Recipe, cache, key_of};
use crate::settings::SETTINGS;
use rosehip_ir::Specialization;

fn key(general: &Recipe) -> u128 {
    key_of(&("verdicts", general.key))
}

pub fn load(general: &Recipe) -> Vec<(Specialization, Verdict)> {
    let entry = cache().filter(|_| SETTINGS.variants).and_then(|cache| cache.load(key(general)));
    entry.and_then(|entry| postcard::from_bytes(&entry).ok()).unwrap_or_default()
}

pub fn store(general: &Recipe, verdicts: &[(Specialization, Verdict)]) {
    if let Some((cache, entry)) = cache().zip(postcard::to_stdvec(verdicts).ok()) {
        let _unwritable = cache.store(key(general), &entry);
    }
}

/// The variants that earlier runs wanted, and did not find slower.
pub fn wanted(general: &Recipe) -> impl Iterator<Item = Recipe> {
    let kept = load(general).into_iter().filter(|(_, verdict)| *verdict != Verdict::Dropped);
    kept.map(|(assumed, _)| general.specialized(&assumed))
}
