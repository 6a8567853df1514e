//! A stream of the driver's, and the commands that are held back from it.
//!
//! Nothing that the driver has queued ever waits for the host. Its streams share a few hardware channels, and it
//! waits for all of them to free memory or load a kernel, so one such wait could stop unrelated streams for good.
//! Instead a closed gate holds the later commands here, and whoever opens it submits them.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rosehip_hal::support::lock;
use rosehip_hal::{Priority, Result};

use crate::api::Api;
use crate::context::Context;
use crate::sys::{Handle, STREAM_NON_BLOCKING};

/// Something that happens once, and that streams and threads may wait for.
#[derive(Default)]
pub struct Latch {
    is_open: AtomicBool,
    waiting: Mutex<Vec<Arc<Stream>>>,
    opened: Condvar,
}

impl Latch {
    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Acquire)
    }

    pub fn wait(&self) {
        drop(
            self.opened
                .wait_while(lock(&self.waiting), |_| !self.is_open())
                .unwrap_or_else(PoisonError::into_inner),
        );
    }

    /// Submits all that waited for it.
    pub fn open(&self) {
        let mut ready = self.release();
        while let Some(stream) = ready.pop() {
            stream.resume(&mut ready);
        }
    }

    fn release(&self) -> Vec<Arc<Stream>> {
        let mut waiting = lock(&self.waiting);
        self.is_open.store(true, Ordering::Release);
        self.opened.notify_all();
        mem::take(&mut waiting)
    }

    /// Has `stream` resumed when this opens. Returns false if it is open already.
    fn enlist(&self, stream: &Arc<Stream>) -> bool {
        let mut waiting = lock(&self.waiting);
        let is_closed = !self.is_open();
        waiting.extend(is_closed.then(|| stream.clone()));
        is_closed
    }
}

/// Submits one command to a stream of the current context.
pub trait Command: FnOnce(&'static Api, Handle) -> Result<()> + Send + 'static {}
impl<F: FnOnce(&'static Api, Handle) -> Result<()> + Send + 'static> Command for F {}

enum Step {
    Submit(Box<dyn Command>),
    Await(Arc<Latch>),
    Open(Arc<Latch>),
}

pub struct Stream {
    pub raw: Handle,
    /// Commands go to `held`. It changes under that lock, and ends only once they have all been submitted.
    is_held: AtomicBool,
    held: Mutex<VecDeque<Step>>,
    pub context: Arc<Context>,
}

impl Stream {
    pub fn new(context: &Arc<Context>, priority: Priority) -> Result<Arc<Self>> {
        // SAFETY: these calls need only a context.
        let raw = context.primary.enter(|api| unsafe {
            // The driver's default is its lowest.
            let (mut lowest, mut highest) = (0, 0);
            call!(api, cuCtxGetStreamPriorityRange(&mut lowest, &mut highest))?;
            let priority = match priority {
                Priority::High => highest,
                Priority::Normal => (lowest - 1).max(highest),
                Priority::Low => lowest,
            };
            create!(api, cuStreamCreateWithPriority(STREAM_NON_BLOCKING, priority))
        })?;
        Ok(Arc::new(Self { raw, is_held: false.into(), held: Mutex::default(), context: context.clone() }))
    }

    #[inline]
    pub fn is_held(&self) -> bool {
        self.is_held.load(Ordering::Acquire)
    }

    /// Makes driver calls on a stream that is not held.
    #[inline]
    pub fn submit_now<T>(&self, command: impl FnOnce(&'static Api, Handle) -> Result<T>) -> Result<T> {
        self.context.check()?;
        self.context.primary.enter(|api| command(api, self.raw))
    }

    /// Submits a command, now or when the stream resumes.
    #[inline]
    pub fn submit(&self, command: impl Command) -> Result<()> {
        if self.is_held() {
            let mut held = lock(&self.held);
            if self.is_held() {
                held.push_back(Step::Submit(Box::new(command)));
                return Ok(());
            }
        }
        self.submit_now(command)
    }

    /// A latch that opens when the commands so far have been submitted, unless they already are.
    pub fn submission(&self) -> Option<Arc<Latch>> {
        let mut held = self.is_held().then(|| lock(&self.held)).filter(|_| self.is_held())?;
        let latch = Arc::<Latch>::default();
        held.push_back(Step::Open(latch.clone()));
        Some(latch)
    }

    /// Holds later commands until `latch` opens.
    pub fn hold_until(self: &Arc<Self>, latch: &Arc<Latch>) {
        let mut held = lock(&self.held);
        if self.is_held() {
            held.push_back(Step::Await(latch.clone()));
        } else if latch.enlist(self) {
            self.is_held.store(true, Ordering::Release);
        }
    }

    /// Submits the held commands up to the next closed latch. The streams that this frees join `ready`.
    fn resume(self: &Arc<Self>, ready: &mut Vec<Arc<Self>>) {
        while let Some(step) = self.next_step() {
            match step {
                Step::Submit(command) => {
                    self.submit_now(command).unwrap_or_else(|error| self.context.fail(error))
                }
                Step::Await(latch) if latch.enlist(self) => return,
                Step::Await(_) => {}
                Step::Open(latch) => ready.extend(latch.release()),
            }
        }
    }

    fn next_step(&self) -> Option<Step> {
        let mut held = lock(&self.held);
        let step = held.pop_front();
        self.is_held.store(step.is_some(), Ordering::Release);
        step
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours. The driver lets its commands finish.
        self.context.primary.release(|api| unsafe { call!(api, cuStreamDestroy_v2(self.raw)) });
    }
}
