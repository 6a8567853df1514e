//! Sequences of launches that repeat, kept as closed command lists.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use rosehip_hal::support::Shape;
use rosehip_hal::{Launch, Result};

use crate::api::Handle;
use crate::context::Context;
use crate::event::Event;
use crate::kernel::{Kernel, Mode};
use crate::list::List;

/// A list cannot be submitted while it runs. With this many under way the device has work enough.
const MAX_COPIES: usize = 3;

/// The fields are in the order in which they are released.
pub struct Recording {
    /// Each list, and the event that ends its latest run.
    copies: Vec<(Arc<Handle>, Arc<Event>)>,
    /// The kernel's id, the shape and the arguments of each launch.
    launches: Vec<(u64, Shape, Vec<u8>)>,
    /// A list refers to the allocations that its arguments pointed into.
    generation: u64,
    context: Arc<Context>,
}

impl Recording {
    /// Notes the launches. They are worth recording only if they come again.
    pub fn new(context: &Arc<Context>, launches: &[Launch<'_>]) -> Result<Self> {
        let note = |launch: &Launch<'_>| {
            Ok((Kernel::of(launch, context)?.id, Shape::of(launch), launch.arguments.to_vec()))
        };
        Ok(Self {
            copies: Vec::new(),
            launches: launches.iter().map(note).collect::<Result<_>>()?,
            generation: context.generation.load(Ordering::Acquire),
            context: context.clone(),
        })
    }

    pub fn holds(&self, context: &Arc<Context>, launches: &[Launch<'_>]) -> bool {
        let is_same = |((id, shape, arguments), launch): (&(u64, Shape, Vec<u8>), &Launch<'_>)| {
            Kernel::of(launch, context).is_ok_and(|kernel| kernel.id == *id)
                && *shape == Shape::of(launch)
                && arguments == launch.arguments
        };
        self.generation == context.generation.load(Ordering::Acquire)
            && self.launches.len() == launches.len()
            && self.launches.iter().zip(launches).all(is_same)
    }

    /// Submits the launches, which it holds, as one command. Returns `false` if all its lists are running.
    pub fn replay(&mut self, queue: &mut List, launches: &[Launch<'_>]) -> Result<bool> {
        let recorded = match self.copies.iter().position(|(_, end)| end.is_signalled() == Ok(true)) {
            Some(idle) => self.copies.swap_remove(idle).0,
            None if self.copies.len() < MAX_COPIES => {
                let mut list = List::regular(&self.context)?;
                launches.iter().try_for_each(|launch| {
                    Kernel::of(launch, &self.context)?.append(
                        &mut list,
                        launch.arguments,
                        Shape::of(launch),
                        Mode::Plain,
                    )
                })?;
                Arc::new(list.close()?)
            }
            None => return Ok(false),
        };
        let end = queue.run(&self.context.events, &recorded)?;
        self.copies.push((recorded, end));
        Ok(true)
    }
}
