//! Streams and events.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rosehip_nvidia::sys::status::*;
use rosehip_nvidia::sys::{EVENT_DISABLE_TIMING, Handle, STREAM_NON_BLOCKING};

use crate::{Status, add, device, find, remove};

/// A command. An error is a kernel's fault.
pub type Work = Arc<dyn Fn() -> Status + Send + Sync>;

/// It is set when a stream gets there.
type Point = Arc<OnceLock<Instant>>;

/// The points of all commands that may still be running, each with its device.
static PENDING: Mutex<Vec<(Point, usize)>> = Mutex::new(Vec::new());

struct Stream(Sender<(Work, Point)>);

struct Event {
    is_timed: bool,
    latest: Mutex<Option<Point>>,
}

fn enqueue(stream: Handle, work: Work) -> Status<Point> {
    let (device, point) = (device::current(), Point::default());
    device::check(device)?;
    let mut pending = PENDING.lock().unwrap();
    if pending.len().is_power_of_two() {
        pending.retain(|entry| entry.0.get().is_none());
    }
    pending.push((point.clone(), device));
    drop(pending);
    find::<Stream>(stream).0.send((work, point.clone())).unwrap();
    Ok(point)
}

pub fn submit(stream: Handle, work: Work) -> Status {
    enqueue(stream, work).map(drop)
}

pub fn finish(stream: Handle) -> Status {
    enqueue(stream, Arc::new(|| Ok(())))?.wait();
    device::check(device::current())
}

pub fn wait_for_device() {
    let (device, pending) = (device::current(), PENDING.lock().unwrap().clone());
    pending.iter().filter(|entry| entry.1 == device).for_each(|entry| _ = entry.0.wait());
}

fn latest(event: Handle) -> Point {
    find::<Event>(event).latest.lock().unwrap().clone().expect("an event that was never recorded")
}

exports! {
    fn cuStreamCreateWithPriority(flags: u32, priority: i32) => Handle {
        assert!(flags == STREAM_NON_BLOCKING && (-5..=0).contains(&priority));
        let (device, (sender, commands)) = (device::current(), mpsc::channel::<(Work, Point)>());
        let serve = move || {
            for (work, point) in commands {
                device::check(device).and_then(|()| work()).unwrap_or_else(|code| device::fail(device, code));
                drop(work);
                point.set(Instant::now()).unwrap();
            }
        };
        let serve = || catch_unwind(AssertUnwindSafe(serve)).unwrap_or_else(|_| std::process::abort());
        rosehip_host::os::spawn("stand-in", serve).or(Err(OUT_OF_MEMORY))?;
        Ok(add(Stream(sender)))
    }

    fn cuStreamDestroy_v2(stream: Handle) { remove::<Stream>(stream) }

    fn cuStreamSynchronize(stream: Handle) { finish(stream) }

    fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) {
        let point = latest(event);
        submit(stream, Arc::new(move || {
            point.wait();
            Ok(())
        }))
    }

    fn cuEventCreate(flags: u32) => Handle {
        Ok(add(Event { is_timed: flags & EVENT_DISABLE_TIMING == 0, latest: Mutex::default() }))
    }

    fn cuEventDestroy_v2(event: Handle) { remove::<Event>(event) }

    fn cuEventRecord(event: Handle, stream: Handle) {
        *find::<Event>(event).latest.lock().unwrap() = Some(enqueue(stream, Arc::new(|| Ok(())))?);
        Ok(())
    }

    fn cuEventQuery(event: Handle) {
        latest(event).get().ok_or(NOT_READY).and(device::check(device::current()))
    }

    fn cuEventSynchronize(event: Handle) {
        latest(event).wait();
        device::check(device::current())
    }

    fn cuEventElapsedTime(start: Handle, end: Handle) => f32 {
        assert!(find::<Event>(start).is_timed && find::<Event>(end).is_timed);
        let (start, end) = latest(start).get().copied().zip(latest(end).get().copied()).ok_or(NOT_READY)?;
        Ok((((end - start).as_secs_f64() - (start - end).as_secs_f64()) * 1e3) as f32)
    }
}
