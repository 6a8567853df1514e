//! Stream capture: commands become the nodes of a graph, and events join streams to the capture.

use super::{Kind, Stream};
use crate::lock::{Mutex, rank};
use crate::{Context, Result, ensure, new_id};
use rosehip_abi::*;
use std::any::Any;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

static CAPTURES: Mutex<rank::Captures, Vec<Arc<Capture>>> = Mutex::new(Vec::new());
static CAPTURE_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD_MODE: Cell<hipStreamCaptureMode> = const { Cell::new(hipStreamCaptureModeGlobal) };
}

/// What a capture needs of the graph that it adds to. Nodes are named by their handles.
pub(crate) trait CaptureTarget: Any + Send + Sync {
    fn handle(&self) -> usize;

    /// Fails unless the graph has all of these nodes.
    fn check_nodes(&self, nodes: &[usize]) -> Result;

    /// Each of `nodes` is one of `ends`, or comes before one.
    fn leads_to(&self, nodes: &[usize], ends: &[usize]) -> bool;

    /// Destroys it after a capture has failed.
    fn discard(&self);
}

struct Capture {
    id: usize,
    graph: Arc<dyn CaptureTarget>,
    /// The graph was made for this capture, and goes if it fails.
    owns_graph: bool,
    mode: hipStreamCaptureMode,
    thread: usize,
    origin: usize,
    invalid: AtomicBool,
    members: Mutex<rank::Capture, Vec<Arc<Stream>>>,
    /// Nodes that a stream depended on until the program replaced its dependencies. They count as joined at the end.
    replaced: Mutex<rank::Capture, Vec<usize>>,
}

/// A stream's part in a capture.
#[derive(Default)]
pub(super) struct Membership {
    active: AtomicBool,
    member: Mutex<rank::CaptureMember, Option<Member>>,
}

struct Member {
    capture: Arc<Capture>,
    /// The nodes that the next command depends on.
    frontier: Vec<usize>,
}

/// An event's record in a capture.
#[derive(Clone)]
pub(crate) struct CapturePoint {
    capture: Weak<Capture>,
    frontier: Vec<usize>,
}

pub struct CaptureInfo {
    pub status: hipStreamCaptureStatus,
    pub id: usize,
    pub graph: usize,
    /// The address and length of the list of current dependencies, valid until the stream is next used.
    pub frontier: (usize, usize),
}

fn this_thread() -> usize {
    THREAD_MODE.with(|mode| mode.as_ptr() as usize)
}

pub fn exchange_capture_mode(mode: hipStreamCaptureMode) -> hipStreamCaptureMode {
    THREAD_MODE.replace(mode)
}

fn matching_captures(chosen: impl Fn(&Capture) -> bool) -> Vec<Arc<Capture>> {
    if CAPTURE_COUNT.load(Ordering::Relaxed) == 0 {
        return Vec::new();
    }
    CAPTURES.lock().iter().filter(|capture| chosen(capture)).cloned().collect()
}

/// Fails with `error` if there are any `captures`, and invalidates them.
fn spoil(captures: Vec<Arc<Capture>>, error: hipError_t) -> Result {
    captures.iter().for_each(|capture| _ = capture.invalidate(error));
    ensure(captures.is_empty(), error)
}

/// For calls that a capture could not replay, such as `hipMalloc`.
pub fn forbid_during_capture() -> Result {
    let forbidding = matching_captures(|capture| match (THREAD_MODE.get(), capture.mode) {
        (hipStreamCaptureModeRelaxed, _) | (_, hipStreamCaptureModeRelaxed) => false,
        (hipStreamCaptureModeGlobal, hipStreamCaptureModeGlobal) => true,
        _ => capture.thread == this_thread(),
    });
    spoil(forbidding, hipErrorStreamCaptureUnsupported)
}

impl Context {
    /// A capturing stream cannot be waited for, in any mode, so neither can its device.
    pub(super) fn forbid_if_capturing(&self) -> Result {
        let is_here = |stream: &Arc<Stream>| std::ptr::eq(&*stream.context, self);
        let captures = matching_captures(|capture| capture.members.lock().iter().any(is_here));
        spoil(captures, hipErrorStreamCaptureUnsupported)
    }
}

impl Capture {
    fn invalidate(&self, error: hipError_t) -> hipError_t {
        self.invalid.store(true, Ordering::Relaxed);
        error
    }

    fn check(&self) -> Result {
        ensure(!self.invalid.load(Ordering::Relaxed), hipErrorStreamCaptureInvalidated)
    }

    /// Releases the streams. Returns the graph if the capture was sound.
    fn end(&self) -> Result<Arc<dyn CaptureTarget>> {
        let ended = CAPTURES.lock().extract_if(.., |capture| capture.id == self.id).count();
        CAPTURE_COUNT.fetch_sub(ended, Ordering::Relaxed);
        let (mut last, mut others) = (std::mem::take(&mut *self.replaced.lock()), Vec::new());
        let members = std::mem::take(&mut *self.members.lock());
        for stream in members {
            let mut member = stream.capture.member.lock();
            stream.capture.active.store(false, Ordering::Relaxed);
            let list = if stream.id == self.origin { &mut last } else { &mut others };
            list.extend(member.take().into_iter().flat_map(|member| member.frontier));
        }
        let outcome =
            self.check().and(ensure(self.graph.leads_to(&others, &last), hipErrorStreamCaptureUnjoined));
        if outcome.is_err() && self.owns_graph {
            self.graph.discard();
        }
        outcome.map(|()| self.graph.clone())
    }
}

impl CapturePoint {
    pub fn is_open(&self) -> bool {
        self.capture.strong_count() > 0
    }

    /// Invalidates the capture, and returns `error`.
    pub fn invalidate(&self, error: hipError_t) -> hipError_t {
        self.capture.upgrade().map_or(error, |capture| capture.invalidate(error))
    }
}

impl Stream {
    pub fn is_capturing(&self) -> bool {
        self.capture.active.load(Ordering::Relaxed)
    }

    fn current_capture(&self) -> Option<Arc<Capture>> {
        self.is_capturing().then(|| Some(self.capture.member.lock().as_ref()?.capture.clone()))?
    }

    /// The captures that the null stream would have to wait for.
    fn implied_captures(&self) -> Vec<Arc<Capture>> {
        let follows =
            |other: &Arc<Stream>| other.kind == Kind::Blocking && Arc::ptr_eq(&other.context, &self.context);
        matching_captures(|capture| self.kind == Kind::Legacy && capture.members.lock().iter().any(follows))
    }

    /// Fails if the stream can run no command now.
    pub fn check_usable(&self) -> Result {
        self.context.check().and_then(|()| self.forbid_if_implied())
    }

    pub fn forbid_if_implied(&self) -> Result {
        if CAPTURE_COUNT.load(Ordering::Relaxed) == 0 {
            return Ok(());
        }
        spoil(self.implied_captures(), hipErrorStreamCaptureImplicit)
    }

    pub fn forbid_if_capturing(&self) -> Result {
        self.current_capture()
            .map_or(Ok(()), |capture| Err(capture.invalidate(hipErrorStreamCaptureUnsupported)))
    }

    fn enter(self: &Arc<Self>, slot: &mut Option<Member>, capture: Arc<Capture>, frontier: Vec<usize>) {
        capture.members.lock().push(self.clone());
        *slot = Some(Member { capture, frontier });
        self.capture.active.store(true, Ordering::Relaxed);
    }

    /// Starts to capture after the nodes `frontier`, into the graph that `target` gives if the stream can capture.
    pub(crate) fn open_capture(
        self: &Arc<Self>,
        mode: hipStreamCaptureMode,
        target: impl FnOnce() -> Arc<dyn CaptureTarget>,
        owns_graph: bool,
        frontier: Vec<usize>,
    ) -> Result {
        ensure(self.kind != Kind::Legacy, hipErrorStreamCaptureUnsupported)?;
        let mut slot = self.capture.member.lock();
        ensure(slot.is_none(), hipErrorIllegalState)?;
        let graph = target();
        graph.check_nodes(&frontier)?;
        let (id, thread, origin) = (new_id(), this_thread(), self.id);
        let (invalid, members, replaced) = Default::default();
        let capture =
            Arc::new(Capture { id, graph, owns_graph, mode, thread, origin, invalid, members, replaced });
        CAPTURES.lock().push(capture.clone());
        CAPTURE_COUNT.fetch_add(1, Ordering::Relaxed);
        self.enter(&mut slot, capture, frontier);
        Ok(())
    }

    pub(crate) fn close_capture(&self) -> Result<Arc<dyn CaptureTarget>> {
        let capture = self.current_capture().ok_or(hipErrorIllegalState)?;
        ensure(capture.origin == self.id, hipErrorStreamCaptureUnmatched)?;
        let relaxed = capture.mode == hipStreamCaptureModeRelaxed;
        ensure(relaxed || capture.thread == this_thread(), hipErrorStreamCaptureWrongThread)?;
        capture.end()
    }

    /// A capture cannot outlive the stream that began it.
    pub(super) fn abandon_capture(&self) {
        if let Some(capture) = self.current_capture().filter(|capture| capture.origin == self.id) {
            capture.invalidate(hipSuccess);
            let _invalidated = capture.end();
        }
    }

    fn with_member<T>(&self, action: impl FnOnce(&mut Member) -> Result<T>) -> Result<T> {
        let mut slot = self.capture.member.lock();
        let member = slot.as_mut().ok_or(hipErrorIllegalState)?;
        member.capture.check()?;
        action(member)
    }

    /// Makes a node the stream's latest. `add` is given the graph and the node's dependencies.
    pub(crate) fn capture_node(
        &self,
        add: impl FnOnce(Arc<dyn CaptureTarget>, &[usize]) -> Result<usize>,
    ) -> Result {
        self.with_member(|Member { capture, frontier }| {
            *frontier =
                vec![add(capture.graph.clone(), frontier).map_err(|error| capture.invalidate(error))?];
            Ok(())
        })
    }

    pub(crate) fn capture_target(&self) -> Result<Arc<dyn CaptureTarget>> {
        self.with_member(|member| Ok(member.capture.graph.clone()))
    }

    pub(crate) fn capture_point(&self) -> Result<Option<CapturePoint>> {
        let point = |member: &mut Member| {
            Ok(CapturePoint { capture: Arc::downgrade(&member.capture), frontier: member.frontier.clone() })
        };
        self.is_capturing().then(|| self.with_member(point)).transpose()
    }

    pub(crate) fn join_capture(self: &Arc<Self>, point: &CapturePoint) -> Result {
        let capture = point.capture.upgrade().ok_or(hipErrorIllegalState)?;
        if self.kind == Kind::Legacy {
            return Err(capture.invalidate(hipErrorStreamCaptureImplicit));
        }
        match &mut *self.capture.member.lock() {
            Some(member) if member.capture.id == capture.id => member.depend_on(&point.frontier),
            Some(member) => {
                return Err(member.capture.invalidate(capture.invalidate(hipErrorStreamCaptureMerge)));
            }
            vacant => self.enter(vacant, capture, point.frontier.clone()),
        }
        Ok(())
    }

    pub fn update_capture_dependencies(&self, nodes: &[usize], replace: bool) -> Result {
        self.with_member(|member| {
            member.capture.graph.check_nodes(nodes)?;
            if replace {
                member.capture.replaced.lock().append(&mut member.frontier);
            }
            member.depend_on(nodes);
            Ok(())
        })
    }

    /// `None` unless the stream is capturing.
    pub fn capture_info(&self) -> Result<Option<CaptureInfo>> {
        ensure(self.implied_captures().is_empty(), hipErrorStreamCaptureImplicit)?;
        Ok(self.capture.member.lock().as_ref().map(|Member { capture, frontier }| CaptureInfo {
            status: capture
                .check()
                .map_or(hipStreamCaptureStatusInvalidated, |()| hipStreamCaptureStatusActive),
            id: capture.id,
            graph: capture.graph.handle(),
            frontier: (frontier.as_ptr() as usize, frontier.len()),
        }))
    }
}

impl Member {
    fn depend_on(&mut self, nodes: &[usize]) {
        let mut known: rustc_hash::FxHashSet<_> = self.frontier.iter().copied().collect();
        self.frontier.extend(nodes.iter().filter(|&&node| known.insert(node)));
    }
}
