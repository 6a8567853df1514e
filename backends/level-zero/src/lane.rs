//! Keeps commands on the host while a gate is shut.
//!
//! A GPU's lists share its few engines, and a list that waited there for the host would stop the others too, even
//! those that the host is waiting for. So the device is only ever told to wait for commands that it already has.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rosehip_hal::Result;
use rosehip_hal::support::lock;
use rosehip_host::os::in_drop;

use crate::api::insist;
use crate::context::Context;
use crate::event::{Event, Events};
use crate::list::List;

pub type SharedLane = Arc<Mutex<Lane>>;

/// An immediate list, and what is yet to be appended to it.
pub struct Lane {
    list: List,
    /// It is empty, or starts with a latch that is shut or just opening.
    held: VecDeque<Held>,
}

type Command = dyn Fn(&Context, &mut List) -> Result<()> + Send;

enum Held {
    Until(Arc<Latch>),
    Command(Box<Command>),
    /// Its latch opens once it is appended.
    Marker(Arc<Event>, Arc<Latch>),
}

/// The lanes that are waiting for it, or `None` once it is open.
pub struct Latch(Mutex<Option<Vec<SharedLane>>>);

impl Latch {
    pub fn shut() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(Vec::new()))))
    }

    fn open(&self) -> Vec<SharedLane> {
        lock(&self.0).take().unwrap_or_default()
    }

    /// Holds the lane's later commands until it opens.
    pub fn hold(self: &Arc<Self>, lane: &SharedLane) {
        let mut locked = lock(lane);
        if let Some(waiting) = &mut *lock(&self.0) {
            waiting.push(lane.clone());
            locked.held.push_back(Held::Until(self.clone()));
        }
    }
}

impl Lane {
    pub fn new(list: List) -> SharedLane {
        Arc::new(Mutex::new(Self { list, held: VecDeque::new() }))
    }

    /// The list, unless commands are being held.
    pub fn list(&mut self) -> Option<&mut List> {
        self.held.is_empty().then_some(&mut self.list)
    }

    /// Runs `command` now, or when its turn comes. Running it twice must do no harm if the first run fails.
    pub fn submit(
        &mut self,
        context: &Context,
        command: impl Fn(&Context, &mut List) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if let Some(list) = self.list() {
            return command(context, list);
        }
        self.held.push_back(Held::Command(Box::new(command)));
        Ok(())
    }

    /// An event that is signalled after all earlier commands. Another lane must wait for the latch before it.
    pub fn mark(&mut self, events: &Arc<Events>) -> Result<(Arc<Event>, Option<Arc<Latch>>)> {
        // Reaping first lets this very call reuse what it finds.
        self.list.reap();
        let event = events.take()?;
        if let Some(list) = self.list() {
            return list.mark(&event).map(|()| (event, None));
        }
        let latch = Latch::shut();
        self.held.push_back(Held::Marker(event.clone(), latch.clone()));
        Ok((event, Some(latch)))
    }

    /// An event that is signalled after all earlier commands, which may be an old one. `None` if they are done.
    pub fn end(&mut self, events: &Arc<Events>) -> Result<Option<Arc<Event>>> {
        match self.list().filter(|list| !list.has_unmarked_work()) {
            Some(list) => Ok(list.last_event()),
            None => insist(|| self.mark(events)).map(|(event, _)| Some(event)),
        }
    }

    /// Lets go of the events that the device is done with. Returns whether it is done with everything.
    pub fn reap(&mut self) -> bool {
        self.list.reap() && self.held.is_empty()
    }

    /// Appends all up to the first latch that is shut. Returns the lanes that were waiting for its markers.
    fn release(&mut self, context: &Context) -> Vec<SharedLane> {
        let mut woken = Vec::new();
        let is_due = |held: &mut Held| !matches!(held, Held::Until(latch) if lock(&latch.0).is_some());
        // Whoever submitted these was told that all went well, so a failure now is the whole context's.
        while let Some(held) = self.held.pop_front_if(is_due) {
            match held {
                Held::Until(_) => {}
                Held::Command(command) => {
                    _ = insist(|| command(context, &mut self.list)).map_err(|_| context.fail())
                }
                Held::Marker(event, latch) => {
                    if insist(|| self.list.mark(&event)).is_err() {
                        context.fail();
                        event.signal_from_host();
                    }
                    woken.extend(latch.open());
                }
            }
        }
        woken
    }
}

/// Opens its latch on drop.
pub struct Gate {
    pub latch: Arc<Latch>,
    pub context: Arc<Context>,
}

impl rosehip_hal::Gate for Gate {}

impl Drop for Gate {
    fn drop(&mut self) {
        in_drop(|| {
            let mut woken = self.latch.open();
            while let Some(lane) = woken.pop() {
                let more = lock(&lane).release(&self.context);
                woken.extend(more);
            }
        });
    }
}
