//! Queues: one immediate command list each.

use std::sync::Arc;

use rosehip_hal::support::{in_drop, lock};
use rosehip_hal::{Extent, Launch, Priority, Result, Strided, os};

use crate::context::{Context, SharedList};
use crate::event::{Gate, Marker};
use crate::kernel::Kernel;
use crate::list::List;
use crate::recording::Recording;
use crate::transfer::Transfers;

/// The fields are in the order in which they are released.
pub struct Queue {
    list: SharedList,
    context: Arc<Context>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, priority: Priority) -> Result<Self> {
        Ok(Self { list: context.open_list(priority)?, context: context.clone() })
    }

    fn with_list<T>(&self, append: impl FnOnce(&mut List) -> Result<T>) -> Result<T> {
        os::on_big_stack(|| append(&mut lock(&self.list)))?
    }
}

impl rosehip_hal::Queue for Queue {
    fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        self.with_list(|list| Kernel::of(launch, &self.context)?.append(list, launch))
    }

    fn launch_together(&self, launch: &Launch<'_>) -> Result<()> {
        match self.context.adapter.properties.cooperates {
            true => {
                self.with_list(|list| Kernel::of(launch, &self.context)?.append_cooperative(list, launch))
            }
            false => self.launch(launch),
        }
    }

    fn launch_all(&self, launches: &[Launch<'_>], kept: &mut rosehip_hal::Recording) -> Result<()> {
        let context = &self.context;
        let known = kept.as_mut().and_then(|kept| kept.downcast_mut::<Recording>());
        if let Some(recording) = known.filter(|recording| recording.holds(context, launches)) {
            if self.with_list(|list| recording.replay(list, launches))? {
                return Ok(());
            }
        } else if context.adapter.info.capabilities.records_launches && !launches.is_empty() {
            *kept = Some(Box::new(Recording::new(context, launches)?));
        }
        launches.iter().try_for_each(|launch| self.launch(launch))
    }

    fn copy_strided(&self, to: Strided<'_>, from: Strided<'_>, extent: Extent) -> Result<()> {
        self.with_list(|list| Transfers { context: &self.context, list }.copy(to, from, extent))
    }

    fn fill_strided(&self, to: Strided<'_>, pattern: &[u8], extent: Extent) -> Result<()> {
        self.with_list(|list| Transfers { context: &self.context, list }.fill(to, pattern, extent))
    }

    fn marker(&self, timed: bool) -> Result<Arc<dyn rosehip_hal::Marker>> {
        let context = &self.context;
        let events =
            if timed { context.watch_timestamps().map(|()| &context.timed_events)? } else { &context.events };
        Ok(Arc::new(Marker::new(context, self.with_list(|list| list.mark(events))?, timed)))
    }

    fn wait_for(&self, marker: &dyn rosehip_hal::Marker) -> Result<()> {
        match &Marker::of(marker, &self.context)?.event {
            event if event.is_known_signalled() => Ok(()),
            event => self.with_list(|list| list.wait_for(&self.context.events, event)),
        }
    }

    fn gate(&self) -> Result<Box<dyn rosehip_hal::Gate>> {
        self.with_list(|list| {
            let gate = Gate { event: self.context.events.take()?, context: self.context.clone() };
            list.wait_for(&self.context.events, &gate.event).map(|()| Box::new(gate) as _)
        })
    }

    /// A list must not be used by two threads at once, so this waits for an event instead.
    fn finish(&self) -> Result<()> {
        os::on_big_stack(|| {
            let end = lock(&self.list).end(&self.context.events)?;
            end.map_or(Ok(()), |end| end.wait())
        })?
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        in_drop(|| self.context.close_list(&self.list));
    }
}
