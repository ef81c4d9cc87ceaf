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

    /// Until the next sample, or `end` if that is sooner. Whether that came before a signal did.
    pub fn wait(&mut self, end: Option<Instant>, tick: impl FnMut()) -> bool {
        // A slow look drops the samples that it overran. A sliver at the end joins the last.
        self.due = (self.due + self.interval).max(Instant::now());
        self.due = end.filter(|end| self.due + self.interval / 4 >= *end).unwrap_or(self.due);
        self.interrupt.sleep_until(self.due, tick)
    }
}
