//! A kernel's builds for single block sizes.
//!
//! A driver may refuse the general build for a block whose registers do not fit. And some kernels are much faster for
//! a known block, so that the general build is left for a program that keeps changing it.

use super::build::Build;
use super::{Kernel, Shape, ahead, kernel};
use crate::Result;
use rosehip_ir::Specialization;
use std::sync::{Arc, OnceLock};

/// So many block sizes of a kernel that gains from it get a build of their own.
const MOST_BY_CHOICE: usize = 8;

/// A list that only grows, and that a launch reads with no lock. The latest entry for a block counts.
#[derive(Default)]
pub(super) struct Fitted {
    entries: [OnceLock<([u32; 3], Arc<Build>)>; MOST_BY_CHOICE],
    more: OnceLock<Box<Self>>,
}

impl Fitted {
    #[inline]
    fn iter(&self) -> impl Iterator<Item = &([u32; 3], Arc<Build>)> {
        let parts = std::iter::successors(Some(self), |part| part.more.get().map(|more| &**more));
        parts.flat_map(|part| &part.entries).map_while(OnceLock::get)
    }

    /// The caller holds the function's lock.
    fn push(&self, block: [u32; 3], build: Arc<Build>) -> &Arc<Build> {
        let mut part = self;
        loop {
            match part.entries.iter().find(|entry| entry.get().is_none()) {
                Some(free) => return &free.get_or_init(|| (block, build)).1,
                None => part = part.more.get_or_init(Box::default),
            }
        }
    }
}

impl Kernel {
    /// The build for a launch that no variant serves, if that is at hand.
    #[inline]
    pub(super) fn known_build(&self, block: [u32; 3]) -> Option<&Arc<Build>> {
        let general = Some(&self.general).filter(|general| !general.is_deferred);
        if self.fitted.entries[0].get().is_none() {
            return general;
        }
        self.fitted.iter().filter(|entry| entry.0 == block).last().map(|entry| &entry.1).or(general)
    }

    /// The same, built if need be.
    #[inline]
    pub(super) fn base_build(&self, block: [u32; 3]) -> Result<&Arc<Build>> {
        self.known_build(block).map_or_else(|| self.choose_build(block), Ok)
    }

    /// Builds now what a launch of this shape, which the device takes, would otherwise build.
    pub fn build_for_shape(&self, shape: Shape) -> Result {
        if shape.threads() <= self.thread_limit() { self.base_build(shape.block).map(drop) } else { Ok(()) }
    }

    #[cold]
    fn choose_build(&self, block: [u32; 3]) -> Result<&Arc<Build>> {
        let mut refusal = self.function.refusal.lock();
        if let Some(outcome) = self.known_build(block).map(Ok).or(refusal.map(Err)) {
            return outcome;
        }
        let build = match self.fitted.iter().nth(MOST_BY_CHOICE) {
            Some((_, for_any_block)) => for_any_block.clone(),
            None => {
                let own = Some(block).filter(|_| self.fitted.iter().count() < MOST_BY_CHOICE);
                self.build_for(own).inspect_err(|&error| *refusal = kernel::lasting(error))?
            }
        };
        Ok(self.fitted.push(block, build))
    }

    /// A build for a block at which the driver has refused `refused`. `None` if that was for this very block.
    #[cold]
    pub(super) fn refit(&self, block: [u32; 3], refused: &Arc<Build>) -> Result<Option<&Arc<Build>>> {
        let _building = self.function.refusal.lock();
        match self.known_build(block).filter(|known| !Arc::ptr_eq(known, refused)) {
            None if !refused.is_for_one_block => {
                Ok(Some(self.fitted.push(block, self.build_for(Some(block))?)))
            }
            newer => Ok(newer),
        }
    }

    fn build_for(&self, block: Option<[u32; 3]>) -> Result<Arc<Build>> {
        let recipe = block.map_or_else(
            || self.recipe.specialized(&Specialization::default()),
            |it| self.recipe.for_block(it),
        );
        if let Some(block) = block.filter(|_| self.general.is_deferred && !recipe.is_stored()) {
            ahead::start_for_block(&self.function, &self.context, block);
        }
        recipe.build(&self.context)
    }
}
