//! Engines are other libraries that reach a device by themselves. Our own libraries give them their heavy work.

use super::Stream;
use crate::Result;
use crate::device::status_of;
use rosehip_abi::hipErrorNotSupported;
use rosehip_hal::{DeviceKind, EngineWork};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// A thread is started only for at least this much work.
const WORTH_A_THREAD: Duration = Duration::from_micros(500);

/// The kind of library that can work on a device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engines {
    None = 0,
    /// Any, since the device is the host's processor and has the host's memory.
    Host = 1,
    Cuda = 2,
}

impl Stream {
    pub fn engines(&self) -> Engines {
        let info = self.context.info();
        let can = &info.capabilities;
        match info.kind {
            DeviceKind::Cpu if can.host_accessible_device_memory && can.concurrent_host_access => {
                Engines::Host
            }
            _ if can.runs_engines => Engines::Cuda,
            _ => Engines::None,
        }
    }

    pub(crate) fn run_engine(self: &Arc<Self>, work: Arc<dyn EngineWork>) -> Result {
        match self.engines() {
            Engines::None => Err(hipErrorNotSupported),
            _ if self.context.info().capabilities.runs_engines => {
                self.enqueue(|queue, _| self.context.status(queue.run_engine(work)))
            }
            _ => self.run_on_host(move |status| status.and_then(|()| share_out(&*work))),
        }
    }
}

/// For a driver whose own threads we cannot borrow.
fn share_out(work: &dyn EngineWork) -> Result {
    let (parts, cores) = (work.parts(), thread::available_parallelism().map_or(1, usize::from));
    let worthwhile = (parts as f64 * work.time_per_part().div_duration_f64(WORTH_A_THREAD)) as u64;
    let share = parts.div_ceil(worthwhile.clamp(1, cores as u64)).max(1);
    let run = |first: u64| work.run(first..parts.min(first + share), 0).map_err(status_of);
    thread::scope(|scope| {
        let start = |first| thread::Builder::new().spawn_scoped(scope, move || run(first)).or(Err(first));
        let others: Vec<_> = (share..parts).step_by(share as usize).map(start).collect();
        others.into_iter().fold(run(0), |outcome, other| match other {
            Ok(thread) => outcome.and(thread.join().unwrap_or(Err(rosehip_abi::hipErrorUnknown))),
            Err(first) => outcome.and(run(first)),
        })
    })
}
