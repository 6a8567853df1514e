//! Times markers without a profiling queue, which on NVIDIA's driver adds 7 µs to every event and every copy.
//!
//! A kernel writes the GPU's clock to a word of pinned memory, and its event is the marker.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use rosehip_hal::Result;
use rosehip_hal::support::lock;
use rosehip_ir::Processor;

use crate::boxes;
use crate::context::Context;
use crate::event::Event;
use crate::memory::Pinned;
use crate::queue::RawQueue;
use crate::transfer::Transfers;

const WORDS_PER_BUFFER: usize = 8192;

/// The address of one word that takes a time.
pub struct Word(u64);

#[derive(Default)]
pub struct Clock(Mutex<Words>);

#[derive(Default)]
struct Words {
    buffers: Vec<Pinned>,
    free: Vec<Word>,
    /// The words of dropped markers, which are free once their events are complete.
    draining: VecDeque<(Word, Arc<Event>)>,
}

impl Clock {
    /// Has `queue` write the time to a word, which is ready when the event is.
    pub fn stamp(&self, context: &Context, queue: &RawQueue) -> Result<(Event, Word)> {
        let word = self.take(context)?;
        let (transfers, address) = (Transfers { context, queue }, word.0);
        if context.device.info.target.processor != Processor::Cpu {
            return Ok((boxes::write_time(transfers, address)?, word));
        }
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        // SAFETY: the word is host memory, and this command's alone.
        let write = move || unsafe { *(address as *mut u64) = START.elapsed().as_nanos() as u64 };
        transfers.run_on_host(write)?;
        // Without an event to wait for, the word can never be used again.
        Ok((queue.plain_marker().inspect_err(|_| _ = queue.finish())?, word))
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
            let buffer = Pinned::new(context, 8 * WORDS_PER_BUFFER)?;
            let mut words = lock(&self.0);
            words.free.extend((0..WORDS_PER_BUFFER as u64).map(|index| Word(buffer.address + 8 * index)));
            words.buffers.push(buffer);
        }
    }

    pub fn recycle(&self, word: Word, event: Arc<Event>) {
        lock(&self.0).draining.push_back((word, event));
    }

    /// No marker is left.
    pub fn close(&self, context: &Context) {
        let buffers = mem::take(&mut lock(&self.0).buffers);
        buffers.into_iter().for_each(|buffer| buffer.free(context));
    }
}

impl Word {
    /// Its marker must have completed.
    pub fn read(&self) -> u64 {
        // SAFETY: the marker keeps the context, and so the word's buffer, alive.
        unsafe { (self.0 as *const u64).read_volatile() }
    }
}
