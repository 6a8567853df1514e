//! NVTX: a program's own marks and ranges, which go on the timeline of `ROSEHIP_TRACE`.

use crate::thread;
use rosehip_abi::Ptr;
use rosehip_abi::cuda::*;
use rosehip_core::lock::{Mutex, rank};
use rosehip_trace::{Label, Start};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

type Attributes = Ptr<nvtxEventAttributes_t>;
/// A range that has not ended. Without a trace there is nothing to keep.
type Range = Option<(Start, Label)>;

const NO_DOMAIN: nvtxDomainHandle_t = nvtxDomainHandle_t(0);

/// The names of domains, and registered strings. A handle is an index here, plus one.
static TEXTS: Mutex<rank::Leaf, (Vec<String>, BTreeMap<String, usize>)> =
    Mutex::new((Vec::new(), BTreeMap::new()));
/// The ranges that were started, which any thread may end.
static STARTED: Mutex<rank::Leaf, BTreeMap<nvtxRangeId_t, (Start, Label)>> = Mutex::new(BTreeMap::new());

/// The ranges that one thread has pushed, by their domains.
#[derive(Default)]
pub struct Pushed(BTreeMap<usize, Vec<Range>>);

fn narrow(text: Ptr<u8>) -> String {
    text.c_str().map(|text| text.to_string_lossy().into()).unwrap_or_default()
}

fn wide(text: Ptr<u32>) -> String {
    let codes = (0..).map_while(|index| text.element(index).get().ok().filter(|&code| code != 0));
    codes.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn register(text: String) -> nvtxDomainHandle_t {
    let (texts, handles) = &mut *TEXTS.lock();
    nvtxDomainHandle_t(*handles.entry(text).or_insert_with_key(|text| {
        texts.push(text.clone());
        texts.len()
    }))
}

fn registered(handle: nvtxDomainHandle_t) -> Option<String> {
    TEXTS.lock().0.get(handle.0.checked_sub(1)?).cloned()
}

fn message(attributes: Attributes) -> String {
    let it = attributes.get().unwrap_or_default();
    // SAFETY: every form is an address or a number, and only the one that `messageType` names is followed.
    let (ascii, unicode, handle) = unsafe { (it.message.ascii, it.message.unicode, it.message.registered) };
    match nvtxMessageType_t(it.messageType as u32) {
        NVTX_MESSAGE_TYPE_ASCII => narrow(ascii),
        NVTX_MESSAGE_TYPE_UNICODE => wide(unicode),
        NVTX_MESSAGE_TYPE_REGISTERED => registered(handle).unwrap_or_default(),
        _ => String::new(),
    }
}

fn open(domain: nvtxDomainHandle_t, name: impl FnOnce() -> String) -> Range {
    let start = rosehip_trace::start()?;
    let details = registered(domain).map(|domain| ("domain", domain)).into_iter().collect();
    Some((start, Label { category: "nvtx", name: name(), details }))
}

fn close(range: Range) {
    if let Some((start, label)) = range {
        start.end(label);
    }
}

/// Returns the range's depth.
fn push(domain: nvtxDomainHandle_t, range: Range) -> i32 {
    thread::owned(|owned| {
        let stack = owned.ranges.0.entry(domain.0).or_default();
        stack.push(range);
        stack.len() as i32 - 1
    })
}

fn start(range: Range) -> nvtxRangeId_t {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let id = NEXT.fetch_add(1, Ordering::Relaxed);
    if let Some(range) = range {
        STARTED.lock().insert(id, range);
    }
    id
}

/// The calls for each kind of string.
macro_rules! with_text {
    ($($read:ident $letter:ty: $create:ident $mark:ident $push:ident $start:ident;)*) => {$(
        pub fn $create(name: Ptr<$letter>) -> nvtxDomainHandle_t {
            register($read(name))
        }

        pub fn $mark(name: Ptr<$letter>) {
            close(open(NO_DOMAIN, || $read(name)));
        }

        pub fn $push(name: Ptr<$letter>) -> i32 {
            push(NO_DOMAIN, open(NO_DOMAIN, || $read(name)))
        }

        pub fn $start(name: Ptr<$letter>) -> nvtxRangeId_t {
            start(open(NO_DOMAIN, || $read(name)))
        }
    )*};
}

with_text! {
    narrow u8: nvtxDomainCreateA nvtxMarkA nvtxRangePushA nvtxRangeStartA;
    wide u32: nvtxDomainCreateW nvtxMarkW nvtxRangePushW nvtxRangeStartW;
}

pub fn nvtxDomainMarkEx(domain: nvtxDomainHandle_t, attributes: Attributes) {
    close(open(domain, || message(attributes)));
}

pub fn nvtxDomainRangePushEx(domain: nvtxDomainHandle_t, attributes: Attributes) -> i32 {
    push(domain, open(domain, || message(attributes)))
}

/// Returns the depth of the range that ended, or -1 if there was none.
pub fn nvtxDomainRangePop(domain: nvtxDomainHandle_t) -> i32 {
    let popped = thread::owned(|owned| {
        let stack = owned.ranges.0.get_mut(&domain.0)?;
        Some((stack.pop()?, stack.len() as i32))
    });
    popped.map_or(-1, |(range, depth)| {
        close(range);
        depth
    })
}

pub fn nvtxDomainRangeStartEx(domain: nvtxDomainHandle_t, attributes: Attributes) -> nvtxRangeId_t {
    start(open(domain, || message(attributes)))
}

pub fn nvtxRangeEnd(id: nvtxRangeId_t) {
    let range = STARTED.lock().remove(&id);
    if let Some((start, label)) = range {
        start.end_apart(id, label);
    }
}
