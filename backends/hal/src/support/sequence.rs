//! Tells when a sequence of launches comes again.

use super::Shape;
use crate::{Launch, Result};

pub struct Sequence {
    /// The kernel's id, the shape and the arguments of each launch.
    launches: Vec<(u64, Shape, Vec<u8>)>,
    /// A driver's recording refers to the allocations that its arguments pointed into.
    generation: u64,
}

impl Sequence {
    /// `id` gives a number for a launch's kernel that no other kernel has had.
    pub fn new(
        launches: &[Launch<'_>],
        generation: u64,
        id: impl Fn(&Launch<'_>) -> Result<u64>,
    ) -> Result<Self> {
        let note = |launch| Ok((id(launch)?, Shape::of(launch), launch.arguments.to_vec()));
        Ok(Self { launches: launches.iter().map(note).collect::<Result<_>>()?, generation })
    }

    pub fn is(
        &self,
        launches: &[Launch<'_>],
        generation: u64,
        id: impl Fn(&Launch<'_>) -> Result<u64>,
    ) -> bool {
        let is_same = |((known, shape, arguments), launch): (&(u64, Shape, Vec<u8>), _)| {
            id(launch) == Ok(*known) && *shape == Shape::of(launch) && arguments == launch.arguments
        };
        self.generation == generation
            && self.launches.len() == launches.len()
            && self.launches.iter().zip(launches).all(is_same)
    }
}
