//! Exports that are not HIP's: those for our own libraries, and two of AMD's tracing library.

use crate::{entry, find};
use rosehip_abi::*;
use rosehip_core::Command;
use rosehip_hal::{EngineWork, Error};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Takes the data, the first part, the end of the parts and the driver's stream. It returns 0, or the engine's status.
type Run = extern "C" fn(usize, u64, u64, usize) -> i32;

struct Work {
    run: Run,
    release: extern "C" fn(usize),
    data: usize,
    parts: u64,
    time_per_part: Duration,
}

impl EngineWork for Work {
    fn parts(&self) -> u64 {
        self.parts
    }

    fn time_per_part(&self) -> Duration {
        self.time_per_part
    }

    fn run(&self, parts: Range<u64>, stream: usize) -> rosehip_hal::Result<()> {
        match (self.run)(self.data, parts.start, parts.end, stream) {
            0 => Ok(()),
            code => Err(Error::Driver { call: "a library's engine", code }),
        }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        (self.release)(self.data);
    }
}

/// Gives the stream's [`rosehip_core::stream::Engines`], and its device.
#[unsafe(no_mangle)]
extern "C" fn rosehipStreamGetEngines(stream: hipStream_t, kind: Ptr<i32>, device: Ptr<i32>) -> hipError_t {
    let arguments = || entry::list(&[&stream]);
    entry::status("rosehipStreamGetEngines", arguments, || {
        let stream = find::stream(stream)?;
        kind.set(stream.engines() as i32).and(device.set(stream.context.device.ordinal))
    })
}

/// Queues or captures an [`EngineWork`]. Whatever the outcome, `release` gets `data` after its last run.
#[unsafe(no_mangle)]
extern "C" fn rosehipStreamRunEngine(
    stream: hipStream_t,
    run: Run,
    release: extern "C" fn(usize),
    data: usize,
    parts: u64,
    nanoseconds_per_part: u64,
) -> hipError_t {
    let work = Work { run, release, data, parts, time_per_part: Duration::from_nanos(nanoseconds_per_part) };
    let arguments = || entry::list(&[&stream, &parts]);
    entry::status("rosehipStreamRunEngine", arguments, || {
        find::stream(stream)?.submit(Command::Engine(Arc::new(work)))
    })
}

/// `libroctracer64.so.4` is a link to this library, since CuPy needs these two in order to load. They act as
/// `hipProfilerStart` and `hipProfilerStop` do.
macro_rules! tracer {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            entry::status::<hipError_t>(stringify!($name), String::new, crate::api::hipProfilerStart);
        }
        std::arch::global_asm!(concat!(".symver ", stringify!($name), ",", stringify!($name), "@@ROCTRACER_4.0"));
    )*};
}

tracer!(roctracer_start roctracer_stop);
