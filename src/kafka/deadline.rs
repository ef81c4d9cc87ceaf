//! The one deadline of a look.

use std::time::{Duration, Instant};

use crate::config::Timeout;
use crate::interrupt::{Interrupt, RESPONSE_TIME};
use crate::snapshot::{Fault, FaultKind};
use crate::words;

/// When a whole run must end.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub at: Instant,
    /// Whether it holds also for a look whose time-out is elastic.
    pub is_firm: bool,
}

#[derive(Clone)]
pub struct Deadline {
    end: Instant,
    /// Progress never moves the end past this.
    firm_limit: Option<Instant>,
    timeout: Timeout,
    interrupt: Interrupt,
}

impl Deadline {
    pub fn start(timeout: Timeout, interrupt: Interrupt) -> Self {
        // Leaves a moment to print, so that the whole process keeps to the time-out.
        let margin = (timeout.length / 50).min(Duration::from_millis(100));
        Self { end: Instant::now() + timeout.length - margin, firm_limit: None, timeout, interrupt }
    }

    pub fn within(self, limit: Option<Limit>) -> Self {
        let Some(Limit { at, is_firm }) = limit else { return self };
        Self { end: at.min(self.end), firm_limit: is_firm.then_some(at), ..self }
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
            let extended = Instant::now() + self.timeout.length / 2;
            self.end = self.end.max(self.firm_limit.map_or(extended, |limit| limit.min(extended)));
        }
    }

    pub fn interruption(&self) -> Option<Fault> {
        let message = "a signal ended the look before it was complete. Run it again for the rest.";
        self.interrupt.is_raised().then(|| Fault::new(FaultKind::Interrupted, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_extends_only_an_elastic_deadline_without_a_firm_limit() {
        for (elastic, is_firm, is_extended) in [(true, false, true), (true, true, false), (false, false, false)] {
            let (timeout, at) = (Timeout { length: Duration::from_secs(3600), elastic }, Instant::now());
            let mut deadline = Deadline::start(timeout, Interrupt::default()).within(Some(Limit { at, is_firm }));
            deadline.note_progress();
            assert_eq!(deadline.has_passed(), !is_extended, "elastic: {elastic}, firm: {is_firm}");
        }
    }
}
