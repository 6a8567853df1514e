//! The buffer in which a stream's kernels leave `printf` output and faults.

use super::printf;
use crate::heap::Buffer;
use crate::{Context, Result, report};
use rosehip_abi::*;
use rosehip_hal::MemoryKind;
use rosehip_ir::log::{self, Channel, Fault, HEADER_SIZE, Header};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Log(Buffer);

impl Log {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        // In pinned memory, finding the log empty costs no driver call.
        let pinned = context.info().capabilities.concurrent_host_access;
        let kind = if pinned { MemoryKind::Host } else { MemoryKind::Device };
        let buffer = Buffer::new(context, kind, context.limits().printf)?;
        buffer.write(0, &Header::empty(buffer.size))?;
        COUNT.fetch_add(1, Ordering::Relaxed);
        Ok(Self(buffer))
    }

    /// How many the process has.
    pub fn count() -> usize {
        COUNT.load(Ordering::Relaxed)
    }

    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Ends the context's work if a fault is here already. Kernels may be running.
    pub fn notice_fault(&self) {
        let mut header = [0; HEADER_SIZE];
        self.0.host(0, HEADER_SIZE).inspect(|range| range.read(&mut header));
        Header::parse(&header).fault.inspect(|&fault| self.0.context().fail(status_of(fault)));
    }

    /// Prints what kernels left here, and empties it. None may be running. A fault ends the context's work.
    pub fn drain(&self) {
        if let Err(error) = self.print() {
            self.0.context().fail(error);
        }
    }

    fn print(&self) -> Result {
        let mut header = [0; HEADER_SIZE];
        self.0.read(0, &mut header)?;
        let Header { used, fault, .. } = Header::parse(&header);
        if used == 0 && fault.is_none() {
            return Ok(());
        }
        let capacity = (self.0.size - HEADER_SIZE) as u64;
        let mut bytes = vec![0; used.min(capacity) as usize];
        self.0.read(HEADER_SIZE, &mut bytes)?;
        self.0.write(0, &Header::empty(self.0.size))?;
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        for record in log::records(&bytes) {
            printf::format(
                &record,
                if record.channel == Channel::Stdout { &mut output } else { &mut errors },
            );
        }
        if !output.is_empty() {
            rosehip_host::os::write_stdout(&output);
        }
        let _nowhere_to_say = std::io::stderr().write_all(&errors);
        if used > capacity {
            report(format_args!(
                "printf output was dropped: kernels wrote {used} bytes between two synchronisations, and \
                 hipLimitPrintfFifoSize is {}",
                self.0.size
            ));
        }
        match fault {
            Some(Fault::Abort) => report("a kernel aborted"),
            Some(Fault::StackOverflow) => report("a kernel overflowed its stack; raise hipLimitStackSize"),
            Some(Fault::BadCall) => report("a kernel called a pointer that is no function of that type"),
            Some(Fault::Assert) | None => {}
        }
        fault.map(status_of).map_or(Ok(()), Err)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

fn status_of(fault: Fault) -> hipError_t {
    if fault == Fault::Assert { hipErrorAssert } else { hipErrorLaunchFailure }
}
