//! Times markers without a profiling queue, which on NVIDIA's driver adds 7 µs to every event and every copy.
//!
//! A kernel writes the GPU's clock to a word of device memory, just ahead of the marker.

use std::collections::VecDeque;
use std::ptr;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Instant;

use rosehip_hal::Result;
use rosehip_hal::support::lock;
use rosehip_ir::Processor;

use crate::api::Handle;
use crate::boxes;
use crate::context::Context;
use crate::event::Event;
use crate::memory::create_buffer;
use crate::queue::RawQueue;
use crate::transfer::Transfers;

const WORDS_PER_BUFFER: usize = 8192;

/// One word that takes a time.
pub struct Word {
    buffer: Arc<Handle>,
    address: u64,
    offset: usize,
}

#[derive(Default)]
pub struct Clock(Mutex<Words>);

#[derive(Default)]
struct Words {
    free: Vec<Word>,
    /// The words of dropped markers, which are free once their events are complete.
    draining: VecDeque<(Word, Arc<Event>)>,
}

impl Clock {
    /// Has `queue` write the time to a word, and then runs `mark`.
    pub fn stamp(
        &self,
        context: &Context,
        queue: &RawQueue,
        mark: impl FnOnce() -> Result<Event>,
    ) -> Result<(Event, Stamp)> {
        let word = self.take(context)?;
        let (transfers, address) = (Transfers { context, queue }, word.address);
        if context.adapter.info.target.processor == Processor::Cpu {
            static START: LazyLock<Instant> = LazyLock::new(Instant::now);
            // SAFETY: a CPU's buffers are host memory, and the word is this command's alone.
            let write = move || unsafe { *(address as *mut u64) = START.elapsed().as_nanos() as u64 };
            transfers.run_on_host(write)?;
        } else {
            boxes::write_time(transfers, address)?;
        }
        // Without an event to wait for, the word can never be used again.
        Ok((mark().inspect_err(|_| _ = queue.finish())?, Stamp { word, time: OnceLock::new() }))
    }

    fn take(&self, context: &Context) -> Result<Word> {
        loop {
            let mut words = lock(&self.0);
            // Looking at two for each that is added keeps the list short, whichever queues are held up.
            for _ in 0..2 {
                match words.draining.pop_front() {
                    Some((word, event)) if event.has_run() => words.free.push(word),
                    pending => words.draining.extend(pending),
                }
            }
            if let Some(word) = words.free.pop() {
                return Ok(word);
            }
            drop(words);
            let buffer = Arc::new(create_buffer(context, 8 * WORDS_PER_BUFFER, ptr::null_mut())?);
            let base = boxes::address_of(context, &buffer)?;
            let word =
                |index| Word { buffer: buffer.clone(), address: base + 8 * index as u64, offset: 8 * index };
            lock(&self.0).free.extend((0..WORDS_PER_BUFFER).map(word));
        }
    }

    pub fn recycle(&self, stamp: Stamp, event: Arc<Event>) {
        lock(&self.0).draining.push_back((stamp.word, event));
    }
}

/// Where one marker's time is.
pub struct Stamp {
    word: Word,
    time: OnceLock<u64>,
}

impl Stamp {
    /// The marker must have completed.
    pub fn read(&self, context: &Context) -> Result<u64> {
        if let Some(&time) = self.time.get() {
            return Ok(time);
        }
        let time = context.service_queue()?.read_word(&self.word.buffer, self.word.offset)?;
        Ok(*self.time.get_or_init(|| time))
    }
}
