//! Turns timestamps that wrap, within minutes on some GPUs, into one long clock.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use rosehip_hal::support::lock;

const NANOSECONDS: i128 = 1_000_000_000;

/// A wider counter is cut to this, which keeps every sum in range.
const MAX_BITS: u32 = 40;

/// Counts whole wraps by the host's clock.
pub struct Clock {
    ticks_per_second: i128,
    wrap: i128,
    /// The latest reading, with all its wraps, and when it was seen.
    anchor: Mutex<(i128, Instant)>,
}

impl Clock {
    pub fn new(ticks_per_second: u64, valid_bits: u32, now: Instant) -> Self {
        let wrap = 1 << valid_bits.min(MAX_BITS);
        Self { ticks_per_second: ticks_per_second.into(), wrap, anchor: Mutex::new((wrap, now)) }
    }

    /// How often to look for new timestamps. One that is seen almost half a wrap late is still placed rightly.
    pub fn period(&self) -> Duration {
        Duration::from_nanos(self.in_nanoseconds(self.wrap / 8)).max(Duration::from_millis(1))
    }

    /// The time of a timestamp that was first `seen` soon after it was taken.
    pub fn nanoseconds(&self, timestamp: u64, seen: Instant) -> u64 {
        let mut anchor = lock(&self.anchor);
        let (ticks, then) = *anchor;
        let since =
            |later: Instant, earlier| later.saturating_duration_since(earlier).as_nanos().cast_signed();
        let expected = ticks + (since(seen, then) - since(then, seen)) * self.ticks_per_second / NANOSECONDS;
        let earliest = expected - self.wrap / 2;
        let ticks = earliest + (i128::from(timestamp) - earliest).rem_euclid(self.wrap);
        *anchor = (ticks, seen);
        self.in_nanoseconds(ticks)
    }

    fn in_nanoseconds(&self, ticks: i128) -> u64 {
        (ticks * NANOSECONDS / self.ticks_per_second) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_agree_across_any_number_of_wraps_and_in_any_order() {
        const RATE: u64 = 12_500_000;
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in [20, 32, 36, 64] {
            let (start, phase) = (Instant::now(), rng.u64(..));
            let clock = Clock::new(RATE, bits, start);
            let mut origin = None;
            for _ in 0..1000 {
                let ticks = rng.u64(..1 << rng.clone().u32(..44));
                let real = ticks * (1_000_000_000 / RATE);
                let seen = start + Duration::from_nanos(real) + clock.period().mul_f64(3.0 * rng.f64());
                let found = clock.nanoseconds(phase.wrapping_add(ticks) & u64::MAX >> (64 - bits), seen);
                assert_eq!(found - real, *origin.get_or_insert(found - real), "{bits} bits");
            }
        }
    }
}
