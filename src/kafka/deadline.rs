//! How the time of one look is spent.
//!
//! A look has one `Deadline`, and nothing runs past it. Within it, one sick broker must not cost the
//! rows of the healthy ones. So a phase gives up on stragglers once it has something to hand on
//! (`Patience`), and stops asking again while there is still time for later phases (`Backoff`).

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::api::Retry;
use crate::config::Timeout;
use crate::interrupt::{Interrupt, RESPONSE_TIME};
use crate::snapshot::{Fault, FaultKind};
use crate::words;

// These four are shares of the time that is left when a phase begins.
const WAIT_FOR_STRAGGLERS: f64 = 0.3;
/// Little follows the log offsets, so they may take more.
const WAIT_FOR_LEADERS: f64 = 0.5;
const RETRY_WHILE_OTHERS_WAIT: f64 = 0.4;
const RETRY_ALONE: f64 = 0.8;

// These two are shares of the whole time-out.
/// No wait ends before it has gone this long without a useful response.
const STALL: f64 = 0.1;
/// After this much silence, librdkafka does the direct client's work. The wait for stragglers then begins anew.
pub const DIRECT_SILENCE: f64 = 0.15;

/// After a wait this long, what was read before it is read again. Records that came meanwhile would pass for lag.
pub const READINGS_KEEP: Duration = Duration::from_millis(250);

const BRIEF_RETRIES: u32 = 4;

pub trait Clock: Send + Sync {
    fn now(&self) -> Instant;
}

struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Instant {
        Instant::now()
    }
}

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
    clock: Arc<dyn Clock>,
}

impl Deadline {
    pub fn start(timeout: Timeout, interrupt: Interrupt) -> Self {
        Self::on(Arc::new(SystemClock), timeout, interrupt)
    }

    pub fn on(clock: Arc<dyn Clock>, timeout: Timeout, interrupt: Interrupt) -> Self {
        // A moment is left for printing, so that the whole process keeps to the time-out.
        let margin = (timeout.length / 50).min(Duration::from_millis(100));
        Self { end: clock.now() + timeout.length - margin, firm_limit: None, timeout, interrupt, clock }
    }

    pub fn within(self, limit: Option<Limit>) -> Self {
        let Some(Limit { at, is_firm }) = limit else { return self };
        Self { end: at.min(self.end), firm_limit: is_firm.then_some(at), ..self }
    }

    pub fn now(&self) -> Instant {
        self.clock.now()
    }

    pub fn length(&self) -> Duration {
        self.timeout.length
    }

    /// Gives the length in words.
    pub fn shown(&self) -> String {
        words::duration(self.length().as_secs_f64())
    }

    pub fn left(&self) -> Duration {
        self.left_until(self.end)
    }

    pub fn left_until(&self, time: Instant) -> Duration {
        if self.interrupt.is_raised() {
            Duration::ZERO
        } else {
            time.min(self.end).saturating_duration_since(self.now())
        }
    }

    pub fn has_passed(&self) -> bool {
        self.left().is_zero()
    }

    /// The time by which this share of what is left will have gone.
    fn share(&self, share: f64) -> Instant {
        self.now() + self.left().mul_f64(share)
    }

    /// Gives the time-out for a call of librdkafka that picks its own brokers, and waits for a silent one.
    pub fn for_blocking_call(&self) -> Duration {
        self.left().mul_f64(WAIT_FOR_STRAGGLERS / 2.0)
    }

    /// How long to block before looking at the clock and for a signal again.
    pub fn slice(&self) -> Duration {
        self.left().min(RESPONSE_TIME)
    }

    /// Extends the default time-out. A broker that answers while more requests wait shows that the look is large, and not stuck.
    pub fn note_progress(&mut self) {
        if self.timeout.elastic {
            let extended = self.now() + self.timeout.length / 2;
            self.end = self.end.max(self.firm_limit.map_or(extended, |limit| limit.min(extended)));
        }
    }

    pub fn interruption(&self) -> Option<Fault> {
        let message = "a signal ended the look before it was complete. Run it again for the rest.";
        self.interrupt.is_raised().then(|| Fault::new(FaultKind::Interrupted, message))
    }
}

/// How long a phase waits for its responses.
#[derive(Clone, Copy)]
pub struct Patience {
    share: f64,
    /// Whether later phases have work even if this one gets nothing.
    pub others_wait: bool,
    /// When the wait began, and when its share is used up.
    begun: Option<(Instant, Instant)>,
}

impl Patience {
    pub fn new(others_wait: bool) -> Self {
        Self { share: WAIT_FOR_STRAGGLERS, others_wait, begun: None }
    }

    pub fn for_leaders(others_wait: bool) -> Self {
        Self { share: WAIT_FOR_LEADERS, ..Self::new(others_wait) }
    }

    /// For a write, whose outcome is worth all the time that there is.
    pub fn to_the_end() -> Self {
        Self { share: 1.0, ..Self::new(false) }
    }

    /// For what only adds detail to a look.
    pub fn brief() -> Self {
        Self { share: 0.0, ..Self::new(true) }
    }

    pub fn begin_anew(&mut self) {
        self.begun = None;
    }

    /// The first call begins the wait. `progress` is when the last useful response came, and
    /// `all_silent` tells that each broker which is awaited has let an earlier wait run out.
    pub fn left(&mut self, deadline: &Deadline, progress: Option<Instant>, all_silent: bool) -> Duration {
        let (since, used_up) = *self.begun.get_or_insert_with(|| (deadline.now(), deadline.share(self.share)));
        let stalled = progress.unwrap_or(since).max(since) + deadline.length().mul_f64(STALL);
        if all_silent {
            deadline.left_until(stalled)
        } else if self.others_wait || progress.is_some() {
            deadline.left_until(stalled.max(used_up))
        } else {
            deadline.left()
        }
    }
}

/// When a phase asks again.
pub struct Backoff {
    pub retries: u32,
    yield_at: Instant,
    stop_at: Instant,
}

impl Backoff {
    pub fn start(deadline: &Deadline) -> Self {
        Self { retries: 0, yield_at: deadline.share(RETRY_WHILE_OTHERS_WAIT), stop_at: deadline.share(RETRY_ALONE) }
    }

    /// Gives the time of the next attempt, if errors of this kind are worth one.
    pub fn next(&mut self, deadline: &Deadline, retry: Retry, others_wait: bool) -> Option<Instant> {
        let resume = deadline.now() + Duration::from_millis(25 << self.retries.min(4));
        let is_worth_it = match retry {
            Retry::Never => false,
            Retry::Briefly => self.retries < BRIEF_RETRIES && resume < self.stop_at,
            // Every error gets a second try, however long the first took.
            Retry::Patiently if others_wait && self.retries > 0 => resume < self.yield_at,
            Retry::Patiently => resume < self.stop_at,
        };
        self.retries += 1;
        (is_worth_it && !deadline.has_passed()).then_some(resume)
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
