//! Command lists, which keep their commands in order whether the driver can or not.

use std::collections::VecDeque;
use std::ptr;
use std::sync::Arc;

use rosehip_hal::{Priority, Result};
use rosehip_level_zero_sys::*;

use crate::api::Handle;
use crate::context::Context;
use crate::event::{Event, Events};

/// Appends a command that signals no event and waits for none.
macro_rules! append {
    ($list:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $list.next().and_then(|list| {
            call!(list.api, $name(list.raw, $($argument,)* ze_handle_t::NULL, 0, std::ptr::null_mut()))
        })
    };
}
pub(crate) use append;

/// The fields are in the order in which they are released.
pub struct List {
    handle: Handle,
    in_order: bool,
    /// The next command might overtake the last one.
    needs_barrier: bool,
    /// No event has followed the last command.
    has_unmarked_work: bool,
    /// The fills since the list was last synchronised.
    fills: u32,
    /// The commands with an event that are not known to have run, oldest first.
    pending: VecDeque<Pending>,
}

struct Pending {
    signal: Arc<Event>,
    /// The event that it waits for, or the list that it runs.
    _operand: Option<Arc<dyn Send + Sync>>,
}

impl List {
    pub fn immediate(context: &Context, priority: Priority) -> Result<Self> {
        let properties = &context.device.properties;
        let desc = ze_command_queue_desc_t {
            ordinal: properties.ordinal,
            flags: if properties.in_order { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 },
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            priority: match priority {
                Priority::High => ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH,
                Priority::Normal => ZE_COMMAND_QUEUE_PRIORITY_NORMAL,
                Priority::Low => ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW,
            },
            ..Default::default()
        };
        let (api, raw, device) = (context.api, context.handle.raw, context.device.raw);
        // SAFETY: the handles are live. The context keeps the list until it has drained.
        let handle =
            unsafe { create!(api, zeCommandListCreateImmediate(raw, device, &desc), zeCommandListDestroy) }?;
        // The validation layer takes a new immediate list for closed until it is reset.
        if api.checks_handles() {
            // SAFETY: the list is new.
            unsafe { call!(api, zeCommandListReset(handle.raw)) }?;
        }
        Ok(Self::new(handle, properties.in_order))
    }

    /// A list for recording, on a driver whose lists keep order.
    pub fn regular(context: &Context) -> Result<Self> {
        let desc = ze_command_list_desc_t {
            commandQueueGroupOrdinal: context.device.properties.ordinal,
            flags: ZE_COMMAND_LIST_FLAG_IN_ORDER,
            ..Default::default()
        };
        let (api, raw, device) = (context.api, context.handle.raw, context.device.raw);
        // SAFETY: the handles are live. An immediate list keeps this one while it runs.
        let handle = unsafe { create!(api, zeCommandListCreate(raw, device, &desc), zeCommandListDestroy) }?;
        Ok(Self::new(handle, true))
    }

    fn new(handle: Handle, in_order: bool) -> Self {
        Self {
            handle,
            in_order,
            needs_barrier: false,
            has_unmarked_work: false,
            fills: 0,
            pending: VecDeque::new(),
        }
    }

    pub fn close(self) -> Result<Handle> {
        // SAFETY: the list is live, and ours alone.
        unsafe { call!(self.handle.api, zeCommandListClose(self.handle.raw)) }.map(|()| self.handle)
    }

    /// Submits a closed list that is not running. The event is signalled when it has run.
    pub fn run(&mut self, events: &Arc<Events>, recorded: &Arc<Handle>) -> Result<Arc<Event>> {
        self.reap();
        let (signal, list, mut raw) = (events.take()?, self.next()?, recorded.raw);
        let none = ptr::null_mut();
        // SAFETY: this list is borrowed exclusively, and keeps the other and the event until they have run.
        unsafe {
            call!(
                list.api,
                zeCommandListImmediateAppendCommandListsExp(list.raw, 1, &mut raw, signal.raw, 0, none)
            )
        }?;
        signal.note_appended();
        self.pending.push_back(Pending { signal: signal.clone(), _operand: Some(recorded.clone()) });
        Ok(signal)
    }

    /// The handle, ready for one command that follows all the earlier ones.
    pub fn next(&mut self) -> Result<&Handle> {
        if self.needs_barrier {
            let (api, raw) = (self.handle.api, self.handle.raw);
            // SAFETY: the list is live, and borrowed exclusively.
            unsafe { call!(api, zeCommandListAppendBarrier(raw, ze_handle_t::NULL, 0, ptr::null_mut())) }?;
        }
        (self.needs_barrier, self.has_unmarked_work) = (!self.in_order, true);
        Ok(&self.handle)
    }

    /// Signals `event` after all earlier commands.
    pub fn mark(&mut self, event: &Arc<Event>) -> Result<()> {
        self.barrier(event.clone(), None)?;
        (self.needs_barrier, self.has_unmarked_work) = (false, false);
        Ok(())
    }

    /// Holds later commands until `event` is signalled.
    pub fn wait_for(&mut self, events: &Arc<Events>, event: &Arc<Event>) -> Result<()> {
        self.reap();
        // Such a barrier need not wait for the commands before it, so its signal tells only that the wait is over.
        self.barrier(events.take()?, Some(event.clone()))
    }

    fn barrier(&mut self, signal: Arc<Event>, awaited: Option<Arc<Event>>) -> Result<()> {
        let (api, raw, mut wait) =
            (self.handle.api, self.handle.raw, awaited.as_ref().map(|event| event.raw));
        let (count, waits) = wait.as_mut().map_or((0, ptr::null_mut()), |wait| (1, ptr::from_mut(wait)));
        // SAFETY: the list is live and borrowed exclusively, and keeps both events until the barrier has run.
        unsafe { call!(api, zeCommandListAppendBarrier(raw, signal.raw, count, waits)) }?;
        signal.note_appended();
        self.pending.push_back(Pending { signal, _operand: awaited.map(|event| event as _) });
        Ok(())
    }

    /// Call it before a fill. Intel's driver keeps each fill's pattern until the list itself is found idle, which
    /// a wait for an event does not do.
    pub fn release_patterns(&mut self, context: &Context) {
        const FILLS_KEPT: u32 = 64;
        self.fills = self.fills.saturating_add(1);
        if self.fills > FILLS_KEPT && context.device.properties.synchronizes_lists && self.reap() {
            // SAFETY: the list is live, and borrowed exclusively. The call does not wait.
            let synchronized =
                unsafe { call!(context.api, zeCommandListHostSynchronize(self.handle.raw, 0)) };
            self.fills = if synchronized.is_ok() { 0 } else { self.fills };
        }
    }

    pub fn has_unmarked_work(&self) -> bool {
        self.has_unmarked_work
    }

    pub fn last_event(&self) -> Option<Arc<Event>> {
        self.pending.back().map(|command| command.signal.clone())
    }

    /// Lets go of the events that the list is done with. Returns whether it has drained.
    pub fn reap(&mut self) -> bool {
        while self.pending.pop_front_if(|command| command.signal.is_signalled() == Ok(true)).is_some() {}
        self.pending.is_empty() && !self.has_unmarked_work
    }
}
