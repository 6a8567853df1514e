//! The buffer in which a stream's kernels leave `printf` output and faults.

use crate::memory::Buffer;
use crate::{Context, Result, printf, report};
use rosehip_abi::*;
use rosehip_hal::{self as hal, MemoryKind};
use rosehip_ir::log::{self, Channel, Fault, HEADER_SIZE, Header};
use std::io::Write;
use std::sync::Arc;

pub(crate) struct Log(Buffer);

impl Log {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        // In pinned memory, finding the log empty costs no driver call.
        let pinned = context.info().capabilities.concurrent_host_access;
        let kind = if pinned { MemoryKind::Host } else { MemoryKind::Device };
        let buffer = Buffer::new(context, kind, context.limits().printf)?;
        buffer.write(0, &Header::empty(buffer.size))?;
        Ok(Self(buffer))
    }

    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Prints what kernels that have all finished left here. A fault ends the context's work.
    pub fn drain(self) {
        if let Err(error) = self.print() {
            self.0.context().fail(error);
        }
    }

    fn print(&self) -> Result {
        let mut header = [0; HEADER_SIZE];
        self.0.read(0, &mut header)?;
        let Header { used, fault, .. } = Header::parse(&header);
        let capacity = (self.0.size - HEADER_SIZE) as u64;
        let mut bytes = vec![0; used.min(capacity) as usize];
        self.0.read(HEADER_SIZE, &mut bytes)?;
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        for record in log::records(&bytes) {
            printf::format(
                &record,
                if record.channel == Channel::Stdout { &mut output } else { &mut errors },
            );
        }
        if !output.is_empty() {
            hal::os::write_stdout(&output);
        }
        let _nowhere_to_say = std::io::stderr().write_all(&errors);
        if used > capacity {
            report(format_args!(
                "printf output was dropped: kernels wrote {used} bytes between two synchronisations, and \
                 hipLimitPrintfFifoSize is {}",
                self.0.size
            ));
        }
        report(match fault {
            None => return Ok(()),
            Some(Fault::Assert) => return Err(hipErrorAssert),
            Some(Fault::Abort) => "a kernel aborted",
            Some(Fault::StackOverflow) => "a kernel overflowed its stack; raise hipLimitStackSize",
            Some(Fault::BadCall) => "a kernel called a pointer that is no function of that type",
        });
        Err(hipErrorLaunchFailure)
    }
}
