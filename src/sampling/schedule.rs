//! The times at which a command that runs on takes its samples.

use std::time::{Duration, Instant};

use crate::interrupt::Interrupt;

pub struct Schedule {
    interval: Duration,
    due: Instant,
    interrupt: Interrupt,
}

impl Schedule {
    pub fn new(interval: Duration, interrupt: Interrupt) -> Self {
        Self { interval, due: Instant::now(), interrupt }
    }

    /// Sleeps until the next sample, or until `end` if that is sooner. Returns false if a signal came first.
    pub fn wait(&mut self, end: Option<Instant>, tick: impl FnMut()) -> bool {
        // A slow look drops the samples that it overran. A very short last interval is joined to the one before.
        self.due = (self.due + self.interval).max(Instant::now());
        self.due = end.filter(|end| self.due + self.interval / 4 >= *end).unwrap_or(self.due);
        self.interrupt.sleep_until(self.due, tick)
    }
}
