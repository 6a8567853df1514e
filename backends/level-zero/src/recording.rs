//! Graphs of launches, kept as closed command lists. Their nodes run one after another.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rosehip_hal::support::Shape;
use rosehip_hal::{Command, Error, Launch, Node, Result};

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
    /// The kernel, the shape and the arguments of each launch.
    launches: Vec<(Arc<Kernel>, Shape, Vec<u8>)>,
    /// A list refers to the allocations that its arguments pointed into.
    generation: u64,
    context: Arc<Context>,
}

impl rosehip_hal::Recording for Recording {}

impl Recording {
    pub fn new(context: &Arc<Context>, nodes: &[Node<'_>]) -> Result<Self> {
        let mut launches = Vec::new();
        for node in nodes {
            match &node.command {
                Command::Empty => {}
                Command::Launch(launch) => {
                    let (kernel, shape) = (Kernel::of(launch, context)?, Shape::of(launch));
                    kernel.check(shape)?;
                    launches.push((kernel.share(), shape, launch.arguments.to_vec()));
                }
                _ => return Err(Error::Unsupported("recorded copies and fills")),
            }
        }
        Ok(Self { copies: Vec::new(), launches, generation: 0, context: context.clone() })
    }

    /// The recording behind a trait object, if it belongs to `context`.
    pub fn of<'a>(
        recording: &'a mut dyn rosehip_hal::Recording,
        context: &Arc<Context>,
    ) -> Result<&'a mut Self> {
        let ours = (recording as &mut dyn Any).downcast_mut::<Self>();
        ours.filter(|it| Arc::ptr_eq(&it.context, context)).ok_or(Error::Invalid("a graph of another device"))
    }

    pub fn launches(&self) -> impl Iterator<Item = Launch<'_>> {
        self.launches.iter().map(|(kernel, shape, arguments)| Launch {
            kernel: &**kernel,
            arguments,
            grid: shape.grid,
            block: shape.block,
            dynamic_shared: shape.dynamic_shared,
        })
    }

    /// Submits the launches as one command. Returns `false` if all its lists are running.
    pub fn replay(&mut self, queue: &mut List) -> Result<bool> {
        let generation = self.context.generation.load(Ordering::Acquire);
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.copies.clear();
        }
        let recorded = match self.copies.iter().position(|(_, end)| end.is_signalled() == Ok(true)) {
            Some(idle) => self.copies.swap_remove(idle).0,
            None if self.copies.len() < MAX_COPIES => {
                let mut list = List::regular(&self.context)?;
                for (kernel, shape, arguments) in &self.launches {
                    kernel.append(&mut list, arguments, *shape, Mode::Plain)?;
                }
                Arc::new(list.close()?)
            }
            None => return Ok(false),
        };
        let end = queue.run(&self.context.events, &recorded)?;
        self.copies.push((recorded, end));
        Ok(true)
    }
}
