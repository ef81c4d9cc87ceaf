//! What the user has chosen about verdicts and findings.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub struct Criteria {
    pub stale_after: Duration,
    /// Whether findings may quote a record's value.
    pub show_values: bool,
    /// Whether they may quote its key and the names of its headers.
    pub show_keys: bool,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { stale_after: Duration::from_secs(300), show_values: false, show_keys: true }
    }
}

impl Criteria {
    /// Shortens one of our own thresholds to the user's limit. Nobody who sets a short limit wants to wait for ours.
    pub fn at_most_the_limit(&self, seconds: f64) -> f64 {
        seconds.min(self.stale_after.as_secs_f64())
    }
}
