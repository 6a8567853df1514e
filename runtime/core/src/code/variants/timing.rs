//! Times one launch without waiting for it.

use crate::code::background;
use crate::stream::Point;
use std::task::Poll;
use std::time::Duration;

/// Calls `report` in the background with the time between two timed points of a stream, or `None` after a failure.
pub fn measure(start: Point, end: Point, report: impl Fn(Option<Duration>) + Send + 'static) {
    background::poll(move || {
        let elapsed = || Ok(Duration::from_nanos(end.timestamp()?.saturating_sub(start.timestamp()?)));
        match end.is_complete() {
            Ok(false) => Poll::Pending,
            complete => {
                report(complete.and_then(|_| elapsed()).ok());
                Poll::Ready(())
            }
        }
    });
}
