//! The one deadline of a look.

use std::time::{Duration, Instant};

use crate::config::Timeout;
use crate::interrupt::{Interrupt, RESPONSE_TIME};
use crate::snapshot::{Fault, FaultKind};
use crate::words;

pub struct Deadline {
    end: Instant,
    timeout: Timeout,
    interrupt: Interrupt,
}

impl Deadline {
    pub fn start(timeout: Timeout, interrupt: Interrupt) -> Self {
        // Leaves a moment to print, so that the whole process keeps to the time-out.
        let margin = (timeout.length / 50).min(Duration::from_millis(100));
        Self { end: Instant::now() + timeout.length - margin, timeout, interrupt }
    }

    pub fn no_later_than(self, limit: Option<Instant>) -> Self {
        Self { end: limit.map_or(self.end, |limit| limit.min(self.end)), ..self }
    }

    pub fn length(&self) -> Duration {
        self.timeout.length
    }

    /// The length in words.
    pub fn shown(&self) -> String {
        words::duration(self.length().as_secs_f64())
    }

    pub fn left(&self) -> Duration {
        if self.interrupt.is_raised() { Duration::ZERO } else { self.end.saturating_duration_since(Instant::now()) }
    }

    pub fn has_passed(&self) -> bool {
        self.left().is_zero()
    }

    /// The time by which this share of what is left will have gone.
    pub fn share(&self, share: f64) -> Instant {
        Instant::now() + self.left().mul_f64(share)
    }

    /// How long to block before looking at the clock and for a signal again.
    pub fn slice(&self) -> Duration {
        self.left().min(RESPONSE_TIME)
    }

    /// Called when a broker answers and has more work waiting: the look is big, not stuck.
    pub fn note_progress(&mut self) {
        if self.timeout.elastic {
            self.end = self.end.max(Instant::now() + self.timeout.length / 2);
        }
    }

    pub fn interruption(&self) -> Option<Fault> {
        let message = "a signal ended the look before it was complete. Run it again for the rest.";
        self.interrupt.is_raised().then(|| Fault::new(FaultKind::Interrupted, message))
    }
}
